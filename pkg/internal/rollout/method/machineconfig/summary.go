package machineconfig

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/placement"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/wave"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

// summary is the part of the proposal that tells of the revisions and the pools.
func (r *Rollout) summary(nodes []node, decision wave.Decision) fleet.Proposal {
	t := r.transition
	p := fleet.Proposal{Nodes: make([]fleet.Status, 0, len(nodes)), Warnings: warningsOf(t, nodes), Until: r.stuck.until}
	p.Preview = preview(t, r.pool, nodes)
	p.Revisions = fleet.Revisions{
		Revision:   t.wanted.Name,
		PayloadPin: t.wanted.Pin(),
		Rollback:   t.rollback,
		LostNode:   r.history.LostNode(t.Fleet),
		Untested:   r.history.Find(t.wanted.ID).IsUntested(),
	}
	if r.update != nil {
		p.Update = r.update.Notice(t.Fleet, costOfUpdate(&t.present, r.update.To))
	}
	if !t.changesRevision() {
		p.Hold = r.evidence.Hold
	}
	takesTurn := func(n node) bool { return n.action == takeTurn }
	awaitsDisruption := func(n *node) bool { return n.status.Disruption != fleet.NoDisruption }
	p.Pools = fleet.PoolStates{
		Placement:    placementStatus(t, nodes),
		Shared:       sharedPools(t, nodes, awaitsDisruption),
		Paused:       t.pauses.byAdmin,
		Stuck:        r.stuck.why,
		ForNewNodes:  poolForNewNodes(t),
		MayStartNode: decision.CanaryNode != "" && slices.ContainsFunc(nodes, takesTurn),
	}
	return p
}

func poolForNewNodes(t *transition) string {
	if t.wanted.has(t.pools.OwnName) {
		return t.pools.OwnName
	}
	return t.Runtime.Spec.OpenShift.Pool
}

// sharedPools names the pools, other than ours, that have a node of some kind.
func sharedPools(t *transition, nodes []node, isOfKind func(*node) bool) (pools []string) {
	for i := range nodes {
		pool := nodes[i].status.Pool
		if isOfKind(&nodes[i]) && pool != t.pools.OwnName && !slices.Contains(pools, pool) {
			pools = append(pools, pool)
		}
	}
	return pools
}

// preview lists what becomes of the policy, the MachineConfigs and the pool.
func preview(t *transition, pool ownPool, nodes []node) []fleet.Step {
	steps := append(t.policy.steps(t.Fleet), configSteps(t.Fleet, t.wanted)...)
	for _, config := range fleet.Owned(t.Fleet, t.MachineConfigs) {
		if !t.wanted.has(config.Labels[names.RoleLabel]) {
			steps = append(steps, fleet.Step{Before: config})
		}
	}
	if t.wanted.has(t.pools.OwnName) {
		return append(steps, pool.steps(pool.restingPace(t.published), nodes)...)
	}
	if pool.exists {
		return append(steps, fleet.Step{Before: t.pools.Own.MachineConfigPool})
	}
	return steps
}

// placementStatus counts the selected nodes of each pool.
func placementStatus(t *transition, nodes []node) *v1beta1.Placement {
	var pools []v1beta1.PoolStatus
	for i := range nodes {
		name, role := t.place.Destination(nodes[i].Node)
		if role == "" {
			continue
		}
		at := slices.IndexFunc(pools, func(pool v1beta1.PoolStatus) bool { return pool.Name == name })
		if at < 0 {
			at = len(pools)
			pools = append(pools, v1beta1.PoolStatus{Name: name, Role: role, Owned: name == t.pools.OwnName})
		}
		pools[at].Nodes++
		if nodes[i].status.IsInstalled() {
			pools[at].Installed++
		}
	}
	slices.SortFunc(pools, func(a, b v1beta1.PoolStatus) int { return strings.Compare(a.Name, b.Name) })
	// A lost record is rebuilt from this, so an edit shows here only once its roles are published.
	basis := cmp.Or(t.history.SelectorDigest, placement.SelectorDigest(t.Runtime))
	return &v1beta1.Placement{Basis: basis, Pools: pools}
}

func warningsOf(t *transition, nodes []node) (warnings []string) {
	isPinned := func(image resolve.Image) bool {
		return t.wanted.PinnedPayload != "" && image.Reference == t.wanted.Payload
	}
	for _, warning := range resolve.TagWarnings(slices.DeleteFunc(resolve.NodeImages(&t.Runtime.Spec), isPinned)) {
		warnings = append(warnings, warning.String())
	}
	warnings = append(warnings, t.policy.warnings()...)
	if t.wanted.has(t.pools.OwnName) {
		warnings = append(warnings, t.pools.Inherit(t.Cluster).Warnings...)
		warnings = append(warnings, t.pools.TuningWarnings(t.NodeTunings)...)
	}
	warnings = append(warnings, pauseWarnings(t, nodes)...)
	var keepFiles []string
	for i := range nodes {
		if nodes[i].keepsFiles {
			keepFiles = append(keepFiles, nodes[i].Name)
		}
	}
	if len(keepFiles) > 0 {
		warnings = append(warnings, "these nodes are not selected, but get the MachineConfig from their pool. "+
			"They take no new Kata pods, and keep the files until they leave the pool or the selector is edited: "+phrase.Some(keepFiles))
	}
	return warnings
}
