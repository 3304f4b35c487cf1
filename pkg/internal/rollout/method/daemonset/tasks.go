package daemonset

import (
	"cmp"
	"slices"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/revision"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/task"
)

// applyTasks holds a task for each revision and installer that some node should have. It makes each once.
type applyTasks struct {
	fleet *fleet.Fleet
	// running holds, by task label, what the cluster's tasks apply.
	running map[string]applying
	made    map[form]*task.Task
	// all lists them in the order in which they were made.
	all []*task.Task
}

type applying struct{ revision, installer string }

// form is a task's pod: one in the payload image, or one that does without it.
type form struct {
	applying
	fromTree bool
}

func newApplyTasks(f *fleet.Fleet) *applyTasks {
	tasks := &applyTasks{fleet: f, running: map[string]applying{}, made: map[form]*task.Task{}}
	for _, configMap := range fleet.Owned(f, f.ConfigMaps) {
		if id := configMap.Labels[v1beta1.LabelTask]; nodepod.ActionOf(id) == result.Apply {
			tasks.running[id] = applying{nodespec.RevisionOf(nodepod.SpecIn(configMap)), installerOfTask(f, configMap.Name)}
		}
	}
	return tasks
}

// newest returns the task that applies a revision with this operator's installer, unless the revision names its own.
func (a *applyTasks) newest(r revision.Revision) *task.Task {
	return a.with(r, cmp.Or(r.Spec.InstallerImage, a.fleet.InstallerImage), false)
}

// forNode returns the task that a node should have, in one of its forms.
// A newer installer may restart the runtime, so a node that has its revision
// keeps its installer until the update is accepted. Any other node gets the newest, which can read what all earlier ones have left.
func (a *applyTasks) forNode(m *fleet.Member, r revision.Revision, fromTree bool) *task.Task {
	installer, running := a.newest(r).InstallerImage, a.running[m.Task]
	isAccepted := r.InstallerImage == installer
	if !isAccepted && running.revision == r.Name && running.installer != "" {
		installer = running.installer
	}
	return a.with(r, installer, fromTree && task.CanRunFromTree(*r.Spec))
}

func (a *applyTasks) with(r revision.Revision, installer string, fromTree bool) *task.Task {
	key := form{applying{r.Name, installer}, fromTree}
	if a.made[key] == nil {
		made := task.New(a.fleet, result.Apply, func(t *nodepod.Task) {
			t.Spec, t.Adopt = *r.Spec, a.fleet.Adopting
			t.InstallerImage, t.FromTree = installer, fromTree
		})
		made.Pin = r.PinnedPayload
		a.made[key], a.all = made, append(a.all, made)
	}
	return a.made[key]
}

// of returns the tasks that apply a revision from its payload.
func (a *applyTasks) of(r revision.Revision) []*task.Task {
	return slices.DeleteFunc(slices.Clone(a.all), func(t *task.Task) bool {
		return a.made[form{applying: applying{r.Name, t.InstallerImage}}] != t
	})
}
