package machineconfig

import (
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/revision"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/task"
)

// Our update unit fails if CRI-O or the kubelet does not start with a revision. The MCO then puts the
// old files back and calls the node Degraded, as it does for other causes. Only the node can say which it was.

// mayHaveUndoneUpdate reports whether the MCO has failed to give a running node what is published, in a cluster that has our policy.
func (in *installs) mayHaveUndoneUpdate(n *node) bool {
	isBetweenOurRevisions := n.current.isOurs && !n.current.hasPublished && n.desired.hasPublished
	return in.policy.restarts() && isBetweenOurRevisions && n.MCO.IsDegraded() && n.Online
}

// classifyFailedUpdate ignores the rest of the verify task's answer, which is about the files that the node has gone back to.
func (in *installs) classifyFailedUpdate(n node, run task.Run) node {
	isAnswered := run.Task == in.tasks.verify.ID && run.Answered()
	if !isAnswered || run.Report.Undone == nil || run.Report.Undone.Revision != in.published.Name {
		return in.classifyReboot(n)
	}
	n.progress = fleet.Failed.Because(string(result.RolledBack), run.Report.Undone.Message+". The node undid the update"+task.RetryAdvice(in.Fleet))
	n.standing = revision.Concluded(result.Disproved)
	return n
}
