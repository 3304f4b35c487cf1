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
		count := v1beta1.ClassStatus{Name: class.Name}
		for i := range plan.Nodes {
			n := &plan.Nodes[i]
			if slices.Contains(n.Classes, class.Name) {
				if count.Ready++; proofOf(n, class.Name).Verdict == result.NotProved {
					count.NotProved++
				}
			} else if reason, message := whyUnavailable(n, class.Name); reason != "" {
				if count.Unavailable++; count.Message == "" {
					count.Message = Clip(n.Name+": "+reason+": "+message, maxText/2)
				}
			}
		}
		classes = append(classes, count)
	}
	return classes
}

func proofOf(n *fleet.Status, class string) result.Proof {
	if n.Report == nil || n.Report.Proofs == nil {
		return result.Proof{}
	}
	return n.Report.Proofs.Of(class)
}

// whyUnavailable returns no reason unless the node has tried the class, and cannot serve it.
func whyUnavailable(n *fleet.Status, class string) (reason, message string) {
	if n.Report == nil || n.Leaving {
		return "", ""
	}
	for _, withheld := range n.Withheld {
		if withheld.Name == class {
			return withheld.Reason, withheld.Message
		}
	}
	for i := range n.Report.Classes {
		if c := &n.Report.Classes[i]; c.Name == class && !c.Ready {
			return cmp.Or(string(c.Reason), "Unavailable"), c.Message
		}
	}
	if proof := proofOf(n, class); proof.Verdict == result.Disproved {
		return v1beta1.ReasonCanaryFailed, proof.Message
	}
	return "", ""
}

// CanaryWarnings tells, for each class, of the nodes that offer it although no canary could be tried there.
func CanaryWarnings(nodes []fleet.Status) (warnings []string) {
	unproved, causes := map[string][]string{}, map[string][]string{}
	for i := range nodes {
		for _, class := range nodes[i].Classes {
			if proof := proofOf(&nodes[i], class); proof.Verdict == result.NotProved {
				unproved[class], causes[class] = append(unproved[class], nodes[i].Name), append(causes[class], proof.Message)
			}
		}
	}
	for _, class := range slices.Sorted(maps.Keys(unproved)) {
		warnings = append(warnings, class+" is available but not proved (untested) on "+nodesWithCauses(unproved[class], causes[class])+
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
