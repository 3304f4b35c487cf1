package sequence

import (
	"testing"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/standin/mco"
	"github.com/ccruntime/ccruntime/test/standin/memory"
)

func poolPaused(paused *bool) change {
	return func(cr *v1beta1.CcRuntime) { cr.Spec.OpenShift.Paused = paused }
}

func (s *scene) upgradeCluster() {
	s.Helper()
	s.tolerate(bystanderRebooted)
	s.admin("upgrade OpenShift", func() { s.world.UpgradeTo("4.19.2") })
}

// expectUpgraded settles, and checks which workers have rebooted since the last such check.
func (s *scene) expectUpgraded(workers ...string) {
	s.Helper()
	s.settle()
	var rebooted []string
	for _, disruption := range s.world.Disruptions {
		if disruption.Node != "master-0" {
			rebooted = append(rebooted, disruption.Node)
		}
	}
	s.expectSet("rebooted workers", rebooted, workers...)
	s.forgetDisruptions()
}

func (s *scene) expectRunningPool() {
	s.Helper()
	s.must(unless(!s.pool(ourPool).Spec.Paused, "our pool is paused"))
	condition := meta.FindStatusCondition(s.runtime("kata").Status.Conditions, v1beta1.ConditionPoolPaused)
	s.must(unless(condition == nil, "the status has %v", condition))
}

func TestOurPauseIsShownAndSaysWhenItHoldsBackAClusterUpgrade(t *testing.T) {
	t.Parallel()
	s := ownPool.installed(t)
	s.expectRunningPool()
	s.pause(mco.Worker, true)
	s.expectStatus(v1beta1.ConditionPoolPaused, v1beta1.ReasonFollowsWorkerPool, ourPool, "spec.openshift.paused")
	s.expectStatusText("because pool worker is paused")
	s.upgradeCluster()
	s.expectUpgraded()
	s.expectStatus(v1beta1.ConditionPoolPaused, v1beta1.ReasonHoldsClusterUpgrade, "2 nodes", "4.19.2", "pool worker is paused")
	s.pause(mco.Worker, false)
	s.expectUpgraded("worker-0", "worker-1", "worker-2")
	s.expectRunningPool()
}

func TestEachOfOurPausesSaysThatItHoldsBackAClusterUpgrade(t *testing.T) {
	for cause, changes := range map[string][]change{
		"spec.openshift.paused": {poolPaused(new(true))},
		"spec.suspend":          {suspended(true)},
		"the rollout":           {payload(payloadBroken), classes(qemu, clh), func(cr *v1beta1.CcRuntime) { cr.Spec.Rollout.OnFailure = v1beta1.FailureHalt }},
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			s := ownPool.installed(t)
			s.edit("kata", "cause a pause", changes...)
			s.linger(2 * time.Minute)
			s.forgetDisruptions()
			s.upgradeCluster()
			s.expectUpgraded("worker-2")
			s.expectStatus(v1beta1.ConditionPoolPaused, v1beta1.ReasonHoldsClusterUpgrade, cause)
		})
	}
}

func TestTheSpecPausesOrReleasesOurPoolAlone(t *testing.T) {
	t.Run("the other workers first", func(t *testing.T) {
		t.Parallel()
		s := ownPool.installed(t)
		s.pause(mco.Worker, true)
		s.edit("kata", "pause", poolPaused(new(true)))
		s.upgradeCluster()
		s.pause(mco.Worker, false)
		s.expectUpgraded("worker-2")
		s.edit("kata", "follow the workers", poolPaused(nil))
		s.expectUpgraded(bothWorkers...)
		s.expectRunningPool()
	})
	t.Run("our pool first", func(t *testing.T) {
		t.Parallel()
		s := ownPool.installed(t)
		s.pause(mco.Worker, true)
		s.upgradeCluster()
		s.edit("kata", "release", poolPaused(new(false)))
		s.expectUpgraded(bothWorkers...)
		s.edit("kata", "upgrade Kata too", payload(payloadV2))
		s.converge()
	})
}

func TestAChangeWaitsForThePauseInTheSpec(t *testing.T) {
	for name, edit := range map[string]change{"an update": payload(payloadV2), "a move out of our pool": forAllWorkers} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := ownPool.installed(t)
			s.edit("kata", "pause", poolPaused(new(true)))
			s.upgradeCluster()
			s.edit("kata", name, edit)
			s.settle()
			s.expectStatus(stalled, v1beta1.ReasonPoolPaused, "spec.openshift.paused")
			reboots := s.world.Count(memory.Reboot)
			s.must(unless(reboots["worker-0"]+reboots["worker-1"] == 0, "the reboots are %v", reboots))
			s.edit("kata", "release", poolPaused(new(false)))
			s.converge()
		})
	}
}

func TestThePauseInTheSpecSaysWhereItHasNoEffect(t *testing.T) {
	t.Parallel()
	for advice, m := range map[string]method{"pool worker": workerRole, "spec.suspend": daemonSet} {
		s := m.installed(t)
		s.edit("kata", "pause", poolPaused(new(true)))
		s.expectWarning("spec.openshift.paused", advice)
	}
}

func TestAPauseThatIsNotOursIsNeverLifted(t *testing.T) {
	for name, pauseBoth := range map[string]func(*scene){
		"before ours": func(s *scene) {
			s.pause(ourPool, true)
			s.pause(mco.Worker, true)
		},
		"applied on top of ours": func(s *scene) {
			s.pause(mco.Worker, true)
			s.admin("apply a pause", func() { s.world.ApplyPause(ourPool, "argocd-controller") })
		},
		"after lifting ours": func(s *scene) {
			s.pause(mco.Worker, true)
			s.pause(ourPool, false)
			s.pause(ourPool, true)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := ownPool.installed(t)
			pauseBoth(s)
			s.upgradeCluster()
			s.pause(mco.Worker, false)
			s.edit("kata", "release", poolPaused(new(false)))
			s.expectUpgraded("worker-2")
			s.pause(ourPool, false)
			s.expectUpgraded(bothWorkers...)
		})
	}
}

func TestAnAdminMayUnpauseOurPoolAheadOfTheWorkers(t *testing.T) {
	t.Parallel()
	s := ownPool.installed(t)
	s.pause(mco.Worker, true)
	s.upgradeCluster()
	s.pause(ourPool, false)
	s.expectUpgraded(bothWorkers...)
	s.expectWarning(ourPool, "although pool worker is paused")
	s.edit("kata", "upgrade Kata too", payload(payloadV2))
	s.converge()

	s.pause(mco.Worker, false)
	s.settle()
	s.pause(mco.Worker, true)
	s.expectStatus(v1beta1.ConditionPoolPaused, v1beta1.ReasonFollowsWorkerPool)
}

func TestAnUnpauseThatWeUndoIsToldOf(t *testing.T) {
	t.Parallel()
	s := ownPool.installed(t)
	s.edit("kata", "suspend", suspended(true))
	s.pause(ourPool, false)
	s.must(unless(s.pool(ourPool).Spec.Paused, "our pool runs under suspend"))
	s.expectStatus(v1beta1.ConditionPoolPaused, v1beta1.ReasonPausedAgain, "was unpaused", "spec.suspend")
	s.edit("kata", "resume", suspended(false))
	s.expectRunningPool()
}

func TestAChangeThatTheMCOBundlesWithAnotherIsCalledAReboot(t *testing.T) {
	addFile := func(path string) func(*scene) {
		return func(s *scene) { s.add(mco.NewConfig("60-other", mco.Worker, map[string]string{path: "x"})) }
	}
	for name, c := range map[string]struct {
		other func(*scene)
		// cause is empty if the policy spares the reboot.
		cause string
	}{
		"an OS update":       {(*scene).upgradeCluster, "OS image"},
		"another file":       {addFile("/etc/chrony.conf"), "/etc/chrony.conf"},
		"a file in a policy": {addFile("/var/lib/kubelet/config.json"), ""},
		"a kernel argument": {func(s *scene) {
			s.admin("add an argument", func() {
				memory.Edit(s.world, "00-worker", func(config *mcfgv1.MachineConfig) { config.Spec.KernelArguments = []string{"nosmt"} })
			})
		}, "nosmt"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := workerRole.withPolicies(t)
			s.edit("kata", "restart from now on", restarting)
			s.pause(mco.Worker, true)
			c.other(s)
			s.settle()
			want, begins := v1beta1.ReasonRestarting, "worker-0 gets new files"
			if c.cause != "" {
				want, begins = v1beta1.ReasonRebooting, "worker-0 is drained"
				s.expectPreview(kataUpgrade, c.cause)
			}
			s.edit("kata", "upgrade", kataUpgrade...)
			s.settle()
			s.pause(mco.Worker, false)
			s.playUntil(begins)
			s.expectStatus(reconciling, want)
			s.converge()
		})
	}
}
