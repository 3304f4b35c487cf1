package trial

import (
	"cmp"
	"slices"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/task"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

// Amend adds the trial's writes to an install method's proposal, and says how the trial stands.
func (t *Trial) Amend(p fleet.Proposal) fleet.Proposal {
	patchOf := make(map[string]int, len(p.Patches))
	for i, patch := range p.Patches {
		patchOf[patch.Node.Name] = i
	}
	for _, n := range t.nodes {
		status := p.Node(n.Name)
		if status != nil && status.Report != nil && status.Report.Proofs.Revision == n.label {
			// The node has switched, and its own report has taken the verdicts over.
			n.label, n.record, n.canaries = "", nil, nil
		}
		if status != nil && n.record != nil {
			status.Staged = &n.record.Staged
		}
		p.Canaries = append(p.Canaries, n.canaries...)
		if !t.HasPassed(n.condition.Until) {
			p.Until = fleet.Earliest(p.Until, n.condition.Until)
		}
		if at, isPatched := patchOf[n.Name]; isPatched {
			p.Patches[at] = n.marked(p.Patches[at])
		} else if patch := n.marked(fleet.NodePatch{Node: n.Node}); !patch.IsEmpty() {
			p.Patches = append(p.Patches, patch)
		}
	}
	p.Trial = t.summary()
	if p.Trial != nil {
		p.StagedClasses = t.stagedClasses()
	}
	if t.choice.OnTrial != nil {
		p = t.withNodesWaiting(p)
	}
	return p
}

// marked returns a patch that also gives the node its label and its record.
func (n node) marked(patch fleet.NodePatch) fleet.NodePatch {
	if n.label == "" {
		patch.DropLabels(v1beta1.LabelNext)
	} else {
		patch.SetLabel(v1beta1.LabelNext, n.label)
	}
	switch {
	case n.record == nil && n.StoredTrial.Present:
		patch.DropAnnotation(v1beta1.AnnotationTrial)
	case n.record != nil && n.record != n.Trial:
		patch.SetAnnotation(v1beta1.AnnotationTrial, n.record.Encode())
	}
	return patch
}

// stagedClasses are those that people may try their own pods with, once some node has staged the revision.
func (t *Trial) stagedClasses() []resolve.Class {
	if !slices.ContainsFunc(t.nodes, func(n node) bool { return n.Trial.IsOf(t.next.Name) }) {
		return nil
	}
	return t.next.Classes
}

// summary is nil unless the revision would update some node.
func (t *Trial) summary() *v1beta1.TrialStatus {
	status := v1beta1.TrialStatus{Revision: t.next.Name}
	for i := range t.nodes {
		switch n := &t.nodes[i]; {
		case n.record != nil:
			status.Nodes++
			status.Staged++
			if n.hasPassed() || !n.tries {
				status.Tried++
			}
		case n.tries:
			status.Nodes++
		case n.whyNot != "":
			status.Skipped++
			status.SkippedBecause = cmp.Or(status.SkippedBecause, n.whyNot)
		}
	}
	if status.Nodes+status.Skipped == 0 {
		return nil
	}
	for _, class := range t.stagedClasses() {
		status.RuntimeClasses = append(status.RuntimeClasses, class.Name+nodespec.NextSuffix)
	}
	return &status
}

// withNodesWaiting tells of the revision on trial, in place of the one that the nodes keep meanwhile.
func (t *Trial) withNodesWaiting(p fleet.Proposal) fleet.Proposal {
	p.Revision, p.PayloadPin = t.choice.Target.Name, t.choice.Target.Pin()
	p.Rollback, p.Hold, p.LostNode = nil, nil, ""
	isBusy := slices.ContainsFunc(t.nodes, func(n node) bool {
		condition := t.conditionOf(n.Name)
		return condition.Reason == v1beta1.ReasonPreflight || condition.HasFailed()
	})
	problem := t.problem(isBusy)
	p.Problem = cmp.Or(p.Problem, problem)
	if t.next.ID == "" {
		return p
	}
	if len(p.Nodes) == 0 {
		p.Warnings = append(slices.Clip(p.Warnings),
			"revision "+t.next.Name+" has no node to be tried on. The first node gets revision "+p.Revision+", which has worked, and is then updated")
	}
	for i := range p.Nodes {
		status := &p.Nodes[i]
		// The new revision may be the cure for an earlier failure, so that is told only if the trial stands still.
		mayBeCured := status.HasFailed() && problem == nil
		isWaiting := status.State == fleet.Waiting && t.node(status.Name) != nil
		showsTrial := status.IsInstalled() || mayBeCured || isWaiting
		if status.Leaving || !showsTrial {
			continue
		}
		status.Condition = t.conditionOf(status.Name).Lasting(status.Until)
		if problem != nil && status.State == fleet.Waiting {
			status.Message = "keeps its revision for now"
		}
	}
	return p
}

// AwaitingOthers is the condition of a node that has no part in the trial that it waits for.
var AwaitingOthers = fleet.Waiting.Because(v1beta1.ReasonWaiting, "waiting for other nodes to try the change")

func (t *Trial) conditionOf(name string) fleet.Condition {
	n := t.node(name)
	if t.preflight != nil && n != nil && n.label == "" {
		if obstacle := t.preflight.Obstacle(t.Fleet, n.Member, spared); obstacle != nil {
			return *obstacle
		}
	}
	if n == nil || !n.tries {
		return AwaitingOthers
	}
	return n.condition
}

// problem is nil while the trial needs nobody. isBusy is true while a node checks the revision, or has refused it.
func (t *Trial) problem(isBusy bool) *fleet.Notice {
	next := t.History().Find(t.choice.OnTrial.ID)
	summary := t.summary()
	hasNoTrial := summary != nil && summary.Nodes == 0
	switch failure := next.TrialFailure(t.Fleet); {
	case failure != nil:
		return fleet.Noticef(v1beta1.ReasonTrialFailed,
			"revision %s failed its trial on %s (%s). No node was switched to it. Correct the spec, or try it again with %s",
			next.Name, failure.Node, task.CauseIn(t.Fleet, *failure), t.RetryCommand())
	case t.evidence.Hold != nil:
		return t.HoldNotice(next.Name, *t.evidence.Hold, "No node is switched")
	case !fleet.AwaitsApproval(t.Runtime, next.Name):
		return nil
	case hasNoTrial && !isBusy:
		return fleet.Noticef(v1beta1.ReasonAwaitingApproval, "revision %s cannot be tried beside the running one, because %s. To give it to one node first, run %s",
			next.Name, summary.SkippedBecause, t.ApprovalCommand(next.Name))
	case next.HasPassedItsTrial(t.Fleet) && summary != nil && summary.Tried > 0:
		return fleet.Noticef(v1beta1.ReasonAwaitingApproval, "revision %s has been tried on %s. Try your own pods with the RuntimeClass %s. To switch to it, run %s",
			next.Name, phrase.Count(summary.Tried, "node"), phrase.Some(summary.RuntimeClasses), t.ApprovalCommand(next.Name))
	default:
		return nil
	}
}
