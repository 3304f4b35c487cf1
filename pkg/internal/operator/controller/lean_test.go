package controller

import (
	"math/rand"
	"reflect"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/apitesting/fuzzer"
	metafuzzer "k8s.io/apimachinery/pkg/apis/meta/fuzzer"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
	"github.com/ccruntime/ccruntime/pkg/internal/operator/observe"
)

func roundTrip(t *testing.T, whole interface{ Marshal() ([]byte, error) }, into interface{ Unmarshal([]byte) error }) {
	t.Helper()
	data, err := whole.Marshal()
	if err == nil {
		err = into.Unmarshal(data)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// With every field filled, this fails as soon as the planner reads one that the watches leave out.
func TestThePlannerSeesTheSameOfALeanObjectAsOfAWholeOne(t *testing.T) {
	filler := fuzzer.FuzzerFor(metafuzzer.Funcs, rand.NewSource(1), scheme.Codecs).NilChance(0).NumElements(1, 2)
	shared := newSharer()
	for i := range 20 {
		var node, wholeNode corev1.Node
		var pod, wholePod corev1.Pod
		var fewerNode leanNode
		var fewerPod leanPod
		filler.Fill(&node)
		filler.Fill(&pod)
		if i%2 == 0 {
			pod.Labels = map[string]string{v1beta1.LabelTask: nodepod.CanaryTask}
		}
		node.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: "kubelet"}}
		node.Labels = map[string]string{"a": node.Name}
		roundTrip(t, &node, &wholeNode)
		roundTrip(t, &node, &fewerNode)
		roundTrip(t, &pod, &wholePod)
		roundTrip(t, &pod, &fewerPod)
		if got, want := shared.node(fewerNode.whole()), observe.Node(&wholeNode); !reflect.DeepEqual(got, want) {
			t.Fatalf("got the node %+v, want %+v", got, want)
		}
		if got, want := shared.pod(fewerPod.whole()), observe.Pod(&wholePod); !reflect.DeepEqual(got, want) {
			t.Fatalf("got the pod %+v, want %+v", got, want)
		}
		if len(fewerNode.Status.Images)+len(fewerNode.ManagedFields)+len(fewerPod.Spec.Volumes)+len(fewerPod.Spec.InitContainers) > 0 {
			t.Fatal("a bulky field was decoded")
		}
	}
}

func TestACutOffObjectIsAnError(t *testing.T) {
	data, err := (&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "worker-0"}}).Marshal()
	if err != nil || new(leanNode).Unmarshal(data[:5]) == nil {
		t.Errorf("it was decoded, or could not be made: %v", err)
	}
}
