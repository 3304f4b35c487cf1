package sequence

import (
	"testing"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/standin/memory"
)

// Each of these scripts tempts the planner to exceed maxUnavailable. The invariants do the checking.

func TestANodeThatGoesOfflineBeforeItStartsWaitsForAnotherTurn(t *testing.T) {
	t.Parallel()
	s := daemonSet.start(t)
	s.powerOff("worker-0")
	s.powerOn("worker-0")
	s.converge()
	s.expectCounts(memory.Restart, 1, 1)
}

func TestANodeThatRunsItsEarlierTaskAgainHasAPlaceInTheWave(t *testing.T) {
	t.Parallel()
	s := daemonSet.installed(t)
	s.edit("kata", "a payload that does not exist, unchecked", payload(payloadTypo), func(cr *v1beta1.CcRuntime) { cr.Spec.Rollout.SkipPreflight = true })
	s.expectStalled("kata", v1beta1.ReasonImagePullFailed)
	s.assign("worker-2", "a")
	s.edit("kata", "undo", payload(payloadV1))
	s.converge()
	s.expectCounts(memory.Restart, 0, 0, 1)
}

func TestALeavingNodeWhoseLastResultWasNeverReadWaitsForItsTurn(t *testing.T) {
	t.Parallel()
	s := daemonSet.installed(t)
	pod := s.runPod("app", qemu, "worker-0")
	s.edit("kata", "upgrade", payload(payloadV2))
	s.playUntil("worker-0", daemonSet.begins)
	s.manual = true
	s.playAll()
	s.manual = false
	s.delete(s.runtime("kata"))
	s.delete(pod)
	s.deleteAll()
	s.expectCounts(memory.Restart, 1, 1)
}

func TestThePostUninstallHookWaitsForItsTurn(t *testing.T) {
	t.Parallel()
	s := custom.start(t)
	s.playUntil("worker-0 finishes", "pre-install")
	s.assign("worker-0", "")
	s.converge()
	s.expectCounts(memory.Restart, 0, 1)
}

func TestATakeoverThatDropsAClassWaitsForItsPods(t *testing.T) {
	t.Parallel()
	s := onKubernetes(t, "")
	s.layOutArchivedOperator()
	s.runPod("app", qemu, "worker-0")
	s.edit("kata", "another class", classes(clh))
	s.retireArchivedOperator()
	s.expectStalled("kata", v1beta1.ReasonPodsInUse)
}
