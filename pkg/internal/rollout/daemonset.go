package rollout

import (
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
)

// wave admits nodes to tasks that may restart their runtime.
type wave struct {
	free int
	// stoppedBy holds, by task, the first node that failed it.
	stoppedBy map[string]string
	queue     []admission
}

// admission is a node that awaits a task or, with rerun, another run of the one it has.
type admission struct {
	node  *node
	task  task
	rerun bool
}

// planDaemonSets plans the DaemonSet method.
func (p *planner) planDaemonSets() {
	remove := p.newTask(result.Remove, nil)
	apply := p.newTask(result.Apply, func(t *nodepod.Task) { t.Spec, t.Adopt = p.resolved.Spec, p.adopting })
	revision := p.resolved.Spec.Revision()
	w := &wave{free: p.maxUnavailable(1), stoppedBy: map[string]string{}}
	for _, n := range p.nodes {
		var blocked *Notice
		if n.selected && !p.deleting {
			if blocked = p.ineligible(n); blocked == nil && !n.owned {
				blocked = p.untolerated(n)
			}
			if blocked == nil {
				p.installByDaemonSet(n, w, apply, revision)
				continue
			}
		}
		if n.owned {
			p.removeByDaemonSet(n, w, remove)
		} else if blocked != nil && !n.abandoned {
			n.tell(Blocked, *blocked)
		}
	}
	p.admitWave(w)
	p.pinPayload(apply)
	if p.deleting {
		p.keepTasks(remove)
	} else {
		p.keepTasks(apply, remove)
	}
}

func (p *planner) installByDaemonSet(n *node, w *wave, apply task, revision string) {
	rerun, removing := false, nodepod.ActionOf(n.task) == result.Remove
	if removing {
		// Selected again in mid-removal: the report no longer says what is there.
		p.dropReport(n)
	} else {
		rerun = p.absorb(n)
	}
	if n.owned {
		p.publish(n, true)
	}
	installed := n.report != nil && n.report.OK && n.report.Revision == revision
	if !installed {
		n.state.Disruption = Restart
	}
	switch {
	case n.abandoned && !installed:
		n.state = Node{}
		return
	case rerun:
		n.tell(Failed, *p.failure(n))
		w.stop(n)
		w.queue = append(w.queue, admission{n, apply, true})
	case n.task == apply.id:
		p.followTask(n, w, v1beta1.ReasonInstalling, "the installer is running")
	case p.unused(n, p.dropped(n)):
		p.enqueue(n, w, apply)
	}
	// A node that has the revision stays installed while it moves to a newer installer.
	if installed && n.state.Phase != Failed {
		p.markInstalled(n)
	}
}

func (p *planner) removeByDaemonSet(n *node, w *wave, remove task) {
	neverTouched := n.report == nil && n.outcome.InstallerMissing
	if n.abandoned || neverTouched || n.cleaned() {
		p.release(n)
		return
	}
	n.state.Disruption = Restart
	if nodepod.ActionOf(n.task) == result.Remove {
		p.absorb(n)
	}
	switch free := p.withdraw(n); {
	case n.task == remove.id:
		p.followTask(n, w, v1beta1.ReasonRemoving, "the installer is removing the runtime")
	case !n.online:
		n.setOffline(Offline, "")
	case free:
		p.enqueue(n, w, remove)
	}
}

// followTask sets the state of a node that has the task it should have.
func (p *planner) followTask(n *node, w *wave, reason, doing string) {
	failure := p.failure(n)
	switch {
	case failure != nil && n.answered() && concernsNodeAlone(n.report.Reason):
		n.tell(Blocked, *failure)
		n.state.Disruption = NoDisruption
	case failure != nil:
		n.tell(Failed, *failure)
		w.stop(n)
		if n.answered() && n.report.Reason == result.HandlerMissing && n.outcome.Result == nil {
			w.free-- // A repair is under way.
		}
	case n.answered():
		n.set(n.busy(), reason, "%s", doing)
	case !n.online && !n.outcome.Started:
		n.setOffline(Offline, "")
	case !n.online:
		// We may be the cause, so no other node takes its place.
		w.free--
		if p.awayFor(n, kubeletGrace) {
			n.setOffline(Failed, " since the installer started")
			w.stop(n)
		} else {
			n.set(n.busy(), reason, "not Ready while the installer runs")
		}
	case n.outcome.Result != nil:
		w.free--
		n.set(n.busy(), v1beta1.ReasonVerifying, "waiting for the kubelet to list the new handlers")
	default:
		w.free--
		n.set(n.busy(), reason, "%s", doing)
	}
}

// concernsNodeAlone is true of refusals that say nothing about other nodes and break nothing.
func concernsNodeAlone(reason result.Reason) bool {
	return slices.Contains([]result.Reason{result.UnsupportedHost, result.NoUsableClass, result.ForeignInstall, result.RestartRequired}, reason)
}

func (w *wave) stop(n *node) {
	if w.stoppedBy[n.task] == "" {
		w.stoppedBy[n.task] = n.Name
	}
}

func (p *planner) enqueue(n *node, w *wave, t task) {
	inFlight := n.task != "" && !n.answered() && p.failure(n) == nil
	switch {
	case !n.online:
		n.setOffline(Offline, "")
		if inFlight && n.outcome.Started {
			w.free--
		}
	case inFlight:
		// It keeps its place in the wave; the installer survives being cut short.
		w.free--
		p.start(n, t)
	default:
		w.queue = append(w.queue, admission{node: n, task: t})
	}
}

// admitWave takes nodes that failed before first, so that a fix is proved where it is needed.
func (p *planner) admitWave(w *wave) {
	var first, rest []admission
	for _, next := range w.queue {
		if p.failure(next.node) != nil {
			first = append(first, next)
		} else {
			rest = append(rest, next)
		}
	}
	for _, next := range append(first, rest...) {
		n, stopper := next.node, w.stoppedBy[next.task.id]
		quiet := n.state.Phase == Installed || next.rerun
		switch {
		case next.rerun && w.free > 0:
			w.free--
			p.discard(n.pod)
		case !next.rerun && stopper == "" && w.free > 0:
			w.free--
			p.start(n, next.task)
			if quiet {
				n.tell(Installed, Notice{})
			}
		case quiet:
		case stopper != "":
			n.set(n.busy(), v1beta1.ReasonWaiting, "held back, because %s failed", stopper)
		default:
			n.set(n.busy(), v1beta1.ReasonWaiting, "waiting for its wave")
		}
	}
}

func (p *planner) start(n *node, t task) {
	p.assign(n, t)
	if t.Action == result.Remove {
		n.set(Removing, v1beta1.ReasonRemoving, "the installer is removing the runtime")
	} else {
		n.set(InProgress, v1beta1.ReasonInstalling, "the installer is running")
	}
}

// pinPayload holds the payload's tag to the digest that it had on the first node.
func (p *planner) pinPayload(apply task) {
	image := p.resolved.Spec.PayloadImage
	if p.deleting || strings.Contains(image, "@") || p.resolved.PullPolicy == corev1.PullNever {
		return
	}
	if pin := p.cr.Status.PayloadPin; pin != nil && pin.Image == image {
		p.plan.PayloadPin = pin
		return
	}
	for _, n := range p.nodes {
		if n.task != apply.id || n.outcome.Result == nil || !n.outcome.Result.OK {
			continue
		}
		// CRI-O may name the image of the node's architecture, and not the index.
		if strings.HasPrefix(n.outcome.Result.Runtime, "cri-o") && p.mixesArchitectures(n) {
			continue
		}
		if pinned := pinnedReference(image, n.outcome.PayloadID); pinned != "" {
			p.plan.PayloadPin = &v1beta1.ImagePin{Image: image, Pinned: pinned}
			return
		}
	}
}

func (p *planner) mixesArchitectures(with *node) bool {
	return slices.ContainsFunc(p.nodes, func(n *node) bool {
		return n.selected && n.Labels[corev1.LabelArchStable] != with.Labels[corev1.LabelArchStable]
	})
}

// pinnedReference is empty unless imageID is a digest in the image's own
// repository. That of a side-loaded image is not, and no other node could pull it.
func pinnedReference(image, imageID string) string {
	if _, rest, hasScheme := strings.Cut(imageID, "://"); hasScheme {
		imageID = rest
	}
	tagged, tagErr := name.ParseReference(image)
	digest, digestErr := name.NewDigest(imageID)
	if tagErr != nil || digestErr != nil || tagged.Context().Name() != digest.Context().Name() {
		return ""
	}
	return imageID
}
