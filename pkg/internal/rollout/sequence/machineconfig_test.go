package sequence

import (
	"fmt"
	"testing"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/standin/mco"
	"github.com/ccruntime/ccruntime/test/standin/memory"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

const (
	workersConfig  = "50-ccruntime-worker"
	ourPoolsConfig = "51-ccruntime-" + ourPool
)

func (s *scene) config(name string) *mcfgv1.MachineConfig {
	return memory.Find[*mcfgv1.MachineConfig](s.world, name)
}

func (s *scene) expectNoConfigOfOurs() {
	s.Helper()
	s.expectSet("our MachineConfigs", namesOf[*mcfgv1.MachineConfig](s, "-ccruntime-"))
}

func (s *scene) offeredUpdate() *metav1.Condition {
	return meta.FindStatusCondition(s.runtime("kata").Status.Conditions, v1beta1.ConditionUpdateAvailable)
}

func TestEditsThatChangeNoFileRebootNothing(t *testing.T) {
	t.Parallel()
	s := onOpenShift(t, "")
	s.install(classes(qemu, clh))
	s.world.Writes = nil
	spellOutDefaults := func(cr *v1beta1.CcRuntime) {
		cr.Spec.RuntimeName, cr.Spec.Config.InstallType = v1beta1.RuntimeKata, v1beta1.InstallBundle
		cr.Spec.InstallMethod = v1beta1.MethodMachineConfig
	}
	s.edit("kata", "all that no node sees", spellOutDefaults, classes(clh, qemu), atOnce("2"), selecting(asWorker), func(cr *v1beta1.CcRuntime) {
		cr.Spec.Config.ImagePullPolicy = corev1.PullAlways
		cr.Spec.StartupTaints = []string{"example.com/new"}
	})
	s.converge()
	s.expectNoDisruption()
	s.expectNoWritesTo(s.config(workersConfig))
}

func TestANewOperatorRebootsNothingUntilTheAdminAccepts(t *testing.T) {
	t.Parallel()
	s := ownPool.onOneOfTwo().installed(t)
	s.restartManager(installerV2)
	s.converge()
	s.expectNoDisruption()
	offer := s.offeredUpdate()
	s.must(unless(offer != nil, "no update is offered"))

	s.assign("worker-1", "a")
	s.converge()
	s.expectDisrupted(memory.Reboot, "worker-1")

	s.runCommandIn(offer.Message)
	s.converge()
	s.expectDisrupted(memory.Reboot, bothWorkers...)
	files, err := mco.Files(s.config(ourPoolsConfig))
	s.must(err)
	s.expectWords(fmt.Sprintf("%s", files), []string{installerV2})
	s.must(unless(s.offeredUpdate() == nil, "the update is still offered"))

	// To accept one update is not to accept the next.
	s.restartManager(installerV1)
	s.expectNoDisruption()
}

func TestAMistypedImageAtTheFirstInstallRebootsNothing(t *testing.T) {
	each(t, machineConfig, func(t *testing.T, m method) {
		s := m.start(t, payload(payloadTypo))
		s.expectNoDisruption()
		s.expectStatus(stalled, v1beta1.ReasonImagePullFailed, payloadTypo)
		s.expectFailed("worker-1", "manifest unknown")
		s.expectNoConfigOfOurs()
		s.edit("kata", "a fix", payload(payloadV1))
		s.converge()
		s.expectDisrupted(memory.Reboot, bothWorkers...)
	})
}

func TestAMistypedInstallerImageRebootsNothing(t *testing.T) {
	t.Parallel()
	const typo = "registry.example/ccruntmie:1"
	s := workerRole.installed(t)
	s.world.Registry.Withhold(typo)
	s.edit("kata", "an installer that does not exist", func(cr *v1beta1.CcRuntime) { cr.Spec.InstallerImage = typo })
	s.expectNoDisruption()
	s.expectStatus(stalled, v1beta1.ReasonImagePullFailed, typo)
	s.edit("kata", "undo", func(cr *v1beta1.CcRuntime) { cr.Spec.InstallerImage = "" })
	s.converge()
	s.expectNoDisruption()
}

func TestAFailedPreflightHoldsBackTheMachineConfig(t *testing.T) {
	t.Parallel()
	s := workerRole.start(t)
	s.world.Host("worker-1").Model.Fail(nodehost.Preflight, "NoSpace", "/opt has 1 MiB free")
	s.expectNoDisruption()
	s.expectFailed("worker-1", "/opt has 1 MiB free")
	s.expectNoConfigOfOurs()
	s.admin("free some space", s.world.Host("worker-1").Model.Heal)
	s.converge()
	s.expectDisrupted(memory.Reboot, bothWorkers...)
}

func TestANodeThatCannotRunKataIsNotMovedIntoOurPool(t *testing.T) {
	t.Parallel()
	s := ownPool.onOne().installed(t)
	s.join("no-kvm", "a")
	s.world.Host("no-kvm").Model.NoKVM = true
	s.expectNoDisruption()
	s.expectFailed("no-kvm", "/dev/kvm")
}

func TestAPullThatFailsAtBootShowsAndHealsWithNoReboot(t *testing.T) {
	t.Parallel()
	s := onOpenShift(t, "")
	s.world.Registry.Withhold(payloadV1)
	s.create("kata", func(cr *v1beta1.CcRuntime) { cr.Spec.Rollout.SkipPreflight = true })
	s.settle()
	s.expectFailed("worker-0", "manifest unknown")
	s.expectSchedulable(qemu)
	s.expectBegun(nodehost.Preflight)
	s.world.Registry.Push(payloadV1)
	s.converge()
	s.expectCounts(memory.Reboot, 1)
}

func TestAFailedDrainIsPassedOn(t *testing.T) {
	t.Parallel()
	const fault = `error when evicting pods/"db-0": Cannot evict pod as it would violate the pod's disruption budget`
	s := workerRole.onOne().start(t)
	s.world.Host("worker-0").DrainFault = fault
	s.settle()
	s.expectStatus(stalled, v1beta1.ReasonNodeDegraded, "worker-0", "pool worker", fault)
	s.expectFailed("worker-0", fault)
	s.world.Host("worker-0").DrainFault = ""
	s.converge()
	s.expectDisrupted(memory.Reboot, "worker-0")
}

func TestAPoolThatCannotRenderIsPassedOn(t *testing.T) {
	t.Parallel()
	s := onOpenShift(t, "")
	s.tolerate(mco.ConfigRejected)
	broken := mco.NewConfig("99-broken", mco.Worker, nil)
	broken.Spec.Config.Raw = []byte(`{"ignition":{"version":"9.9.9"}}`)
	s.add(broken)
	s.create("kata")
	s.settle()
	s.expectStatus(stalled, v1beta1.ReasonPoolDegraded, broken.Name)
	s.delete(broken)
	s.converge()
	s.expectDisrupted(memory.Reboot, "worker-0")
}

func TestAnotherMachineConfigThatOverridesOursIsReported(t *testing.T) {
	t.Parallel()
	s := onOpenShift(t, "")
	override := mco.NewConfig("99-override", mco.Worker, map[string]string{"/etc/crio/crio.conf.d/50-ccruntime.conf": "# emptied"})
	s.asBackground(func() { s.must(s.world.Create(override)) })
	s.create("kata")
	s.linger(time.Minute)
	s.expectStatus(stalled, v1beta1.ReasonConfigOverridden, mco.Worker, "50-ccruntime.conf")
	s.expectSchedulable(qemu)
}

func TestAPoolThatStillShowsUpdatedProvesNothing(t *testing.T) {
	each(t, machineConfig, func(t *testing.T, m method) {
		s := m.onOne().start(t)
		render := s.hold(rendering)
		s.settle()
		s.expectStatus(reconciling, v1beta1.ReasonRendering)
		_, moved := s.node("worker-0").Labels[mco.NodeRole+ourPool]
		s.must(unless(!moved, "the node was moved into a pool that has no render"))
		render()
		s.converge()

		render = s.hold(rendering)
		s.edit("kata", "upgrade", payload(payloadV2))
		s.linger(20 * time.Second)
		s.expectStatus(reconciling, v1beta1.ReasonRendering)
		render()
		s.converge()
		s.expectDisrupted(memory.Reboot, "worker-0", "worker-0")
	})
}

func TestAnUnrelatedRolloutNeitherDerailsTheInstallNorUndoesIt(t *testing.T) {
	t.Parallel()
	s := onOpenShift(t, "a", "")
	s.tolerate(bystanderRebooted)
	endReboot := s.hold("worker-1 " + endOfReboot)
	motd := mco.NewConfig("60-motd", mco.Worker, map[string]string{"/etc/motd": "hello"})
	s.add(motd)
	s.settle()
	s.create("kata", forTeam("a"))
	s.settle()
	s.expectStatus(ready, v1beta1.ReasonInstalled)
	endReboot()
	s.converge()
	s.expectDisrupted(memory.Reboot, "worker-0", "worker-0", "worker-1")

	s.delete(motd)
	s.converge()
	s.expectDisrupted(memory.Reboot, bothWorkers...)
	s.expectNeverStalled()
}

func TestARebootingNodeIsNamed(t *testing.T) {
	t.Parallel()
	s := workerRole.start(t)
	endReboot := s.hold("worker-1 " + endOfReboot)
	s.settle()
	s.expectCompleted("worker-0")
	s.expectStatus(reconciling, v1beta1.ReasonRebooting, "worker-1")
	s.expectSet("nodes in progress", s.runtime("kata").Status.InstallationStatus.InProgress.BinariesInstallNodesList, "worker-1")
	s.expectSchedulable(qemu, "worker-0")
	endReboot()
	s.converge()
}

func TestANodeOfOurPoolThatJoinsAnotherIsReleased(t *testing.T) {
	t.Parallel()
	s := ownPool.installed(t)
	// The admin's label is what puts the node in two pools.
	s.tolerate(mco.TwoCustomPools, labelWithoutHandler)
	s.addPool("infra")
	s.setLabel("worker-1", mco.NodeRole+"infra", "")
	s.converge()
	s.expectSet("the pool of worker-1", s.poolsOf("worker-1"), "infra")
}
