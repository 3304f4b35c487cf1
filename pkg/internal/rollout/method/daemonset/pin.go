package daemonset

import (
	"slices"

	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/revision"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/task"
)

const maxDeadPins = 8

// withPin holds the target's tag to the digest that it had on the first node, and drops a pin that its registry no longer serves.
func (c classifier) withPin(history revision.History) revision.History {
	target, pinned := c.choice.Target, ""
	if task.CanBePinned(c.Fleet, target.Payload) {
		pinned = c.knownPin(history.DeadPins)
		isMissed := func(pod *fleet.Pod) bool { return pod.Owner == c.Owner && pod.Outcome.UnknownImage == pinned }
		if pinned != "" && slices.ContainsFunc(c.Pods, isMissed) {
			recent := history.DeadPins[max(0, len(history.DeadPins)-maxDeadPins):]
			history.DeadPins, pinned = slices.Concat(recent, []string{pinned}), ""
		}
		if pinned == "" {
			pinned = c.newPin(history.DeadPins)
		}
	}
	return history.Amend(target.ID, func(r *revision.Revision) { r.PinnedPayload = pinned })
}

func (c classifier) knownPin(dead []string) string {
	candidates := []string{c.choice.Target.PinnedPayload}
	if pin := c.Runtime.Status.PayloadPin; pin != nil && pin.Image == c.choice.Target.Payload {
		candidates = append(candidates, pin.Pinned)
	}
	for _, pinned := range candidates {
		if pinned != "" && !slices.Contains(dead, pinned) {
			return pinned
		}
	}
	return ""
}

// newPin is the digest that some node has installed from.
func (c classifier) newPin(dead []string) string {
	for _, apply := range c.applies.of(c.choice.Target) {
		for i := range c.Members {
			if pinned := apply.PinSeenBy(c.Fleet, &c.Members[i]); pinned != "" && !slices.Contains(dead, pinned) {
				return pinned
			}
		}
	}
	return ""
}

// targetsTasks are those that pull the target's payload.
func (c classifier) targetsTasks() []*task.Task {
	return append(c.applies.of(c.choice.Target), c.preflight)
}

// replaceStuckPods deletes the pods that wait for a dead pin, once their DaemonSet would make them otherwise.
func (r *Rollout) replaceStuckPods() (steps []fleet.Step) {
	if len(r.history.DeadPins) == 0 || r.Deleting {
		return nil
	}
	for _, t := range r.targetsTasks() {
		set := r.DaemonSet(t.DaemonSetName)
		for _, pod := range r.Pods {
			image := pod.Outcome.UnknownImage
			isLive := set != nil && pod.DaemonSet == set.Name && !pod.Deleting
			if isLive && slices.Contains(r.history.DeadPins, image) && nodepod.PayloadOf(set) != image {
				steps = append(steps, pod.Delete())
			}
		}
	}
	return steps
}

// pinWarnings tells of nodes that have their files from a digest that newer nodes cannot get.
func (r *Rollout) pinWarnings() []string {
	for _, apply := range r.applies.of(r.choice.Target) {
		for _, pod := range r.Pods {
			pulled := task.PulledPayload(pod.Outcome)
			if pod.DaemonSet == apply.DaemonSetName && slices.Contains(r.history.DeadPins, pulled) {
				return []string{"the registry no longer serves " + pulled + ", so new nodes get what " + r.choice.Target.Payload +
					" is now, and may differ from older ones; name the payload by digest, so that all nodes get the same files"}
			}
		}
	}
	return nil
}
