package machineconfig

import (
	"slices"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/machineconfig"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/placement"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/revision"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/task"
)

// render is what one of the MCO's rendered MachineConfigs holds of ours.
type render struct {
	exists bool
	// revision is that of the node spec inside, whoever wrote it.
	revision string
	// isOurs is true for any revision of ours. The other two are true if it has all of that publication.
	isOurs, hasPublished, hasWanted bool
	// change is what the wanted publication does to a node that runs this render, if the policy has our entries.
	change machineconfig.Change
}

func (r *Rollout) readRenders() map[string]render {
	renders := make(map[string]render, len(r.Rendered))
	for name, content := range r.Rendered {
		renders[name] = render{
			exists: true, revision: content.Revision, isOurs: slices.Contains(r.history.Written, content.Revision),
			hasPublished: content.Contains(r.published.content), hasWanted: content.Contains(r.wanted.content),
			change: content.ChangeTo(r.wanted.content),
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
	// joinPool moves a node that lacks our config into our pool, where it will reboot.
	joinPool
	// takeTurn lets the MCO reboot one more node of our pool.
	takeTurn
	// followToOwnPool and returnToHomePool move a node that has our config to the pool that now serves it.
	followToOwnPool
	returnToHomePool
	// closeToPods takes the class labels off, which is the first step of a removal.
	closeToPods
	// leavePool takes a leaving node out of our pool.
	leavePool
	// loseConfig lets the retired MachineConfig of a leaving node's shared pool be deleted.
	loseConfig
	// verifyAgain replaces the node's verify pod, which restarts nothing.
	verifyAgain
)

// node is one node's classification.
type node struct {
	*placement.Node
	// current is the render that the node runs, and desired the one that the MCO has told it to run.
	current, desired render

	status fleet.Status
	// progress is how far the node has come with what is published, and trial is what that says of the
	// revision. The status shows the same, unless a later change waits for its preflight.
	progress fleet.Condition
	trial    revision.Trial
	canaries []nodepod.Canary
	// dropped are the classes that the node offers, and that the wanted publication lacks.
	dropped []string
	marks   task.Marks
	action  action
	// pod is the one that verifyAgain replaces.
	pod *fleet.Pod
	// awaitsPublication is true if nothing but the gate keeps the wanted publication from the node.
	awaitsPublication bool
	// needsPreflightPod is true while the preflight DaemonSet must stay for this node's sake.
	needsPreflightPod bool
	// needsPull is true while the kubelet should pull the images for the node's boot unit.
	needsPull bool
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
		n.progress = n.status.Condition
	}
	if n.Wanted || (!n.status.Leaving && !n.HasOwnLabel && n.Home.TakesAny(r.wanted.roles)) {
		n.status.Disruption, n.status.RebootCause = r.foresee(&n)
	}
	if n.Abandoned && !n.status.IsInstalled() {
		n.status.State, n.progress.State, n.needsOldConfig = fleet.Untouched, fleet.Untouched, false
		n.status.Disruption = fleet.NoDisruption
	}
	n.status.Pool, _ = r.place.Destination(n.Node)
	return n
}

// patch writes the node's marks, and its membership of our pool.
func (r *Rollout) patch(n *node) fleet.NodePatch {
	patch := n.marks.Patch(r.Fleet, n.Member, &n.status)
	if n.needsPull {
		patch.SetLabel(v1beta1.LabelPull, r.Owner)
	} else if n.HasLabelValue(v1beta1.LabelPull, r.Owner) {
		patch.DropLabels(v1beta1.LabelPull)
	}
	ownLabel := r.pools.OwnLabel()
	switch {
	case n.HasOwnLabel && !n.Home.IsWorker():
		// In two custom pools the node would be managed by neither.
		patch.DropLabels(ownLabel)
	case n.action == joinPool, n.action == followToOwnPool, r.isInPoolWithoutLabel(n):
		patch.SetLabel(ownLabel, "")
		patch.SetLabel(v1beta1.LabelOwner, r.Owner)
	case (n.action == leavePool || n.action == returnToHomePool) && (n.Abandoned || !r.hasForeignSelector()):
		patch.DropLabels(ownLabel)
	}
	return patch
}
