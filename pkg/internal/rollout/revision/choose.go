package revision

import (
	"slices"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
)

// Carrier is what the choice of a revision needs to know of an install method.
type Carrier interface {
	// Store says where the method keeps its history.
	Store() Store
	// Recover adds what the method's objects in the cluster know, and a history does not.
	Recover(*fleet.Fleet, History) History
	// Build returns the untested revision that this operator makes of a node spec.
	Build(f *fleet.Fleet, spec nodespec.Spec) (Revision, error)
	// Effect is the same for two node specs that ask the same of a node, whatever their formats.
	Effect(nodespec.Spec) string
}

// Choice says what the nodes should have.
type Choice struct {
	History History
	// Target is the revision for a new node, and for each pool. Unless there is a rollback, it is every node's.
	Target Revision
	// Failed is the revision that the spec asks for, while it has to be undone. Otherwise it is nil.
	// Target is then the same revision only if there is none to return to.
	Failed *Revision
	// OnTrial is the revision that the spec asks for, until it has passed its trial and has any approval that it needs.
	// Each node keeps what it has meanwhile. Failed is then an earlier revision, if any.
	OnTrial *Revision
	// Update is nil unless this operator would make something else of the same inputs.
	Update *Update
}

// Load returns all that is known of a CcRuntime's revisions: from its record, its status and the carrier's objects.
func Load(f *fleet.Fleet, carrier Carrier) (History, *fleet.Notice) {
	history, problem := carrier.Store().Load(f)
	if problem != nil {
		return History{}, problem
	}
	history = carrier.Recover(f, history)
	history = history.withInputsFromStatus(f)
	return history.withClassesFromCluster(f), nil
}

// Choose decides which revision the nodes should have. No method decides that for itself.
//
//   - If the inputs have changed, it is the new revision, once that has passed its trial.
//   - If the same inputs now give other output, it stays the old revision, and the new one is offered.
//   - If that revision has failed, each node returns to what it last served.
func Choose(f *fleet.Fleet, carrier Carrier) (Choice, *fleet.Notice) {
	history, problem := Load(f, carrier)
	if problem != nil || f.Deleting {
		return Choice{History: history, Target: history.Find(history.Current)}, problem
	}
	fresh, err := freshRevision(f, carrier, history)
	if err != nil {
		return Choice{}, fleet.Noticef(v1beta1.ReasonInvalidSpec, "nothing can be made of the spec for the nodes: %v", err)
	}
	asked, update := askedRevision(f, carrier, history, fresh)
	choice := Choice{History: history, Target: asked, Update: update}
	if waiting, mustWait := choice.whileOnTrial(f); mustWait {
		return waiting, nil
	}
	if !asked.mustBeUndone(f) {
		return choice, nil
	}
	choice.History = history.Amend(asked.ID, func(failed *Revision) { failed.Inputs = asked.Inputs })
	choice.Failed = &asked
	if fallback := history.fallback(f); fallback.ID != "" {
		choice.Target = fallback
	}
	return choice, nil
}

// freshRevision is what this operator makes of the spec. Where that would change nothing
// on a node, it keeps the node spec of a known revision, so that no node moves.
func freshRevision(f *fleet.Fleet, carrier Carrier, history History) (Revision, error) {
	spec := f.Resolved.Spec
	hasSameEffect := sameEffectAs(carrier, spec)
	if same := history.newest(func(r Revision) bool { return hasSameEffect(r) && r.Spec.Version == spec.Version }); same.ID != "" {
		spec = *same.Spec
	}
	fresh, err := carrier.Build(f, spec)
	if err != nil {
		return Revision{}, err
	}
	if known := history.Find(fresh.ID); known.ID != "" {
		fresh.Outcome, fresh.Failure, fresh.PassedTrial = known.Outcome, known.Failure, known.PassedTrial
		if known.Config != nil || fresh.Config == nil {
			fresh.Config, fresh.PinnedPayload = known.Config, known.PinnedPayload
		}
	}
	fresh.Inputs, fresh.Classes, fresh.Alias = f.Resolved.Inputs, f.Resolved.Classes, f.Resolved.Alias
	return fresh, nil
}

// sameEffectAs returns a test for the revisions that ask the same of a node as a spec does, in whichever format.
func sameEffectAs(carrier Carrier, spec nodespec.Spec) func(Revision) bool {
	effect := carrier.Effect(spec)
	return func(r Revision) bool { return r.hasContent() && carrier.Effect(*r.Spec) == effect }
}

// askedRevision is the one that the admin has asked for: by an edit, or by accepting an update.
func askedRevision(f *fleet.Fleet, carrier Carrier, history History, fresh Revision) (Revision, *Update) {
	hasSameEffect := sameEffectAs(carrier, *fresh.Spec)
	kept := history.newest(func(r Revision) bool { return (r.answers(fresh) || hasSameEffect(r)) && history.isWorthKeeping(f, r) })
	if kept.ID == "" {
		return fresh, nil
	}
	if kept.Inputs.Classes != fresh.Inputs.Classes || !kept.hasContent() {
		kept.Classes, kept.Alias = fresh.Classes, fresh.Alias
	}
	kept.Inputs, kept.Offered = fresh.Inputs, fresh.ID
	id := fresh.outputDigest()
	if kept.outputDigest() == id || f.AcceptsUpdate(id) {
		return fresh, nil
	}
	// A failed revision stays failed under a newer operator. Only its ID is needed for that, while there is another to serve.
	if !kept.hasContent() && history.fallback(f).ID == "" {
		return fresh, nil
	}
	return kept, &Update{ID: id, From: kept, To: fresh}
}

// answers reports whether the revision is still the one for the spec, of which this operator makes fresh.
// An edit that leaves the node spec as it is, or as it was offered, asks for nothing new.
func (r Revision) answers(fresh Revision) bool {
	return r.Inputs.Nodes == fresh.Inputs.Nodes || r.Name == fresh.Name || r.Offered == fresh.ID
}

// isWorthKeeping is false of a revision that every node would have to move to. They might as well get the newest form of it.
func (h History) isWorthKeeping(f *fleet.Fleet, r Revision) bool {
	isInUse := r.ID == h.Current || isOnANode(f, r)
	return (r.hasContent() && isInUse) || r.mustBeUndone(f)
}

func isOnANode(f *fleet.Fleet, r Revision) bool {
	return f.Any(func(m *fleet.Member) bool { return m.Report != nil && m.Report.Proofs.Revision == r.Name })
}

func (r Revision) outputDigest() string {
	return names.Digest(struct {
		ID, InstallerImage, Alias string
		Classes                   []resolve.Class
	}{r.ID, r.InstallerImage, r.Alias, r.Classes})
}

// fallback is the revision to return to that moves the fewest nodes, or the zero revision if the one to return to is lost.
func (h History) fallback(f *fleet.Fleet) Revision {
	serving := map[string]int{}
	for i := range f.Members {
		if m := &f.Members[i]; m.Selected && m.Report != nil {
			serving[h.fitToReturnTo(m.Report.Proofs.Revision).ID]++
		}
	}
	delete(serving, "")
	// A rollback that has begun keeps its way, although the count changes as nodes reboot.
	if serving[h.Current] > 0 {
		return h.Find(h.Current)
	}
	var commonest Revision
	for _, r := range h.Revisions {
		if serving[r.ID] > serving[commonest.ID] {
			commonest = r
		}
	}
	if last := h.LastGood(); commonest.ID == "" && last.hasContent() {
		return last
	}
	return commonest
}

func (h History) fitToReturnTo(name string) Revision {
	return h.newest(func(r Revision) bool { return r.Name == name && r.isFitToReturnTo() })
}

// IsRollback reports whether the nodes return to an earlier revision than the one that the spec asks for.
func (c Choice) IsRollback() bool { return c.Failed != nil && c.Failed.ID != c.Target.ID }

// Next is the revision that nodes may stage. It is zero in a rollback, which returns to what they have had,
// and after a failed trial, unless the admin wants to debug that.
func (c Choice) Next(f *fleet.Fleet) Revision {
	switch {
	case c.OnTrial != nil && !c.OnTrial.mustBeUndone(f):
		return *c.OnTrial
	case c.OnTrial != nil, c.IsRollback():
		return Revision{}
	default:
		return c.Target
	}
}

// leavesNodesAsTheyAre is true if a node that serves an earlier revision than the target keeps it.
func (c Choice) leavesNodesAsTheyAre() bool { return c.IsRollback() || c.OnTrial != nil }

// TargetOf returns the revision for one node, where each node can have its own.
// During a trial or a rollback, a node that the newest revision has not reached stays as it is.
func (c Choice) TargetOf(m *fleet.Member) Revision {
	if !c.leavesNodesAsTheyAre() || m.Report == nil || m.Report.Proofs.Revision == c.Target.Name {
		return c.Target
	}
	for _, name := range []string{m.Report.Proofs.Revision, m.Report.Proofs.Before.Revision} {
		if served := c.History.fitToReturnTo(name); served.ID != "" {
			return served
		}
	}
	return c.Target
}

// Rollback describes the undoing of the failed revision, given the name of the one that replaces it.
func (c Choice) Rollback(restored string) *fleet.Rollback {
	return &fleet.Rollback{Failed: c.Failed.Status(), Restored: restored}
}

// Serving returns the fleet with the node spec and the classes of the target, in place of the spec's.
// Labels, RuntimeClasses and canaries all go by those.
func (c Choice) Serving(f *fleet.Fleet) *fleet.Fleet {
	if f.Deleting {
		return f
	}
	serving := c.Target.Serving(f)
	serving.Resolved.Classes = c.servedClasses(f)
	return serving
}

// servedClasses are the target's, and those of any revisions that other nodes keep.
func (c Choice) servedClasses(f *fleet.Fleet) []resolve.Class {
	classes := slices.Clone(c.Target.Classes)
	if !c.leavesNodesAsTheyAre() {
		return classes
	}
	for i := range f.Members {
		for _, class := range c.TargetOf(&f.Members[i]).Classes {
			if !slices.ContainsFunc(classes, func(known resolve.Class) bool { return known.Name == class.Name }) {
				classes = append(classes, class)
			}
		}
	}
	return classes
}
