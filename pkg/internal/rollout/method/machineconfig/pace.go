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

// restingPace is what the spec asks for, or else what the worker pool has.
func (r *Rollout) restingPace(next publication) pace {
	resting := pace{paused: r.Suspended() || r.mustPause(next), maxUnavailable: r.Runtime.Spec.Rollout.MaxUnavailable}
	if workers := r.pools.Named(names.Worker); workers != nil {
		resting.maxUnavailable = cmp.Or(resting.maxUnavailable, workers.Spec.MaxUnavailable)
	}
	return resting
}

// poolLimit is how many nodes of our pool may change at once.
func (r *Rollout) poolLimit() int {
	size := 0
	for i := range r.nodes {
		if pool, role := r.place.Destination(r.nodes[i].Node); pool == r.pools.OwnName && role != "" {
			size++
		}
	}
	return fleet.ScaleLimit(r.restingPace(r.published).maxUnavailable, size)
}

// paceFor lets the MCO start as many nodes as the gate has admitted, and no more.
func (r *Rollout) paceFor(next publication, nodes []node) pace {
	p := r.restingPace(next)
	members, waiting, admitted, unavailable := 0, 0, 0, 0
	for i := range nodes {
		n := &nodes[i]
		if !n.HasOwnLabel {
			continue
		}
		members++
		switch {
		case n.action == takeTurn:
			admitted++
		case n.awaitsTurn() && !n.Abandoned && n.action != leavePool && n.action != returnToHomePool:
			waiting++
		}
		// The MCO counts these against maxUnavailable too.
		if n.Cordoned || !n.isAvailable() {
			unavailable++
		}
	}
	// New content is written only to a paused pool, so that its first node is admitted like any other.
	p.paused = p.paused || (members > 0 && next.ID != r.published.ID) || (waiting > 0 && admitted == 0)
	switch limit := min(admitted+unavailable, r.poolLimit()); {
	case p.paused && r.pools.Own != nil && (waiting > 0 || admitted > 0):
		// Its pace does not matter until it runs again.
		p.maxUnavailable = r.pools.Own.Spec.MaxUnavailable
	case admitted > 0 && limit != fleet.ScaleLimit(p.maxUnavailable, members) && (waiting > 0 || limit > fleet.ScaleLimit(p.maxUnavailable, members)):
		p.maxUnavailable = new(intstr.FromInt(limit))
	}
	return p
}
