package revision

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
)

// Status returns the revision as the CcRuntime's status shows it.
func (r Revision) Status() v1beta1.RevisionStatus {
	status := v1beta1.RevisionStatus{Revision: r.Name, Payload: r.Payload, Time: metav1.NewTime(r.Time), Outcome: r.Outcome, Failure: r.Failure}
	if r.ID != r.Name {
		status.Config = r.ID
	}
	return status
}

// Status lists the revisions, newest first.
func (h History) Status() (statuses []v1beta1.RevisionStatus) {
	for _, r := range slices.Backward(h.trimmed().Revisions) {
		statuses = append(statuses, r.Status())
	}
	return statuses
}

// withStatus adds what the status still knows, in case the ConfigMap was lost,
// restored from a backup or refused: a failure that is forgotten would be rolled out again.
func (h History) withStatus(statuses []v1beta1.RevisionStatus) History {
	for _, status := range statuses {
		id := cmp.Or(status.Config, status.Revision)
		if h.index(id) < 0 {
			h = h.WithEarlier(Revision{ID: id, Name: status.Revision, Payload: status.Payload, Time: status.Time.UTC(), Outcome: v1beta1.OutcomeUntested})
		}
		h = h.Amend(id, func(r *Revision) {
			if r.Outcome == v1beta1.OutcomeUntested && slices.Contains(outcomes, status.Outcome) {
				r.Outcome, r.Failure = status.Outcome, status.Failure
			}
		})
	}
	return h
}
