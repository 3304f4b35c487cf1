// Package daemonset plans the DaemonSet method: our installer runs in a pod on
// each node, in waves, and restarts the container runtime.
package daemonset

import (
	"slices"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/canary"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/revision"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/task"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/trial"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/wave"
)

// classifier holds what is needed to classify any one node.
type classifier struct {
	*fleet.Fleet
	choice   revision.Choice
	trial    *trial.Trial
	applies  *applyTasks
	remove   *task.Task
	canaries *canary.Canaries
	// preflight is nil while the CcRuntime is being deleted.
	preflight *task.Task
}

func newClassifier(f *fleet.Fleet, choice revision.Choice, tried *trial.Trial) classifier {
	c := classifier{
		Fleet: f, choice: choice, trial: tried, applies: newApplyTasks(f),
		remove: task.New(f, result.Remove, nil), canaries: canary.New(f, choice.Target.Outcome),
	}
	if !f.Deleting {
		apply := c.applies.newest(choice.Target)
		c.preflight = task.NewPreflight(f, *choice.Target.Spec, apply.InstallerImage, apply)
	}
	return c
}

// Rollout is a fleet whose nodes have been classified.
type Rollout struct {
	classifier
	nodes    []node
	evidence revision.Evidence
	// history includes what the nodes have shown in this pass.
	history revision.History
}

// Classify gives each node its state, and the action that it needs next.
func Classify(f *fleet.Fleet, choice revision.Choice, tried *trial.Trial) *Rollout {
	c := newClassifier(f, choice, tried)
	nodes := make([]node, len(f.Members))
	for i := range f.Members {
		nodes[i] = c.classify(&f.Members[i])
	}
	if f.Deleting {
		return &Rollout{classifier: c, nodes: nodes, history: choice.History}
	}
	evidence := revision.Gather(f, choice.Target, witnessesOf(choice, nodes))
	history := choice.History.Begin(choice.Target, f.Now)
	history = history.Weigh(f, evidence)
	history = c.withPin(history, nodes)
	return &Rollout{classifier: c, nodes: nodes, evidence: evidence, history: history}
}

// witnessesOf returns the nodes that should have the target, or would if a later revision were not on trial.
func witnessesOf(choice revision.Choice, nodes []node) []revision.Witness {
	witnesses := make([]revision.Witness, 0, len(nodes))
	for i := range nodes {
		switch n := &nodes[i]; {
		case n.target == choice.Target.ID:
			witnesses = append(witnesses, revision.Witness{Member: n.member, Standing: n.standing, Latest: n.status.Report, Condition: n.status.Condition})
		case n.target != "" && !choice.IsRollback():
			witnesses = append(witnesses, revision.Witness{Member: n.member, Latest: n.status.Report, Condition: fleet.Condition{State: fleet.Waiting}})
		}
	}
	return witnesses
}

// target is the fleet's revision, with its latest outcome and pin.
func (r *Rollout) target() revision.Revision { return r.history.Find(r.choice.Target.ID) }

// isUntestedUpdate reports whether the target replaces something that works, and has yet to be proved.
func (r *Rollout) isUntestedUpdate() bool {
	target := r.target()
	servesAnother := func(m *fleet.Member) bool {
		return m.Report != nil && m.Report.Revision != target.Name && m.OffersAny()
	}
	replacesAnother := r.history.LastGood().ID != "" || r.Any(servesAnother)
	return !r.Deleting && target.IsUntested() && replacesAnother
}

// Demand asks the gate for each run of the installer that would be a new one.
func (r *Rollout) Demand() wave.Demand {
	demand, isUntested := wave.Demand{Limit: r.WaveSize(1)}, r.isUntestedUpdate()
	if isUntested {
		demand.Trying = r.evidence.Trying
	}
	demand.Halt(r.choice.Target.ID, r.history.LostNode(r.Fleet))
	for i := range r.nodes {
		n := &r.nodes[i]
		demand.Count(n.member.Name, n.member.IsNew, n.status.Condition, n.failedChange)
		// A node with pods in the way cannot try the revision, so it has no reason to close before that is proved.
		if n.action != none && (n.action != stopNewPods || !isUntested) {
			demand.Ask(r.request(n, isUntested))
		}
	}
	return demand
}

var ranks = map[revision.Priority]wave.Rank{revision.MostTelling: wave.Early, revision.NothingNew: wave.Late}

func (r *Rollout) request(n *node, isUntested bool) wave.Request {
	request := wave.Request{Subject: n.member.Name, Rank: n.rank, HasPlace: n.status.State.TakesPlaceInWave(), IsNew: n.member.IsNew}
	switch n.action {
	case start, closeDropped:
		request.Change = n.change()
		request.Untested = isUntested && n.target == r.choice.Target.ID && !n.standing.Reached
	case stopNewPods:
		request.Change, request.Unpaced = n.change(), true
	case closeToPods:
		request.Unpaced = true
	}
	if request.IsNew && !r.history.Find(n.target).IsUntested() {
		// The revision works, so another node's failure is that node's own.
		request.Change = ""
	}
	if request.Untested && request.Rank == wave.Normal {
		request.Rank = ranks[r.evidence.PriorityOf(n.member.Name)]
	}
	return request
}

// Act returns the writes that carry out the gate's decision.
func (r *Rollout) Act(decision wave.Decision) fleet.Proposal {
	p := r.summary()
	needsPreflight := false
	for _, n := range r.nodes {
		n = r.decided(n, decision)
		if n.action == rerun {
			p.Steps = append(p.Steps, n.pod.Delete())
		}
		p.AddNode(n.status, n.marks.Patch(r.Fleet, n.member, &n.status))
		p.Canaries = append(p.Canaries, n.canaries...)
		p.NeedsClassPods = p.NeedsClassPods || n.losesHandlers
		needsPreflight = needsPreflight || n.needsPreflightPod
	}

	keep := task.InUse(r.Fleet, p.Patches)
	tasks := append([]*task.Task{r.remove}, r.applies.all...)
	if !r.Deleting {
		keep[r.preflight.DaemonSetName] = needsPreflight
		tasks = append(tasks, r.preflight)
		for _, t := range r.targetsTasks() {
			t.Pin = r.target().PinnedPayload
		}
	}
	// What has failed and what has worked must outlive the last node that had it.
	hasOutcome := p.LostNode != "" || slices.ContainsFunc(p.History, func(r v1beta1.RevisionStatus) bool { return r.Outcome != v1beta1.OutcomeUntested })
	if (hasOutcome && !r.Deleting) || r.OwnsAnyNode() {
		keep[revision.DaemonSetStore.Name(r.Fleet)] = true
		if !r.Deleting {
			p.Steps = append(p.Steps, revision.DaemonSetStore.Save(r.Fleet, r.history)...)
		}
	}
	guards, steps := task.Workloads(r.Fleet, keep, tasks, r.trial.Tasks())
	p.Guards, p.Steps = guards, slices.Concat(p.Steps, steps, r.replaceStuckPods())
	return p
}

// summary is the part of the proposal that tells of the revisions.
func (r *Rollout) summary() fleet.Proposal {
	p := fleet.Proposal{Nodes: make([]fleet.Status, 0, len(r.nodes))}
	p.Revisions = fleet.Revisions{
		Revision: r.choice.Target.Name,
		History:  r.history.Status(r.Fleet),
		LostNode: r.history.LostNode(r.Fleet),
		Hold:     r.evidence.Hold,
		Untested: r.isUntestedUpdate(),
	}
	if !r.Deleting {
		p.PayloadPin, p.Warnings = r.target().Pin(), r.pinWarnings()
	}
	if update := r.choice.Update; update != nil {
		p.Update = update.Notice(r.Fleet, "may restart each node's container runtime")
	}
	if r.choice.IsRollback() {
		restored := r.choice.Target
		if m := r.Member(r.choice.Failed.Failure.Node); m != nil {
			restored = r.choice.TargetOf(m)
		}
		p.Rollback = r.choice.Rollback(restored.Name)
	}
	return p
}
