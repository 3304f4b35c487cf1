package machineconfig

import (
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/placement"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/revision"
)

// wantedPublication gives the chosen revision its roles. A first install that has failed
// is withdrawn if it is in a shared pool, because nothing else stops the MCO there.
func wantedPublication(p *present, choice revision.Choice) (publication, *fleet.Rollback) {
	chosen := choice.Target
	if next := choice.Next(p.Fleet); next.Config != nil && !choice.IsRollback() {
		// A change of roles waits for the trial too, or a node would reboot for each.
		chosen = next
	}
	wanted := fitToWriteAgain(p.Fleet, p.history, publicationOf(chosen, p.place.Roles, p.published.at))
	isShared := slices.ContainsFunc(wanted.roles, func(role string) bool { return role != p.pools.OwnName })
	switch {
	case choice.IsRollback():
		return wanted, choice.Rollback(wanted.Name)
	case choice.Failed != nil && isShared && isFirstInstall(p.Fleet, choice):
		withdrawn := p.published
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

// withdraws reports whether a rollback, which may be nil, takes a first install away.
func withdraws(rollback *fleet.Rollback) bool { return rollback != nil && rollback.Restored == "" }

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

// withPauseAdvice tells how to stop a shared pool that goes on rebooting nodes after this one has failed.
func withPauseAdvice(t *transition, nodes []node, n node) node {
	pool := n.Pool
	hasFailed := n.status.HasFailed() && n.standing.Reached
	isShared := pool != nil && pool != t.pools.Own
	if !hasFailed || !isShared {
		return n
	}
	isToCome := func(other node) bool { return other.Pool == pool && !other.desired.hasPublished }
	if !pool.IsPaused() && t.target(pool).hasPublished && slices.ContainsFunc(nodes, isToCome) {
		n.status.Message = strings.TrimSuffix(n.status.Message, ".") +
			". Meanwhile pool " + pool.Name + " goes on rebooting its other nodes; to stop it, run " + pauseCommand(pool.Name, true)
	}
	return n
}
