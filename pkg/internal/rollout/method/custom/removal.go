package custom

import (
	"slices"
	"time"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

// cleanupGrace is what the archived operator gave cleanupCmd: a pod's default grace period.
const cleanupGrace = 30 * time.Second

// classifyDeselected begins a removal. It skips the uninstall where the payload
// never ran, so that an image that cannot be pulled holds up no deletion.
func (r *Rollout) classifyDeselected(n node, stage string) node {
	if n.member.Abandoned {
		n.action = release
		return n
	}
	n.unselected, n.action, n.stage = true, beginRemoval, stageStopped
	n.status.Condition, n.status.Leaving, n.status.Disruption = fleet.Closing, true, fleet.Restart
	if stage == stageUpgrade || r.hasRunInstall(n.member) {
		n.stage, n.status.InTheWay = stageStopping, r.PodsInTheWay(n.member.Node, r.classes).IfBlocked()
		if delay := r.RemovalDelay(n.member); delay != nil {
			n.status.Condition, n.action = *delay, none
		}
	}
	if len(n.member.Pods) > 0 && !r.isDone(n.member) && n.member.Online {
		// Its pods may still be at work.
		n.status.State = fleet.Working
	}
	return n
}

func (r *Rollout) hasRunInstall(m *fleet.Member) bool {
	installDaemonSet := nodepod.DaemonSetName(r.Owner, string(nodepod.Install))
	return r.isDone(m) || slices.ContainsFunc(m.Pods, func(pod *fleet.Pod) bool { return pod.DaemonSet == installDaemonSet && pod.Outcome.Ran })
}

func (r *Rollout) classifyRemoval(n node, stage string) node {
	m := n.member
	n.status.Leaving, n.status.Disruption = true, fleet.Restart
	skippedUninstall := stage == stageStopped && !m.HasLabel(fleet.StartUninstallLabel)
	switch uninstalled := r.Resolved.UninstallDone; {
	case skippedUninstall && !m.Abandoned && r.hasRunInstall(m):
		// The install pod started before it could be stopped.
		n = n.advancedTo(stageStopping)
		n.action = beginRemoval
	case m.Abandoned || r.isClean(m, stage):
		n.action = release
	case !m.Online:
		n.status.Condition = fleet.Offline.With(fleet.NotReady)
	case stage == stageStopping:
		return r.classifyStopping(n)
	case stage == stageUninstall && (m.HasLabelValue(uninstalled.Key, uninstalled.Value) || !r.payload.Has(nodepod.Uninstall)):
		return n.advancedTo(stageCleanup)
	case stage == stageUninstall:
		return r.await(n, nodepod.Uninstall, "set "+uninstalled.Key+"="+uninstalled.Value)
	case stage == stageCleanup:
		return r.classifyCleanup(n)
	case stage == stageStopped && len(m.Pods) > 0:
		n.status.Condition = fleet.Working.With(podsStopping)
	case stage == stageStopped:
		// The node may have lost its place in the wave by being offline.
		n = n.advancedTo(stagePostUninstall)
		n.status.State, n.action = fleet.Waiting, postUninstall
	default:
		return r.await(n, nodepod.PostUninstall, "set "+fleet.PostUninstallLabel+"=done")
	}
	return n
}

var podsStopping = fleet.Notice{Reason: v1beta1.ReasonRemoving, Message: "waiting for the payload's pods to stop"}

func (n node) advancedTo(stage string) node {
	n.action, n.stage = advance, stage
	n.status.Condition = fleet.Working.Because(v1beta1.ReasonRemoving, "moving on to the "+stage+" stage")
	return n
}

// isClean reports whether a node's last stage is over. The post-uninstall hook
// is left out where neither the pre-install hook nor the uninstall has run.
func (r *Rollout) isClean(m *fleet.Member, stage string) bool {
	hasHook := r.payload.Has(nodepod.PostUninstall)
	switch stage {
	case stagePostUninstall:
		return !hasHook || m.HasLabelValue(fleet.PostUninstallLabel, "done") || m.HasLabelValue(fleet.OldPostUninstallLabel, "true")
	case stageStopped:
		needsHook := hasHook && (hasPreInstalled(m) || m.HasLabel(fleet.StartUninstallLabel))
		return len(m.Pods) == 0 && !needsHook
	default:
		return false
	}
}

func (r *Rollout) classifyStopping(n node) node {
	switch users := r.PodsInTheWay(n.member.Node, r.classes); {
	case len(n.member.Pods) > 0:
		// One of them may still be at work.
		n.status.Condition = fleet.Working.With(podsStopping)
	case users != nil:
		n.status.Condition = *users
	default:
		n = n.advancedTo(stageUninstall)
		n.status.State, n.action = fleet.Waiting, uninstall
	}
	return n
}

// classifyCleanup allows for commands that exit, and for those that do their work and then sleep.
func (r *Rollout) classifyCleanup(n node) node {
	pod, outdated := r.stagePod(n.member, nodepod.Cleanup)
	if !r.payload.Has(nodepod.Cleanup) {
		return n.advancedTo(stageStopped)
	}
	var deadline time.Time
	if pod != nil && !outdated {
		if since := pod.Outcome.CleanupSince; !since.IsZero() {
			deadline = since.Add(cleanupGrace)
		}
		if pod.Outcome.CleanupDone || (!deadline.IsZero() && r.HasPassed(deadline)) {
			return n.advancedTo(stageStopped)
		}
	}
	n = r.await(n, nodepod.Cleanup, "finish")
	n.status.Condition = n.status.Lasting(deadline)
	return n
}
