package daemonset

import (
	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/revision"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/task"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/wave"
)

// action is what a node needs next. Each leads to a restart of its runtime, or may, so each passes the gate.
type action int

const (
	none action = iota
	// start gives the node another task.
	start
	// rerun replaces the pod of the task that the node has.
	rerun
	// closeToPods takes the class labels off, which is the first step of a removal.
	closeToPods
)

// node is one node's classification.
type node struct {
	member *fleet.Member
	// wanted is true if the node is selected and can be served.
	wanted   bool
	status   fleet.Status
	sign     revision.Sign
	marks    task.Marks
	canaries []nodepod.Canary

	action action
	rank   wave.Rank
	// next is the task to start, and pod is that of the task that the node has.
	next *task.Task
	pod  *fleet.Pod
	// failedTask is the task whose wave the node halts, if its state is a failure.
	failedTask string
	// losesHandlers is true if the node's next task takes handlers away.
	losesHandlers bool
	// needsPreflightPod is true while the preflight DaemonSet must stay for this node's sake.
	needsPreflightPod bool
}

func newNode(m *fleet.Member, run task.Run) node {
	n := node{member: m, status: fleet.Status{Name: m.Name, Report: run.Report}, pod: run.Pod}
	if m.Owned {
		n.marks = task.Marks{Claim: task.Own, Task: m.Task}
	}
	if run.Failure != nil {
		n.rank = wave.First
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

// follow classifies a node that has the task that it should have, and has not succeeded at it yet.
func (r *Rollout) follow(n node, run task.Run, working fleet.Condition) node {
	n.failedTask, n.sign = run.Task, revision.Trying
	switch {
	case run.Failure != nil && run.Answered() && concernsNodeAlone(run.Report):
		n.status.Condition, n.sign = fleet.Blocked.With(*run.Failure), revision.NoSign
	case run.Failure != nil && run.IsUnderWay():
		n.status.Condition = fleet.Recovering.With(*run.Failure)
	case run.Failure != nil:
		n.status.Condition = fleet.Failed.With(*run.Failure).Lasting(run.Until)
	case !n.member.Online:
		return r.followOffline(n, run, working)
	case run.Outcome.Result != nil:
		n.status.Condition = fleet.Working.Because(v1beta1.ReasonVerifying, "waiting for the kubelet to list the new handlers").Lasting(run.Until)
	default:
		n.status.Condition = working
	}
	if run.BlamesRevision() {
		n.sign = revision.Broken
	}
	return n
}

// followOffline deals with a node that is not Ready in the middle of a change.
func (r *Rollout) followOffline(n node, run task.Run, working fleet.Condition) node {
	if !run.Outcome.Started && !run.Answered() {
		// Its task is taken back, or it would start out of turn when it returns.
		n.status.Condition, n.marks.Task = fleet.Stranded.With(fleet.NotReady), ""
		return n
	}
	// We may be the cause, so no other node takes its place.
	lost, deadline := r.OfflineFor(n.member.Node, task.KubeletGrace)
	if lost {
		n.status.Condition, n.sign = fleet.Recovering.Because(v1beta1.ReasonNodeOffline, "not Ready since the installer started"), revision.Broken
	} else {
		n.status.Condition, n.sign = fleet.Working.Because(working.Reason, "not Ready while the installer runs").Lasting(deadline), revision.Down
	}
	return n
}

// moveOn classifies a node that needs another task than the one that it has. obstacle may be nil.
func (r *Rollout) moveOn(n node, run task.Run, next *task.Task, obstacle *fleet.Condition) node {
	switch {
	case !n.member.Online:
		n.status.Condition = fleet.Offline.With(fleet.NotReady)
	case obstacle != nil:
		n.status.Condition = *obstacle
	default:
		n.status.State, n.action, n.next = fleet.Waiting, start, next
	}
	return holdingItsPlace(n, run)
}

// holdingItsPlace keeps a node in the wave while the task that it has is at work there, whatever else it waits for.
func holdingItsPlace(n node, run task.Run) node {
	switch {
	case !run.IsUnderWay():
	case !n.member.Online && run.Answered():
	case !n.member.Online && !run.Outcome.Started:
		n.status.State, n.marks.Task = fleet.Stranded, ""
	case !n.member.Online:
		n.status.State = fleet.Stranded
	case n.status.HasFailed():
		n.status.State = fleet.Recovering
	case n.status.IsInstalled():
		n.status.State = fleet.Refreshing
	default:
		n.status.State = fleet.Working
	}
	return n
}

// decided returns the node as it is once its action has started, or been put off.
func (r *Rollout) decided(n node, decision wave.Decision) node {
	if n.action == none {
		return n
	}
	if why := decision.Holds(n.member.Name); why != nil {
		return r.putOff(n, *why)
	}
	switch {
	case n.action == closeToPods:
		n.status.Classes, n.marks.Features = nil, false
	case n.action != start:
	case n.status.IsInstalled():
		n.status.State = fleet.Refreshing
	case n.status.Leaving:
		n.status.Condition = task.Removing
	default:
		n.status.Condition, n.canaries = task.Installing, nil
	}
	if n.action == start {
		n.marks.Claim, n.marks.Task = task.Own, n.next.ID
	}
	return n
}

func (r *Rollout) putOff(n node, why fleet.Notice) node {
	if n.status.State == fleet.Waiting || n.status.State == fleet.Working {
		n.status.Notice = why
	}
	// A node that must wait long checks the spec and pulls its images meanwhile.
	waitsLong := why.Reason == v1beta1.ReasonWaitingForWindow || r.Suspended()
	if waitsLong && n.next == r.apply && n.status.State == fleet.Waiting && r.usesPreflight() {
		n.needsPreflightPod = true
		if obstacle := r.preflight.Obstacle(r.Fleet, n.member, spared); obstacle != nil {
			n.status.Condition = *obstacle
		}
	}
	n.action = none
	return n
}
