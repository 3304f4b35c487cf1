package supportbundle

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	corev1fake "k8s.io/client-go/kubernetes/typed/core/v1/fake"
	clienttesting "k8s.io/client-go/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
)

func TestLogsComeFromTheManagerAndFailingPodsFirst(t *testing.T) {
	running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
	crashed := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 1}}
	pod := func(name, label string, phase corev1.PodPhase, containers ...corev1.ContainerStatus) *corev1.Pod {
		return &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name, Labels: map[string]string{label: "x"}},
			Spec:       corev1.PodSpec{NodeName: "node"},
			Status:     corev1.PodStatus{Phase: phase, ContainerStatuses: containers},
		}
	}
	types := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(scheme.AddToScheme, v1beta1.AddToScheme, mcfgv1.Install)
	if err := builder.AddToScheme(types); err != nil {
		t.Fatal(err)
	}
	c := fake.NewClientBuilder().WithScheme(types).WithObjects(
		pod("manager", "manager", corev1.PodRunning, corev1.ContainerStatus{Name: "manager", State: running, LastTerminationState: crashed}),
		pod("a-healthy", v1beta1.LabelOwner, corev1.PodRunning, corev1.ContainerStatus{Name: "idle", State: running}),
		pod("b-failing", v1beta1.LabelOwner, corev1.PodPending, corev1.ContainerStatus{Name: "installer", LastTerminationState: crashed}, corev1.ContainerStatus{Name: "idle"}),
		pod("foreign", "other", corev1.PodFailed, corev1.ContainerStatus{Name: "app", State: crashed}),
	).Build()

	b := New()
	b.Gather(t.Context(), Source{
		Client: c, Pods: &corev1fake.FakeCoreV1{Fake: &clienttesting.Fake{}},
		Namespace: "ns", Manager: client.MatchingLabels{"manager": "x"}, NodeLogs: 1,
	})
	logs := slices.DeleteFunc(slices.Sorted(maps.Keys(unpack(t, b))), func(name string) bool { return !strings.HasPrefix(name, "logs/") })
	want := []string{"logs/node/b-failing/installer.previous.log", "logs/node/manager/manager.log", "logs/node/manager/manager.previous.log"}
	if diff := cmp.Diff(want, logs); diff != "" {
		t.Error(diff)
	}
}
