package machineconfig

import (
	"fmt"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/placement"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

const (
	// rebootLimit is how long a node may be away before it counts as offline. Bare metal boots slowly.
	rebootLimit = 30 * time.Minute
	// slowReboot is how long a node may be away before its deletion counts as a failure of a good revision.
	// An unproved revision fails after as long, unless the MCO is rebooting the node.
	slowReboot = 3 * time.Minute
	// renderGrace is how long the MCO may take to render a changed MachineConfig.
	renderGrace = 20 * time.Second
)

// mcoWatch tells what the MCO is doing with a node, or what keeps it from doing it.
type mcoWatch struct {
	*transition
	pool  ownPool
	stuck stuckPools
	// isRepairing is true while one of our MachineConfigs differs from what is published.
	isRepairing bool
}

// await returns the condition of a node that the MCO has yet to change.
// rendered is true if the pool's target is already what the node should get.
func (w *mcoWatch) await(n *node, pool *placement.Pool, rendered bool) fleet.Condition {
	if n.MCO.IsDegraded() {
		return fleet.Failed.Because(v1beta1.ReasonNodeDegraded, fmt.Sprintf(
			"the MCO reports it %s in pool %s: %s; once that is fixed the rollout goes on by itself", n.MCO.State, w.pools.NameOf(pool), n.MCO.Reason))
	}
	if n.Online {
		return w.awaitPool(n, pool, rendered)
	}
	lost, deadline := w.OfflineFor(n.Node.Node, rebootLimit)
	if lost || !n.MCO.IsWorking() {
		return fleet.Offline.With(fleet.NotReady)
	}
	return w.awaitPool(n, pool, rendered).Lasting(deadline)
}

func (w *mcoWatch) awaitPool(n *node, pool *placement.Pool, rendered bool) fleet.Condition {
	trouble, degraded := pool.Trouble(mcfgv1.MachineConfigPoolNodeDegraded)
	buildTrouble, buildFailed := pool.Trouble(mcfgv1.MachineConfigPoolImageBuildDegraded)
	stuck, isStuck := w.stuck.why[w.pools.NameOf(pool)]
	isOurs := pool == w.pools.Own
	isUnderWay := n.MCO.Current != n.MCO.Desired || n.MCO.IsWorking()
	reboots := n.reboots(w.transition)
	switch {
	case pool == nil && !n.HasOwnLabel:
		return fleet.Blocked.Because(v1beta1.ReasonPlacementBlocked,
			"is in no MachineConfigPool, or in two custom ones, so the MCO will not change it; put it in one")
	case !rendered:
		return w.awaitRender(n, pool)
	case degraded:
		return fleet.Blocked.Because(v1beta1.ReasonPoolDegraded,
			fmt.Sprintf("pool %s is degraded: %s; see `oc describe machineconfigpool %[1]s`", pool.Name, trouble))
	case buildFailed:
		return fleet.Blocked.Because(v1beta1.ReasonPoolDegraded,
			fmt.Sprintf("pool %s cannot build its OS image: %s; see `oc get machineosbuild`", pool.Name, buildTrouble))
	case isUnderWay && !reboots && n.cost.disruption == fleet.Switch:
		return fleet.Working.Because(v1beta1.ReasonInstalling, "the MCO is switching it to the new files")
	case isUnderWay && !reboots:
		return fleet.Working.Because(v1beta1.ReasonRestarting, "the MCO is installing the change and restarting its runtime")
	case isUnderWay:
		return fleet.Working.Because(v1beta1.ReasonRebooting, "the MCO is draining and rebooting it")
	case isOurs && w.pool.inheritsWorkerConfig(w.published):
		return fleet.Waiting.Because(v1beta1.ReasonRendering, "pool "+w.pools.OwnName+" waits until the worker pool's MachineConfig has gone")
	case w.pauses.holding(pool) != nil:
		return *w.pauses.holding(pool)
	case isStuck:
		return fleet.Blocked.With(stuck)
	case !reboots && n.cost.disruption == fleet.Switch:
		return fleet.Waiting.Because(v1beta1.ReasonInstalling, "queued for its switch in pool "+w.pools.NameOf(pool))
	case !reboots:
		return fleet.Waiting.Because(v1beta1.ReasonRestarting, "queued for a runtime restart in pool "+w.pools.NameOf(pool))
	default:
		return fleet.Waiting.Because(v1beta1.ReasonRebooting, "queued for a reboot in pool "+w.pools.NameOf(pool))
	}
}

// cannotRender returns nil unless the MCO has failed to render a pool.
func cannotRender(pool *placement.Pool) *fleet.Notice {
	message, degraded := pool.Trouble(mcfgv1.MachineConfigPoolRenderDegraded)
	if !degraded {
		return nil
	}
	return fleet.Noticef(v1beta1.ReasonPoolDegraded, "the MCO cannot render pool %s: %s; fix or delete the MachineConfig at fault", pool.Name, message)
}

// awaitRender says why a pool's target is not yet what the node should get.
func (w *mcoWatch) awaitRender(n *node, pool *placement.Pool) fleet.Condition {
	if problem := cannotRender(pool); problem != nil {
		return fleet.Blocked.With(*problem)
	}
	rendering := fleet.Waiting.Because(v1beta1.ReasonRendering, "waiting for the MCO to render pool "+w.pools.NameOf(pool))
	target := w.target(pool)
	isOlder := target.revision != w.published.Name && (target.revision == "" || target.isOurs)
	if n.status.Leaving || isOlder {
		return rendering
	}
	// An accepted update or a repair keeps the revision, so an older render looks the same for a while.
	if deadline := w.configWrittenAt(n).Add(renderGrace); !w.HasPassed(deadline) {
		return rendering.Lasting(deadline)
	}
	overridden := w.Rendered[pool.Target()].Lacks(w.published.content)
	if len(overridden) == 0 {
		return rendering
	}
	return fleet.Blocked.Because(v1beta1.ReasonConfigOverridden,
		"another MachineConfig of pool "+pool.Name+" replaces our "+phrase.Some(overridden)+"; remove that from the other MachineConfig")
}

// configWrittenAt is when the node's MachineConfig last changed, or is about to.
func (w *mcoWatch) configWrittenAt(n *node) time.Time {
	config := w.MachineConfig(names.MachineConfig(w.place.RoleFor(n.Node, w.published.roles)))
	if config == nil || w.isRepairing {
		return w.Now
	}
	written := config.CreationTimestamp.Time
	for _, entry := range config.ManagedFields {
		if entry.Time != nil && entry.Time.After(written) {
			written = entry.Time.Time
		}
	}
	return written
}
