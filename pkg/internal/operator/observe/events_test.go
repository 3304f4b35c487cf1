package observe

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

func TestOfAPodsNormalEventsOnlyAPullIsKept(t *testing.T) {
	var events []corev1.Event
	for _, reason := range []string{"Scheduled", "Pulling", "SandboxChanged"} {
		events = append(events, corev1.Event{Type: corev1.EventTypeNormal, Reason: reason, Message: reason, InvolvedObject: corev1.ObjectReference{UID: "1"}})
	}
	var cluster fleet.Cluster
	addEvents(&cluster, events, nil)
	if diff := cmp.Diff(fleet.PodWarnings{Pulling: "Pulling"}, cluster.PodWarnings["1"]); diff != "" {
		t.Error(diff)
	}
}
