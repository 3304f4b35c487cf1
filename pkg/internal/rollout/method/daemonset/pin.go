package daemonset

import (
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

// pin holds the payload's tag to the digest that it had on the first node. It is nil until there is one.
func (r *Rollout) pin() *v1beta1.ImagePin {
	image := r.target.Payload
	if r.Deleting || strings.Contains(image, "@") || r.Resolved.PullPolicy == corev1.PullNever {
		return nil
	}
	if pin := r.Runtime.Status.PayloadPin; pin != nil && pin.Image == image {
		return pin
	}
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
		if pinned := pinnedReference(image, outcome.PayloadID); pinned != "" {
			return &v1beta1.ImagePin{Image: image, Pinned: pinned}
		}
	}
	return nil
}

func (r *Rollout) hasOtherArchitectureThan(node *fleet.Member) bool {
	return r.Any(func(m *fleet.Member) bool {
		return m.Selected && m.Labels[corev1.LabelArchStable] != node.Labels[corev1.LabelArchStable]
	})
}

// pinnedReference is empty unless imageID is a digest in the image's own
// repository. That of a side-loaded image is not, and no other node could pull it.
func pinnedReference(image, imageID string) string {
	if _, rest, hasScheme := strings.Cut(imageID, "://"); hasScheme {
		imageID = rest
	}
	tagged, tagErr := name.ParseReference(image)
	digest, digestErr := name.NewDigest(imageID)
	if tagErr != nil || digestErr != nil || tagged.Context().Name() != digest.Context().Name() {
		return ""
	}
	return imageID
}
