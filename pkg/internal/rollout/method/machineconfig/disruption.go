package machineconfig

import (
	"slices"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/machineconfig"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/revision"
)

// foresee says what the wanted publication will cost a node. A reboot has a cause where one would not expect it.
func (r *Rollout) foresee(n *node) (_ fleet.Disruption, rebootCause string) {
	switch moveCause := r.moveRebootCause(n); {
	case r.layeredImageInTheWay(n) != nil:
		return fleet.NoDisruption, ""
	case moveCause != "":
		return fleet.Reboot, moveCause
	case n.current.hasWanted:
		return fleet.NoDisruption, ""
	case !r.policy.restarts():
		return fleet.Reboot, ""
	case n.current.change.RebootCause != "" || !n.current.exists:
		return fleet.Reboot, n.current.change.RebootCause
	case n.MCO.Image != "":
		return fleet.Reboot, "its layered OS image may be rebuilt"
	case n.current.change.Restarts:
		return fleet.Restart, ""
	default:
		return fleet.NoDisruption, ""
	}
}

// moveRebootCause is empty unless a node is to move between the worker pool and ours, and reboots for that
// alone. Our role's MachineConfig comes after all of the worker role's, and the MCO compares some lists in order.
func (r *Rollout) moveRebootCause(n *node) string {
	if !n.Wanted || !n.current.isOurs || !n.Home.IsWorker() || r.pools.Own.HasRendered(n.MCO.Current) == r.place.BelongsInOwnPool(n.Node, r.wanted.roles) {
		return ""
	}
	var later []string
	for _, config := range r.LaterWorkerConfigs {
		later = append(later, config.KernelArguments...)
	}
	ours := r.wanted.content.KernelArguments
	switch {
	case !slices.Equal(slices.Concat(ours, later), slices.Concat(later, ours)):
		return "a change of pool puts its kernel arguments in another order"
	case !r.policy.Supported && slices.ContainsFunc(r.LaterWorkerConfigs, machineconfig.Content.HasUnits):
		return "a change of pool puts its units in another order"
	default:
		return ""
	}
}

// costOf words what going from the published MachineConfig to another does.
func (r *Rollout) costOf(next revision.Revision) string {
	const reboots = "reboots each node once"
	if next.ID == r.published.ID {
		return "changes no node"
	}
	if !r.policy.restarts() {
		return reboots
	}
	switch change := r.published.content.ChangeTo(publicationOf(next, nil, r.Now).content); {
	case change.RebootCause != "":
		return reboots
	case change.Restarts:
		return "restarts each node's container runtime"
	default:
		return "restarts nothing"
	}
}

// layeredImageInTheWay returns nil unless a node has yet to join our pool, where it would go back to the stock OS image.
func (r *Rollout) layeredImageInTheWay(n *node) *fleet.Condition {
	if n.MCO.Image == "" || !n.Wanted || n.HasOwnLabel || r.pools.Own.HasRendered(n.MCO.Current) || !r.place.BelongsInOwnPool(n.Node, r.wanted.roles) {
		return nil
	}
	return new(fleet.Blocked.Because(v1beta1.ReasonPlacementBlocked, "has the worker pool's layered OS image, and would lose it, with any drivers in it, in pool "+
		r.pools.OwnName+"; use installMethod DaemonSet, or select all the workers"))
}
