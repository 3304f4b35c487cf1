package sequence

import (
	"testing"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

const approveField = "spec.rollout.approve"

// expectHeld wants an update of four workers to have stopped, because a check of a class gave no answer.
func (s *scene) expectHeld(m method, class, cause string) {
	s.Helper()
	if m.sharesPool() {
		// Only a rollback stops the MCO. It takes two nodes with no answer, and a third is rebooting by then.
		s.expectUnchanged("worker-3")
		s.expectRolledBack(cause, approveField)
		return
	}
	s.expectUnchanged(m.spared()...)
	s.expectServing(class, m.spared()...)
	s.expectStatus(stalled, v1beta1.ReasonUpdateHeld, "worker-0", class, cause, approveField)
	outcome := s.unprovedRevision().Outcome
	s.must(unless(outcome == v1beta1.OutcomeUntested, "the held revision is %s", outcome))
}

// unprovedRevision returns the one entry of the history that is not Good.
func (s *scene) unprovedRevision() v1beta1.RevisionStatus {
	s.Helper()
	var found []v1beta1.RevisionStatus
	for _, revision := range s.runtime("kata").Status.History {
		if revision.Outcome != good {
			found = append(found, revision)
		}
	}
	s.must(unless(len(found) == 1, "the revisions that are not Good are %+v, want one", found))
	return found[0]
}

func (s *scene) approveUpdate() {
	s.Helper()
	s.edit("kata", "approve the update", approving(s.unprovedRevision().Revision))
}

func TestABrokenUpdateWhoseCanariesCannotRunIsHeld(t *testing.T) {
	t.Parallel()
	for _, obstacle := range obstacles {
		t.Run(obstacle.name, func(t *testing.T) {
			each(t, native, func(t *testing.T, m method) {
				s := m.on(4).installed(t)
				s.blockCanaries(obstacle)
				s.edit("kata", "a payload whose shim fails", payload(payloadBroken), untriable)
				s.playOut()
				s.expectHeld(m, qemu, obstacle.cause)
				s.playOutLater()
				s.expectHeld(m, qemu, obstacle.cause)
			})
		})
	}
}

// In the next two tests a shared pool holds the update too. It has two nodes, so no rollback could spare one.

func TestAHeldUpdateWhoseCanariesLaterFailIsRolledBack(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.installed(t)
		s.blockCanaries(quota)
		s.edit("kata", "a payload whose shim fails", payload(payloadBroken), untriable)
		s.playOut()
		s.unblockCanaries()
		s.playOutLater()
		s.expectRolledBack(nodehost.ShimFailure)
		s.expectPayload(payloadV1, bothWorkers...)
		s.expectOutcomeOf(payloadBroken, failed)
	})
}

func TestAHeldUpdateGoesOnByItselfOnceItsCanaryPasses(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.installed(t)
		s.blockCanaries(quota)
		s.edit("kata", "upgrade", m.upgrade...)
		s.playOut()
		s.expectStatus(stalled, v1beta1.ReasonUpdateHeld, quota.cause)

		s.unblockCanaries()
		s.converge()
		s.expectOutcomeOf(payloadV2, good)
		s.expectDisrupted(m.disruption, bothWorkers...)
	})
}

func TestAHeldUpdateGoesOnOnceItsOwnRevisionIsApproved(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.on(4).installed(t)
		installed := s.runtime("kata").Status.History[0].Revision
		s.blockCanaries(quota)
		s.edit("kata", "upgrade, with the approval of another revision", payload(payloadV2), untriable, approving(installed))
		s.playOut()
		s.expectHeld(m, qemu, quota.cause)

		s.approveUpdate()
		s.converge()
		s.expectServing(qemu, fourWorkers...)
	})
}

func TestAnApprovedUpdateWhoseCanariesLaterFailIsRolledBackAndNeverReturnedTo(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.installed(t)
		s.blockCanaries(quota)
		s.edit("kata", "a payload whose shim fails", payload(payloadBroken), untriable)
		s.playOut()
		s.approveUpdate()
		s.playOut()
		s.expectPayload(payloadBroken, bothWorkers...)
		s.expectOutcomeOf(payloadBroken, notProved)

		s.unblockCanaries()
		s.playOutLater()
		s.expectRolledBack(nodehost.ShimFailure)
		s.expectOutcomeOf(payloadBroken, failed)

		s.breakShim(payloadV2, "")
		s.edit("kata", "another payload whose shim fails", payload(payloadV2))
		s.playOut()
		s.expectRolledBack()
		s.expectPayload(payloadV1, bothWorkers...)
	})
}

func TestOneFullNodeHoldsNothingIfAnotherOfItsKindPasses(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.on(4).installed(t)
		s.invariants.exposure.canariesBlocked = true
		// A shared pool tries a second node anyway, so there even the first may be full.
		full := "worker-1"
		if m.sharesPool() {
			full = "worker-0"
		}
		s.world.Host(full).Full = true
		s.edit("kata", "upgrade", m.upgrade...)
		s.playOut()
		s.converge()
		s.expectOutcomeOf(payloadV2, good)
		s.expectDisrupted(m.disruption, fourWorkers...)
	})
}

func TestACanaryThatNeverCouldRunHoldsNothing(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.cluster(t, m.teams...)
		s.blockCanaries(quota)
		s.install(m.spec...)
		s.edit("kata", "upgrade", m.upgrade...)
		s.converge()
		s.expectNeverStalled()
	})
}

func (s *scene) approveOnceHeld() {
	s.Helper()
	s.await(func() error { return s.checkStalled("kata", v1beta1.ReasonUpdateHeld) })
	s.edit("kata", "approve", approving(s.runtime("kata").Status.History[0].Revision))
}
