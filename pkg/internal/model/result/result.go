// Package result defines what ccruntime-node reports: on stdout, and as its
// pod's termination message.
package result

import (
	"cmp"
	"maps"
	"strings"
)

// Version is the format that this release writes, and the newest that it reads.
const Version = 1

// Action is a ccruntime-node command.
type Action string

// The actions.
const (
	Preflight Action = "preflight"
	Stage     Action = "stage"
	Apply     Action = "apply"
	Verify    Action = "verify"
	Remove    Action = "remove"
)

// Reason says why an action failed or a class is unavailable.
type Reason string

// Reasons for a failed action.
const (
	// These leave the node as it was, and concern that node alone, so they do not stop a rollout.
	UnsupportedHost  Reason = "UnsupportedHost"
	NoUsableClass    Reason = "NoUsableClass"
	ForeignInstall   Reason = "ForeignInstall"
	BadRuntimeConfig Reason = "BadRuntimeConfig"
	NoSpace          Reason = "NoSpace"

	// NoPayload means that the node lacks some of the spec's files, and that no payload was given.
	NoPayload Reason = "NoPayload"

	BadSpec         Reason = "BadSpec"
	BadPayload      Reason = "BadPayload"
	HostError       Reason = "HostError"
	Locked          Reason = "Locked"
	RolledBack      Reason = "RolledBack"
	RestartRequired Reason = "RestartRequired"
	NotInstalled    Reason = "NotInstalled"
	HandlerMissing  Reason = "HandlerMissing"
)

// Reasons for an unavailable class, beside HandlerMissing, RestartRequired and RolledBack.
const (
	NotInPayload  Reason = "NotInPayload"
	NoKVM         Reason = "NoKVM"
	NoTEE         Reason = "NoTEE"
	NoSnapshotter Reason = "NoSnapshotter"
	NoIOMMU       Reason = "NoIOMMU"
	NoRootFS      Reason = "NoRootFS"
	BadKataConfig Reason = "BadKataConfig"
)

// Reasons for a failed boot script, beside those for a failed action.
const (
	PullFailed Reason = "PullFailed"
	// Stopped means that the script was stopped, or ran out of time.
	Stopped Reason = "Stopped"
	// NotRecorded means that the node lacks its install, and has recorded no failure.
	NotRecorded Reason = "NotRecorded"
)

// RootFS is a way in which a class's containers get their root filesystem.
type RootFS string

// The ways.
const (
	// SharedFS shares the host's copy of the image with the guest, and BlockDevice gives it to the guest as disks.
	SharedFS    RootFS = "shared-fs"
	BlockDevice RootFS = "block-device"
	// With GuestPull the runtime leaves the pull to the guest. With ForcedGuestPull, Kata pulls whatever the runtime does.
	GuestPull       RootFS = "guest-pull"
	ForcedGuestPull RootFS = "forced-guest-pull"
)

// Support is the answer to whether a node has a feature. Absent means Unknown.
type Support string

// The answers.
const (
	Supported   Support = "supported"
	Unsupported Support = "unsupported"
	Unknown     Support = "unknown"
)

// Feature is something that a pod may need of a node.
type Feature string

// The features. The first two are per handler; for a node they are its default handler's.
const (
	UserNamespaces    Feature = "user-namespaces"
	RecursiveReadOnly Feature = "recursive-read-only-mounts"
	Seccomp           Feature = "seccomp"
	SELinux           Feature = "selinux"
	AppArmor          Feature = "apparmor"
	Sysctls           Feature = "sysctls"
	KVM               Feature = "kvm"
	TDX               Feature = "tdx"
	SEV               Feature = "sev"
	SNP               Feature = "sev-snp"
	SGX               Feature = "sgx"
	SE                Feature = "ibm-se"
	IOMMU             Feature = "iommu"
)

// AllFeatures lists the features in the order in which they are shown.
var AllFeatures = []Feature{UserNamespaces, RecursiveReadOnly, Seccomp, SELinux, AppArmor, Sysctls, KVM, TDX, SEV, SNP, SGX, SE, IOMMU}

// Features holds a node's or a handler's answers.
type Features map[Feature]Support

// Of returns the answer for one feature.
func (f Features) Of(feature Feature) Support {
	if answer := f[feature]; answer == Supported || answer == Unsupported {
		return answer
	}
	return Unknown
}

// Result is the outcome of one action on one node.
type Result struct {
	Version int    `json:"version"`
	Action  Action `json:"action"`
	OK      bool   `json:"ok"`
	// Reason and Message are set unless OK. Message gives the cause and the next step.
	Reason  Reason `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
	// HostRefused is set if the failure is the host's own, and came before any change to it.
	HostRefused bool `json:"hostRefused,omitempty"`
	// BootFailure says why verify found the node NotInstalled. It is empty if that is unknown:
	// the installer is older than this field, or the boot script is newer than the installer.
	BootFailure Reason `json:"bootFailure,omitempty"`
	// Undone, from verify, is the last revision that the boot script took back in this boot. The node may have returned to another since.
	Undone *Undone `json:"undone,omitempty"`
	// Revision is that of the spec given or, for verify, installed.
	Revision string `json:"revision,omitempty"`
	// Staged is the revision that the next handlers run, unless the classes run it too.
	Staged string `json:"staged,omitempty"`
	BootID string `json:"bootID,omitempty"`
	// Runtime reads like containerd://2.2.1; Distro like k3s.
	Runtime   string `json:"runtime,omitempty"`
	Distro    string `json:"distro,omitempty"`
	Changed   bool   `json:"changed,omitempty"`
	Restarted bool   `json:"restarted,omitempty"`
	DryRun    bool   `json:"dryRun,omitempty"`
	// Classes of a failed action are those that the runtime still offers, as after a rollback.
	Classes  []Class  `json:"classes,omitempty"`
	Features Features `json:"features,omitempty"`
	// UnsafeSysctls are those that the kubelet allows; nil if that is unknown.
	UnsafeSysctls *[]string `json:"unsafeSysctls,omitempty"`
	// Workloads are all of CRI-O's, the host's own included.
	Workloads []Workload `json:"workloads,omitempty"`
	// RuntimeAnnotations are those that CRI-O's default handler allows every pod.
	RuntimeAnnotations []string `json:"runtimeAnnotations,omitempty"`
	Warnings           []string `json:"warnings,omitempty"`
	// StorageDriver is CRI-O's, and is empty for overlay.
	StorageDriver string `json:"storageDriver,omitempty"`
	// InitData is nil unless the spec has a document for its confidential classes.
	InitData *InitData `json:"initData,omitempty"`
	// Changes lists the host paths that were, or in a dry run would be, changed.
	Changes []string `json:"changes,omitempty"`
	// Truncated is set where lists were dropped to fit a termination message:
	// an absent list is then unknown, not empty.
	Truncated bool `json:"truncated,omitempty"`
}

// Undone is a MachineConfig's revision with which CRI-O or the kubelet did not start.
type Undone struct {
	Revision string `json:"revision"`
	Message  string `json:"message"`
}

// Class returns the zero value for one that the result does not list.
func (r *Result) Class(name string) Class {
	for i := range r.Classes {
		if r.Classes[i].Name == name {
			return r.Classes[i]
		}
	}
	return Class{}
}

// HasInitData reports whether the node has the document with this digest.
func (r *Result) HasInitData(digest string) bool {
	return r.InitData != nil && r.InitData.Digest == digest
}

// Class is the state of one handler.
type Class struct {
	Name string `json:"name"`
	// Shim is empty if the class is named kata-<shim>.
	Shim string `json:"shim,omitempty"`
	// Ready means that the running runtime offers the handler and the hardware
	// is there. From preflight or --no-restart it means that nothing stands in the way.
	Ready    bool     `json:"ready"`
	Reason   Reason   `json:"reason,omitempty"`
	Message  string   `json:"message,omitempty"`
	Features Features `json:"features,omitempty"`
	// Annotations is the effective enable_annotations.
	Annotations []string `json:"annotations,omitempty"`
	// CRIOAnnotations are the handler's allowed_annotations.
	CRIOAnnotations []string `json:"crioAnnotations,omitempty"`
	// RootFS is empty for a class that an earlier release installed.
	RootFS RootFS `json:"rootfs,omitempty"`
	// Snapshotter is the one of containerd's on which the class depends, if it names one.
	Snapshotter string `json:"snapshotter,omitempty"`
	// InitData is empty for a class that the spec gives none.
	InitData Delivery `json:"initData,omitempty"`
	// CommandLine is the fingerprint of the kernel command line that a guest should have. It is
	// empty for a class with no initdata, and for one that an earlier release installed.
	CommandLine string `json:"commandLine,omitempty"`
}

// Unavailable returns the class as one that is not ready.
func (c Class) Unavailable(reason Reason, message string) Class {
	return Class{Name: c.Name, Shim: c.Shim, Reason: reason, Message: message}
}

// IsRemote reports whether the class's VMs run elsewhere, as peer pods.
func (c Class) IsRemote() bool {
	return cmp.Or(c.Shim, strings.TrimPrefix(c.Name, "kata-")) == "remote"
}

// Workload is a CRI-O workload as the node has it.
type Workload struct {
	Name                 string   `json:"name"`
	ActivationAnnotation string   `json:"activationAnnotation"`
	AllowedAnnotations   []string `json:"allowedAnnotations,omitempty"`
}

// With returns these answers together with more, which win. It changes neither.
func (f Features) With(more Features) Features {
	if len(more) == 0 {
		return f
	}
	all := maps.Clone(more)
	for feature, answer := range f {
		all[feature] = cmp.Or(all[feature], answer)
	}
	return all
}

// SupportIf turns a certain answer into a Support.
func SupportIf(supported bool) Support {
	if supported {
		return Supported
	}
	return Unsupported
}
