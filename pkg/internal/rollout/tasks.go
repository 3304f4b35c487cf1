package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

const (
	// kubeletGrace is how long a kubelet may take to list a new handler.
	kubeletGrace = 90 * time.Second
	// repairInterval spaces out repairs that did not bring a handler back.
	repairInterval = 5 * time.Minute
)

// task is a nodepod.Task with its ID worked out once.
type task struct {
	nodepod.Task
	id string
}

func (p *planner) newTask(action result.Action, adjust func(*nodepod.Task)) task {
	t := nodepod.Task{
		Settings: p.podSettings(), Action: action,
		InstallerImage: p.installerImage(),
		Retry:          p.cr.Annotations[v1beta1.AnnotationRetry],
		RestartTimeout: time.Duration(p.cr.Spec.Rollout.RestartTimeoutSeconds) * time.Second,
	}
	if adjust != nil {
		adjust(&t)
	}
	return task{t, t.ID()}
}

func (p *planner) installerImage() string {
	return cmp.Or(string(p.cr.Spec.InstallerImage), p.cluster.InstallerImage)
}

func (p *planner) assign(n *node, t task) {
	n.setLabel(v1beta1.LabelOwner, p.owner)
	n.setLabel(v1beta1.LabelTask, t.id)
}

// keepTasks keeps a DaemonSet for each task that has a node or selects its own.
// An older task's DaemonSet stays as it is until its last node has moved on.
func (p *planner) keepTasks(tasks ...task) {
	keep := map[string]bool{}
	for _, n := range p.nodes {
		if labels := n.current().Labels; labels[v1beta1.LabelOwner] == p.owner {
			keep[nodepod.DaemonSetName(p.owner, labels[v1beta1.LabelTask])] = true
		}
	}
	for _, t := range tasks {
		name := nodepod.DaemonSetName(p.owner, t.id)
		if keep[name] = keep[name] || t.Nodes != nil; !keep[name] {
			continue
		}
		if spec := t.ConfigMap(); spec != nil {
			p.keepConfigMap(spec)
		}
		pinned := ""
		if p.plan.PayloadPin != nil {
			pinned = p.plan.PayloadPin.Pinned
		}
		p.keepDaemonSet(t.DaemonSet(pinned))
	}
	p.pruneWorkloads(keep)
}

// answered reports whether the node's report is about its present task.
func (n *node) answered() bool { return n.task != "" && n.report != nil && n.report.Task == n.task }

// failure says what went wrong with the node's present task, if anything.
func (p *planner) failure(n *node) *Notice {
	switch {
	case n.task == "":
		return nil
	case !n.answered():
		return p.podTrouble(nodepod.DaemonSetName(p.owner, n.task), n.pod, n.outcome)
	case n.report.OK:
		return nil
	}
	message := n.report.Message
	if n.report.Reason == result.RolledBack {
		message += "; to try the same spec again, run " + p.annotateCommand(v1beta1.AnnotationRetry, "$(date +%s)")
	}
	return &Notice{conditionReason(n.report.Reason), message}
}

// conditionReason keeps an installer's word from making the whole status invalid.
func conditionReason(reason result.Reason) string {
	notLetter := func(r rune) bool { return (r < 'A' || r > 'Z') && (r < 'a' || r > 'z') }
	if reason == "" || len(reason) > 64 || strings.ContainsFunc(string(reason), notLetter) {
		return v1beta1.ReasonPodFailed
	}
	return string(reason)
}

// absorb takes the pod's result as the node's report. A success counts only
// once the kubelet agrees; if it does not in time, absorb returns true, and the
// pod should run again.
func (p *planner) absorb(n *node) (rerun bool) {
	fresh := n.outcome.Result
	if fresh == nil {
		return false
	}
	report := result.Report{Result: *fresh, Owner: p.owner, Task: n.task}
	// What differs from run to run would cost a write at every reboot.
	report.BootID, report.Changed, report.Restarted, report.Changes = "", false, false, nil
	if n.report != nil {
		report.DoneLabel = n.report.DoneLabel
	}
	if lost := p.lostHandlers(n, fresh); fresh.OK && n.online && len(lost) > 0 {
		wait := kubeletGrace
		if n.answered() && n.report.Reason == result.HandlerMissing {
			wait = repairInterval
		}
		report.Doubted = n.outcome.FinishedAt.Unix()
		// A run that is already in doubt has only been waiting for a place in the wave.
		due := n.answered() && (n.report.OK || n.report.Doubted == report.Doubted)
		if !due && !p.elapsed(n.outcome.FinishedAt.Add(wait)) {
			return false
		}
		rerun = true
		report.OK, report.Reason = false, result.HandlerMissing
		report.Message = fmt.Sprintf("the kubelet says that the runtime lacks %s; the installer will run again. If this lasts, look for something that rewrites the runtime's configuration", phrase.Some(lost))
		report.Classes = slices.Clone(report.Classes)
		for i := range report.Classes {
			if class := &report.Classes[i]; slices.Contains(lost, class.Name) {
				class.Ready, class.Reason = false, result.HandlerMissing
			}
		}
	}
	n.report = &report
	return rerun
}

// lostHandlers are those that a result claims and the kubelet denies: in its
// list of handlers or, as containerd 1.x gives none, by failing a pod since.
func (p *planner) lostHandlers(n *node, claimed *result.Result) []string {
	var lost []string
	for _, class := range claimed.Classes {
		denied := !n.mayOffer(class.Name)
		for _, failure := range p.cluster.SandboxFailures[n.Name] {
			denied = denied || (failure.Handler == class.Name && failure.At.After(n.outcome.FinishedAt))
		}
		if class.Ready && denied {
			lost = append(lost, class.Name)
		}
	}
	return lost
}

// mayOffer is false only if the kubelet lists handlers, and not this one.
func (n *node) mayOffer(handler string) bool {
	listed := n.Status.RuntimeHandlers
	return len(listed) == 0 || slices.ContainsFunc(listed, func(h corev1.NodeRuntimeHandler) bool { return h.Name == handler })
}

// handlers are those that pods on the node may be using.
func (n *node) handlers() []string {
	if n.report == nil {
		return nil
	}
	handlers := make([]string, len(n.report.Classes))
	for i, class := range n.report.Classes {
		handlers[i] = class.Name
	}
	return handlers
}

// dropped are the node's handlers that the spec no longer has.
func (p *planner) dropped(n *node) []string { return slices.DeleteFunc(n.handlers(), p.wantsClass) }

func (p *planner) wantsClass(name string) bool {
	return !p.deleting && slices.ContainsFunc(p.resolved.Classes, func(c resolve.Class) bool { return c.Name == name })
}

// publish writes the node's report, and the labels that follow from it. With
// offer false the node gets no class, whatever the report says.
func (p *planner) publish(n *node, offer bool) {
	classes, features := map[string]string{}, map[string]string{}
	if offer && n.report != nil {
		for _, class := range n.report.Classes {
			if class.Ready && p.wantsClass(class.Name) && n.mayOffer(class.Name) {
				classes[class.Name] = "true"
				n.state.Classes = append(n.state.Classes, class.Name)
			}
		}
		for _, feature := range result.AllFeatures {
			if answer := n.report.Features.Of(feature); answer != result.Unknown {
				features[string(feature)] = strconv.FormatBool(answer == result.Supported)
			}
		}
	}
	n.setLabelsUnder(v1beta1.LabelPrefixClass, classes)
	n.setLabelsUnder(v1beta1.LabelPrefixFeature, features)
	if n.report == nil {
		if _, had := n.current().Annotations[v1beta1.AnnotationReport]; had {
			delete(n.edit().Annotations, v1beta1.AnnotationReport)
		}
		return
	}
	report, done := *n.report, p.resolved.InstallDone
	if len(classes) == 0 || report.DoneLabel != done.Key {
		n.dropLabels(report.DoneLabel)
		report.DoneLabel = ""
	}
	if len(classes) > 0 {
		n.setLabel(done.Key, done.Value)
		report.DoneLabel = done.Key
	}
	n.report = &report
	n.setLabel(v1beta1.LabelOwner, p.owner)
	if encoded := report.Encode(); n.current().Annotations[v1beta1.AnnotationReport] != encoded {
		setAnnotation(n.edit(), v1beta1.AnnotationReport, encoded)
	}
}

// markInstalled ends a node's install.
func (p *planner) markInstalled(n *node) {
	n.tell(Installed, Notice{})
	if len(n.state.Classes) > 0 {
		n.liftTaints(p.cr.Spec.StartupTaints)
	}
	if p.adopting {
		n.dropLabels(archivedNodeLabels...)
	}
}

// withdraw takes the classes off a leaving node, and reports whether the runtime
// may go: the labels were already gone, so no pod can arrive, and none is left.
func (p *planner) withdraw(n *node) bool {
	n.state.Leaving = true
	p.publish(n, false)
	for key := range n.Labels {
		if strings.HasPrefix(key, v1beta1.LabelPrefixClass) {
			n.set(Removing, v1beta1.ReasonRemoving, "closing it to new pods")
			return false
		}
	}
	return n.abandoned || p.unused(n, n.handlers())
}

// dropReport removes the node's report, and the labels that followed from it.
func (p *planner) dropReport(n *node) {
	// Only the report knows which done label was set, so that goes first.
	p.publish(n, false)
	n.report = nil
	p.publish(n, false)
}

// release leaves nothing of ours on the Node object, and takes the node out of the plan.
func (p *planner) release(n *node) {
	p.dropReport(n)
	n.dropLabels(v1beta1.LabelOwner, v1beta1.LabelTask)
	if p.adopting {
		n.dropLabels(kataDeployLabel)
		n.dropLabels(archivedNodeLabels...)
	}
	n.state = Node{}
}

// cleaned reports whether the node's remove task is done.
func (n *node) cleaned() bool {
	return n.outcome.Result != nil && n.outcome.Result.Action == result.Remove && n.outcome.Result.OK
}
