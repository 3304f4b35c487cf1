package machineconfig

import (
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/placement"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/revision"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/task"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/wave"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

// Act returns the writes that carry out the gate's decision.
func (r *Rollout) Act(decision wave.Decision) fleet.Proposal {
	p := fleet.Proposal{Revision: r.wanted.Name, PayloadPin: r.wanted.Pin(), Outlook: r.outlook(), Nodes: make([]fleet.Status, 0, len(r.nodes))}
	p.Rollback, p.LostNode, p.SharedPools = r.rollback, r.history.LostNode(r.Fleet), r.sharedPoolsToRoll()
	if r.update != nil {
		p.Update = r.update.Notice(r.Fleet, r.costOf(r.update.To))
	}
	if r.wanted.ID == r.published.ID {
		p.Hold = r.evidence.Hold
	}
	p.PausedPools, p.Untested = r.pausedPools(), r.history.Find(r.wanted.ID).IsUntested()
	p.StuckPools, p.Until = r.stuck, r.stuckUntil
	p.Steps = r.policy.steps(r.Fleet)
	if !slices.Contains(r.published.roles, r.pools.OwnName) {
		p.Steps = append(p.Steps, deleteGenerated(r.Fleet)...)
	}
	nodes := make([]node, len(r.nodes))
	for i := range nodes {
		nodes[i] = r.nodes[i].decided(decision)
		n := &nodes[i]
		if n.status.HasFailed() && n.trial.Reached {
			if advice := r.pauseAdvice(n); advice != "" {
				n.status.Message = strings.TrimSuffix(n.status.Message, ".") + ". Meanwhile " + advice
			}
		}
		p.AddNode(n.status, r.patch(n))
		p.Canaries = append(p.Canaries, n.canaries...)
		p.Watchful = p.Watchful || (n.action == takeTurn && decision.CanaryNode != "")
		if n.action == verifyAgain {
			p.Steps = append(p.Steps, n.pod.Delete())
		}
		p.NeedsClassPods = p.NeedsClassPods || n.status.Leaving || (n.Wanted && len(r.droppedHandlers(n)) > 0)
	}
	p.Placement, p.Warnings = r.placementStatus(nodes), r.warnings(nodes)

	keep := task.InUse(r.Fleet, p.Patches)
	keep[r.preflight.DaemonSetName] = !r.Runtime.Spec.Rollout.SkipPreflight && slices.ContainsFunc(nodes, func(n node) bool { return n.needsPreflightPod })
	keep[r.pull.DaemonSetName] = slices.ContainsFunc(nodes, func(n node) bool { return n.needsPull })
	if r.mayPublish || r.rollback != nil || r.hasLeftAnyTrace(nodes) {
		keep[revision.MachineConfigStore.Name(r.Fleet)] = true
		guards, steps, history := r.objectSteps(nodes, decision)
		p.Guards, p.Steps, p.History = guards, slices.Concat(steps, p.Steps), history.Status(r.Fleet)
		if r.Deleting {
			p.Waiting, p.Problem = r.awaitLastRenders()
		}
	}
	guards, steps := task.Workloads(r.Fleet, keep, r.verify, r.remove, r.preflight, r.pull)
	p.Guards, p.Steps = append(p.Guards, guards...), append(p.Steps, steps...)
	return p
}

// sharedPoolsToRoll names the pools, other than ours, in which some node has yet to reboot or restart its runtime.
func (r *Rollout) sharedPoolsToRoll() (pools []string) {
	for i := range r.nodes {
		if n := &r.nodes[i]; n.status.Disruption != fleet.NoDisruption && n.status.Pool != r.pools.OwnName && !slices.Contains(pools, n.status.Pool) {
			pools = append(pools, n.status.Pool)
		}
	}
	return pools
}

func (r *Rollout) pausedPools() map[string]fleet.Notice {
	paused := map[string]fleet.Notice{}
	for _, pool := range append([]*placement.Pool{r.pools.Own}, r.pools.Others...) {
		if by := r.pausingPool(pool); by != "" {
			paused[r.poolName(pool)] = pausedBy(by).Notice
		}
	}
	return paused
}

// Protect returns the writes that keep the MCO from rebooting nodes while a problem stops the rollout.
func Protect(f *fleet.Fleet) (guards, steps []fleet.Step) {
	r := &Rollout{Fleet: f, pools: placement.ReadPools(f.Pools, names.Pool(f.Runtime.Name))}
	if history, problem := revision.Load(f, Carrier{}); problem == nil {
		r = readPublished(f, history)
	}
	// With no gate to admit them, no more nodes of our pool may start on what is published.
	pace := r.restingPace(r.published)
	pace.paused = pace.paused || r.place.Any(func(n *placement.Node) bool {
		return n.HasOwnLabel && !f.Rendered[n.MCO.Desired].Contains(r.published.content)
	})
	if pace.paused {
		guards = r.pauseSteps()
	}
	if r.pools.Own == nil && slices.Contains(r.published.roles, r.pools.OwnName) {
		steps = r.poolSteps(pace)
	}
	return guards, append(r.configSteps(r.published), steps...)
}

// objectSteps returns the writes to our MachineConfigs, our pool and the history.
func (r *Rollout) objectSteps(nodes []node, decision wave.Decision) (guards, steps []fleet.Step, history revision.History) {
	next := r.published
	if decision.Admits(publishing) {
		next = r.wanted
	}
	pace := r.paceFor(next, nodes)
	inUse, needsPool := r.isPoolInUse(nodes), slices.Contains(next.roles, r.pools.OwnName)
	if pace.paused && (needsPool || inUse) {
		guards = r.pauseSteps()
	}
	switch {
	case len(guards) > 0:
		// Nothing is published until the pause is seen, because the pool might roll it out at once.
		next = r.published
	case needsPool && (r.pools.Own == nil || r.hasPool()), r.hasPool() && inUse:
		steps = r.poolSteps(pace)
	case r.hasPool():
		steps = fleet.Delete(r.pools.Own.MachineConfigPool)
	}
	if history = r.nextHistory(next); next.ID != "" {
		steps = slices.Concat(r.configSteps(next), steps, revision.MachineConfigStore.Save(r.Fleet, history))
	}
	for _, config := range r.retired {
		role := config.Labels[names.RoleLabel]
		needed := slices.ContainsFunc(nodes, func(n node) bool { return n.needsOldConfig && (n.Pool.Takes(role) || n.Home.Takes(role)) })
		if !needed && !slices.Contains(r.wanted.roles, role) && (role != r.pools.OwnName || !inUse) {
			steps = append(steps, fleet.Delete(config)...)
		}
	}
	return guards, steps, history
}

func (r *Rollout) nextHistory(next publication) revision.History {
	history := r.history
	if next.sameAs(r.wanted) {
		history = history.Begin(r.wanted.Revision, r.Now)
		history.Roles, history.Basis, history.Published = next.roles, placement.Basis(r.Runtime), r.wanted.at
	}
	return history
}

// hasLeftAnyTrace reports whether an object of ours remains, or a node or pool may still have our config.
func (r *Rollout) hasLeftAnyTrace(nodes []node) bool {
	return len(r.published.roles)+len(r.retired) > 0 || r.hasPool() ||
		slices.ContainsFunc(nodes, func(n node) bool { return n.Owned || n.HasOwnLabel || n.status.Leaving }) ||
		(!r.AbandonsAll() && slices.ContainsFunc(r.pools.Others, func(pool *placement.Pool) bool { return r.target(pool).isOurs }))
}

// awaitLastRenders keeps a deleted CcRuntime for as long as a pool could still hand its config to a node.
func (r *Rollout) awaitLastRenders() (waiting, problem *fleet.Notice) {
	for _, pool := range r.pools.Others {
		if problem == nil && r.target(pool).isOurs {
			problem = cannotRender(pool)
		}
	}
	return fleet.Noticef(v1beta1.ReasonRemoving, "waiting for the MCO to render the pools without our MachineConfig"), problem
}

// outlook lists what becomes of the policy, the MachineConfigs and the pool.
func (r *Rollout) outlook() []fleet.Step {
	steps := append(r.policy.steps(r.Fleet), r.configSteps(r.wanted)...)
	for _, config := range fleet.Owned(r.Fleet, r.MachineConfigs) {
		if !slices.Contains(r.wanted.roles, config.Labels[names.RoleLabel]) {
			steps = append(steps, fleet.Step{Before: config})
		}
	}
	if slices.Contains(r.wanted.roles, r.pools.OwnName) {
		return append(steps, r.poolSteps(r.restingPace(r.published))...)
	}
	if r.hasPool() {
		return append(steps, fleet.Step{Before: r.pools.Own.MachineConfigPool})
	}
	return steps
}

// placementStatus counts the selected nodes of each pool.
func (r *Rollout) placementStatus(nodes []node) *v1beta1.Placement {
	var pools []v1beta1.PoolStatus
	for i := range nodes {
		name, role := r.place.Destination(nodes[i].Node)
		if role == "" {
			continue
		}
		at := slices.IndexFunc(pools, func(pool v1beta1.PoolStatus) bool { return pool.Name == name })
		if at < 0 {
			at, pools = len(pools), append(pools, v1beta1.PoolStatus{Name: name, Role: role, Owned: name == r.pools.OwnName})
		}
		if pools[at].Nodes++; nodes[i].status.IsInstalled() {
			pools[at].Installed++
		}
	}
	slices.SortFunc(pools, func(a, b v1beta1.PoolStatus) int { return strings.Compare(a.Name, b.Name) })
	return &v1beta1.Placement{Basis: placement.Basis(r.Runtime), Pools: pools}
}

func (r *Rollout) warnings(nodes []node) (warnings []string) {
	isPinned := func(image resolve.Image) bool {
		return r.wanted.PinnedPayload != "" && image.Reference == r.wanted.Payload
	}
	for _, warning := range resolve.TagWarnings(slices.DeleteFunc(resolve.NodeImages(&r.Runtime.Spec), isPinned)) {
		warnings = append(warnings, warning.String())
	}
	if warnings = append(warnings, r.policy.warnings()...); slices.Contains(r.wanted.roles, r.pools.OwnName) {
		warnings = append(warnings, r.pools.Inherit(r.Cluster).Warnings...)
	}
	var keepFiles []string
	for i := range nodes {
		if nodes[i].keepsFiles {
			keepFiles = append(keepFiles, nodes[i].Name)
		}
	}
	if len(keepFiles) > 0 {
		warnings = append(warnings,
			"these nodes are not selected, but get the MachineConfig from their pool. They take no new Kata pods, and keep the files until they leave the pool or the selector is edited: "+phrase.Some(keepFiles))
	}
	return warnings
}
