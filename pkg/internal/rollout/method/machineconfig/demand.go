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
	demand, untested := wave.Demand{Limit: r.poolLimit()}, r.history.Find(r.published.ID).IsUntested()
	if untested {
		demand.Trying = r.evidence.Trying
	}
	demand.Halt(r.published.ID, r.history.LostNode(r.Fleet))
	if r.mustCloseFirst {
		demand.Ask(wave.Request{Subject: closing, Unpaced: true})
	} else if r.mayPublish {
		demand.Ask(wave.Request{Subject: publishing, Unpaced: true, StopsHarm: r.rollback != nil || !r.publishingReboots()})
	}
	for i := range r.nodes {
		n := &r.nodes[i]
		if n.HasOwnLabel && n.progress.State.TakesPlaceInWave() {
			demand.Running = append(demand.Running, n.Name)
		}
		if n.progress.HasFailed() && n.trial.Reached {
			demand.Halt(r.published.ID, n.Name)
		}
		request := wave.Request{Subject: n.Name, Change: r.published.ID, Untested: untested}
		switch n.action {
		case takeTurn:
			// A node that is in the pool already would be taken first by the MCO.
			request.Rank = wave.First
		case joinPool:
		case closeToPods, leavePool, loseConfig:
			request = wave.Request{Subject: n.Name, Unpaced: true, StopsHarm: r.isWithdrawn()}
		case followToOwnPool, returnToHomePool:
			if n.status.Disruption != fleet.Reboot {
				continue
			}
			request = wave.Request{Subject: n.Name, Unpaced: true}
		default:
			continue
		}
		demand.Ask(request)
	}
	return demand
}

// publishingReboots reports whether some node lacks the wanted publication. If none does, writing it only restores what is there.
func (r *Rollout) publishingReboots() bool {
	return slices.ContainsFunc(r.nodes, func(n node) bool { return r.isAffected(&n) && !n.desired.hasWanted })
}

// decided returns the node as it is once its action has started, or been put off.
func (n node) decided(decision wave.Decision) node {
	if decision.Admits(closing) {
		n.status.Classes = slices.DeleteFunc(slices.Clone(n.status.Classes), func(class string) bool { return slices.Contains(n.dropped, class) })
	}
	why := decision.Holds(n.Name)
	if why == nil && n.action == closeToPods {
		n.status.Classes, n.marks.Features = nil, false
	}
	if why != nil && (n.action == followToOwnPool || n.action == returnToHomePool) {
		// It is installed, but there is work to come.
		n.status.Condition, n.needsOldConfig, n.action = fleet.Waiting.With(*why), true, none
		return n
	}
	if why != nil {
		n.needsOldConfig, n.action = n.needsOldConfig || n.action == loseConfig, none
	}
	if n.awaitsPublication {
		why = cmp.Or(decision.Holds(closing), decision.Holds(publishing))
	} else if n.status.Notice != n.progress.Notice {
		// The status tells of a later change than the one that was put off.
		return n
	}
	if why != nil && (n.status.State == fleet.Waiting || n.status.State == fleet.Working) {
		n.status.Notice = *why
	}
	return n
}
