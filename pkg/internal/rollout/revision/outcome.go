package revision

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

// Sign is what one node shows about the revision that is being rolled out.
type Sign int

// The signs.
const (
	// NoSign is of a node that the revision has not reached, or that refused it untouched.
	NoSign Sign = iota
	// Trying is of a node that has the revision, or is getting it, and has no verdict yet.
	Trying
	// Down is of such a node that is not Ready. If its Node is deleted now, that counts as a failure.
	Down
	// Broken is of a node on which the revision itself has failed.
	Broken
	// Unproven is of an installed node on which no canary could be tried.
	Unproven
	// Proven is of an installed node whose canaries have started.
	Proven
)

// DownNode is a node that was not Ready, under a change, when it was last seen.
type DownNode struct {
	Name string    `json:"name"`
	UID  types.UID `json:"uid"`
	// Revision and Attempt say what it was being given. It is forgotten when either changes.
	Revision string `json:"revision"`
	Attempt  string `json:"attempt"`
}

// Evidence gathers the signs of the selected nodes.
type Evidence struct {
	// Trying names the nodes that have the revision, and have neither proved it nor finished.
	Trying []string

	down             []*fleet.Member
	failure          *v1beta1.RevisionFailure
	proven, unproven bool
	unfinished       bool
}

// Add takes one node's sign, and its condition for the cause of a failure.
func (e *Evidence) Add(m *fleet.Member, sign Sign, condition fleet.Condition) {
	e.proven, e.unproven = e.proven || sign == Proven, e.unproven || sign == Unproven
	if m.Abandoned || sign == Proven || sign == Unproven {
		return
	}
	e.unfinished = e.unfinished || sign != NoSign || condition.State == fleet.Waiting || condition.State == fleet.Working
	if sign != NoSign {
		e.Trying = append(e.Trying, m.Name)
	}
	if sign == Down || (sign == Broken && !m.Online) {
		e.down = append(e.down, m)
	}
	if sign == Broken && e.failure == nil {
		e.failure = &v1beta1.RevisionFailure{Node: m.Name, Reason: condition.Reason, Message: condition.Message}
	}
}

const lostMessage = "it was not Ready while the change was under way, and its Node was then deleted"

// Weigh returns the history with what the evidence says about the current revision.
func (h History) Weigh(f *fleet.Fleet, evidence Evidence) History {
	attempt := f.Attempt()
	h.Down = slices.DeleteFunc(slices.Clone(h.Down), func(n DownNode) bool {
		return n.Revision != h.Current || n.Attempt != attempt || f.Abandons(n.Name) || !n.isGone(f)
	})
	failure := evidence.failure
	if failure == nil && len(h.Down) > 0 {
		failure = &v1beta1.RevisionFailure{Node: h.Down[0].Name, Reason: v1beta1.ReasonNodeLost, Message: lostMessage}
	}
	for _, m := range evidence.down {
		h.Down = append(h.Down, DownNode{m.Name, m.UID, h.Current, attempt})
	}
	return h.Amend(h.Current, func(r *Revision) {
		if r.Outcome == v1beta1.OutcomeFailed && r.activeFailure(f) == nil {
			r.Outcome, r.Failure = v1beta1.OutcomeUntested, nil
		}
		switch {
		case evidence.proven:
			r.Outcome, r.Failure = v1beta1.OutcomeGood, nil
		case r.Outcome == v1beta1.OutcomeUntested && failure != nil:
			r.Outcome, r.Failure = v1beta1.OutcomeFailed, &v1beta1.RevisionFailure{Node: failure.Node, Reason: failure.Reason, Message: failure.Message, Attempt: attempt}
		case r.IsUntested() && evidence.unproven && !evidence.unfinished && failure == nil:
			r.Outcome, r.Failure = v1beta1.OutcomeNotProved, nil
		}
	})
}

func (n DownNode) isGone(f *fleet.Fleet) bool {
	m := f.Member(n.Name)
	return m == nil || m.UID != n.UID
}

// IsUntested reports whether the revision may still turn out to be a bad one, or has.
func (r Revision) IsUntested() bool {
	return r.Outcome != v1beta1.OutcomeGood && r.Outcome != v1beta1.OutcomeNotProved
}

// activeFailure is nil unless the revision has failed, and nobody has asked for a retry since.
func (r Revision) activeFailure(f *fleet.Fleet) *v1beta1.RevisionFailure {
	if r.Outcome != v1beta1.OutcomeFailed || r.Failure == nil || r.Failure.Attempt != f.Attempt() {
		return nil
	}
	return r.Failure
}

// LostNode names a deleted node whose failure still halts the current revision, or is empty.
func (h History) LostNode(f *fleet.Fleet) string {
	for _, n := range h.Down {
		if n.isGone(f) {
			return n.Name
		}
	}
	if failure := h.Find(h.Current).activeFailure(f); failure != nil && f.Member(failure.Node) == nil && !f.Abandons(failure.Node) {
		return failure.Node
	}
	return ""
}

// MustUndo reports whether the revision with an ID has failed, and the spec asks for a rollback in that case.
func (h History) MustUndo(f *fleet.Fleet, id string) bool {
	return h.Find(id).activeFailure(f) != nil && f.Runtime.Spec.Rollout.OnFailure != v1beta1.FailureHalt
}
