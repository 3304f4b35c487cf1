package machineconfig

import (
	"slices"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/config/crio"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/task"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/trial"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

// spared is what a failed preflight keeps from happening.
const spared = "No node is rebooted for this change"

// obstacleOn returns nil if a wanted node may be rebooted into the wanted publication, and otherwise why not.
func obstacleOn(t *transition, preflight *task.Task, n *facts) *fleet.Condition {
	if t.rollback != nil {
		// A rollback returns to what the nodes have had, and in a shared pool each moment costs reboots.
		return nil
	}
	if blocked := layeredImageInTheWay(t, n); blocked != nil {
		return blocked
	}
	if hasWanted := n.current.hasWanted || n.desired.hasWanted; !hasWanted {
		if obstacle := uncheckedOn(t, preflight, n); obstacle != nil {
			return obstacle
		}
	}
	// The drain would evict pods that have no class to come back to.
	return t.PodsInTheWay(n.Node.Node, n.lostHandlers)
}

// uncheckedOn returns nil once a node has passed its trial or, if it has none, its preflight.
func uncheckedOn(t *transition, preflight *task.Task, n *facts) *fleet.Condition {
	switch {
	case n.part != nil && n.part.Obstacle != nil:
		return n.part.Obstacle
	case n.part != nil:
		return dropInMisfit(t.wanted, &n.part.Staged.Result)
	case t.isOnTrial:
		return nil
	default:
		return unfitFor(t.Fleet, t.wanted, preflight, n)
	}
}

// unfitFor returns nil once a node has passed the preflight of a publication.
func unfitFor(f *fleet.Fleet, p publication, preflight *task.Task, n *facts) *fleet.Condition {
	if f.Runtime.Spec.Rollout.SkipPreflight {
		return nil
	}
	if obstacle := preflight.Obstacle(f, n.Member, spared); obstacle != nil {
		return obstacle
	}
	return dropInMisfit(p, n.LivePod(preflight.DaemonSetName).OutcomeOn(n.Member.Node).Result)
}

// dropInMisfit returns nil unless a node's CRI-O must not get the MachineConfig's drop-in, which is the same for all nodes.
func dropInMisfit(p publication, preflight *result.Result) *fleet.Condition {
	switch {
	case preflight.StorageDriver != "":
		return new(fleet.Failed.Because(v1beta1.ReasonPreflightFailed,
			"its CRI-O has the storage driver "+preflight.StorageDriver+", and would not start with the MachineConfig, which is for overlay. "+
				spared+"; set spec.installMethod to DaemonSet, or leave the node out of spec.ccNodeSelector"))
	case crio.LeaksDefaultAnnotations(preflight.Runtime) && crio.HasDefaultAnnotations(p.spec()):
		return new(fleet.Failed.Because(v1beta1.ReasonPreflightFailed, crio.LeakAdvice+". "+spared))
	default:
		return nil
	}
}

// clearance says whether the nodes allow the wanted publication to be written.
type clearance struct {
	// mayPublish is true if it differs from what is published, and no node stands in its way.
	mayPublish bool
	// mustCloseFirst is true if classes have to close on the nodes before it is written.
	mustCloseFirst bool
	// heldUp is the condition of a node that waits for others meanwhile.
	heldUp fleet.Condition
}

func clearanceOf(t *transition, nodes []node) clearance {
	if t.wanted.sameAs(t.published) {
		return clearance{}
	}
	if t.isOnTrial {
		return clearance{heldUp: trial.AwaitingOthers}
	}
	if !isSafeToPublish(t, nodes) {
		return clearance{heldUp: waitForOthers(t, nodes)}
	}
	if t.rollback != nil {
		return clearance{mayPublish: true}
	}
	if !t.policy.isSettled() {
		return clearance{heldUp: fleet.Waiting.Because(v1beta1.ReasonRendering, "waiting for the MCO to read the node disruption policy")}
	}
	offersDroppedClass := func(n node) bool {
		return n.Wanted && len(task.Run{Report: n.Report}.DroppedClasses(n.Member, t.wanted.Revision)) > 0
	}
	return clearance{mayPublish: true, mustCloseFirst: t.policy.restarts() && slices.ContainsFunc(nodes, offersDroppedClass)}
}

// await classifies a node that is ready for the wanted publication itself.
func (c clearance) await(n node) node {
	if !c.mayPublish {
		n.status.Condition = c.heldUp
		return n
	}
	n.status.Condition = fleet.Waiting.Because(v1beta1.ReasonRendering, "waiting for the MachineConfig to be written")
	n.awaitsPublication = true
	return n
}

// isSafeToPublish reports whether the wanted publication would reboot no
// node that has failed its preflight or has yet to pass it.
func isSafeToPublish(t *transition, nodes []node) bool {
	if len(t.wanted.roles) == 0 {
		return false
	}
	var anyAffected, anyPassed bool
	for i := range nodes {
		n := &nodes[i]
		if holdsUpPublication(t, n) {
			return false
		}
		if isAffected(t, n) {
			anyAffected = true
			anyPassed = anyPassed || n.obstacle == nil
		}
	}
	return anyPassed || !anyAffected
}

// isAffected reports whether publishing would give a selected node something new.
func isAffected(t *transition, n *node) bool {
	if !n.Wanted || n.Abandoned {
		return false
	}
	return t.changesRevision() || !t.published.has(t.place.RoleFor(n.Node, t.wanted.roles))
}

func holdsUpPublication(t *transition, n *node) bool {
	if !n.Wanted {
		// It would reboot once for the new content, and again to leave our pool.
		isLeavingOurPool := n.HasOwnLabel && !n.Abandoned
		updatesOurPool := t.rollback == nil && t.changesRevision() && t.wanted.has(t.pools.OwnName)
		return isLeavingOurPool && updatesOurPool
	}
	// A node that has yet to join our pool is let in on its own.
	joinsAlone := t.place.BelongsInOwnPool(n.Node, t.wanted.roles) && !n.HasOwnLabel && !n.hasOurConfig()
	wouldReboot := isAffected(t, n) && n.Online && !joinsAlone
	return wouldReboot && n.obstacle != nil
}

// waitForOthers names the nodes that keep the wanted publication from being written.
func waitForOthers(t *transition, nodes []node) fleet.Condition {
	var checking, leaving []string
	for i := range nodes {
		switch n := &nodes[i]; {
		case !holdsUpPublication(t, n):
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
		message = "waiting for " + phrase.Some(leaving) + " to leave pool " + t.pools.OwnName
	}
	return fleet.Waiting.Because(v1beta1.ReasonWaiting, message)
}
