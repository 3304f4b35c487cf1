package memory

import (
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ccruntime/ccruntime/test/standin/mco"
)

// This file follows the operator of OpenShift sandboxed containers, at its commit d0632e5.

// The names of what that operator makes.
const (
	SandboxedPool   = "kata-oc"
	sandboxedConfig = "50-enable-sandboxed-containers-extension"
	sandboxedClass  = "kata"
	sandboxedLabel  = mco.NodeRole + SandboxedPool
)

// KataConfig asks that operator for an install.
type KataConfig struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		PoolSelector metav1.LabelSelector `json:"kataConfigPoolSelector"`
	} `json:"spec"`
	Status struct {
		WaitingForMcoToStart bool `json:"waitingForMcoToStart,omitempty"`
	} `json:"status"`
}

// DeepCopyObject implements runtime.Object.
func (k *KataConfig) DeepCopyObject() runtime.Object { return copyOf(k) }

// NewKataConfig selects the workers that have some labels.
func NewKataConfig(name string, nodeLabels map[string]string) *KataConfig {
	config := &KataConfig{ObjectMeta: metav1.ObjectMeta{Name: name, Finalizers: []string{"kataconfiguration.openshift.io/finalizer"}}}
	config.Spec.PoolSelector.MatchLabels = nodeLabels
	return config
}

func (c *Cluster) sandboxedMoves() (moves []Move) {
	for _, config := range All[*KataConfig](c) {
		next := c.installSandboxed
		if config.DeletionTimestamp != nil {
			next = c.removeSandboxed
		}
		if what, do := next(config); do != nil {
			moves = append(moves, Move{"sandboxed containers " + what, do})
		}
	}
	return moves
}

// sandboxedRole is master where that operator takes the cluster for a compact one.
func (c *Cluster) sandboxedRole() string {
	if len(All[*mcfgv1.MachineConfigPool](c)) == 2 && Find[*mcfgv1.MachineConfigPool](c, mco.Worker).Status.MachineCount == 0 {
		return mco.Master
	}
	return SandboxedPool
}

func (c *Cluster) installSandboxed(config *KataConfig) (string, func()) {
	role := c.sandboxedRole()
	pool := Find[*mcfgv1.MachineConfigPool](c, role)
	selector := labels.SelectorFromSet(labels.Merge(config.Spec.PoolSelector.MatchLabels, labels.Set{mco.NodeRole + mco.Worker: ""}))
	isMislabelled := func(node *corev1.Node) bool {
		return role == SandboxedPool && selector.Matches(labels.Set(node.Labels)) != labels.Set(node.Labels).Has(sandboxedLabel)
	}
	switch nodes := All[*corev1.Node](c); {
	case Find[*mcfgv1.MachineConfig](c, sandboxedConfig) == nil:
		extension := mco.NewConfig(sandboxedConfig, role, nil)
		extension.Spec.Extensions = []string{"sandboxed-containers"}
		return "asks for its extension", func() { c.put(extension) }
	case pool == nil:
		return "makes its pool", func() { c.put(mco.NewPool(SandboxedPool)) }
	case slices.ContainsFunc(nodes, isMislabelled):
		return "labels its nodes", func() { c.labelSandboxed(selector) }
	case Find[*nodev1.RuntimeClass](c, sandboxedClass) == nil && c.hasExtension(pool):
		owner := metav1.NewControllerRef(config, schema.GroupVersionKind{Group: "kataconfiguration.openshift.io", Version: "v1", Kind: "KataConfig"})
		class := &nodev1.RuntimeClass{
			ObjectMeta: metav1.ObjectMeta{Name: sandboxedClass, OwnerReferences: []metav1.OwnerReference{*owner}},
			Handler:    sandboxedClass, Scheduling: &nodev1.Scheduling{NodeSelector: pool.Spec.NodeSelector.MatchLabels},
		}
		return "makes its RuntimeClass", func() { c.put(class) }
	default:
		return "", nil
	}
}

func (c *Cluster) hasExtension(pool *mcfgv1.MachineConfigPool) bool {
	isExtension := func(source corev1.ObjectReference) bool { return source.Name == sandboxedConfig }
	return pool.Status.MachineCount > 0 && !isUpdating(pool) && slices.ContainsFunc(pool.Status.Configuration.Source, isExtension)
}

func (c *Cluster) labelSandboxed(selector labels.Selector) {
	for _, node := range All[*corev1.Node](c) {
		Edit(c, node.Name, func(node *corev1.Node) {
			delete(node.Labels, sandboxedLabel)
			if selector.Matches(labels.Set(node.Labels)) {
				node.Labels[sandboxedLabel] = ""
			}
		})
	}
}

// removeSandboxed waits for the pool that it expects the nodes in to begin an update, and then to end it.
func (c *Cluster) removeSandboxed(config *KataConfig) (string, func()) {
	expected := Find[*mcfgv1.MachineConfigPool](c, mco.Worker)
	if c.sandboxedRole() == mco.Master {
		expected = Find[*mcfgv1.MachineConfigPool](c, mco.Master)
	}
	setWaiting := func(waiting bool) {
		Edit(c, config.Name, func(config *KataConfig) { config.Status.WaitingForMcoToStart = waiting })
	}
	switch extension := Find[*mcfgv1.MachineConfig](c, sandboxedConfig); {
	case extension != nil:
		return "unlabels its nodes", func() {
			c.labelSandboxed(labels.Nothing())
			c.drop(extension)
			setWaiting(true)
		}
	case config.Status.WaitingForMcoToStart && isUpdating(expected):
		return "sees the MCO start", func() { setWaiting(false) }
	case config.Status.WaitingForMcoToStart, isUpdating(expected):
		return "", nil
	default:
		return "deletes its pool and goes", func() {
			c.drop(mco.NewPool(SandboxedPool))
			c.drop(config)
		}
	}
}

func isUpdating(pool *mcfgv1.MachineConfigPool) bool {
	return slices.ContainsFunc(pool.Status.Conditions, func(condition mcfgv1.MachineConfigPoolCondition) bool {
		return condition.Type == mcfgv1.MachineConfigPoolUpdating && condition.Status == corev1.ConditionTrue
	})
}
