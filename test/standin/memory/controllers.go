package memory

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/test/standin/controllers"
)

// garbageMoves deletes the pods of deleted nodes, and the DaemonSets, MachineConfigs and RuntimeClasses of deleted owners.
func (c *Cluster) garbageMoves() []Move {
	var garbage []client.Object
	for _, object := range slices.Concat(c.objects["DaemonSet"], c.objects["MachineConfig"], c.objects["RuntimeClass"]) {
		if reference := metav1.GetControllerOfNoCopy(object); reference != nil {
			if owner := c.find(reference.Kind, reference.Name); owner == nil || owner.GetUID() != reference.UID {
				garbage = append(garbage, object)
			}
		}
	}
	for _, pod := range All[*corev1.Pod](c) {
		if pod.Spec.NodeName != "" && c.hosts[pod.Spec.NodeName] == nil {
			garbage = append(garbage, pod)
		}
	}
	if len(garbage) == 0 {
		return nil
	}
	return []Move{{"the garbage collector runs", func() {
		for _, object := range garbage {
			c.drop(object)
		}
	}}}
}

// daemonSetMoves has a move for each node that lacks a DaemonSet's pod, or has one that should go.
func (c *Cluster) daemonSetMoves() []Move {
	var moves []Move
	sets := All[*appsv1.DaemonSet](c)
	for _, node := range All[*corev1.Node](c) {
		pods := c.PodsOn(node.Name)
		missing := slices.DeleteFunc(slices.Clone(sets), func(ds *appsv1.DaemonSet) bool {
			return !c.ShouldRun(ds, node) || slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return metav1.IsControlledBy(pod, ds) })
		})
		unwanted := slices.DeleteFunc(pods, func(pod *corev1.Pod) bool {
			return !isDaemonPod(pod) || pod.DeletionTimestamp != nil || slices.ContainsFunc(sets, func(ds *appsv1.DaemonSet) bool {
				return metav1.IsControlledBy(pod, ds) && pod.Status.Phase != corev1.PodFailed && c.shouldKeep(ds, pod, node)
			})
		})
		if len(missing)+len(unwanted) == 0 {
			continue
		}
		moves = append(moves, Move{"the DaemonSet controller syncs " + node.Name, func() {
			for _, pod := range unwanted {
				c.beginDeletion(pod)
			}
			for _, ds := range missing {
				c.put(c.newDaemonPod(ds, node.Name))
			}
		}})
	}
	return moves
}

// newDaemonPod names the pod after its node instead of at random, so that logs are easy to read.
func (c *Cluster) newDaemonPod(ds *appsv1.DaemonSet, node string) *corev1.Pod {
	template := ds.Spec.Template.DeepCopy()
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec, Status: corev1.PodStatus{Phase: corev1.PodPending}}
	pod.Namespace, pod.Name, pod.Spec.NodeName = ds.Namespace, ds.Name+"-"+node, node
	// An earlier DaemonSet of the same name may have left a pod that is still stopping.
	for Find[*corev1.Pod](c, pod.Name) != nil {
		pod.Name += "-next"
	}
	if generation := ds.Annotations[appsv1.DeprecatedTemplateGeneration]; generation != "" {
		pod.Labels[controllers.TemplateGeneration] = generation
	}
	pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(ds, appsv1.SchemeGroupVersion.WithKind("DaemonSet"))}
	return pod
}

func isDaemonPod(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && owner.Kind == "DaemonSet"
}

// PodsOn lists the pods that are bound to a node. They must not be changed.
func (c *Cluster) PodsOn(node string) []*corev1.Pod {
	var pods []*corev1.Pod
	for _, object := range c.objects["Pod"] {
		if pod := object.(*corev1.Pod); pod.Spec.NodeName == node {
			pods = append(pods, pod)
		}
	}
	return pods
}
