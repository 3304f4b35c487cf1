package podcheck

import (
	"fmt"
	"slices"

	"github.com/ccruntime/ccruntime/pkg/internal/config/initdata"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/podrules"
	"github.com/ccruntime/ccruntime/pkg/internal/tools/podsummary"
)

// unpack sums up the initdata and the agent policy that a pod brings. It is empty if the pod brings neither.
func (r *request) unpack(class podrules.Class) (summary string) {
	_, bringsInitData := r.Annotations[initdata.Annotation]
	_, bringsPolicy := r.Annotations[podrules.PolicyAnnotation]
	switch {
	case r.ownInitData != nil:
		return podsummary.Of(r.PodTemplateSpec, *r.ownInitData)
	case bringsInitData:
		return podsummary.Given(r.PodTemplateSpec, podrules.UnknownInitData)
	case bringsPolicy:
		return podsummary.Given(r.PodTemplateSpec, class.InitData)
	}
	return ""
}

// summaryNotes offer the summary to a pod of which the API server would otherwise say something else.
func (r *request) summaryNotes(pod podrules.Pod) []string {
	_, bringsInitData := r.Annotations[initdata.Annotation]
	isBroken := bringsInitData && r.ownInitData == nil
	isKnownAtAdmission := pod.Unpacked == pod.Class.Summary || pod.Unpacked == r.Annotations[podrules.SummaryAnnotation]
	if isBroken || pod.Unpacked == "" || isKnownAtAdmission {
		return nil
	}
	asAdmitted := pod
	asAdmitted.Unpacked = ""
	if slices.Equal(podrules.Evaluate(pod), podrules.Evaluate(asAdmitted)) {
		return nil
	}
	return []string{fmt.Sprintf("The API server cannot unpack what the pod brings. For `kubectl apply` to give this answer too, annotate the pod with %s: %q",
		podrules.SummaryAnnotation, pod.Unpacked)}
}
