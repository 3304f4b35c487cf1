package v1beta1

const domain = "ccruntime.confidentialcontainers.org"

// Finalizer holds a CcRuntime until its nodes are clean.
const Finalizer = domain + "/cleanup"

// Annotations that an admin sets on a CcRuntime. Each has a field in the spec that does the same.
const (
	// AnnotationRetry tries failed nodes and revisions again each time it gets a new value.
	AnnotationRetry = domain + "/retry"
	// AnnotationUpdate accepts the update that the UpdateAvailable condition names.
	AnnotationUpdate = domain + "/update"
	// AnnotationApprove names the revision that may go on, although it waits for approval or is held.
	AnnotationApprove = domain + "/approve"
	// AnnotationAbandon lists nodes, separated by commas, to stop waiting for; "*" is all.
	AnnotationAbandon = domain + "/abandon-nodes"
	// AnnotationConfirmRemoval confirms the selector that the reason RemovalUnconfirmed names.
	AnnotationConfirmRemoval = domain + "/confirm-removal"
	// AnnotationAdopt, when "true", takes over what the archived operator installed.
	AnnotationAdopt = domain + "/adopt"
)

// Labels and annotations that the operator writes.
const (
	// LabelOwner marks a node or object as one CcRuntime's.
	LabelOwner = domain + "/owner"
	// LabelTask admits a node to one installer DaemonSet, and marks that DaemonSet's pods.
	LabelTask = domain + "/task"
	// LabelNext admits a node to the DaemonSet that stages a revision. Once that is done, it names the revision.
	LabelNext = domain + "/next"
	// LabelPull is on a node while the kubelet is to pull the images of the MachineConfig in force, for the node's boot unit.
	LabelPull = domain + "/pull"
	// LabelPrefixClass, followed by a class name, is "true" on nodes verified for the class.
	LabelPrefixClass = "class." + domain + "/"
	// LabelPrefixFeature, followed by a feature, is "true" or "false", and absent if unknown.
	LabelPrefixFeature = "feature." + domain + "/"
	// LabelPrefixStage, followed by an owner, holds a custom payload's stage on a node.
	LabelPrefixStage = "stage." + domain + "/"
	// AnnotationReport holds a node's last installer result.
	AnnotationReport = domain + "/report"
	// AnnotationTrial holds what a node has shown of a staged revision.
	AnnotationTrial = domain + "/trial"
	// AnnotationRemovals tells when, and how often in a row, a startup taint or someone else's class label was taken off a node.
	AnnotationRemovals = domain + "/removals"
	// AnnotationPrefixUnselected, followed by an owner, holds the time at which a node stopped matching.
	AnnotationPrefixUnselected = "unselected." + domain + "/"
	// AnnotationPaused marks a pool that the operator paused, and so may resume. It is "again" if that undid an unpause.
	AnnotationPaused = domain + "/paused"
	// AnnotationReleased marks a pool that an admin has unpaused ahead of the worker pool, for as long as that stays paused.
	AnnotationReleased = domain + "/released"
	// AnnotationInheritedLabels lists the labels that the operator has copied from the worker pool to its own.
	AnnotationInheritedLabels = domain + "/inherited-labels"
	// AnnotationInstallerImage names the installer that a MachineConfig runs.
	AnnotationInstallerImage = domain + "/installer-image"
	// AnnotationPublication tells when a MachineConfig was written, and for which roles.
	AnnotationPublication = domain + "/publication"
	// AnnotationFromArchived, when "true", marks a CcRuntime that the archived operator had installed.
	AnnotationFromArchived = domain + "/from-archived-operator"
	// AnnotationDigest holds the hash of the content that the operator gave an object.
	AnnotationDigest = domain + "/digest"
)
