package daemonset

import (
	"slices"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/task"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/wave"
)

// action is what a node needs next. Each may restart its runtime, so each passes the gate.
type action int

const (
	none action = iota
	// start gives the node another task.
	start
	// rerun replaces the pod of the task that the node has.
	rerun
)

// node is one node's classification.
type node struct {
	member *fleet.Member
	status fleet.Status
	marks  task.Marks
	action action
	// next is the task to start, and pod the one to replace.
	next *task.Task
	pod  *fleet.Pod
	// failedTask is the task that the node has, in case its state is a failure.
	failedTask string
	// needsFix is true if the node's last task went wrong.
	needsFix bool
	// losesHandlers is true if the node's next task takes handlers away.
	losesHandlers bool
}

func newNode(m *fleet.Member, run task.Run) node {
	n := node{member: m, status: fleet.Status{Name: m.Name, Report: run.Report}, pod: run.Pod, failedTask: run.Task, needsFix: run.Failure != nil}
	if m.Owned {
		n.marks = task.Marks{Claim: task.Own, Task: m.Task}
	}
	return n
}

func (r *Rollout) classify(m *fleet.Member) node {
	var blocked *fleet.Notice
	if m.Selected && !r.Deleting {
		if blocked = r.Ineligible(m); blocked == nil && !m.Owned {
			blocked = r.UntoleratedTaint(m.Node)
		}
		if blocked == nil {
			return r.classifySelected(m)
		}
	}
	if m.Owned {
		return r.classifyLeaving(m)
	}
	n := newNode(m, task.Run{})
	if blocked != nil && !m.Abandoned {
		n.status.Condition = fleet.Blocked.With(*blocked)
	}
	return n
}

func (r *Rollout) classifySelected(m *fleet.Member) node {
	run := task.Latest(r.Fleet, m)
	if run.Removes() {
		// It was selected again in mid-removal, so no report says what is on it.
		run.Report, run.Failure = nil, r.PodTrouble(r.remove.DaemonSetName, run.Pod)
	}
	n := newNode(m, run)
	n.status.Classes, n.marks.Features = run.ReadyClasses(r.Fleet, m), true
	installed := run.HasInstalled(r.target.Name)
	switch dropped := run.Dropped(r.Fleet); {
	case m.Abandoned && !installed:
		return n
	case run.NeedsRerun:
		n.status.Condition, n.action = fleet.Failed.With(*run.Failure), rerun
	case run.Task == r.apply.ID:
		n.status.Condition = r.follow(m, run, task.Installing)
	default:
		n.losesHandlers = len(dropped) > 0
		n = r.moveOn(n, run, r.apply, r.PodsInTheWay(m.Node, dropped))
	}

	if !installed && (n.status.State != fleet.Blocked || run.Task != r.apply.ID) {
		n.status.Disruption = fleet.Restart
	}
	// A node that has the revision stays installed while it moves to a newer installer.
	if installed && !n.status.HasFailed() {
		state := fleet.Installed
		if n.status.State.TakesPlaceInWave() {
			state = fleet.Refreshing
		}
		n.status.Condition = fleet.Condition{State: state, Until: n.status.Until}
	}
	return n
}

func (r *Rollout) classifyLeaving(m *fleet.Member) node {
	run := task.Stored(r.Fleet, m)
	neverTouched := run.Report == nil && run.Outcome.InstallerMissing
	if m.Abandoned || neverTouched || run.HasCleaned() {
		return node{member: m, marks: task.Marks{Claim: task.Release}}
	}
	if run.Removes() {
		run = task.Latest(r.Fleet, m)
	}
	n := newNode(m, run)
	n.status.Leaving, n.status.Disruption, n.losesHandlers = true, fleet.Restart, true
	switch {
	case run.Task == r.remove.ID:
		if n.status.Condition = r.follow(m, run, task.Removing); n.status.State == fleet.Blocked {
			n.status.Disruption = fleet.NoDisruption
		}
	case !m.Online:
		n.status.Condition = fleet.Offline.With(fleet.NotReady)
	default:
		n = r.moveOn(n, run, r.remove, run.Obstacle(r.Fleet, m))
	}
	return n
}

// follow gives the condition of a node that has the task that it should have.
func (r *Rollout) follow(m *fleet.Member, run task.Run, working fleet.Condition) fleet.Condition {
	switch {
	case run.Failure != nil && run.Answered() && concernsNodeAlone(run.Report.Reason):
		return fleet.Blocked.With(*run.Failure)
	case run.Failure != nil && run.Answered() && run.Report.Reason == result.HandlerMissing && run.Outcome.Result == nil:
		return fleet.Recovering.With(*run.Failure)
	case run.Failure != nil:
		return fleet.Failed.With(*run.Failure).Lasting(run.Until)
	case run.Answered():
		return fleet.Waiting.With(working.Notice)
	case !m.Online && !run.Outcome.Started:
		return fleet.Offline.With(fleet.NotReady)
	case !m.Online:
		// We may be the cause, so no other node takes its place.
		lost, deadline := r.OfflineFor(m.Node, task.KubeletGrace)
		if lost {
			return fleet.Recovering.Because(v1beta1.ReasonNodeOffline, "not Ready since the installer started")
		}
		return fleet.Working.Because(working.Reason, "not Ready while the installer runs").Lasting(deadline)
	case run.Outcome.Result != nil:
		return fleet.Working.Because(v1beta1.ReasonVerifying, "waiting for the kubelet to list the new handlers").Lasting(run.Until)
	default:
		return working
	}
}

// concernsNodeAlone is true of refusals that say nothing about other nodes and break nothing.
func concernsNodeAlone(reason result.Reason) bool {
	return slices.Contains([]result.Reason{result.UnsupportedHost, result.NoUsableClass, result.ForeignInstall, result.RestartRequired}, reason)
}

// moveOn classifies a node that needs another task than the one that it has. obstacle may be nil.
func (r *Rollout) moveOn(n node, run task.Run, next *task.Task, obstacle *fleet.Condition) node {
	inFlight := run.Task != "" && !run.Answered() && run.Failure == nil
	switch {
	case obstacle != nil:
		n.status.Condition = *obstacle
		if inFlight && n.member.Online && obstacle.State == fleet.Waiting {
			n.status.State = fleet.Working
		}
	case !n.member.Online && inFlight && run.Outcome.Started:
		n.status.Condition = fleet.Stranded.With(fleet.NotReady)
	case !n.member.Online:
		n.status.Condition = fleet.Offline.With(fleet.NotReady)
	case inFlight:
		// It keeps the place in the wave that it has. The installer survives being cut short.
		n = n.startedOn(next)
	default:
		n.status.State, n.action, n.next = fleet.Waiting, start, next
	}
	return n
}

func (n node) startedOn(next *task.Task) node {
	n.marks.Claim, n.marks.Task = task.Own, next.ID
	switch {
	case n.status.IsInstalled():
		n.status.State = fleet.Refreshing
	case n.status.Leaving:
		n.status.Condition = task.Removing
	default:
		n.status.Condition = task.Installing
	}
	return n
}

// decided returns the node as it is once its action has started, or been put off.
func (n node) decided(decision wave.Decision) node {
	if n.action == none {
		return n
	}
	why := decision.Holds(n.member.Name)
	switch {
	case why != nil && n.status.State == fleet.Waiting:
		n.action, n.status.Notice = none, *why
	case why != nil:
		n.action = none
	case n.action == start:
		return n.startedOn(n.next)
	}
	return n
}
