package v1beta1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// CcRuntime installs Kata Containers or another confidential runtime on a set of nodes, and creates
// the RuntimeClasses that let pods use it.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,shortName=ccr
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Installed",type=integer,JSONPath=`.status.installationStatus.completed.completedNodesCount`
// +kubebuilder:printcolumn:name="Nodes",type=integer,JSONPath=`.status.totalNodesCount`
// +kubebuilder:printcolumn:name="Method",type=string,JSONPath=`.status.installMethod`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Classes",type=string,priority=1,JSONPath=`.status.runtimeClass`
type CcRuntime struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// What to install, where, and how fast.
	Spec CcRuntimeSpec `json:"spec"`

	// What the nodes have, what is happening, and what to do next.
	// +optional
	Status CcRuntimeStatus `json:"status,omitzero"`
}

// CcRuntimeList is a list of CcRuntimes.
//
// +kubebuilder:object:root=true
type CcRuntimeList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []CcRuntime `json:"items"`
}

// RuntimeName is a family of runtimes.
// +kubebuilder:validation:Enum=kata;enclave-cc
type RuntimeName string

// The runtime families.
const (
	RuntimeKata      RuntimeName = "kata"
	RuntimeEnclaveCC RuntimeName = "enclave-cc"
)

// InstallMethod is how a runtime reaches the nodes.
// +kubebuilder:validation:Enum=Auto;MachineConfig;DaemonSet;External
type InstallMethod string

// The install methods.
const (
	MethodAuto          InstallMethod = "Auto"
	MethodMachineConfig InstallMethod = "MachineConfig"
	MethodDaemonSet     InstallMethod = "DaemonSet"
	MethodExternal      InstallMethod = "External"
)

// CcRuntimeSpec is the desired state of a CcRuntime.
type CcRuntimeSpec struct {
	// The family of the runtime: kata (the default) or enclave-cc.
	// +optional
	RuntimeName RuntimeName `json:"runtimeName,omitempty"`

	// The nodes to install on. An empty selector selects every node. If unset, the nodes labelled
	// node-role.kubernetes.io/worker or node.kubernetes.io/worker are selected or, if there are none,
	// every Linux node without a control-plane taint. The operator chooses between those two rules once,
	// and records it in the status.
	// +optional
	// +nullable
	CcNodeSelector *metav1.LabelSelector `json:"ccNodeSelector,omitempty"`

	// Tolerations that let the DaemonSet method install on tainted nodes. A MachineConfig applies to its
	// whole pool regardless of taints.
	// +optional
	// +kubebuilder:validation:MaxItems=256
	CcTolerations []corev1.Toleration `json:"ccTolerations,omitempty"`

	// The image that holds the runtime (the payload), and the RuntimeClasses to create from it.
	Config InstallConfig `json:"config"`

	// How the runtime is installed. MachineConfig reboots each node once per change. DaemonSet restarts
	// only the container runtime. Auto, the default, uses MachineConfig if the cluster has that API, as
	// OpenShift does.
	// In a takeover from the archived operator, Auto always uses DaemonSet. With External, the nodes get
	// Kata from an export or a baked image, and the operator only verifies, tests and labels them.
	// +optional
	InstallMethod InstallMethod `json:"installMethod,omitempty"`

	// Stops the operator from changing anything, and pauses the MachineConfigPool that it created, if any.
	// Preflight checks, status updates and deletion still work.
	// +optional
	Suspend bool `json:"suspend,omitempty"`

	// Takes over the files, labels and RuntimeClasses that another installer,
	// such as kata-deploy, has left. Stop that installer first.
	// +optional
	Adopt bool `json:"adopt,omitempty"`

	// The pace of installs, upgrades and removals.
	// +optional
	Rollout Rollout `json:"rollout,omitzero"`

	// Says that the selector may match no node yet, as with an autoscaled group that starts at zero. The
	// CcRuntime is then Ready with no nodes. On OpenShift, the MachineConfig and its pool are made in advance.
	// +optional
	ExpectNodes bool `json:"expectNodes,omitempty"`

	// Keys of taints to remove from a node once its runtime is verified. Register new nodes with such a
	// taint to keep pods off them until then. A node that has one waits for no window and for no other node.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=317
	// +kubebuilder:validation:items:Pattern=`^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$`
	StartupTaints []string `json:"startupTaints,omitempty"`

	// The image that holds the node installer. The default is the operator's own.
	// +optional
	InstallerImage ImageReference `json:"installerImage,omitempty"`

	// Settings for the MachineConfig method.
	// +optional
	OpenShift OpenShift `json:"openshift,omitzero"`

	// SELinux settings for the installed files.
	// +optional
	SELinux SELinux `json:"selinux,omitzero"`

	// Settings for nodes that run CRI-O.
	// +optional
	CRIO CRIO `json:"crio,omitzero"`

	// The key broker, agent policy and image settings for the VMs of confidential classes. Each VM gets
	// them at boot, as a document called initdata.
	// +optional
	Attestation *Attestation `json:"attestation,omitempty"`

	// Risks to accept, where the operator would otherwise refuse to install. PodAuthorsGetRootOnNodes
	// allows Kata before 4.0 on CRI-O, in a cluster that has no ValidatingAdmissionPolicy API. Whoever
	// may create a pod of the classes can then run any program as root on a node.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=8
	AcceptRisks []Risk `json:"acceptRisks,omitempty"`
}

// Risk is a danger that the operator takes only if the spec names it.
// +kubebuilder:validation:Enum=PodAuthorsGetRootOnNodes
type Risk string

// RiskRootOnNodes is that a pod names a Kata configuration of its own, and with it any program as the hypervisor.
const RiskRootOnNodes Risk = "PodAuthorsGetRootOnNodes"

// ImageReference names a container image, by tag or by digest.
// +kubebuilder:validation:MaxLength=512
// +kubebuilder:validation:Pattern=`^([A-Za-z0-9][A-Za-z0-9._:/-]*(@sha256:[a-f0-9]{64})?)?$`
type ImageReference string
