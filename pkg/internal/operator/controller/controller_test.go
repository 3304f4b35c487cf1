package controller

import (
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/yaml"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/operator/observe"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

func TestAnOlderCRDIsRefusedWithTheFieldAndTheFix(t *testing.T) {
	data, err := os.ReadFile("../../../../deploy/crd/confidentialcontainers.org_ccruntimes.yaml")
	if err != nil {
		t.Fatal(err)
	}
	crd, scheme := &apiextensionsv1.CustomResourceDefinition{}, runtime.NewScheme()
	if err := yaml.Unmarshal(data, crd); err != nil {
		t.Fatal(err)
	}
	if err := apiextensionsv1.AddToScheme(scheme); err != nil {
		t.Fatal(err)
	}
	check := func(installed ...runtime.Object) error {
		return checkCRD(t.Context(), fake.NewClientBuilder().WithScheme(scheme).WithRuntimeObjects(installed...).Build())
	}
	if err := check(crd); err != nil {
		t.Errorf("our own CRD: %v", err)
	}
	if err := check(); err == nil || !strings.Contains(err.Error(), "not installed") {
		t.Errorf("no CRD: %v", err)
	}
	config := crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"].Properties["config"]
	delete(config.Properties["runtimeClasses"].Items.Schema.Properties, "kataConfig")
	if err := check(crd); err == nil || !strings.Contains(err.Error(), "lacks spec.config.runtimeClasses.kataConfig; apply") {
		t.Errorf("an older CRD: %v", err)
	}
}

func TestANodePatchSpeaksOnlyOfTheKeysThatChange(t *testing.T) {
	patch := fleet.NodePatch{Node: &fleet.Node{ResourceVersion: "7", Labels: map[string]string{"kept": "1"}}}
	patch.SetLabel("kept", "1")
	patch.SetLabel("new", "")
	patch.DropLabels("absent")
	patch.DropAnnotation(v1beta1.AnnotationReport)
	got, err := patch.Encode()
	want := `{"metadata":{"resourceVersion":"7","labels":{"new":""},"annotations":{"` + v1beta1.AnnotationReport + `":null}}}`
	if err != nil || string(got) != want {
		t.Errorf("got %s (%v)\nwant %s", got, err, want)
	}
}

func TestAHeartbeatIsNoChange(t *testing.T) {
	version := func(number string, ready corev1.ConditionStatus) *stored[fleet.Node] {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{ResourceVersion: number, Annotations: map[string]string{"foreign": number}}}
		node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: ready, LastHeartbeatTime: metav1.Now()}}
		node.Status.Allocatable = corev1.ResourceList{}
		for _, name := range []corev1.ResourceName{"cpu", "memory", "pods", "ephemeral-storage", "hugepages-2Mi", "hugepages-1Gi"} {
			node.Status.Allocatable[name] = resource.MustParse("4")
		}
		return &stored[fleet.Node]{value: observe.Node(node)}
	}
	if nodeChanged.Update(event.UpdateEvent{ObjectOld: version("1", corev1.ConditionTrue), ObjectNew: version("2", corev1.ConditionTrue)}) {
		t.Error("a heartbeat and a foreign annotation count as a change")
	}
	if !nodeChanged.Update(event.UpdateEvent{ObjectOld: version("1", corev1.ConditionTrue), ObjectNew: version("2", corev1.ConditionUnknown)}) {
		t.Error("going offline counts as no change")
	}
}
