package daemonset

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/revision"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/task"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/wave"
)

// spared is what a failed preflight keeps from happening.
const spared = "No runtime is restarted for this change"

func (c classifier) classifySelected(m *fleet.Member) node {
	target := c.targetOf(m)
	run := task.Latest(c.Fleet, m)
	apply := c.applies.forNode(m, target, run.FromTree)
	if run.Task != apply.ID {
		apply = c.applies.forNode(m, target, task.MayHaveFiles(c.Fleet, c.choice.History, m, target))
	}
	// Its DaemonSet is made in this pass, if that is missing.
	run.Real = run.Real || run.Task == apply.ID
	if run.Removes() {
		// It was selected again in mid-removal, so no report says what is on it.
		run.Report, run.Failure = nil, run.Trouble
	}
	offer := run.Offer(c.canaries, m, slices.DeleteFunc(run.ReadyClasses(c.Fleet, m), target.Lacks))
	// The report is from before the running task, and an earlier task may have been cut off half way.
	offer = offer.Withholding(m, func(string) bool { return m.Online && run.IsUnderWay() }, func() fleet.Condition { return task.Installing })
	n := newNode(m, run)
	n.target, n.marks.Features, n.dropped = target.ID, true, run.DroppedClasses(m, target)
	n.status.Report, n.canaries = offer.Report, offer.Canaries
	n.status.Classes = slices.Concat(offer.Classes, n.dropped)

	switch {
	case run.HasInstalled(target.Name):
		return c.classifyInstalled(n, run, offer, target, apply)
	case m.Abandoned:
		return n
	case run.Task == apply.ID && run.NeedsPayload():
		n.rank, n.standing = wave.First, revision.Trying
		n = moveOn(n, run, c.applies.forNode(m, target, false), nil)
	case run.Task == apply.ID:
		n = follow(c.Fleet, n, run, task.Installing)
		if run.NeedsRepair {
			n.action = rerun
		}
	default:
		n = c.classifyOutdated(n, run, target, apply)
	}
	if n.status.State != fleet.Blocked || run.Task != apply.ID {
		n.status.Disruption = c.disruptionOf(m, target)
	}
	n.status.Condition = n.status.Lasting(offer.Condition.Until)
	return n
}

func (c classifier) targetOf(m *fleet.Member) revision.Revision {
	begun := c.applies.running[m.Task].revision
	// A node goes on with a switch that had begun before a later revision came on trial.
	if begun == c.choice.Target.Name && !c.choice.IsRollback() {
		return c.choice.Target
	}
	if c.IsArriving(m) {
		if good := c.choice.ForNewNode(c.Fleet, m, begun); good.ID != "" {
			return good
		}
	}
	return c.choice.TargetOf(m)
}

func (c classifier) disruptionOf(m *fleet.Member, target revision.Revision) fleet.Disruption {
	if m.Report == nil || !m.Report.OK || task.SwitchRestarts(m.Node, c.choice.History.SpecOn(c.Fleet, m), target.Spec) {
		return fleet.Restart
	}
	return fleet.Switch
}

// classifyOutdated deals with a node that has yet to be given its target. In order, it passes its trial or preflight,
// closes the classes that the target drops, waits until no pod uses them, and starts the installer.
func (c classifier) classifyOutdated(n node, run task.Run, target revision.Revision, apply *task.Task) node {
	m := n.member
	lost := slices.DeleteFunc(run.Handlers(c.Fleet), func(handler string) bool { return !target.Lacks(handler) })
	hasClosed := len(n.dropped) == 0 && slices.ContainsFunc(lost, func(class string) bool {
		return run.Report != nil && run.Report.Proofs.Of(class).Verdict.EarnsLabel()
	})
	n.losesHandlers = len(lost) > 0
	if hasClosed {
		n.rank = wave.First
	}

	var unchecked *fleet.Condition
	if part := c.trial.PartOf(m.Name, target); part != nil {
		n.hasTrial, unchecked = true, part.Obstacle
		if part.Staged != nil {
			// A canary that fails halts the other nodes. A refusal to stage is this node's own trouble.
			n.failedChange = n.change()
		}
	} else if c.usesPreflight() && (m.OffersAny() || hasClosed) {
		n.needsPreflightPod, unchecked = true, c.preflight.Obstacle(c.Fleet, m, spared)
	}
	if unchecked != nil {
		n = moveOn(n, run, apply, withoutPlace(*unchecked))
	} else {
		users := c.PodsInTheWay(m.Node, lost)
		n = withDroppedClosedFirst(moveOn(n, run, apply, users), users)
	}
	// A retry gives the node that failed a new task. It is still the one that tries the revision.
	if run.Report != nil && run.Report.Revision == target.Name && !concernsNodeAlone(run.Report) {
		n.standing = revision.Trying
	}
	return n
}

// withoutPlace keeps work that disturbs nothing from counting against maxUnavailable.
func withoutPlace(condition fleet.Condition) *fleet.Condition {
	if condition.State == fleet.Working {
		condition.State = fleet.Waiting
	}
	return &condition
}

// withDroppedClosedFirst takes the labels off in a pass of their own, so that the look for pods comes after the last could be scheduled.
func withDroppedClosedFirst(n node, users *fleet.Condition) node {
	switch {
	case len(n.dropped) == 0:
	case n.action == start:
		n.action = closeDropped
	case users.IfBlocked() != nil && n.member.Online:
		n.action = stopNewPods
	}
	return n
}

// classifyInstalled deals with a node whose installer has succeeded with its target.
func (c classifier) classifyInstalled(n node, run task.Run, offer task.Offer, target revision.Revision, apply *task.Task) node {
	m := n.member
	n.status.Condition, n.standing = offer.Condition, offer.Standing
	switch {
	case m.Abandoned && !n.status.IsInstalled():
		n.status.State = fleet.Untouched
		return n
	case run.Task == apply.ID && run.Failure != nil:
		// The installer that the node has moved to cannot run.
		return follow(c.Fleet, n, run, task.Installing)
	case !m.Online && offer.Standing == revision.Trying:
		return followOffline(c.Fleet, n, run, offer.Condition)
	case !m.Online:
	case run.Task != apply.ID:
		// It stays installed while it moves to a newer installer, or to a retry.
		n.action, n.next = start, apply
		if offer.Standing.HasFailed() {
			n.status.Condition, n.standing, n.rank = fleet.Condition{State: fleet.Waiting}, revision.Trying, wave.First
		}
	case run.NeedsCheck:
		n.action, n.rank = rerun, wave.Last
	case n.status.IsInstalled() && c.holdsPayload(run, target):
		n.action, n.next, n.rank = start, c.applies.forNode(m, target, true), wave.First
	}
	if n.standing.HasFailed() && !run.Answered() {
		// The failed canary is from before the retry.
		n.status.Condition, n.standing = task.Installing, revision.Trying
	}
	if run.Task == apply.ID {
		n.failedChange = n.change()
	}
	if m.Online {
		n = holdingItsPlace(n, run)
	}
	return n
}

// holdsPayload reports whether an idle pod keeps the kubelet from deleting a payload image that the node no longer needs.
// An image that is never pulled stays, because nothing would bring it back.
func (c classifier) holdsPayload(run task.Run, target revision.Revision) bool {
	isIdle := run.Answered() && !run.IsUnderWay()
	canDoWithout := task.CanRunFromTree(*target.Spec) && c.Resolved.PullPolicy != corev1.PullNever
	return isIdle && !run.FromTree && canDoWithout
}

// usesPreflight is false for a rollback, which returns to what the nodes have had.
func (c classifier) usesPreflight() bool {
	return !c.Runtime.Spec.Rollout.SkipPreflight && !c.choice.IsRollback()
}

// concernsNodeAlone is true of refusals that say nothing about other nodes and break nothing.
func concernsNodeAlone(report *result.Report) bool {
	return report.HostRefused || slices.Contains([]result.Reason{
		result.UnsupportedHost, result.NoUsableClass, result.ForeignInstall, result.RestartRequired, result.BadRuntimeConfig, result.NoSpace,
	}, report.Reason)
}
