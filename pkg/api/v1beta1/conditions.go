package v1beta1

// Condition types.
const (
	ConditionReady           = "Ready"
	ConditionReconciling     = "Reconciling"
	ConditionStalled         = "Stalled"
	ConditionUpdateAvailable = "UpdateAvailable"
	ConditionAttested        = "Attested"
	ConditionPoolPaused      = "PoolPaused"
)

// Reasons of the condition PoolPaused.
const (
	ReasonFollowsWorkerPool   = "FollowsWorkerPool"
	ReasonPausedBySpec        = "PausedBySpec"
	ReasonPacesRollout        = "PacesRollout"
	ReasonPausedAgain         = "PausedAgain"
	ReasonHoldsClusterUpgrade = "HoldsClusterUpgrade"
)

// Reasons of the condition Attested.
const (
	ReasonResourceFetched    = "ResourceFetched"
	ReasonResourceNotFetched = "ResourceNotFetched"
	ReasonNotTried           = "NotTried"
)

// Reasons for work that ends by itself.
const (
	ReasonInstalled        = "Installed"
	ReasonPreflight        = "Preflight"
	ReasonStaging          = "Staging"
	ReasonTrial            = "Trial"
	ReasonRendering        = "Rendering"
	ReasonWaiting          = "Waiting"
	ReasonInstalling       = "Installing"
	ReasonRebooting        = "Rebooting"
	ReasonRestarting       = "Restarting"
	ReasonVerifying        = "Verifying"
	ReasonRemoving         = "Removing"
	ReasonTakingOver       = "TakingOver"
	ReasonAPIError         = "APIError"
	ReasonOperatorUpdated  = "OperatorUpdated"
	ReasonCanary           = "Canary"
	ReasonWaitingForWindow = "WaitingForWindow"
	ReasonRemovalDelayed   = "RemovalDelayed"
	ReasonWaitingForTaint  = "WaitingForTaint"
	ReasonScaledToZero     = "ScaledToZero"
)

// Reasons that need a person. A node's own failure shows under the reason that
// its installer gave.
const (
	ReasonInvalidSpec             = "InvalidSpec"
	ReasonNoMatchingNodes         = "NoMatchingNodes"
	ReasonConflict                = "Conflict"
	ReasonSuspended               = "Suspended"
	ReasonMethodUnavailable       = "MethodUnavailable"
	ReasonMethodChangeRefused     = "MethodChangeRefused"
	ReasonArchivedOperatorPresent = "ArchivedOperatorPresent"
	ReasonPoolNotFound            = "PoolNotFound"
	ReasonPoolPaused              = "PoolPaused"
	ReasonPoolDegraded            = "PoolDegraded"
	ReasonPoolStuck               = "PoolStuck"
	ReasonPlacementBlocked        = "PlacementBlocked"
	ReasonConfigOverridden        = "ConfigOverridden"
	ReasonNodeDegraded            = "NodeDegraded"
	ReasonNodeOffline             = "NodeOffline"
	ReasonUnsupportedPlatform     = "UnsupportedPlatform"
	ReasonUntoleratedTaint        = "UntoleratedTaint"
	ReasonImagePullFailed         = "ImagePullFailed"
	ReasonPodFailed               = "PodFailed"
	ReasonPreflightFailed         = "PreflightFailed"
	ReasonPodsInUse               = "PodsInUse"
	ReasonWriteRefused            = "WriteRefused"
	ReasonCanaryFailed            = "CanaryFailed"
	ReasonRolledBack              = "RolledBack"
	ReasonNodeLost                = "NodeLost"
	ReasonNoAdaptor               = "NoAdaptor"
	ReasonRemovalUnconfirmed      = "RemovalUnconfirmed"
	ReasonRecordDamaged           = "RecordDamaged"
	ReasonUpdateHeld              = "UpdateHeld"
	ReasonTrialFailed             = "TrialFailed"
	ReasonAwaitingApproval        = "AwaitingApproval"
	ReasonUnsafePayload           = "UnsafePayload"
	ReasonKeepsComingBack         = "KeepsComingBack"
	ReasonNoClassInstalled        = "NoClassInstalled"
)
