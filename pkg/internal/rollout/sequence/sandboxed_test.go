package sequence

import (
	"slices"
	"testing"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/placement"
	"github.com/ccruntime/ccruntime/test/standin/mco"
	"github.com/ccruntime/ccruntime/test/standin/memory"
)

const kataConfig = "example-kataconfig"

// withSandboxedContainers has them installed on team a, or on the masters of a compact cluster.
func (s *scene) withSandboxedContainers() *scene {
	s.asBackground(func() { s.must(s.world.Create(memory.NewKataConfig(kataConfig, map[string]string{teamLabel: "a"}))) })
	s.expectAliasFor("kata")
	s.world.Writes = nil
	return s
}

func onCompactCluster(t *testing.T) *scene {
	s := onOpenShift(t)
	s.asBackground(func() { memory.Edit(s.world, "master-0", func(node *corev1.Node) { node.Labels[workerLabel] = "" }) })
	return s
}

func (s *scene) deleteKataConfig() {
	s.Helper()
	s.delete(memory.Find[*memory.KataConfig](s.world, kataConfig))
	s.settle()
}

func TestAMoveFromSandboxedContainersLeavesNoGap(t *testing.T) {
	for name, c := range map[string]struct {
		cluster func(*testing.T) *scene
		spec    []change
		nodes   []string
		// isStuck is true where that operator waits in vain for the worker pool to update.
		isStuck bool
	}{
		"all workers":       {func(t *testing.T) *scene { return onOpenShift(t, "a", "a") }, nil, bothWorkers, false},
		"some workers":      {func(t *testing.T) *scene { return onOpenShift(t, "a", "a", "") }, []change{forTeam("a")}, bothWorkers, true},
		"a compact cluster": {onCompactCluster, nil, []string{"master-0"}, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := c.cluster(t).withSandboxedContainers()
			theirs := memory.Find[*nodev1.RuntimeClass](s.world, alias)
			s.create("kata", append(c.spec, withAlias(qemu))...)
			s.converge()
			s.expectDisrupted(memory.Reboot, c.nodes...)
			s.expectWarning(kataConfig, "RuntimeClass kata")
			s.expectNoWritesTo(theirs)

			// No window may keep a node in a pool that would take Kata away.
			s.edit("kata", "reboot at night", nightly)
			s.world.Writes = nil
			s.deleteKataConfig()
			if c.isStuck {
				s.expectWarning("oc patch kataconfig "+kataConfig, `"waitingForMcoToStart":false`)
				s.admin("run that command", func() {
					memory.Edit(s.world, kataConfig, func(config *memory.KataConfig) { config.Status.WaitingForMcoToStart = false })
				})
			}
			s.converge()
			s.expectAliasFor(qemu)
			s.expectNeverUnlabelled(qemu, c.nodes...)
			// The MCO reboots each node to take the extension away.
			s.expectDisrupted(memory.Reboot, c.nodes...)
			s.expectNoWarning("sandboxed")
			s.expectSet("MachineConfigs for their pool", namesOf[*mcfgv1.MachineConfig](s, memory.SandboxedPool))
		})
	}
}

func TestTheAliasIsNotMadeWhileAKataConfigIsStillInstalling(t *testing.T) {
	t.Parallel()
	s := onCompactCluster(t)
	release := s.hold("makes its RuntimeClass")
	s.tolerate(bystanderRebooted)
	s.add(memory.NewKataConfig(kataConfig, nil))
	s.create("kata", withAlias(qemu))
	s.converge()
	release()
	s.settle()
	s.expectAliasFor("kata")
}

func TestAKataConfigThatComesAfterOurAliasIsToldOf(t *testing.T) {
	t.Parallel()
	s := workerRole.with("the alias", withAlias(qemu)).installed(t)
	s.add(memory.NewKataConfig(kataConfig, nil))
	s.converge()
	s.expectAliasFor(qemu)
	s.expectWarning(kataConfig, "get this CcRuntime's handler")
}

func TestNodesThatTheyTakeFromOurPoolKeepKata(t *testing.T) {
	t.Parallel()
	s := ownPool.installed(t)
	// Their label puts a node in two pools, until we take ours off.
	s.tolerate(mco.TwoCustomPools)
	s.add(memory.NewKataConfig(kataConfig, map[string]string{teamLabel: "a"}))
	s.converge()
	s.expectNeverUnlabelled(qemu, bothWorkers...)
	s.expectDisrupted(memory.Reboot, bothWorkers...)
}

func TestASelectionThatEndsWithTheirPoolIsWarnedOf(t *testing.T) {
	for name, selection := range map[string]change{"by pool": inPool(memory.SandboxedPool), "by label": selecting(mco.NodeRole + memory.SandboxedPool)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := onOpenShift(t, "a", "a", "").withSandboxedContainers()
			s.create("kata", selection)
			s.awaitInstalled(bothWorkers...)
			s.expectWarning("lose Kata", "label of your own")
			s.forgetDisruptions()
			s.edit("kata", "select a team", inPool(""), forTeam("a"))
			s.converge()
			s.expectNoDisruption()
			s.expectNoWarning("lose Kata")
		})
	}
}

func TestPartOfTheirPoolIsBlockedAndCostsNoPool(t *testing.T) {
	t.Parallel()
	s := onOpenShift(t, "a", "a").withSandboxedContainers()
	s.setLabel("worker-0", "half", "yes")
	s.create("kata", selecting("half"))
	s.expectNoDisruption()
	s.expectStatus(stalled, v1beta1.ReasonPlacementBlocked, "worker-1")
	s.expectNothingForTheMCO()
}

func TestNoThirdPoolIsMadeWhereTheyCountThePools(t *testing.T) {
	t.Parallel()
	s := onCompactCluster(t).withSandboxedContainers()
	s.create("kata", forTeam("b"), func(cr *v1beta1.CcRuntime) { cr.Spec.ExpectNodes = true })
	s.expectNoDisruption()
	s.expectStatus(stalled, v1beta1.ReasonPlacementBlocked, kataConfig, "compact")
	s.expectNothingForTheMCO()
}

func TestAnOperatorUpgradeInstallsOnNoneOfTheirNodes(t *testing.T) {
	t.Parallel()
	s := onOpenShift(t, "a", "").withSandboxedContainers()
	earlier := newRuntime("kata")
	earlier.Status.InstallMethod = v1beta1.MethodMachineConfig
	earlier.Status.Selection = &v1beta1.Selection{Basis: placement.SelectorDigest(earlier), Default: v1beta1.SelectWorkers, HasMatched: true}
	s.add(earlier)
	s.expectStalled("kata", v1beta1.ReasonConflict)
	s.must(unless(!slices.Contains(s.touched(), "worker-0"), "their node was disrupted"))
	s.follow("kata")
	s.converge()
}

func TestTheirClassesAreNeverAdopted(t *testing.T) {
	t.Parallel()
	s := onOpenShift(t, "a").withSandboxedContainers()
	remote := memory.Find[*nodev1.RuntimeClass](s.world, alias).DeepCopy()
	remote.Name, remote.Handler = "kata-remote", "kata-remote"
	s.add(remote)
	s.world.Writes = nil
	s.create("kata", classes("kata-remote"), annotated(v1beta1.AnnotationAdopt, "true"))
	s.expectStalled("kata", v1beta1.ReasonConflict)
	s.expectNoWritesTo(remote)
}
