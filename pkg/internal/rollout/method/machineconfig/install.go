package machineconfig

import (
	"slices"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/machineconfig"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/revision"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/task"
)

// classifySelected finds the next step of a node towards the wanted publication.
func (r *Rollout) classifySelected(n node) node {
	run := r.verification(&n)
	var ready []string
	n.marks.Features = n.isDescribedBy(run)
	if n.marks.Features {
		ready = slices.DeleteFunc(run.ReadyClasses(r.Fleet, n.Member), r.wanted.Lacks)
	}
	// A rollback waits for no pod, so it closes the failed revision's own classes at once.
	if n.marks.Features && r.rollback == nil {
		n.dropped = run.DroppedClasses(n.Member, r.wanted.Revision)
	}
	role := r.place.RoleFor(n.Node, r.published.roles)
	offer := r.offer(&n, run, ready, role)
	n.status.Report, n.status.Classes, n.canaries, n.marks.Task = offer.Report, slices.Concat(offer.Classes, n.dropped), offer.Canaries, run.Task
	// A node is verified for what it has, even while a later change is held back.
	if n.isVerifiable() {
		n.marks.Claim, n.marks.Task = task.Own, r.verify.ID
	}

	// Until it has reached the pool that serves it, the node depends on the MachineConfig that it has.
	n.needsOldConfig = n.hasOurConfig() && (role == "" || (r.place.BelongsInOwnPool(n.Node, r.published.roles) && !n.HasOwnLabel))
	n, detained := r.steer(n, role)
	if detained != nil {
		n.progress = *detained
	} else {
		n = r.classifyProgress(n, run, offer)
	}
	if n.status.Condition = n.progress; r.wanted.ID != r.published.ID || role != r.place.RoleFor(n.Node, r.wanted.roles) {
		n = r.awaitPreflight(n)
	}
	n.status.Condition = n.status.Lasting(offer.Condition.Until).Lasting(n.progress.Until)
	return n
}

// offer leaves out the classes that the node has now, and is on its way to losing.
func (r *Rollout) offer(n *node, run task.Run, ready []string, role string) task.Offer {
	offer := run.Offer(r.canaries, n.Member, ready)
	if offer.Trial.Verdict == result.Proved && r.wanted.ID != r.published.ID && !offer.Report.ProvesItsRevision() {
		// A later edit has dropped a class before its canary ran, and that proves nothing.
		offer.Trial = revision.Trying
	}
	mayLose := func(class string) bool {
		keeps := func(next machineconfig.Content) bool {
			return next.Revision == n.current.revision || (next.Spec != nil && next.Spec.HasClass(class))
		}
		return n.Pool != nil && (r.MachineConfig(names.MachineConfig(role)) == nil || !keeps(r.published.content) || !keeps(r.Rendered[n.Pool.Target()]))
	}
	return offer.Withholding(n.Member, mayLose, func() fleet.Condition { return r.awaitRender(n, n.Pool) })
}

func (n *node) isVerifiable() bool { return n.current.hasPublished && n.MCO.IsIdle() && n.Online }

// classifyProgress says how far a node has come with what is published.
func (r *Rollout) classifyProgress(n node, run task.Run, offer task.Offer) node {
	// A failed canary from before a retry does not count.
	outdatedFailure := offer.Trial.HasFailed() && (run.Task != r.verify.ID || !run.Answered())
	installed := n.current.hasPublished && n.desired.hasPublished && run.HasInstalled(r.published.Name) && !outdatedFailure
	if n.desired.hasPublished {
		n.trial = revision.Trying
	}
	switch {
	case run.Failure != nil && run.Task == r.verify.ID:
		if n.progress = fleet.Failed.With(*run.Failure).Lasting(run.Until); run.BlamesRevision() {
			n.trial = revision.Concluded(result.Disproved)
		} else if n.needsPull = run.BootCouldNotPull() && !n.Abandoned; n.needsPull {
			n.progress = r.awaitPull(&n, n.progress)
		}
	case installed && (n.Online || offer.Trial != revision.Trying):
		n.progress, n.trial = offer.Condition, offer.Trial
	case n.isVerifiable():
		n.progress = fleet.Working.Because(v1beta1.ReasonVerifying, "asking the runtime for its handlers").Lasting(run.Until)
	default:
		return r.classifyReboot(n)
	}
	if (run.NeedsRepair || run.NeedsCheck) && run.Task == r.verify.ID && n.action == none {
		n.action, n.pod = verifyAgain, run.Pod
	}
	return n
}

// classifyReboot deals with a node that the MCO has yet to take to what is published.
func (r *Rollout) classifyReboot(n node) node {
	pool := r.poolAfterAction(&n)
	n.progress = r.awaitMCO(&n, pool, r.target(pool).hasPublished)
	wentDown := n.desired.hasPublished && !n.Online && (n.MCO.State == "Working" || n.current.hasPublished)
	switch {
	case wentDown && n.progress.State == fleet.Offline && n.MCO.State == "Working":
		n.progress, n.trial = fleet.Recovering.Because(v1beta1.ReasonNodeOffline, "not Ready since the MCO rebooted it"), revision.Concluded(result.Disproved)
	case wentDown:
		// Every reboot takes a node down. That is worth a write only if the revision is in doubt, or the node is slow to return.
		slow, deadline := r.OfflineFor(n.Node.Node, slowReboot)
		if n.progress = n.progress.Lasting(deadline); slow || r.history.Find(r.published.ID).IsUntested() {
			n.trial = revision.Down
		}
	case n.awaitsTurn() && n.isAvailable() && n.action == none && r.target(pool).hasPublished && !r.isPausedByOthers():
		n.action = takeTurn
	}
	return n
}

// awaitsTurn reports whether the MCO would reboot the node if our pool ran.
func (n *node) awaitsTurn() bool {
	return n.HasOwnLabel && n.Home.IsWorker() && !n.desired.hasPublished
}

// isAvailable reports whether the MCO could start on the node. It gives a degraded one any config but the one that it failed at.
func (n *node) isAvailable() bool {
	return n.Online && (n.MCO.IsIdle() || (n.MCO.IsDegraded() && !n.desired.hasPublished))
}

// verification returns the node's verify task. It is the zero run if that task's answer is
// about another config: the task label then comes off, so that a fresh pod verifies the update.
func (r *Rollout) verification(n *node) task.Run {
	outdated := n.current.exists && (!n.current.isOurs || (n.Task == r.verify.ID && !n.current.hasPublished))
	if outdated || (nodepod.ActionOf(n.Task) == result.Remove && r.DaemonSet(nodepod.DaemonSetName(r.Owner, n.Task)) != nil) {
		return task.Run{}
	}
	return task.Latest(r.Fleet, n.Member)
}

// isDescribedBy reports whether a run's report is about what the node has now, and will go on having.
func (n *node) isDescribedBy(run task.Run) bool {
	switch {
	case run.Report == nil || !n.current.exists:
		return run.Report != nil
	case n.desired.exists && n.desired.revision != n.current.revision:
		return false
	default:
		// An install that failed at boot leaves the earlier revision's files, and the classes that still work with them.
		return n.current.revision == run.Report.Revision || (!run.Report.OK && run.Outcome.Result != nil)
	}
}

// steer asks to move a node into or out of our pool, once that costs it at most
// the one reboot. While it would cost more, steer says what the node waits for.
func (r *Rollout) steer(n node, role string) (node, *fleet.Condition) {
	belongsInOurs := role == r.pools.OwnName
	if role == "" || !n.Home.IsWorker() || n.HasOwnLabel == belongsInOurs {
		return n, nil
	}
	destination, move := n.Home, returnToHomePool
	if belongsInOurs {
		destination, move = r.pools.Own, followToOwnPool
	}
	if blocked := r.layeredImageInTheWay(&n); blocked != nil {
		return n, blocked
	}
	if belongsInOurs && !n.hasOurConfig() {
		// Its preflight result must stay until it has joined.
		move, n.needsPreflightPod = joinPool, true
		if r.wanted.ID != r.published.ID || r.preflightObstacle(&n) != nil || !n.Online {
			// Until it joins, what its preflight says halts no other node.
			n = r.awaitPreflight(n)
			return n, new(n.status.Condition)
		}
	}
	if !r.target(destination).hasPublished {
		return n, new(r.awaitRender(&n, destination))
	}
	n.action = move
	return n, nil
}
