package v1beta1

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Rollout sets the pace of changes.
type Rollout struct {
	// How many nodes may change at once: a number, or a percentage of the
	// selected nodes, rounded down to at least 1. The default is 1 for the
	// DaemonSet method, the worker pool's value for a pool that the operator
	// makes, and all nodes for a custom payload. Other pools keep their own.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 1 : self.matches('^([1-9][0-9]?|100)%$')",message="must be a number of at least 1, or a percentage from 1% to 100%"
	// +kubebuilder:validation:XValidation:rule="type(self) != int || self <= 2147483647",message="must be at most 2147483647; for all nodes at once, give 100%"
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`

	// Changes the nodes without first checking them and pulling the images. A
	// mistyped image then costs a reboot, and a mistyped setting may cost a class.
	// +optional
	SkipPreflight bool `json:"skipPreflight,omitempty"`

	// How long a node's container runtime may take to come back from a restart
	// before the change is rolled back, with the DaemonSet method. The default is
	// 40. Raise it for slow or crowded nodes; a node whose runtime hangs is then
	// down for that much longer.
	// +optional
	// +kubebuilder:validation:Minimum=10
	// +kubebuilder:validation:Maximum=300
	RestartTimeoutSeconds int32 `json:"restartTimeoutSeconds,omitempty"`

	// The pod of each class that must start on a node before the class is offered there.
	// +optional
	Canary Canary `json:"canary,omitzero"`

	// What becomes of a revision that fails before any node has proved it.
	// Rollback, the default, brings back the last good one. Halt leaves the node
	// as it is, for debugging.
	// +optional
	OnFailure FailurePolicy `json:"onFailure,omitempty"`

	// When reboots and runtime restarts may start. Without any, always. A shared
	// MachineConfigPool, once written to, rolls on past the window's end.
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

	// Each new value, such as a date, tries failed nodes and revisions again.
	// While this is set, the retry annotation has no effect.
	// +optional
	// +kubebuilder:validation:MaxLength=128
	Retry string `json:"retry,omitempty"`

	// Accepts the update whose ID the UpdateAvailable condition gives.
	// +optional
	// +kubebuilder:validation:MaxLength=128
	AcceptUpdate string `json:"acceptUpdate,omitempty"`

	// Confirms a selector that takes the runtime off every installed node. The
	// reason RemovalUnconfirmed gives the value.
	// +optional
	// +kubebuilder:validation:MaxLength=128
	ConfirmRemoval string `json:"confirmRemoval,omitempty"`

	// Nodes to stop waiting for, by name. "*" is every node. They keep whatever files they have.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=1000
	// +kubebuilder:validation:items:MaxLength=253
	AbandonNodes []string `json:"abandonNodes,omitempty"`
}

// FailurePolicy is what becomes of a revision that has failed.
// +kubebuilder:validation:Enum=Rollback;Halt
type FailurePolicy string

// The failure policies.
const (
	FailureRollback FailurePolicy = "Rollback"
	FailureHalt     FailurePolicy = "Halt"
)

// Canary holds the settings of the pods that prove a class on a node.
type Canary struct {
	// Offers a class as soon as the runtime lists its handler, with no pod tried.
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

	// A command that must exit with 0, or still be running when time is up.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=4096
	Command []string `json:"command,omitempty"`

	// GPU classes need a device, and kata-remote rents a VM, so they get a canary
	// only if they are listed here.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=40
	ExtraClasses []CanaryClass `json:"extraClasses,omitempty"`
}

// CanaryClass asks for a class's canary.
type CanaryClass struct {
	// The class's name.
	Name ClassName `json:"name"`

	// The resources that its canary needs, such as nvidia.com/pgpu: 1.
	// +optional
	Limits corev1.ResourceList `json:"limits,omitempty"`
}

// Window is a recurring time in which nodes may be disrupted.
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
