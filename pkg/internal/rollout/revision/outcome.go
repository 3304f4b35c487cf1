package revision

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

// DownNode is a node that was not Ready, under a change, when it was last seen.
type DownNode struct {
	Name string    `json:"name"`
	UID  types.UID `json:"uid"`
	// Revision and Attempt say what it was being given. It is forgotten when either changes.
	Revision string `json:"revision"`
	Attempt  string `json:"attempt"`
}

func (n DownNode) isGone(f *fleet.Fleet) bool {
	m := f.Member(n.Name)
	return m == nil || m.UID != n.UID
}

// isLost reports whether nobody waits for the node any more, although it never came back.
func (n DownNode) isLost(f *fleet.Fleet) bool {
	return n.isGone(f) || (f.Abandons(n.Name) && !f.Member(n.Name).Online)
}

const lostMessage = "it was not Ready while the change was under way, and was then deleted or given up on"

// Weigh returns the history with what the evidence says about the current revision.
func (h History) Weigh(f *fleet.Fleet, evidence Evidence) History {
	attempt, isUntested := f.Attempt(), h.Find(h.Current).IsUntested()
	h.Down = slices.DeleteFunc(slices.Clone(h.Down), func(n DownNode) bool {
		isOutdated := n.Revision != h.Current || n.Attempt != attempt
		// Giving up on a node clears only a revision that has worked elsewhere. Any other might take the next node down too.
		isExcused := f.Abandons(n.Name) && !isUntested
		return isOutdated || isExcused || !n.isLost(f)
	})
	if evidence.failure == nil && len(h.Down) > 0 && isUntested {
		evidence.failure = &v1beta1.RevisionFailure{Node: h.Down[0].Name, Reason: v1beta1.ReasonNodeLost, Message: lostMessage}
	}
	for _, m := range evidence.down {
		h.Down = append(h.Down, DownNode{m.Name, m.UID, h.Current, attempt})
	}
	return h.Amend(h.Current, func(r *Revision) { r.Outcome, r.Failure = r.outcome(f, evidence) })
}

// outcome never takes Good back: one node's later trouble is that node's own.
func (r Revision) outcome(f *fleet.Fleet, evidence Evidence) (v1beta1.Outcome, *v1beta1.RevisionFailure) {
	switch {
	case r.Outcome == v1beta1.OutcomeGood, evidence.isProved:
		return v1beta1.OutcomeGood, nil
	case evidence.failure != nil && r.activeFailure(f) == nil:
		return v1beta1.OutcomeFailed, evidence.failureIn(f)
	case evidence.failure == nil && evidence.isOver && evidence.Hold == nil:
		return v1beta1.OutcomeNotProved, nil
	case r.Outcome == v1beta1.OutcomeFailed && r.activeFailure(f) == nil:
		return v1beta1.OutcomeUntested, nil
	default:
		return r.Outcome, r.Failure
	}
}

// failureIn returns the failure, marked with the present attempt.
func (e Evidence) failureIn(f *fleet.Fleet) *v1beta1.RevisionFailure {
	failure := *e.failure
	failure.Attempt = f.Attempt()
	return &failure
}

// LostNode names a node that was deleted or given up on, and whose failure still halts the current revision, or is empty.
func (h History) LostNode(f *fleet.Fleet) string {
	for _, n := range h.Down {
		if n.isLost(f) {
			return n.Name
		}
	}
	failure := h.Find(h.Current).activeFailure(f)
	if failure != nil && f.Member(failure.Node) == nil && !f.Abandons(failure.Node) {
		return failure.Node
	}
	return ""
}
