package revision

import (
	"slices"
	"time"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

// This file decides whether a revision must be tried beside the running one, or approved, before any node gets it.

// whileOnTrial returns the choice that keeps the nodes on what they have, and whether the target needs that.
func (c Choice) whileOnTrial(f *fleet.Fleet) (Choice, bool) {
	asked, history := c.Target, c.History
	hasBegun := asked.ID == history.Current || isOnANode(f, asked)
	if hasBegun || !asked.IsUntested() || !history.mustWait(f, asked) {
		return c, false
	}
	waiting := Choice{History: history, Target: history.Find(history.Current), OnTrial: &asked, Update: c.Update}
	if waiting.Target.mustBeUndone(f) {
		waiting.Failed = new(waiting.Target)
	}
	if waiting.Failed != nil || !waiting.Target.hasContent() {
		waiting.Target = history.fallback(f)
	}
	return waiting, waiting.Target.ID != ""
}

func (h History) mustWait(f *fleet.Fleet, r Revision) bool {
	switch {
	case r.TrialFailure(f) != nil:
		return true
	case r.mustBeUndone(f), f.LooksAhead:
		return false
	}
	isUpdated := func(m *fleet.Member) bool { return Replaces(m, r) }
	canTry := func(m *fleet.Member) bool { return isUpdated(m) && h.WhyNotTriedOn(f, m, r) == "" }
	needsTrial := !r.HasPassedItsTrial(f) && f.Any(canTry)
	needsApproval := fleet.AwaitsApproval(f.Runtime, r.Name) && f.Any(isUpdated)
	return needsTrial || needsApproval || h.awaitsFirstNode(f, r)
}

// Replaces reports whether a revision would take the place of another that a selected node serves.
func Replaces(m *fleet.Member, r Revision) bool {
	hasAnother := m.Report != nil && m.Report.Proofs.Revision != r.Name
	if !m.Selected || m.Abandoned || !hasAnother {
		return false
	}
	return len(m.Report.Proofs.BaselineOf(r.Name).Offered) > 0
}

// WhyNotTriedOn is empty if a node that serves another revision can try this one beside it. The text completes "because".
func (h History) WhyNotTriedOn(f *fleet.Fleet, m *fleet.Member, r Revision) string {
	installed := h.SpecOn(f, m)
	switch {
	case !m.Report.OK:
		return "the node's last install has failed"
	case IsGivenAnother(f, m):
		return "the MCO is changing the node already"
	case installed == nil:
		return "the node's revision is no longer on record"
	}
	return r.Spec.WhyNotBeside(*installed)
}

// IsGivenAnother reports whether a MachineConfig takes a node from the revision that it has reported.
func IsGivenAnother(f *fleet.Fleet, m *fleet.Member) bool {
	carried := f.Rendered[m.MCO.Desired].Revision
	return carried != "" && carried != m.Report.Proofs.Revision
}

// SpecOn returns the node spec that a node last reported to have, or nil if that is not known.
func (h History) SpecOn(f *fleet.Fleet, m *fleet.Member) *nodespec.Spec {
	if m.Report == nil {
		return nil
	}
	name := m.Report.Proofs.Revision
	if rendered := f.Rendered[m.MCO.Current]; rendered.Revision == name {
		return rendered.Spec
	}
	return h.newest(func(r Revision) bool { return r.Name == name && r.hasContent() }).Spec
}

// HasPassedItsTrial is false again after a retry.
func (r Revision) HasPassedItsTrial(f *fleet.Fleet) bool { return r.PassedTrial == f.Attempt() }

// TrialFailure is nil unless the revision has failed beside the running one, and nobody has asked to try it again.
func (r Revision) TrialFailure(f *fleet.Fleet) *v1beta1.RevisionFailure {
	if failure := r.activeFailure(f); failure != nil && failure.Reason == v1beta1.ReasonTrialFailed {
		return failure
	}
	return nil
}

// WithEntry notes a revision that no node is being given yet. One that is known already keeps its place and its outcome.
func (h History) WithEntry(r Revision, now time.Time) History {
	if h.index(r.ID) >= 0 {
		return h.Amend(r.ID, func(known *Revision) { known.Inputs = r.Inputs })
	}
	r.Time = now.UTC().Truncate(time.Second)
	h.Revisions = slices.Concat(h.Revisions, []Revision{r.withoutContent()})
	return h
}

// WeighTrial returns the history with what the nodes have shown of a revision behind their next handlers.
// A trial can fail a revision, and never makes it good: the switch may still go wrong.
func (h History) WeighTrial(f *fleet.Fleet, id string, evidence Evidence) History {
	return h.Amend(id, func(r *Revision) {
		isWideEnough := evidence.coversEachKind || f.Approves(r.Name)
		isConclusive := evidence.isOver && evidence.Hold == nil && isWideEnough
		switch {
		case !r.IsUntested() || r.activeFailure(f) != nil:
		case evidence.failure != nil:
			r.Outcome, r.Failure = v1beta1.OutcomeFailed, evidence.failureIn(f)
		case isConclusive:
			r.Outcome, r.Failure, r.PassedTrial = v1beta1.OutcomeUntested, nil, f.Attempt()
		default:
			r.Outcome, r.Failure = v1beta1.OutcomeUntested, nil
		}
	})
}
