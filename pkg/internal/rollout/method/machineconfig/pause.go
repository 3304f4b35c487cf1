package machineconfig

import (
	"fmt"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/placement"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

// pausedAgain is the value of the pause's mark after we have undone an unpause.
const pausedAgain = "again"

// pauses says who has paused which pool.
type pauses struct {
	pools placement.Pools
	// isAsked is true if the spec pauses our pool, and followsWorker if the worker pool's pause does.
	isAsked, followsWorker bool
	// byAdmin says, by pool, which of an admin's pauses keeps its nodes from rebooting.
	byAdmin map[string]fleet.Notice
}

func readPauses(f *fleet.Fleet, pools placement.Pools) pauses {
	asked := f.Runtime.Spec.OpenShift.Paused
	p := pauses{
		pools:         pools,
		isAsked:       asked != nil && *asked,
		followsWorker: asked == nil && pools.Named(names.Worker).IsPaused() && !pools.IsOwnReleased(),
		byAdmin:       map[string]fleet.Notice{},
	}
	for _, pool := range append([]*placement.Pool{pools.Own}, pools.Others...) {
		if pool.IsPaused() && !pool.IsPausedByOperator() {
			p.byAdmin[pool.Name] = pausedBy(pool.Name)
		}
	}
	if p.isAsked {
		p.byAdmin[pools.OwnName] = *fleet.Noticef(v1beta1.ReasonPoolPaused,
			"spec.openshift.paused holds pool %s; when its nodes may reboot, unset it or set it to false", pools.OwnName)
	} else if p.followsWorker {
		p.byAdmin[pools.OwnName] = pausedBy(names.Worker)
	}
	return p
}

// holding returns nil unless an admin's pause keeps a pool's nodes from rebooting. A nil pool stands for ours.
func (p pauses) holding(pool *placement.Pool) *fleet.Condition {
	if notice, isHeld := p.byAdmin[p.pools.NameOf(pool)]; isHeld {
		return new(fleet.Blocked.With(notice))
	}
	return nil
}

func pausedBy(pool string) fleet.Notice {
	return fleet.Notice{Reason: v1beta1.ReasonPoolPaused, Message: "pool " + pool + " is paused; when its nodes may reboot, run " + pauseCommand(pool, false)}
}

func pauseCommand(pool string, paused bool) string {
	return fmt.Sprintf("`oc patch machineconfigpool %s --type merge -p '{\"spec\":{\"paused\":%t}}'`", pool, paused)
}

// set changes the next version of our pool. A pause that is not ours alone stays.
func (p pauses) set(next *mcfgv1.MachineConfigPool, paused bool) {
	own := p.pools.Own
	if p.pools.IsOwnReleased() {
		fleet.SetAnnotation(next, v1beta1.AnnotationReleased, "true")
	} else {
		delete(next.Annotations, v1beta1.AnnotationReleased)
	}
	switch {
	case own.IsPaused() && !own.IsPausedByOperator():
		delete(next.Annotations, v1beta1.AnnotationPaused)
	case !paused:
		next.Spec.Paused = false
		delete(next.Annotations, v1beta1.AnnotationPaused)
	case own.WasUnpaused():
		next.Spec.Paused = true
		fleet.SetAnnotation(next, v1beta1.AnnotationPaused, pausedAgain)
	case !own.IsPaused():
		next.Spec.Paused = true
		fleet.SetAnnotation(next, v1beta1.AnnotationPaused, "true")
	}
}

// pauseWarnings tell of a pause that does less than the admin may think.
func pauseWarnings(t *transition, nodes []node) []string {
	if t.pools.IsOwnReleased() && t.Runtime.Spec.OpenShift.Paused == nil {
		return []string{"pool " + t.pools.OwnName + " was unpaused, and runs although pool worker is paused. To hold it again, set spec.openshift.paused to true"}
	}
	if !t.pauses.isAsked {
		return nil
	}
	shared := sharedPools(t, nodes, func(n *node) bool { return n.Wanted })
	if len(shared) == 0 {
		return nil
	}
	fix := "To hold pool " + phrase.Some(shared) + ", run " + pauseCommand(shared[0], true)
	return []string{"spec.openshift.paused pauses only a pool that the operator has made. " + fix}
}

// OwnPause returns nil unless we keep our pool paused. It then says why, and what that holds back.
func OwnPause(f *fleet.Fleet) *fleet.Notice {
	pools := placement.ReadPools(f.Pools, names.Pool(f.Runtime.Name))
	own := pools.Own
	if !own.IsPausedByOperator() || !f.Owns(own) {
		return nil
	}
	notice := readPauses(f, pools).ownCause(f)
	notice.Message = "the operator keeps pool " + own.Name + " paused, because " + notice.Message
	if own.Annotations[v1beta1.AnnotationPaused] == pausedAgain {
		notice = fleet.Notice{Reason: v1beta1.ReasonPausedAgain, Message: "the pool was unpaused, but " + notice.Message}
	}
	target := f.Rendered[own.Target()]
	behind := 0
	for _, n := range f.Nodes {
		if f.Rendered[n.MCO.Desired].IsOfOtherRelease(target) && own.Selects(n) {
			behind++
		}
	}
	if behind > 0 {
		return fleet.Noticef(v1beta1.ReasonHoldsClusterUpgrade,
			"the upgrade to OpenShift %s is held back on %s: %s", target.Release, phrase.Count(behind, "node"), notice.Message)
	}
	return &notice
}

// ownCause has a message that follows the word "because".
func (p pauses) ownCause(f *fleet.Fleet) fleet.Notice {
	switch {
	case p.isAsked:
		return fleet.Notice{Reason: v1beta1.ReasonPausedBySpec, Message: "spec.openshift.paused is true. Unset it, or set it to false, to go on"}
	case f.Suspended():
		return fleet.Notice{Reason: v1beta1.ReasonPausedBySpec, Message: "spec.suspend is set. Unset it to go on"}
	case p.followsWorker:
		return fleet.Notice{Reason: v1beta1.ReasonFollowsWorkerPool, Message: "pool worker is paused. The two resume together; " +
			"set spec.openshift.paused to true to hold ours for longer, or to false to release it now"}
	default:
		return fleet.Notice{Reason: v1beta1.ReasonPacesRollout, Message: "the rollout may start no more nodes yet. The condition Ready says what it waits for"}
	}
}
