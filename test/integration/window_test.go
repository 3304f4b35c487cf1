package integration

import (
	"fmt"
	"testing"
	"time"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/standin/kubelet"
)

// dailyWindow opens at the time of day of a moment, for two hours. Its schedule is in Tokyo's time, which has no daylight saving.
func dailyWindow(opening time.Time) change {
	local := opening.In(time.FixedZone("JST", 9*60*60))
	window := v1beta1.Window{Schedule: fmt.Sprintf("%d %d * * *", local.Minute(), local.Hour()), Duration: "2h", TimeZone: "Asia/Tokyo"}
	return func(cr *v1beta1.CcRuntime) { cr.Spec.Rollout.Windows = []v1beta1.Window{window} }
}

func TestOutsideAWindowOnlyPreflightRunsAndADeletionDoesNotWait(t *testing.T) {
	onBothCarriers(t, twoOfThree, func(s *scene) {
		opening := time.Now().Add(12 * time.Hour).Truncate(time.Minute)
		s.apply(kata(selecting(chosen), dailyWindow(opening)))
		s.expectSet("nodes with a preflight", s.awaitBegun(kubelet.Preflight, 2), "worker-0", "worker-1")
		s.awaitReason(v1beta1.ReasonWaitingForWindow)
		s.expectNoDisruption()
		next := s.runtime().Status.NextWindow
		s.expect(next != nil && next.Time.Equal(opening), "the next window opens at %v, want %v", next, opening)

		s.edit(dailyWindow(time.Now().Add(-time.Hour)))
		s.expectOneDisruptionEach()
		s.expect(s.runtime().Status.NextWindow == nil, "inside a window, the status names the next")

		s.edit(dailyWindow(opening))
		s.uninstall()
		s.expectDisrupted("worker-0", "worker-1")
		s.expectNeverStalled()
	})
}
