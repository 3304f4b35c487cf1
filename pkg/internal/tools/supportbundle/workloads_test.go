package supportbundle

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
)

func userPod(name, class string, phase corev1.PodPhase, ready corev1.ConditionStatus) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, UID: types.UID("uid-" + name)},
		Spec:       corev1.PodSpec{RuntimeClassName: &class, NodeName: "worker-0"},
		Status:     corev1.PodStatus{Phase: phase, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: ready}}},
	}
}

func eventOf(pod *corev1.Pod, reason, message string) *corev1.Event {
	return &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name + "." + reason},
		InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
		Reason:         reason, Message: message,
	}
}

func aliasClass() *nodev1.RuntimeClass {
	return &nodev1.RuntimeClass{ObjectMeta: metav1.ObjectMeta{Name: "kata", Labels: map[string]string{v1beta1.LabelOwner: "kata"}}}
}

func TestOnlyFailingPodsOfOurClassesAreTaken(t *testing.T) {
	stuck := userPod("taken-stuck", "kata", corev1.PodRunning, corev1.ConditionTrue)
	stuck.DeletionTimestamp, stuck.Finalizers = &metav1.Time{Time: time.Unix(1, 0)}, []string{"example.com/hold"}
	crashed := userPod("taken-crashed", "kata", corev1.PodRunning, corev1.ConditionTrue)
	crashed.Status.ContainerStatuses = []corev1.ContainerStatus{
		{LastTerminationState: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 255}}},
	}
	objects := []client.Object{
		aliasClass(), &nodev1.RuntimeClass{ObjectMeta: metav1.ObjectMeta{Name: "gvisor"}},
		// A custom payload makes its own RuntimeClass, which has no label of ours.
		&v1beta1.CcRuntime{ObjectMeta: metav1.ObjectMeta{Name: "custom"},
			Status: v1beta1.CcRuntimeStatus{Classes: []v1beta1.ClassStatus{{Name: "enclave-cc"}}}},
	}
	pods := []*corev1.Pod{
		stuck, crashed,
		userPod("taken-pending", "kata", corev1.PodPending, corev1.ConditionFalse),
		userPod("taken-unready", "kata", corev1.PodRunning, corev1.ConditionFalse),
		userPod("taken-failed", "enclave-cc", corev1.PodFailed, corev1.ConditionFalse),
		userPod("left-healthy", "kata", corev1.PodRunning, corev1.ConditionTrue),
		userPod("left-done", "kata", corev1.PodSucceeded, corev1.ConditionFalse),
		userPod("left-foreign", "gvisor", corev1.PodPending, corev1.ConditionFalse),
	}
	for _, pod := range pods {
		objects = append(objects, pod, eventOf(pod, "Scheduled", "assigned"))
	}
	files := unpack(t, gather(t, objects...))
	for _, pod := range pods {
		for _, file := range []string{"workloads/pods.yaml", "workloads/events.yaml"} {
			if got, want := strings.Contains(files[file], pod.Name), strings.HasPrefix(pod.Name, "taken"); got != want {
				t.Errorf("%s holds %s: %t, want %t", file, pod.Name, got, want)
			}
		}
	}
}

func TestAFailingPodKeepsItsStateAndLosesItsSettings(t *testing.T) {
	s := secrets{}
	variable, argument, annotation := s.new("a variable"), s.new("an argument"), s.new("an annotation")
	pod := userPod("web", "kata", corev1.PodPending, corev1.ConditionFalse)
	pod.Labels = map[string]string{"a": s.new("a label")}
	pod.Annotations = map[string]string{"io.katacontainers.config.hypervisor.kernel_params": "quiet site=" + annotation}
	pod.Spec.InitContainers = []corev1.Container{{Args: []string{"--login=" + argument}}}
	pod.Spec.Containers = []corev1.Container{{Env: []corev1.EnvVar{{Name: "DEBUG", Value: variable}, {Name: "MODE", Value: "sandbox-test"}}}}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{
		Name:  "app",
		State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "RunContainerError", Message: "cannot run " + argument}},
		LastTerminationState: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
			ExitCode: 3, Reason: "Error", Message: s.new("the application's output"),
		}},
	}}
	b := gather(t, aliasClass(), pod,
		eventOf(pod, "FailedCreatePodSandBox", "QEMU exited: "+annotation+" "+variable), eventOf(pod, "Unhealthy", s.new("a probe's output")))
	b.AddText("manager.log", "sandbox-test", nil)
	files := unpack(t, b)
	s.expectNoneIn(t, files)
	expectText(t, files, map[string][]string{
		"workloads/pods.yaml": {"name: web", "namespace: shop", "runtimeClassName: kata",
			"nodeName: worker-0", "phase: Pending", "type: Ready", "cannot run REDACTED", "exitCode: 3"},
		"workloads/events.yaml": {"QEMU exited", "reason: Unhealthy"},
		"manager.log":           {"sandbox-test"},
	})
}

func TestTheNewestFailingPodsAreTakenAndTheRestCounted(t *testing.T) {
	objects := []client.Object{aliasClass()}
	for i := range 102 {
		pod := userPod(fmt.Sprintf("web-%03d", i), "kata", corev1.PodPending, corev1.ConditionFalse)
		pod.CreationTimestamp = metav1.Unix(int64(i+1), 0)
		objects = append(objects, pod)
	}
	files := unpack(t, gather(t, objects...))
	expectText(t, files, map[string][]string{"workloads/summary.txt": {"102", "100"}, "workloads/pods.yaml": {"web-002", "web-101"}})
	if strings.Contains(files["workloads/pods.yaml"], "web-001") {
		t.Error("an old pod is taken beyond the limit")
	}
}

func TestKatasLogIsTakenFromAFailingNodeAndLosesThePodsSettings(t *testing.T) {
	logPod := nodepod.Settings{Namespace: names.DefaultNamespace, Owner: "kata"}.LogsPod("logs", "worker-0", "registry.example/ccruntime:1")
	logPod.Status.Phase = corev1.PodSucceeded
	failing := userPod("app", "kata", corev1.PodPending, corev1.ConditionFalse)
	failing.Spec.Containers = []corev1.Container{{Name: "app", Env: []corev1.EnvVar{{Name: "DSN", Value: "sesame-4711"}}}}
	b := gather(t, aliasClass(), logPod, failing)
	const file = "logs/worker-0/kata.log"
	if b.kataLogs[file] == "" {
		t.Fatalf("the bundle has the logs %v", b.kataLogs)
	}
	b.kataLogs[file] = `level=error msg="createContainer failed" env="[DSN=sesame-4711 token=abcdefgh]" qemu: failed to initialize kvm`
	got := unpack(t, b)[file]
	if strings.Contains(got, "sesame") || strings.Contains(got, "abcdefgh") || !strings.Contains(got, "failed to initialize kvm") {
		t.Errorf("got %q", got)
	}
}
