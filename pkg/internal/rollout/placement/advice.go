package placement

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

// NoMatchingNodes says how to make the selector match: with the nearest label
// that nodes do have, or by labelling them.
func NoMatchingNodes(f *fleet.Fleet) *fleet.Notice {
	given := f.Runtime.Spec.CcNodeSelector
	if given == nil {
		if name := f.Runtime.Spec.OpenShift.Pool; name != "" {
			return fleet.Noticef(v1beta1.ReasonNoMatchingNodes, "pool %s has no nodes; add some to it, or change spec.openshift.pool", name)
		}
		if f.Selector.Default == v1beta1.SelectWorkers {
			return fleet.Noticef(v1beta1.ReasonNoMatchingNodes,
				"no Linux node is a worker; run `%s label node NODE %s=`, or set spec.ccNodeSelector", f.Client(), names.WorkerLabel)
		}
		return fleet.Noticef(v1beta1.ReasonNoMatchingNodes,
			"no Linux node is a worker or is free of control-plane taints; run `%s label node NODE %s=`, or set spec.ccNodeSelector", f.Client(), names.WorkerLabel)
	}
	message := fmt.Sprintf("spec.ccNodeSelector %q matches no node", parseSelector(given).String())
	wanted := WantedLabels(given)
	if len(wanted) == 0 {
		return fleet.Noticef(v1beta1.ReasonNoMatchingNodes, "%s; change it, or relabel the nodes", message)
	}
	var assignments []string
	for _, key := range slices.Sorted(maps.Keys(wanted)) {
		assignments = append(assignments, key+"="+wanted[key])
	}
	target, advice := "NODE", ". To fix it,"
	if key, value, count := nearestLabel(f.Nodes, wanted); count > 0 {
		target = "-l " + key + "=" + value
		advice = fmt.Sprintf(". The nearest label is %s: %q, on %d of %d. Select on that instead, or", key, value, count, len(f.Nodes))
	}
	return fleet.Noticef(v1beta1.ReasonNoMatchingNodes, "%s%s run `%s label node %s %s --overwrite`", message, advice, f.Client(), target, strings.Join(assignments, " "))
}

// WantedLabels are labels that would meet the positive requirements of a selector, which may be nil.
func WantedLabels(given *metav1.LabelSelector) map[string]string {
	wanted := map[string]string{}
	if given == nil {
		return wanted
	}
	maps.Copy(wanted, given.MatchLabels)
	for _, expression := range given.MatchExpressions {
		if expression.Operator == metav1.LabelSelectorOpExists {
			wanted[expression.Key] = ""
		} else if expression.Operator == metav1.LabelSelectorOpIn && len(expression.Values) > 0 {
			wanted[expression.Key] = expression.Values[0]
		}
	}
	return wanted
}

// nearestLabel finds a label like a wanted one that no node has: the same key
// if there is one, else the same name under another prefix, and of those the most common.
func nearestLabel(nodes []*fleet.Node, wanted map[string]string) (key, value string, count int) {
	baseName := func(key string) string { return strings.ToLower(key[strings.LastIndexByte(key, '/')+1:]) }
	unmet := map[string]bool{}
	for wantedKey, wantedValue := range wanted {
		if !slices.ContainsFunc(nodes, func(n *fleet.Node) bool { return n.HasLabelValue(wantedKey, wantedValue) }) {
			unmet[baseName(wantedKey)] = true
		}
	}
	counts := map[[2]string]int{}
	for _, n := range nodes {
		for k, v := range n.Labels {
			if unmet[baseName(k)] {
				counts[[2]string{k, v}]++
			}
		}
	}
	distance := func(key string) int {
		if _, same := wanted[key]; same {
			return 0
		}
		return 1
	}
	for label, n := range counts {
		if cmp.Or(cmp.Compare(distance(label[0]), distance(key)), cmp.Compare(count, n), cmp.Compare(label[0], key), cmp.Compare(label[1], value)) < 0 {
			key, value, count = label[0], label[1], n
		}
	}
	return key, value, count
}
