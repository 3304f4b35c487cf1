package sequence

import (
	"testing"

	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

func TestAnUpdateThatBreaksOnlyTDXIsRolledBackThoughAnotherNodePassedFirst(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.installedWithTDX(t)
		s.edit("kata", "a payload that breaks TDX, three nodes at once", payload(payloadBreaksTDX), untriable, atOnce("3"))
		s.playOut()
		s.expectRolledBack(tdx, nodehost.ShimFailure)
		s.expectPayload(payloadV1, fourWorkers...)
		s.expectOutcomeOf(payloadBreaksTDX, failed)
		// worker-1 is the first with TDX. In a shared pool worker-2 is rebooting by the time that it fails.
		s.expectUnchanged("worker-3")
		if !m.sharesPool() {
			s.expectUnchanged("worker-2")
		}
	})
}

func TestASecondBadUpdateDoesNotReturnToTheOneThatBrokeTDX(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.installedWithTDX(t)
		s.edit("kata", "a payload that breaks TDX", payload(payloadBreaksTDX), untriable)
		s.playOut()
		s.edit("kata", "a payload that breaks every class", payload(payloadBroken))
		s.playOut()
		s.expectRolledBack()
		s.expectPayload(payloadV1, fourWorkers...)
	})
}

func TestASoundUpdateReachesEveryKindOfNode(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.installedWithTDX(t)
		s.edit("kata", "upgrade", payload(payloadV2))
		s.awaitInstalled(fourWorkers...)
		s.expectPayload(payloadV2, fourWorkers...)
		s.expectServing(tdx, fourWorkers[1:]...)
		s.expectOutcomeOf(payloadV2, good)
		s.expectNeverStalled()
	})
}
