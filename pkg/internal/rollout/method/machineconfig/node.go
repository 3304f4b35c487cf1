package machineconfig

import (
	"slices"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/placement"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/task"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/wave"
)

// render is what one of the MCO's rendered MachineConfigs holds of ours.
type render struct {
	exists bool
	// revision is that of the node spec inside, whoever wrote it.
	revision string
	// isOurs is true for any revision of ours. The other two are true if it has all of that publication.
	isOurs, hasPublished, hasWanted bool
}

func (r *Rollout) readRenders() map[string]render {
	renders := make(map[string]render, len(r.Rendered))
	for name, content := range r.Rendered {
		renders[name] = render{
			exists: true, revision: content.Revision, isOurs: slices.Contains(r.history.Written, content.Revision),
			hasPublished: content.Contains(r.published.content), hasWanted: content.Contains(r.wanted.content),
		}
	}
	return renders
}

// target is the render that a pool, which may be nil, is taking its nodes to.
func (r *Rollout) target(pool *placement.Pool) render { return r.renders[pool.Target()] }

// action is what a node needs next.
type action int

const (
	none action = iota
	// joinPool and leavePool move the node into or out of our pool.
	joinPool
	leavePool
	// loseConfig lets the retired MachineConfig of the node's shared pool be deleted.
	loseConfig
	// awaitPublication is a node's part in publishing, which concerns whole pools.
	awaitPublication
	// verifyAgain replaces the node's verify pod.
	verifyAgain
)

// reboots is true of the actions on one node that may reboot it, and so pass the gate.
func (a action) reboots() bool { return a == joinPool || a == leavePool || a == loseConfig }

// node is one node's classification.
type node struct {
	*placement.Node
	// current is the render that the node runs, and desired the one that the MCO has told it to run.
	current, desired render

	status fleet.Status
	marks  task.Marks
	action action
	// pod is the one that verifyAgain replaces.
	pod *fleet.Pod
	// needsPreflightPod is true while the preflight DaemonSet must stay for this node's sake.
	needsPreflightPod bool
	// needsOldConfig is true while the node still uses a MachineConfig that we want to delete.
	needsOldConfig bool
	// keepsFiles is true for an unselected node that its shared pool gives our MachineConfig all the same.
	keepsFiles bool
}

func (r *Rollout) newNode(placed *placement.Node) node {
	n := node{Node: placed, current: r.renders[placed.MCO.Current], desired: r.renders[placed.MCO.Desired]}
	n.status = fleet.Status{Name: n.Name, Report: n.Report}
	if n.Owned {
		n.marks = task.Marks{Claim: task.Own, Task: n.Task}
	}
	return n
}

// hasOurConfig reports whether the node runs a revision of ours, or is about to.
func (n *node) hasOurConfig() bool { return n.current.isOurs || n.desired.isOurs }

func (r *Rollout) classify(n node) node {
	if n.Wanted {
		n = r.classifySelected(n)
	} else {
		n = r.classifyUnselected(n)
	}
	if n.Abandoned && !n.status.IsInstalled() {
		n.status.State, n.needsOldConfig = fleet.Untouched, false
	}
	n.status.Pool, _ = r.place.Destination(n.Node)
	return n
}

// decided returns the node as it is once its action has started, or been put off.
func (n node) decided(decision wave.Decision) node {
	why := decision.Holds(n.Name)
	if n.action == awaitPublication {
		why = decision.Holds(publishing)
	}
	if why == nil {
		return n
	}
	n.needsOldConfig = n.needsOldConfig || n.action == loseConfig
	if n.action = none; n.status.State == fleet.Waiting || n.status.State == fleet.Working {
		n.status.Condition = fleet.Waiting.With(*why)
	}
	return n
}

// patch writes the node's marks, and its membership of our pool.
func (r *Rollout) patch(n *node) fleet.NodePatch {
	patch := n.marks.Patch(r.Fleet, n.Member, &n.status)
	ownLabel := r.pools.OwnLabel()
	switch {
	case n.HasOwnLabel && !n.Home.IsWorker():
		// In two custom pools the node would be managed by neither.
		patch.DropLabels(ownLabel)
	case n.action == joinPool, r.isInPoolWithoutLabel(n):
		patch.SetLabel(ownLabel, "")
		patch.SetLabel(v1beta1.LabelOwner, r.Owner)
	case n.action == leavePool && (n.Abandoned || !r.hasForeignSelector()):
		patch.DropLabels(ownLabel)
	}
	return patch
}
