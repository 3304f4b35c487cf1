package kubelet_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/test/cluster"
	"github.com/ccruntime/ccruntime/test/controlplane"
	"github.com/ccruntime/ccruntime/test/standin/kubelet"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

const (
	class        = "kata-qemu"
	payloadImage = "registry.example/kata:1"
)

// oneNode is a cluster with one node, on which a test runs one pod at a time.
type oneNode struct {
	*testing.T
	*cluster.Cluster
	machine *kubelet.Machine
	pod     *corev1.Pod
}

func (n *oneNode) must(err error) {
	n.Helper()
	if err != nil {
		n.Fatal(err)
	}
}

func (n *oneNode) await(what string, holds func() bool) {
	n.Helper()
	if wait.PollUntilContextTimeout(n.Context(), 50*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		return n.Client.Get(ctx, client.ObjectKeyFromObject(n.pod), n.pod) == nil && holds(), nil
	}) != nil {
		n.Fatalf("never happened: %s; the pod's status is %+v", what, n.pod.Status)
	}
}

// replacePod gives each pod the same name, so that a write meant for the last one would show.
func (n *oneNode) replacePod(nodeSelector map[string]string) {
	n.Helper()
	if n.pod != nil {
		n.must(n.Client.Delete(n.Context(), n.pod, client.GracePeriodSeconds(0)))
	}
	n.pod = &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "trial"},
		Spec: corev1.PodSpec{
			NodeName: n.machine.Name, NodeSelector: nodeSelector, RuntimeClassName: new(class), RestartPolicy: corev1.RestartPolicyNever,
			Containers: []corev1.Container{{Name: "main", Image: image}},
		},
	}
	n.must(n.Client.Create(n.Context(), n.pod))
}

func (n *oneNode) awaitEnd(phase corev1.PodPhase, reason string) {
	n.Helper()
	n.await(string(phase)+" "+reason, func() bool { return n.pod.Status.Phase == phase && n.pod.Status.Reason == reason })
}

func (n *oneNode) hasSandbox() bool {
	return slices.ContainsFunc(n.pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReadyToStartContainers && c.Status == corev1.ConditionTrue
	})
}

// awaitRepeatedWarning wants the pod to wait, with no sandbox, while its Event is counted up.
func (n *oneNode) awaitRepeatedWarning(reason, text string) {
	n.Helper()
	n.await(reason+": "+text, func() bool {
		var events corev1.EventList
		n.must(n.Client.List(n.Context(), &events, client.MatchingFields{"involvedObject.uid": string(n.pod.UID), "reason": reason}))
		return len(n.pod.Status.ContainerStatuses) > 0 && slices.ContainsFunc(events.Items, func(event corev1.Event) bool {
			return event.Count > 1 && event.Type == corev1.EventTypeWarning && event.Source.Host == n.machine.Name && strings.Contains(event.Message, text)
		})
	})
	if waiting := n.pod.Status.ContainerStatuses[0].State.Waiting; waiting == nil || waiting.Reason != "ContainerCreating" || n.hasSandbox() || n.pod.Status.PodIP != "" {
		n.Errorf("with no sandbox, the pod's status is %+v", n.pod.Status)
	}
}

func (n *oneNode) addClassLabel() {
	n.Helper()
	patch := client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"labels":{"`+kubelet.ClassLabel+class+`":"true"}}}`))
	n.must(n.Client.Patch(n.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: n.machine.Name}}, patch))
}

func startOneNode(t *testing.T) *oneNode {
	ctx, n := t.Context(), &oneNode{T: t}
	plane, err := controlplane.Start(ctx, controlplane.Options{})
	n.must(err)
	t.Cleanup(plane.Stop)
	n.Cluster, err = cluster.Simulate(ctx, plane, cluster.Options{})
	n.must(err)
	t.Cleanup(n.StopStandIns)
	n.must(n.Join(ctx, cluster.Node("only", "admitted=true")))
	n.machine = n.Fleet.Machine("only")
	n.must(n.Client.Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "default"}}))
	n.must(n.Client.Create(ctx, &nodev1.RuntimeClass{ObjectMeta: metav1.ObjectMeta{Name: class}, Handler: class}))
	return n
}

func (n *oneNode) installByHand() {
	n.Helper()
	spec := []byte(`{"payloadImage":"` + payloadImage + `","classes":[{"name":"` + class + `"}]}`)
	if output, code := n.machine.Model().RunInstaller(n.Context(), nodehost.Call{Action: nodehost.Apply, Spec: spec, Image: payloadImage}); code != 0 {
		n.Fatalf("the install failed: %s", output)
	}
}

func TestAPodKeepsTheHandlerOfItsSandbox(t *testing.T) {
	ctx, n := t.Context(), startOneNode(t)
	n.installByHand()
	// The kubelet learns of the handler at a boot.
	n.must(n.machine.Reboot(ctx))
	alias := &nodev1.RuntimeClass{ObjectMeta: metav1.ObjectMeta{Name: "kata"}, Handler: class}
	n.must(n.Client.Create(ctx, alias))
	n.pod = &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "app"},
		Spec:       corev1.PodSpec{NodeName: n.machine.Name, RuntimeClassName: new(alias.Name), Containers: []corev1.Container{{Name: "main", Image: image}}},
	}
	n.must(n.Client.Create(ctx, n.pod))
	n.awaitEnd(corev1.PodRunning, "")

	n.must(n.Client.Delete(ctx, alias))
	n.must(n.Client.Create(ctx, remover()))
	n.await("the removal is a violation", func() bool { return len(n.World.Violations()) > 0 })
	if violation := n.World.Violations()[0]; violation.Rule != kubelet.HandlerPulledOut {
		t.Errorf("the violation is %v", violation)
	}
}

func TestAPodOfAClassNeedsAHandlerAndAShim(t *testing.T) {
	n := startOneNode(t)
	n.replacePod(map[string]string{"absent": "true"})
	n.awaitEnd(corev1.PodFailed, "NodeAffinity")

	n.replacePod(nil)
	n.awaitRepeatedWarning("FailedCreatePodSandBox", `no runtime for "kata-qemu" is configured`)
	n.machine.Model().BreakShim(payloadImage, class)
	n.installByHand()
	n.awaitRepeatedWarning("FailedCreatePodSandBox", nodehost.ShimFailure)

	n.Fleet.Registry.Withhold(image)
	n.machine.Model().Heal()
	n.await("a sandbox comes up before the image is pulled", func() bool { return n.hasSandbox() && n.pod.Status.PodIP != "" })
	n.Fleet.Registry.Push(image)
	n.awaitEnd(corev1.PodSucceeded, "")

	if violations := n.World.Violations(); len(violations) > 0 {
		t.Errorf("violations: %v", violations)
	}

	// The test installed by hand, so no pod's result has called the class ready.
	n.addClassLabel()
	n.await("the label is a violation", func() bool { return len(n.World.Violations()) > 0 })
	if violation := n.World.Violations()[0]; violation.Rule != kubelet.LabelUnverified {
		t.Errorf("the violation is %v", violation)
	}
}
