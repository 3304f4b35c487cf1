package machineconfig

import (
	"slices"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/placement"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/revision"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/task"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/wave"
)

// Act returns the writes that carry out the gate's decision.
func (r *Rollout) Act(decision wave.Decision) fleet.Proposal {
	t, f := r.transition, r.transition.Fleet
	nodes := make([]node, len(r.nodes))
	for i := range nodes {
		nodes[i] = withPauseAdvice(t, r.nodes, r.nodes[i].decided(t, decision))
	}
	p := r.summary(nodes, decision)
	p.Steps = t.policy.steps(f)
	if !t.published.has(t.pools.OwnName) {
		p.Steps = append(p.Steps, deleteGenerated(f)...)
	}
	for i := range nodes {
		n := &nodes[i]
		p.AddNode(n.status, n.patch(f, r.pool))
		p.Canaries = append(p.Canaries, n.canaries...)
		if n.action == verifyAgain {
			p.Steps = append(p.Steps, n.pod.Delete())
		}
		p.NeedsClassPods = p.NeedsClassPods || n.status.Leaving || len(n.lostHandlers) > 0
	}

	keep := task.InUse(f, p.Patches)
	needsPreflight := slices.ContainsFunc(nodes, func(n node) bool { return n.needsPreflightPod })
	keep[r.tasks.preflight.DaemonSetName] = needsPreflight && !f.Runtime.Spec.Rollout.SkipPreflight && !t.isOnTrial
	keep[r.tasks.pull.DaemonSetName] = slices.ContainsFunc(nodes, func(n node) bool { return n.needsPull })
	if r.clearance.mayPublish || t.rollback != nil || r.hasLeftAnyTrace(nodes) {
		keep[revision.MachineConfigStore.Name(f)] = true
		guards, steps, history := r.objectSteps(nodes, decision)
		p.Guards, p.Steps = guards, slices.Concat(steps, p.Steps)
		p.History = history.Status(f)
		if f.Deleting {
			p.Waiting, p.Problem = awaitLastRenders(t)
		}
	}
	ownTasks := []*task.Task{r.tasks.verify, r.tasks.verifyEarlier, r.tasks.remove, r.tasks.preflight, r.tasks.pull}
	guards, steps := task.Workloads(f, keep, ownTasks, r.trial.Tasks())
	p.Guards, p.Steps = append(p.Guards, guards...), append(p.Steps, steps...)
	return p
}

// objectSteps returns the writes to our MachineConfigs, our pool and the history.
func (r *Rollout) objectSteps(nodes []node, decision wave.Decision) (guards, steps []fleet.Step, history revision.History) {
	t := r.transition
	next := t.published
	if decision.Admits(publishing) {
		next = t.wanted
	}
	guards, steps = poolWrites(r.pool, t.published, next, nodes)
	if len(guards) > 0 {
		// Nothing is published until the pause is seen, because the pool might roll it out at once.
		next = t.published
	}
	history = r.history
	if next.sameAs(t.wanted) {
		history = history.Begin(t.wanted.Revision, t.Now)
		history.Roles, history.Published = next.roles, t.wanted.at
		history.SelectorDigest = placement.SelectorDigest(t.Runtime)
	}
	if next.ID != "" {
		steps = slices.Concat(configSteps(t.Fleet, next), steps, revision.MachineConfigStore.Save(t.Fleet, history))
	}
	return guards, append(steps, deleteRetired(t, r.pool, nodes)...), history
}

// poolWrites returns the guard that pauses our pool or, if none is needed, any other write to it.
func poolWrites(pool ownPool, published, next publication, nodes []node) (guards, steps []fleet.Step) {
	pace := pool.paceFor(published, next, nodes)
	isNeeded := next.has(pool.pools.OwnName) || pool.isInUse(nodes)
	if pause := pool.pauseSteps(); pace.paused && isNeeded && len(pause) > 0 {
		return pause, nil
	}
	isMissing := pool.pools.Own == nil && next.has(pool.pools.OwnName)
	switch {
	case isMissing, pool.exists && isNeeded:
		return nil, pool.steps(pace, nodes)
	case pool.exists:
		return nil, fleet.Delete(pool.pools.Own.MachineConfigPool)
	default:
		return nil, nil
	}
}

// deleteRetired deletes the retired MachineConfigs that no node needs any more.
func deleteRetired(t *transition, pool ownPool, nodes []node) (steps []fleet.Step) {
	for _, config := range t.retired {
		role := config.Labels[names.RoleLabel]
		needsIt := func(n node) bool { return n.needsOldConfig && (n.Pool.Takes(role) || n.Home.Takes(role)) }
		isOfBusyPool := role == t.pools.OwnName && pool.isInUse(nodes)
		if !t.wanted.has(role) && !isOfBusyPool && !slices.ContainsFunc(nodes, needsIt) {
			steps = append(steps, fleet.Delete(config)...)
		}
	}
	return steps
}

// hasLeftAnyTrace reports whether an object of ours remains, or a node or pool may still have our config.
func (r *Rollout) hasLeftAnyTrace(nodes []node) bool {
	t := r.transition
	hasObjects := len(t.published.roles) > 0 || len(t.retired) > 0 || r.pool.exists
	isMarked := func(n node) bool { return n.Owned || n.HasOwnLabel || n.status.Leaving }
	rendersOurs := func(pool *placement.Pool) bool { return t.target(pool).isOurs }
	awaitsRenders := !t.AbandonsAll() && slices.ContainsFunc(t.pools.Others, rendersOurs)
	return hasObjects || awaitsRenders || slices.ContainsFunc(nodes, isMarked)
}

// awaitLastRenders keeps a deleted CcRuntime for as long as a pool could still hand its config to a node.
func awaitLastRenders(t *transition) (waiting, problem *fleet.Notice) {
	for _, pool := range t.pools.Others {
		if problem == nil && t.target(pool).isOurs {
			problem = cannotRender(pool)
		}
	}
	return fleet.Noticef(v1beta1.ReasonRemoving, "waiting for the MCO to render the pools without our MachineConfig"), problem
}
