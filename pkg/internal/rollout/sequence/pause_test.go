package sequence

import (
	"testing"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/standin/mco"
	"github.com/ccruntime/ccruntime/test/standin/memory"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

func TestASuspendedRuntimeChangesNothingAndCanStillBeDeleted(t *testing.T) {
	each(t, paced, func(t *testing.T, m method) {
		s := m.onOneOfTwo().installed(t)
		s.edit("kata", "upgrade, under suspend", suspended(true), payload(payloadV2))
		s.assign("worker-1", "a")
		s.expectNoDisruption()
		s.expectStatus(stalled, v1beta1.ReasonSuspended, "suspend")
		s.must(unless(s.runtime("kata").Status.TotalNodesCount == 2, "the status is stale"))
		s.expectPayload(payloadV1, "worker-0")
		s.expectJournal("worker-1", nodehost.Preflight)
		s.expectSchedulable(qemu, "worker-0")

		s.edit("kata", "resume", suspended(false))
		s.converge()
		if s.world.HasMCO() {
			s.expectDisrupted(memory.Reboot, bothWorkers...)
		} else {
			// A new payload with the same classes leaves the runtime of worker-0 running.
			s.expectDisrupted(memory.Restart, "worker-1")
		}

		s.edit("kata", "suspend", suspended(true))
		s.converge()
		s.deleteAll()
		s.expectDisrupted(m.disruption, bothWorkers...)
	})
}

func TestSuspendingAFirstInstallPausesOurPool(t *testing.T) {
	t.Parallel()
	s := ownPool.start(t)
	s.playUntil("worker-0", ownPool.begins)
	s.edit("kata", "suspend", suspended(true))
	s.must(unless(s.pool(ourPool).Spec.Paused, "our pool is not paused"))
	s.expectStalled("kata", v1beta1.ReasonSuspended)
	s.expectDisrupted(memory.Reboot, "worker-0")
	s.edit("kata", "resume", suspended(false))
	s.converge()
}

func TestAPauseThatTheAdminPutOnOurPoolStays(t *testing.T) {
	t.Parallel()
	s := ownPool.onOneOfTwo().installed(t)
	s.pause(ourPool, true)
	s.edit("kata", "upgrade", payload(payloadV2))
	s.expectNoDisruption()
	s.expectStatus(stalled, v1beta1.ReasonPoolPaused, ourPool)
	s.pause(ourPool, false)
	s.converge()
	s.expectDisrupted(memory.Reboot, "worker-0")
}

func TestAPausedWorkerPoolRebootsNothingUntilItIsResumed(t *testing.T) {
	each(t, machineConfig, func(t *testing.T, m method) {
		s := m.cluster(t, m.teams...)
		expectHeldUntilResumed := func() {
			t.Helper()
			s.expectNoDisruption()
			s.expectStatus(stalled, v1beta1.ReasonPoolPaused, mco.Worker)
			s.pause(mco.Worker, false)
			s.converge()
			s.expectDisrupted(memory.Reboot, bothWorkers...)
		}
		s.pause(mco.Worker, true)
		s.create("kata", m.spec...)
		expectHeldUntilResumed()

		s.pause(mco.Worker, true)
		pool := s.poolsOf("worker-0")[0]
		s.must(unless(s.pool(pool).Spec.Paused, "pool %s is not paused", pool))
		s.edit("kata", "upgrade", payload(payloadV2))
		expectHeldUntilResumed()

		s.pause(mco.Worker, true)
		s.delete(s.runtime("kata"))
		expectHeldUntilResumed()
		s.expectSet("objects that are left", s.ourObjects())
	})
}

func (s *scene) setPace(pool, maxUnavailable string) {
	s.Helper()
	s.admin("set maxUnavailable on pool "+pool, func() {
		memory.Edit(s.world, pool, func(pool *mcfgv1.MachineConfigPool) { pool.Spec.MaxUnavailable = new(intstr.Parse(maxUnavailable)) })
	})
}

func TestOurPoolKeepsTheWorkerPoolsPaceUnlessTheSpecSetsOne(t *testing.T) {
	t.Parallel()
	s := onOpenShift(t, "a", "")
	expectPace := func(want string) {
		t.Helper()
		got := s.pool(ourPool).Spec.MaxUnavailable
		s.must(unless(got != nil && got.String() == want, "maxUnavailable is %v, want %s", got, want))
	}
	s.setPace(mco.Worker, "30%")
	s.install(forTeam("a"))
	expectPace("30%")
	s.edit("kata", "two nodes at once", atOnce("2"))
	expectPace("2")
	s.expectNoDisruption()
}
