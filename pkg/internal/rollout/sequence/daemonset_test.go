package sequence

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/standin/memory"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

// expectWave holds the end of a step, starts a change, and checks how many nodes begin the step together.
func (s *scene) expectWave(step nodehost.Step, size int, start func()) {
	s.Helper()
	for _, node := range s.nodes() {
		s.world.Host(node.Name).Journal = nil
	}
	defer s.hold(endOf(step))()
	start()
	s.settle()
	wave := s.begun(step)
	s.must(unless(len(wave) == size, "the wave of %s is %v, want %d nodes", step, wave, size))
}

func TestInstallUpgradeAndRemovalGoInWaves(t *testing.T) {
	t.Parallel()
	for name, pace := range map[string]struct {
		spec []change
		size int
	}{
		"one by default":            {nil, 1},
		"a number":                  {[]change{atOnce("3")}, 3},
		"a percentage rounded down": {[]change{atOnce("70%")}, 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := onKubernetes(t, "", "", "", "")
			s.expectWave(nodehost.Apply, pace.size, func() { s.create("kata", pace.spec...) })
			s.converge()
			chosen := s.runtime("kata").Status.InstallMethod
			s.must(unless(chosen == v1beta1.MethodDaemonSet, "Auto chose %s", chosen))

			// An update goes to one node, and the waves follow its canaries.
			startCanaries := s.hold(startOfCanary)
			s.expectWave(nodehost.Apply, 1, func() { s.edit("kata", "add a class", classes(qemu, clh)) })
			s.settle()
			s.expectStatus(reconciling, v1beta1.ReasonCanary)
			s.expectWave(nodehost.Apply, pace.size, startCanaries)
			s.converge()

			s.expectWave(nodehost.Remove, pace.size, func() { s.delete(s.runtime("kata")) })
			s.deleteAll()
			s.expectCounts(memory.Restart, 3, 3, 3, 3)
			s.expectNeverStalled()
		})
	}
}

func TestAChangeThatTheInstallerRollsBackStopsTheWaveUntilARetryIsAskedFor(t *testing.T) {
	t.Parallel()
	s := daemonSet.onThree().installed(t)
	for _, node := range threeWorkers {
		s.world.Host(node).Model.RejectChanges("containerd: failed to load TOML")
	}
	s.edit("kata", "add a class", classes(qemu, clh))
	s.settle()
	s.expectStatus(stalled, v1beta1.ReasonRolledBack, "worker-0")
	s.restartManager(installerV1)
	s.linger(time.Minute)
	s.expectBegun(nodehost.Apply, "worker-0")
	s.expectFailed("worker-0")
	s.expectDisrupted(memory.Restart, "worker-0", "worker-0")
	s.expectSchedulable(qemu, threeWorkers...)
	s.expectSchedulable(clh)

	for _, node := range threeWorkers {
		s.world.Host(node).Model.Heal()
	}
	s.edit("kata", "a retry", annotated(v1beta1.AnnotationRetry, "1"))
	s.converge()
	s.expectDisrupted(memory.Restart, threeWorkers...)
}

func TestAnInstallerThatDiesWithNoResultStopsTheWaveAndIsQuoted(t *testing.T) {
	t.Parallel()
	s := daemonSet.start(t)
	s.world.Host("worker-0").Crashes = map[nodehost.Step]string{nodehost.Apply: "exec format error"}
	s.linger(time.Minute)
	s.expectStatus(stalled, v1beta1.ReasonPodFailed, "worker-0", "exec format error")
	s.expectBegun(nodehost.Apply, "worker-0")
	s.world.Host("worker-0").Crashes = nil
	s.converge()
}

func TestNeitherARebootNorANewPodUpgradesANodeOutsideItsWave(t *testing.T) {
	t.Parallel()
	s := daemonSet.installed(t)
	old := s.runtime("kata").Status.Revision
	release := s.hold("worker-0 " + endOf(nodehost.Apply))
	s.edit("kata", "upgrade", daemonSet.upgrade...)
	s.settle()
	// The budget counts the new pod of worker-1, though it only repeats the old task.
	s.tolerate(overBudget)
	deleteEvery[*corev1.Pod](s)
	s.settle()
	s.powerOff("worker-1")
	s.powerOn("worker-1")
	s.expectNoDisruption()
	s.must(unless(s.world.Host("worker-1").Model.Revision() == old, "worker-1 was upgraded out of turn"))
	s.expectSchedulable(qemu, bothWorkers...)
	release()
	s.converge()
}

func TestAResultThatIsMerelyAbsentTakesNoLabelAway(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.onOne().installed(t)
		s.world.Registry.Withhold(payloadV1)
		s.world.Registry.Withhold(installerV1)
		deleteEvery[*corev1.Pod](s)
		s.powerOff("worker-0")
		s.powerOn("worker-0")
		s.linger(time.Minute)
		s.expectSchedulable(qemu, "worker-0")
		s.expectNoDisruption()
	})
}

func TestAHandlerThatDisappearsIsUnlabelledAndRepaired(t *testing.T) {
	t.Parallel()
	s := daemonSet.onOne().installed(t)
	s.tolerate(labelWithoutHandler)
	for range 2 {
		release := s.hold(endOf(nodehost.Apply))
		s.admin("wipe the runtime's configuration, and restart it", func() {
			model := s.world.Host("worker-0").Model
			model.WipeRuntimeConfig()
			s.must(model.RestartRuntime())
		})
		s.linger(time.Minute)
		s.expectSchedulable(qemu)
		release()
		s.converge()
		s.expectDisrupted(memory.Restart, "worker-0")
	}
}

func TestAnOfflineNodeHoldsUpNoWave(t *testing.T) {
	t.Parallel()
	s := onKubernetes(t, "", "", "")
	s.powerOff("worker-0")
	s.create("kata")
	s.settle()
	s.expectCompleted("worker-1", "worker-2")
	s.expectStatus(stalled, v1beta1.ReasonNodeOffline, "worker-0")
	s.powerOn("worker-0")
	s.converge()
}

// The installer may be the cause, and must not take down the next node too.
func TestANodeThatGoesDownUnderTheInstallerStopsTheWaveUntilItIsGivenUpAndRetried(t *testing.T) {
	t.Parallel()
	s := daemonSet.start(t)
	s.playUntil("worker-0", daemonSet.begins)
	s.powerOff("worker-0")
	s.wait(time.Hour)
	s.settle()
	s.expectStatus(stalled, v1beta1.ReasonNodeOffline, "worker-0")
	s.expectBegun(nodehost.Apply, "worker-0")
	// The budget still counts the node that the admin gives up on.
	s.tolerate(overBudget)
	s.follow("kata")
	s.expectStalled("kata", v1beta1.ReasonNodeLost)
	s.expectBegun(nodehost.Apply, "worker-0")
	s.follow("kata")
	s.settle()
	s.expectCompleted("worker-1")
}

func TestATagIsHeldToItsFirstDigest(t *testing.T) {
	t.Parallel()
	const tag = "registry.example:5000/kata-deploy:stable"
	s := onKubernetes(t, "")
	first, err := s.world.Registry.Resolve(tag)
	s.must(err)
	s.install(payload(tag))
	pin := s.runtime("kata").Status.PayloadPin
	s.must(unless(pin != nil && *pin == v1beta1.ImagePin{Image: tag, Pinned: first}, "the pin is %v", pin))

	s.world.Registry.Push(tag)
	s.restartManager(installerV1)
	s.join("worker-1", "")
	s.awaitInstalled(bothWorkers...)
	s.edit("kata", "add a class", classes(qemu, clh))
	s.awaitInstalled(bothWorkers...)
	s.expectPayload(first, bothWorkers...)

	s.edit("kata", "upgrade", payload(payloadV2))
	s.converge()
	s.expectPayload(payloadV2, bothWorkers...)
}

func TestANewOperatorRestartsNoRuntime(t *testing.T) {
	t.Parallel()
	s := daemonSet.installed(t)
	s.restartManager(installerV2)
	s.converge()
	s.expectNoDisruption()
	s.deleteAll()
}

func TestTheDaemonSetMethodOnOpenShiftRebootsNothing(t *testing.T) {
	t.Parallel()
	s := onOpenShift(t, "a", "")
	spec := []change{installedBy(v1beta1.MethodDaemonSet), forTeam("a")}
	s.expectSet("planned reboots", s.previewFile(newRuntime("kata", spec...), false).Reboots)
	s.create("kata", spec...)
	s.converge()
	s.expectNoConfigOfOurs()
	s.expectDisrupted(memory.Restart, "worker-0")
	s.deleteAll()
	s.expectDisrupted(memory.Restart, "worker-0")
}

func TestChangingTheMethodIsRefusedWithTheSteps(t *testing.T) {
	t.Parallel()
	for from, to := range map[v1beta1.InstallMethod]v1beta1.InstallMethod{
		v1beta1.MethodAuto: v1beta1.MethodDaemonSet, v1beta1.MethodDaemonSet: v1beta1.MethodMachineConfig,
	} {
		t.Run(string(from), func(t *testing.T) {
			s := onOpenShift(t, "")
			s.install(installedBy(from))
			s.edit("kata", "another method", installedBy(to))
			s.expectNoDisruption()
			s.expectStatus(stalled, v1beta1.ReasonMethodChangeRefused, "elete")
			s.expectSchedulable(qemu, "worker-0")
			s.deleteAll()
		})
	}
}

func TestTheMachineConfigMethodNeedsItsAPI(t *testing.T) {
	t.Parallel()
	s := daemonSet.onOne().start(t, installedBy(v1beta1.MethodMachineConfig))
	s.expectStatus(stalled, v1beta1.ReasonMethodUnavailable, "DaemonSet")
	s.edit("kata", "take the advice", installedBy(v1beta1.MethodDaemonSet))
	s.converge()
}
