package kubelet

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/test/standin/sim"
)

// warn records a Warning about the pod. Like client-go's recorder, it counts a
// repeat on the first Event, and creates that Event anew if it is gone.
func (w *podWorker) warn(ctx context.Context, reason, message string) error {
	now, api := metav1.Now(), w.machine.fleet.world.Client
	event := w.events[reason+message]
	if event == nil {
		event = &corev1.Event{
			ObjectMeta:     metav1.ObjectMeta{Namespace: w.pod.Namespace, Name: fmt.Sprintf("%s.%x", w.pod.Name, now.UnixNano())},
			InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: w.pod.Namespace, Name: w.pod.Name, UID: w.pod.UID},
			Source:         corev1.EventSource{Component: "kubelet", Host: w.machine.Name},
			Type:           corev1.EventTypeWarning, Reason: reason, Message: message, FirstTimestamp: now,
		}
		w.events[reason+message] = event
	}
	event.Count, event.LastTimestamp = event.Count+1, now
	repeat := fmt.Appendf(nil, `{"count":%d,"lastTimestamp":%q}`, event.Count, now.UTC().Format(time.RFC3339))
	return sim.Persist(ctx, func() error {
		if event.Count > 1 {
			if err := api.Patch(ctx, event.DeepCopy(), client.RawPatch(types.MergePatchType, repeat)); !apierrors.IsNotFound(err) {
				return err
			}
		}
		return client.IgnoreAlreadyExists(api.Create(ctx, event.DeepCopy()))
	})
}
