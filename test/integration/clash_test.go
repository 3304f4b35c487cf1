package integration

import (
	"strings"
	"testing"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/cluster"
	"github.com/ccruntime/ccruntime/test/standin/kubelet"
	"github.com/ccruntime/ccruntime/test/standin/mco"
)

// younger sorts first, so that only its age can make it lose.
const younger = "a-younger"

func TestTheYoungerOfTwoRuntimesStallsAndTakesNothingWithIt(t *testing.T) {
	t.Parallel()
	for name, rival := range map[string]struct {
		spec    []change
		mention string
	}{
		"a shared class": {[]change{selecting("!kata")}, qemu},
		"a shared node":  {[]change{classes(clh)}, "worker-0"},
	} {
		t.Run(name, func(t *testing.T) {
			onBothCarriers(t, func() []kubelet.Node { return subset(1, 2) }, func(s *scene) {
				s.install(kata(selecting(chosen)), "worker-0")
				// Ages have a resolution of one second.
				s.rest()
				s.apply(changed(kata(named(younger)), rival.spec))
				s.awaitReasonOf(younger, v1beta1.ConditionStalled, v1beta1.ReasonConflict, runtimeName, rival.mention)
				s.rest()
				s.delete(&v1beta1.CcRuntime{}, younger)
				s.awaitGone(younger)
				s.must(s.isInstalled([]string{"worker-0"}))
				s.expectSet("nodes for "+qemu, s.schedulable(qemu), "worker-0")
				s.expectSet("nodes with files removed", s.begun(kubelet.Remove, 1))
				s.expectNoDisruption()
			})
		})
	}
}

func TestTheYoungerRuntimeProceedsOnceTheOlderIsGone(t *testing.T) {
	onBothCarriers(t, workers(1), func(s *scene) {
		s.install(kata(), "worker-0")
		s.apply(kata(named("successor"), payload(payloadV2)))
		s.awaitReasonOf("successor", v1beta1.ConditionStalled, v1beta1.ReasonConflict)
		s.deleteRuntime()
		s.awaitGone(runtimeName)
		s.awaitReasonOf("successor", v1beta1.ConditionReady, v1beta1.ReasonInstalled)
		s.awaitSchedulable(qemu, "worker-0")
	})
}

func TestTwoRuntimesOnDifferentNodesLiveSideBySide(t *testing.T) {
	onBothCarriers(t, func() []kubelet.Node { return subset(1, 2) }, func(s *scene) {
		s.apply(kata(selecting(chosen)))
		s.apply(kata(named("second"), selecting("!kata"), classes(clh)))
		s.awaitSchedulable(qemu, "worker-0")
		s.awaitSchedulable(clh, "worker-1")
		s.expectDisrupted("worker-0", "worker-1")
		s.delete(&v1beta1.CcRuntime{}, "second")
		s.awaitGone("second")
		s.awaitInstalled("worker-0")
		s.expectDisrupted("worker-1")
	})
}

func TestANodeThatMovesBetweenRuntimesIsNeverInTwoPools(t *testing.T) {
	s := onOpenShift(t, subset(2, 3)...)
	s.apply(kata(selecting(chosen)))
	s.apply(kata(named("second"), selecting("!kata"), classes(clh)))
	s.awaitSchedulable(qemu, "worker-0", "worker-1")
	s.awaitSchedulable(clh, "worker-2")
	s.label("worker-1", "kata-")
	s.awaitSchedulable(clh, "worker-1", "worker-2")
	s.awaitSchedulable(qemu, "worker-0")
}

func TestAnOlderRuntimeThatWidensDoesNotBreakTheYoungersNodes(t *testing.T) {
	s := onOpenShift(t, subset(1, 2)...)
	s.install(kata(selecting(chosen)), "worker-0")
	s.apply(kata(named("second"), selecting("!kata"), classes(clh)))
	s.awaitSchedulable(clh, "worker-1")
	s.expectReboots("worker-1")
	s.edit(defaultSelector)
	s.awaitReasonOf("second", v1beta1.ConditionStalled, v1beta1.ReasonConflict, runtimeName)
	s.expectNoDisruption()
	s.expectSet("nodes for "+clh, s.schedulable(clh), "worker-1")
}

func (s *scene) expectUntouched(objects ...client.Object) {
	s.Helper()
	for _, object := range objects {
		before := object.GetResourceVersion()
		s.expect(get(s, object, object.GetName()).GetResourceVersion() == before, "%s was changed", object.GetName())
	}
}

func TestForeignObjectsWithOurNamesAreNeitherOverwrittenNorDeleted(t *testing.T) {
	t.Parallel()
	for name, foreign := range map[string]client.Object{
		"kata-deploy's class": &nodev1.RuntimeClass{ObjectMeta: metav1.ObjectMeta{Name: qemu}, Handler: qemu},
		"a MachineConfig":     mco.NewConfig(ownConfig, ownPool, map[string]string{"/etc/motd": "mine"}),
	} {
		t.Run(name, func(t *testing.T) {
			s := onOpenShift(t, subset(1, 2)...)
			s.create(foreign)
			s.apply(kata(selecting(chosen)))
			s.awaitStalled(v1beta1.ReasonConflict, foreign.GetName())
			s.expectNoDisruption()
			s.deleteRuntime()
			s.awaitGone(runtimeName)
			s.expectUntouched(foreign)
		})
	}
}

func TestTheKataClassOfSandboxedContainersIsReportedAndLeftAlone(t *testing.T) {
	s := onOpenShift(t, cluster.Workers(1)...)
	foreign := &nodev1.RuntimeClass{ObjectMeta: metav1.ObjectMeta{Name: "kata"}, Handler: "kata"}
	s.create(foreign)
	s.install(kata(classes(qemu), func(cr *v1beta1.CcRuntime) { cr.Spec.Config.DefaultRuntimeClassName = qemu }), "worker-0")
	s.must(mentions("the warnings", strings.Join(s.runtime().Status.Warnings, "\n"), "RuntimeClass kata"))
	s.deleteRuntime()
	s.awaitGone(runtimeName)
	s.expectUntouched(foreign)
}

func TestAForeignPoolWithOurNameIsLeftAlone(t *testing.T) {
	s := onOpenShift(t, subset(1, 2)...)
	s.create(mco.NewPool(ownPool))
	s.apply(kata(selecting(chosen)))
	s.awaitStalled(v1beta1.ReasonConflict, ownPool)
	s.deleteRuntime()
	s.awaitGone(runtimeName)
	s.expect(s.exists(&mcfgv1.MachineConfigPool{}, ownPool), "the foreign pool was deleted")
	s.expectNoDisruption()
}

func TestNodesOfSandboxedContainersAreLeftAlone(t *testing.T) {
	t.Parallel()
	for name, selector := range map[string]change{"all workers": defaultSelector, "its pool": selecting(mco.NodeRole + "kata-oc")} {
		t.Run(name, func(t *testing.T) {
			s := onOpenShift(t, node("sandboxed", "worker", "kata-oc"), node("worker-0", "worker"))
			extension := mco.NewConfig("50-enable-sandboxed-containers-extension", "kata-oc", nil)
			extension.Spec.Extensions = []string{"sandboxed-containers"}
			s.create(extension)
			s.addPool("kata-oc")
			s.apply(kata(selector))
			s.awaitStalled(v1beta1.ReasonConflict, "kata-oc")
			s.rest()
			s.awaitMCO()
			theirs := s.machine("sandboxed")
			s.expect(disruptionsOf(theirs) == s.counted[theirs], "their node was disrupted")
			s.uninstall()
			s.expectUntouched(extension)
		})
	}
}

func TestAHostWithKataDeployIsReportedAndKeepsItsLabel(t *testing.T) {
	s := onKubernetes(t, append(cluster.Workers(1), node("a-taken", "worker", doneLabel+"=true"))...)
	s.machine("a-taken").Model().Fail(kubelet.Apply, "ForeignInstall", "kata-deploy has configured this node")
	s.apply(kata())
	s.awaitCompleted("worker-0")
	s.awaitFailed("a-taken", "kata-deploy")
	s.expectSet("nodes for "+qemu, s.schedulable(qemu), "worker-0")
	s.deleteRuntime()
	s.awaitGone(runtimeName)
	s.expect(s.node("a-taken").Labels[doneLabel] == "true", "kata-deploy's label was taken away")
}
