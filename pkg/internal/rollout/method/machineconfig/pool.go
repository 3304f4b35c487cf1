package machineconfig

import (
	"maps"
	"slices"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	k8slabels "k8s.io/apimachinery/pkg/labels"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/machineconfig"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

// hasPool reports whether the pool with our name exists, and is ours.
func (r *Rollout) hasPool() bool {
	return r.pools.Own != nil && (r.Owns(r.pools.Own) || slices.Contains(r.published.roles, r.pools.OwnName) && fleet.OwnerOf(r.pools.Own) == "")
}

func (r *Rollout) ownSelector() *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{r.pools.OwnLabel(): ""}}
}

// hasForeignSelector reports whether our pool picks its nodes by something other
// than our label, as an exported pool does when it is handed over.
func (r *Rollout) hasForeignSelector() bool {
	return r.hasPool() && !equality.Semantic.DeepEqual(r.pools.Own.Spec.NodeSelector, r.ownSelector())
}

// isInPoolWithoutLabel reports whether a node gets our config from our pool only
// through a foreign selector. It is given our label before that selector is
// replaced, or it would fall into the worker pool and reboot.
func (r *Rollout) isInPoolWithoutLabel(n *node) bool {
	return !n.HasOwnLabel && !n.Abandoned && n.hasOurConfig() && n.Home.IsWorker() && r.pools.Own.Selects(n.Node.Node) && r.hasForeignSelector()
}

// poolSteps returns the write, if any, that creates our pool or brings it to a pace.
func (r *Rollout) poolSteps(pace pace) []fleet.Step {
	want := machineconfig.Pool(r.pools.OwnName, r.ownSelector())
	want.Spec.MaxUnavailable = pace.maxUnavailable
	inherited := r.pools.Inherit(r.Cluster)
	if inherited.Withheld {
		delete(want.Labels, machineconfig.WorkerPoolLabel)
		inherited.Labels = nil
	}
	if r.pools.Own == nil {
		setInherited(want, inherited.Labels)
		setPaused(want, pace.paused)
		return fleet.Converge(r.Fleet, nil, want, nil)
	}
	awaitsLabels := slices.ContainsFunc(r.nodes, func(n node) bool { return r.isInPoolWithoutLabel(&n) })
	return fleet.Converge(r.Fleet, r.pools.Own.MachineConfigPool, want, func(pool *mcfgv1.MachineConfigPool) {
		if !awaitsLabels {
			pool.Spec.NodeSelector = want.Spec.NodeSelector
		}
		pool.Spec.MachineConfigSelector, pool.Spec.MaxUnavailable = want.Spec.MachineConfigSelector, want.Spec.MaxUnavailable
		setInherited(pool, inherited.Labels)
		setPaused(pool, pace.paused)
	})
}

// setInherited replaces the labels that we have copied from the worker pool.
func setInherited(pool *mcfgv1.MachineConfigPool, labels map[string]string) {
	for key := range strings.SplitSeq(pool.Annotations[v1beta1.AnnotationInheritedLabels], ",") {
		delete(pool.Labels, key)
	}
	if delete(pool.Annotations, v1beta1.AnnotationInheritedLabels); len(labels) > 0 {
		pool.Labels = k8slabels.Merge(pool.Labels, labels)
		fleet.SetAnnotation(pool, v1beta1.AnnotationInheritedLabels, strings.Join(slices.Sorted(maps.Keys(labels)), ","))
	}
}

// deleteGenerated deletes the MachineConfigs that the MCO wrote for our pool, once that is gone. A later pool of the same name would take them.
func deleteGenerated(f *fleet.Fleet) (steps []fleet.Step) {
	name := names.Pool(f.Runtime.Name)
	for i := range f.GeneratedConfigs {
		if config := &f.GeneratedConfigs[i]; machineconfig.GeneratedFor(config) == name && fleet.Find(f.Pools, name) == nil {
			steps = append(steps, fleet.Delete(config)...)
		}
	}
	return steps
}

// pauseSteps returns the write, if any, that pauses our pool and changes nothing else about it.
func (r *Rollout) pauseSteps() []fleet.Step {
	if !r.hasPool() || r.pools.Own.IsPaused() {
		return nil
	}
	paused := r.pools.Own.DeepCopy()
	setPaused(paused, true)
	return []fleet.Step{{Before: r.pools.Own.MachineConfigPool, After: paused}}
}

// setPaused leaves a pause in place that an admin set.
func setPaused(pool *mcfgv1.MachineConfigPool, paused bool) {
	if paused && !pool.Spec.Paused {
		pool.Spec.Paused = true
		fleet.SetAnnotation(pool, v1beta1.AnnotationPaused, "true")
	} else if !paused && pool.Annotations[v1beta1.AnnotationPaused] != "" {
		pool.Spec.Paused = false
		delete(pool.Annotations, v1beta1.AnnotationPaused)
	}
}

// mustPause reports whether our pool has to stand still under a publication, whatever the gate says.
func (r *Rollout) mustPause(p publication) bool {
	return r.pools.Named(names.Worker).IsPaused() || r.inheritsWorkerConfig(p)
}

// inheritsWorkerConfig is true while nodes move between the worker role and our
// pool. The pool then renders both MachineConfigs, and rolling out that mix,
// with its kernel arguments twice, would cost a reboot.
func (r *Rollout) inheritsWorkerConfig(p publication) bool {
	name := names.MachineConfig(names.Worker)
	if config := r.MachineConfig(name); config != nil {
		return r.Owns(config)
	}
	return slices.Contains(p.roles, names.Worker) || r.pools.Own.IsRenderedFrom(name)
}

// isPoolInUse reports whether deleting our pool, and with it its rendered
// MachineConfigs, could degrade a node. The pool also outlasts every removal but those
// from a pool that takes our role too, which begin only when our MachineConfig goes.
func (r *Rollout) isPoolInUse(nodes []node) bool {
	own := r.pools.Own
	for i := range nodes {
		n := &nodes[i]
		if n.HasOwnLabel || (!n.Abandoned && own != nil && ((n.status.Leaving && !n.Home.Takes(own.Name)) || own.HasRendered(n.MCO.Current) || own.HasRendered(n.MCO.Desired))) {
			return true
		}
	}
	return false
}
