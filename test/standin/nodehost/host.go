// Package nodehost stands in for a machine's disk and container runtime: as a Model
// of the installer in memory, or as a Directory on which the real installer runs.
package nodehost

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
)

// NodeSpecPath is on exactly those nodes that have the product's MachineConfig.
const NodeSpecPath = "/etc/ccruntime/nodespec.json"

// ImagesPath lists the images that the boot unit pulls, one "KIND IMAGE" on each line.
const ImagesPath = "/etc/ccruntime/images"

// PayloadIn returns the payload that the file at ImagesPath names. It may be a digest where the node spec has a tag.
func PayloadIn(images []byte) string {
	for line := range strings.Lines(string(images)) {
		if image, found := strings.CutPrefix(line, "payload "); found {
			return strings.TrimSpace(image)
		}
	}
	return ""
}

// Step is something that happens on a machine.
type Step string

// The installer's commands, in pods.
const (
	Preflight Step = "preflight"
	Stage     Step = "stage"
	Apply     Step = "apply"
	Verify    Step = "verify"
	Remove    Step = "remove"
)

// IsInstaller reports whether the step is one of those commands.
func (s Step) IsInstaller() bool { return s.ReadsSpec() || s == Verify || s == Remove }

// ReadsSpec reports whether the step is a command that takes a node spec.
func (s Step) ReadsSpec() bool { return s == Preflight || s == Stage || s == Apply }

// NextSuffix ends the name of a handler that runs the staged revision.
const NextSuffix = "-next"

// DropInPath is the file by which a MachineConfig configures CRI-O.
const DropInPath = "/etc/crio/crio.conf.d/50-ccruntime.conf"

// Boot is a start of the machine after its first, and BootInstall the boot unit's work.
const (
	Boot        Step = "boot"
	BootInstall Step = "boot-install"
)

// Sandbox is the runtime's attempt to start a pod that has a RuntimeClass, and
// Command the run of a container whose pod has restartPolicy Never.
const (
	Sandbox Step = "sandbox"
	Command Step = "command"
)

// A custom payload's commands.
const (
	PreInstall    Step = "pre-install"
	Install       Step = "install"
	Cleanup       Step = "cleanup"
	Reset         Step = "reset"
	PostUninstall Step = "post-uninstall"
)

// Host is a machine's disk and container runtime.
type Host interface {
	// WriteFiles replaces the files that the MCO owns.
	WriteFiles(files map[string][]byte) error
	// PowerOn starts a boot. The runtime stays down until RestartRuntime.
	PowerOn(platform Platform, bootID string) error
	RestartRuntime() error
	Halt()
	// Handlers lists what the running runtime offers beyond its default.
	Handlers() []string
	// ShimError says why an offered handler starts no sandbox. It is empty if its shim works.
	ShimError(handler string) string
	// Revision is that of the installed node spec, if any.
	Revision() string
	// SetBootError leaves the boot script's last failure for verify. Empty removes it.
	SetBootError(cause string) error
	// RunInstaller runs ccruntime-node, and returns its result and exit code.
	RunInstaller(ctx context.Context, call Call) (result []byte, exitCode int32)
}

// Platform is a machine's architecture and container runtime, as its Node names them.
type Platform struct{ Arch, Runtime string }

// Call is one run of ccruntime-node.
type Call struct {
	Action Step
	Spec   []byte
	// Image is the payload's, by digest. It is empty if the run is given none.
	Image string
	// Retry, Adopt and NoRestart are the flags of those names.
	Retry            string
	Adopt, NoRestart bool
}

// Result is the part of the installer's result that a Model gives.
type Result struct {
	Version     int               `json:"version"`
	Action      Step              `json:"action"`
	OK          bool              `json:"ok"`
	Reason      string            `json:"reason,omitempty"`
	Message     string            `json:"message,omitempty"`
	HostRefused bool              `json:"hostRefused,omitempty"`
	BootFailure string            `json:"bootFailure,omitempty"`
	Undone      Undone            `json:"undone,omitzero"`
	Revision    string            `json:"revision,omitempty"`
	BootID      string            `json:"bootID,omitempty"`
	Runtime     string            `json:"runtime,omitempty"`
	Changed     bool              `json:"changed,omitempty"`
	Restarted   bool              `json:"restarted,omitempty"`
	Classes     []ClassResult     `json:"classes,omitempty"`
	Features    map[string]string `json:"features,omitempty"`
	InitData    map[string]string `json:"initData,omitempty"`
}

// Undone is a revision that the boot script has taken back.
type Undone struct {
	Revision string `json:"revision"`
	Message  string `json:"message"`
}

// ClassResult is the state of one handler.
type ClassResult struct {
	Name        string   `json:"name"`
	Ready       bool     `json:"ready"`
	Reason      string   `json:"reason,omitempty"`
	Message     string   `json:"message,omitempty"`
	Annotations []string `json:"annotations,omitempty"`
	InitData    string   `json:"initData,omitempty"`
}

// nodeSpec is what the stand-in reads of a node spec. It is zero for none.
type nodeSpec struct {
	Version      int         `json:"version,omitempty"`
	Debug        bool        `json:"debug,omitempty"`
	PayloadImage string      `json:"payloadImage"`
	InitData     string      `json:"initData,omitempty"`
	Classes      []nodeClass `json:"classes"`
	revision     string
}

type nodeClass struct {
	Name string `json:"name"`
	// Shim is empty if the class is named after its shim.
	Shim        string `json:"shim,omitempty"`
	Snapshotter string `json:"snapshotter,omitempty"`
}

func parseSpec(encoded []byte) nodeSpec {
	var spec nodeSpec
	if json.Unmarshal(encoded, &spec) == nil {
		spec.revision = fmt.Sprintf("%.8x", sha256.Sum256(encoded))
	}
	return spec
}

// RevisionOf returns an encoded node spec's revision. It is empty for none.
func RevisionOf(nodeSpec []byte) string { return parseSpec(nodeSpec).revision }

// ClassesOf names an encoded node spec's classes.
func ClassesOf(nodeSpec []byte) []string { return parseSpec(nodeSpec).classNames() }

func (s nodeSpec) classNames() []string {
	var names []string
	for _, class := range s.Classes {
		names = append(names, class.Name)
	}
	return names
}

// HasTrees reports whether an encoded node spec is one that goes in a tree of its own, with a next handler for each class.
func HasTrees(nodeSpec []byte) bool { return parseSpec(nodeSpec).hasTree() }

func (s nodeSpec) hasTree() bool { return s.Version >= 4 }

func (s nodeSpec) handlerNames() (names []string) {
	for _, class := range s.classNames() {
		names = append(names, class)
		if s.hasTree() {
			names = append(names, class+NextSuffix)
		}
	}
	return names
}
