package task

import (
	"testing"

	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

func TestAFailedBootIsJudgedByItsReasonAndNotByItsWords(t *testing.T) {
	for reason, blames := range map[result.Reason]bool{
		result.PullFailed: false, result.Stopped: false, result.NoSpace: false, result.Locked: false, "": false,
		result.BadPayload: true, result.HostError: true, result.NotRecorded: true,
	} {
		for _, message := range []string{"it failed", "cannot pull its weight: no space"} {
			failed := result.Result{Reason: result.NotInstalled, BootFailure: reason, Message: message}
			run := Run{Task: "verify", Report: &result.Report{Result: failed, Task: "verify"}, Failure: &fleet.Notice{}}
			if run.BlamesRevision() != blames {
				t.Errorf("%q with %q: blames the revision is %t", reason, message, !blames)
			}
			if got := run.BootCouldNotPull(); got != (reason == result.PullFailed) {
				t.Errorf("%q with %q: could not pull is %t", reason, message, got)
			}
		}
	}
}
