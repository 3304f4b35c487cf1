package machineconfig

import (
	"slices"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/placement"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/revision"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/task"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/trial"
)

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

func (a action) leavesOwnPool() bool { return a == leavePool || a == returnToHomePool }

// facts are what is known of a node before it is classified.
type facts struct {
	*placement.Node
	// current is the render that the node runs, and desired the one that the MCO has told it to run.
	current, desired render
	// cost is what the wanted publication would do to the node.
	cost cost
	// lostHandlers are those that a wanted node has, and that the wanted publication would take away.
	lostHandlers []string
	// part is nil unless the node tries the wanted publication before it gets it, and so needs no preflight.
	part *trial.Part
	// obstacle is nil if a wanted node may be rebooted into the wanted publication, and otherwise says why not.
	obstacle *fleet.Condition
}

// node is one node's classification.
type node struct {
	facts

	status fleet.Status
	// progress is how far the node has come with what is published, and standing is what that says of the
	// revision. The status shows the same, unless a later change waits for its preflight.
	progress fleet.Condition
	standing revision.Standing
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

// readNodes returns each node with its facts, and with the marks that it has now.
func readNodes(t *transition, preflight *task.Task, tried *trial.Trial) []node {
	nodes := make([]node, len(t.place.Nodes))
	for i := range nodes {
		n := &nodes[i]
		n.facts = readFacts(t, preflight, tried, &t.place.Nodes[i])
		n.status = fleet.Status{Name: n.Name, Report: n.Report}
		if n.Owned {
			n.marks = task.Marks{Claim: task.Own, Task: n.Task}
		}
	}
	return nodes
}

func readFacts(t *transition, preflight *task.Task, tried *trial.Trial, placed *placement.Node) facts {
	n := facts{Node: placed, current: t.renders[placed.MCO.Current], desired: t.renders[placed.MCO.Desired]}
	n.cost = costTo(t, &n)
	if !n.Wanted {
		return n
	}
	if t.changesRevision() {
		n.lostHandlers = slices.DeleteFunc(n.handlers(t.Fleet), func(handler string) bool { return !t.wanted.Lacks(handler) })
	}
	n.part = tried.PartOf(n.Name, t.wanted.Revision)
	n.obstacle = obstacleOn(t, preflight, &n)
	return n
}

func (n *node) isDropped(class string) bool { return slices.Contains(n.dropped, class) }

// hasOurConfig reports whether the node runs a revision of ours, or is about to.
func (n *facts) hasOurConfig() bool { return n.current.isOurs || n.desired.isOurs }

func (n *facts) isVerifiable() bool { return n.current.hasPublished && n.MCO.IsIdle() && n.Online }

// hasBootedWithEarlierConfig is true of a new node that its pool has yet to take to what is published.
func (n *facts) hasBootedWithEarlierConfig() bool {
	return n.IsNew && n.current.isOurs && !n.current.hasPublished && n.MCO.IsIdle() && n.Online
}

// awaitsTurn reports whether the MCO would reboot the node if our pool ran.
func (n *facts) awaitsTurn() bool {
	return n.HasOwnLabel && n.Home.IsWorker() && !n.desired.hasPublished
}

// isAvailable reports whether the MCO could start on the node.
func (n *facts) isAvailable() bool {
	// It gives a degraded node any config but the one that it failed at.
	failedAtAnother := n.MCO.IsDegraded() && !n.desired.hasPublished
	return n.Online && (n.MCO.IsIdle() || failedAtAnother)
}

// handlers are those that pods on the node may be using. Its MachineConfig names them even if its report is lost.
func (n *facts) handlers(f *fleet.Fleet) []string {
	var handlers []string
	if n.Report != nil {
		handlers = task.Run{Report: n.Report}.Handlers(f)
	}
	if spec := f.Rendered[n.MCO.Current].Spec; n.current.isOurs && spec != nil {
		for _, class := range spec.Classes {
			handlers = append(handlers, class.Name)
		}
	}
	return handlers
}

// isDescribedBy reports whether a run's report is about what the node has now, and will go on having.
func (n *facts) isDescribedBy(run task.Run) bool {
	switch {
	case run.Report == nil || !n.current.exists:
		return run.Report != nil
	case n.desired.exists && n.desired.revision != n.current.revision:
		return false
	default:
		// An install that failed at boot leaves the earlier revision's files, and the classes that still work with them.
		failedAtBoot := !run.Report.OK && run.Outcome.Result != nil
		return n.current.revision == run.Report.Revision || failedAtBoot
	}
}

// withDestination adds to a classified node the pool that it ends up in, and what getting there costs.
func withDestination(t *transition, n node) node {
	isBystander := !n.status.Leaving && !n.HasOwnLabel && n.Home.TakesAny(t.wanted.roles)
	if n.Wanted || isBystander {
		n.status.Disruption, n.status.RebootCause = n.cost.disruption, n.cost.rebootCause
	}
	if n.Abandoned && !n.status.IsInstalled() {
		n.status.State, n.progress.State = fleet.Untouched, fleet.Untouched
		n.status.Disruption = fleet.NoDisruption
		n.needsOldConfig = false
	}
	n.status.Pool, _ = t.place.Destination(n.Node)
	return n
}

// patch writes the node's marks, and its membership of our pool.
func (n *node) patch(f *fleet.Fleet, pool ownPool) fleet.NodePatch {
	patch := n.marks.Patch(f, n.Member, &n.status)
	if n.needsPull {
		patch.SetLabel(v1beta1.LabelPull, f.Owner)
	} else if n.HasLabelValue(v1beta1.LabelPull, f.Owner) {
		patch.DropLabels(v1beta1.LabelPull)
	}
	ownLabel := pool.pools.OwnLabel()
	switch {
	case n.HasOwnLabel && !n.Home.IsWorker():
		// In two custom pools the node would be managed by neither.
		patch.DropLabels(ownLabel)
	case n.action == joinPool, n.action == followToOwnPool, pool.holdsWithoutLabel(n):
		patch.SetLabel(ownLabel, "")
		patch.SetLabel(v1beta1.LabelOwner, f.Owner)
	case n.action.leavesOwnPool() && (n.Abandoned || !pool.hasForeignSelector):
		patch.DropLabels(ownLabel)
	}
	return patch
}
