// Package external plans the External method: something else has put Kata on the nodes, and we only verify, test and label them.
package external

import (
	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/canary"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/revision"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/task"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/wave"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

// Rollout is a fleet whose nodes have been classified.
type Rollout struct {
	classifier
	nodes []node
}

// Classify gives each node its state.
func Classify(f *fleet.Fleet) *Rollout {
	c := classifier{
		Fleet: f, canaries: canary.New(f, v1beta1.OutcomeGood),
		// An edit may follow a change to the nodes, so it has them verified again.
		verify: task.New(f, result.Verify, func(t *nodepod.Task) { t.Subject = f.Resolved.Spec.Revision() }),
	}
	nodes := make([]node, len(f.Members))
	for i := range f.Members {
		nodes[i] = c.classify(&f.Members[i])
	}
	return &Rollout{classifier: c, nodes: nodes}
}

// Demand is empty, because this method disrupts no node.
func (r *Rollout) Demand() wave.Demand { return wave.Demand{} }

// Act returns the writes.
func (r *Rollout) Act(wave.Decision) fleet.Proposal {
	var p fleet.Proposal
	for _, n := range r.nodes {
		p.AddNode(n.status, n.marks.Patch(r.Fleet, n.member, &n.status))
		p.Canaries = append(p.Canaries, n.canaries...)
		p.NeedsClassPods = p.NeedsClassPods || n.status.Leaving
		if n.stalePod != nil {
			p.Steps = append(p.Steps, n.stalePod.Delete())
		}
	}
	if !r.Deleting {
		p.Revision = r.Resolved.Spec.Revision()
		p.Warnings = revisionWarnings(p)
	}

	keep := task.InUse(r.Fleet, p.Patches)
	if r.OwnsAnyNode() {
		keep[revision.ExternalStore.Name(r.Fleet)] = true
		p.Steps = append(p.Steps, revision.ExternalStore.Save(r.Fleet, revision.History{})...)
	}
	guards, steps := task.Workloads(r.Fleet, keep, []*task.Task{r.verify}, nil)
	p.Guards, p.Steps = guards, append(p.Steps, steps...)
	return p
}

func revisionWarnings(p fleet.Proposal) []string {
	var others []string
	for i := range p.Nodes {
		if n := &p.Nodes[i]; n.IsInstalled() && n.Report.Revision != p.Revision {
			others = append(others, n.Name)
		}
	}
	if len(others) == 0 {
		return nil
	}
	return []string{"the Kata on " + phrase.Some(others) + " is of another revision than the spec's " + p.Revision +
		", so its settings and measurements may differ: render the export, or bake the image, from this CcRuntime"}
}
