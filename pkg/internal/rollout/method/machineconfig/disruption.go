package machineconfig

import (
	"slices"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/machineconfig"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/revision"
)

// cost is what a publication does to a node.
type cost struct {
	disruption fleet.Disruption
	// rebootCause is empty where one would expect the reboot.
	rebootCause string
}

// costTo says what the wanted publication will cost a node.
func costTo(t *transition, n *facts) cost {
	if layeredImageInTheWay(t, n) != nil {
		return cost{}
	}
	if cause := moveRebootCause(t, n); cause != "" {
		return cost{fleet.Reboot, cause}
	}
	switch {
	case n.current.hasWanted:
		return cost{}
	case !t.policy.restarts():
		return cost{disruption: fleet.Reboot}
	case n.current.change.RebootCause != "" || !n.current.exists:
		return cost{fleet.Reboot, n.current.change.RebootCause}
	case n.MCO.Image != "":
		return cost{fleet.Reboot, "its layered OS image may be rebuilt"}
	case n.bundledRebootCause() != "":
		return cost{fleet.Reboot, n.bundledRebootCause()}
	case n.current.change.Restarts:
		return cost{disruption: fleet.Restart}
	case n.current.change.Switches:
		return cost{disruption: fleet.Switch}
	default:
		return cost{}
	}
}

// bundledRebootCause is empty unless the MCO's next update of the node has another's change in it, such as an OS update, that needs a reboot.
func (n *facts) bundledRebootCause() string {
	if n.MCO.Desired != n.MCO.Current {
		return n.current.rebootCauses[n.MCO.Desired]
	}
	return n.current.rebootCauses[n.Pool.Target()]
}

// reboots reports whether the MCO's next update of the node is by a reboot.
func (n *facts) reboots(t *transition) bool {
	return !t.policy.restarts() || !n.Wanted || n.cost.disruption == fleet.Reboot || n.bundledRebootCause() != ""
}

// moveRebootCause is empty unless a node is to move between the worker pool and ours, and reboots for that
// alone. Our role's MachineConfig comes after all of the worker role's, and the MCO compares some lists in order.
func moveRebootCause(t *transition, n *facts) string {
	isInstalledWorker := n.Wanted && n.current.isOurs && n.Home.IsWorker()
	if !isInstalledWorker || t.pools.Own.HasRendered(n.MCO.Current) == t.place.BelongsInOwnPool(n.Node, t.wanted.roles) {
		return ""
	}
	var later []string
	for _, config := range t.LaterWorkerConfigs {
		later = append(later, config.KernelArguments...)
	}
	ours := t.wanted.content.KernelArguments
	switch {
	case !slices.Equal(slices.Concat(ours, later), slices.Concat(later, ours)):
		return "a change of pool puts its kernel arguments in another order"
	case !t.policy.Supported && slices.ContainsFunc(t.LaterWorkerConfigs, machineconfig.Content.HasUnits):
		return "a change of pool puts its units in another order"
	default:
		return ""
	}
}

// costOfUpdate words what going from the published MachineConfig to another does.
func costOfUpdate(p *present, next revision.Revision) string {
	const reboots = "reboots each node once"
	if next.ID == p.published.ID {
		return "changes no node"
	}
	if !p.policy.restarts() {
		return reboots
	}
	switch change := p.published.content.ChangeTo(publicationOf(next, nil, p.Now).content); {
	case change.RebootCause != "":
		return reboots
	case change.Restarts:
		return "restarts each node's container runtime"
	default:
		return "restarts nothing"
	}
}

// layeredImageInTheWay returns nil unless a node has yet to join our pool, where it would go back to the stock OS image.
func layeredImageInTheWay(t *transition, n *facts) *fleet.Condition {
	if n.MCO.Image == "" || !n.Wanted {
		return nil
	}
	hasJoined := n.HasOwnLabel || t.pools.Own.HasRendered(n.MCO.Current)
	if hasJoined || !t.place.BelongsInOwnPool(n.Node, t.wanted.roles) {
		return nil
	}
	return new(fleet.Blocked.Because(v1beta1.ReasonPlacementBlocked,
		"has the worker pool's layered OS image, and would lose it, with any drivers in it, in pool "+t.pools.OwnName+
			"; use installMethod DaemonSet, or select all the workers"))
}
