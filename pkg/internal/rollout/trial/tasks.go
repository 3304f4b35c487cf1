package trial

import (
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/revision"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/task"
)

// stageTasks makes each task that stages a revision once.
type stageTasks struct {
	fleet *fleet.Fleet
	made  map[staging]*task.Task
	// all lists them in the order in which they were made.
	all []*task.Task
}

// staging names the revision to stage, and the one that the node runs meanwhile. A switch undoes staging, so a node then needs another task.
type staging struct {
	revision, beside string
	fromTree         bool
}

func newStageTasks(f *fleet.Fleet) *stageTasks {
	return &stageTasks{fleet: f, made: map[staging]*task.Task{}}
}

// of returns the task that stages a revision on a node.
func (s *stageTasks) of(m *fleet.Member, r revision.Revision, fromTree bool) *task.Task {
	key := staging{r.Name, m.Report.Proofs.Revision, fromTree && task.CanRunFromTree(*r.Spec)}
	if s.made[key] == nil {
		made := task.New(s.fleet, result.Stage, func(t *nodepod.Task) {
			t.Spec, t.Adopt, t.FromTree = *r.Spec, s.fleet.Adopting, key.fromTree
			t.Subject = key.beside + " " + s.fleet.Attempt()
		})
		made.Pin = r.PinnedPayload
		s.made[key], s.all = made, append(s.all, made)
	}
	return s.made[key]
}
