package observe

import (
	"cmp"
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

// mostPodLookups bounds the requests of one snapshot. A pod that keeps failing brings another snapshot soon.
const mostPodLookups = 20

// failingPod is what the API server has said of a pod that an Event names.
type failingPod struct {
	// isKnown is false if the pod is gone, or could not be read.
	isKnown bool
	class   string
}

// sandboxFailures sorts the users' failed sandboxes by node. An Event does not name the pod's
// RuntimeClass, and following all pods is costly, so each pod is asked for once.
func (o *Observer) sandboxFailures(ctx context.Context, events []corev1.Event) map[string][]fleet.SandboxFailure {
	counts := map[string]int{}
	var suspect []*corev1.Event
	for i := range events {
		// A canary's own failure is left out, or each check would cause the next.
		if event := &events[i]; event.Namespace != o.Namespace && nodepod.BlamesRuntime(event.Message) {
			counts[event.Source.Host] += occurrences(event)
			suspect = append(suspect, event)
		}
	}
	suspect = slices.DeleteFunc(suspect, func(event *corev1.Event) bool { return counts[event.Source.Host] < fleet.RepeatedFailures })
	slices.SortFunc(suspect, func(a, b *corev1.Event) int {
		return cmp.Or(b.LastTimestamp.Compare(a.LastTimestamp.Time), strings.Compare(a.Name, b.Name))
	})

	failures, pods, lookups := map[string][]fleet.SandboxFailure{}, map[corev1.ObjectReference]failingPod{}, 0
	for _, event := range suspect {
		key := corev1.ObjectReference{Namespace: event.Namespace, Name: event.InvolvedObject.Name, UID: event.InvolvedObject.UID}
		pod, wasAsked := pods[key]
		if !wasAsked {
			pod, wasAsked = o.failingPods[key]
		}
		if !wasAsked && lookups == mostPodLookups {
			continue
		}
		if !wasAsked {
			pod, lookups = o.lookUpPod(ctx, key), lookups+1
		}
		pods[key] = pod
		if node := event.Source.Host; pod.class != "" || !pod.isKnown {
			failures[node] = append(failures[node], fleet.SandboxFailure{Class: pod.class, Count: occurrences(event), At: event.LastTimestamp.Time})
		}
	}
	o.failingPods = pods
	return failures
}

// lookUpPod lists, because the manager has no right to get a pod. A failure only costs a canary.
func (o *Observer) lookUpPod(ctx context.Context, key corev1.ObjectReference) failingPod {
	var found corev1.PodList
	err := o.Live.List(ctx, &found, client.InNamespace(key.Namespace), client.MatchingFields{metav1.ObjectNameField: key.Name})
	if err != nil || len(found.Items) != 1 {
		return failingPod{}
	}
	return failingPod{isKnown: true, class: ptr.Deref(found.Items[0].Spec.RuntimeClassName, "")}
}

func occurrences(event *corev1.Event) int { return max(int(event.Count), 1) }
