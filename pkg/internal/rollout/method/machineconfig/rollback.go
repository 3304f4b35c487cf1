package machineconfig

import (
	"slices"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/placement"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/revision"
)

// wantedPublication gives the chosen revision its roles. A first install that has failed
// is withdrawn if it is in a shared pool, because nothing else stops the MCO there.
func (r *Rollout) wantedPublication(choice revision.Choice) (publication, *fleet.Rollback) {
	wanted := fitToWriteAgain(r.Fleet, r.history, publicationOf(choice.Target, r.place.Roles, r.published.at))
	isShared := slices.ContainsFunc(wanted.roles, func(role string) bool { return role != r.pools.OwnName })
	switch {
	case choice.IsRollback():
		return wanted, choice.Rollback(wanted.Name)
	case choice.Failed != nil && isShared && isFirstInstall(r.Fleet, choice):
		withdrawn := r.published
		withdrawn.roles = nil
		return withdrawn, choice.Rollback("")
	default:
		return wanted, nil
	}
}

// isFirstInstall is false if there is any sign of an earlier revision. Withdrawing an update would take a working runtime off the nodes.
func isFirstInstall(f *fleet.Fleet, choice revision.Choice) bool {
	hasServedAnother := func(m *fleet.Member) bool {
		return m.Report != nil && len(m.Report.Proofs.BaselineOf(choice.Failed.Name).Offered) > 0
	}
	return choice.History.LastGood().ID == "" && !f.Any(hasServedAnother)
}

func (r *Rollout) isWithdrawn() bool { return r.rollback != nil && r.rollback.Restored == "" }

// withNoNodeWanted returns the placement of a withdrawn first install.
func withNoNodeWanted(place placement.Placement) placement.Placement {
	place.Roles, place.Nodes = nil, slices.Clone(place.Nodes)
	withdrawn := fleet.Noticef(v1beta1.ReasonRolledBack, "gets no MachineConfig, because the revision failed and was withdrawn")
	for i := range place.Nodes {
		if n := &place.Nodes[i]; n.Wanted {
			n.Wanted, n.Blocked = false, withdrawn
		}
	}
	return place
}

// pauseAdvice tells how to stop a shared pool that goes on rebooting nodes after one has failed. It is empty if there is none.
func (r *Rollout) pauseAdvice(failed *node) string {
	pool := failed.Pool
	if pool == nil || pool == r.pools.Own || pool.IsPaused() || !r.target(pool).hasPublished ||
		!slices.ContainsFunc(r.nodes, func(n node) bool { return n.Pool == pool && !n.desired.hasPublished }) {
		return ""
	}
	return "pool " + pool.Name + " goes on rebooting its other nodes; to stop it, run " + pauseCommand(pool.Name, true)
}
