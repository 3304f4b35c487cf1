package integration

import (
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/cluster"
	"github.com/ccruntime/ccruntime/test/controlplane"
	"github.com/ccruntime/ccruntime/test/standin/kubelet"
)

// expectWave holds a step, starts a change, and checks how many nodes begin it together.
func (s *scene) expectWave(step kubelet.Step, size int, start func()) {
	s.Helper()
	before := map[string]int{}
	for _, machine := range s.Fleet.Machines() {
		before[machine.Name] = machine.Count(step)
	}
	wave := func() []string {
		return slices.DeleteFunc(s.everyNode(), func(name string) bool { return s.machine(name).Count(step) == before[name] })
	}
	defer s.holdAll(step)()
	start()
	s.await(func() error { return unless(len(wave()) >= size, "the wave is %v, want %d nodes", wave(), size) })
	s.rest()
	s.expect(len(wave()) == size, "the wave of %s is %v, want %d nodes", step, wave(), size)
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
			s := onKubernetes(t, cluster.Workers(4)...)
			s.expectWave(kubelet.Apply, pace.size, func() { s.apply(kata(pace.spec...)) })
			s.awaitInstalled(s.everyNode()...)
			s.expect(s.runtime().Status.InstallMethod == v1beta1.MethodDaemonSet, "Auto chose %s", s.runtime().Status.InstallMethod)

			// An update goes to one node, and the waves follow its canaries.
			endCanaries := s.holdAll(kubelet.Sandbox)
			s.expectWave(kubelet.Apply, 1, func() { s.edit(classes(qemu, clh)) })
			s.awaitReason(v1beta1.ReasonCanary)
			s.expectWave(kubelet.Apply, pace.size, endCanaries)
			s.awaitInstalled(s.everyNode()...)
			s.expectWave(kubelet.Remove, pace.size, s.deleteRuntime)
			s.awaitNoTrace()
			for _, name := range s.everyNode() {
				s.expectRestarts(name, 3)
			}
			s.expectNeverStalled()
		})
	}
}

func TestARollbackStopsTheWaveUntilARetryIsAskedFor(t *testing.T) {
	s := onKubernetes(t, cluster.Workers(3)...)
	s.install(kata(), s.everyNode()...)
	const cause = "containerd: failed to load TOML"
	for _, machine := range s.Fleet.Machines() {
		machine.Model().RejectChanges(cause)
	}
	s.edit(classes(qemu, clh))
	s.awaitStalled("RolledBack", "worker-")
	s.awaitEvent(corev1.EventTypeWarning, "RolledBack")
	s.restartManager()
	s.rest()
	tried := s.begun(kubelet.Apply, 2)
	s.expect(len(tried) == 1, "the change was tried on %v", tried)
	s.awaitFailed(tried[0])
	s.expectRestarts(tried[0], 3)
	s.expectSet("nodes for "+qemu, s.schedulable(qemu), s.everyNode()...)
	s.expectSet("nodes for "+clh, s.schedulable(clh))

	for _, machine := range s.Fleet.Machines() {
		machine.Model().Heal()
	}
	s.edit(annotated(v1beta1.AnnotationRetry, "1"))
	s.awaitInstalled(s.everyNode()...)
	s.expectRestarts(tried[0], 4)
}

func TestRevertingASpecThatFailedRestartsNothing(t *testing.T) {
	s := onKubernetes(t, cluster.Workers(2)...)
	s.install(kata(), s.everyNode()...)
	s.Fleet.Registry.Withhold(payloadTypo)
	s.edit(payload(payloadTypo))
	s.awaitReason(v1beta1.ReasonImagePullFailed, payloadTypo)
	s.expectSet("nodes for "+qemu, s.schedulable(qemu), s.everyNode()...)
	s.edit(payload(payloadV1))
	s.awaitInstalled(s.everyNode()...)
	s.expectRestarts("worker-0", 1)
	s.expectRestarts("worker-1", 1)
}

func TestAnInstallerThatDiesWithNoResultStopsTheWaveAndIsQuoted(t *testing.T) {
	s := onKubernetes(t, cluster.Workers(2)...)
	crash := func(output string) {
		for _, machine := range s.Fleet.Machines() {
			machine.Crash(kubelet.Apply, output)
		}
	}
	crash("exec format error")
	s.apply(kata())
	s.awaitReason(v1beta1.ReasonPodFailed, "worker-", "exec format error")
	s.rest()
	s.expect(len(s.begun(kubelet.Apply, 1)) == 1, "the wave went on to %v", s.begun(kubelet.Apply, 1))
	crash("")
	s.awaitInstalled(s.everyNode()...)
}

func (s *scene) deleteOurPods() {
	s.Helper()
	s.must(s.Client.DeleteAllOf(s.Context(), &corev1.Pod{}, client.InNamespace(controlplane.Namespace)))
}

func TestNeitherARebootNorANewPodUpgradesANodeOutsideItsWave(t *testing.T) {
	s := onKubernetes(t, cluster.Workers(2)...)
	s.install(kata(), s.everyNode()...)
	old := s.runtime().Status.Revision
	release := s.holdAll(kubelet.Apply)
	s.edit(classes(qemu, clh))
	s.await(func() error { return unless(len(s.begun(kubelet.Apply, 2)) > 0, "no node upgrades") })
	first := s.begun(kubelet.Apply, 2)[0]
	waiting := s.machine(otherWorker[first])
	waiting.Hold(kubelet.Apply)()

	s.deleteOurPods()
	s.rest()
	s.must(waiting.Reboot(s.Context()))
	s.rest()
	s.expect(waiting.Host.Revision() == old, "%s was upgraded out of turn", waiting.Name)
	s.expectRestarts(waiting.Name, 1)
	s.expectSet("nodes for "+qemu, s.schedulable(qemu), s.everyNode()...)
	release()
	s.awaitInstalled(s.everyNode()...)
}

func TestAResultThatIsMerelyAbsentTakesNoLabelAway(t *testing.T) {
	onBothCarriers(t, workers(1), func(s *scene) {
		s.install(kata(), "worker-0")
		machine := s.machine("worker-0")
		for _, image := range []string{payloadV1, installerV1} {
			s.Fleet.Registry.Withhold(image)
		}
		machine.WipeImages()
		s.deleteOurPods()
		s.must(machine.Reboot(s.Context()))
		s.rest()
		s.expectSet("nodes for "+qemu, s.schedulable(qemu), "worker-0")
		s.expectReboots("worker-0") // The only disruption is the test's own reboot.
	})
}

func TestAHandlerThatDisappearsIsUnlabelledAndRepaired(t *testing.T) {
	s := onKubernetes(t, cluster.Workers(1)...)
	s.tolerate(kubelet.LabelOutlived)
	s.install(kata(), "worker-0")
	machine := s.machine("worker-0")
	for round := range 2 {
		release := machine.Hold(kubelet.Apply)
		machine.Model().WipeRuntimeConfig()
		s.must(machine.RestartRuntime(s.Context()))
		s.awaitSchedulable(qemu)
		release()
		s.awaitSchedulable(qemu, "worker-0")
		s.awaitInstalled("worker-0")
		s.expectRestarts("worker-0", 2+round)
	}
}

func TestAnOfflineNodeHoldsUpNoWave(t *testing.T) {
	s := onKubernetes(t, cluster.Workers(3)...)
	s.must(s.machine("worker-0").PowerOff(s.Context()))
	s.apply(kata())
	s.awaitCompleted("worker-1", "worker-2")
	s.awaitStalled(v1beta1.ReasonNodeOffline, "worker-0")
	s.must(s.machine("worker-0").PowerOn(s.Context()))
	s.awaitInstalled(s.everyNode()...)
}

// The installer may be the cause, and must not take down the next node too.
func TestANodeThatGoesDownUnderTheInstallerStopsTheWaveUntilItIsGivenUp(t *testing.T) {
	s := onKubernetes(t, cluster.Workers(2)...)
	release := s.holdAll(kubelet.Apply)
	s.apply(kata())
	dying := s.awaitBegun(kubelet.Apply, 1)[0]
	s.must(s.machine(dying).PowerOff(s.Context()))
	release()
	s.must(s.machine(dying).Backdate(s.Context(), time.Hour))
	message := s.awaitStalled(v1beta1.ReasonNodeOffline, dying)
	s.rest()
	s.expectSet("nodes that began", s.begun(kubelet.Apply, 1), dying)
	s.follow(message, "annotate")
	s.awaitCompleted(otherWorker[dying])
}

var otherWorker = map[string]string{"worker-0": "worker-1", "worker-1": "worker-0"}

func TestATagIsHeldToItsFirstDigest(t *testing.T) {
	s := onKubernetes(t, cluster.Workers(1)...)
	const tag = "registry.example:5000/kata-deploy:stable"
	first, err := s.Fleet.Registry.Resolve(tag)
	s.must(err)
	s.install(kata(payload(tag)), "worker-0")
	pin := s.runtime().Status.PayloadPin
	s.expect(pin != nil && *pin == v1beta1.ImagePin{Image: tag, Pinned: first}, "the pin is %v", pin)

	s.Fleet.Registry.Push(tag)
	s.restartManager()
	s.join(node("worker-1", "worker"))
	s.awaitInstalled("worker-0", "worker-1")
	s.edit(classes(qemu, clh))
	s.awaitInstalled("worker-0", "worker-1")
	for _, machine := range s.Fleet.Machines() {
		s.expect(machine.Model().Image() == first, "%s has %s, want %s", machine.Name, machine.Model().Image(), first)
	}

	s.edit(payload(payloadV2))
	s.awaitInstalled("worker-0", "worker-1")
	s.expect(s.machine("worker-1").Model().Image() == payloadV2, "the pin outlived its tag")
}

func TestANewOperatorRestartsNoRuntime(t *testing.T) {
	s := onKubernetes(t, cluster.Workers(2)...)
	s.install(kata(), s.everyNode()...)
	s.options.InstallerImage = installerV2
	s.restartManager()
	s.rest()
	s.awaitInstalled(s.everyNode()...)
	s.expectRestarts("worker-0", 1)
	s.expectRestarts("worker-1", 1)
	s.uninstall()
}

func TestOldDaemonSetsDoNotPileUp(t *testing.T) {
	onBothCarriers(t, workers(1), func(s *scene) {
		s.install(kata(), "worker-0")
		s.edit(payload(payloadV2))
		s.awaitInstalled("worker-0")
		s.await(func() error {
			daemonSets := s.namesOf(&appsv1.DaemonSetList{}, "")
			configMaps := s.namesOf(&corev1.ConfigMapList{}, "", client.InNamespace(controlplane.Namespace))
			// One ConfigMap is the task's, and one is the record of revisions.
			return unless(len(daemonSets) <= 1 && len(configMaps) <= 2, "there are %v and %v", daemonSets, configMaps)
		})
	})
}

func TestTheDaemonSetMethodOnOpenShiftRebootsNothing(t *testing.T) {
	s := onOpenShift(t, subset(1, 2)...)
	cr := kata(method(v1beta1.MethodDaemonSet), selecting(chosen))
	s.expectPlanned(cr)
	s.apply(cr)
	s.awaitInstalled("worker-0")
	s.expectSet("MachineConfigs", s.ourConfigs())
	s.expectExactly(nil, []string{"worker-0"})
	s.uninstall()
	s.expectExactly(nil, []string{"worker-0"})
}

func TestChangingTheMethodIsRefusedWithTheSteps(t *testing.T) {
	t.Parallel()
	for from, to := range map[v1beta1.InstallMethod]v1beta1.InstallMethod{
		v1beta1.MethodAuto: v1beta1.MethodDaemonSet, v1beta1.MethodDaemonSet: v1beta1.MethodMachineConfig,
	} {
		t.Run(string(from), func(t *testing.T) {
			s := onOpenShift(t, cluster.Workers(1)...)
			s.install(kata(method(from)), "worker-0")
			s.edit(method(to))
			s.awaitStalled(v1beta1.ReasonMethodChangeRefused, "elete")
			s.expectNoDisruption()
			s.expectSet("nodes for "+qemu, s.schedulable(qemu), "worker-0")
			s.uninstall()
		})
	}
}

func TestTheMachineConfigMethodNeedsItsAPI(t *testing.T) {
	s := onKubernetes(t, cluster.Workers(1)...)
	s.apply(kata(method(v1beta1.MethodMachineConfig)))
	s.awaitStalled(v1beta1.ReasonMethodUnavailable, "DaemonSet")
	s.edit(method(v1beta1.MethodDaemonSet))
	s.awaitInstalled("worker-0")
}
