package rollout

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/featurerule"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/machineconfig"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
	"github.com/ccruntime/ccruntime/pkg/internal/operator/observe"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

// world is a snapshot that plans are applied to. Its clock moves only when a test moves it.
type world struct {
	*testing.T
	fleet.Cluster
	// Nodes and Pods are whole, and are trimmed for each pass.
	Nodes []corev1.Node
	Pods  []corev1.Pod
	cr    *v1beta1.CcRuntime
	plan  Plan
}

func newWorld(t *testing.T, nodes ...corev1.Node) *world {
	return &world{
		T: t, Nodes: nodes,
		Cluster: fleet.Cluster{
			Operator: fleet.Operator{Namespace: "ops", InstallerImage: "example.com/installer:1"},
			Now:      time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), ClassPods: map[string][]fleet.ClassPod{},
		},
		cr: &v1beta1.CcRuntime{
			ObjectMeta: metav1.ObjectMeta{Name: "kata"},
			Spec: v1beta1.CcRuntimeSpec{
				// With this policy a node has one installer pod, and no second one that does without the payload.
				Config: v1beta1.InstallConfig{PayloadImage: "example.com/payload:1", ImagePullPolicy: corev1.PullNever},
				// No pod runs in this world unless a test puts it there. The sequence tests cover canaries.
				Rollout: v1beta1.Rollout{Canary: v1beta1.Canary{Disabled: true}},
			},
		},
	}
}

// withPools makes the world an OpenShift cluster with the two stock pools and more.
func (w *world) withPools(custom ...string) *world {
	w.MachineConfigAPI = true
	for _, name := range append([]string{names.Master, names.Worker}, custom...) {
		pool := machineconfig.Pool(name, &metav1.LabelSelector{MatchLabels: map[string]string{names.NodeRolePrefix + name: ""}})
		if !slices.Contains(custom, name) {
			pool.Spec.MachineConfigSelector = &metav1.LabelSelector{MatchLabels: map[string]string{names.RoleLabel: name}}
		}
		w.Pools = append(w.Pools, *pool)
	}
	return w
}

// readyNode takes labels as key=value, and roles as bare words.
func readyNode(name string, labels ...string) corev1.Node {
	n := corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{}}}
	for _, label := range labels {
		key, value, isLabel := strings.Cut(label, "=")
		if !isLabel {
			key = names.NodeRolePrefix + key
		}
		n.Labels[key] = value
	}
	n.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	n.Status.NodeInfo.BootID = "boot-1"
	return n
}

func store[T any, P fleet.Pointer[T]](objects []T, step fleet.Step) []T {
	objects = slices.Clone(objects)
	i := slices.IndexFunc(objects, func(o T) bool { return P(&o).GetName() == step.Object().GetName() })
	switch {
	case step.After == nil:
		return slices.Delete(objects, i, i+1)
	case i < 0:
		return append(objects, *step.After.(P))
	default:
		objects[i] = *step.After.(P)
		return objects
	}
}

func (w *world) next() Plan {
	cluster := w.Cluster
	for i := range w.Nodes {
		cluster.Nodes = append(cluster.Nodes, observe.Node(&w.Nodes[i]))
	}
	for i := range w.Pods {
		cluster.Pods = append(cluster.Pods, observe.Pod(&w.Pods[i]))
	}
	return Next(w.cr, &cluster)
}

func patched(entries map[string]string, changes map[string]*string) map[string]string {
	next := map[string]string{}
	maps.Copy(next, entries)
	for key, value := range changes {
		delete(next, key)
		if value != nil {
			next[key] = *value
		}
	}
	return next
}

// settle plans and applies until a pass has nothing to write.
func (w *world) settle() {
	w.Helper()
	for range 10 {
		w.plan = w.next()
		if len(w.plan.Steps)+len(w.plan.Patches) == 0 {
			return
		}
		for _, patch := range w.plan.Patches {
			node := w.node(patch.Node.Name)
			node.Labels, node.Annotations = patched(node.Labels, patch.Labels), patched(node.Annotations, patch.Annotations)
		}
		for _, step := range w.plan.Steps {
			switch object := step.Object().(type) {
			case *v1beta1.CcRuntime:
				w.cr = object
			case *corev1.Pod:
				w.Pods = store(w.Pods, step)
			case *corev1.ConfigMap:
				w.ConfigMaps = store(w.ConfigMaps, step)
			case *appsv1.DaemonSet:
				w.DaemonSets = store(w.DaemonSets, step)
			case *nodev1.RuntimeClass:
				w.RuntimeClasses = store(w.RuntimeClasses, step)
			case *mcfgv1.MachineConfig:
				w.MachineConfigs = store(w.MachineConfigs, step)
			case *mcfgv1.MachineConfigPool:
				w.Pools = store(w.Pools, step)
			case *featurerule.NodeFeatureRule:
				w.FeatureRules = store(w.FeatureRules, step)
			default:
				w.Fatalf("unexpected step: %s", step)
			}
		}
	}
	w.Fatalf("the plan never settles; its last steps were %v and %v", w.plan.Steps, w.plan.Patches)
}

func (w *world) node(name string) *corev1.Node { return fleet.Find(w.Nodes, name) }

// run gives a node a pod of its task, whose installer has the given state.
func (w *world) run(node string, state corev1.ContainerState) {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "pod-" + node, Labels: map[string]string{
			v1beta1.LabelOwner: "kata", "name": nodepod.DaemonSetName("kata", w.node(node).Labels[v1beta1.LabelTask]),
		}},
		Spec:   corev1.PodSpec{NodeName: node},
		Status: corev1.PodStatus{InitContainerStatuses: []corev1.ContainerStatus{{Name: "installer", State: state}}},
	}
	w.Pods = store(w.Pods, fleet.Step{After: pod})
}

func (w *world) succeed(node, bootID string) {
	w.finish(node, result.Result{Action: result.Apply, Revision: w.plan.Resolved.Spec.Revision(), BootID: bootID, Classes: []result.Class{{Name: "kata-qemu", Ready: true}}})
}

// finish has a node's installer succeed with a result.
func (w *world) finish(node string, r result.Result) {
	r.Version, r.OK = 1, true
	message, err := json.Marshal(r)
	if err != nil {
		w.Fatal(err)
	}
	w.run(node, corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Message: string(message), FinishedAt: metav1.NewTime(w.Now)}})
}

// expect settles, and compares each node's "Phase/Reason".
func (w *world) expect(want ...string) {
	w.Helper()
	w.settle()
	var got []string
	for _, n := range w.plan.Nodes {
		got = append(got, strings.TrimSuffix(string(n.Phase())+"/"+n.Reason, "/"))
	}
	if !slices.Equal(got, want) {
		w.Fatalf("nodes are %v, want %v\n%+v", got, want, w.plan.Nodes)
	}
}
