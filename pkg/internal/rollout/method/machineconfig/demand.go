package machineconfig

import (
	"cmp"
	"slices"

	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/wave"
)

// The gate's subjects that concern whole pools. No node's name has a space.
const (
	publishing = "publish the MachineConfig"
	// closing comes before publishing where the MCO will not drain the nodes, so that no new pod can take a handler that is about to go.
	closing = "close the dropped classes"
)

// Demand asks the gate for each write that leads to reboots. We pace our own pool, and the MCO paces the others.
func (r *Rollout) Demand() wave.Demand {
	t := r.transition
	demand := wave.Demand{Limit: r.pool.limit()}
	isUntested := r.history.Find(t.published.ID).IsUntested()
	if isUntested {
		demand.Trying = r.evidence.Trying
	}
	demand.Halt(t.published.ID, r.history.LostNode(t.Fleet))
	if r.clearance.mustCloseFirst {
		demand.Ask(wave.Request{Subject: closing, Unpaced: true})
	} else if r.clearance.mayPublish {
		stopsHarm := t.rollback != nil || !publishingReboots(t, r.nodes)
		demand.Ask(wave.Request{Subject: publishing, Unpaced: true, StopsHarm: stopsHarm})
	}
	for i := range r.nodes {
		n := &r.nodes[i]
		isNew := n.IsNew && r.pool.awaitsOnlyNewNodes
		change := t.published.ID
		if isNew && !isUntested {
			// The revision works, so another node's failure is that node's own.
			change = ""
		}
		if n.HasOwnLabel && n.progress.State.TakesPlaceInWave() && !isNew {
			demand.Running = append(demand.Running, n.Name)
		}
		if n.progress.HasFailed() && n.standing.Reached {
			demand.Halt(t.published.ID, n.Name)
		}
		switch n.action {
		case takeTurn:
			// A node that is in the pool already would be taken first by the MCO.
			demand.Ask(wave.Request{Subject: n.Name, Change: change, Untested: isUntested, IsNew: isNew, Rank: wave.First})
		case joinPool:
			demand.Ask(wave.Request{Subject: n.Name, Change: change, Untested: isUntested, IsNew: isNew})
		case closeToPods, leavePool, loseConfig:
			demand.Ask(wave.Request{Subject: n.Name, Unpaced: true, StopsHarm: withdraws(t.rollback)})
		case followToOwnPool, returnToHomePool:
			if n.status.Disruption == fleet.Reboot {
				// A node that has fallen into a pool without our MachineConfig would lose Kata while it waited.
				demand.Ask(wave.Request{Subject: n.Name, Unpaced: true, IsNew: n.IsNew, StopsHarm: !t.target(n.Pool).isOurs})
			}
		}
	}
	return demand
}

// publishingReboots reports whether some node lacks the wanted publication, other than a new one. If none does, writing it disturbs nothing.
func publishingReboots(t *transition, nodes []node) bool {
	return slices.ContainsFunc(nodes, func(n node) bool { return isAffected(t, &n) && !n.desired.hasWanted && !n.IsNew })
}

// decided returns the node as it is once its action has started, or been put off.
func (n node) decided(t *transition, decision wave.Decision) node {
	closes := func(class string) bool {
		// A class that is about to go gets no new label.
		isGoing := n.Wanted && t.wanted.Lacks(class)
		return isGoing && (decision.Admits(closing) || !n.Offers(class))
	}
	if decision.Admits(closing) || decision.Admits(publishing) {
		n.status.Classes = slices.DeleteFunc(slices.Clone(n.status.Classes), closes)
	}
	why := decision.Holds(n.Name)
	switch {
	case why == nil && n.action == closeToPods:
		n.status.Classes, n.marks.Features = nil, false
	case why == nil:
	case n.action == followToOwnPool, n.action == returnToHomePool:
		// It is installed, but there is work to come.
		n.status.Condition = fleet.Waiting.With(*why)
		n.needsOldConfig, n.action = true, none
		return n
	default:
		n.needsOldConfig = n.needsOldConfig || n.action == loseConfig
		n.action = none
	}
	if n.awaitsPublication {
		why = cmp.Or(decision.Holds(closing), decision.Holds(publishing))
	} else if n.status.Notice != n.progress.Notice {
		// The status tells of a later change than the one that was put off.
		return n
	}
	if why != nil && n.status.State.IsInProgress() {
		n.status.Notice = *why
	}
	return n
}
