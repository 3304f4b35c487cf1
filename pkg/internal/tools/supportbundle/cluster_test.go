package supportbundle

import (
	"context"
	"encoding/json"
	"testing"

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
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/operator/observe"
	"github.com/ccruntime/ccruntime/pkg/internal/operator/status"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/test/standin/memory"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// gather makes a bundle of a cluster that holds these objects.
func gather(t *testing.T, objects ...client.Object) *Bundle {
	t.Helper()
	types := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(scheme.AddToScheme, v1beta1.AddToScheme, mcfgv1.Install)
	check(t, builder.AddToScheme(types))
	// The default tracker manages fields, and cannot do so for a MachineConfig.
	tracker := clienttesting.NewObjectTracker(types, scheme.Codecs.UniversalDecoder())
	c := fake.NewClientBuilder().WithScheme(types).WithObjectTracker(tracker).WithObjects(objects...).
		WithIndex(&corev1.Event{}, "involvedObject.kind", func(o client.Object) []string { return []string{o.(*corev1.Event).InvolvedObject.Kind} }).
		WithIndex(&corev1.Namespace{}, "metadata.name", func(o client.Object) []string { return []string{o.GetName()} }).Build()
	b := New()
	b.Gather(t.Context(), Source{
		Client: c, Pods: &corev1fake.FakeCoreV1{Fake: &clienttesting.Fake{}},
		Namespace: names.DefaultNamespace, Manager: client.MatchingLabels{"manager": "x"}, NodeLogs: 1,
	})
	if len(b.Gaps) > 0 {
		t.Fatal(b.Gaps)
	}
	return b
}

// oneRuntime serves a CcRuntime in the form in which the manager reads it.
type oneRuntime struct{ *memory.Cluster }

func (o oneRuntime) List(_ context.Context, into client.ObjectList, _ ...client.ListOption) error {
	cr := memory.All[*v1beta1.CcRuntime](o.Cluster)[0].DeepCopy()
	spec, err := json.Marshal(cr.Spec)
	into.(*observe.StoredRuntimeList).Items = []observe.StoredRuntime{{ObjectMeta: cr.ObjectMeta, Spec: spec, Status: cr.Status}}
	return err
}

// rollOut runs the real planner on one worker. It returns the last version of every object that existed on the way.
func rollOut(t *testing.T, world *memory.Cluster, cr *v1beta1.CcRuntime) (objects []client.Object) {
	t.Helper()
	world.Join("worker-0", map[string]string{names.WorkerLabel: ""})
	check(t, world.Create(&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: names.DefaultNamespace, Name: names.PayloadAccount}}))
	check(t, world.Create(cr))
	operator := fleet.Operator{Namespace: names.DefaultNamespace, InstallerImage: "registry.example/ccruntime:1", MachineConfigAPI: world.HasMCO()}
	observer, seen := observe.NewLive(operator, world, oneRuntime{world}), map[string]client.Object{}
	for range 80 {
		cluster, err := observer.Snapshot(t.Context())
		check(t, err)
		cluster.Now = world.Now()
		stored := memory.Find[*v1beta1.CcRuntime](world, cr.Name).DeepCopy()
		plan := rollout.Next(stored, cluster)
		apply(t, world, plan)
		memory.Edit(world, cr.Name, func(cr *v1beta1.CcRuntime) { cr.Status = status.Compute(stored, plan, nil, world.Now()) })
		if move, ok := world.NextMove(); ok {
			world.Play(move)
		}
		for _, write := range world.Writes {
			if object := write.Object(); seen[memory.KindOf(object)+object.GetName()] == nil {
				seen[memory.KindOf(object)+object.GetName()] = object.DeepCopyObject().(client.Object)
			}
		}
		for _, object := range seen {
			check(t, client.IgnoreNotFound(world.Get(t.Context(), client.ObjectKeyFromObject(object), object)))
		}
	}
	for _, pool := range memory.All[*mcfgv1.MachineConfigPool](world) {
		seen[memory.KindOf(pool)+pool.Name] = pool.DeepCopy()
	}
	for _, object := range seen {
		object.SetDeletionTimestamp(nil) // The fake client refuses it.
		objects = append(objects, object)
	}
	return objects
}

func apply(t *testing.T, world *memory.Cluster, plan rollout.Plan) {
	t.Helper()
	for _, step := range plan.Steps {
		switch {
		case step.Before == nil:
			check(t, world.Create(step.After))
		case step.After == nil:
			check(t, client.IgnoreNotFound(world.Delete(step.Before)))
		default:
			patch, err := client.MergeFrom(step.Before).Data(step.After)
			check(t, err)
			check(t, world.Patch(step.After, patch))
		}
	}
	for _, patch := range plan.Patches {
		body, err := patch.Encode()
		check(t, err)
		check(t, world.Patch(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: patch.Node.Name}}, body))
	}
}
