package machineconfig

import (
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/placement"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/revision"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/task"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

// classifyUnselected deals with a node that is not, or no longer, to have our config, files and labels.
func (r *Rollout) classifyUnselected(n node) node {
	exposed := n.hasOurConfig() || r.takesRetired(n.Pool)
	someoneElses := !n.Owned && n.Labels[v1beta1.LabelOwner] != ""
	if someoneElses || (!n.Owned && !n.HasOwnLabel && !exposed) {
		if n.Blocked != nil {
			n.status.Condition = fleet.Blocked.With(*n.Blocked)
		}
		return n
	}
	if n.Abandoned {
		n.marks.Claim, n.action = task.Release, returnToHomePool
		return n
	}
	n.marks.Claim = task.Own
	inServedPool := !n.HasOwnLabel && n.Home.TakesAny(r.wanted.roles)
	switch {
	case n.Blocked != nil && !n.HasOwnLabel && (inServedPool || n.Home == nil):
		n.status.Condition = fleet.Blocked.With(*n.Blocked)
	default:
		return r.classifyDeselected(n, exposed, inServedPool)
	}
	return n
}

// classifyDeselected leaves a node as it is until it is sure that the admin meant it, and its pool may reboot it.
func (r *Rollout) classifyDeselected(n node, exposed, inServedPool bool) node {
	n.marks.Unselected = n.hasOurConfig() && !r.isWithdrawn()
	var wait *fleet.Condition
	if n.marks.Unselected && (!inServedPool || n.HasClassLabel()) {
		wait = r.RemovalDelay(n.Member)
		if paused := r.pausingPool(n.Pool); wait == nil && paused != "" && !r.Deleting && !inServedPool {
			wait = new(pausedBy(paused))
		}
	}
	switch {
	case wait == nil && inServedPool:
		n.keepsFiles = true
		return n
	case wait == nil && !n.HasClassLabel():
		return r.classifyLeaving(n, exposed)
	case wait == nil:
		n.status.Condition, n.action = fleet.Closing, closeToPods
	default:
		n.status.Condition = *wait
	}
	n.status.Leaving, n.needsOldConfig = true, true
	if n.hasOurConfig() && !inServedPool {
		n.status.Disruption, n.status.InTheWay = fleet.Reboot, r.PodsInTheWay(n.Node.Node, r.handlers(&n)).IfBlocked()
	}
	if n.marks.Features = n.isDescribedBy(task.Run{Report: n.Report}); n.marks.Features {
		n.status.Classes = n.ClassLabels()
	}
	if n.desired.hasPublished && !n.Report.ProvesItsRevision() {
		// No canary runs here, but the node has the revision all the same.
		n.trial = revision.Trying
	}
	return n
}

// withHoldersNamed tells the nodes whose shared MachineConfig must stay for another node's sake which node that is.
func (r *Rollout) withHoldersNamed(nodes []node) []node {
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

// classifyLeaving follows the order of a removal: once the labels are off, wait for
// the pods, take the config away, and remove the files.
func (r *Rollout) classifyLeaving(n node, exposed bool) node {
	run := task.Stored(r.Fleet, n.Member)
	if run.Removes() {
		run = task.Latest(r.Fleet, n.Member)
	}
	n.status.Leaving, n.status.Report = true, run.Report
	if n.hasOurConfig() {
		n.status.Disruption = fleet.Reboot
	}
	obstacle := r.PodsInTheWay(n.Node.Node, r.handlers(&n))
	// A node that lost the owner label must be marked again before its config goes, or it would never be cleaned.
	if obstacle == nil && !n.Owned {
		obstacle = &fleet.Closing
	}
	if obstacle != nil {
		n.status.Condition, n.needsOldConfig = *obstacle, true
		return n
	}

	stillRendered := r.target(n.Pool).isOurs
	switch {
	case n.HasOwnLabel:
		n.status.Condition, n.action = fleet.Waiting.Because(v1beta1.ReasonRemoving, "leaving pool "+r.pools.OwnName), leavePool
	case n.Pool.TakesAny(r.published.roles):
		return r.awaitOthers(n)
	case exposed || stillRendered || (run.Report != nil && (!n.current.exists || !n.MCO.IsIdle())):
		if run.Removes() {
			n.marks.Task = ""
		}
		if r.takesRetired(n.Pool) {
			n.action = loseConfig
		}
		n.status.Condition = r.awaitMCO(&n, n.Pool, !stillRendered && n.action != loseConfig)
	default:
		return r.classifyCleaning(n, run)
	}
	return n
}

// classifyCleaning deals with a node that has lost our config. Removing its files restarts nothing.
func (r *Rollout) classifyCleaning(n node, run task.Run) node {
	switch {
	case run.HasCleaned(), !n.Online && run.Report == nil && n.MCO.IsIdle():
		n.status, n.marks.Claim = fleet.Status{}, task.Release
	case !n.Online:
		n.status.Condition = r.awaitMCO(&n, n.Pool, true)
	case run.Task == r.remove.ID && run.Failure != nil:
		n.status.Condition = fleet.Failed.With(*run.Failure)
	default:
		n.status.Condition, n.marks.Task = task.Removing, r.remove.ID
	}
	return n
}

// takesRetired reports whether a pool still renders a MachineConfig that we want to delete.
func (r *Rollout) takesRetired(pool *placement.Pool) bool {
	return slices.ContainsFunc(r.retired, func(config *mcfgv1.MachineConfig) bool { return pool.Takes(config.Labels[names.RoleLabel]) })
}
