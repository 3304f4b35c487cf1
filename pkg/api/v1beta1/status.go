package v1beta1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// CcRuntimeStatus is the observed state of a CcRuntime.
type CcRuntimeStatus struct {
	// The generation of the spec that this status describes. It is -1 until the
	// operator has seen the object, so that no tool takes a new one for healthy.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Ready is True when every selected node is installed, and a pod of each class has
	// started there or could not be tried. Reconciling is present
	// while work goes on, Stalled while a person must act, and UpdateAvailable
	// while a newer operator needs your approval to reboot the nodes. Attested is
	// present with attestation.canaryResource, and True once every canary has got it.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// The names of the runtime classes, joined by commas.
	// +optional
	RuntimeClass string `json:"runtimeClass"`

	// The family of the runtime.
	// +optional
	RuntimeName RuntimeName `json:"runtimeName,omitempty"`

	// The number of selected nodes.
	// +optional
	TotalNodesCount int `json:"totalNodesCount"`

	// The selected nodes, by how far their install has come.
	// +optional
	InstallationStatus InstallationStatus `json:"installationStatus"`

	// The nodes that the runtime is being removed from.
	// +optional
	UnInstallationStatus UninstallationStatus `json:"unInstallationStatus"`

	// Always empty. Upgrades show in installationStatus.
	// +optional
	UpgradeStatus UpgradeStatus `json:"upgradeStatus,omitzero"`

	// The method in use: MachineConfig or DaemonSet.
	// +optional
	InstallMethod InstallMethod `json:"installMethod,omitempty"`

	// True where the payload's own commands do the work.
	// +optional
	CustomPayload bool `json:"customPayload,omitempty"`

	// The hash of what every node should have.
	// +optional
	Revision string `json:"revision,omitempty"`

	// The digest that the payload's tag had on the first node. The DaemonSet
	// method gives it to later nodes too.
	// +optional
	PayloadPin *ImagePin `json:"payloadPin,omitempty"`

	// The recent revisions, newest first.
	// +optional
	// +listType=atomic
	History []RevisionStatus `json:"history,omitempty"`

	// The node that is trying a revision that no node has proved yet.
	// +optional
	CanaryNode string `json:"canaryNode,omitempty"`

	// When the next maintenance window opens. It is absent while one is open, or if there are none.
	// +optional
	NextWindow *metav1.Time `json:"nextWindow,omitempty"`

	// How the nodes are selected.
	// +optional
	Selection *Selection `json:"selection,omitempty"`

	// The last value of the retry annotation, so that removing it is no retry.
	// +optional
	LastRetry string `json:"lastRetry,omitempty"`

	// The keys of the done labels that the operator has put on nodes, and so may take off.
	// +optional
	// +listType=set
	DoneLabels []string `json:"doneLabels,omitempty"`

	// Where the MachineConfigs go.
	// +optional
	Placement *Placement `json:"placement,omitempty"`

	// How many nodes offer each class.
	// +optional
	// +listType=map
	// +listMapKey=name
	Classes []ClassStatus `json:"classes,omitempty"`

	// How many installed nodes have each runtime or hardware feature.
	// +optional
	// +listType=map
	// +listMapKey=name
	Features []FeatureStatus `json:"features,omitempty"`

	// The initdata's digest, and how far each confidential class gets with it. It is absent without spec.attestation.
	// +optional
	Attestation *AttestationStatus `json:"attestation,omitempty"`

	// What does not stop the install but deserves a look.
	// +optional
	Warnings []string `json:"warnings,omitempty"`
}

// InstallationStatus sorts the selected nodes by progress. A list is cut short
// where the object would grow too large; its count never is.
type InstallationStatus struct {
	// Nodes that are waiting or being installed.
	// +optional
	InProgress InstallingNodes `json:"inProgress"`
	// Nodes that are installed.
	// +optional
	Completed CompletedNodes `json:"completed"`
	// Nodes that failed or are blocked.
	// +optional
	Failed FailedNodes `json:"failed"`
}

// UninstallationStatus sorts the nodes under removal by progress.
type UninstallationStatus struct {
	// Nodes that are waiting or being cleaned.
	// +optional
	InProgress UninstallingNodes `json:"inProgress"`
	// Nodes that are clean, while the CcRuntime is being deleted.
	// +optional
	Completed CompletedNodes `json:"completed"`
	// Nodes whose removal failed or is blocked.
	// +optional
	Failed FailedNodes `json:"failed"`
}

// UpgradeStatus is empty, as in the archived operator.
type UpgradeStatus struct{}

// InstallingNodes lists nodes whose install is under way.
type InstallingNodes struct {
	// The number of nodes.
	// +optional
	InProgressNodesCount int `json:"inProgressNodesCount"`
	// Their names.
	// +optional
	BinariesInstallNodesList []string `json:"binariesInstallNodesList,omitempty"`
}

// UninstallingNodes lists nodes whose removal is under way.
type UninstallingNodes struct {
	// The number of nodes.
	// +optional
	InProgressNodesCount int `json:"inProgressNodesCount"`
	// Their names.
	// +optional
	BinariesUninstallNodesList []string `json:"binariesUninstallNodesList,omitempty"`
}

// CompletedNodes lists nodes that are done.
type CompletedNodes struct {
	// The number of nodes.
	// +optional
	CompletedNodesCount int `json:"completedNodesCount"`
	// Their names.
	// +optional
	CompletedNodesList []string `json:"completedNodesList,omitempty"`
}

// FailedNodes lists nodes that need attention.
type FailedNodes struct {
	// The number of nodes.
	// +optional
	FailedNodesCount int `json:"failedNodesCount"`
	// Their names and errors.
	// +optional
	FailedNodesList []FailedNode `json:"failedNodesList,omitempty"`
}

// FailedNode is a node and what is wrong with it.
type FailedNode struct {
	// The node's name.
	Name string `json:"name"`
	// The cause and the next step.
	Error string `json:"error"`
}

// ImagePin holds a tag to a digest.
type ImagePin struct {
	// The image as the spec names it.
	Image string `json:"image"`
	// The same image by digest.
	Pinned string `json:"pinned"`
}

// Outcome is what the nodes have shown about a revision.
type Outcome string

// The outcomes.
const (
	OutcomeUntested  Outcome = "Untested"
	OutcomeGood      Outcome = "Good"
	OutcomeNotProved Outcome = "NotProved"
	OutcomeFailed    Outcome = "Failed"
)

// RevisionStatus is one version of what the nodes should have.
type RevisionStatus struct {
	// The hash of the node spec.
	Revision string `json:"revision"`
	// The digest of its MachineConfig, if it has one.
	// +optional
	Config string `json:"config,omitempty"`
	// The payload's image.
	// +optional
	Payload string `json:"payload,omitempty"`
	// When its rollout began.
	// +optional
	Time metav1.Time `json:"time,omitzero"`
	// Untested, Good once a node has proved it, Failed, or NotProved if it reached
	// every node and no canary could be tried.
	Outcome Outcome `json:"outcome"`
	// Where and how it failed.
	// +optional
	Failure *RevisionFailure `json:"failure,omitempty"`
}

// RevisionFailure says where and how a revision failed.
type RevisionFailure struct {
	// The node on which it failed.
	Node string `json:"node"`
	// The node's reason at that time.
	Reason string `json:"reason"`
	// The cause.
	Message string `json:"message"`
	// The hash of the retry annotation and of the settings that count as a retry.
	Attempt string `json:"attempt"`
}

// DefaultSelection is what an absent ccNodeSelector means.
type DefaultSelection string

// The meanings.
const (
	SelectWorkers   DefaultSelection = "Workers"
	SelectUntainted DefaultSelection = "Untainted"
)

// Selection records how the nodes are selected.
type Selection struct {
	// The hash of the selector and the pool that are in force.
	Basis string `json:"basis"`
	// What an absent ccNodeSelector has come to mean: Workers, or Untainted for
	// every Linux node without a control-plane taint.
	// +optional
	Default DefaultSelection `json:"default,omitempty"`
}

// Placement records which pools carry the runtime.
type Placement struct {
	// The hash of the spec fields that decided the placement. While they stay
	// the same, no node is moved between the worker role and the operator's pool.
	Basis string `json:"basis"`
	// The pools.
	// +optional
	// +listType=map
	// +listMapKey=name
	Pools []PoolStatus `json:"pools,omitempty"`
}

// PoolStatus is one MachineConfigPool that carries the runtime.
type PoolStatus struct {
	// The pool's name.
	Name string `json:"name"`
	// The role of the MachineConfig that the pool takes.
	Role string `json:"role"`
	// True for a pool that the operator made and will delete.
	// +optional
	Owned bool `json:"owned,omitempty"`
	// The number of selected nodes that belong in the pool.
	Nodes int `json:"nodes"`
	// How many of them are verified.
	Installed int `json:"installed"`
}

// ClassStatus says how widely a class is offered.
type ClassStatus struct {
	// The class's name.
	Name string `json:"name"`
	// The number of nodes that can run pods of the class.
	Ready int `json:"ready"`
	// How many of those offer it although no canary could be tried there.
	// +optional
	NotProved int `json:"notProved,omitempty"`
	// The number of nodes whose payload or hardware cannot serve it, or on which its canary failed.
	// +optional
	Unavailable int `json:"unavailable,omitempty"`
	// Why, for one of those nodes.
	// +optional
	Message string `json:"message,omitempty"`
}

// FeatureStatus counts the nodes by their answer about one feature.
type FeatureStatus struct {
	// The feature, as in the node label feature.ccruntime.confidentialcontainers.org/<name>.
	Name string `json:"name"`
	// The number of nodes that have it.
	Supported int `json:"supported"`
	// The number of nodes that lack it.
	Unsupported int `json:"unsupported"`
	// The number of nodes that could not tell.
	Unknown int `json:"unknown"`
}
