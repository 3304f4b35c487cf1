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
func (c classifier) withPin(history revision.History, nodes []node) revision.History {
	target, pinned := c.choice.Target, ""
	if task.CanBePinned(c.Fleet, target.Payload) {
		pinned = c.knownPin(history.DeadPins)
		isMissed := func(pod *fleet.Pod) bool { return pod.Owner == c.Owner && pod.Outcome.UnknownImage == pinned }
		if pinned != "" && slices.ContainsFunc(c.Pods, isMissed) {
			recent := history.DeadPins[max(0, len(history.DeadPins)-maxDeadPins):]
			history.DeadPins, pinned = slices.Concat(recent, []string{pinned}), ""
		}
		if pinned == "" {
			pinned = c.newPin(history.DeadPins, nodes)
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
func (c classifier) newPin(dead []string, nodes []node) string {
	for i := range nodes {
		report := nodes[i].status.Report
		if report == nil || report.Revision != c.choice.Target.Name {
			continue
		}
		if pinned := task.PinIn(c.Fleet, nodes[i].member, c.choice.Target.Payload, report); pinned != "" && !slices.Contains(dead, pinned) {
			return pinned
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
	for i := range r.nodes {
		report := r.nodes[i].status.Report
		if report != nil && report.Revision == r.choice.Target.Name && slices.Contains(r.history.DeadPins, report.Payload) {
			return []string{"the registry no longer serves " + report.Payload + ", so new nodes get what " + r.choice.Target.Payload +
				" is now, and may differ from older ones; name the payload by digest, so that all nodes get the same files"}
		}
	}
	return nil
}
