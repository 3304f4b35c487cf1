package integration

import (
	"strings"
	"testing"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/yaml"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/cluster"
	"github.com/ccruntime/ccruntime/test/standin/kubelet"
	"github.com/ccruntime/ccruntime/test/standin/mco"
)

const (
	workerConfig = "50-ccruntime-worker"
	ownConfig    = "51-ccruntime-" + ownPool
	drainFault   = `failed to drain node: error when evicting pods/"db-0": Cannot evict pod as it would violate the pod's disruption budget`
)

func (s *scene) config(name string) *mcfgv1.MachineConfig {
	return get(s, &mcfgv1.MachineConfig{}, name)
}

func TestTheControllerWritesWhatRenderPrints(t *testing.T) {
	s := onOpenShift(t, cluster.Workers(1)...)
	cr := kata(classes(qemu, clh), func(cr *v1beta1.CcRuntime) { cr.Spec.OpenShift.KernelArguments = []string{"kvm_intel.tdx=1"} })
	manifests, err := s.Ccruntime(s.Context(), s.toJSON(cr), "render", "-f", "-", "--installer-image", installerV1)
	s.must(err)
	s.kubectl(manifests, "apply", "--dry-run=server", "-f", "-")
	var rendered mcfgv1.MachineConfig
	for document := range strings.SplitSeq(manifests, "\n---\n") {
		if strings.Contains(document, "kind: MachineConfig\n") {
			s.must(yaml.Unmarshal([]byte(document), &rendered))
		}
	}
	s.install(cr, "worker-0")
	written := s.config(rendered.Name).Spec
	s.expect(s.toJSON(written) == s.toJSON(rendered.Spec), "the controller wrote\n%s\nand render printed\n%s", s.toJSON(written), s.toJSON(rendered.Spec))
}

func TestEditsThatChangeNoFileRebootNothing(t *testing.T) {
	s := onOpenShift(t, cluster.Workers(1)...)
	s.install(kata(classes(qemu, clh)), "worker-0")
	before := s.config(workerConfig).ResourceVersion
	s.edit(classes(clh, qemu), atOnce("2"), method(v1beta1.MethodMachineConfig), selecting(mco.NodeRole+"worker="), func(cr *v1beta1.CcRuntime) {
		cr.Spec.RuntimeName, cr.Spec.Config.InstallType = v1beta1.RuntimeKata, v1beta1.InstallBundle
		cr.Spec.Config.ImagePullPolicy = corev1.PullAlways
		cr.Spec.StartupTaints = []string{"example.com/new"}
	})
	s.awaitInstalled("worker-0")
	s.expectNoDisruption()
	s.expect(s.config(workerConfig).ResourceVersion == before, "the MachineConfig was rewritten")
}

func TestANewOperatorRebootsNothingUntilTheAdminAccepts(t *testing.T) {
	s := onOpenShift(t, subset(1, 2)...)
	s.install(kata(selecting(chosen)), "worker-0")
	s.options.InstallerImage = installerV2
	s.restartManager()
	var offer string
	s.await(func() error {
		update := meta.FindStatusCondition(s.runtime().Status.Conditions, v1beta1.ConditionUpdateAvailable)
		if update != nil {
			offer = update.Message
		}
		return unless(update != nil, "no update is offered")
	})
	s.awaitInstalled("worker-0")
	s.expectNoDisruption()

	s.label("worker-1", chosen)
	s.awaitInstalled("worker-0", "worker-1")
	s.expectReboots("worker-1")

	s.follow(offer, "annotate")
	s.await(func() error {
		return mentions("the MachineConfig", s.toJSON(s.config(ownConfig).Spec), strings.Repeat("b", 64))
	})
	s.awaitMCO()
	s.awaitInstalled("worker-0", "worker-1")
	s.expectReboots("worker-0", "worker-1")
	s.expect(meta.FindStatusCondition(s.runtime().Status.Conditions, v1beta1.ConditionUpdateAvailable) == nil, "the update is still offered")

	// Leave for one update is no leave for the next.
	s.options.InstallerImage = installerV1
	s.restartManager()
	s.expectNoDisruption()
}

func TestAMistypedImageRebootsNothing(t *testing.T) {
	t.Parallel()
	for name, selector := range map[string]change{"all workers": defaultSelector, "a subset": selecting(chosen)} {
		t.Run(name, func(t *testing.T) {
			s := onOpenShift(t, subset(2, 2)...)
			s.Fleet.Registry.Withhold(payloadTypo)
			s.apply(kata(selector, payload(payloadTypo)))
			s.awaitReason(v1beta1.ReasonImagePullFailed, payloadTypo)
			s.awaitFailed("worker-1", "manifest unknown")
			s.expectNoDisruption()
			s.expectSet("MachineConfigs", s.ourConfigs())

			s.edit(payload(payloadV1))
			s.awaitInstalled("worker-0", "worker-1")
			s.expectReboots("worker-0", "worker-1")

			s.edit(payload(payloadTypo))
			s.awaitReason(v1beta1.ReasonImagePullFailed, payloadTypo)
			s.expectNoDisruption()
			s.expectSet("nodes for "+qemu, s.schedulable(qemu), "worker-0", "worker-1")
			s.edit(payload(payloadV1))
			s.awaitInstalled("worker-0", "worker-1")
			s.expectNoDisruption()
		})
	}
}

func TestAMistypedInstallerImageRebootsNothing(t *testing.T) {
	s := onOpenShift(t, cluster.Workers(1)...)
	s.install(kata(), "worker-0")
	const typo = "registry.example/ccruntmie:1"
	s.Fleet.Registry.Withhold(typo)
	s.edit(func(cr *v1beta1.CcRuntime) { cr.Spec.InstallerImage = typo })
	s.awaitReason(v1beta1.ReasonImagePullFailed, typo)
	s.expectNoDisruption()
	s.edit(func(cr *v1beta1.CcRuntime) { cr.Spec.InstallerImage = "" })
	s.awaitInstalled("worker-0")
	s.expectNoDisruption()
}

func TestAFailedPreflightHoldsBackTheMachineConfig(t *testing.T) {
	s := onOpenShift(t, cluster.Workers(2)...)
	s.machine("worker-1").Model().Fail(kubelet.Preflight, "NoSpace", "/opt has 1 MiB free")
	s.apply(kata())
	s.awaitFailed("worker-1", "/opt has 1 MiB free")
	s.expectNoDisruption()
	s.expectSet("MachineConfigs", s.ourConfigs())

	s.machine("worker-1").Model().Heal()
	s.awaitInstalled("worker-0", "worker-1")
	s.expectReboots("worker-0", "worker-1")
}

func TestANodeThatCannotRunKataIsNotMovedIntoOurPool(t *testing.T) {
	s := onOpenShift(t, subset(1, 1)...)
	s.install(kata(selecting(chosen)), "worker-0")
	nested := node("no-kvm", "worker", chosen)
	nested.Host = &kubelet.Model{NoKVM: true}
	s.join(nested)
	s.awaitFailed("no-kvm", "/dev/kvm")
	s.expectNoDisruption()
}

func TestAPullThatFailsAtBootShowsAndHealsWithNoReboot(t *testing.T) {
	s := onOpenShift(t, cluster.Workers(1)...)
	s.Fleet.Registry.Withhold(payloadV1)
	s.apply(kata(func(cr *v1beta1.CcRuntime) { cr.Spec.Rollout.SkipPreflight = true }))
	s.awaitFailed("worker-0", "manifest unknown")
	s.expectSet("nodes for "+qemu, s.schedulable(qemu))
	s.expectSet("preflights", s.begun(kubelet.Preflight, 1))

	s.Fleet.Registry.Push(payloadV1)
	s.awaitInstalled("worker-0")
	s.expectReboots("worker-0")
}

func TestAFailedDrainIsPassedOn(t *testing.T) {
	s := onOpenShift(t, cluster.Workers(1)...)
	s.MCO.FailDrain("worker-0", drainFault)
	s.apply(kata())
	s.awaitStalled(v1beta1.ReasonNodeDegraded, "worker-0", "pool worker", drainFault)
	s.awaitFailed("worker-0", drainFault)
	s.MCO.FailDrain("worker-0", "")
	s.awaitInstalled("worker-0")
	s.expectReboots("worker-0")
}

func TestAPoolThatCannotRenderIsPassedOn(t *testing.T) {
	s := onOpenShift(t, cluster.Workers(1)...)
	s.tolerate(mco.ConfigRejected)
	broken := mco.NewConfig("99-broken", mco.Worker, nil)
	broken.Spec.Config.Raw = []byte(`{"ignition":{"version":"9.9.9"}}`)
	s.create(broken)
	s.apply(kata())
	s.awaitStalled(v1beta1.ReasonPoolDegraded, "99-broken")
	s.delete(broken, broken.Name)
	s.awaitInstalled("worker-0")
	s.expectReboots("worker-0")
}

func TestAnotherMachineConfigThatOverridesOursIsReported(t *testing.T) {
	s := onOpenShift(t, cluster.Workers(1)...)
	s.create(mco.NewConfig("99-override", mco.Worker, map[string]string{"/etc/crio/crio.conf.d/50-ccruntime.conf": "# emptied"}))
	s.apply(kata())
	s.awaitStalled(v1beta1.ReasonConfigOverridden, mco.Worker, "50-ccruntime.conf")
	s.expectSet("nodes for "+qemu, s.schedulable(qemu))
}

func TestAPoolThatStillShowsUpdatedProvesNothing(t *testing.T) {
	t.Parallel()
	for name, selector := range map[string]change{"all workers": defaultSelector, "a subset": selecting(chosen)} {
		t.Run(name, func(t *testing.T) {
			s := onOpenShift(t, subset(1, 1)...)
			release := s.MCO.HoldRendering()
			s.apply(kata(selector))
			s.awaitReason(v1beta1.ReasonRendering)
			s.rest()
			_, moved := s.node("worker-0").Labels[mco.NodeRole+ownPool]
			s.expect(!moved, "the node was moved into a pool that has no render")
			release()
			s.awaitInstalled("worker-0")

			release = s.MCO.HoldRendering()
			s.edit(payload(payloadV2))
			s.awaitReason(v1beta1.ReasonRendering)
			s.rest()
			s.must(hasReason(s.runtime(), v1beta1.ReasonRendering))
			release()
			s.awaitInstalled("worker-0")
			s.expectReboots("worker-0", "worker-0")
		})
	}
}

func TestAnUnrelatedRolloutNeitherDerailsTheInstallNorUndoesIt(t *testing.T) {
	s := onOpenShift(t, subset(1, 2)...)
	release := s.machine("worker-1").Hold(kubelet.Boot)
	s.create(mco.NewConfig("60-motd", mco.Worker, map[string]string{"/etc/motd": "hello"}))
	s.awaitBegun(kubelet.Boot, 2)
	s.apply(kata(selecting(chosen)))
	s.awaitReason(v1beta1.ReasonInstalled)
	release()
	s.expectReboots("worker-0", "worker-0", "worker-1")

	s.delete(&mcfgv1.MachineConfig{}, "60-motd")
	s.awaitMCO()
	s.awaitInstalled("worker-0")
	s.expectReboots("worker-0", "worker-1")
	s.expectNeverStalled()
}

func TestARebootingNodeIsNamed(t *testing.T) {
	s := onOpenShift(t, cluster.Workers(2)...)
	release := s.machine("worker-1").Hold(kubelet.Boot)
	s.apply(kata())
	s.awaitCompleted("worker-0")
	s.awaitReasonOf(runtimeName, v1beta1.ConditionReconciling, v1beta1.ReasonRebooting, "worker-1")
	s.expectSet("nodes in progress", s.runtime().Status.InstallationStatus.InProgress.BinariesInstallNodesList, "worker-1")
	s.awaitSchedulable(qemu, "worker-0")
	release()
	s.awaitInstalled("worker-0", "worker-1")
}

func TestANodeOfOurPoolThatJoinsAnotherIsReleased(t *testing.T) {
	s := onOpenShift(t, subset(2, 2)...)
	// The admin's label is what puts the node in two pools.
	s.tolerate(mco.TwoCustomPools, kubelet.LabelOutlived)
	s.addPool("infra")
	s.install(kata(selecting(chosen), atOnce("2")), "worker-0", "worker-1")
	s.label("worker-1", mco.NodeRole+"infra=")
	s.await(func() error { return unless(s.poolOf("worker-1") == "infra", "no pool manages worker-1") })
	s.awaitInstalled("worker-0", "worker-1")
}
