package daemonset

import (
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/revision"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/task"
)

const maxDeadPins = 8

// pin holds the payload's tag to the digest that it had on the first node. It is nil until there is one.
func (r *Rollout) pin() *v1beta1.ImagePin {
	if pinned := r.history.Find(r.target.ID).PinnedPayload; pinned != "" && !r.Deleting {
		return &v1beta1.ImagePin{Image: r.target.Payload, Pinned: pinned}
	}
	return nil
}

// withPin gives the target revision a pin if it can have one, and drops one that its registry no longer serves.
func (r *Rollout) withPin(history revision.History) revision.History {
	pinned := ""
	if !strings.Contains(r.target.Payload, "@") && r.Resolved.PullPolicy != corev1.PullNever {
		pinned = r.knownPin(history)
		if pinned != "" && slices.ContainsFunc(r.Pods, func(pod *fleet.Pod) bool { return pod.Owner == r.Owner && pod.Outcome.UnknownImage == pinned }) {
			history.DeadPins, pinned = slices.Concat(history.DeadPins[max(0, len(history.DeadPins)-maxDeadPins):], []string{pinned}), ""
		}
		if pinned == "" {
			pinned = r.newPin(history.DeadPins)
		}
	}
	return history.Amend(r.target.ID, func(target *revision.Revision) { target.PinnedPayload = pinned })
}

func (r *Rollout) knownPin(history revision.History) string {
	candidates := []string{history.Find(r.target.ID).PinnedPayload}
	if pin := r.Runtime.Status.PayloadPin; pin != nil && pin.Image == r.target.Payload {
		candidates = append(candidates, pin.Pinned)
	}
	for _, pinned := range candidates {
		if pinned != "" && !slices.Contains(history.DeadPins, pinned) {
			return pinned
		}
	}
	return ""
}

// newPin is the digest that some node has installed from.
func (r *Rollout) newPin(dead []string) string {
	for i := range r.nodes {
		m := r.nodes[i].member
		outcome := r.nodes[i].pod.OutcomeOn(m.Node)
		if m.Task != r.apply.ID || outcome.Result == nil || !outcome.Result.OK {
			continue
		}
		// CRI-O may name the image of the node's architecture, and not the index.
		if strings.HasPrefix(outcome.Result.Runtime, "cri-o") && r.hasOtherArchitectureThan(m) {
			continue
		}
		if pinned := pinnedReference(r.target.Payload, outcome.PayloadID); pinned != "" && !slices.Contains(dead, pinned) {
			return pinned
		}
	}
	return ""
}

// replaceStuckPods deletes the pods that wait for a dead pin, once their DaemonSet would make them otherwise.
func (r *Rollout) replaceStuckPods() (steps []fleet.Step) {
	if len(r.history.DeadPins) == 0 {
		return nil
	}
	for _, t := range []*task.Task{r.apply, r.preflight} {
		set := r.DaemonSet(t.DaemonSetName)
		for _, pod := range r.Pods {
			image := pod.Outcome.UnknownImage
			if set != nil && pod.DaemonSet == set.Name && !pod.Deleting && slices.Contains(r.history.DeadPins, image) && nodepod.PayloadOf(set) != image {
				steps = append(steps, pod.Delete())
			}
		}
	}
	return steps
}

// pinWarnings tells of nodes that have their files from a digest that newer nodes cannot get.
func (r *Rollout) pinWarnings() []string {
	for _, pod := range r.Pods {
		if pod.DaemonSet == r.apply.DaemonSetName && slices.Contains(r.history.DeadPins, withoutScheme(pod.Outcome.PayloadID)) {
			return []string{"the registry no longer serves " + withoutScheme(pod.Outcome.PayloadID) + ", so new nodes get what " + r.target.Payload +
				" is now, and may differ from older ones; name the payload by digest, so that all nodes get the same files"}
		}
	}
	return nil
}

func (r *Rollout) hasOtherArchitectureThan(node *fleet.Member) bool {
	return r.Any(func(m *fleet.Member) bool {
		return m.Selected && m.Labels[corev1.LabelArchStable] != node.Labels[corev1.LabelArchStable]
	})
}

func withoutScheme(imageID string) string {
	if _, rest, hasScheme := strings.Cut(imageID, "://"); hasScheme {
		return rest
	}
	return imageID
}

// pinnedReference is empty unless imageID is a digest in the image's own
// repository. That of a side-loaded image is not, and no other node could pull it.
func pinnedReference(image, imageID string) string {
	imageID = withoutScheme(imageID)
	tagged, tagErr := name.ParseReference(image)
	digest, digestErr := name.NewDigest(imageID)
	if tagErr != nil || digestErr != nil || tagged.Context().Name() != digest.Context().Name() {
		return ""
	}
	return imageID
}
