package rollout

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/task"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

// withFailureTold makes a problem of a failure that no node's own state shows any more.
func withFailureTold(f *fleet.Fleet, p fleet.Proposal) fleet.Proposal {
	switch {
	case p.Problem != nil || f.Deleting:
	case p.Rollback != nil:
		return withRollbackTold(f, p)
	case p.LostNode != "":
		p.Problem = fleet.Noticef(v1beta1.ReasonNodeLost,
			"%s failed or went down during the change, and its Node was then deleted, so the rollout has stopped. Find out why; to continue, run %s",
			p.LostNode, f.RetryCommand())
	}
	return p
}

func withRollbackTold(f *fleet.Fleet, p fleet.Proposal) fleet.Proposal {
	failed, failure := p.Rollback.Failed, p.Rollback.Failed.Failure
	cause := strings.TrimSuffix(strings.TrimSuffix(failure.Message, task.RetryAdvice(f)), ".")
	var behind []string
	p.Nodes = slices.Clone(p.Nodes)
	for i := range p.Nodes {
		n := &p.Nodes[i]
		if n.Disruption != fleet.NoDisruption || n.Leaving || n.State == fleet.Working {
			behind = append(behind, n.Name)
		} else if n.Name == failure.Node && !n.HasFailed() {
			n.Condition = fleet.Failed.Because(failure.Reason, fmt.Sprintf("revision %s failed here, and was undone: %s", failed.Revision, cause)).Lasting(n.Until)
		}
	}
	outcome := "Revision " + p.Rollback.Restored + " is back"
	switch {
	case p.Rollback.Restored == "" && len(behind) > 0:
		outcome = "It is being removed from " + phrase.Some(behind)
	case p.Rollback.Restored == "":
		outcome = "It was withdrawn"
	case len(behind) > 0:
		outcome = "Revision " + p.Rollback.Restored + " is being restored on " + phrase.Some(behind)
	}
	p.Problem = fleet.Noticef(v1beta1.ReasonRolledBack, "revision %s failed on %s (%s: %s). %s. Correct the spec, or try it again with %s",
		failed.Revision, failure.Node, failure.Reason, cause, outcome, f.RetryCommand())
	return p
}
