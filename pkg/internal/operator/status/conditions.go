package status

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

const (
	maxMessage = 4000
	// maxGroups is how many different node states a message tells of.
	maxGroups = 3
)

// Verdict sums up a plan. State is the condition that holds: Ready, Reconciling or Stalled.
type Verdict struct {
	State string
	fleet.Notice
}

// Judge says where a rollout stands. It is stalled once only a person can move
// it on, or as soon as a node fails.
func Judge(plan rollout.Plan) Verdict {
	if plan.Problem != nil {
		return Verdict{v1beta1.ConditionStalled, *plan.Problem}
	}
	groups := groupNodes(plan.Nodes)
	if len(groups) == 0 && plan.Waiting != nil {
		return Verdict{v1beta1.ConditionReconciling, *plan.Waiting}
	}
	if len(plan.Nodes) == 0 && plan.IsScaledToZero {
		return Verdict{v1beta1.ConditionReady, fleet.Notice{
			Reason: v1beta1.ReasonScaledToZero, Message: "no node is selected now. Pods may ask for the classes, and each node that joins is served",
		}}
	}
	if len(plan.Nodes) == 0 {
		return Verdict{v1beta1.ConditionStalled, fleet.Notice{
			Reason: v1beta1.ReasonNoMatchingNodes,
			Message: "every selected node is listed in the annotation " + fleet.AbandonRequest.Annotation +
				" or in " + fleet.AbandonRequest.Field + "; remove it",
		}}
	}
	if len(groups) == 0 {
		return Verdict{v1beta1.ConditionReady, fleet.Notice{Reason: v1beta1.ReasonInstalled, Message: installedMessage(plan)}}
	}

	state := v1beta1.ConditionReconciling
	if groups[0].example.Phase().NeedsPerson() {
		state = v1beta1.ConditionStalled
	}
	reason := groups[0].example.Reason
	// Whatever goes on, what needs a person is told first.
	slices.SortStableFunc(groups, func(a, b group) int { return cmp.Compare(a.tellingOrder(), b.tellingOrder()) })
	parts := []string{progress(plan.Nodes)}
	for _, g := range groups[:min(len(groups), maxGroups)] {
		parts = append(parts, phrase.Some(g.names)+": "+strings.TrimSuffix(Clip(g.example.Message, maxText), "."))
	}
	if len(groups) > maxGroups {
		parts = append(parts, "`ccruntime status` shows every node")
	}
	return Verdict{state, fleet.Notice{Reason: reason, Message: strings.Join(parts, ". ")}}
}

// group is the nodes that are in one state.
type group struct {
	example fleet.Status
	names   []string
}

// urgency orders groups by which decides the verdict.
func (g group) urgency() int {
	switch {
	case g.example.Phase() == fleet.PhaseFailed:
		return 0
	case g.example.Phase() == fleet.PhaseBlocked:
		return 2
	case g.example.Phase() == fleet.PhaseOffline:
		return 3
	case g.example.Reason == v1beta1.ReasonWaitingForWindow, g.example.Reason == v1beta1.ReasonRemovalDelayed:
		return 4
	case g.example.Reason == v1beta1.ReasonWaiting:
		return 5
	default:
		return 1
	}
}

func (g group) tellingOrder() int {
	if g.example.Phase().NeedsPerson() {
		return 0
	}
	return 1
}

func groupNodes(nodes []fleet.Status) []group {
	var groups []group
	index := map[fleet.Notice]int{}
	for _, n := range nodes {
		if n.Phase() == fleet.PhaseInstalled {
			continue
		}
		i, seen := index[n.Notice]
		if !seen {
			i, index[n.Notice] = len(groups), len(groups)
			groups = append(groups, group{example: n})
		}
		groups[i].names = append(groups[i].names, n.Name)
	}
	// By reason before node, so that the reason does not flit as nodes take their turns.
	slices.SortStableFunc(groups, func(a, b group) int {
		return cmp.Or(cmp.Compare(a.urgency(), b.urgency()), cmp.Compare(a.example.Reason, b.example.Reason))
	})
	return groups
}

func progress(nodes []fleet.Status) string {
	installed, leaving := 0, 0
	for _, n := range nodes {
		if n.Leaving {
			leaving++
		} else if n.Phase() == fleet.PhaseInstalled {
			installed++
		}
	}
	if leaving == len(nodes) {
		return phrase.Count(leaving, "node") + " left to clean"
	}
	text := fmt.Sprintf("%d of %s installed", installed, phrase.Count(len(nodes)-leaving, "node"))
	if leaving > 0 {
		text += fmt.Sprintf(", %d left to clean", leaving)
	}
	return text
}

func installedMessage(plan rollout.Plan) string {
	var nowhere []string
	for _, class := range countClasses(plan) {
		if class.Ready == 0 {
			nowhere = append(nowhere, class.Name)
		}
	}
	message := progress(plan.Nodes)
	if len(nowhere) > 0 {
		message += ". No node can run " + phrase.Some(nowhere) + "; status.classes says why"
	}
	if unproved := slices.Sorted(maps.Keys(blockedCanariesByClass(plan.Nodes))); len(unproved) > 0 {
		message += ". " + phrase.Some(unproved) + " is not proved on every node; status.warnings says why"
	}
	if value, _ := attested(plan); value == metav1.ConditionFalse {
		message += ". Pods start, but some canaries could not attest; the condition Attested says why"
	}
	if plan.Suspended {
		message += ". spec.suspend is set, so nothing is changed or repaired"
	}
	return message
}

func setConditions(status *v1beta1.CcRuntimeStatus, cr *v1beta1.CcRuntime, plan rollout.Plan, err error, now time.Time) {
	isRefused := plan.Problem != nil && plan.Problem.Reason == v1beta1.ReasonWriteRefused
	isIdle := len(plan.Nodes) == 0 && plan.Problem == nil && plan.Waiting == nil
	var verdict Verdict
	switch {
	case err != nil && !isRefused:
		verdict = Verdict{v1beta1.ConditionReconciling, fleet.Notice{Reason: v1beta1.ReasonAPIError, Message: err.Error() + "; trying again"}}
	case cr.DeletionTimestamp != nil && isIdle:
		verdict = Verdict{v1beta1.ConditionReconciling, fleet.Notice{Reason: v1beta1.ReasonRemoving, Message: "the nodes are clean; deleting what is left"}}
	default:
		verdict = Judge(plan)
	}
	set := func(kind string, value metav1.ConditionStatus, what fleet.Notice) {
		meta.SetStatusCondition(&status.Conditions, metav1.Condition{
			Type: kind, Status: value, Reason: what.Reason, Message: Clip(what.Message, maxMessage),
			ObservedGeneration: cr.Generation, LastTransitionTime: metav1.NewTime(now.Truncate(time.Second)),
		})
	}
	ready := metav1.ConditionFalse
	if verdict.State == v1beta1.ConditionReady {
		ready = metav1.ConditionTrue
	}
	set(v1beta1.ConditionReady, ready, verdict.Notice)
	for _, kind := range []string{v1beta1.ConditionReconciling, v1beta1.ConditionStalled} {
		if kind == verdict.State {
			set(kind, metav1.ConditionTrue, verdict.Notice)
		} else {
			meta.RemoveStatusCondition(&status.Conditions, kind)
		}
	}
	// A pass that could not read the spec knows nothing of it.
	if value, what := attested(plan); value != "" {
		set(v1beta1.ConditionAttested, value, what)
	} else if plan.Resolved.RuntimeName != "" {
		meta.RemoveStatusCondition(&status.Conditions, v1beta1.ConditionAttested)
	}
	setWhile := func(kind string, what *fleet.Notice) {
		if what != nil {
			set(kind, metav1.ConditionTrue, *what)
		} else {
			meta.RemoveStatusCondition(&status.Conditions, kind)
		}
	}
	setWhile(v1beta1.ConditionUpdateAvailable, plan.Update)
	setWhile(v1beta1.ConditionPoolPaused, plan.PoolPause)
}
