package sequence

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/standin/memory"
)

var update = flag.Bool("update", false, "rewrite the logs in testdata/logs")

// scenario runs a script, and compares its log with the one in testdata/logs.
func scenario(t *testing.T, name string, script func(*testing.T) *scene) {
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		s, path := script(t), filepath.Join("testdata", "logs", name+".log")
		if *update {
			s.must(os.WriteFile(path, []byte(s.log.String()), 0o644))
		}
		want, err := os.ReadFile(path)
		s.must(err)
		if diff := cmp.Diff(string(want), s.log.String()); diff != "" {
			t.Errorf("the log differs from %s (-want +got). If that is intended, run the test with -update.\n%s", path, diff)
		}
	})
}

func forEach(t *testing.T, methods []method, name string, script func(*testing.T, method) *scene) {
	t.Parallel()
	for _, m := range methods {
		scenario(t, name+"-"+m.name, func(t *testing.T) *scene { return script(t, m) })
	}
}

func TestAnInstallDisruptsEachSelectedNodeOnce(t *testing.T) {
	forEach(t, methods, "install", func(t *testing.T, m method) *scene {
		s := m.start(t)
		s.converge()
		s.expectCounts(m.disruption, 1, 1)
		return s
	})
}

func TestAnUpgradeDisruptsEachSelectedNodeOnce(t *testing.T) {
	forEach(t, methods, "upgrade", func(t *testing.T, m method) *scene {
		s := m.installed(t)
		s.edit("kata", "upgrade", m.upgrade...)
		s.converge()
		s.expectCounts(m.disruption, 1, 1)
		if m.name != custom.name {
			// One ConfigMap is the task's, and one is the record of revisions.
			daemonSets, configMaps := namesOf[*appsv1.DaemonSet](s, ""), namesOf[*corev1.ConfigMap](s, "")
			s.must(unless(len(daemonSets) <= 1 && len(configMaps) <= 2, "old objects pile up: %v and %v", daemonSets, configMaps))
		}
		return s
	})
}

func TestMaxUnavailableSetsTheSizeOfAWave(t *testing.T) {
	forEach(t, []method{daemonSet, ownPool, custom}, "waves", func(t *testing.T, m method) *scene {
		m.teams = []string{"a", "a", "a"}
		s := m.start(t, atOnce("2"))
		s.converge()
		s.expectCounts(m.disruption, 1, 1, 1)
		return s
	})
}

func TestAnImageThatCannotBePulledDisruptsNoNode(t *testing.T) {
	forEach(t, native, "typo", func(t *testing.T, m method) *scene {
		s := m.installed(t)
		s.edit("kata", "a payload that does not exist", payload(payloadTypo))
		s.expectStalled("kata", v1beta1.ReasonImagePullFailed)
		s.expectWords(s.message("kata"), []string{payloadTypo})
		s.expectSchedulable(qemu, bothWorkers...)
		s.edit("kata", "undo", payload(payloadV1))
		s.converge()
		s.expectNoDisruption()
		return s
	})
}

func TestADeletionWaitsForTheLastPodAndLeavesNothing(t *testing.T) {
	forEach(t, methods, "delete", func(t *testing.T, m method) *scene {
		s := m.installed(t)
		pod := s.runPod("app", m.class, "worker-1")
		s.settle()
		s.delete(s.runtime("kata"))
		s.settle()
		if memory.Find[*corev1.Pod](s.world, pod.Name) == nil || s.world.Count(m.disruption)["worker-1"] > 0 {
			t.Fatal("worker-1 was disrupted under its pod")
		}
		s.delete(pod)
		s.deleteAll()
		s.expectCounts(m.disruption, 1, 1)
		return s
	})
}

func TestADeletionInMidRolloutSparesTheNodesNotYetReached(t *testing.T) {
	forEach(t, methods, "delete-midway", func(t *testing.T, m method) *scene {
		s := m.start(t)
		s.playUntil("worker-0", m.begins)
		s.deleteAll()
		if count := s.world.Count(m.disruption)["worker-1"]; count > 0 {
			t.Errorf("worker-1 had %d %ss", count, m.disruption)
		}
		if s.world.HasMCO() {
			s.expectCounts(memory.Reboot, 2)
			s.expectCounts(memory.Restart)
		}
		return s
	})
}

// The worker pool is not ours to pause, so it is left out.
func TestSuspendLetsTheNodeUnderWayFinishAndStartsNoOther(t *testing.T) {
	forEach(t, []method{daemonSet, ownPool, custom}, "suspend", func(t *testing.T, m method) *scene {
		s := m.installed(t)
		s.edit("kata", "upgrade", m.upgrade...)
		s.playUntil("worker-0", m.begins)
		s.edit("kata", "suspend", suspended(true))
		s.expectStalled("kata", v1beta1.ReasonSuspended)
		s.expectCounts(m.disruption, 1, 0)
		s.edit("kata", "resume", suspended(false))
		s.converge()
		s.expectCounts(m.disruption, 1, 1)
		return s
	})
}

func TestNodesFollowTheirLabels(t *testing.T) {
	forEach(t, []method{daemonSet, ownPool, custom}, "relabel", func(t *testing.T, m method) *scene {
		s := m.installed(t)
		s.assign("worker-0", "")
		s.assign("worker-2", "a")
		s.converge()
		s.expectCounts(m.disruption, 1, 0, 1)
		return s
	})
}

func TestNarrowingTheSelectorRebootsOnlyTheNodeThatLeaves(t *testing.T) {
	t.Parallel()
	scenario(t, "worker-role-to-own-pool", func(t *testing.T) *scene {
		m := workerRole
		m.teams = []string{"a", ""}
		s := m.installed(t)
		s.edit("kata", "select team a", forTeam("a"))
		s.converge()
		s.expectCounts(memory.Reboot, 0, 1)
		return s
	})
}

func TestATakeoverKeepsPodsRunningAndRestartsEachRuntimeOnce(t *testing.T) {
	t.Parallel()
	scenario(t, "takeover", func(t *testing.T) *scene {
		s := onKubernetes(t, "", "")
		s.layOutArchivedOperator()
		s.runPod("app", qemu, "worker-1")
		s.expectStalled("kata", v1beta1.ReasonArchivedOperatorPresent)
		s.retireArchivedOperator()
		s.converge()
		s.expectCounts(memory.Restart, 1, 1)
		return s
	})
}

func TestTwoRuntimesKeepToTheirOwnNodes(t *testing.T) {
	forEach(t, []method{daemonSet, ownPool}, "two-runtimes", func(t *testing.T, m method) *scene {
		m.teams = []string{"a", "a", "b"}
		s := m.installed(t)
		s.create("other", classes(clh))
		s.expectStalled("other", v1beta1.ReasonConflict)
		s.edit("other", "select team b", forTeam("b"))
		s.converge()
		s.assign("worker-1", "b")
		s.converge()
		s.expectCounts(m.disruption, 0, 2, 1)
		return s
	})
}

func TestACustomPayloadSharesNodesWithKata(t *testing.T) {
	t.Parallel()
	scenario(t, "two-runtimes-on-one-node", func(t *testing.T) *scene {
		m := daemonSet
		m.teams = []string{"a"}
		s := m.installed(t)
		s.create("other", customPayload)
		s.converge()
		s.delete(s.runtime("other"))
		s.converge()
		s.expectCounts(memory.Restart, 2)
		return s
	})
}
