package sequence

import (
	"testing"
	"time"

	nodev1 "k8s.io/api/node/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/standin/mco"
	"github.com/ccruntime/ccruntime/test/standin/memory"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

// firstStep is what the method first does on a node.
func (s *scene) firstStep() nodehost.Step {
	if s.world.HasMCO() {
		return nodehost.Preflight
	}
	return nodehost.Apply
}

// giveUpOn wants the deletion of CcRuntime kata to clean every node but an offline one, and to end once that is abandoned.
func (s *scene) giveUpOn(offline string) {
	s.Helper()
	s.settle()
	s.expectStatus(stalled, v1beta1.ReasonNodeOffline, offline, v1beta1.AnnotationAbandon)
	for _, node := range s.nodes() {
		if node.Name != offline {
			s.must(s.checkClean(node.Name))
		}
	}
	s.follow("kata")
	s.settle()
	s.expectSet("objects that are left", s.ourObjects())
}

func TestPodsOfAnyClassBlockRemovalAndAreNamed(t *testing.T) {
	each(t, []method{daemonSet, workerRole}, func(t *testing.T, m method) {
		s := m.cluster(t, "")
		s.install(classes(qemu, clh), withAlias(qemu))
		second, alias := s.runPod("on-second-class", clh, "worker-0"), s.runPod("on-alias", "kata", "worker-0")
		s.settle()
		s.delete(s.runtime("kata"))
		s.settle()
		s.expectStatus(stalled, v1beta1.ReasonPodsInUse, "default/on-second-class", "default/on-alias")
		s.expectSchedulable(clh)

		s.delete(second)
		s.expectNoDisruption()
		s.expectStatus(stalled, v1beta1.ReasonPodsInUse, "default/on-alias")
		s.expectBegun(nodehost.Remove)

		s.delete(alias)
		s.deleteAll()
		s.expectDisrupted(m.disruption, "worker-0")
	})
}

func TestAPodBlocksTheRemovalFromItsDeselectedNode(t *testing.T) {
	each(t, paced, func(t *testing.T, m method) {
		s := m.installed(t)
		s.runPod("stays", qemu, "worker-0")
		pod := s.runPod("in-the-way", qemu, "worker-1")
		s.settle()
		s.assign("worker-1", "")
		s.wait(time.Hour)
		s.expectNoDisruption()
		s.expectStatus(stalled, v1beta1.ReasonPodsInUse, "default/in-the-way")
		s.expectSchedulable(qemu, "worker-0")
		s.delete(pod)
		s.awaitInstalled("worker-0")
	})
}

func TestADroppedClassIsNotPulledFromUnderItsPods(t *testing.T) {
	each(t, []method{daemonSet, workerRole}, func(t *testing.T, m method) {
		s := m.cluster(t, "")
		s.install(classes(qemu, clh))
		pod := s.runPod("in-the-way", clh, "worker-0")
		s.settle()
		s.edit("kata", "drop "+clh, classes(qemu))
		s.expectNoDisruption()
		s.expectSchedulable(clh, "worker-0")
		s.expectStatus(stalled, v1beta1.ReasonPodsInUse, "default/in-the-way")

		s.delete(pod)
		s.converge()
		s.expectDisrupted(m.disruption, "worker-0")
		s.expectSet("classes", namesOf[*nodev1.RuntimeClass](s, ""), "RuntimeClass "+qemu)
	})
}

func TestRemovalTakesTheConfigThenTheFilesThenThePool(t *testing.T) {
	t.Parallel()
	s := ownPool.onOneOfTwo().installed(t)
	endReboot, endRemoval := s.hold(endOfReboot), s.hold(endOf(nodehost.Remove))
	s.delete(s.runtime("kata"))
	s.settle()
	s.expectDisrupted(memory.Reboot, "worker-0")
	s.must(unless(s.pool(ourPool) != nil, "the pool went before the reboot had ended"))
	s.expectSet("nodes under removal", s.runtime("kata").Status.UnInstallationStatus.InProgress.BinariesUninstallNodesList, "worker-0")

	endReboot()
	s.settle()
	s.expectBegun(nodehost.Remove, "worker-0")
	s.must(unless(s.pool(ourPool) != nil, "the pool went before the files"))
	s.expectStatus(reconciling, v1beta1.ReasonRemoving, "worker-0")

	endRemoval()
	s.deleteAll()
}

func TestRemovalDuringTheFirstStepLeavesNothing(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.start(t)
		s.hold(endOf(s.firstStep()))
		s.playUntil("starts", string(s.firstStep()))
		s.deleteAll()
		s.expectNoDisruption()
	})
}

func TestRemovalBeforeTheRenderRebootsNothing(t *testing.T) {
	t.Parallel()
	s := ownPool.start(t)
	render := s.hold(rendering)
	s.settle()
	s.expectStatus(reconciling, v1beta1.ReasonRendering)
	s.deleteAll()
	render()
	s.expectNoDisruption()
}

func TestRemovalEndsWithNoNodesOrWithABrokenImage(t *testing.T) {
	each(t, []method{daemonSet, workerRole}, func(t *testing.T, m method) {
		s := m.cluster(t)
		s.scrap("master-0")
		s.create("kata")
		s.expectStalled("kata", v1beta1.ReasonNoMatchingNodes)
		s.deleteAll()

		s.join("worker-0", "")
		s.create("kata", payload(payloadTypo))
		s.expectStalled("kata", v1beta1.ReasonImagePullFailed)
		s.deleteAll()
		s.expectNoDisruption()
	})
}

func TestRemovalWorksAfterTheSpecWasBrokenAndANodeWasScrapped(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.installed(t)
		s.edit("kata", "a mistake", func(cr *v1beta1.CcRuntime) { cr.Spec.Config.RuntimeClasses[0].KataConfig = "not = = toml" })
		s.expectNoDisruption()
		s.expectStatus(stalled, v1beta1.ReasonInvalidSpec, "kataConfig")
		s.expectSchedulable(qemu, bothWorkers...)
		s.scrap("worker-1")
		s.deleteAll()
		s.expectDisrupted(m.disruption, "worker-0")
	})
}

func TestAnOfflineNodeIsNamedAndCanBeGivenUp(t *testing.T) {
	each(t, []method{daemonSet, workerRole}, func(t *testing.T, m method) {
		s := m.onThree().installed(t)
		if s.world.HasMCO() {
			// To the MCO an offline node counts against maxUnavailable.
			s.setPace(mco.Worker, "3")
		}
		s.powerOff("worker-2")
		s.delete(s.runtime("kata"))
		s.giveUpOn("worker-2")
	})
}

func TestAnOfflineNodeIsCleanedWhenItReturns(t *testing.T) {
	each(t, paced, func(t *testing.T, m method) {
		s := m.onOne().installed(t)
		s.powerOff("worker-0")
		s.delete(s.runtime("kata"))
		s.settle()
		s.expectStatus(stalled, v1beta1.ReasonNodeOffline, "worker-0")
		s.powerOn("worker-0")
		s.deleteAll()
	})
}

func TestAFailedRemovalIsShownAndRetried(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.onOne().installed(t)
		s.world.Host("worker-0").Model.Fail(nodehost.Remove, "HostError", "/opt is read-only")
		s.delete(s.runtime("kata"))
		s.settle()
		s.expectStatus(stalled, "HostError", "worker-0", "/opt is read-only")
		s.expectFailed("worker-0", "/opt is read-only")
		s.admin("fix worker-0", s.world.Host("worker-0").Model.Heal)
		s.deleteAll()
	})
}

func TestARuntimeCanBeInstalledAgainAfterItsRemoval(t *testing.T) {
	each(t, paced, func(t *testing.T, m method) {
		s := m.onOne().installed(t)
		s.deleteAll()
		s.create("kata", m.spec...)
		s.converge()
		s.deleteAll()
	})
}
