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
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/placement"
)

// ownPool is the MachineConfigPool that we make, whether or not it is there.
type ownPool struct {
	fleet  *fleet.Fleet
	pools  placement.Pools
	pauses pauses
	// exists is true if a pool has our name, and is ours.
	exists bool
	// hasForeignSelector is true if it picks its nodes by something other than our label, as an exported pool does when it is handed over.
	hasForeignSelector bool
	// size counts the selected nodes that are to end up in it.
	size int
	// awaitsOnlyNewNodes is true if every other node of it has been given its target. The MCO chooses
	// the nodes, so only then can the pool run for new nodes without the risk of rebooting one that serves.
	awaitsOnlyNewNodes bool
}

func readOwnPool(p *present) ownPool {
	pool := ownPool{fleet: p.Fleet, pools: p.pools, pauses: p.pauses}
	if named := p.pools.Own; named != nil {
		isHandedOver := p.published.has(p.pools.OwnName) && fleet.OwnerOf(named) == ""
		pool.exists = p.Owns(named) || isHandedOver
		pool.hasForeignSelector = pool.exists && !equality.Semantic.DeepEqual(named.Spec.NodeSelector, pool.selector())
	}
	target := p.pools.Own.Target()
	isPublished := p.Rendered[target].Contains(p.published.content)
	pool.awaitsOnlyNewNodes = !p.place.Any(func(n *placement.Node) bool {
		hasTarget := isPublished && n.MCO.Desired == target
		return n.HasOwnLabel && !n.IsNew && !hasTarget
	})
	for i := range p.place.Nodes {
		if name, role := p.place.Destination(&p.place.Nodes[i]); name == p.pools.OwnName && role != "" {
			pool.size++
		}
	}
	return pool
}

func (o ownPool) selector() *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{o.pools.OwnLabel(): ""}}
}

// holdsWithoutLabel reports whether a node gets our config from the pool only
// through a foreign selector. It is given our label before that selector is
// replaced, or it would fall into the worker pool and reboot.
func (o ownPool) holdsWithoutLabel(n *node) bool {
	if !o.hasForeignSelector || n.HasOwnLabel || n.Abandoned {
		return false
	}
	return n.hasOurConfig() && n.Home.IsWorker() && o.pools.Own.Selects(n.Node.Node)
}

// isInUse reports whether deleting the pool, and with it its rendered MachineConfigs, could degrade a node.
func (o ownPool) isInUse(nodes []node) bool {
	own := o.pools.Own
	for i := range nodes {
		n := &nodes[i]
		if n.HasOwnLabel {
			return true
		}
		if n.Abandoned || own == nil {
			continue
		}
		// The pool outlasts every removal but those from a pool that takes our role too, which begin only when our MachineConfig goes.
		isBeingRemoved := n.status.Leaving && !n.Home.Takes(own.Name)
		if isBeingRemoved || own.HasRendered(n.MCO.Current) || own.HasRendered(n.MCO.Desired) {
			return true
		}
	}
	return false
}

// steps returns the write, if any, that creates the pool or brings it to a pace.
func (o ownPool) steps(pace pace, nodes []node) []fleet.Step {
	want := machineconfig.Pool(o.pools.OwnName, o.selector())
	want.Spec.MaxUnavailable = pace.maxUnavailable
	inherited := o.pools.Inherit(o.fleet.Cluster)
	if inherited.Withheld {
		delete(want.Labels, machineconfig.WorkerPoolLabel)
		inherited.Labels = nil
	}
	if o.pools.Own == nil {
		setInherited(want, inherited.Labels)
		o.pauses.set(want, pace.paused)
		return fleet.Converge(o.fleet, nil, want, nil)
	}
	awaitsLabels := slices.ContainsFunc(nodes, func(n node) bool { return o.holdsWithoutLabel(&n) })
	return fleet.Converge(o.fleet, o.pools.Own.MachineConfigPool, want, func(pool *mcfgv1.MachineConfigPool) {
		if !awaitsLabels {
			pool.Spec.NodeSelector = want.Spec.NodeSelector
		}
		pool.Spec.MachineConfigSelector = want.Spec.MachineConfigSelector
		pool.Spec.MaxUnavailable = want.Spec.MaxUnavailable
		setInherited(pool, inherited.Labels)
		o.pauses.set(pool, pace.paused)
	})
}

// pauseSteps returns the write, if any, that pauses the pool and changes nothing else about it.
func (o ownPool) pauseSteps() []fleet.Step {
	if !o.exists || o.pools.Own.IsPaused() {
		return nil
	}
	paused := o.pools.Own.DeepCopy()
	o.pauses.set(paused, true)
	return []fleet.Step{{Before: o.pools.Own.MachineConfigPool, After: paused}}
}

// setInherited replaces the labels that we have copied from the worker pool.
func setInherited(pool *mcfgv1.MachineConfigPool, labels map[string]string) {
	for key := range strings.SplitSeq(pool.Annotations[v1beta1.AnnotationInheritedLabels], ",") {
		delete(pool.Labels, key)
	}
	delete(pool.Annotations, v1beta1.AnnotationInheritedLabels)
	if len(labels) > 0 {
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
