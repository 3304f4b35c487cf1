// Package machineconfig plans the MachineConfig method: we write MachineConfigs,
// and the Machine Config Operator (MCO) reboots the nodes or restarts their runtime.
package machineconfig

import (
	"cmp"

	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/canary"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/revision"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/task"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/trial"
)

// Rollout is a fleet whose nodes have been classified.
type Rollout struct {
	transition *transition
	trial      *trial.Trial
	tasks      tasks
	pool       ownPool
	clearance  clearance
	stuck      stuckPools
	nodes      []node
	evidence   revision.Evidence
	// history includes what the nodes have shown in this pass.
	history revision.History
	// update is set if a newer operator would write something else.
	update *revision.Update
}

// Classify gives each node its state, and the action that it needs next.
func Classify(f *fleet.Fleet, choice revision.Choice, tried *trial.Trial) (*Rollout, *fleet.Notice) {
	present := readPresent(f, choice.History)
	if problem := cmp.Or(present.placementProblem(), present.policy.problem(f, present.published)); problem != nil {
		return nil, problem
	}
	t, problem := newTransition(present, choice)
	if problem != nil {
		return nil, problem
	}
	tasks := newTasks(t)
	pool := readOwnPool(&t.present)
	nodes := readNodes(t, tasks.preflight, tried)
	clearance := clearanceOf(t, nodes)
	stuck := findStuckPools(t, pool, nodes)

	mco := mcoWatch{transition: t, pool: pool, stuck: stuck, isRepairing: len(configSteps(f, t.published)) > 0}
	installs := installs{transition: t, tasks: tasks, mco: mco, clearance: clearance, canaries: canary.New(t.servingPublished(), t.published.Outcome)}
	removals := removals{transition: t, remove: tasks.remove, mco: mco, clearance: clearance}
	for i, n := range nodes {
		if n.Wanted {
			n = installs.classify(n)
		} else {
			n = removals.classify(n)
		}
		nodes[i] = withDestination(t, n)
	}
	nodes = removals.withHoldersNamed(nodes)

	evidence := revision.Gather(f, t.published.Revision, witnessesOf(t, nodes))
	return &Rollout{
		transition: t, trial: tried, tasks: tasks, pool: pool, clearance: clearance, stuck: stuck, nodes: nodes,
		evidence: evidence, history: t.history.Weigh(f, evidence), update: choice.Update,
	}, nil
}

// witnessesOf returns the nodes that have what is published, or are to have it.
func witnessesOf(t *transition, nodes []node) []revision.Witness {
	witnesses := make([]revision.Witness, 0, len(nodes))
	for i := range nodes {
		n := &nodes[i]
		if !n.Wanted && !n.standing.Reached {
			continue
		}
		// Once another revision is wanted, that one will stop the pool.
		isUnpaced := !t.place.BelongsInOwnPool(n.Node, t.published.roles) && !t.changesRevision()
		witnesses = append(witnesses, revision.Witness{
			Member: n.Member, Standing: n.standing, Latest: n.status.Report, Condition: n.progress, IsUnpaced: isUnpaced,
		})
	}
	return witnesses
}

// tasks are the runs of our installer that this method needs. The install itself is the boot unit's.
type tasks struct {
	preflight, verify, remove, pull *task.Task
	// verifyEarlier is for a new node that has booted with an earlier MachineConfig than the published one.
	verifyEarlier *task.Task
}

func newTasks(t *transition) tasks {
	return tasks{
		preflight: preflightTask(t.Fleet, t.wanted),
		verify:    verifyTask(t.Fleet, t.published),
		remove:    task.New(t.Fleet, result.Remove, nil),
		pull:      pullTask(t.Fleet, t.published),

		verifyEarlier: task.New(t.Fleet, result.Verify, func(t *nodepod.Task) { t.Subject = "earlier" }),
	}
}

func preflightTask(f *fleet.Fleet, p publication) *task.Task {
	preflight := task.NewPreflight(f, p.spec(), p.InstallerImage, verifyTask(f, p))
	preflight.Pin = p.PinnedPayload
	return preflight
}

func verifyTask(f *fleet.Fleet, p publication) *task.Task {
	return task.New(f, result.Verify, func(t *nodepod.Task) { t.Subject = p.ID })
}
