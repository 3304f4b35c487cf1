package sequence

import (
	"maps"
	"slices"
	"testing"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/operator/observe"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/test/standin/mco"
	"github.com/ccruntime/ccruntime/test/standin/memory"
)

func kernelArguments(arguments ...string) change {
	return func(cr *v1beta1.CcRuntime) { cr.Spec.OpenShift.KernelArguments = arguments }
}

// expectAsPlanned makes an edit, and checks that `plan` named exactly the disruptions that follow.
func (s *scene) expectAsPlanned(reboots, restarts []string, changes ...change) {
	s.Helper()
	preview := s.preview(changes)
	s.must(unless(slices.Equal(preview.Reboots, reboots) && slices.Equal(preview.Restarts, restarts),
		"the plan reboots %v and restarts %v, want %v and %v", preview.Reboots, preview.Restarts, reboots, restarts))
	s.forgetDisruptions()
	s.edit("kata", "what was planned", changes...)
	s.await(func() error { return unless(isReady(s.runtime("kata")), "kata is not Ready") })
	for kind, want := range map[memory.DisruptionKind][]string{memory.Reboot: reboots, memory.Restart: restarts} {
		got := s.world.Count(kind)
		s.must(unless(slices.Equal(slices.Sorted(maps.Keys(got)), want), "the %ss were %v, and the plan said %v", kind, got, want))
	}
	s.must(unless(len(s.world.Disruptions) == len(reboots)+len(restarts), "a node was disrupted twice: %v", s.world.Disruptions))
}

var bothWorkers = []string{"worker-0", "worker-1"}

func TestPlanIsExactForAMoveBetweenTheWorkerRoleAndOurPool(t *testing.T) {
	laterUnit := func(s *scene) {
		config := mco.NewConfig("99-agent", mco.Worker, nil)
		config.Spec.Config.Raw = []byte(`{"ignition":{"version":"3.2.0"},"systemd":{"units":[{"name":"agent.service","contents":"[Service]"}]}}`)
		s.must(s.world.Create(config))
	}
	for name, c := range map[string]struct {
		prepare func(*scene)
		spec    []change
		reboots []string
	}{
		"no kernel arguments":      {func(s *scene) { s.world.RestartMCO() }, nil, nil},
		"only ours":                {func(*scene) {}, []change{kernelArguments("iommu=pt")}, nil},
		"ours and the MCO's":       {func(s *scene) { s.world.RestartMCO() }, []change{kernelArguments("iommu=pt")}, bothWorkers},
		"a later unit, up to 4.16": {laterUnit, nil, bothWorkers},
		"a later unit, from 4.17":  {func(s *scene) { laterUnit(s); s.world.ServePolicies() }, nil, nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := onOpenShift(t, "a", "a")
			s.asBackground(func() { c.prepare(s) })
			s.manual = true
			s.create("kata", c.spec...)
			s.converge()
			s.manual = false
			s.expectAsPlanned(c.reboots, nil, forTeam("a"))
			s.expectAsPlanned(c.reboots, nil, forAllWorkers)
		})
	}
}

func TestAMoveThatRebootsWaitsForTheWindow(t *testing.T) {
	t.Parallel()
	s := onOpenShift(t, "a")
	s.asBackground(s.world.RestartMCO)
	s.create("kata", kernelArguments("iommu=pt"))
	s.converge()
	s.edit("kata", "move to our pool at night", nightly, forTeam("a"))
	s.linger(time.Minute)
	s.expectStatus(v1beta1.ConditionReconciling, v1beta1.ReasonWaitingForWindow)
	s.expectCounts(memory.Reboot, 1)
	s.wait(20 * time.Hour)
	s.converge()
	s.expectCounts(memory.Reboot, 2)
}

// addGreedyPool puts worker-2 in a pool that takes the MachineConfigs of every role but master.
func (s *scene) addGreedyPool() {
	pool := mco.NewPool("greedy")
	pool.Spec.MachineConfigSelector.MatchExpressions = []metav1.LabelSelectorRequirement{
		{Key: mco.RoleLabel, Operator: metav1.LabelSelectorOpExists}, {Key: mco.RoleLabel, Operator: metav1.LabelSelectorOpNotIn, Values: []string{mco.Master}},
	}
	s.asBackground(func() {
		s.must(s.world.Create(pool))
		memory.Edit(s.world, "worker-2", func(node *corev1.Node) { node.Labels[mco.NodeRole+pool.Name] = "" })
	})
}

func TestAPoolThatAlsoTakesOurRole(t *testing.T) {
	t.Run("blocks an install that would reboot its nodes for nothing", func(t *testing.T) {
		t.Parallel()
		s := onOpenShift(t, ownPool.teams...)
		s.addGreedyPool()
		s.create("kata", forTeam("a"))
		s.expectStalled("kata", v1beta1.ReasonPlacementBlocked)
		s.expectWords(s.message("kata"), []string{"pool greedy", "worker-2"})
		s.expectCounts(memory.Reboot)
	})
	t.Run("is served if its nodes are selected", func(t *testing.T) {
		t.Parallel()
		s := onOpenShift(t, "a", "", "a")
		s.addGreedyPool()
		s.create("kata", forTeam("a"))
		s.converge()
		s.expectPreview([]change{payload(payloadV2)}, "worker-2 (to install, in pool greedy)")
		s.deleteAll()
		s.expectCounts(memory.Reboot, 2, 0, 2)
	})
	t.Run("is in the plan once it has our config, and lets go of it", func(t *testing.T) {
		t.Parallel()
		s := ownPool.installed(t)
		s.addGreedyPool()
		s.admin("nothing", func() {})
		s.expectAsPlanned([]string{"worker-0", "worker-1", "worker-2"}, nil, payload(payloadV2))
		s.deleteAll()
	})
}

func TestAPoolThatCannotMoveSaysWhy(t *testing.T) {
	each(t, []method{ownPool, workerRole}, func(t *testing.T, m method) {
		s := m.installed(t)
		s.admin("cordon worker-1", func() { s.world.Cordon("worker-1", true) })
		s.expectPreview(m.upgrade, v1beta1.ReasonPoolStuck)
		s.edit("kata", "upgrade", m.upgrade...)
		s.expectStalled("kata", v1beta1.ReasonPoolStuck)
		s.expectWords(s.message("kata"), []string{"`oc adm uncordon worker-1`", "maxUnavailable"})
		s.expectCounts(memory.Reboot)
		s.admin("uncordon worker-1", func() { s.world.Cordon("worker-1", false) })
		s.converge()
	})
}

func TestAPoolWhoseImageBuildHasFailedSaysSo(t *testing.T) {
	t.Parallel()
	s := workerRole.installed(t)
	s.admin("the build fails", func() {
		memory.Edit(s.world, mco.Worker, func(pool *mcfgv1.MachineConfigPool) {
			pool.Status.Conditions = append(pool.Status.Conditions, mcfgv1.MachineConfigPoolCondition{
				Type: mcfgv1.MachineConfigPoolImageBuildDegraded, Status: corev1.ConditionTrue, Message: "no such package",
			})
		})
	})
	s.edit("kata", "upgrade", payload(payloadV2))
	s.expectStalled("kata", v1beta1.ReasonPoolDegraded)
	s.expectWords(s.message("kata"), []string{"no such package", "machineosbuild"})
}

func TestSubIDsThatLeaveOutCRIOsUserReachNoNode(t *testing.T) {
	t.Parallel()
	s := workerRole.installed(t)
	s.edit("kata", "give IDs to core alone", func(cr *v1beta1.CcRuntime) {
		cr.Spec.CRIO.SubIDs = []v1beta1.SubIDRange{{User: "core", Start: 100000, Count: 65536}}
	})
	s.expectStalled("kata", v1beta1.ReasonInvalidSpec)
	s.expectCounts(memory.Reboot)
}

func TestTheKubeletPullsForANewNodeWhoseBootUnitCannot(t *testing.T) {
	t.Parallel()
	s := onOpenShift(t, "a")
	s.world.NeedKubeletLogin = []string{payloadV1}
	s.create("kata")
	s.converge()
	s.join("worker-1", "a")
	s.converge()
	s.expectCounts(memory.Reboot, 1, 0)
	s.expectOutcomes(v1beta1.OutcomeGood)
	s.must(unless(len(s.world.PodsOn("worker-1")) == 1, "worker-1 still runs more than its verify pod"))
}

func TestANodeUnderDiskPressureHoldsNothingUp(t *testing.T) {
	each(t, methods, func(t *testing.T, m method) {
		s := m.installed(t)
		s.world.Host("worker-0").DiskPressure = true
		s.deleteAll()
	})
}

func TestAutoWantsAPoolAndNotJustTheAPI(t *testing.T) {
	t.Parallel()
	s := onKubernetes(t, "a")
	operator := fleet.Operator{Namespace: namespace, InstallerImage: installerV1, MachineConfigAPI: true}
	s.manager.observer, s.manager.witness = observe.NewLive(operator, s.world, storedRuntimes{s.world}), observe.NewLive(operator, s.world, storedRuntimes{s.world})
	s.create("kata", func(cr *v1beta1.CcRuntime) { cr.Spec.InstallMethod = v1beta1.MethodMachineConfig })
	s.expectStalled("kata", v1beta1.ReasonMethodUnavailable)
	s.edit("kata", "let the operator choose", func(cr *v1beta1.CcRuntime) { cr.Spec.InstallMethod = "" })
	s.converge()
	s.expectCounts(memory.Restart, 1)
}
