package observe

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

// UsesClass reports whether a pod holds, or is about to hold, a sandbox of some RuntimeClass.
func UsesClass(pod *corev1.Pod) bool {
	return pod.Spec.RuntimeClassName != nil && pod.Spec.NodeName != "" &&
		pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed
}

// AddClassPod files a pod under its node, if it uses a class.
func AddClassPod(byNode map[string][]fleet.ClassPod, pod *corev1.Pod) {
	if UsesClass(pod) {
		byNode[pod.Spec.NodeName] = append(byNode[pod.Spec.NodeName],
			fleet.ClassPod{Namespace: pod.Namespace, Name: pod.Name, Class: *pod.Spec.RuntimeClassName, Created: pod.CreationTimestamp.Time})
	}
}

// ClassPods reads a snapshot's ClassPods once, from the API server.
func ClassPods(ctx context.Context, live client.Reader) (map[string][]fleet.ClassPod, error) {
	byNode := map[string][]fleet.ClassPod{}
	return byNode, eachPage(ctx, live, "pods", func(page *corev1.PodList) {
		for i := range page.Items {
			AddClassPod(byNode, &page.Items[i])
		}
	})
}
