package sequence

import (
	"testing"
	"time"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/standin/memory"
)

// killFirstNode starts an update after which no node comes back, although the MCO reports each as Done.
func killFirstNode(t *testing.T, m method, more ...change) *scene {
	s := m.on(4).withPolicies(t)
	for _, worker := range fourWorkers {
		s.world.Host(worker).FatalHandler = clh
	}
	s.edit("kata", "add a class that kills nodes", append(more, restarting, classes(qemu, clh))...)
	s.settle()
	s.expectSet("dead nodes", s.deadNodes(), "worker-0")
	return s
}

func (s *scene) deadNodes() (dead []string) {
	for _, node := range s.nodes() {
		if s.world.Host(node.Name).Off {
			dead = append(dead, node.Name)
		}
	}
	return dead
}

func TestANodeThatStaysOfflineFailsAnUnprovedRevisionThoughTheMCOSaysDone(t *testing.T) {
	each(t, machineConfig, func(t *testing.T, m method) {
		s := killFirstNode(t, m)
		s.wait(4 * time.Minute)
		s.settle()
		s.expectStatus(stalled, v1beta1.ReasonRolledBack, "worker-0", v1beta1.ReasonNodeOffline)
		s.expectOutcomes(v1beta1.OutcomeGood, v1beta1.OutcomeFailed)

		// With the dead node gone, its pool has room for another.
		s.scrap("worker-0")
		s.linger(time.Minute)
		s.expectSet("dead nodes", s.deadNodes())
		s.expectOffered(qemu, fourWorkers[1:]...)
	})
}

func TestANodeThatIsBackSoonFailsNoRevision(t *testing.T) {
	t.Parallel()
	s := killFirstNode(t, ownPool)
	for _, worker := range fourWorkers {
		s.world.Host(worker).FatalHandler = ""
	}
	s.wait(2 * time.Minute)
	s.powerOn("worker-0")
	s.converge()
}

func TestGivingUpOnANodeThatAnUnprovedRevisionKilledKillsNoOther(t *testing.T) {
	for _, onFailure := range []v1beta1.FailurePolicy{"", v1beta1.FailureHalt} {
		for _, delay := range []time.Duration{time.Second, time.Hour} {
			t.Run(string(onFailure)+" after "+delay.String(), func(t *testing.T) {
				t.Parallel()
				s := killFirstNode(t, ownPool, func(cr *v1beta1.CcRuntime) { cr.Spec.Rollout.OnFailure = onFailure })
				s.wait(delay)
				s.edit("kata", "give up on worker-0", annotated(v1beta1.AnnotationAbandon, "worker-0"))
				s.linger(time.Minute)
				s.expectSet("dead nodes", s.deadNodes(), "worker-0")
				s.expectAnyStall()
				s.scrap("worker-0")
				s.linger(time.Minute)
				s.expectSet("dead nodes", s.deadNodes())

				for _, worker := range fourWorkers[1:] {
					s.world.Host(worker).FatalHandler = ""
				}
				s.edit("kata", "try again", annotated(v1beta1.AnnotationRetry, "1"))
				s.converge()
			})
		}
	}
}

func TestARetryGoesOnPastADeadNodeThatWasGivenUpOn(t *testing.T) {
	t.Parallel()
	s := killFirstNode(t, ownPool, atOnce("2"))
	for _, worker := range fourWorkers[1:] {
		s.world.Host(worker).FatalHandler = ""
	}
	s.edit("kata", "give up on worker-0", annotated(v1beta1.AnnotationAbandon, "worker-0"))
	s.expectStalled("kata", v1beta1.ReasonRolledBack)
	// The dead node still has the revision.
	s.tolerate(unprovedSpread)
	s.edit("kata", "try again", annotated(v1beta1.AnnotationRetry, "1"))
	s.await(func() error { return unless(isReady(s.runtime("kata")), "kata is not Ready") })
	s.expectOffered(clh, fourWorkers[1:]...)
}

func TestGivingUpOnANodeThatDiedUnderOurDaemonSetStartsNoOther(t *testing.T) {
	t.Parallel()
	s := daemonSet.installed(t)
	s.edit("kata", "upgrade", kataUpgrade...)
	s.playUntil("worker-0", daemonSet.begins)
	s.powerOff("worker-0")
	s.settle()
	s.edit("kata", "give up on worker-0", annotated(v1beta1.AnnotationAbandon, "worker-0"))
	s.linger(time.Minute)
	s.expectAnyStall()
	s.must(unless(s.world.Count(memory.Restart)["worker-1"] == 0, "worker-1 got the revision"))
}
