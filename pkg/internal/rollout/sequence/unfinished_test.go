package sequence

import (
	"strings"
	"testing"
	"time"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

// expectUnfinishedRollback wants the status to tell of a rollback, and not to claim that it is done.
func (s *scene) expectUnfinishedRollback(words ...string) {
	s.Helper()
	s.expectStatus(stalled, v1beta1.ReasonRolledBack, words...)
	message := s.message("kata")
	s.must(unless(!strings.Contains(message, "is back"), "the message is: %s", message))
}

func TestARollbackThatWaitsForAWindowSaysSoAndNamesTheNode(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.on(4).installed(t)
		s.edit("kata", "a payload whose shim fails, at night", payload(payloadBroken), classes(qemu, clh), nightly)
		s.settle()
		// worker-0 begins in the window's last minute.
		s.wait(s.runtime("kata").Status.NextWindow.Sub(s.world.Now()) + 179*time.Minute)
		s.playUntil("worker-0", m.begins)
		s.wait(time.Minute)
		s.playOut()
		// A shared pool's rollback waits for no window, because it prevents further reboots.
		if !m.sharesPool() {
			s.expectPayload(payloadBroken, "worker-0")
			s.expectUnfinishedRollback("waits for the maintenance window", "worker-0")
			s.waitForWindow()
			s.playOut()
		}
		s.expectRolledBack()
		s.expectUnchanged(m.spared()...)
	})
}

func TestARollbackThatFailsSaysSoAndNamesTheNode(t *testing.T) {
	t.Parallel()
	const damage = "the tarball is damaged"
	for name, fault := range map[string]struct {
		cause string
		spoil func(*nodehost.Model)
	}{
		"the install fails": {damage, func(host *nodehost.Model) { host.RejectPayload(payloadV1, "BadPayload", damage) }},
		"the canary fails":  {nodehost.ShimFailure, func(host *nodehost.Model) { host.BreakShim(payloadV1, "") }},
	} {
		t.Run(name, func(t *testing.T) {
			each(t, native, func(t *testing.T, m method) {
				s := m.on(4).installed(t)
				host := s.world.Host("worker-0").Model
				s.edit("kata", "a payload whose shim fails", payload(payloadBroken), untriable)
				s.playUntil("worker-0", startOfCanary)
				fault.spoil(host)
				s.playOut()
				s.expectUnfinishedRollback("could not be restored on worker-0", fault.cause)
				s.expectServing(qemu, m.spared()...)

				s.admin("fix worker-0", host.Heal)
				s.playOutLater()
				// The boot unit and the verify pod each retry on a timer of their own.
				s.playOutLater()
				s.expectRolledBack()
			})
		})
	}
}
