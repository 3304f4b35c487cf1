// Package nodespec defines the versioned document that says what a node should
// have. Both carriers deliver it, and ccruntime-node applies it.
//
// A change to its bytes reboots OpenShift nodes, so a new field must be left
// out at its zero value.
package nodespec

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
)

// Version is the format that this release writes, and the newest that it reads. Version 4 adds a class's
// Locked. It also keeps an older installer from a MachineConfig whose handlers lead to trees, which it would not make.
const Version = 4

// Spec is everything a node should have, whatever its architecture and runtime.
// Lists whose order has no meaning are sorted.
type Spec struct {
	Version int `json:"version"`
	// PayloadImage is empty with OSNative.
	PayloadImage string `json:"payloadImage,omitempty"`
	// OSNative takes Kata from the RHCOS extension.
	OSNative bool `json:"osNative,omitempty"`
	// InstallerImage is set only where the CcRuntime names one, so that a new
	// operator changes no revision.
	InstallerImage   string  `json:"installerImage,omitempty"`
	RuntimeImage     string  `json:"runtimeImage,omitempty"`
	GuestKernelImage string  `json:"guestKernelImage,omitempty"`
	GuestInitrdImage string  `json:"guestInitrdImage,omitempty"`
	Classes          []Class `json:"classes"`
	Debug            bool    `json:"debug,omitempty"`
	// SkipNydus leaves the snapshotter named nydus to the admin.
	SkipNydus bool `json:"skipNydus,omitempty"`
	// NydusImage is the archived operator's hook, which supplies nydus if the payload has none.
	NydusImage string `json:"nydusImage,omitempty"`
	// FileContexts come after the built-in rules.
	FileContexts    []FileContext `json:"fileContexts,omitempty"`
	KernelArguments []string      `json:"kernelArguments,omitempty"`
	Workloads       []Workload    `json:"workloads,omitempty"`
	SubIDs          []SubIDRange  `json:"subIDs,omitempty"`
	// InitData is the TOML that pods of the confidential classes get by default.
	InitData string `json:"initData,omitempty"`
}

// FileContext gives an SELinux type to a plain path and all below it.
type FileContext struct {
	Path string `json:"path"`
	Type string `json:"type"`
}

// Workload is a CRI-O workload.
type Workload struct {
	Name                 string   `json:"name"`
	ActivationAnnotation string   `json:"activationAnnotation"`
	AllowedAnnotations   []string `json:"allowedAnnotations"`
}

// SubIDRange is a line of /etc/subuid and /etc/subgid.
type SubIDRange struct {
	User  string `json:"user"`
	Start int64  `json:"start"`
	Count int64  `json:"count"`
}

// HasClass reports whether the spec installs a class.
func (s Spec) HasClass(name string) bool {
	return slices.ContainsFunc(s.Classes, func(class Class) bool { return class.Name == name })
}

// UsesSnapshotter reports whether some class names a snapshotter.
func (s Spec) UsesSnapshotter(name string) bool {
	return slices.ContainsFunc(s.Classes, func(class Class) bool { return class.Snapshotter == name })
}

// InitDataOf is the default initdata of a class. It is empty unless the class is confidential.
func (s Spec) InitDataOf(class Class) string {
	if !class.Shim().IsConfidential() {
		return ""
	}
	return s.InitData
}

// KataRelease is the release that the payload's tag names. It is unknown if another image may replace the shims.
func (s Spec) KataRelease() kata.Release {
	if s.RuntimeImage != "" {
		return 0
	}
	return kata.ReleaseOfImage(s.PayloadImage)
}

// Encode returns the spec's canonical bytes.
func (s Spec) Encode() []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(s); err != nil {
		panic(fmt.Sprintf("a node spec holds only strings, numbers and lists: %v", err))
	}
	return out.Bytes()
}

// Revision is the hash that names the spec.
func (s Spec) Revision() string { return RevisionOf(s.Encode()) }

// RevisionOf is the revision of an encoded spec: the first 16 hex digits of its SHA-256.
func RevisionOf(encoded []byte) string {
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:8])
}
