package canary

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

// sandboxFailureLimit is how many failed sandboxes fail a canary before its time is up.
const sandboxFailureLimit = 3

// hostMountFailure is how containerd says that it could not mount an image on the node. The guest was then not
// asked to pull anything, and no other image would fare better.
const hostMountFailure = "failed to create containerd container: failed to mount"

// finding is what one canary has shown. While it has no verdict, deadline says when its time will be up.
type finding struct {
	verdict  result.Verdict
	cause    string
	probe    nodepod.ProbeOutcome
	deadline time.Time
}

func (p *Canaries) judge(m *fleet.Member, canary nodepod.Canary, c class) (found finding) {
	at := slices.IndexFunc(m.Pods, func(pod *fleet.Pod) bool { return pod.Name == canary.Name && !pod.Deleting })
	if at < 0 {
		found.verdict, found.cause, found.deadline = p.judgeAbsent(canary.Name)
		return found
	}
	pod := m.Pods[at]
	// The clock starts again after a reboot.
	deadline := pod.Created.Add(p.timeout)
	if m.OnlineChanged.After(pod.Created) && p.HasPassed(m.OnlineChanged) {
		deadline = m.OnlineChanged.Add(p.timeout)
	}
	verdict, cause := p.conclusion(pod, c)
	awaitsProbe := verdict == result.Proved && canary.Probe != nil && !pod.Probe.Ended
	if (verdict == "" || awaitsProbe) && !p.HasPassed(deadline) {
		return finding{deadline: deadline}
	}
	if verdict == "" {
		verdict, cause = p.conclusionAtTimeout(pod, c)
	}
	needsBroker := canary.Probe != nil && p.prober.needsBrokerToBoot
	if verdict == result.Disproved && needsBroker && pod.Canary.Stage <= nodepod.CanaryCreating {
		verdict, cause = result.NotProved, "its guest needs the key broker in order to boot, and did not come up: "+cause
	}
	return finding{verdict: verdict, cause: cause, probe: pod.Probe}
}

// judgeAbsent deals with a canary that does not exist, because it or its RuntimeClass may have been refused.
func (p *Canaries) judgeAbsent(name string) (verdict result.Verdict, cause string, deadline time.Time) {
	for key, failure := range p.FailedWrites {
		if key != (fleet.ObjectKey{Kind: "Pod", Name: name}) && (key.Kind != "RuntimeClass" || !p.IsCanaryClass(key.Name)) {
			continue
		}
		if !failure.Denied && !p.HasPassed(failure.LastsFrom()) {
			deadline = fleet.Earliest(deadline, failure.LastsFrom())
		} else if cause == "" || failure.Cause < cause {
			verdict, cause = result.NotProved, failure.Cause
		}
	}
	if verdict != "" {
		return verdict, "the API server refused the canary: " + cause, time.Time{}
	}
	return "", "", deadline
}

// conclusion returns no verdict while the canary may still get further.
func (p *Canaries) conclusion(pod *fleet.Pod, c class) (result.Verdict, string) {
	switch progress, warnings := pod.Canary, p.PodWarnings[pod.UID]; progress.Stage {
	case nodepod.CanarySucceeded:
		return result.Proved, ""
	case nodepod.CanaryImageUnusable:
		return c.verdictOnSandboxAlone(progress.Message)
	case nodepod.CanaryRunning:
		if len(p.spec.Command) == 0 {
			return result.Proved, ""
		}
	case nodepod.CanaryNotStarted:
		if c.pullsInGuest && !strings.Contains(progress.Message, hostMountFailure) {
			return c.verdictOnSandboxAlone(progress.Message)
		}
		return result.Disproved, progress.Message
	case nodepod.CanaryExitedBadly:
		return result.Disproved, progress.Message
	case nodepod.CanaryTurnedAway:
		return result.NotProved, "the kubelet did not run the canary: " + progress.Message
	case nodepod.CanaryUnseen, nodepod.CanaryCreating:
		if warnings.SandboxFailures >= sandboxFailureLimit {
			return result.Disproved, warnings.SandboxError
		}
	}
	return "", ""
}

// verdictOnSandboxAlone is for a canary whose sandbox came up, and whose container did not start for want of its image.
// A guest that pulls its own images may be the cause, or may only be unable to reach the canary's registry.
func (c class) verdictOnSandboxAlone(cause string) (result.Verdict, string) {
	if c.pullsInGuest || c.confidential {
		return result.NotProved, "its sandbox started, and its container did not: " + cause
	}
	return result.Proved, ""
}

func (p *Canaries) conclusionAtTimeout(pod *fleet.Pod, c class) (result.Verdict, string) {
	switch stage, warnings := pod.Canary.Stage, p.PodWarnings[pod.UID]; {
	case stage == nodepod.CanaryRunning:
		return result.Proved, ""
	case stage == nodepod.CanarySandboxUp:
		return c.verdictOnSandboxAlone(cmp.Or(warnings.Obstacle, fmt.Sprintf("the kubelet gave no error within %s", p.timeout)))
	case stage == nodepod.CanaryCreating && warnings.Pulling != "":
		// Many kubelets report a sandbox in the pod's status only once its images are there.
		return c.verdictOnSandboxAlone(fmt.Sprintf("the kubelet was not done within %s: %s", p.timeout, warnings.Pulling))
	case warnings.SandboxFailures > 0:
		return result.Disproved, warnings.SandboxError
	case warnings.Obstacle != "", stage == nodepod.CanaryUnseen:
		return result.NotProved, cmp.Or(warnings.Obstacle, fmt.Sprintf("the kubelet did not pick up the canary within %s", p.timeout))
	default:
		return result.Disproved, fmt.Sprintf("its sandbox did not come up within %s, and the kubelet gave no error; if the node is only slow, raise spec.rollout.canary.timeoutSeconds", p.timeout)
	}
}
