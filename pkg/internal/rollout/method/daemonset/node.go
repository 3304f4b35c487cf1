package daemonset

import (
	"cmp"
	"slices"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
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
	// closeDropped takes off the labels of the classes that an update drops, which is the first step of that update.
	closeDropped
	// stopNewPods does the same on a node that has to wait until their pods have gone.
	stopNewPods
	// closeToPods takes the class labels off, which is the first step of a removal.
	closeToPods
)

// node is one node's classification.
type node struct {
	member *fleet.Member
	// target is the ID of the revision that the node should have. It is empty unless the node is selected and can be served.
	target string
	// dropped are the classes that the node offers, and that its target lacks.
	dropped  []string
	status   fleet.Status
	standing revision.Standing
	marks    task.Marks
	canaries []nodepod.Canary

	action action
	rank   wave.Rank
	// next is the task to start, and pod is that of the task that the node has.
	next *task.Task
	pod  *fleet.Pod
	// failedChange is the change whose wave the node halts, if its state is a failure.
	failedChange string
	// losesHandlers is true if the node's next task takes handlers away.
	losesHandlers bool
	// hasTrial is true if the node tries its target before it gets it, and so needs no preflight.
	hasTrial bool
	// needsPreflightPod is true while the preflight DaemonSet must stay for this node's sake.
	needsPreflightPod bool
}

// change names what is rolled out to the node: its target, or the removal.
func (n *node) change() string { return cmp.Or(n.target, string(result.Remove)) }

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

func (c classifier) classify(m *fleet.Member) node {
	var obstacle *fleet.Condition
	if m.Selected && !c.Deleting {
		obstacle = c.obstacleOn(m)
		if obstacle == nil {
			return c.classifySelected(m)
		}
	}
	if m.Owned {
		return c.classifyLeaving(m)
	}
	n := newNode(m, task.Run{})
	if obstacle != nil && !m.Abandoned {
		n.status.Condition = *obstacle
	}
	return n
}

// obstacleOn returns nil if our installer may run on a selected node.
func (c classifier) obstacleOn(m *fleet.Member) *fleet.Condition {
	if why := c.Ineligible(m); why != nil {
		return new(fleet.Blocked.With(*why))
	}
	if m.Owned {
		return nil
	}
	return c.TaintInTheWay(m.Node)
}

// follow classifies a node that has the task that it should have, and has not succeeded at it yet.
func follow(f *fleet.Fleet, n node, run task.Run, working fleet.Condition) node {
	n.failedChange, n.standing = n.change(), revision.Trying
	switch {
	case run.Failure != nil && run.Answered() && concernsNodeAlone(run.Report):
		n.status.Condition, n.standing = fleet.Blocked.With(*run.Failure), revision.Standing{}
	case run.Failure != nil && run.IsUnderWay():
		n.status.Condition = fleet.Recovering.With(*run.Failure)
	case run.Failure != nil:
		n.status.Condition = fleet.Failed.With(*run.Failure).Lasting(run.Until)
	case !n.member.Online:
		return followOffline(f, n, run, working)
	case run.Outcome.Result != nil:
		n.status.Condition = fleet.Working.Because(v1beta1.ReasonVerifying, "waiting for the kubelet to list the new handlers").Lasting(run.Until)
	default:
		n.status.Condition = working
	}
	if run.BlamesRevision() {
		n.standing = revision.Concluded(result.Disproved)
	}
	return n
}

// followOffline deals with a node that is not Ready in the middle of a change.
func followOffline(f *fleet.Fleet, n node, run task.Run, working fleet.Condition) node {
	if !run.Outcome.Started && !run.Answered() {
		// Its task is taken back, or it would start out of turn when it returns.
		n.status.Condition, n.marks.Task = fleet.Stranded.With(fleet.NotReady), ""
		return n
	}
	// We may be the cause, so no other node takes its place.
	lost, deadline := f.OfflineFor(n.member.Node, task.KubeletGrace)
	if lost {
		n.status.Condition = fleet.Recovering.Because(v1beta1.ReasonNodeOffline, "not Ready since the installer started")
		n.standing = revision.Concluded(result.Disproved)
	} else {
		n.status.Condition = fleet.Working.Because(working.Reason, "not Ready while the installer runs").Lasting(deadline)
		n.standing = revision.Down
	}
	return n
}

// moveOn classifies a node that needs another task than the one that it has. obstacle may be nil.
func moveOn(n node, run task.Run, next *task.Task, obstacle *fleet.Condition) node {
	switch {
	case !n.member.Online:
		n.status.Condition = fleet.Offline.With(fleet.NotReady)
	case obstacle != nil:
		n.status.Condition = *obstacle
	case hasOldPodOf(n.member, next):
		n.status.Condition = fleet.Waiting.Because(v1beta1.ReasonWaiting, "waiting for the pod of an earlier task to be deleted")
	default:
		n.status.State, n.action, n.next = fleet.Waiting, start, next
	}
	return holdingItsPlace(n, run)
}

// hasOldPodOf reports whether the node still has a pod from the last time that it had a task.
// Its result would be taken for the answer to that task, though another may have changed the host since.
func hasOldPodOf(m *fleet.Member, next *task.Task) bool {
	return m.Task != next.Label && slices.ContainsFunc(m.Pods, func(pod *fleet.Pod) bool {
		return pod.Task == next.Label && pod.Outcome.Result != nil && !pod.Deleting
	})
}

// holdingItsPlace keeps a node in the wave while the task that it has is at work there, whatever else it waits for.
func holdingItsPlace(n node, run task.Run) node {
	switch {
	case !n.member.Online && runsEarlierTask(n.member):
		n.status.State = fleet.Stranded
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

// runsEarlierTask reports whether the node began a task after it had been given another, and has yet to be told to stop.
func runsEarlierTask(m *fleet.Member) bool {
	return slices.ContainsFunc(m.Pods, func(pod *fleet.Pod) bool {
		action := nodepod.ActionOf(pod.Task)
		isAtWork := pod.Outcome.Started && pod.Outcome.Result == nil && !pod.Deleting
		changesHost := action == result.Apply || action == result.Remove
		return changesHost && pod.Task != m.Task && isAtWork
	})
}

// decided returns the node as it is once its action has started, or been put off.
func (c classifier) decided(n node, decision wave.Decision) node {
	if why := decision.Holds(n.member.Name); why != nil {
		return c.putOff(n, *why)
	}
	if !decision.Admits(n.member.Name) {
		return n
	}
	if n.action == closeDropped {
		n.status.Notice = fleet.ClosingDropped.Notice
	}
	switch {
	case n.action == closeDropped, n.action == stopNewPods:
		n.status.Classes = slices.DeleteFunc(slices.Clone(n.status.Classes), func(class string) bool { return slices.Contains(n.dropped, class) })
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
		n.marks.Claim, n.marks.Task = task.Own, n.next.Label
	}
	return n
}

func (c classifier) putOff(n node, why fleet.Notice) node {
	if n.status.State.IsInProgress() {
		n.status.Notice = why
	}
	// A node that must wait long checks the spec and pulls its images meanwhile.
	waitsLong := why.Reason == v1beta1.ReasonWaitingForWindow || c.Suspended()
	awaitsItsTarget := n.target != "" && n.next != nil && n.status.State == fleet.Waiting
	// A preflight would pull the payload, which a baked node can do without.
	mayBeBaked := awaitsItsTarget && n.next.FromTree && n.member.Report == nil && len(n.member.Handlers) > 0
	isUnchecked := !n.hasTrial && !mayBeBaked && c.usesPreflight()
	if waitsLong && awaitsItsTarget && isUnchecked {
		n.needsPreflightPod = true
		if obstacle := c.preflight.Obstacle(c.Fleet, n.member, spared); obstacle != nil {
			n.status.Condition = *obstacle
		}
	}
	n.action = none
	return n
}
