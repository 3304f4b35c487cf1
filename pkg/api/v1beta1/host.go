package v1beta1

// OpenShift holds the settings of the MachineConfig method.
type OpenShift struct {
	// An existing MachineConfigPool to install on. If ccNodeSelector is set, it must select every node of
	// the pool. By default the operator uses each node's current pool, and creates a new pool if only some
	// workers are selected.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Pool string `json:"pool,omitempty"`

	// Kernel arguments for the nodes, such as kvm_intel.tdx=1. The operator adds none of its own.
	// +optional
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=256
	// +kubebuilder:validation:items:Pattern=`^[A-Za-z0-9_][A-Za-z0-9_.,:=/@+-]*$`
	KernelArguments []string `json:"kernelArguments,omitempty"`

	// How the MachineConfig method applies a change to an installed node. Reboot, the default, drains and
	// reboots it. RestartRuntime, on OpenShift 4.17 and later, restarts only CRI-O and the kubelet. A
	// first install, a removal and a change of kernel arguments, subIDs or installType always reboot.
	// +optional
	UpdateStrategy UpdateStrategy `json:"updateStrategy,omitempty"`

	// Pauses (true) or releases (false) the pool that the operator made, and no other. If it is unset, that
	// pool is paused whenever the worker pool is. The operator may still pause it to pace a rollout, and
	// never lifts a pause that someone else put on the pool.
	// +optional
	Paused *bool `json:"paused,omitempty"`
}

// UpdateStrategy is how the Machine Config Operator applies a change.
// +kubebuilder:validation:Enum=Reboot;RestartRuntime
type UpdateStrategy string

// The update strategies.
const (
	UpdateByReboot  UpdateStrategy = "Reboot"
	UpdateByRestart UpdateStrategy = "RestartRuntime"
)

// SELinux holds the SELinux settings.
type SELinux struct {
	// Rules for files under /opt/kata, applied after the built-in ones.
	// +optional
	// +listType=map
	// +listMapKey=path
	// +kubebuilder:validation:MaxItems=64
	FileContexts []FileContext `json:"fileContexts,omitempty"`
}

// FileContext gives an SELinux type to a file, or to a directory and all below it.
type FileContext struct {
	// A plain path under /opt/kata, not a pattern.
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:XValidation:rule="self.matches('^/opt/kata(/[A-Za-z0-9_][A-Za-z0-9_.+-]*)*$')",message="must be a plain path under /opt/kata, such as /opt/kata/libexec"
	Path string `json:"path"`

	// The SELinux type, such as bin_t.
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:Pattern=`^[a-z][a-z0-9_]*_t$`
	Type string `json:"type"`
}

// CRIO holds the settings for nodes that run CRI-O.
type CRIO struct {
	// Sets of CRI-O annotations that a pod may use if it carries the workload's
	// activation annotation.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=16
	Workloads []Workload `json:"workloads,omitempty"`

	// ID ranges for user namespaces. Setting any replaces /etc/subuid and /etc/subgid. Include one for the
	// user "containers", whose IDs CRI-O uses. Needs the MachineConfig method.
	// +optional
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:XValidation:rule="self.all(a, self.exists_one(b, a.start < b.start + b.count && b.start < a.start + a.count))",message="ID ranges must not overlap: start each at or after the previous start + count"
	SubIDs []SubIDRange `json:"subIDs,omitempty"`
}

// Workload is a CRI-O workload.
type Workload struct {
	// The workload's name in CRI-O's configuration.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`

	// The pod annotation whose presence activates the workload.
	// +kubebuilder:validation:MaxLength=317
	// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$`
	ActivationAnnotation string `json:"activationAnnotation"`

	// The CRI-O annotations that such a pod may use, such as
	// io.kubernetes.cri-o.userns-mode. Only names that every supported CRI-O
	// knows are accepted, because an unknown one stops it from starting.
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:Enum=io.kubernetes.cri-o.userns-mode;io.kubernetes.cri-o.Devices;io.kubernetes.cri-o.ShmSize;io.kubernetes.cri-o.UnifiedCgroup;io.kubernetes.cri-o.cgroup2-mount-hierarchy-rw;io.kubernetes.cri-o.TrySkipVolumeSELinuxLabel;io.containers.trace-syscall;cpu-load-balancing.crio.io;cpu-quota.crio.io;irq-load-balancing.crio.io
	AllowedAnnotations []string `json:"allowedAnnotations"`
}

// SubIDRange is a range of subordinate user and group IDs.
// +kubebuilder:validation:XValidation:rule="self.start + self.count <= 4294967295",message="start + count must not exceed 4294967295"
type SubIDRange struct {
	// The user that owns the range. The default is "containers".
	// +optional
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^[a-z_][a-z0-9_-]*$`
	User string `json:"user,omitempty"`

	// The first ID. IDs below 65536 belong to the host.
	// +kubebuilder:validation:Minimum=65536
	// +kubebuilder:validation:Maximum=4294967294
	Start int64 `json:"start"`

	// The number of IDs. A pod takes 65536 by default.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=4294967294
	Count int64 `json:"count"`
}
