package rollout

import (
	"slices"
	"strings"
	"testing"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
)

func TestASettingThatTheChosenMethodIgnoresDrawsOneWarning(t *testing.T) {
	w := newWorld(t, readyNode("a", "worker")).withPools()
	w.cr.Spec.Rollout.RestartTimeoutSeconds = 90
	for _, method := range []v1beta1.InstallMethod{v1beta1.MethodAuto, v1beta1.MethodMachineConfig} {
		w.cr.Spec.InstallMethod = method
		got := slices.DeleteFunc(w.next().Warnings, func(text string) bool { return !strings.HasPrefix(text, "spec.rollout.") })
		if len(got) != 1 || !strings.Contains(got[0], "restartTimeoutSeconds") {
			t.Errorf("%s: want one warning about the timeout, got %q", method, got)
		}
	}
}

func TestANewRestartTimeoutReachesTheInstallerAsARetry(t *testing.T) {
	retries := map[string]bool{}
	for seconds, want := range map[int32]string{90: "1m30s", 120: "2m0s"} {
		w := newWorld(t, readyNode("a"))
		w.cr.Spec.Rollout.RestartTimeoutSeconds = seconds
		w.settle()
		steps := w.DaemonSets[0].Spec.Template.Spec.InitContainers
		command := strings.Join(steps[len(steps)-1].Command, " ")
		_, retry, found := strings.Cut(command, " --restart-timeout "+want+" --retry ")
		if !found || retries[retry] {
			t.Errorf("with %d s the command is %s", seconds, command)
		}
		retries[retry] = true
	}
}
