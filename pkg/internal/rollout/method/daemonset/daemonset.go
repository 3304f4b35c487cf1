// Package daemonset plans the DaemonSet method: our installer runs in a pod on
// each node, in waves, and restarts the container runtime.
package daemonset

import (
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/revision"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/task"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/wave"
)

// Rollout is a fleet whose nodes have been classified.
type Rollout struct {
	*fleet.Fleet
	history revision.History
	// target is the revision that the nodes should have.
	target        revision.Revision
	apply, remove *task.Task
	nodes         []node
}

// Classify gives each node its state, and the action that it needs next.
func Classify(f *fleet.Fleet) (*Rollout, *fleet.Notice) {
	history, problem := revision.DaemonSetStore.Load(f)
	if problem != nil {
		return nil, problem
	}
	r := &Rollout{Fleet: f, history: history, target: revision.OfSpec(f.Resolved.Spec), nodes: make([]node, len(f.Members))}
	r.remove = task.New(f, result.Remove, nil)
	r.apply = task.New(f, result.Apply, func(t *nodepod.Task) { t.Spec, t.Adopt = *r.target.Spec, f.Adopting })
	for i := range f.Members {
		r.nodes[i] = r.classify(&f.Members[i])
	}
	return r, nil
}

// Demand asks the gate for each run of the installer that would be a new one.
func (r *Rollout) Demand() wave.Demand {
	demand := wave.Demand{Limit: r.WaveSize(1)}
	for i := range r.nodes {
		n := &r.nodes[i]
		demand.Count(n.member.Name, n.status.Condition, n.failedTask)
		switch n.action {
		case start:
			demand.Ask(wave.Request{Subject: n.member.Name, Change: n.next.ID, Fix: n.needsFix})
		case rerun:
			demand.Ask(wave.Request{Subject: n.member.Name, Fix: true})
		}
	}
	return demand
}

// Act returns the writes that carry out the gate's decision.
func (r *Rollout) Act(decision wave.Decision) fleet.Proposal {
	p := fleet.Proposal{Revision: r.target.Name, PayloadPin: r.pin(), Nodes: make([]fleet.Status, 0, len(r.nodes))}
	for _, n := range r.nodes {
		n = n.decided(decision)
		if n.action == rerun {
			p.Steps = append(p.Steps, n.pod.Delete())
		}
		p.AddNode(n.status, n.marks.Patch(r.Fleet, n.member, &n.status))
		p.NeedsClassPods = p.NeedsClassPods || n.losesHandlers
	}

	keep := task.InUse(r.Fleet, p.Patches)
	if keep[r.apply.DaemonSetName] && !r.Deleting {
		p.Steps = append(p.Steps, r.apply.Keep(r.Fleet, p.PayloadPin)...)
	}
	if keep[r.remove.DaemonSetName] {
		p.Steps = append(p.Steps, r.remove.Keep(r.Fleet, nil)...)
	}
	if r.Any(func(m *fleet.Member) bool { return m.Owned }) {
		keep[revision.DaemonSetStore.Name(r.Fleet)] = true
		if !r.Deleting {
			p.Steps = append(p.Steps, revision.DaemonSetStore.Save(r.Fleet, r.nextHistory(&p))...)
		}
	}
	p.Steps = append(p.Steps, r.Prune(keep)...)
	return p
}

func (r *Rollout) nextHistory(p *fleet.Proposal) revision.History {
	return r.history.Begin(r.target, r.Now).Amend(r.target.ID, func(target *revision.Revision) {
		if p.AnyNode((*fleet.Status).IsInstalled) {
			target.Outcome = revision.Good
		}
		if p.PayloadPin != nil {
			target.PinnedPayload = p.PayloadPin.Pinned
		}
	})
}
