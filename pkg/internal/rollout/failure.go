package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/task"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

// explainFailure makes a problem of a failure that no node's own state shows any more.
func explainFailure(f *fleet.Fleet, p fleet.Proposal) fleet.Proposal {
	switch {
	case p.Problem != nil || f.Deleting:
	case p.Rollback != nil:
		return explainRollback(f, p)
	case p.Hold != nil && !p.AnyNode((*fleet.Status).HasFailed):
		p.Problem = f.HoldNotice(p.Revision, *p.Hold, "No other node is started")
	case p.LostNode != "":
		p.Problem = fleet.Noticef(v1beta1.ReasonNodeLost,
			"%s failed or went down during the change, and was then deleted or given up on, so the rollout has stopped. Find out why; to continue, run %s",
			p.LostNode, f.RetryCommand())
	}
	return p
}

func explainRollback(f *fleet.Fleet, p fleet.Proposal) fleet.Proposal {
	failed, failure := p.Rollback.Failed, p.Rollback.Failed.Failure
	cause := task.CauseIn(f, *failure)
	advice := "try it again with " + f.RetryCommand()
	if failure.Reason == v1beta1.ReasonUpdateHeld {
		cause += ". Only a rollback can stop a shared pool"
		advice += ", or run " + f.ApprovalCommand(failed.Revision)
	}
	p.Problem = fleet.Noticef(v1beta1.ReasonRolledBack, "revision %s failed on %s (%s: %s). %s. Correct the spec, or %s",
		failed.Revision, failure.Node, failure.Reason, cause, rollbackProgress(f, p), advice)

	p.Nodes = slices.Clone(p.Nodes)
	for i := range p.Nodes {
		if n := &p.Nodes[i]; n.Name == failure.Node && !isBehind(n) && !n.HasFailed() {
			undone := fmt.Sprintf("revision %s failed here, and was undone: %s", failed.Revision, cause)
			n.Condition = fleet.Failed.Because(failure.Reason, undone).Lasting(n.Until)
		}
	}
	return p
}

// isBehind reports whether a rollback has yet to finish on a node.
func isBehind(n *fleet.Status) bool {
	return n.Disruption != fleet.NoDisruption || n.Leaving || n.State == fleet.Working
}

// rollbackProgress says how far a rollback has come. What needs a person is told first.
func rollbackProgress(f *fleet.Fleet, p fleet.Proposal) string {
	var behind, waiting, stuck []string
	var whyWaiting, whyStuck string
	for i := range p.Nodes {
		switch n := &p.Nodes[i]; {
		case n.HasFailed(), isBehind(n) && n.Phase().NeedsPerson():
			stuck, whyStuck = append(stuck, n.Name), cmp.Or(whyStuck, n.Reason+": "+n.Message)
		case isBehind(n) && n.Reason == v1beta1.ReasonWaitingForWindow:
			waiting, whyWaiting = append(waiting, n.Name), n.Message
		case isBehind(n):
			behind = append(behind, n.Name)
		}
	}
	subject, verb, done := "Revision "+p.Rollback.Restored, "restored on", "is back"
	if p.Rollback.Restored == "" {
		subject, verb, done = "It", "removed from", "was withdrawn"
	}
	switch {
	case len(stuck) > 0:
		return fmt.Sprintf("%s could not be %s %s (%s)", subject, verb, phrase.Some(stuck), strings.TrimSuffix(whyStuck, task.RetryAdvice(f)))
	case len(waiting) > 0:
		return fmt.Sprintf("%s has yet to be %s %s: it waits %s", subject, verb, phrase.Some(waiting), strings.TrimPrefix(whyWaiting, "waiting "))
	case len(behind) > 0:
		return fmt.Sprintf("%s is being %s %s", subject, verb, phrase.Some(behind))
	default:
		return subject + " " + done
	}
}
