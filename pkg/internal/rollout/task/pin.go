package task

import (
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

// CanBePinned reports whether an image is a tag that nodes pull.
func CanBePinned(f *fleet.Fleet, image string) bool {
	return image != "" && !strings.Contains(image, "@") && f.Resolved.PullPolicy != corev1.PullNever
}

// PinSeenBy returns the digest that the payload's tag had for one of this task's pods, if that has succeeded.
func (t *Task) PinSeenBy(f *fleet.Fleet, m *fleet.Member) string {
	outcome := m.LivePod(t.DaemonSetName).OutcomeOn(m.Node)
	if outcome.Result == nil {
		return ""
	}
	return PinIn(f, m, t.Spec.PayloadImage, &result.Report{Result: *outcome.Result, Payload: PulledPayload(outcome)})
}

// PinIn returns the digest that a tag had for a node. It is empty unless the report
// is of a success, and every selected node could pull that digest.
func PinIn(f *fleet.Fleet, m *fleet.Member, image string, report *result.Report) string {
	// CRI-O may name the image of the node's architecture, and not the index.
	if !report.OK || (strings.HasPrefix(report.Runtime, "cri-o") && hasOtherArchitectureThan(f, m)) {
		return ""
	}
	// A side-loaded image has a digest outside its own repository.
	tagged, tagErr := name.ParseReference(image)
	digest, digestErr := name.NewDigest(report.Payload)
	if tagErr != nil || digestErr != nil || tagged.Context().Name() != digest.Context().Name() {
		return ""
	}
	return report.Payload
}

// PulledPayload names the image that a pod's installer ran in.
func PulledPayload(outcome nodepod.Outcome) string {
	if _, rest, hasScheme := strings.Cut(outcome.PayloadID, "://"); hasScheme {
		return rest
	}
	return outcome.PayloadID
}

func hasOtherArchitectureThan(f *fleet.Fleet, node *fleet.Member) bool {
	return f.Any(func(m *fleet.Member) bool {
		return m.Selected && m.Labels[corev1.LabelArchStable] != node.Labels[corev1.LabelArchStable]
	})
}
