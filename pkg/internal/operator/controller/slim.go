package controller

import (
	"strings"
	"sync"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
	"github.com/ccruntime/ccruntime/pkg/internal/snapshot"
)

// slim drops, in place, what the planner does not read. That saves memory, and
// makes a heartbeat or another's annotation no change at all. Writes are
// patches, so what is dropped is never lost.
func slim(object any) (any, error) {
	switch o := object.(type) {
	case *corev1.Node:
		slimNode(o)
	case *corev1.Pod:
		slimPod(o)
	case *corev1.Event:
		*o = corev1.Event{
			ObjectMeta: identity(&o.ObjectMeta), Reason: o.Reason, Message: o.Message, Source: o.Source, LastTimestamp: o.LastTimestamp,
			InvolvedObject: corev1.ObjectReference{Name: o.InvolvedObject.Name, UID: o.InvolvedObject.UID},
		}
	case *corev1.ServiceAccount:
		*o = corev1.ServiceAccount{ObjectMeta: identity(&o.ObjectMeta)}
	case *appsv1.DaemonSet:
		o.Status = appsv1.DaemonSetStatus{}
	case *mcfgv1.MachineConfigPool:
		o.Status = mcfgv1.MachineConfigPoolStatus{Conditions: o.Status.Conditions}
	case *metav1.PartialObjectMetadata:
		o.Annotations = nil
	}
	if o, ok := object.(metav1.Object); ok {
		o.SetManagedFields(nil)
	}
	return object, nil
}

func identity(meta *metav1.ObjectMeta) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: meta.Namespace, Name: meta.Name, UID: meta.UID, ResourceVersion: meta.ResourceVersion,
		CreationTimestamp: meta.CreationTimestamp, DeletionTimestamp: meta.DeletionTimestamp,
	}
}

var nodeAnnotations = []string{v1beta1.AnnotationReport, snapshot.MCOCurrentConfig, snapshot.MCODesiredConfig, snapshot.MCOState, snapshot.MCOReason}

func slimNode(node *corev1.Node) {
	kept := corev1.Node{ObjectMeta: identity(&node.ObjectMeta), Spec: corev1.NodeSpec{Taints: node.Spec.Taints}}
	kept.Labels = shared.labels(node.Labels)
	kept.Annotations = map[string]string{}
	for _, key := range nodeAnnotations {
		if value, ok := node.Annotations[key]; ok {
			kept.Annotations[key] = shared.text(value)
		}
	}
	kept.Status.NodeInfo.BootID = node.Status.NodeInfo.BootID
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			kept.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: condition.Status, LastTransitionTime: condition.LastTransitionTime}}
		}
	}
	for _, handler := range node.Status.RuntimeHandlers {
		kept.Status.RuntimeHandlers = append(kept.Status.RuntimeHandlers, corev1.NodeRuntimeHandler{Name: shared.text(handler.Name)})
	}
	for _, name := range []corev1.ResourceName{snapshot.TDXKeys, snapshot.SNPKeys} {
		if count, ok := node.Status.Allocatable[name]; ok {
			kept.Status.Allocatable = corev1.ResourceList{name: count}
		}
	}
	*node = kept
}

func slimPod(pod *corev1.Pod) {
	kept := corev1.Pod{
		ObjectMeta: identity(&pod.ObjectMeta),
		Spec:       corev1.PodSpec{NodeName: nodepod.NodeOf(pod)},
		Status: corev1.PodStatus{
			Phase: pod.Status.Phase, Reason: pod.Status.Reason, Message: pod.Status.Message,
			InitContainerStatuses: slimStatuses(pod.Status.InitContainerStatuses),
		},
	}
	kept.Labels = shared.labels(pod.Labels)
	if len(kept.Status.InitContainerStatuses) == 0 {
		kept.Status.ContainerStatuses = slimStatuses(pod.Status.ContainerStatuses)
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			kept.Status.Conditions = []corev1.PodCondition{condition}
		}
	}
	*pod = kept
}

func slimStatuses(statuses []corev1.ContainerStatus) []corev1.ContainerStatus {
	kept := make([]corev1.ContainerStatus, len(statuses))
	for i, status := range statuses {
		kept[i] = corev1.ContainerStatus{
			Name: shared.text(status.Name), Image: shared.text(status.Image), ImageID: shared.text(status.ImageID),
			Ready: status.Ready, RestartCount: status.RestartCount, State: status.State,
		}
		if status.State.Terminated == nil {
			kept[i].LastTerminationState = status.LastTerminationState
		}
	}
	return kept
}

// interner lets the nodes of a fleet share one copy of each label key and report.
type interner struct {
	mutex sync.Mutex
	known map[string]string
	bytes int
}

var shared interner

func (in *interner) text(text string) string {
	const limit = 1 << 20
	in.mutex.Lock()
	defer in.mutex.Unlock()
	if known, ok := in.known[text]; ok {
		return known
	}
	if in.known == nil || in.bytes > limit {
		in.known, in.bytes = map[string]string{}, 0
	}
	text = strings.Clone(text)
	in.known[text], in.bytes = text, in.bytes+len(text)
	return text
}

func (in *interner) labels(labels map[string]string) map[string]string {
	kept := make(map[string]string, len(labels))
	for key, value := range labels {
		if key != corev1.LabelHostname {
			value = in.text(value)
		}
		kept[in.text(key)] = value
	}
	return kept
}
