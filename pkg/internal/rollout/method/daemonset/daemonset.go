// Package daemonset plans the DaemonSet method: our installer runs in a pod on
// each node, in waves, and restarts the container runtime.
package daemonset

import (
	"slices"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/canary"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/revision"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/task"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/wave"
)

// Rollout is a fleet whose nodes have been classified.
type Rollout struct {
	*fleet.Fleet
	history revision.History
	// target is the revision that the nodes should have: the spec's, unless rollback is set.
	target   revision.Revision
	rollback *fleet.Rollback
	update   *fleet.Notice

	preflight, apply, remove *task.Task
	prover                   *canary.Prover
	nodes                    []node
	evidence                 revision.Evidence
}

// Classify gives each node its state, and the action that it needs next.
func Classify(f *fleet.Fleet) (*Rollout, *fleet.Notice) {
	history, problem := revision.DaemonSetStore.Load(f)
	if problem != nil {
		return nil, problem
	}
	r := &Rollout{Fleet: f, prover: canary.NewProver(f), nodes: make([]node, len(f.Members))}
	r.target, r.update = wantedRevision(f)
	history = withWhatTheNodesRun(f, history, r.target.ID)
	if good := history.LastGood(); good.ID != "" && !f.Deleting && history.MustUndo(f, r.target.ID) {
		r.rollback, r.target = &fleet.Rollback{Failed: history.Find(r.target.ID).Status(), Restored: good.Name}, good
	}
	r.remove = task.New(f, result.Remove, nil)
	r.apply = task.New(f, result.Apply, func(t *nodepod.Task) { t.Spec, t.Adopt = *r.target.Spec, f.Adopting })
	r.preflight = task.NewPreflight(f, *r.target.Spec, "", r.apply)
	for i := range f.Members {
		if r.nodes[i] = r.classify(&f.Members[i]); r.nodes[i].wanted {
			r.evidence.Add(&f.Members[i], r.nodes[i].sign, r.nodes[i].status.Condition)
		}
	}
	if r.history = history; !f.Deleting {
		r.history = r.withPin(history.Begin(r.target, f.Now).Weigh(f, r.evidence))
	}
	return r, nil
}

// withWhatTheNodesRun finds a revision to roll back to if the history has none, as after an
// upgrade of the operator or the loss of the record. Each task's ConfigMap holds its node spec.
func withWhatTheNodesRun(f *fleet.Fleet, history revision.History, wanted string) revision.History {
	if history.LastGood().ID != "" {
		return history
	}
	for _, configMap := range fleet.Owned(f, f.ConfigMaps) {
		spec, err := nodespec.Decode(nodepod.SpecIn(configMap))
		if err != nil {
			continue
		}
		found := revision.OfSpec(spec)
		if found.ID != wanted && f.Any(func(m *fleet.Member) bool { return task.ProvesItsRevision(m.Report) && m.Report.Revision == found.Name }) {
			history = history.WithFound(found)
		}
	}
	return history
}

// isUntestedUpdate reports whether the target replaces something that works, and no node has proved it.
func (r *Rollout) isUntestedUpdate() bool {
	return r.history.Find(r.target.ID).IsUntested() && (r.history.LastGood().ID != "" || r.Any(func(m *fleet.Member) bool {
		return m.Report != nil && m.Report.Revision != r.target.Name && m.HasClassLabel()
	}))
}

// Demand asks the gate for each run of the installer that would be a new one.
func (r *Rollout) Demand() wave.Demand {
	demand, untested := wave.Demand{Limit: r.WaveSize(1)}, r.isUntestedUpdate()
	if untested {
		demand.Trying = r.evidence.Trying
	}
	demand.Halt(r.apply.ID, r.history.LostNode(r.Fleet))
	for i := range r.nodes {
		n := &r.nodes[i]
		demand.Count(n.member.Name, n.status.Condition, n.failedTask)
		request := wave.Request{Subject: n.member.Name, Rank: n.rank, HasPlace: n.status.State.TakesPlaceInWave()}
		switch n.action {
		case none:
			continue
		case start:
			request.Change = n.next.ID
			request.Untested = untested && n.next == r.apply && n.sign == revision.NoSign
		case closeToPods:
			request.Unpaced = true
		}
		demand.Ask(request)
	}
	return demand
}

// Act returns the writes that carry out the gate's decision.
func (r *Rollout) Act(decision wave.Decision) fleet.Proposal {
	p := fleet.Proposal{
		Revision: r.target.Name, History: r.history.Status(), Rollback: r.rollback, LostNode: r.history.LostNode(r.Fleet),
		Untested: r.isUntestedUpdate(), PayloadPin: r.pin(), Warnings: r.pinWarnings(), Nodes: make([]fleet.Status, 0, len(r.nodes)),
		Update: r.update, WithholdsDefaults: r.update != nil,
	}
	needsPreflight := false
	for _, n := range r.nodes {
		n = r.decided(n, decision)
		if n.action == rerun {
			p.Steps = append(p.Steps, n.pod.Delete())
		}
		p.AddNode(n.status, n.marks.Patch(r.Fleet, n.member, &n.status))
		p.Canaries = append(p.Canaries, n.canaries...)
		p.NeedsClassPods, needsPreflight = p.NeedsClassPods || n.losesHandlers, needsPreflight || n.needsPreflightPod
	}

	keep := task.InUse(r.Fleet, p.Patches)
	keep[r.preflight.DaemonSetName] = needsPreflight
	tasks := []*task.Task{r.remove}
	if !r.Deleting {
		tasks = append(tasks, r.apply, r.preflight)
	}
	// A failure must outlive the last node that had it.
	failed := p.LostNode != "" || slices.ContainsFunc(p.History, func(r v1beta1.RevisionStatus) bool { return r.Failure != nil })
	if (failed && !r.Deleting) || r.Any(func(m *fleet.Member) bool { return m.Owned }) {
		keep[revision.DaemonSetStore.Name(r.Fleet)] = true
		if !r.Deleting {
			p.Steps = append(p.Steps, revision.DaemonSetStore.Save(r.Fleet, r.history)...)
		}
	}
	guards, steps := task.Workloads(r.Fleet, keep, p.PayloadPin, tasks...)
	p.Guards, p.Steps = guards, slices.Concat(p.Steps, steps, r.replaceStuckPods())
	return p
}
