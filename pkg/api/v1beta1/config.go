package v1beta1

import corev1 "k8s.io/api/core/v1"

// InstallType is where the runtime's files come from.
// +kubebuilder:validation:Enum=bundle;osnative
type InstallType string

// The install types.
const (
	InstallBundle   InstallType = "bundle"
	InstallOSNative InstallType = "osnative"
)

// InstallConfig names the image that holds the runtime (the payload), and the RuntimeClasses to create
// from it.
type InstallConfig struct {
	// Where the files come from: bundle (the default) takes them from
	// payloadImage; osnative uses the RHCOS sandboxed-containers extension.
	// +optional
	InstallType InstallType `json:"installType,omitempty"`

	// The payload: the image that holds the runtime, such as a release of kata-deploy. Give a digest, so
	// that every node gets the same files and digest mirrors apply.
	// +kubebuilder:validation:XValidation:rule="self != ''",message="must name an image, such as quay.io/kata-containers/kata-deploy:4.1.0"
	PayloadImage ImageReference `json:"payloadImage"`

	// A pull secret in the operator's namespace, for the pods that it runs on the nodes.
	// +optional
	ImagePullSecret *corev1.LocalObjectReference `json:"imagePullSecret,omitempty"`

	// The old spelling of imagePullSecret, from before v0.13 of the archived Confidential Containers
	// operator. If both are set, imagePullSecret is used.
	// +optional
	LegacyImagePullSecret *corev1.LocalObjectReference `json:"ImagePullSecret,omitempty"`

	// The pull policy of the pods that the operator runs on the nodes. The default is IfNotPresent, or
	// Always for a custom payload (see installCmd).
	// +optional
	// +kubebuilder:validation:Enum=Always;IfNotPresent;Never;""
	ImagePullPolicy corev1.PullPolicy `json:"imagePullPolicy,omitempty"`

	// Ignored, with a warning: RHCOS extensions come with the OS image.
	// +optional
	OSNativeRepo string `json:"osNativeRepo,omitempty"`

	// An image whose files under /opt/kata replace those from payloadImage.
	// +optional
	RuntimeImage ImageReference `json:"runtimeImage,omitempty"`

	// An image whose file /kernel replaces the guest kernel of every class.
	// +optional
	GuestKernelImage ImageReference `json:"guestKernelImage,omitempty"`

	// An image whose file /initrd replaces the guest root filesystem of every class.
	// +optional
	GuestInitrdImage ImageReference `json:"guestInitrdImage,omitempty"`

	// Volumes for the pods of a custom payload (see installCmd).
	// +optional
	InstallerVolumes []corev1.Volume `json:"installerVolumes,omitempty"`

	// Where the pods of a custom payload (see installCmd) mount installerVolumes.
	// +optional
	InstallerVolumeMounts []corev1.VolumeMount `json:"installerVolumeMounts,omitempty"`

	// The command that installs a custom payload: an image that installs itself with its own commands. If
	// it is empty or is kata-deploy's stock script, the operator's own installer does the work.
	// +optional
	InstallCmd []string `json:"installCmd,omitempty"`

	// The command that uninstalls a custom payload (see installCmd).
	// +optional
	UninstallCmd []string `json:"uninstallCmd,omitempty"`

	// The command that runs on a node after uninstallCmd, usually to restart the container runtime.
	// +optional
	CleanupCmd []string `json:"cleanupCmd,omitempty"`

	// The RuntimeClasses to create. The default is kata-qemu alone.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=40
	RuntimeClasses []RuntimeClass `json:"runtimeClasses,omitempty"`

	// The old form of runtimeClasses, with names only, from before v0.8 of the archived Confidential
	// Containers operator. It is used only if runtimeClasses is empty.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=40
	RuntimeClassNames []ClassName `json:"runtimeClassNames,omitempty"`

	// The class that pods also get with runtimeClassName "kata".
	// +optional
	// +kubebuilder:validation:MaxLength=63
	DefaultRuntimeClassName string `json:"defaultRuntimeClassName,omitempty"`

	// Turns on Kata's debug logs and console for every class. This changes their TEE measurements. To
	// debug one class, set debug on that class instead.
	// +optional
	Debug bool `json:"debug,omitempty"`

	// Environment variables for a custom payload (see installCmd) and its hooks. The operator's own
	// installer reads kata-deploy's well-known ones, such as AGENT_HTTPS_PROXY, and warns about the
	// others.
	// +optional
	// +kubebuilder:validation:MaxItems=256
	EnvironmentVariables []corev1.EnvVar `json:"environmentVariables,omitempty"`

	// The label (only one) that marks a node as installed. A custom payload (see installCmd) must set it
	// itself. The default is katacontainers.io/kata-runtime=true, or
	// confidentialcontainers.org/enclave-cc=true for enclave-cc.
	// +optional
	// +kubebuilder:validation:MaxProperties=1
	InstallDoneLabel map[string]string `json:"installDoneLabel,omitempty"`

	// The label (only one) that a custom payload (see installCmd) sets on a node after uninstalling. The
	// default is the key of installDoneLabel with the value "cleanup".
	// +optional
	// +kubebuilder:validation:MaxProperties=1
	UninstallDoneLabel map[string]string `json:"uninstallDoneLabel,omitempty"`

	// A hook that runs on each node before the install.
	// +optional
	PreInstall Hook `json:"preInstall,omitzero"`

	// A hook that runs on each node after the uninstall.
	// +optional
	PostUninstall Hook `json:"postUninstall,omitzero"`
}

// Hook is a privileged pod that prepares or tidies a node and then labels it.
type Hook struct {
	// The hook's image. Without one, the hook does not run. For the stock reqs-payload image, the
	// operator's own installer does the hook's work.
	// +optional
	Image ImageReference `json:"image,omitempty"`

	// The hook's command. The default is the reqs-payload script.
	// +optional
	Cmd []string `json:"cmd,omitempty"`

	// Environment variables for this hook. They override config.environmentVariables.
	// +optional
	// +kubebuilder:validation:MaxItems=256
	EnvironmentVariables []corev1.EnvVar `json:"environmentVariables,omitempty"`

	// Volumes for the hook's pods.
	// +optional
	Volumes []corev1.Volume `json:"volumes,omitempty"`

	// Where the hook's pods mount the volumes.
	// +optional
	VolumeMounts []corev1.VolumeMount `json:"volumeMounts,omitempty"`
}

// ClassName names a RuntimeClass and its handler.
// +kubebuilder:validation:MaxLength=63
// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
type ClassName string

// PullTypeGuest has the guest pull the container images.
const PullTypeGuest = "guest-pull"

// RuntimeClass is one runtime handler and the RuntimeClass that selects it.
type RuntimeClass struct {
	// The name of the class and of its handler: kata-<shim>, such as kata-qemu
	// or kata-qemu-tdx. With shim set, any name that starts with "kata-".
	Name ClassName `json:"name"`

	// The Kata shim that the class uses, such as qemu. Several classes may share one. The default is the
	// class's name without "kata-".
	// +optional
	// +kubebuilder:validation:MaxLength=58
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Shim string `json:"shim,omitempty"`

	// Turns on Kata's debug logs and console for this class alone. This changes
	// its TEE measurements, and no other class's.
	// +optional
	Debug bool `json:"debug,omitempty"`

	// The containerd snapshotter for this class. The installer sets up "nydus" and "erofs"; any other must
	// already be on the node. The default is nydus for a class that pulls images inside the VM, and
	// devmapper for Firecracker.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9._-]*$`
	Snapshotter string `json:"snapshotter,omitempty"`

	// With "guest-pull", the pod's VM pulls the images instead of CRI-O. This is the default for
	// confidential and remote shims, and if snapshotter is nydus.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9._-]*$`
	PullType string `json:"pulltype,omitempty"`

	// The resources that each pod's VM uses on top of its containers. Each entry overrides Kata's default
	// for that resource and shim.
	// +optional
	Overhead corev1.ResourceList `json:"overhead,omitempty"`

	// Further labels that a node needs to run pods of this class.
	// +optional
	// +kubebuilder:validation:MaxProperties=32
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`

	// Tolerations that pods of this class are given.
	// +optional
	// +kubebuilder:validation:MaxItems=32
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`

	// Kata annotations that pods of this class may have, in addition to the harmless ones and the
	// hypervisor settings that payloadImage allows. Give the whole name, or a short one: default_memory
	// stands for io.katacontainers.config.hypervisor.default_memory, and runtime.disable_guest_seccomp for
	// io.katacontainers.config.runtime.disable_guest_seccomp.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=128
	// +kubebuilder:validation:items:MaxLength=128
	// +kubebuilder:validation:items:Pattern=`^[A-Za-z0-9_.]+$`
	AllowedAnnotations []string `json:"allowedAnnotations,omitempty"`

	// The CRI-O annotations that pods of this class may use (the handler's allowed_annotations). It takes
	// the same names as spec.crio.workloads[].allowedAnnotations.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:Enum=io.kubernetes.cri-o.userns-mode;io.kubernetes.cri-o.Devices;io.kubernetes.cri-o.ShmSize;io.kubernetes.cri-o.UnifiedCgroup;io.kubernetes.cri-o.cgroup2-mount-hierarchy-rw;io.kubernetes.cri-o.TrySkipVolumeSELinuxLabel;io.containers.trace-syscall;cpu-load-balancing.crio.io;cpu-quota.crio.io;irq-load-balancing.crio.io
	CRIOAnnotations []string `json:"crioAnnotations,omitempty"`

	// How long Kata, and CRI-O 1.35 or later, wait for a container to be created, including any image pull
	// inside the VM. The default is Kata's default for the shim.
	// +optional
	// +kubebuilder:validation:Minimum=30
	// +kubebuilder:validation:Maximum=86400
	CreateTimeoutSeconds int32 `json:"createTimeoutSeconds,omitempty"`

	// TOML that overrides the class's Kata configuration.
	// +optional
	// +kubebuilder:validation:MaxLength=16384
	KataConfig string `json:"kataConfig,omitempty"`
}
