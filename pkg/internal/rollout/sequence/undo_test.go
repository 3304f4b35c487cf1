package sequence

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/standin/memory"
)

// The manager may be slow or away while a node changes, so a class label must not go back on just before that.

func TestAClassThatIsDroppedAndAskedForAgainIsNotOfferedWhileANodeMayStillLoseIt(t *testing.T) {
	// After a move with these words the drop is under way, though no node has changed yet.
	underWay := map[string]string{
		daemonSet.name:  "starts ccruntime-kata-apply",
		workerRole.name: "renders pool worker",
		ownPool.name:    "renders pool ccruntime-kata",
	}
	each(t, []method{daemonSet, workerRole, ownPool}, func(t *testing.T, m method) {
		s := m.installed(t)
		s.edit("kata", "drop "+qemu, classes(clh))
		s.playUntil(underWay[m.name])
		s.edit("kata", "ask for it again", classes(qemu))
		// Before a reboot the MCO drains the node, so the class may stay open until then.
		if m.disruption == memory.Restart {
			s.must(unless(!s.canSchedule(qemu, memory.Find[*corev1.Node](s.world, "worker-0")), "worker-0 offers %s", qemu))
		}
		s.converge()
		s.expectOffered(qemu, "worker-0", "worker-1")
	})
}

func TestAPoolThatIsSelectedAgainOffersNoClassUntilItsMachineConfigIsRenderedAgain(t *testing.T) {
	t.Parallel()
	s := workerRole.installed(t)
	s.edit("kata", "a selector with a typing error", forTeam("A"))
	s.follow("kata")
	s.wait(10 * time.Minute)
	s.playUntil("renders pool worker")
	s.edit("kata", "undo it", forAllWorkers)
	s.expectOffered(qemu)
	s.expectStatus(reconciling, v1beta1.ReasonRendering)
	s.converge()
	s.expectOffered(qemu, "worker-0", "worker-1")
	s.expectCounts(memory.Reboot)
}

func TestARollbackClosesANewClassBeforeItTakesItAway(t *testing.T) {
	each(t, []method{daemonSet, workerRole, ownPool}, func(t *testing.T, m method) {
		s := m.installed(t)
		for _, name := range []string{"worker-0", "worker-1"} {
			s.world.Host(name).Model.BreakShim(payloadV2, qemu)
		}
		s.edit("kata", "add a class, and break the old one", m.upgrade...)
		for moves := 0; moves < 200 && s.checkStalled("kata", v1beta1.ReasonRolledBack) != nil; moves++ {
			if !s.playMoves(func(string) bool { return true }) {
				s.wait(10 * time.Second)
			}
		}
		s.expectStatus(stalled, v1beta1.ReasonRolledBack, "is being restored")
		s.expectOffered(clh)
	})
}

// Two DaemonSets do not move together, so a removal may be at work while the earlier task's pod is still there with its result.
func TestANodeThatIsSelectedAgainIsNotOfferedOnTheWordOfItsOldPod(t *testing.T) {
	t.Parallel()
	s := daemonSet.installed(t)
	release := s.hold("the DaemonSet controller syncs worker-0")
	s.assign("worker-0", "")
	s.await(func() error {
		return unless(strings.HasPrefix(s.node("worker-0").Labels[v1beta1.LabelTask], "remove"), "worker-0 has not been told to remove Kata")
	})
	s.assign("worker-0", "a")
	s.playAll()
	s.must(unless(!s.canSchedule(qemu, s.node("worker-0")), "worker-0 offers %s", qemu))
	release()
	s.converge()
	s.expectOffered(qemu, "worker-0", "worker-1")
}
