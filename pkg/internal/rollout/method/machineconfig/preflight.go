package machineconfig

import (
	"slices"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/config/crio"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/task"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

// isSafeToPublish reports whether the wanted publication would reboot no
// node that has failed its preflight or has yet to pass it.
func (r *Rollout) isSafeToPublish() bool {
	if len(r.wanted.roles) == 0 {
		return false
	}
	affected, passed := false, false
	for i := range r.nodes {
		n := &r.nodes[i]
		if r.holdsUpPublication(n) {
			return false
		}
		if r.isAffected(n) {
			affected, passed = true, passed || r.preflightObstacle(n) == nil
		}
	}
	return passed || !affected
}

// isAffected reports whether publishing would give a selected node something new.
func (r *Rollout) isAffected(n *node) bool {
	return n.Wanted && !n.Abandoned &&
		(r.wanted.ID != r.published.ID || !slices.Contains(r.published.roles, r.place.RoleFor(n.Node, r.wanted.roles)))
}

func (r *Rollout) holdsUpPublication(n *node) bool {
	if !n.Wanted {
		// It would reboot once for the new content, and again to leave our pool.
		return r.rollback == nil && !n.Abandoned && n.HasOwnLabel && r.wanted.ID != r.published.ID && slices.Contains(r.wanted.roles, r.pools.OwnName)
	}
	// A node that has yet to join our pool is let in on its own.
	joinsAlone := r.place.BelongsInOwnPool(n.Node, r.wanted.roles) && !n.HasOwnLabel && !n.hasOurConfig()
	return r.isAffected(n) && n.Online && !joinsAlone && r.preflightObstacle(n) != nil
}

// preflightObstacle returns nil if the node may be rebooted into the wanted publication, and otherwise why not.
func (r *Rollout) preflightObstacle(n *node) *fleet.Condition {
	if r.rollback != nil {
		// A rollback returns to what the nodes have had, and in a shared pool each moment costs reboots.
		return nil
	}
	if blocked := r.layeredImageInTheWay(n); blocked != nil {
		return blocked
	}
	if !r.Runtime.Spec.Rollout.SkipPreflight && !n.current.hasWanted && !n.desired.hasWanted {
		if obstacle := r.preflight.Obstacle(r.Fleet, n.Member, "No node is rebooted for this change"); obstacle != nil {
			return obstacle
		}
		if cause := r.dropInMisfit(n.LivePod(r.preflight.DaemonSetName).OutcomeOn(n.Member.Node).Result); cause != "" {
			return new(fleet.Failed.Because(v1beta1.ReasonPreflightFailed, cause))
		}
	}
	// The drain would evict pods that have no class to come back to.
	return r.PodsInTheWay(n.Node.Node, r.droppedHandlers(n))
}

// dropInMisfit says why a node's CRI-O must not get the MachineConfig's drop-in, which is the same for all nodes.
func (r *Rollout) dropInMisfit(preflight *result.Result) string {
	switch {
	case preflight.StorageDriver != "":
		return "its CRI-O has the storage driver " + preflight.StorageDriver +
			", and would not start with the MachineConfig, which is for overlay. No node is rebooted for this change; set spec.installMethod to DaemonSet, or leave the node out of spec.ccNodeSelector"
	case crio.LeaksDefaultAnnotations(preflight.Runtime) && crio.HasDefaultAnnotations(r.wanted.spec()):
		return crio.LeakAdvice + ". No node is rebooted for this change"
	}
	return ""
}

// droppedHandlers are those that the node has, and the wanted publication would take away.
func (r *Rollout) droppedHandlers(n *node) []string {
	if r.wanted.ID == r.published.ID {
		return nil
	}
	return slices.DeleteFunc(r.handlers(n), func(handler string) bool { return !r.wanted.Lacks(handler) })
}

func (r *Rollout) offersDroppedClass(n node) bool {
	return n.Wanted && len(task.Run{Report: n.Report}.DroppedClasses(n.Member, r.wanted.Revision)) > 0
}

// handlers are those that pods on the node may be using. Its MachineConfig names them even if its report is lost.
func (r *Rollout) handlers(n *node) []string {
	var handlers []string
	if n.Report != nil {
		handlers = task.Run{Report: n.Report}.Handlers(r.Fleet)
	}
	if spec := r.Rendered[n.MCO.Current].Spec; n.current.isOurs && spec != nil {
		for _, class := range spec.Classes {
			handlers = append(handlers, class.Name)
		}
	}
	return handlers
}

// awaitPreflight classifies a node that cannot be given the wanted publication yet.
func (r *Rollout) awaitPreflight(n node) node {
	n.needsPreflightPod = r.rollback == nil
	switch obstacle := r.preflightObstacle(&n); {
	case obstacle != nil:
		n.status.Condition = *obstacle
	case !n.Online:
		n.status.Condition = fleet.Offline.With(fleet.NotReady)
	default:
		n = r.awaitOthers(n)
	}
	return n
}

// awaitOthers classifies a node that is ready for the wanted publication itself.
func (r *Rollout) awaitOthers(n node) node {
	if !r.mayPublish {
		n.status.Condition = r.heldUp
		return n
	}
	n.status.Condition = fleet.Waiting.Because(v1beta1.ReasonRendering, "waiting for the MachineConfig to be written")
	n.awaitsPublication = true
	return n
}

// waitForOthers names the nodes that keep the wanted publication from being written.
func (r *Rollout) waitForOthers() fleet.Condition {
	var checking, leaving []string
	for i := range r.nodes {
		switch n := &r.nodes[i]; {
		case !r.holdsUpPublication(n):
		case n.Wanted:
			checking = append(checking, n.Name)
		default:
			leaving = append(leaving, n.Name)
		}
	}
	message := "waiting for a selected node to pass preflight"
	if len(checking) > 0 {
		message = "waiting for " + phrase.Some(checking) + " to pass preflight"
	} else if len(leaving) > 0 {
		message = "waiting for " + phrase.Some(leaving) + " to leave pool " + r.pools.OwnName
	}
	return fleet.Waiting.Because(v1beta1.ReasonWaiting, message)
}
