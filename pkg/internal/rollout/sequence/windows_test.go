package sequence

import (
	"fmt"
	"testing"
	"time"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/standin/memory"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

// waitForWindow moves the clock to the opening that the status names.
func (s *scene) waitForWindow() {
	s.Helper()
	next := s.runtime("kata").Status.NextWindow
	s.must(unless(next != nil && next.UTC().Hour() == 20, "the next window is %v", next))
	s.wait(next.Sub(s.world.Now()))
}

func TestDisruptionsStartOnlyInsideAWindow(t *testing.T) {
	forEach(t, []method{daemonSet, ownPool, custom}, "window", func(t *testing.T, m method) *scene {
		s := m.installed(t)
		s.edit("kata", "upgrade, at night", append([]change{nightly}, m.upgrade...)...)
		s.settle()
		s.expectStatus(reconciling, v1beta1.ReasonWaitingForWindow, "T20:00:00Z")
		s.expectCounts(m.disruption)

		// The first node starts in the window's last ten minutes.
		s.wait(s.runtime("kata").Status.NextWindow.Sub(s.world.Now()) + 170*time.Minute)
		s.playUntil("worker-0", m.begins)
		s.wait(10 * time.Minute)
		s.settle()
		s.expectStatus(reconciling, v1beta1.ReasonWaitingForWindow, "worker-1")
		s.expectCounts(m.disruption, 1)

		s.waitForWindow()
		s.converge()
		s.expectCounts(m.disruption, 1, 1)
		return s
	})
}

func TestAFirstInstallWaitsForAWindow(t *testing.T) {
	each(t, methods, func(t *testing.T, m method) {
		s := m.start(t, nightly, func(cr *v1beta1.CcRuntime) { cr.Spec.Rollout.MaxUnavailable = nil })
		s.settle()
		s.expectStatus(reconciling, v1beta1.ReasonWaitingForWindow)
		s.expectCounts(m.disruption)
		if m.name != custom.name {
			s.expectBegun(nodehost.Preflight, bothWorkers...)
		}
		s.waitForWindow()
		s.converge()
		s.expectDisrupted(m.disruption, bothWorkers...)
		s.must(unless(s.runtime("kata").Status.NextWindow == nil, "inside a window, the status names the next"))
	})
}

func TestAWindowKeepsItsTimeZoneAndAnEditCanOpenIt(t *testing.T) {
	// The clock starts at midnight UTC, which is 09:00 in Tokyo.
	inTokyoAt := func(hour int) change {
		window := v1beta1.Window{Schedule: fmt.Sprintf("0 %d * * *", hour), Duration: "2h", TimeZone: "Asia/Tokyo"}
		return func(cr *v1beta1.CcRuntime) { cr.Spec.Rollout.Windows = []v1beta1.Window{window} }
	}
	each(t, paced, func(t *testing.T, m method) {
		s := m.onOne().start(t, inTokyoAt(21))
		s.expectNoDisruption()
		noon := s.world.Now().Truncate(24 * time.Hour).Add(12 * time.Hour)
		next := s.runtime("kata").Status.NextWindow
		s.must(unless(next != nil && next.Time.Equal(noon), "the next window opens at %v, want %v", next, noon))
		s.edit("kata", "a window that is open", inTokyoAt(8))
		s.settle()
		s.expectStatus(ready, v1beta1.ReasonInstalled)
	})
}

func TestPreflightRunsOutsideAWindowAndUnderSuspend(t *testing.T) {
	t.Parallel()
	for name, brake := range map[string]change{"a closed window": nightly, "suspend": suspended(true)} {
		t.Run(name, func(t *testing.T) {
			each(t, native, func(t *testing.T, m method) {
				s := m.start(t, brake, payload(payloadTypo))
				s.settle()
				nodes := s.runtime("kata").Status.InstallationStatus.Failed
				s.must(unless(nodes.FailedNodesCount == 2, "the failed nodes are %v, want both for the image", nodes))
				s.expectCounts(m.disruption)
			})
		})
	}
}

func TestADeletionWaitsForNoWindow(t *testing.T) {
	each(t, methods, func(t *testing.T, m method) {
		s := m.installed(t)
		s.edit("kata", "only at night", nightly)
		s.delete(s.runtime("kata"))
		s.settle()
		s.must(unless(len(memory.All[*v1beta1.CcRuntime](s.world)) == 0, "kata is still there"))
		s.expectDisrupted(m.disruption, bothWorkers...)
	})
}
