package view

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

// mostStoryEvents is how many of each kind of Event a story keeps, from the newest.
const mostStoryEvents = 10

// NodeStory is the answer of `status --node`.
type NodeStory struct {
	Node string `json:"node"`
	// Ready is the kubelet's condition, and ReadyMessage its own words for that.
	Ready        corev1.ConditionStatus `json:"ready"`
	ReadyMessage string                 `json:"readyMessage,omitempty"`
	Taints       []string               `json:"taints,omitempty"`
	// CcRuntimes are those that select the node, or have something on it.
	CcRuntimes []RuntimeOnNode `json:"ccRuntimes"`
	// KubeletErrors are about our own pods, and about anyone's failed sandboxes. Events are on the Node: ours, and any warning. Both are oldest first.
	KubeletErrors []StoryEvent `json:"kubeletErrors"`
	Events        []StoryEvent `json:"events"`
}

// RuntimeOnNode is what one CcRuntime has on a node.
type RuntimeOnNode struct {
	Name      string        `json:"name"`
	Status    NodeStatus    `json:"status"`
	Revisions NodeRevisions `json:"revisions"`
	Classes   []ClassOnNode `json:"classes"`
	// LastResult is the installer's.
	LastResult *result.Result `json:"lastResult,omitempty"`
}

// NodeRevisions names the revisions that concern a node. Each may be empty.
type NodeRevisions struct {
	Running  string `json:"running,omitempty"`
	Payload  string `json:"payload,omitempty"`
	Staged   string `json:"staged,omitempty"`
	Previous string `json:"previous,omitempty"`
	Wanted   string `json:"wanted,omitempty"`
}

// ClassOnNode is one class, or one that is staged, with what its last canary has shown.
type ClassOnNode struct {
	Name      string         `json:"name"`
	TakesPods bool           `json:"takesPods"`
	Canary    result.Verdict `json:"canary,omitempty"`
	TriedAt   *metav1.Time   `json:"triedAt,omitempty"`
	// Fetch is the verdict on attestation.canaryResource.
	Fetch   result.Verdict `json:"fetch,omitempty"`
	Message string         `json:"message,omitempty"`
}

// StoryEvent is an Event, cut down.
type StoryEvent struct {
	At      metav1.Time `json:"at"`
	Count   int32       `json:"count"`
	Pod     string      `json:"pod,omitempty"`
	Reason  string      `json:"reason"`
	Message string      `json:"message"`
}

// NewNodeStory takes the kubelet's warnings about pods on any node, and the Events on this Node.
func NewNodeStory(node *corev1.Node, aboutPods, aboutNode []corev1.Event) NodeStory {
	story := NodeStory{Node: node.Name, Ready: corev1.ConditionUnknown, CcRuntimes: []RuntimeOnNode{}}
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			story.Ready, story.ReadyMessage = condition.Status, condition.Message
		}
	}
	for _, taint := range node.Spec.Taints {
		story.Taints = append(story.Taints, taint.ToString())
	}
	story.KubeletErrors = newestEvents(aboutPods, func(e *corev1.Event) bool { return e.Source.Host == node.Name })
	story.Events = newestEvents(aboutNode, func(e *corev1.Event) bool {
		return e.Type == corev1.EventTypeWarning || e.ReportingController == names.ManagedByCcRuntime
	})
	return story
}

func newestEvents(events []corev1.Event, belongs func(*corev1.Event) bool) []StoryEvent {
	told := []StoryEvent{}
	for i := range events {
		event := &events[i]
		next := StoryEvent{At: event.LastTimestamp, Count: max(event.Count, 1), Reason: event.Reason, Message: event.Message}
		if next.At.IsZero() {
			next.At = metav1.Time(event.EventTime)
		}
		if event.InvolvedObject.Kind == "Pod" {
			next.Pod = event.Namespace + "/" + event.InvolvedObject.Name
		}
		if belongs(event) && !slices.Contains(told, next) {
			told = append(told, next)
		}
	}
	slices.SortStableFunc(told, func(a, b StoryEvent) int { return a.At.Compare(b.At.Time) })
	return told[max(0, len(told)-mostStoryEvents):]
}

// Add tells what a CcRuntime has on the node, if anything.
func (s *NodeStory) Add(cr *v1beta1.CcRuntime, plan rollout.Plan, node *fleet.Node) {
	status := plan.Node(node.Name)
	if stored := node.Stored.Report; plan.Frozen && stored != nil && stored.Owner == names.Owner(cr.Name) {
		status = &fleet.Status{Name: node.Name, Report: stored, Classes: node.ClassLabels()}
		status.Condition = fleet.Blocked.With(*cmp.Or(plan.Problem, plan.Waiting))
	}
	if status == nil {
		return
	}
	on := RuntimeOnNode{Name: cr.Name, Status: newNodeStatus(*status), Classes: []ClassOnNode{}}
	on.Revisions.Wanted = cmp.Or(plan.Revision, cr.Status.Revision)
	if report := status.Report; report != nil {
		on.LastResult = &report.Result
		on.Revisions.Running, on.Revisions.Payload, on.Revisions.Previous = report.Proofs.Revision, report.Payload, report.Proofs.Before.Revision
		for _, class := range report.Classes {
			next := classOnNode(class, report.Proofs.Of(class.Name))
			next.TakesPods = status.TakesPods(class.Name)
			if why := status.WhyUnavailable(class.Name); why != nil {
				next.Message = why.Message
			}
			on.Classes = append(on.Classes, next)
		}
	}
	if staged := status.Staged; staged != nil {
		on.Revisions.Staged = staged.Revision
		for _, class := range staged.Classes {
			next := classOnNode(class, staged.Proofs.Of(class.Name))
			next.Name, next.TakesPods = class.Name+nodespec.NextSuffix, class.Ready && status.TakesPods(class.Name)
			on.Classes = append(on.Classes, next)
		}
	}
	s.CcRuntimes = append(s.CcRuntimes, on)
}

func classOnNode(class result.Class, proof result.Proof) ClassOnNode {
	on := ClassOnNode{Name: class.Name, Canary: proof.Verdict, Fetch: proof.Fetch.Verdict, Message: cmp.Or(class.Message, proof.Message, proof.Fetch.Message)}
	if proof.At != 0 {
		on.TriedAt = new(metav1.NewTime(time.Unix(proof.At, 0)))
	}
	return on
}
