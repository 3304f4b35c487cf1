package rollout

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
)

// cleanupGrace is what the archived operator gave cleanupCmd: a pod's default grace period.
const cleanupGrace = 30 * time.Second

// beginRemoval closes a node to new pods. It skips the uninstall where the
// payload never ran, so that an image that cannot be pulled holds up no deletion.
func (c *payload) beginRemoval(n *node, stage string) {
	if n.abandoned {
		c.releaseNode(n)
		return
	}
	ran := slices.ContainsFunc(c.pods.byNode[n.Name], func(pod *corev1.Pod) bool {
		return pod.Labels["name"] == nodepod.DaemonSetName(c.owner, string(nodepod.Install)) && c.pods.read(pod, n).Ran
	})
	if c.done(n) || stage == stageUpgrade || ran {
		n.setLabel(c.label, stageStopping)
	} else {
		n.setLabel(c.label, stageStopped)
	}
	n.dropLabels(c.resolved.InstallDone.Key, c.resolved.UninstallDone.Key, startUninstallLabel, postUninstallLabel, oldPostUninstallLabel)
	n.state.Leaving, n.state.Disruption = true, Restart
	n.set(Removing, v1beta1.ReasonRemoving, "closing it to new pods")
}

func (c *payload) remove(n *node, stage string) {
	n.state.Leaving, n.state.Disruption = true, Restart
	uninstalled := c.resolved.UninstallDone
	hasPods := len(c.pods.byNode[n.Name]) > 0
	advance := func(next string) {
		n.setLabel(c.label, next)
		n.set(Removing, v1beta1.ReasonRemoving, "moving on to the %s stage", next)
	}
	switch {
	case n.abandoned,
		stage == stagePostUninstall && (n.carriesLabel(postUninstallLabel, "done") || n.carriesLabel(oldPostUninstallLabel, "true") || !c.Has(nodepod.PostUninstall)),
		stage == stageStopped && !hasPods && (!c.Has(nodepod.PostUninstall) || (!preInstalled(n) && !hasLabel(n.Node, startUninstallLabel))):
		c.releaseNode(n)
	case !n.online:
		n.setOffline(Offline, "")
	case stage == stageStopping && !c.unused(n, c.handlers()):
	case (stage == stageStopping || stage == stageStopped) && hasPods:
		if stage == stageStopped {
			c.free--
		}
		n.set(Removing, v1beta1.ReasonRemoving, "waiting for the payload's pods to stop")
	case stage == stageStopping:
		c.queue = append(c.queue, queued{n, func() {
			n.setLabel(startUninstallLabel, "true")
			advance(stageUninstall)
		}})
	case stage == stageUninstall && (n.carriesLabel(uninstalled.Key, uninstalled.Value) || !c.Has(nodepod.Uninstall)):
		c.free--
		advance(stageCleanup)
	case stage == stageCleanup && c.cleanedUp(n):
		c.free--
		advance(stageStopped)
	case stage == stageCleanup:
		c.await(n, nodepod.Cleanup, "finish")
	case stage == stageUninstall:
		c.await(n, nodepod.Uninstall, "set "+uninstalled.Key+"="+uninstalled.Value)
	case stage == stageStopped:
		c.free--
		advance(stagePostUninstall)
	default:
		c.await(n, nodepod.PostUninstall, "set "+postUninstallLabel+"=done")
	}
}

// cleanedUp allows for commands that exit, and for those that do their work and then sleep.
func (c *payload) cleanedUp(n *node) bool {
	pod, outdated := c.stagePod(n, nodepod.Cleanup)
	if pod == nil || outdated || len(pod.Status.InitContainerStatuses) == 0 {
		return !c.Has(nodepod.Cleanup)
	}
	state := pod.Status.InitContainerStatuses[0].State
	if state.Running != nil {
		return c.elapsed(state.Running.StartedAt.Add(cleanupGrace))
	}
	return state.Terminated != nil && state.Terminated.ExitCode == 0
}

func (c *payload) handlers() []string {
	handlers := make([]string, len(c.resolved.Classes))
	for i, class := range c.resolved.Classes {
		handlers[i] = class.Name
	}
	return handlers
}

func (c *payload) releaseNode(n *node) {
	n.dropLabels(c.label, c.resolved.InstallDone.Key, c.resolved.UninstallDone.Key, startUninstallLabel)
	if hasHook(c.cr) {
		n.dropLabels(archivedNodeLabels...)
	}
	n.state = Node{}
}
