package machineconfig

import (
	"cmp"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

// pace is how our pool runs. The MCO chooses the nodes, so we hold it to the gate's decision by how many it may take.
type pace struct {
	paused         bool
	maxUnavailable *intstr.IntOrString
}

// restingPace is the pool's pace under a publication while the gate holds no node back.
func (o ownPool) restingPace(p publication) pace {
	mustStandStill := o.pauses.isAsked || o.pauses.followsWorker || o.inheritsWorkerConfig(p)
	return pace{paused: o.fleet.Suspended() || mustStandStill, maxUnavailable: o.maxUnavailable()}
}

// maxUnavailable is what the spec asks for, or else what the worker pool has.
func (o ownPool) maxUnavailable() *intstr.IntOrString {
	asked := o.fleet.Runtime.Spec.Rollout.MaxUnavailable
	if workers := o.pools.Named(names.Worker); workers != nil {
		return cmp.Or(asked, workers.Spec.MaxUnavailable)
	}
	return asked
}

// limit is how many of the pool's nodes may change at once.
func (o ownPool) limit() int { return fleet.ScaleLimit(o.maxUnavailable(), o.size) }

// isPausedByOthers reports whether the pool stands still whatever the gate says.
func (o ownPool) isPausedByOthers(published publication) bool {
	return o.pauses.holding(o.pools.Own) != nil || o.inheritsWorkerConfig(published)
}

// inheritsWorkerConfig is true while nodes move between the worker role and our
// pool. The pool then renders both MachineConfigs, and rolling out that mix,
// with its kernel arguments twice, would cost a reboot.
func (o ownPool) inheritsWorkerConfig(p publication) bool {
	name := names.MachineConfig(names.Worker)
	if config := o.fleet.MachineConfig(name); config != nil {
		return o.fleet.Owns(config)
	}
	return p.has(names.Worker) || o.pools.Own.IsRenderedFrom(name)
}

// paceFor lets the MCO start as many nodes as the gate has admitted, and no more.
func (o ownPool) paceFor(published, next publication, nodes []node) pace {
	q := queueOf(nodes)
	// New content is written only to a paused pool, so that its first node is admitted like any other.
	getsNewContent := q.members > 0 && next.ID != published.ID
	isHeldBack := q.waiting > 0 && q.admitted == 0
	p := o.restingPace(next)
	p.paused = p.paused || getsNewContent || isHeldBack

	isRolling := q.waiting > 0 || q.admitted > 0
	if p.paused && isRolling && o.pools.Own != nil {
		// Its pace does not matter until it runs again.
		p.maxUnavailable = o.pools.Own.Spec.MaxUnavailable
		return p
	}
	needed := q.admitted + q.unavailable
	if !o.awaitsOnlyNewNodes {
		needed = min(needed, o.limit())
	}
	resting := fleet.ScaleLimit(p.maxUnavailable, q.members)
	wouldStartTooMany := resting > needed && q.waiting > 0
	if q.admitted > 0 && (wouldStartTooMany || resting < needed) {
		p.maxUnavailable = new(intstr.FromInt(needed))
	}
	return p
}

// queue counts the nodes of our pool.
type queue struct {
	members int
	// admitted may reboot now, and waiting would if the pool let them.
	admitted, waiting int
	// unavailable are those that the MCO counts against maxUnavailable already.
	unavailable int
}

func queueOf(nodes []node) (q queue) {
	for i := range nodes {
		n := &nodes[i]
		if !n.HasOwnLabel {
			continue
		}
		q.members++
		switch {
		case n.action == takeTurn:
			q.admitted++
		case n.awaitsTurn() && !n.Abandoned && !n.action.leavesOwnPool():
			q.waiting++
		}
		if n.Cordoned || !n.isAvailable() {
			q.unavailable++
		}
	}
	return q
}
