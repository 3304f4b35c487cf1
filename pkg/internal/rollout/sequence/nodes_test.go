package sequence

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/standin/mco"
	"github.com/ccruntime/ccruntime/test/standin/memory"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

func TestNodesThatJoinLeaveOrAreRelabelledAreFollowed(t *testing.T) {
	each(t, paced, func(t *testing.T, m method) {
		s := m.onOneOfTwo().installed(t)
		s.assign("worker-1", "a")
		s.join("worker-2", "a")
		s.join("worker-3", "")
		s.awaitInstalled(threeWorkers...)
		s.expectDisrupted(m.disruption, "worker-1", "worker-2")

		s.assign("worker-0", "")
		s.scrap("worker-2")
		s.awaitInstalled("worker-1")
		s.expectDisrupted(m.disruption, "worker-0")
		s.expectNeverStalled()

		s.assign("worker-1", "")
		s.await(func() error { return s.checkClean("worker-1") })
		s.expectStatus(stalled, v1beta1.ReasonNoMatchingNodes)
		s.expectDisrupted(m.disruption, "worker-1")
	})
}

func TestANewWorkerBootsWithTheRuntimeAndIsNotRebooted(t *testing.T) {
	t.Parallel()
	s := workerRole.onOne().installed(t)
	s.join("worker-1", "")
	s.converge()
	s.expectNoDisruption()
}

func TestANodeThatReturnsUnderItsOldNameIsInstalledAnew(t *testing.T) {
	each(t, paced, func(t *testing.T, m method) {
		s := m.installed(t)
		s.scrap("worker-1")
		s.awaitInstalled("worker-0")
		s.join("worker-1", "a")
		s.converge()
		s.expectDisrupted(m.disruption, "worker-1")
	})
}

// proofStep is the installer's run whose result calls a class ready.
func (s *scene) proofStep() nodehost.Step {
	if s.world.HasMCO() {
		return nodehost.Verify
	}
	return nodehost.Apply
}

func TestAStartupTaintAloneIsLiftedAndOnlyAfterVerification(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		startup := corev1.Taint{Key: "example.com/no-kata-yet", Effect: corev1.TaintEffectNoSchedule}
		other := corev1.Taint{Key: "example.com/spot", Effect: corev1.TaintEffectPreferNoSchedule}
		s := m.onOne().installed(t)
		expectTaints := func(want ...corev1.Taint) {
			t.Helper()
			got := s.node("worker-1").Spec.Taints
			s.must(unless(slices.Equal(got, want), "the taints are %v, want %v", got, want))
		}
		s.edit("kata", "name a startup taint", func(cr *v1beta1.CcRuntime) { cr.Spec.StartupTaints = []string{startup.Key} })
		release := s.hold("worker-1 " + endOf(s.proofStep()))
		s.admin("add worker-1 with two taints", func() {
			s.world.Join("worker-1", workerLabels("a"))
			s.setTaints("worker-1", startup, other)
		})
		s.settle()
		s.must(unless(slices.Contains(s.begun(s.proofStep()), "worker-1"), "worker-1 is not being verified"))
		expectTaints(startup, other)
		s.expectSchedulable(qemu, "worker-0")
		release()
		s.settle()
		expectTaints(other)
	})
}

func TestASelectorThatMatchesNothingSaysHowToFixIt(t *testing.T) {
	each(t, paced, func(t *testing.T, m method) {
		s := m.cluster(t, "true")
		s.create("kata", forTeam(""))
		s.expectStatus(stalled, v1beta1.ReasonNoMatchingNodes, "team=", "team=true", " label ")
		s.setLabel("worker-0", teamLabel, "")
		s.converge()
	})
}

func TestWithNoWorkerLabelEveryLinuxNodeWithoutAControlPlaneTaintIsSelected(t *testing.T) {
	t.Parallel()
	const controlPlane = mco.NodeRole + "control-plane"
	s := newScene(t, memory.New())
	s.addNode("server", controlPlane+"=")
	s.addNode("agent")
	s.addNode("windows", corev1.LabelOSStable+"=windows")
	s.addNode("tainted", controlPlane+"=")
	s.setTaints("tainted", corev1.Taint{Key: controlPlane, Effect: corev1.TaintEffectNoSchedule})
	s.create("kata")
	s.awaitInstalled("agent", "server")
}

func TestEitherWorkerLabelSelectsANode(t *testing.T) {
	t.Parallel()
	s := newScene(t, memory.New())
	s.addNode("new", asWorker)
	s.addNode("old", "node.kubernetes.io/worker=")
	s.addNode("neither")
	s.create("kata")
	s.awaitInstalled("new", "old")
}

func TestABadSelectorTouchesNoNode(t *testing.T) {
	t.Parallel()
	s := daemonSet.onOne().start(t, func(cr *v1beta1.CcRuntime) {
		badKey := metav1.LabelSelectorRequirement{Key: "time zone", Operator: metav1.LabelSelectorOpExists}
		cr.Spec.CcNodeSelector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{badKey}}
	})
	s.settle()
	s.expectStatus(stalled, v1beta1.ReasonInvalidSpec, "ccNodeSelector", "time zone")
	s.expectJournal("worker-0")
	s.deleteAll()
}

func TestNodesThatCannotBeServedAreNamedAndHoldUpNoOther(t *testing.T) {
	t.Parallel()
	s := newScene(t, memory.New())
	s.addNode("a-windows", corev1.LabelOSStable+"=windows")
	s.addNode("b-tainted")
	s.setTaints("b-tainted", corev1.Taint{Key: "dedicated", Value: "db", Effect: corev1.TaintEffectNoSchedule})
	s.addNode("c-no-kvm")
	s.world.Host("c-no-kvm").Model.NoKVM = true
	s.addNode("worker-0")
	s.create("kata", selecting(""))
	s.settle()
	s.expectCompleted("worker-0")
	s.expectFailed("a-windows", "Windows")
	s.expectFailed("b-tainted", "dedicated", "ccTolerations")
	s.expectFailed("c-no-kvm", "/dev/kvm")
	s.expectSchedulable(qemu, "worker-0")

	s.edit("kata", "tolerate the taint", func(cr *v1beta1.CcRuntime) {
		cr.Spec.CcTolerations = []corev1.Toleration{{Key: "dedicated", Operator: corev1.TolerationOpExists}}
	})
	s.settle()
	s.expectCompleted("b-tainted", "worker-0")
	s.expectDisrupted(memory.Restart, "b-tainted", "worker-0")
	s.deleteAll()
}

// hideHandlers makes a node list no handlers, as it does with containerd 1.x.
func (s *scene) hideHandlers(node string) {
	s.world.Host(node).StaleHandlers = true
	memory.Edit(s.world, node, func(node *corev1.Node) { node.Status.RuntimeHandlers = nil })
}

func TestAMachineConfigReachesATaintedNodeAndOneThatListsNoHandlers(t *testing.T) {
	t.Parallel()
	s := onOpenShift(t, "", "")
	s.setTaints("worker-0", corev1.Taint{Key: "dedicated", Effect: corev1.TaintEffectNoExecute})
	s.hideHandlers("worker-1")
	s.create("kata")
	s.awaitInstalled(bothWorkers...)
	s.deleteAll()
}

func TestNoLabelWhileTheKubeletListsOtherHandlersAndNotOurs(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.onOne().start(t)
		host := s.world.Host("worker-0")
		host.StaleHandlers = true
		s.settle()
		s.expectSet("the runtime's handlers", classHandlers(host), qemu)
		s.expectStatus(reconciling, v1beta1.ReasonVerifying, "worker-0")
		s.expectSchedulable(qemu)
		host.StaleHandlers = false
		s.converge()
	})
}

func TestAReimagedNodeIsNotInstalledUntilItsCanaryHasRunAgain(t *testing.T) {
	each(t, []method{daemonSet, workerRole}, func(t *testing.T, m method) {
		s := m.onOne().installed(t)
		// The list of handlers stays as it was, so only the machine ID tells.
		s.world.Host("worker-0").StaleHandlers = true
		serveAgain := s.withhold(payloadV1)
		// The label is wrong until the manager has seen the node, so the two are one move.
		s.world.Reimage("worker-0")
		s.catchUp()
		s.settle()
		s.expectSchedulable(qemu)
		s.expectCompleted()

		serveAgain()
		s.awaitInstalled("worker-0")
		s.must(unless(s.canariesMade() == 1, "%d canaries were made", s.canariesMade()))
	})
}
