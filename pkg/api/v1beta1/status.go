package v1beta1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// CcRuntimeStatus is the observed state of a CcRuntime.
type CcRuntimeStatus struct {
	// The generation of the spec that this status describes. It is -1 until the operator has seen the
	// object, so that tools do not report a new object as healthy.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// A hash of the annotations, such as retry and approve, that this status takes into account. Setting one
	// does not change the generation.
	// +optional
	ObservedRequests string `json:"observedRequests,omitempty"`

	// Ready is True when every selected node is installed, and each class's canary (test pod) has started
	// there or could not be tried. Reconciling is present while work is in progress. Stalled is present
	// while you must act. UpdateAvailable is present while a newer operator needs your approval to reboot
	// the nodes. Attested is present if attestation.canaryResource is set, and is True once every canary
	// has fetched it. PoolPaused is present while the operator keeps its own MachineConfigPool paused.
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

	// The selected nodes, grouped by install progress.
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

	// True if payloadImage installs itself with its own commands (see spec.config.installCmd).
	// +optional
	CustomPayload bool `json:"customPayload,omitempty"`

	// The current revision: a hash of the configuration that every node should have.
	// +optional
	Revision string `json:"revision,omitempty"`

	// The digest that payloadImage's tag resolved to on the first node. Later nodes, and a rollback, get
	// the same digest.
	// +optional
	PayloadPin *ImagePin `json:"payloadPin,omitempty"`

	// The recent revisions (versions of the nodes' configuration), newest first.
	// +optional
	// +listType=atomic
	History []RevisionStatus `json:"history,omitempty"`

	// How far an update has been tried beside the installed Kata. It is present until every node has it.
	// +optional
	Trial *TrialStatus `json:"trial,omitempty"`

	// The node that gets a new configuration first. The others wait until it works there.
	// +optional
	CanaryNode string `json:"canaryNode,omitempty"`

	// When the next maintenance window opens. It is absent while one is open, or if there are none.
	// +optional
	NextWindow *metav1.Time `json:"nextWindow,omitempty"`

	// How the nodes are selected.
	// +optional
	Selection *Selection `json:"selection,omitempty"`

	// The last value of the retry annotation. It is kept so that removing the annotation does not start a
	// retry.
	// +optional
	LastRetry string `json:"lastRetry,omitempty"`

	// The keys of the installDoneLabel labels that the operator has put on nodes, kept so that it can
	// remove them.
	// +optional
	// +listType=set
	DoneLabels []string `json:"doneLabels,omitempty"`

	// The MachineConfigPools that the runtime is installed on.
	// +optional
	Placement *Placement `json:"placement,omitempty"`

	// How many nodes can run pods of each class.
	// +optional
	// +listType=map
	// +listMapKey=name
	Classes []ClassStatus `json:"classes,omitempty"`

	// How many installed nodes have each runtime or hardware feature.
	// +optional
	// +listType=map
	// +listMapKey=name
	Features []FeatureStatus `json:"features,omitempty"`

	// The initdata's digest, and the attestation results of each confidential class. It is present only if
	// spec.attestation is set.
	// +optional
	Attestation *AttestationStatus `json:"attestation,omitempty"`

	// Problems that do not stop the install, but that you should look at.
	// +optional
	Warnings []string `json:"warnings,omitempty"`
}

// InstallationStatus groups the selected nodes by progress. In a large cluster the lists may be
// truncated, but the counts are always complete.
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

// UninstallationStatus groups the nodes that are being uninstalled by progress.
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

// ImagePin records the digest that a tag resolved to.
type ImagePin struct {
	// The image as the spec names it.
	Image string `json:"image"`
	// The same image by digest.
	Pinned string `json:"pinned"`
}

// Outcome says whether a revision worked on the nodes.
type Outcome string

// The outcomes.
const (
	OutcomeUntested  Outcome = "Untested"
	OutcomeGood      Outcome = "Good"
	OutcomeNotProved Outcome = "NotProved"
	OutcomeFailed    Outcome = "Failed"
)

// RevisionStatus describes a revision: one version of the nodes' configuration.
type RevisionStatus struct {
	// The hash that identifies this configuration.
	Revision string `json:"revision"`
	// The digest of its MachineConfig, if it has one.
	// +optional
	Config string `json:"config,omitempty"`
	// A hash of the spec's fields that asked for it. It tells an edit from a newer operator's defaults.
	// +optional
	Inputs string `json:"inputs,omitempty"`
	// The image that holds this revision's runtime.
	// +optional
	Payload string `json:"payload,omitempty"`
	// When its rollout began.
	// +optional
	Time metav1.Time `json:"time,omitzero"`
	// Untested at first. Good once it has worked on each kind of node. Failed if it failed before that.
	// NotProved if it reached every node, but no canary (test pod) could be tried.
	Outcome Outcome `json:"outcome"`
	// Where and how it failed.
	// +optional
	Failure *RevisionFailure `json:"failure,omitempty"`
}

// TrialStatus counts the nodes that have yet to be switched to an update.
type TrialStatus struct {
	// The revision of the update.
	Revision string `json:"revision"`
	// How many nodes try it before they get it.
	Nodes int `json:"nodes"`
	// How many of those have its files.
	Staged int `json:"staged"`
	// How many of those have run its canaries, with none failing.
	Tried int `json:"tried"`
	// How many nodes cannot try it. Their canaries run after the switch.
	// +optional
	Skipped int `json:"skipped,omitempty"`
	// Why the first of those cannot.
	// +optional
	SkippedBecause string `json:"skippedBecause,omitempty"`
	// The RuntimeClasses with which you can run your own pods on the update.
	// +optional
	// +listType=atomic
	RuntimeClasses []string `json:"runtimeClasses,omitempty"`
}

// RevisionFailure says where and how a revision failed.
type RevisionFailure struct {
	// The node on which it failed.
	Node string `json:"node"`
	// The node's reason at that time.
	Reason string `json:"reason"`
	// The cause.
	Message string `json:"message"`
	// A hash of the retry annotation and of the settings that count as a retry. When it changes, the
	// revision is tried again.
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
	// A hash of the selector and the pool in use.
	Basis string `json:"basis"`
	// The rule chosen because ccNodeSelector is unset: Workers for nodes with a worker label, or Untainted
	// for every Linux node without a control-plane taint.
	// +optional
	Default DefaultSelection `json:"default,omitempty"`
	// True once the selector has matched a node, and for as long as nodes stop matching only by leaving the cluster.
	// +optional
	HasMatched bool `json:"hasMatched,omitempty"`
	// True if the selector may take in nodes of OpenShift sandboxed containers. It is false for a selector
	// from a release that left those nodes out, until it is edited or spec.adopt is set.
	// +optional
	BesideSandboxedContainers bool `json:"besideSandboxedContainers,omitempty"`
}

// Placement records which MachineConfigPools the runtime is installed on.
type Placement struct {
	// A hash of the spec fields that decided which pools to use. Until they change, no node is moved
	// between the worker pool and the operator's pool.
	Basis string `json:"basis"`
	// The pools.
	// +optional
	// +listType=map
	// +listMapKey=name
	Pools []PoolStatus `json:"pools,omitempty"`
}

// PoolStatus is one MachineConfigPool that the runtime is installed on.
type PoolStatus struct {
	// The pool's name.
	Name string `json:"name"`
	// The role label of the MachineConfig that applies to the pool.
	Role string `json:"role"`
	// True for a pool that the operator made and will delete.
	// +optional
	Owned bool `json:"owned,omitempty"`
	// The number of selected nodes that belong in the pool.
	Nodes int `json:"nodes"`
	// The number of those nodes that are installed and verified.
	Installed int `json:"installed"`
}

// ClassStatus says how many nodes can run pods of a class.
type ClassStatus struct {
	// The class's name.
	Name string `json:"name"`
	// The number of nodes that can run pods of the class: they have it, match its RuntimeClass's node
	// selector, and are large enough for its overhead.
	Ready int `json:"ready"`
	// The number of ready nodes on which the class is untested, because it has no canary (test pod) or
	// none could be tried.
	// +optional
	NotProved int `json:"notProved,omitempty"`
	// The number of nodes that cannot run the class: the runtime's image or the hardware does not support
	// it, its canary (test pod) failed, or its node selector or overhead rules the node out.
	// +optional
	Unavailable int `json:"unavailable,omitempty"`
	// Why the class is unavailable, on one of those nodes.
	// +optional
	Message string `json:"message,omitempty"`
}

// FeatureStatus counts the nodes that have and lack one feature.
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
