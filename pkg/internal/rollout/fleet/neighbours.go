package fleet

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
)

// The names that OpenShift sandboxed containers use.
const (
	KataConfigKind = "KataConfig"
	// SandboxedPool is their pool and its role. A compact cluster has neither.
	SandboxedPool  = "kata-oc"
	SandboxedLabel = names.NodeRolePrefix + SandboxedPool
)

// Neighbours are what other OpenShift operators have been asked for.
type Neighbours struct {
	NodeTunings []NodeTuning
	// KataConfig is nil unless OpenShift sandboxed containers are installed.
	KataConfig *KataConfig
}

// NodeTuning is a Tuned or a PerformanceProfile.
type NodeTuning struct {
	// Name includes the kind.
	Name string
	// ConfigLabels are those of the MachineConfig that the Node Tuning Operator keeps for it, if any.
	ConfigLabels map[string]string
}

// KataConfig is the install of OpenShift sandboxed containers.
type KataConfig struct {
	Name     string
	Deleting bool
	// AwaitsMCO is true while their operator waits for a pool to begin an update.
	AwaitsMCO bool
}

// ReservesAlias reports whether their operator may yet make the RuntimeClass kata. If ours were there, it would use that without a word.
func (k *KataConfig) ReservesAlias() bool { return k != nil && !k.Deleting }

// IsOfKataConfig reports whether an object goes when a KataConfig does.
func IsOfKataConfig(object Object) bool {
	owner := metav1.GetControllerOfNoCopy(object)
	return owner != nil && owner.Kind == KataConfigKind
}
