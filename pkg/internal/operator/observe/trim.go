package observe

import (
	"cmp"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/featurerule"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

// This file is the one place where objects are cut down to what the planner reads.
// That saves memory, and makes a heartbeat or someone else's annotation no change at all.

const mcoPrefix = "machineconfiguration.openshift.io/"

// Node returns what the planner knows of a Node.
func Node(node *corev1.Node) *fleet.Node {
	n := &fleet.Node{
		Name: node.Name, ResourceVersion: node.ResourceVersion, Labels: node.Labels, Taints: node.Spec.Taints,
		UID: node.UID, BootID: node.Status.NodeInfo.BootID, MachineID: node.Status.NodeInfo.MachineID, Cordoned: node.Spec.Unschedulable,
		Joined:  node.CreationTimestamp.Time,
		Runtime: node.Status.NodeInfo.ContainerRuntimeVersion, Allocatable: fleet.AmountsOf(node.Status.Allocatable),
		MCO: fleet.MCOProgress{
			Current: node.Annotations[mcoPrefix+"currentConfig"], Desired: node.Annotations[mcoPrefix+"desiredConfig"],
			State: node.Annotations[mcoPrefix+"state"], Reason: node.Annotations[mcoPrefix+"reason"],
			Image: cmp.Or(node.Annotations[mcoPrefix+"desiredImage"], node.Annotations[mcoPrefix+"currentImage"]),
		},
	}
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			n.Online, n.OnlineChanged = condition.Status == corev1.ConditionTrue, condition.LastTransitionTime.Time
		}
	}
	for _, handler := range node.Status.RuntimeHandlers {
		n.Handlers = append(n.Handlers, handler.Name)
	}
	for _, tee := range featurerule.TEEs {
		if count := node.Status.Allocatable[tee.Keys]; !count.IsZero() {
			n.TEEKeys = append(n.TEEKeys, tee.Keys)
		}
	}
	vms := node.Status.Capacity[fleet.PeerPodVMs]
	n.HasPeerPodAdaptor = !vms.IsZero()
	for key, value := range node.Annotations {
		if owner, ok := strings.CutPrefix(key, v1beta1.AnnotationPrefixUnselected); ok {
			if n.UnselectedSince == nil {
				n.UnselectedSince = map[string]string{}
			}
			n.UnselectedSince[owner] = value
		}
	}
	if annotation, present := node.Annotations[v1beta1.AnnotationReport]; present {
		n.Stored.Present = true
		if report, ok := result.DecodeReport(annotation); ok {
			n.Stored.Report, n.Stored.Fingerprint = &report, report.Fingerprint()
		}
	}
	if annotation, present := node.Annotations[v1beta1.AnnotationRemovals]; present {
		n.Removals = fleet.DecodeRemovals(annotation)
	}
	if annotation, present := node.Annotations[v1beta1.AnnotationTrial]; present {
		n.StoredTrial = fleet.StoredTrial{Present: true, Report: result.DecodeTrialReport(annotation)}
	}
	return n
}

// Pod returns what the planner knows of a pod in the operator's namespace.
func Pod(pod *corev1.Pod) *fleet.Pod {
	p := &fleet.Pod{
		Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, Node: nodepod.NodeOf(pod),
		Owner: pod.Labels[v1beta1.LabelOwner], DaemonSet: pod.Labels["name"], Task: pod.Labels[v1beta1.LabelTask],
		Created: pod.CreationTimestamp.Time, Deleting: pod.DeletionTimestamp != nil,
	}
	if p.Task == nodepod.CanaryTask {
		p.Canary, p.Probe = nodepod.ReadCanary(pod)
	} else {
		p.Outcome = nodepod.Read(pod)
	}
	return p
}

// Trim cuts down, in place, an object of one of the kinds that keep their API
// type. Our writes are patches, so what is dropped here is never lost.
func Trim(object metav1.Object) {
	switch o := object.(type) {
	case *corev1.Event:
		*o = corev1.Event{
			ObjectMeta: Identity(o), Reason: o.Reason, Message: o.Message, Source: o.Source, LastTimestamp: o.LastTimestamp,
			Type: o.Type, Count: o.Count,
			InvolvedObject: corev1.ObjectReference{Name: o.InvolvedObject.Name, UID: o.InvolvedObject.UID},
		}
	case *appsv1.DaemonSet:
		o.Status = appsv1.DaemonSetStatus{}
	case *mcfgv1.MachineConfigPool:
		o.Status = mcfgv1.MachineConfigPoolStatus{Conditions: o.Status.Conditions}
		return // Its managed fields say who has paused it.
	case *operatorv1.MachineConfiguration:
		return // Its managed fields say whether we own entries in it.
	case *metav1.PartialObjectMetadata:
		o.Annotations = nil
	}
	object.SetManagedFields(nil)
}

// Identity is the metadata by which a cache tells objects and their versions apart.
func Identity(object metav1.Object) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: object.GetNamespace(), Name: object.GetName(), UID: object.GetUID(), ResourceVersion: object.GetResourceVersion()}
}
