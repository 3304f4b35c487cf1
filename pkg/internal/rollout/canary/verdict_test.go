package canary

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

func waiting(reason, message string) corev1.PodStatus {
	return corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}}}}
}

func ended(reason string, code int32) corev1.PodStatus {
	state := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: reason, ExitCode: code, Message: "the cause"}}
	return corev1.PodStatus{Phase: corev1.PodFailed, ContainerStatuses: []corev1.ContainerStatus{{State: state}}}
}

func TestWhatEachStateOfACanaryProves(t *testing.T) {
	creating, withAddress := waiting("ContainerCreating", ""), waiting("ContainerCreating", "")
	withAddress.PodIP = "192.0.2.1"
	running := corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}}}}
	for name, c := range map[string]struct {
		status       corev1.PodStatus
		warnings     fleet.PodWarnings
		pullsInGuest bool
		command      []string
		// early is the verdict while there is time, and late the one once it is up.
		early, late result.Verdict
		cause       string
	}{
		"a command that succeeds":         {status: ended("Completed", 0), early: result.Proved, late: result.Proved},
		"a command that fails":            {status: ended("Error", 3), early: result.Disproved, late: result.Disproved, cause: "code 3: the cause"},
		"a container that runs":           {status: running, early: result.Proved, late: result.Proved},
		"an admin's command that runs on": {status: running, command: []string{"sleep", "inf"}, late: result.Proved},
		"a container that cannot start":   {status: ended("StartError", 128), early: result.Disproved, late: result.Disproved, cause: "the cause"},
		"a guest that cannot pull": {
			status: waiting("CreateContainerError", "failed to pull"), pullsInGuest: true,
			early: result.NotProved, late: result.NotProved, cause: "failed to pull",
		},
		"a host that cannot mount for a guest that pulls": {
			status: waiting("CreateContainerError", "failed to create containerd container: failed to mount /a: no mount.fuse"), pullsInGuest: true,
			early: result.Disproved, late: result.Disproved, cause: "no mount.fuse",
		},
		"a host that cannot pull":              {status: waiting("ImagePullBackOff", ""), early: result.Proved, late: result.Proved},
		"a slow pull, on an old Kubernetes":    {status: withAddress, late: result.Proved},
		"a slow pull that only an event shows": {status: creating, warnings: fleet.PodWarnings{Pulling: "Pulling image"}, late: result.Proved},
		"the same, for a guest that pulls": {
			status: creating, warnings: fleet.PodWarnings{Pulling: "Pulling image"}, pullsInGuest: true, late: result.NotProved, cause: "Pulling image",
		},
		"one failed sandbox": {status: creating, warnings: fleet.PodWarnings{SandboxFailures: 1, SandboxError: "no qemu"}, late: result.Disproved, cause: "no qemu"},
		"three failed sandboxes": {
			status: creating, warnings: fleet.PodWarnings{SandboxFailures: 3, SandboxError: "no qemu"}, early: result.Disproved, late: result.Disproved, cause: "no qemu",
		},
		"a guest that hangs":        {status: creating, late: result.Disproved, cause: "timeoutSeconds"},
		"no pod network":            {status: creating, warnings: fleet.PodWarnings{Obstacle: "NetworkNotReady"}, late: result.NotProved, cause: "NetworkNotReady"},
		"a kubelet that is silent":  {late: result.NotProved, cause: "did not pick up"},
		"a reboot under the canary": {status: ended("ContainerStatusUnknown", 137), early: result.NotProved, late: result.NotProved, cause: "reboot"},
		"a full node":               {status: corev1.PodStatus{Phase: corev1.PodFailed, Reason: "OutOfpods"}, early: result.NotProved, late: result.NotProved, cause: "OutOfpods"},
	} {
		t.Run(name, func(t *testing.T) {
			created := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
			pod := &fleet.Pod{Name: "canary", UID: "1", Created: created}
			pod.Canary, pod.Probe = nodepod.ReadCanary(&corev1.Pod{Status: c.status})
			cluster := &fleet.Cluster{PodWarnings: map[types.UID]fleet.PodWarnings{"1": c.warnings}}
			prover := &Canaries{Fleet: &fleet.Fleet{Cluster: cluster}, spec: v1beta1.Canary{Command: c.command}, timeout: 10 * time.Second}
			for age, want := range map[time.Duration]result.Verdict{9 * time.Second: c.early, 10 * time.Second: c.late} {
				cluster.Now = created.Add(age)
				found := prover.judge(&fleet.Member{Node: &fleet.Node{}, Pods: []*fleet.Pod{pod}}, nodepod.Canary{Name: "canary"}, class{pullsInGuest: c.pullsInGuest})
				got, cause := found.verdict, found.cause
				if got != want || (got != "" && !strings.Contains(cause, c.cause)) {
					t.Errorf("after %s the verdict is %q (%s), want %q (%s)", age, got, cause, want, c.cause)
				}
			}
		})
	}
}

func TestAnAdminsCommandReachesTheContainerAsItWasWritten(t *testing.T) {
	pod := nodepod.Canary{Command: []string{"sh", "-c", "echo $(HOME) $$"}}.Pod()
	// The kubelet reads $$ as $, and expands $(NAME).
	if got := pod.Spec.Containers[0].Command[2]; got != "echo $$(HOME) $$$$" {
		t.Errorf("the command is %q", got)
	}
}
