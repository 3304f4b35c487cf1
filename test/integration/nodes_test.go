package integration

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/cluster"
	"github.com/ccruntime/ccruntime/test/standin/kubelet"
	"github.com/ccruntime/ccruntime/test/standin/mco"
)

func TestNodesThatJoinLeaveOrAreRelabelledAreFollowed(t *testing.T) {
	onBothCarriers(t, func() []kubelet.Node { return subset(1, 2) }, func(s *scene) {
		s.install(kata(selecting(chosen)), "worker-0")

		s.label("worker-1", chosen)
		s.join(node("worker-2", "worker", chosen), node("worker-3", "worker"))
		s.awaitInstalled("worker-0", "worker-1", "worker-2")
		s.expectDisrupted("worker-1", "worker-2")

		s.label("worker-0", "kata-")
		s.must(s.Fleet.Remove(s.Context(), "worker-2"))
		s.awaitInstalled("worker-1")
		s.expectDisrupted("worker-0")
		s.expectNeverStalled()

		s.label("worker-1", "kata-")
		s.awaitStalled(v1beta1.ReasonNoMatchingNodes)
		s.await(func() error { return s.isClean(s.node("worker-1")) })
		s.expectDisrupted("worker-1")
	})
}

func TestANewWorkerBootsWithTheRuntimeAndIsNotRebooted(t *testing.T) {
	s := onOpenShift(t, cluster.Workers(1)...)
	s.install(kata(), "worker-0")
	s.join(node("worker-1", "worker"))
	s.awaitInstalled("worker-0", "worker-1")
	s.expectNoDisruption()
}

func TestANodeThatReturnsUnderItsOldNameIsInstalledAnew(t *testing.T) {
	onBothCarriers(t, func() []kubelet.Node { return subset(2, 2) }, func(s *scene) {
		s.install(kata(selecting(chosen), atOnce("2")), "worker-0", "worker-1")
		s.must(s.Fleet.Remove(s.Context(), "worker-1"))
		s.awaitInstalled("worker-0")
		s.join(subset(2, 2)[1])
		s.awaitInstalled("worker-0", "worker-1")
		s.expectDisrupted("worker-1")
	})
}

func TestAStartupTaintAloneIsLiftedAndOnlyAfterVerification(t *testing.T) {
	onBothCarriers(t, workers(1), func(s *scene) {
		startup := corev1.Taint{Key: "example.com/no-kata-yet", Effect: corev1.TaintEffectNoSchedule}
		other := corev1.Taint{Key: "example.com/spot", Effect: corev1.TaintEffectPreferNoSchedule}
		s.install(kata(func(cr *v1beta1.CcRuntime) { cr.Spec.StartupTaints = []string{startup.Key} }), "worker-0")
		s.crashManager()
		fresh := node("worker-1", "worker")
		fresh.Taints = []corev1.Taint{startup, other}
		s.join(fresh)
		proof := s.proofStep()
		release := s.machine("worker-1").Hold(proof)
		s.startManager()
		s.awaitBegun(proof, 2)
		s.rest()
		s.expect(slices.Equal(s.node("worker-1").Spec.Taints, fresh.Taints), "before verification the taints are %v", s.node("worker-1").Spec.Taints)
		s.expectSet("nodes for "+qemu, s.schedulable(qemu), "worker-0")

		release()
		s.await(func() error {
			taints := s.node("worker-1").Spec.Taints
			return unless(slices.Equal(taints, []corev1.Taint{other}), "the taints are %v", taints)
		})
	})
}

func TestASelectorThatMatchesNothingSaysHowToFixIt(t *testing.T) {
	nodes := func() []kubelet.Node { return []kubelet.Node{node("worker-0", "worker", "worker=true")} }
	onBothCarriers(t, nodes, func(s *scene) {
		s.apply(kata(selecting("worker=")))
		s.awaitStalled(v1beta1.ReasonNoMatchingNodes, "worker=", "worker=true", " label ")
		s.awaitEvent(corev1.EventTypeWarning, v1beta1.ReasonNoMatchingNodes)
		s.label("worker-0", "worker=")
		s.awaitInstalled("worker-0")
	})
}

func TestWithNoWorkerLabelEveryLinuxNodeWithoutAControlPlaneTaintIsSelected(t *testing.T) {
	windows, tainted := node("windows"), node("tainted", "control-plane")
	windows.OS = "windows"
	tainted.Taints = []corev1.Taint{{Key: mco.NodeRole + "control-plane", Effect: corev1.TaintEffectNoSchedule}}
	s := onKubernetes(t, node("server", "control-plane"), node("agent"), windows, tainted)
	s.install(kata(), "agent", "server")
}

func TestEitherWorkerLabelSelectsANode(t *testing.T) {
	s := onKubernetes(t, node("new", "worker"), node("old", "node.kubernetes.io/worker="), node("neither"))
	s.install(kata(), "new", "old")
}

func TestABadSelectorTouchesNoNode(t *testing.T) {
	s := onKubernetes(t, cluster.Workers(1)...)
	s.apply(kata(func(cr *v1beta1.CcRuntime) {
		cr.Spec.CcNodeSelector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "time zone", Operator: metav1.LabelSelectorOpExists}}}
	}))
	s.awaitStalled(v1beta1.ReasonInvalidSpec, "ccNodeSelector", "time zone")
	s.rest()
	s.expect(len(s.machine("worker-0").Journal()) == 0, "the node saw %v", s.machine("worker-0").Journal())
	s.uninstall()
}

func TestNodesThatCannotBeServedAreNamedAndHoldUpNoOther(t *testing.T) {
	windows, tainted, nested := node("a-windows", "worker"), node("b-tainted", "worker"), node("c-no-kvm", "worker")
	windows.OS = "windows"
	tainted.Taints = []corev1.Taint{{Key: "dedicated", Value: "db", Effect: corev1.TaintEffectNoSchedule}}
	nested.Host = &kubelet.Model{NoKVM: true}
	s := onKubernetes(t, windows, tainted, nested, node("worker-0", "worker"))
	s.apply(kata(selecting("")))
	s.awaitCompleted("worker-0")
	s.awaitFailed("a-windows", "Windows")
	s.awaitFailed("b-tainted", "dedicated", "ccTolerations")
	s.awaitFailed("c-no-kvm", "/dev/kvm")
	s.expectSet("nodes for "+qemu, s.schedulable(qemu), "worker-0")

	s.edit(func(cr *v1beta1.CcRuntime) {
		cr.Spec.CcTolerations = []corev1.Toleration{{Key: "dedicated", Operator: corev1.TolerationOpExists}}
	})
	s.awaitCompleted("b-tainted", "worker-0")
	s.expectRestarts("worker-0", 1)
	s.uninstall()
}

func TestAMachineConfigReachesATaintedNodeAndItIsVerified(t *testing.T) {
	nodes := cluster.Workers(2)
	nodes[0].Taints = []corev1.Taint{{Key: "dedicated", Effect: corev1.TaintEffectNoExecute}}
	nodes[1].HidesHandlers = true
	s := onOpenShift(t, nodes...)
	s.install(kata(), "worker-0", "worker-1")
	s.uninstall()
}

func TestNoLabelWhileTheKubeletListsOtherHandlersAndNotOurs(t *testing.T) {
	onBothCarriers(t, workers(1), func(s *scene) {
		machine := s.machine("worker-0")
		machine.FreezeHandlerList(true)
		s.apply(kata())
		s.await(func() error {
			return unless(slices.Contains(machine.Host.Handlers(), qemu), "the runtime lacks the handler")
		})
		s.awaitReason(v1beta1.ReasonVerifying, "worker-0")
		s.rest()
		s.expectSet("nodes for "+qemu, s.schedulable(qemu))

		machine.FreezeHandlerList(false)
		s.must(machine.Heartbeat(s.Context()))
		s.awaitInstalled("worker-0")
	})
}
