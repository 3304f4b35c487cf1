// Package workload is the agent policy under which a guest runs one pod, and nothing else.
//
// The policy is a stored format: people grant secrets to the digest of its text. The same Pod must give
// the same bytes in every release, so a change to rules.rego or to the JSON is a new version.
package workload

import (
	_ "embed" // for the rules
	"encoding/json"
	"fmt"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/config/initdata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kbs"
)

//go:embed rules.rego
var rules string

const (
	documentHeader = "# Written by ccruntime protect, initdata format 1.\n"
	// Under this name, Trustee puts only the description into a guest's token, and leaves out the rules.
	assignment = "policy_data := "
	// LongestValue is in bytes. The agent refuses a policy with a line of more than 64 KiB, and JSON may take six bytes for one.
	LongestValue = 10 << 10
)

// Pod is what the rules let the host start.
type Pod struct {
	Containers      []Container       `json:"containers"`
	SharesProcesses bool              `json:"shares_processes"`
	Sysctls         map[string]string `json:"sysctls,omitempty"`
	// LogsArePublic lets the host read the containers' output and their termination messages.
	LogsArePublic bool `json:"logs_are_public"`

	// The rules do not read the rest. It tells `ccruntime trustee` what the pod will ask for.

	// Secrets are the resources that its sealed values point to.
	Secrets []kbs.Resource `json:"secrets,omitempty"`
	// SealKeys are the public keys that they are checked with.
	SealKeys []SealKey `json:"seal_keys,omitempty"`
}

// SealKey is where a public key is stored. JWK is empty unless `ccruntime protect` had the key.
type SealKey struct {
	Resource kbs.Resource `json:"resource"`
	JWK      string       `json:"jwk,omitempty"`
}

// Container is one of the pod's, of any kind.
type Container struct {
	// Name is only for a reader, because the host can give a container any name.
	Name string `json:"name"`
	// ImageDigests are those of the index, if there is one, and of the image in it.
	ImageDigests []string `json:"image_digests"`
	Args         []string `json:"args"`
	Directory    string   `json:"directory"`
	// Environment holds NAME=VALUE.
	Environment []string `json:"environment"`
	Fields      []Field  `json:"fields"`
	User        int64    `json:"user"`
	Group       int64    `json:"group"`
	// Groups and Capabilities are the most that a process may have.
	Groups          []int64  `json:"groups"`
	Capabilities    []string `json:"capabilities"`
	NoNewPrivileges bool     `json:"no_new_privileges"`
	ReadOnlyRoot    bool     `json:"read_only_root"`
	Mounts          []Mount  `json:"mounts"`
	// Commands are those of its probes and hooks.
	Commands [][]string `json:"commands"`
}

// Field is a variable whose value the cluster chooses.
type Field struct {
	Name string    `json:"name"`
	Kind FieldKind `json:"kind"`
}

// FieldKind limits a Field's value.
type FieldKind string

// The kinds.
const (
	AName     FieldKind = "name"
	Addresses FieldKind = "addresses"
	ANumber   FieldKind = "number"
)

// Mount is a volume in a container.
type Mount struct {
	Path     string `json:"path"`
	ReadOnly bool   `json:"read_only"`
	// InMemory names an emptyDir. It is empty for a volume that the host copies into the guest.
	InMemory string `json:"in_memory,omitempty"`
}

// InitData returns a class's document with the pod's policy in it.
func (p Pod) InitData(class initdata.Document) initdata.Document {
	return class.WithPolicy(documentHeader, p.policy())
}

// policy has each text of the user's as JSON, which Rego reads as data.
func (p Pod) policy() string {
	data, err := json.MarshalIndent(p, "", " ")
	if err != nil {
		panic(fmt.Sprintf("a pod's description holds only strings, numbers and lists: %v", err))
	}
	// With no apostrophe, the policy can stand in the initdata as it is.
	return rules + assignment + strings.ReplaceAll(string(data), "'", `\u0027`) + "\n"
}

// Of returns the pod that a document is for. isOurs is false unless the document's policy is exactly what InitData writes.
func Of(document initdata.Document) (pod Pod, isOurs bool) {
	data, hasRules := strings.CutPrefix(document.AgentPolicy(), rules+assignment)
	if !hasRules || json.Unmarshal([]byte(data), &pod) != nil {
		return Pod{}, false
	}
	return pod, pod.policy() == document.AgentPolicy()
}
