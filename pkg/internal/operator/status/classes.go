package status

import (
	"cmp"
	"maps"
	"slices"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

func countClasses(plan rollout.Plan) (classes []v1beta1.ClassStatus) {
	for _, class := range plan.Resolved.Classes {
		classes = append(classes, countClass(plan.Nodes, class.Name))
	}
	return classes
}

func countClass(nodes []fleet.Status, class string) v1beta1.ClassStatus {
	count := v1beta1.ClassStatus{Name: class}
	// The admin has usually meant to leave a node out of a selector, so any other cause is told first.
	var fault, notSelected string
	for i := range nodes {
		n := &nodes[i]
		if n.TakesPods(class) {
			count.Ready++
			if n.ProofOf(class).Verdict != result.Proved {
				count.NotProved++
			}
			continue
		}
		why := n.WhyUnavailable(class)
		if why == nil {
			continue
		}
		count.Unavailable++
		cause := n.Name + ": " + why.Reason + ": " + why.Message
		if why.Reason == fleet.ReasonNotSelected {
			notSelected = cmp.Or(notSelected, cause)
		} else {
			fault = cmp.Or(fault, cause)
		}
	}
	count.Message = Clip(cmp.Or(fault, notSelected), maxText/2)
	return count
}

// blockedCanaries are the nodes that offer a class although its canary could not be tried there, and the cause on each.
type blockedCanaries struct{ nodes, causes []string }

func blockedCanariesByClass(nodes []fleet.Status) map[string]blockedCanaries {
	byClass := map[string]blockedCanaries{}
	for i := range nodes {
		n := &nodes[i]
		for _, class := range n.Classes {
			if proof := n.ProofOf(class); proof.Verdict == result.NotProved && n.TakesPods(class) {
				found := byClass[class]
				byClass[class] = blockedCanaries{append(found.nodes, n.Name), append(found.causes, proof.Message)}
			}
		}
	}
	return byClass
}

// CanaryWarnings tells, for each class, of the nodes that offer it although no canary could be tried there.
func CanaryWarnings(nodes []fleet.Status) (warnings []string) {
	blocked := blockedCanariesByClass(nodes)
	for _, class := range slices.Sorted(maps.Keys(blocked)) {
		warnings = append(warnings, class+" is available but not proved (untested) on "+nodesWithCauses(blocked[class].nodes, blocked[class].causes)+
			". It is tried again later. Until a canary starts on some node, nodes are updated one at a time, unless spec.rollout.canary.disabled is set")
	}
	return warnings
}

// nodesWithCauses names the first few nodes. If their causes differ, each node gets its own.
func nodesWithCauses(nodes, causes []string) string {
	const shown = 3
	causes = causes[:min(shown, len(causes))]
	if !slices.ContainsFunc(causes, func(cause string) bool { return cause != causes[0] }) {
		return phrase.First(shown, nodes) + ": " + causes[0]
	}
	text := phrase.First(shown, nodes)
	for i, cause := range causes {
		text += ". On " + nodes[i] + ": " + cause
	}
	return text
}
