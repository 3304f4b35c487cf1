package daemonset

import (
	"slices"

	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/revision"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/task"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/wave"
)

// spared is what a failed preflight keeps from happening.
const spared = "No runtime is restarted for this change"

func (r *Rollout) classifySelected(m *fleet.Member) node {
	run := task.Latest(r.Fleet, m)
	if run.Removes() {
		// It was selected again in mid-removal, so no report says what is on it.
		run.Report, run.Failure = nil, run.Trouble
	}
	offer := run.Offer(r.prover, m, slices.DeleteFunc(run.ReadyClasses(r.Fleet, m), r.isDropped))
	// The report is from before the running task, and an earlier task may have been cut off half way.
	offer = offer.Withholding(m, func(string) bool { return m.Online && run.IsUnderWay() }, func() fleet.Condition { return task.Installing })
	n := newNode(m, run)
	n.wanted, n.marks.Features = true, true
	n.status.Report, n.status.Classes, n.canaries = offer.Report, offer.Classes, offer.Canaries

	installed := run.HasInstalled(r.target.Name)
	switch {
	case installed:
		return r.classifyInstalled(n, run, offer)
	case m.Abandoned:
		return n
	case run.Task == r.apply.ID:
		if n = r.follow(n, run, task.Installing); run.NeedsRepair {
			n.action = rerun
		}
	default:
		dropped := slices.DeleteFunc(run.Handlers(r.Fleet), func(handler string) bool { return !r.isDropped(handler) })
		n.losesHandlers, n.needsPreflightPod = len(dropped) > 0, r.usesPreflight() && m.HasClassLabel()
		n = r.moveOn(n, run, r.apply, r.obstacle(n, dropped))
		// A retry gives the node that failed a new task. It is still the one that tries the revision.
		if run.Report != nil && run.Report.Revision == r.target.Name && !concernsNodeAlone(run.Report) {
			n.sign = revision.Trying
		}
	}
	if n.status.State != fleet.Blocked || run.Task != r.apply.ID {
		n.status.Disruption = fleet.Restart
	}
	n.status.Condition = n.status.Lasting(offer.Condition.Until)
	return n
}

// classifyInstalled deals with a node whose installer has succeeded with the target revision.
func (r *Rollout) classifyInstalled(n node, run task.Run, offer task.Offer) node {
	m := n.member
	n.status.Condition, n.sign = offer.Condition, offer.Sign
	switch {
	case m.Abandoned && !n.status.IsInstalled():
		n.status.State = fleet.Untouched
		return n
	case run.Task == r.apply.ID && run.Failure != nil:
		// The installer that the node has moved to cannot run.
		return r.follow(n, run, task.Installing)
	case !m.Online && offer.Sign == revision.Trying:
		return r.followOffline(n, run, offer.Condition)
	case !m.Online:
	case run.Task != r.apply.ID:
		// It stays installed while it moves to a newer installer, or to a retry.
		if n.action, n.next = start, r.apply; offer.Sign == revision.Broken {
			n.status.Condition, n.sign, n.rank = fleet.Condition{State: fleet.Waiting}, revision.Trying, wave.First
		}
	case run.NeedsCheck:
		n.action, n.rank = rerun, wave.Last
	}
	if n.sign == revision.Broken && !run.Answered() {
		// The failed canary is from before the retry.
		n.status.Condition, n.sign = task.Installing, revision.Trying
	}
	n.failedTask = run.Task
	if m.Online {
		n = holdingItsPlace(n, run)
	}
	return n
}

// isDropped reports whether the target revision lacks a class.
func (r *Rollout) isDropped(class string) bool {
	return !r.target.Spec.HasClass(class)
}

// usesPreflight is false for a rollback, which returns to what the nodes have had.
func (r *Rollout) usesPreflight() bool {
	return !r.Runtime.Spec.Rollout.SkipPreflight && r.rollback == nil
}

// obstacle returns nil if a node may be given the target revision, and otherwise why not.
func (r *Rollout) obstacle(n node, dropped []string) *fleet.Condition {
	if n.needsPreflightPod {
		if obstacle := r.preflight.Obstacle(r.Fleet, n.member, spared); obstacle != nil {
			return obstacle
		}
	}
	return r.PodsInTheWay(n.member.Node, dropped)
}

// concernsNodeAlone is true of refusals that say nothing about other nodes and break nothing.
func concernsNodeAlone(report *result.Report) bool {
	return report.HostRefused || slices.Contains([]result.Reason{
		result.UnsupportedHost, result.NoUsableClass, result.ForeignInstall, result.RestartRequired, result.BadRuntimeConfig, result.NoSpace,
	}, report.Reason)
}
