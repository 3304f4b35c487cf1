package rollout

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/klog/v2"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

// node is a Node as observed, with the edits and the state that the pass gives it.
type node struct {
	*corev1.Node
	selected, owned, online, abandoned bool
	// readinessSince is when the node last went online or offline.
	readinessSince time.Time
	// task, report and outcome are empty unless the node is ours.
	task    string
	report  *result.Report
	pod     *corev1.Pod
	outcome nodepod.Outcome

	state  Node
	edited *corev1.Node
}

func (p *planner) readNodes() []*node {
	reports := map[string]*result.Report{}
	store := make([]node, len(p.cluster.Nodes))
	nodes := make([]*node, len(store))
	for i := range store {
		n := &store[i]
		nodes[i], n.Node = n, &p.cluster.Nodes[i]
		n.selected = p.selector.matches(n.Node)
		n.abandoned = p.abandons(n.Name)
		for _, condition := range n.Status.Conditions {
			if condition.Type == corev1.NodeReady {
				n.online, n.readinessSince = condition.Status == corev1.ConditionTrue, condition.LastTransitionTime.Time
			}
		}
		annotation, owner := n.Annotations[v1beta1.AnnotationReport], n.Labels[v1beta1.LabelOwner]
		report, seen := reports[annotation]
		if !seen {
			if decoded, ok := result.DecodeReport(annotation); ok {
				report = &decoded
			}
			reports[annotation] = report
		}
		// The report names its owner too, so that a node stays ours if someone removes the label.
		if n.owned = owner == p.owner || (owner == "" && report != nil && report.Owner == p.owner); n.owned {
			n.task, n.report = n.Labels[v1beta1.LabelTask], report
			n.pod = p.pods.live(n.Name, nodepod.DaemonSetName(p.owner, n.task))
			n.outcome = p.pods.read(n.pod, n)
		}
	}
	return nodes
}

func (n *node) set(phase Phase, reason, format string, args ...any) {
	n.state.Phase, n.state.Reason, n.state.Message = phase, reason, format
	if len(args) > 0 {
		n.state.Message = fmt.Sprintf(format, args...)
	}
}

func (n *node) tell(phase Phase, what Notice) { n.state.Phase, n.state.Notice = phase, what }

// busy is the phase of a node on which work goes on.
func (n *node) busy() Phase {
	if n.state.Leaving {
		return Removing
	}
	return InProgress
}

func (n *node) finalState() Node {
	state := n.state
	state.Name, state.Report = n.Name, n.report
	return state
}

// setOffline leaves the way out to adviseOffline, which knows all such nodes.
func (n *node) setOffline(phase Phase, when string) {
	n.set(phase, v1beta1.ReasonNodeOffline, "not Ready%s", when)
}

// adviseOffline says how to stop waiting for the offline nodes.
func (p *planner) adviseOffline() {
	const mostNamed = 10
	var offline []*node
	listed := strings.FieldsFunc(p.cr.Annotations[v1beta1.AnnotationAbandon], func(r rune) bool { return r == ',' || r == ' ' })
	// The annotation is anyone's text, and the advice is pasted into a shell.
	listed = slices.DeleteFunc(listed, func(name string) bool { return len(validation.IsDNS1123Subdomain(name)) > 0 })
	for _, n := range p.nodes {
		if n.state.Reason == v1beta1.ReasonNodeOffline {
			offline, listed = append(offline, n), append(listed, n.Name)
		}
	}
	if len(listed) > mostNamed {
		listed = []string{"NODE", "NODE"}
	}
	advice := "; bring it back, delete the Node, or give up on it with " + p.annotateCommand(v1beta1.AnnotationAbandon, strings.Join(listed, ","))
	for _, n := range offline {
		n.state.Message += advice
	}
}

// awayFor reports whether an offline node is known to have been so for a time.
func (p *planner) awayFor(n *node, limit time.Duration) bool {
	return !n.readinessSince.IsZero() && p.elapsed(n.readinessSince.Add(limit))
}

func (n *node) carriesLabel(key, value string) bool {
	got, ok := n.Labels[key]
	return ok && got == value
}

// current is the node with the edits made so far.
func (n *node) current() *corev1.Node {
	if n.edited != nil {
		return n.edited
	}
	return n.Node
}

func (n *node) edit() *corev1.Node {
	if n.edited == nil {
		n.edited = n.DeepCopy()
	}
	return n.edited
}

func (n *node) setLabel(key, value string) {
	if got, ok := n.current().Labels[key]; !ok || got != value {
		setLabel(n.edit(), key, value)
	}
}

func (n *node) dropLabels(keys ...string) {
	for _, key := range keys {
		if hasLabel(n.current(), key) {
			delete(n.edit().Labels, key)
		}
	}
}

// setLabelsUnder makes wanted the node's only labels with the prefix.
func (n *node) setLabelsUnder(prefix string, wanted map[string]string) {
	for key := range n.Labels {
		if name, ours := strings.CutPrefix(key, prefix); ours && wanted[name] == "" {
			n.dropLabels(key)
		}
	}
	for name, value := range wanted {
		n.setLabel(prefix+name, value)
	}
}

func (n *node) liftTaints(keys []string) {
	listed := func(taint corev1.Taint) bool { return slices.Contains(keys, taint.Key) }
	if slices.ContainsFunc(n.Spec.Taints, listed) {
		n.edit().Spec.Taints = slices.DeleteFunc(n.edit().Spec.Taints, listed)
	}
}

func (n *node) patch() (Step, bool) {
	if n.edited == nil || (maps.Equal(n.Labels, n.edited.Labels) && maps.Equal(n.Annotations, n.edited.Annotations) &&
		len(n.Spec.Taints) == len(n.edited.Spec.Taints)) {
		return Step{}, false
	}
	return Step{n.Node, n.edited}, true
}

// ineligible says why our installer must stay off a selected node, whichever the carrier.
func (p *planner) ineligible(n *node) *Notice {
	if !isLinux(n.Node) {
		return notice(v1beta1.ReasonUnsupportedPlatform, "runs Windows; leave it out of spec.ccNodeSelector")
	}
	if architecture := n.Labels[corev1.LabelArchStable]; architecture != "" && !p.runsOn(architecture) {
		return notice(v1beta1.ReasonUnsupportedPlatform,
			"none of the classes exists for %s; add one that does, or leave the node out of spec.ccNodeSelector", architecture)
	}
	if n.owned {
		return nil
	}
	if other := n.Labels[v1beta1.LabelOwner]; other != "" {
		return notice(v1beta1.ReasonConflict, "belongs to CcRuntime %s; take it out of one of the two selectors", other)
	}
	if hasLabel(n.Node, sandboxedContainersRole) {
		return notice(v1beta1.ReasonConflict,
			"is in the kata-oc pool of OpenShift sandboxed containers; take it out of the KataConfig or out of spec.ccNodeSelector")
	}
	if n.carriesLabel(kataDeployLabel, "true") && !p.adopting {
		return notice(v1beta1.ReasonConflict,
			"has the label %s, so another installer such as kata-deploy put Kata there; uninstall that, or stop it and take over its files with %s",
			kataDeployLabel, p.annotateCommand(v1beta1.AnnotationAdopt, "true"))
	}
	return nil
}

func (p *planner) runsOn(architecture string) bool {
	for _, class := range p.resolved.Classes {
		if kata.Lookup(class.Name).RunsOn(architecture) {
			return true
		}
	}
	return false
}

// untolerated names a taint that keeps DaemonSet pods off the node. Kubernetes'
// own taints come and go, and DaemonSets tolerate them.
func (p *planner) untolerated(n *node) *Notice {
	for _, taint := range n.Spec.Taints {
		if taint.Effect == corev1.TaintEffectPreferNoSchedule || strings.HasPrefix(taint.Key, "node.kubernetes.io/") ||
			slices.Contains(p.cr.Spec.StartupTaints, taint.Key) {
			continue
		}
		if !slices.ContainsFunc(p.cr.Spec.CcTolerations, func(t corev1.Toleration) bool { return t.ToleratesTaint(klog.Background(), &taint, false) }) {
			return notice(v1beta1.ReasonUntoleratedTaint,
				"has the taint %s; add it to spec.ccTolerations or spec.startupTaints, or leave the node out of spec.ccNodeSelector", taint.ToString())
		}
	}
	return nil
}

// unused reports whether it is sure that no pod on the node uses one of the
// handlers. If not, the node's state names the pods.
func (p *planner) unused(n *node, handlers []string) bool {
	if len(handlers) == 0 {
		return true
	}
	p.plan.NeedsClassPods = true
	if p.cluster.ClassPods == nil {
		n.set(n.busy(), v1beta1.ReasonRemoving, "looking for pods that use its classes")
		return false
	}
	var users []string
	for _, pod := range p.cluster.ClassPods[n.Name] {
		handler := pod.Class
		if class := p.runtimeClass(pod.Class); class != nil {
			handler = class.Handler
		}
		if slices.Contains(handlers, handler) {
			users = append(users, pod.Namespace+"/"+pod.Name+" ("+pod.Class+")")
		}
	}
	if len(users) > 0 {
		slices.Sort(users)
		n.set(Blocked, v1beta1.ReasonPodsInUse, "still runs %s; delete or move them, and the work goes on by itself", phrase.Some(users))
	}
	return len(users) == 0
}
