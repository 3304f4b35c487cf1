package sequence

import (
	"slices"
	"testing"
	"time"

	operatorv1 "github.com/openshift/api/operator/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/standin/mco"
	"github.com/ccruntime/ccruntime/test/standin/memory"
)

func strategy(how v1beta1.UpdateStrategy) change {
	return func(cr *v1beta1.CcRuntime) { cr.Spec.OpenShift.UpdateStrategy = how }
}

var (
	restarting    = strategy(v1beta1.UpdateByRestart)
	machineConfig = []method{workerRole, ownPool}
)

// withPolicies returns an installed cluster of OpenShift 4.17 or later.
func (m method) withPolicies(t *testing.T) *scene {
	s := m.installed(t)
	s.asBackground(s.world.ServePolicies)
	return s
}

// byRestart is the method on such a cluster, with the strategy RestartRuntime from the start.
func (m method) byRestart() method {
	m.name, m.spec = m.name+" by restart", append(slices.Clone(m.spec), restarting)
	m.cluster = func(t *testing.T, teams ...string) *scene {
		s := onOpenShift(t, teams...)
		s.asBackground(s.world.ServePolicies)
		return s
	}
	return m
}

func (s *scene) addPolicyEntry(path, action string) {
	s.Helper()
	s.admin("add a policy entry for "+path, func() {
		s.must(s.world.ApplyPolicy("admin", []byte(`{"spec":{"nodeDisruptionPolicy":{"files":[{"path":"`+path+`","actions":[{"type":"`+action+`"}]}]}}}`)))
	})
}

func (s *scene) expectPolicyPaths(want ...string) {
	s.Helper()
	var got []string
	for _, file := range s.world.Configuration().Spec.NodeDisruptionPolicy.Files {
		got = append(got, file.Path)
	}
	s.must(unless(slices.Equal(got, want), "the policy has entries for %v, want %v", got, want))
}

func TestRestartRuntimeChangesKataUnderRunningPods(t *testing.T) {
	each(t, machineConfig, func(t *testing.T, m method) {
		s := m.withPolicies(t)
		s.addPolicyEntry("/etc/motd", "None")
		pod := s.runPod("app", qemu, "worker-0")
		s.settle()
		// One edit, so the MachineConfig must wait for the policy.
		s.expectAsPlanned(nil, bothWorkers, restarting, payload(payloadV2), classes(qemu, clh))
		s.converge()
		s.must(unless(memory.Find[*corev1.Pod](s.world, "app").Status.Phase == corev1.PodRunning, "the pod no longer runs"))
		s.expectAsPlanned(nil, bothWorkers, classes(qemu))
		s.delete(pod)
		s.deleteAll()
		s.expectPolicyPaths("/etc/motd")
	})
}

func TestChangingTheStrategyDisruptsNothingAndHoldsForTheSameEdit(t *testing.T) {
	t.Parallel()
	s := ownPool.withPolicies(t)
	s.expectAsPlanned(nil, nil, restarting)
	s.expectAsPlanned(bothWorkers, nil, strategy(v1beta1.UpdateByReboot), payload(payloadV2))
	s.expectPolicyPaths()
}

func TestPlanSaysWhichChangeForcesAReboot(t *testing.T) {
	t.Parallel()
	s := ownPool.withPolicies(t)
	s.expectAsPlanned(nil, nil, restarting)
	subIDs := func(cr *v1beta1.CcRuntime) { cr.Spec.CRIO.SubIDs = []v1beta1.SubIDRange{{Start: 200000, Count: 65536}} }
	s.expectPreview([]change{kernelArguments("iommu=pt")}, "because spec.openshift.kernelArguments changes")
	s.expectPreview([]change{subIDs}, "because spec.crio.subIDs changes")
	s.expectPreview([]change{forAllWorkers}, "worker-2 (to install, in pool worker), because this is a first install")
	s.expectAsPlanned(bothWorkers, nil, subIDs)
	s.expectAsPlanned(bothWorkers, nil, func(cr *v1beta1.CcRuntime) { cr.Spec.CRIO.SubIDs = nil })
}

func TestTheReleasedUnitsTakeOneLastReboot(t *testing.T) {
	t.Parallel()
	s, _ := restoreReleased(t, "a662d4f/own-pool-at-rest")
	s.asBackground(s.world.ServePolicies)
	s.converge()
	s.expectAsPlanned(nil, nil, restarting)
	everyWorker := []string{"worker-0", "worker-1", "worker-2"}
	s.expectPreview([]change{payload(payloadV2)}, "because the unit ccruntime-")
	s.expectAsPlanned(everyWorker, nil, payload(payloadV2))
	s.expectAsPlanned(nil, nil, payload(payloadV1))
}

func TestThePolicyIsRefusedDuringARolloutThatA662d4fBegan(t *testing.T) {
	each(t, machineConfig, func(t *testing.T, m method) {
		s, _ := restoreReleased(t, "a662d4f/"+m.name+"-mid-upgrade")
		s.world.ServePolicies()
		memory.Edit(s.world, "cluster", func(c *operatorv1.MachineConfiguration) { c.Status = mco.PolicyStatus(c) })
		s.edit("kata", "restart from now on", restarting)
		s.must(s.checkStalled("kata", v1beta1.ReasonMethodUnavailable))
		s.expectPolicyPaths()
		s.edit("kata", "finish with reboots", func(cr *v1beta1.CcRuntime) { cr.Spec.OpenShift.UpdateStrategy = "" })
		s.converge()
		s.edit("kata", "restart from now on", restarting, payload("registry.example/kata:3"))
		s.converge()
		s.expectAsPlanned(nil, nil, payload(payloadV1))
	})
}

func TestAFailedCanaryIsRolledBackByRestartOnOneNode(t *testing.T) {
	t.Parallel()
	s := ownPool.withPolicies(t)
	s.edit("kata", "a payload whose shim fails", restarting, payload(payloadBroken), classes(qemu, clh))
	s.linger(2 * time.Minute)
	s.expectStalled("kata", v1beta1.ReasonRolledBack)
	s.expectCounts(memory.Reboot)
	s.expectCounts(memory.Restart, 2, 0)
	s.expectOffered(qemu, bothWorkers...)
}

func TestAPullThatFailsAfterPreflightRestartsNothingUntilItWorks(t *testing.T) {
	t.Parallel()
	s := ownPool.withPolicies(t)
	s.edit("kata", "upgrade", restarting, payload(payloadV2), classes(qemu, clh))
	s.playUntil("worker-0 gets new files")
	serveAgain := s.withhold(payloadV2)
	s.linger(time.Minute)
	s.expectWords(s.message("kata"), []string{"worker-0", "cannot pull"})
	s.must(unless(len(s.touched()) == 0, "%v were disrupted", s.touched()))
	serveAgain()
	s.converge()
	s.expectCounts(memory.Reboot)
	s.expectCounts(memory.Restart, 1, 1)
}

func TestARestartWaitsForTheWindow(t *testing.T) {
	each(t, machineConfig, func(t *testing.T, m method) {
		s := m.withPolicies(t)
		s.edit("kata", "upgrade at night", restarting, nightly, payload(payloadV2), classes(qemu, clh))
		s.settle()
		s.expectStatus(v1beta1.ConditionReconciling, v1beta1.ReasonWaitingForWindow)
		s.expectCounts(memory.Restart)
		s.wait(20 * time.Hour)
		s.playUntil("worker-0 gets new files")
		s.expectStatus(v1beta1.ConditionReconciling, v1beta1.ReasonRestarting)
		s.converge()
		s.expectCounts(memory.Restart, 1, 1)
	})
}

func TestWhereThePolicyCannotHoldNothingChanges(t *testing.T) {
	for name, c := range map[string]struct {
		prepare      func(*testing.T) *scene
		reason, word string
	}{
		"before 4.17": {ownPool.installed, v1beta1.ReasonMethodUnavailable, "4.17"},
		"beside the admin's entry for one of our files": {func(t *testing.T) *scene {
			s := ownPool.withPolicies(t)
			s.addPolicyEntry("/etc/ccruntime/nodespec.json", "Reboot")
			return s
		}, v1beta1.ReasonConflict, "/etc/ccruntime/nodespec.json"},
		"while the write is refused": {func(t *testing.T) *scene {
			s := ownPool.withPolicies(t)
			s.world.Policy = func(w memory.Write) error {
				return unless(memory.KindOf(w.Object()) != "MachineConfiguration", "hands off")
			}
			return s
		}, v1beta1.ReasonWriteRefused, "hands off"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := c.prepare(t)
			s.edit("kata", "upgrade", restarting, payload(payloadV2))
			s.linger(20 * time.Second)
			s.expectStalled("kata", c.reason)
			s.expectWords(s.message("kata"), []string{c.word})
			s.must(unless(len(s.touched()) == 0, "%v were disrupted", s.touched()))
		})
	}
}

func TestTwoCcRuntimesShareThePolicy(t *testing.T) {
	t.Parallel()
	s := ownPool.withPolicies(t)
	s.edit("kata", "restart from now on", restarting)
	s.assign("worker-2", "b")
	s.create("second", forTeam("b"), classes(clh))
	s.expectStalled("second", v1beta1.ReasonConflict)
	s.edit("second", "agree", restarting)
	s.converge()
	s.delete(s.runtime("second"))
	s.await(func() error { return unless(s.runtime("second") == nil, "second is still there") })
	s.expectAsPlanned(nil, bothWorkers, classes(qemu, "kata-fc"))
}

func TestThePolicyGoesWithACcRuntimeThatInstalledNothing(t *testing.T) {
	t.Parallel()
	s := onOpenShift(t, "a")
	s.asBackground(s.world.ServePolicies)
	s.create("kata", restarting, payload(payloadTypo))
	s.settle()
	s.must(unless(len(s.world.Configuration().Spec.NodeDisruptionPolicy.Files) > 0, "there is no policy"))
	s.deleteAll()
	s.expectPolicyPaths()
}
