package observe

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/internal/snapshot"
)

// PageSize bounds the memory that a list of large objects takes.
const PageSize = 200

// UsesClass reports whether a pod holds, or is about to hold, a sandbox of some RuntimeClass.
func UsesClass(pod *corev1.Pod) bool {
	return pod.Spec.RuntimeClassName != nil && pod.Spec.NodeName != "" &&
		pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed
}

// AddClassPod files a pod under its node, if it uses a class.
func AddClassPod(byNode map[string][]snapshot.ClassPod, pod *corev1.Pod) {
	if UsesClass(pod) {
		byNode[pod.Spec.NodeName] = append(byNode[pod.Spec.NodeName],
			snapshot.ClassPod{Namespace: pod.Namespace, Name: pod.Name, Class: *pod.Spec.RuntimeClassName})
	}
}

// ClassPods reads a snapshot's ClassPods once, from the API server.
func ClassPods(ctx context.Context, live client.Reader) (map[string][]snapshot.ClassPod, error) {
	byNode := map[string][]snapshot.ClassPod{}
	for next := ""; ; {
		var page corev1.PodList
		if err := live.List(ctx, &page, client.Limit(PageSize), client.Continue(next)); err != nil {
			return nil, fmt.Errorf("reading the pods: %w", err)
		}
		for i := range page.Items {
			AddClassPod(byNode, &page.Items[i])
		}
		if next = page.Continue; next == "" {
			return byNode, nil
		}
	}
}
