package sequence

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/test/standin/memory"
)

// These tests are about the revision to which a rollback takes each node.

func TestABadUpdateOverAHalfRolledOneMovesNoNodeThatNeitherReached(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.on(5).installed(t)
		reached, unreached := bothWorkers, []string{"worker-2", "worker-3", "worker-4"}
		s.edit("kata", "upgrade", payload(payloadV2))
		s.playUntil("worker-1", m.begins)
		// Suspend does not stop a shared pool, so there the MCO is slow instead.
		release := s.hold("the MCO picks worker-2")
		s.edit("kata", "suspend", suspended(!m.sharesPool()))
		s.settle()
		s.expectPayload(payloadV2, reached...)
		s.expectPayload(payloadV1, unreached...)
		s.expectOutcomeOf(payloadV2, good)

		s.edit("kata", "resume, with a payload whose shim fails", payload(payloadBroken), untriable, suspended(false))
		if m.sharesPool() {
			s.playUntil(rendering)
		}
		release()
		s.playOut()
		s.expectPayload(payloadV1, unreached...)
		s.expectUnchanged("worker-3", "worker-4")
		s.expectRolledBack()
		if s.world.HasMCO() {
			// A pool has one config, and most of its nodes run the first.
			s.expectPayload(payloadV1, reached...)
		} else {
			s.expectPayload(payloadV2, reached...)
		}
	})
}

func TestAnOlderRecordTakesNoNodePastTheLastGoodRevision(t *testing.T) {
	t.Parallel()
	for moment, playToMoment := range map[string]func(*scene){
		"during a failed update": func(s *scene) { s.playUntil("worker-0", startOfCanary) },
		"after a failed update":  (*scene).playOut,
	} {
		t.Run(moment, func(t *testing.T) {
			each(t, native, func(t *testing.T, m method) {
				s := m.on(4).installed(t)
				backup := s.record().Data
				s.edit("kata", "upgrade", payload(payloadV2))
				s.converge()
				s.forgetChanges()

				s.edit("kata", "a payload whose shim fails", payload(payloadBroken), untriable)
				playToMoment(s)
				s.admin("restore the record from before the upgrade", func() {
					memory.Edit(s.world, s.record().Name, func(record *corev1.ConfigMap) { record.Data = backup })
				})
				s.playOut()
				s.expectPayload(payloadV2, fourWorkers...)
				s.expectUnchanged(m.spared()...)
				s.expectRolledBack()
			})
		})
	}
}

func TestLosingTheRecordOfAFailedUpdateLeavesKataOnTheOnlyNode(t *testing.T) {
	t.Parallel()
	for loss, lose := range map[string]func(*scene){
		"the record":                func(s *scene) { s.delete(s.record()) },
		"the record and the status": (*scene).loseMemory,
	} {
		t.Run(loss, func(t *testing.T) {
			each(t, native, func(t *testing.T, m method) {
				s := m.onOne().installed(t)
				s.edit("kata", "a payload whose shim fails", payload(payloadBroken), untriable)
				s.playUntil("worker-0", startOfCanary)
				lose(s)
				s.playOut()
				// No node has the good revision any more, so the operator may halt. It must not withdraw.
				s.must(unless(slices.Contains(s.world.Host("worker-0").Handlers(), qemu), "worker-0 has lost %s", qemu))
				s.expectAnyStall()

				s.edit("kata", "the earlier payload", payload(payloadV1))
				s.converge()
				s.expectServing(qemu, "worker-0")
			})
		})
	}
}
