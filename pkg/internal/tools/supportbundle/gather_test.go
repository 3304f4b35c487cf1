package supportbundle

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
)

func TestLogsComeFromTheManagerAndFailingPodsFirst(t *testing.T) {
	running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
	crashed := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 1}}
	pod := func(name, label string, phase corev1.PodPhase, containers ...corev1.ContainerStatus) *corev1.Pod {
		return &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: names.DefaultNamespace, Name: name, Labels: map[string]string{label: "x"}},
			Spec:       corev1.PodSpec{NodeName: "node"},
			Status:     corev1.PodStatus{Phase: phase, ContainerStatuses: containers},
		}
	}
	b := gather(t,
		pod("manager", "manager", corev1.PodRunning, corev1.ContainerStatus{Name: "manager", State: running, LastTerminationState: crashed}),
		pod("a-healthy", v1beta1.LabelOwner, corev1.PodRunning, corev1.ContainerStatus{Name: "idle", State: running}),
		pod("b-failing", v1beta1.LabelOwner, corev1.PodPending,
			corev1.ContainerStatus{Name: "installer", LastTerminationState: crashed}, corev1.ContainerStatus{Name: "idle"}),
		pod("foreign", "other", corev1.PodFailed, corev1.ContainerStatus{Name: "app", State: crashed}),
	)
	logs := slices.DeleteFunc(slices.Sorted(maps.Keys(unpack(t, b))), func(name string) bool { return !strings.HasPrefix(name, "logs/") })
	want := []string{"logs/node/b-failing/installer.previous.log", "logs/node/manager/manager.log", "logs/node/manager/manager.previous.log"}
	if diff := cmp.Diff(want, logs); diff != "" {
		t.Error(diff)
	}
}
