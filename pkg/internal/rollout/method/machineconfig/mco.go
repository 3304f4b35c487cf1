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
	slowReboot = 3 * time.Minute
	// renderGrace is how long the MCO may take to render a changed MachineConfig.
	renderGrace = 20 * time.Second
)

// poolAfterAction is the pool that a node is in once it has moved.
func (r *Rollout) poolAfterAction(n *node) *placement.Pool {
	switch n.action {
	case joinPool, followToOwnPool:
		return r.pools.Own
	case returnToHomePool:
		return n.Home
	default:
		return n.Pool
	}
}

// awaitMCO says what the MCO is doing with a node, or what keeps it from doing it.
// rendered is true if the pool's target is already what the node should get.
func (r *Rollout) awaitMCO(n *node, pool *placement.Pool, rendered bool) fleet.Condition {
	if n.MCO.IsDegraded() {
		return fleet.Failed.Because(v1beta1.ReasonNodeDegraded, fmt.Sprintf(
			"the MCO reports it %s in pool %s: %s; once that is fixed the rollout goes on by itself", n.MCO.State, r.poolName(pool), n.MCO.Reason))
	}
	if n.Online {
		return r.awaitPool(n, pool, rendered)
	}
	lost, deadline := r.OfflineFor(n.Node.Node, rebootLimit)
	if lost || n.MCO.State != "Working" {
		return fleet.Offline.With(fleet.NotReady)
	}
	return r.awaitPool(n, pool, rendered).Lasting(deadline)
}

func (r *Rollout) awaitPool(n *node, pool *placement.Pool, rendered bool) fleet.Condition {
	trouble, degraded := pool.Trouble(mcfgv1.MachineConfigPoolNodeDegraded)
	buildTrouble, buildFailed := pool.Trouble(mcfgv1.MachineConfigPoolImageBuildDegraded)
	stuck, isStuck := r.stuck[r.poolName(pool)]
	isOurs := pool == r.pools.Own
	disruption, _ := r.foresee(n)
	isUnderWay := n.MCO.Current != n.MCO.Desired || n.MCO.State == "Working"
	reboots := disruption == fleet.Reboot || !n.Wanted || !r.policy.restarts()
	switch {
	case pool == nil && !n.HasOwnLabel:
		return fleet.Blocked.Because(v1beta1.ReasonPlacementBlocked, "is in no MachineConfigPool, or in two custom ones, so the MCO will not change it; put it in one")
	case !rendered:
		return r.awaitRender(n, pool)
	case degraded:
		return fleet.Blocked.Because(v1beta1.ReasonPoolDegraded, fmt.Sprintf("pool %s is degraded: %s; see `oc describe machineconfigpool %[1]s`", pool.Name, trouble))
	case buildFailed:
		return fleet.Blocked.Because(v1beta1.ReasonPoolDegraded, fmt.Sprintf("pool %s cannot build its OS image: %s; see `oc get machineosbuild`", pool.Name, buildTrouble))
	case isUnderWay && !reboots:
		return fleet.Working.Because(v1beta1.ReasonRestarting, "the MCO is installing the change and restarting its runtime")
	case isUnderWay:
		return fleet.Working.Because(v1beta1.ReasonRebooting, "the MCO is draining and rebooting it")
	case isOurs && r.inheritsWorkerConfig(r.published):
		return fleet.Waiting.Because(v1beta1.ReasonRendering, "pool "+r.pools.OwnName+" waits until the worker pool's MachineConfig has gone")
	case r.pausingPool(pool) != "":
		return pausedBy(r.pausingPool(pool))
	case isStuck:
		return fleet.Blocked.With(stuck)
	case !reboots:
		return fleet.Waiting.Because(v1beta1.ReasonRestarting, "queued for a runtime restart in pool "+r.poolName(pool))
	default:
		return fleet.Waiting.Because(v1beta1.ReasonRebooting, "queued for a reboot in pool "+r.poolName(pool))
	}
}

// pausingPool names the pool that an admin has paused, if that keeps a pool's nodes from rebooting.
func (r *Rollout) pausingPool(pool *placement.Pool) string {
	switch {
	case pool == r.pools.Own && r.pools.Named(names.Worker).IsPaused():
		return names.Worker
	case pool.IsPaused() && pool.Annotations[v1beta1.AnnotationPaused] == "":
		return pool.Name
	default:
		return ""
	}
}

// isPausedByOthers reports whether our pool stands still whatever the gate says.
func (r *Rollout) isPausedByOthers() bool {
	return r.pausingPool(r.pools.Own) != "" || r.inheritsWorkerConfig(r.published)
}

func pausedBy(pool string) fleet.Condition {
	return fleet.Blocked.Because(v1beta1.ReasonPoolPaused, "pool "+pool+" is paused; when its nodes may reboot, run "+pauseCommand(pool, false))
}

func pauseCommand(pool string, paused bool) string {
	return fmt.Sprintf("`oc patch machineconfigpool %s --type merge -p '{\"spec\":{\"paused\":%t}}'`", pool, paused)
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
func (r *Rollout) awaitRender(n *node, pool *placement.Pool) fleet.Condition {
	if problem := cannotRender(pool); problem != nil {
		return fleet.Blocked.With(*problem)
	}
	rendering := fleet.Waiting.Because(v1beta1.ReasonRendering, "waiting for the MCO to render pool "+r.poolName(pool))
	target := r.target(pool)
	isOlder := target.revision != r.published.Name && (target.revision == "" || target.isOurs)
	if n.status.Leaving || isOlder {
		return rendering
	}
	// An accepted update or a repair keeps the revision, so an older render looks the same for a while.
	if deadline := r.configWrittenAt(n).Add(renderGrace); !r.HasPassed(deadline) {
		return rendering.Lasting(deadline)
	}
	overridden := r.Rendered[pool.Target()].Lacks(r.published.content)
	if len(overridden) == 0 {
		return rendering
	}
	return fleet.Blocked.Because(v1beta1.ReasonConfigOverridden,
		"another MachineConfig of pool "+pool.Name+" replaces our "+phrase.Some(overridden)+"; remove that from the other MachineConfig")
}

// configWrittenAt is when the node's MachineConfig last changed, or is about to.
func (r *Rollout) configWrittenAt(n *node) time.Time {
	config := r.MachineConfig(names.MachineConfig(r.place.RoleFor(n.Node, r.published.roles)))
	if config == nil || len(r.repairs) > 0 {
		return r.Now
	}
	written := config.CreationTimestamp.Time
	for _, entry := range config.ManagedFields {
		if entry.Time != nil && entry.Time.After(written) {
			written = entry.Time.Time
		}
	}
	return written
}

// poolName allows for our pool not existing yet.
func (r *Rollout) poolName(pool *placement.Pool) string {
	if pool == nil {
		return r.pools.OwnName
	}
	return pool.Name
}
