package v1beta1

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Rollout sets the pace of changes.
type Rollout struct {
	// How many nodes may change at once: a number, or a percentage of the selected nodes (rounded down,
	// but at least 1). The default is 1 for the DaemonSet method, the worker pool's value for a
	// MachineConfigPool that the operator creates, and all nodes for a custom payload (see
	// config.installCmd). Other pools use their own maxUnavailable.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 1 : self.matches('^([1-9][0-9]?|100)%$')",message="must be a number of at least 1, or a percentage from 1% to 100%"
	// +kubebuilder:validation:XValidation:rule="type(self) != int || self <= 2147483647",message="must be at most 2147483647; for all nodes at once, give 100%"
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`

	// Skips checking the nodes and pulling the images before a change. A mistyped image is then found only
	// after a reboot. An update that can be tried beside the installed Kata is checked all the same.
	// +optional
	SkipPreflight bool `json:"skipPreflight,omitempty"`

	// With the DaemonSet method, how long to wait for a node's container runtime to restart before rolling
	// the change back. The default is 40. Raise it for slow or crowded nodes, but a node whose runtime
	// hangs then stays down that much longer.
	// +optional
	// +kubebuilder:validation:Minimum=10
	// +kubebuilder:validation:Maximum=300
	RestartTimeoutSeconds int32 `json:"restartTimeoutSeconds,omitempty"`

	// Settings for canaries. A canary is a test pod that must start on a node before other pods can use
	// its class there.
	// +optional
	Canary Canary `json:"canary,omitzero"`

	// What to do if a new configuration (a revision) fails before it has worked on each kind of node.
	// Rollback, the default, restores what the nodes had before. Halt leaves the node as it is, for debugging.
	// +optional
	OnFailure FailurePolicy `json:"onFailure,omitempty"`

	// Maintenance windows in which reboots and runtime restarts may start. If empty, they may start at any
	// time. A MachineConfigPool that the operator did not create keeps updating after the window closes.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Windows []Window `json:"windows,omitempty"`

	// How long a node must stay unselected before the runtime is removed from it.
	// The default is 300. Deleting the CcRuntime is not delayed.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=604800
	RemovalDelaySeconds *int32 `json:"removalDelaySeconds,omitempty"`

	// Set a new value, such as today's date, to retry failed nodes and rolled-back changes. While this is
	// set, the retry annotation has no effect.
	// +optional
	// +kubebuilder:validation:MaxLength=128
	Retry string `json:"retry,omitempty"`

	// Approves a change to the nodes that a newer operator proposes. Set it to the ID in the
	// UpdateAvailable condition.
	// +optional
	// +kubebuilder:validation:MaxLength=128
	AcceptUpdate string `json:"acceptUpdate,omitempty"`

	// With Manual, an update stops after its trial, in which it runs beside the installed Kata. No node is
	// switched to it until approve names it. The default is Automatic.
	// +optional
	Approval Approval `json:"approval,omitempty"`

	// Lets an update go on that waits for approval, or is held because a check that used to pass gives no
	// answer. Set it to the revision, as status.history names it. It has no effect on any other revision.
	// +optional
	// +kubebuilder:validation:MaxLength=128
	Approve string `json:"approve,omitempty"`

	// Confirms a selector change that removes the runtime from every installed node. Copy the value from
	// the condition whose reason is RemovalUnconfirmed.
	// +optional
	// +kubebuilder:validation:MaxLength=128
	ConfirmRemoval string `json:"confirmRemoval,omitempty"`

	// Names of nodes to stop waiting for, or "*" for all. Any installed files stay on them.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=1000
	// +kubebuilder:validation:items:MaxLength=253
	AbandonNodes []string `json:"abandonNodes,omitempty"`
}

// Approval says who lets the nodes switch to an update.
// +kubebuilder:validation:Enum=Automatic;Manual
type Approval string

// The kinds of approval.
const (
	ApprovalAutomatic Approval = "Automatic"
	ApprovalManual    Approval = "Manual"
)

// FailurePolicy is what to do when a new configuration fails.
// +kubebuilder:validation:Enum=Rollback;Halt
type FailurePolicy string

// The failure policies.
const (
	FailureRollback FailurePolicy = "Rollback"
	FailureHalt     FailurePolicy = "Halt"
)

// Canary holds the settings of the test pods that check that a class works on a node.
type Canary struct {
	// Runs no test pods. A class is then available on a node as soon as its container runtime lists the
	// handler.
	// +optional
	Disabled bool `json:"disabled,omitempty"`

	// How long a canary may take to start. The default is 300.
	// +optional
	// +kubebuilder:validation:Minimum=10
	// +kubebuilder:validation:Maximum=3600
	TimeoutSeconds int32 `json:"timeoutSeconds,omitempty"`

	// The canary's image. The default is the installer's. It runs as user 65532,
	// with a read-only root filesystem.
	// +optional
	Image ImageReference `json:"image,omitempty"`

	// A command for the canary to run. It passes if it exits with 0, or is still running after
	// timeoutSeconds.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=4096
	Command []string `json:"command,omitempty"`

	// Classes to test that get no canary by default: GPU classes, which need a device, and kata-remote,
	// which rents a cloud VM.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=40
	ExtraClasses []CanaryClass `json:"extraClasses,omitempty"`
}

// CanaryClass turns on the canary for one class.
type CanaryClass struct {
	// The class's name.
	Name ClassName `json:"name"`

	// The resources that its canary needs, such as nvidia.com/pgpu: 1.
	// +optional
	Limits corev1.ResourceList `json:"limits,omitempty"`
}

// Window is a recurring period in which nodes may reboot or restart their runtime.
type Window struct {
	// When the window opens, as five cron fields, such as "0 22 * * 1-5".
	// +kubebuilder:validation:MaxLength=256
	Schedule string `json:"schedule"`

	// How long it stays open, such as 4h or 90m.
	// +kubebuilder:validation:MaxLength=32
	Duration string `json:"duration"`

	// The IANA time zone of the schedule, such as Europe/Berlin. The default is UTC.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	TimeZone string `json:"timeZone,omitempty"`
}
