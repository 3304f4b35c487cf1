package integration

import (
	"errors"
	"slices"
	"testing"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/cluster"
	"github.com/ccruntime/ccruntime/test/standin/kubelet"
	"github.com/ccruntime/ccruntime/test/standin/mco"
)

func TestPodsOfAnyClassBlockRemovalAndAreNamed(t *testing.T) {
	onBothCarriers(t, workers(1), func(s *scene) {
		s.install(kata(classes(qemu, clh), func(cr *v1beta1.CcRuntime) { cr.Spec.Config.DefaultRuntimeClassName = qemu }), "worker-0")
		stopSecond, stopAlias := s.runPod("on-second-class", clh, "worker-0"), s.runPod("on-alias", "kata", "worker-0")
		s.deleteRuntime()
		s.awaitReason(v1beta1.ReasonPodsInUse, "default/on-second-class", "default/on-alias")
		s.awaitSchedulable(clh)

		stopSecond()
		s.expectNoDisruption()
		s.awaitReason(v1beta1.ReasonPodsInUse, "default/on-alias")
		s.expectSet("nodes with files removed", s.begun(kubelet.Remove, 1))

		stopAlias()
		s.awaitNoTrace()
		s.expectDisrupted("worker-0")
	})
}

func TestAPodBlocksTheRemovalFromItsDeselectedNode(t *testing.T) {
	onBothCarriers(t, func() []kubelet.Node { return subset(2, 2) }, func(s *scene) {
		s.install(kata(selecting(chosen), atOnce("2")), "worker-0", "worker-1")
		s.runPod("stays", qemu, "worker-0")
		stop := s.runPod("in-the-way", qemu, "worker-1")
		s.label("worker-1", "kata-")
		s.awaitReason(v1beta1.ReasonPodsInUse, "default/in-the-way")
		s.awaitSchedulable(qemu, "worker-0")
		s.expectNoDisruption()
		stop()
		s.awaitInstalled("worker-0")
	})
}

func TestADroppedClassIsNotPulledFromUnderItsPods(t *testing.T) {
	onBothCarriers(t, workers(1), func(s *scene) {
		s.install(kata(classes(qemu, clh)), "worker-0")
		stop := s.runPod("in-the-way", clh, "worker-0")
		s.edit(classes(qemu))
		s.awaitSchedulable(clh)
		s.awaitReason(v1beta1.ReasonPodsInUse, "default/in-the-way")
		s.expectNoDisruption()
		stop()
		s.awaitInstalled("worker-0")
		s.expectDisrupted("worker-0")
		s.await(func() error {
			return sameSet("RuntimeClasses", s.namesOf(&nodev1.RuntimeClassList{}, ""), []string{qemu})
		})
	})
}

func TestRemovalTakesTheConfigThenTheFilesThenThePool(t *testing.T) {
	s := onOpenShift(t, subset(1, 2)...)
	s.install(kata(selecting(chosen)), "worker-0")
	machine := s.machine("worker-0")
	endBoot, endRemove := machine.Hold(kubelet.Boot), machine.Hold(kubelet.Remove)
	expectPool := func() {
		s.rest()
		s.expect(s.exists(&mcfgv1.MachineConfigPool{}, ownPool), "the pool went early")
	}
	s.deleteRuntime()
	s.await(func() error { return unless(machine.Count(kubelet.Boot) == 2, "the node has not rebooted") })
	expectPool()
	s.expectSet("nodes under removal", s.runtime().Status.UnInstallationStatus.InProgress.BinariesUninstallNodesList, "worker-0")
	endBoot()
	s.awaitBegun(kubelet.Remove, 1)
	expectPool()
	s.awaitReason(v1beta1.ReasonRemoving, "worker-0")
	endRemove()
	s.awaitNoTrace()
}

func TestRemovalInMidRolloutRebootsOnlyTheNodeThatHadBegun(t *testing.T) {
	t.Parallel()
	for name, selector := range map[string]change{"all workers": defaultSelector, "a subset": selecting(chosen)} {
		t.Run(name, func(t *testing.T) {
			s := onOpenShift(t, subset(3, 3)...)
			release := s.holdAll(kubelet.Boot)
			s.apply(kata(selector))
			first := s.awaitBegun(kubelet.Boot, 1)
			s.deleteRuntime()
			s.awaitWithdrawn(first[0])
			release()
			s.awaitNoTrace()
			s.expectReboots(slices.Repeat(first, 2)...)
		})
	}
}

// awaitWithdrawn waits until the MCO knows that no node but one is to get our MachineConfig.
func (s *scene) awaitWithdrawn(but string) {
	s.Helper()
	s.await(func() error {
		worker := s.pool(mco.Worker)
		if slices.ContainsFunc(worker.Spec.Configuration.Source, func(source corev1.ObjectReference) bool { return source.Name == workerConfig }) {
			return errors.New("the worker pool has our MachineConfig")
		}
		members := slices.DeleteFunc(s.namesOf(&corev1.NodeList{}, "", client.HasLabels{mco.NodeRole + ownPool}), func(name string) bool { return name == but })
		return sameSet("our pool's other nodes", members, nil)
	})
	s.rest()
}

func TestRemovalDuringTheFirstStepLeavesNothing(t *testing.T) {
	onBothCarriers(t, workers(2), func(s *scene) {
		s.holdAll(s.firstStep())
		s.apply(kata())
		s.awaitBegun(s.firstStep(), 1)
		s.uninstall()
		s.expectNoDisruption()
	})
}

func TestRemovalBeforeTheRenderRebootsNothing(t *testing.T) {
	s := onOpenShift(t, subset(1, 2)...)
	release := s.MCO.HoldRendering()
	s.apply(kata(selecting(chosen)))
	s.awaitReason(v1beta1.ReasonRendering)
	s.uninstall()
	release()
	s.expectNoDisruption()
}

func TestRemovalEndsWithNoNodesOrWithABrokenImage(t *testing.T) {
	onBothCarriers(t, workers(0), func(s *scene) {
		s.apply(kata())
		s.awaitStalled(v1beta1.ReasonNoMatchingNodes)
		s.uninstall()

		s.join(cluster.Workers(1)...)
		s.Fleet.Registry.Withhold(payloadTypo)
		s.apply(kata(payload(payloadTypo)))
		s.awaitReason(v1beta1.ReasonImagePullFailed)
		s.uninstall()
		s.expectNoDisruption()
	})
}

func TestRemovalWorksAfterTheSpecWasBrokenAndANodeWasScrapped(t *testing.T) {
	onBothCarriers(t, workers(2), func(s *scene) {
		s.install(kata(atOnce("2")), "worker-0", "worker-1")
		s.edit(func(cr *v1beta1.CcRuntime) {
			cr.Spec.Config.RuntimeClasses = []v1beta1.RuntimeClass{{Name: qemu, KataConfig: "not = = toml"}}
		})
		s.awaitStalled(v1beta1.ReasonInvalidSpec, "kataConfig")
		s.expectNoDisruption()
		s.expectSet("nodes for "+qemu, s.schedulable(qemu), "worker-0", "worker-1")
		s.must(s.Fleet.Remove(s.Context(), "worker-1"))
		s.uninstall()
		s.expectDisrupted("worker-0")
	})
}

func TestAnOfflineNodeIsNamedAndCanBeGivenUp(t *testing.T) {
	onBothCarriers(t, workers(3), func(s *scene) {
		s.install(kata(atOnce("3")), "worker-0", "worker-1", "worker-2")
		if s.MCO != nil {
			// To the MCO an offline node counts against maxUnavailable.
			s.patch(&mcfgv1.MachineConfigPool{}, mco.Worker, `{"spec":{"maxUnavailable":3}}`)
		}
		s.must(s.machine("worker-2").PowerOff(s.Context()))
		s.deleteRuntime()
		s.await(func() error { return errors.Join(s.isClean(s.node("worker-0")), s.isClean(s.node("worker-1"))) })
		message := s.awaitStalled(v1beta1.ReasonNodeOffline, "worker-2", v1beta1.AnnotationAbandon)
		s.follow(message, "annotate")
		s.awaitNoTrace("worker-2")
	})
}

func TestAnOfflineNodeIsCleanedWhenItReturns(t *testing.T) {
	onBothCarriers(t, func() []kubelet.Node { return subset(1, 1) }, func(s *scene) {
		s.install(kata(selecting(chosen)), "worker-0")
		s.must(s.machine("worker-0").PowerOff(s.Context()))
		s.deleteRuntime()
		s.awaitStalled(v1beta1.ReasonNodeOffline, "worker-0")
		s.must(s.machine("worker-0").PowerOn(s.Context()))
		s.awaitNoTrace()
	})
}

func TestAFailedRemovalIsShownAndRetried(t *testing.T) {
	onBothCarriers(t, workers(1), func(s *scene) {
		s.install(kata(), "worker-0")
		s.machine("worker-0").Model().Fail(kubelet.Remove, "HostError", "/opt is read-only")
		s.deleteRuntime()
		s.awaitStalled("HostError", "worker-0", "/opt is read-only")
		s.awaitFailed("worker-0", "/opt is read-only")
		s.machine("worker-0").Model().Heal()
		s.awaitNoTrace()
	})
}

func TestARuntimeCanBeInstalledAgainAfterItsRemoval(t *testing.T) {
	onBothCarriers(t, func() []kubelet.Node { return subset(1, 1) }, func(s *scene) {
		for range 2 {
			s.install(kata(selecting(chosen)), "worker-0")
			s.uninstall()
		}
	})
}
