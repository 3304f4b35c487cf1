package rollout

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/machineconfig"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/test/standin/mco"
)

const (
	installing = "InProgress/Installing"
	waiting    = "InProgress/Waiting"
	classLabel = v1beta1.LabelPrefixClass + "kata-qemu"
)

func (w *world) takeOffline(node string) {
	w.node(node).Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionUnknown, LastTransitionTime: metav1.NewTime(w.Now)}}
}

func TestANodeThatGoesDownUnderTheInstallerStopsTheWave(t *testing.T) {
	w := newWorld(t, readyNode("a"), readyNode("b"))
	w.expect(installing, waiting)
	w.run("a", corev1.ContainerState{Running: &corev1.ContainerStateRunning{}})
	w.takeOffline("a")
	w.expect(installing, waiting)
	w.Now = w.Now.Add(w.plan.Recheck)
	w.expect("Failed/NodeOffline", waiting)

	w.cr.Annotations = map[string]string{v1beta1.AnnotationAbandon: "x, a"}
	w.expect(waiting)
	w.cr.Annotations[v1beta1.AnnotationRetry] = "1"
	w.expect(installing)
}

func TestANodeThatGoesDownBeforeItsPodStartsHoldsNoWave(t *testing.T) {
	w := newWorld(t, readyNode("a"), readyNode("b"))
	w.expect(installing, waiting)
	w.takeOffline("a")
	w.expect("Offline/NodeOffline", installing)
}

func TestAResultFromAnEarlierBootProvesNothing(t *testing.T) {
	w := newWorld(t, readyNode("a"))
	w.settle()
	w.succeed("a", "boot-0")
	w.expect(installing)
	w.succeed("a", "boot-1")
	w.expect("Installed")
}

func TestAKubeletThatNeverListsTheHandlerFailsTheNodeInTime(t *testing.T) {
	w := newWorld(t, readyNode("a"), readyNode("b"))
	w.node("a").Status.RuntimeHandlers = []corev1.NodeRuntimeHandler{{Name: "runc"}}
	w.settle()
	w.succeed("a", "boot-1")
	w.expect("InProgress/Verifying", waiting)
	w.Now = w.Now.Add(w.plan.Recheck)
	w.expect("Failed/HandlerMissing", waiting)
	if len(w.Pods) > 0 || w.node("a").Labels[classLabel] != "" {
		t.Fatalf("want the pod deleted and no class label; have %d pods and %v", len(w.Pods), w.node("a").Labels)
	}

	w.succeed("a", "boot-1")
	w.expect("Failed/HandlerMissing", waiting)
	if len(w.Pods) == 0 {
		t.Fatal("the second repair did not wait")
	}
	w.node("a").Status.RuntimeHandlers = []corev1.NodeRuntimeHandler{{Name: "kata-qemu"}}
	w.expect("Installed", installing)
}

func TestAnEventAboutAHandlerHasTheInstallerRunAgain(t *testing.T) {
	w := newWorld(t, readyNode("a"))
	w.settle()
	w.succeed("a", "boot-1")
	w.Hints = map[string][]fleet.Hint{"a": {{Handler: "kata-qemu", At: w.Now.Add(-time.Second)}, {Handler: "other", At: w.Now.Add(time.Second)}}}
	w.Now = w.Now.Add(time.Minute)
	w.expect("Installed")
	if len(w.Pods) != 1 {
		t.Fatal("an old Event, or one about another handler, had the pod replaced")
	}

	w.Hints["a"][0].At = w.Now
	w.expect("Installed")
	if len(w.Pods) != 0 {
		t.Fatal("the pod was not replaced")
	}
}

func TestNodesThatLoseAHandlerTogetherAreRepairedInTurn(t *testing.T) {
	w := newWorld(t, readyNode("a"), readyNode("b"))
	for _, node := range []string{"a", "b"} {
		w.settle()
		w.succeed(node, "boot-1")
	}
	w.expect("Installed", "Installed")
	w.Now = w.Now.Add(time.Second)
	for i := range w.Nodes {
		w.Nodes[i].Status.RuntimeHandlers = []corev1.NodeRuntimeHandler{{Name: "runc"}}
	}
	w.expect("Failed/HandlerMissing", "Failed/HandlerMissing")
	if len(w.Pods) != 1 {
		t.Fatalf("want one node's pod deleted; %d are left", len(w.Pods))
	}

	w.Now = w.Now.Add(time.Second)
	w.succeed("a", "boot-1")
	w.node("a").Status.RuntimeHandlers = nil
	w.expect("Installed", "Failed/HandlerMissing")
	if len(w.Pods) != 1 {
		t.Fatal("the second node's repair did not start")
	}
}

func TestARefusedPodIsReported(t *testing.T) {
	w := newWorld(t, readyNode("a"))
	w.settle()
	w.PodRefusals = map[string]string{w.DaemonSets[0].Name: "unable to validate against any security context constraint"}
	w.expect("Failed/PodFailed")
}

func TestANodeThatNeverReturnsFromItsRebootFailsInTime(t *testing.T) {
	w := newWorld(t, readyNode("a", "worker")).withPools()
	w.cr.Spec.Rollout.SkipPreflight = true
	w.expect("InProgress/Rendering")
	content, err := machineconfig.Summarise(w.MachineConfigs[0].Spec)
	if err != nil {
		t.Fatal(err)
	}
	w.Rendered = map[string]machineconfig.Content{"old": {}, "new": content}
	fleet.Find(w.Pools, "worker").Spec.Configuration.Name = "new"
	w.node("a").Annotations = map[string]string{mco.CurrentConfig: "old", mco.DesiredConfig: "new", mco.State: "Working"}
	w.takeOffline("a")
	w.expect("InProgress/Rebooting")
	w.Now = w.Now.Add(30 * time.Minute)
	w.cr.Spec.Rollout.OnFailure = v1beta1.FailureHalt
	w.expect("Failed/NodeOffline")
}

func TestAForeignNodeSpecInTheRenderIsReportedOnceTheMCOHasHadItsTime(t *testing.T) {
	w := newWorld(t, readyNode("a", "worker")).withPools()
	w.cr.Spec.Rollout.SkipPreflight = true
	w.settle()
	w.MachineConfigs[0].CreationTimestamp = metav1.NewTime(w.Now)
	w.Rendered = map[string]machineconfig.Content{"new": {Revision: "foreign"}}
	fleet.Find(w.Pools, "worker").Spec.Configuration.Name = "new"
	w.expect("InProgress/Rendering")
	w.Now = w.Now.Add(w.plan.Recheck)
	w.expect("Blocked/ConfigOverridden")
}
