package machineconfig

import (
	"slices"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/revision"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/task"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

// removals classifies the nodes that are not, or no longer, to have our config, files and labels.
type removals struct {
	*transition
	remove    *task.Task
	mco       mcoWatch
	clearance clearance
}

// classify finds a node's next step.
func (r *removals) classify(n node) node {
	isSomeoneElses := !n.Owned && n.Labels[v1beta1.LabelOwner] != ""
	hasNothingOfOurs := !n.Owned && !n.HasOwnLabel && !r.isExposed(&n)
	// Nothing can be taken from a blocked node that is in no pool, or whose pool keeps our MachineConfig.
	staysAsItIs := r.isInServedPool(&n) || (!n.HasOwnLabel && n.Home == nil)
	switch {
	case isSomeoneElses || hasNothingOfOurs:
		if n.Blocked != nil {
			n.status.Condition = fleet.Blocked.With(*n.Blocked)
		}
	case n.Abandoned:
		n.marks.Claim, n.action = task.Release, returnToHomePool
	case n.Blocked != nil && staysAsItIs:
		n.marks.Claim = task.Own
		n.status.Condition = fleet.Blocked.With(*n.Blocked)
	default:
		n.marks.Claim = task.Own
		n = r.classifyDeselected(n)
	}
	n.progress = n.status.Condition
	return n
}

// isExposed reports whether a node has our config, or its pool may still give it.
func (r *removals) isExposed(n *node) bool { return n.hasOurConfig() || r.takesRetired(n.Pool) }

// isInServedPool reports whether a node's shared pool goes on getting our MachineConfig.
func (r *removals) isInServedPool(n *node) bool {
	return !n.HasOwnLabel && n.Home.TakesAny(r.wanted.roles)
}

// classifyDeselected leaves a node as it is until it is sure that the admin meant it, and its pool may reboot it.
func (r *removals) classifyDeselected(n node) node {
	n.marks.Unselected = n.hasOurConfig() && !withdraws(r.rollback)
	switch wait := r.delay(&n); {
	case wait != nil:
		n.status.Condition = *wait
	case r.isInServedPool(&n):
		n.keepsFiles = true
		return n
	case !n.OffersAny():
		return r.classifyLeaving(n)
	default:
		n.status.Condition, n.action = fleet.Closing, closeToPods
	}
	n.status.Leaving, n.needsOldConfig = true, true
	if n.hasOurConfig() && !r.isInServedPool(&n) {
		n.status.Disruption = fleet.Reboot
		n.status.InTheWay = r.PodsInTheWay(n.Node.Node, n.handlers(r.Fleet)).IfBlocked()
	}
	n.marks.Features = n.isDescribedBy(task.Run{Report: n.Report})
	if n.marks.Features {
		n.status.Classes = n.Offered()
	}
	if n.desired.hasPublished && !n.Report.ProvesItsRevision() {
		// No canary runs here, but the node has the revision all the same.
		n.standing = revision.Trying
	}
	return n
}

// delay returns nil once the removal of a deselected node may begin, and otherwise what it waits for.
func (r *removals) delay(n *node) *fleet.Condition {
	keepsConfig := r.isInServedPool(n)
	if !n.marks.Unselected || (keepsConfig && !n.OffersAny()) {
		return nil
	}
	if wait := r.RemovalDelay(n.Member); wait != nil {
		return wait
	}
	if r.Deleting || keepsConfig || n.Pool == nil {
		return nil
	}
	return r.pauses.holding(n.Pool)
}

// classifyLeaving follows the order of a removal: once the labels are off, wait for
// the pods, take the config away, and remove the files.
func (r *removals) classifyLeaving(n node) node {
	run := task.Stored(r.Fleet, n.Member)
	if run.Removes() {
		run = task.Latest(r.Fleet, n.Member)
	}
	n.status.Leaving, n.status.Report = true, run.Report
	if n.hasOurConfig() {
		n.status.Disruption = fleet.Reboot
	}
	obstacle := r.PodsInTheWay(n.Node.Node, n.handlers(r.Fleet))
	// A node that lost the owner label must be marked again before its config goes, or it would never be cleaned.
	if obstacle == nil && !n.Owned {
		obstacle = &fleet.Closing
	}
	if obstacle != nil {
		n.status.Condition, n.needsOldConfig = *obstacle, true
		return n
	}

	isStillRendered := r.target(n.Pool).isOurs
	isUnsettled := !n.current.exists || !n.MCO.IsIdle()
	switch {
	case n.HasOwnLabel:
		n.status.Condition = fleet.Waiting.Because(v1beta1.ReasonRemoving, "leaving pool "+r.pools.OwnName)
		n.action = leavePool
	case n.Pool.TakesAny(r.published.roles):
		return r.clearance.await(n)
	case r.isExposed(&n), isStillRendered, run.Report != nil && isUnsettled:
		if run.Removes() {
			n.marks.Task = ""
		}
		if r.takesRetired(n.Pool) {
			n.action = loseConfig
		}
		n.status.Condition = r.mco.await(&n, n.Pool, !isStillRendered && n.action != loseConfig)
	default:
		return r.classifyCleaning(n, run)
	}
	return n
}

// classifyCleaning deals with a node that has lost our config. Removing its files restarts nothing.
func (r *removals) classifyCleaning(n node, run task.Run) node {
	neverInstalled := run.Report == nil && n.MCO.IsIdle()
	switch {
	case run.HasCleaned(), !n.Online && neverInstalled:
		n.status, n.marks.Claim = fleet.Status{}, task.Release
	case !n.Online:
		n.status.Condition = r.mco.await(&n, n.Pool, true)
	case run.Task == r.remove.ID && run.Failure != nil:
		n.status.Condition = fleet.Failed.With(*run.Failure)
	default:
		n.status.Condition, n.marks.Task = task.Removing, r.remove.ID
	}
	return n
}

// withHoldersNamed tells the nodes whose shared MachineConfig must stay for another node's sake which node that is.
func (r *removals) withHoldersNamed(nodes []node) []node {
	var holders []string
	for i := range nodes {
		if n := &nodes[i]; n.needsOldConfig && r.takesRetired(n.Home) {
			holders = append(holders, n.Name)
		}
	}
	if len(holders) == 0 {
		return nodes
	}
	waiting := fleet.Waiting.Because(v1beta1.ReasonWaiting, "waiting until "+phrase.Some(holders)+" can also do without the MachineConfig")
	named := slices.Clone(nodes)
	for i := range named {
		if n := &named[i]; n.action == loseConfig && n.status.State == fleet.Waiting {
			n.status.Condition, n.progress = waiting, waiting
		}
	}
	return named
}
