package revision

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

// Status returns the revision as the CcRuntime's status shows it.
func (r Revision) Status() v1beta1.RevisionStatus {
	status := v1beta1.RevisionStatus{
		Revision: r.Name, Inputs: r.Inputs.Nodes, Payload: r.Payload,
		Time: metav1.NewTime(r.Time), Outcome: r.Outcome, Failure: r.Failure,
	}
	if r.ID != r.Name {
		status.Config = r.ID
	}
	return status
}

// Status lists the revisions, newest first.
func (h History) Status(f *fleet.Fleet) (statuses []v1beta1.RevisionStatus) {
	for _, r := range slices.Backward(h.trimmed(f).Revisions) {
		statuses = append(statuses, r.Status())
	}
	return statuses
}

// withStatus adds what the status still knows, in case the ConfigMap was lost, restored from a backup or refused.
// Otherwise a failed revision would be rolled out again, and a rollback would go past the last good one.
func (h History) withStatus(statuses []v1beta1.RevisionStatus) History {
	h.Revisions = slices.Clone(h.Revisions)
	isBehind := false
	for _, status := range slices.Backward(statuses) {
		id := cmp.Or(status.Config, status.Revision)
		at := h.index(id)
		if at < 0 {
			at = len(h.Revisions)
			h.Revisions = append(h.Revisions, Revision{ID: id, Name: status.Revision, Payload: status.Payload, Outcome: v1beta1.OutcomeUntested})
			isBehind = true
		}
		isBehind = isBehind || status.Time.After(h.Revisions[at].Time)
		h.Revisions[at] = h.Revisions[at].withStatus(status)
	}
	if isBehind {
		slices.SortStableFunc(h.Revisions, func(a, b Revision) int { return a.Time.Compare(b.Time) })
	}
	return h
}

func (r Revision) withStatus(status v1beta1.RevisionStatus) Revision {
	if status.Time.After(r.Time) {
		r.Time = status.Time.UTC()
	}
	r.Inputs.Nodes = cmp.Or(status.Inputs, r.Inputs.Nodes)
	isConclusive := status.Outcome == v1beta1.OutcomeGood || status.Outcome == v1beta1.OutcomeFailed
	knowsMore := r.Outcome == v1beta1.OutcomeUntested || (r.Outcome == v1beta1.OutcomeNotProved && isConclusive)
	if knowsMore && slices.Contains(outcomes, status.Outcome) {
		r.Outcome, r.Failure = status.Outcome, status.Failure
	}
	return r
}
