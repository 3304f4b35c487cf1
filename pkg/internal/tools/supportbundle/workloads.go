package supportbundle

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
)

const (
	workloadPodsFile   = "workloads/pods.yaml"
	workloadEventsFile = "workloads/events.yaml"
	maxWorkloadPods    = 100
)

// platformReasons are the reasons whose message comes from Kubernetes or the runtime.
// Any other message may be the application's own output, as that of a failed probe is.
var platformReasons = strings.Fields(`Scheduled FailedScheduling Preempted Evicted NodeNotReady NetworkNotReady TaintManagerEviction
	FailedCreatePodSandBox FailedPodSandBoxStatus SandboxChanged FailedCreatePodContainer FailedKillPod FailedSync
	FailedMount FailedAttachVolume FailedMapVolume UnexpectedAdmissionError
	Pulling Pulled InspectFailed Created Started Failed BackOff Killing StartError ContainerCannotRun ContainerStatusUnknown`)

// workloads are the users' failing Kata pods, and their events.
type workloads struct {
	pods   []*corev1.Pod
	events []*corev1.Event
}

// ourClasses also reads the statuses, because a custom payload's RuntimeClasses may lack our label.
func ourClasses(runtimes, runtimeClasses []runtime.Object) map[string]bool {
	ours := map[string]bool{}
	for _, cr := range runtimes {
		for _, class := range cr.(*v1beta1.CcRuntime).Status.Classes {
			ours[class.Name] = true
		}
	}
	for _, object := range runtimeClasses {
		if class := object.(*nodev1.RuntimeClass); class.Labels[v1beta1.LabelOwner] != "" {
			ours[class.Name] = true
		}
	}
	return ours
}

func (b *Bundle) gatherWorkloads(ctx context.Context, s Source, classes map[string]bool) {
	if len(classes) == 0 {
		return
	}
	var failing []*corev1.Pod
	b.each(ctx, s.Client, workloadPodsFile, &corev1.PodList{}, func(object runtime.Object) {
		pod := object.(*corev1.Pod)
		isCanary := pod.Namespace == s.Namespace && pod.Labels[v1beta1.LabelOwner] != ""
		if classes[ptr.Deref(pod.Spec.RuntimeClassName, "")] && !isCanary && isFailing(pod) {
			failing = append(failing, pod)
		}
	})
	slices.SortStableFunc(failing, func(a, b *corev1.Pod) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	b.workloads.pods = failing[:min(len(failing), maxWorkloadPods)]
	b.AddText("workloads/summary.txt", fmt.Sprintf("Failing Kata pods found: %d\nIn this bundle, newest first: %d\n", len(failing), len(b.workloads.pods)), nil)

	taken, namespaces := map[types.UID]bool{}, map[string]bool{}
	for _, pod := range b.workloads.pods {
		taken[pod.UID], namespaces[pod.Namespace] = true, true
	}
	for _, namespace := range slices.Sorted(maps.Keys(namespaces)) {
		b.each(ctx, s.Client, workloadEventsFile, &corev1.EventList{}, func(object runtime.Object) {
			if event := object.(*corev1.Event); taken[event.InvolvedObject.UID] {
				b.workloads.events = append(b.workloads.events, event)
			}
		}, client.InNamespace(namespace), client.MatchingFields{"involvedObject.kind": "Pod"})
	}
}

func isFailing(pod *corev1.Pod) bool {
	// The timestamp is the end of the grace period.
	if pod.DeletionTimestamp != nil && pod.DeletionTimestamp.Time.Before(time.Now()) {
		return true
	}
	isReady := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
	return pod.Status.Phase != corev1.PodSucceeded && (!isReady || trouble(pod) > 0)
}

// reduced returns the files' objects, and has the redactor learn the settings that they leave out.
func (w workloads) reduced(r *redactor) map[string][]runtime.Object {
	files := map[string][]runtime.Object{}
	for _, pod := range w.pods {
		r.learnSettings(pod)
		files[workloadPodsFile] = append(files[workloadPodsFile], reducePod(pod))
	}
	for _, event := range w.events {
		event = event.DeepCopy()
		event.Labels, event.Annotations, event.Message = nil, nil, platformMessage(event.Reason, event.Message)
		files[workloadEventsFile] = append(files[workloadEventsFile], event)
	}
	return files
}

func (r *redactor) learnSettings(pod *corev1.Pod) {
	for _, value := range pod.Annotations {
		r.learn(value)
	}
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		r.learn(strings.Join(slices.Concat(container.Command, container.Args), "\n"))
		for _, variable := range container.Env {
			r.learn(variable.Value)
		}
	}
}

func reducePod(pod *corev1.Pod) *corev1.Pod {
	return &corev1.Pod{
		TypeMeta: pod.TypeMeta,
		ObjectMeta: metav1.ObjectMeta{
			Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, CreationTimestamp: pod.CreationTimestamp, DeletionTimestamp: pod.DeletionTimestamp,
		},
		Spec: corev1.PodSpec{RuntimeClassName: pod.Spec.RuntimeClassName, NodeName: pod.Spec.NodeName},
		Status: corev1.PodStatus{
			Phase: pod.Status.Phase, Reason: pod.Status.Reason, Message: pod.Status.Message, Conditions: pod.Status.Conditions,
			InitContainerStatuses: reduceContainers(pod.Status.InitContainerStatuses), ContainerStatuses: reduceContainers(pod.Status.ContainerStatuses),
		},
	}
}

func reduceContainers(containers []corev1.ContainerStatus) (reduced []corev1.ContainerStatus) {
	for _, c := range containers {
		reduced = append(reduced, corev1.ContainerStatus{
			Name: c.Name, Ready: c.Ready, RestartCount: c.RestartCount, State: reduceState(c.State), LastTerminationState: reduceState(c.LastTerminationState),
		})
	}
	return reduced
}

func reduceState(state corev1.ContainerState) corev1.ContainerState {
	state = *state.DeepCopy()
	if ended := state.Terminated; ended != nil {
		ended.Message = platformMessage(ended.Reason, ended.Message)
	}
	return state
}

func platformMessage(reason, message string) string {
	if message == "" || slices.Contains(platformReasons, reason) {
		return message
	}
	return Redacted
}
