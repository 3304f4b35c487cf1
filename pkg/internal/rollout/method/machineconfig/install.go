package machineconfig

import (
	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/task"
)

// classifySelected finds the next step of a node towards the wanted publication.
func (r *Rollout) classifySelected(n node) node {
	if !n.current.hasWanted {
		n.status.Disruption = fleet.Reboot
	}
	run := r.verification(&n)
	n.status.Report, n.marks.Task = run.Report, run.Task
	if n.marks.Features = n.isDescribedBy(run.Report); n.marks.Features {
		n.status.Classes = run.ReadyClasses(r.Fleet, n.Member)
	}
	// A node is verified for what it has, even while a later change is held back.
	verifiable := n.current.hasPublished && n.MCO.IsIdle() && n.Online
	if verifiable {
		n.marks.Claim, n.marks.Task = task.Own, r.verify.ID
	}

	role := r.place.RoleFor(n.Node, r.published.roles)
	// Until it has reached the pool that serves it, the node depends on the MachineConfig that it has.
	n.needsOldConfig = n.hasOurConfig() && (role == "" || (role == r.pools.OwnName && !n.HasOwnLabel))
	n, detained := r.steer(n, role)
	switch {
	case r.wanted.ID != r.published.ID || role != r.place.RoleFor(n.Node, r.wanted.roles):
		return r.awaitPreflight(n)
	case detained != nil:
		n.status.Condition = *detained
	case run.Failure != nil && run.Task == r.verify.ID:
		n.status.Condition = fleet.Failed.With(*run.Failure).Lasting(run.Until)
		if run.NeedsRerun && n.action == none {
			n.action, n.pod = verifyAgain, run.Pod
		}
	case n.current.hasPublished && n.desired.hasPublished && run.HasInstalled(r.published.Name):
		n.status.State = fleet.Installed
	case verifiable:
		n.status.Condition = fleet.Working.Because(v1beta1.ReasonVerifying, "asking the runtime for its handlers").Lasting(run.Until)
	default:
		pool := r.poolAfterAction(&n)
		n.status.Condition = r.awaitMCO(&n, pool, r.target(pool).hasPublished)
	}
	return n
}

// verification returns the node's verify task. It is the zero run if that task's answer is
// about another config: the task label then comes off, so that a fresh pod verifies the update.
func (r *Rollout) verification(n *node) task.Run {
	outdated := n.current.exists && (!n.current.isOurs || (n.Task == r.verify.ID && !n.current.hasPublished))
	if outdated || nodepod.ActionOf(n.Task) == result.Remove {
		return task.Run{}
	}
	return task.Latest(r.Fleet, n.Member)
}

// isDescribedBy reports whether a report is about the config that the node runs, and will go on running.
func (n *node) isDescribedBy(report *result.Report) bool {
	if report == nil || !n.current.exists {
		return report != nil
	}
	return n.current.revision == report.Revision && (!n.desired.exists || n.desired.revision == report.Revision)
}

// steer asks to move a node into or out of our pool, once that costs it at most
// the one reboot. While it would cost more, steer says what the node waits for.
func (r *Rollout) steer(n node, role string) (node, *fleet.Condition) {
	belongsInOurs := role == r.pools.OwnName
	if role == "" || !n.Home.IsWorker() || n.HasOwnLabel == belongsInOurs {
		return n, nil
	}
	destination, move := n.Home, leavePool
	if belongsInOurs {
		destination, move = r.pools.Own, joinPool
		if !n.hasOurConfig() && (r.wanted.ID != r.published.ID || r.preflightObstacle(&n) != nil || !n.Online) {
			n = r.awaitPreflight(n)
			return n, new(n.status.Condition)
		}
		// Its preflight result must stay until it has joined.
		n.needsPreflightPod = !n.hasOurConfig()
	}
	if !r.target(destination).hasPublished {
		return n, new(r.awaitRender(&n, destination))
	}
	n.action = move
	return n, nil
}
