package rollout

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/snapshot"
)

// selector is the one evaluation of which nodes a CcRuntime is for.
type selector struct {
	matches func(*corev1.Node) bool
	// terms say the same to a DaemonSet. They may match more nodes, but only for a named pool.
	terms []corev1.NodeSelectorTerm
}

func selectorOf(cr *v1beta1.CcRuntime, cluster *snapshot.Cluster) selector {
	if given := cr.Spec.CcNodeSelector; given != nil {
		return givenSelector(given)
	}
	if name := cr.Spec.OpenShift.Pool; name != "" {
		return poolSelector(name, readPools(cluster.Pools, names.Pool(cr.Name)))
	}
	isWorker := func(n *corev1.Node) bool {
		return hasLabel(n, names.WorkerLabel) || hasLabel(n, names.LegacyWorkerLabel)
	}
	for i := range cluster.Nodes {
		if isWorker(&cluster.Nodes[i]) {
			return selector{
				func(n *corev1.Node) bool { return isWorker(n) && isLinux(n) },
				require(linuxNodes(), exists(names.WorkerLabel), exists(names.LegacyWorkerLabel)),
			}
		}
	}
	terms := linuxNodes()
	for i := range cluster.Nodes {
		if n := &cluster.Nodes[i]; hasControlPlaneTaint(n) {
			terms[0].MatchFields = append(terms[0].MatchFields, notIn(metav1.ObjectNameField, n.Name))
		}
	}
	return selector{func(n *corev1.Node) bool { return isLinux(n) && !hasControlPlaneTaint(n) }, terms}
}

func givenSelector(given *metav1.LabelSelector) selector {
	parsed := parseSelector(given)
	terms := linuxNodes()
	for _, key := range slices.Sorted(maps.Keys(given.MatchLabels)) {
		terms = require(terms, in(key, given.MatchLabels[key]))
	}
	for _, expression := range given.MatchExpressions {
		terms = require(terms, corev1.NodeSelectorRequirement{
			Key: expression.Key, Operator: corev1.NodeSelectorOperator(expression.Operator), Values: expression.Values,
		})
	}
	return selector{func(n *corev1.Node) bool { return parsed.Matches(labels.Set(n.Labels)) }, terms}
}

// poolSelector selects every node that the named pool's role reaches.
func poolSelector(name string, all pools) selector {
	named := all.byName[name]
	if named == nil {
		return selector{matches: func(*corev1.Node) bool { return false }, terms: linuxNodes()}
	}
	role := named.role()
	var terms []corev1.NodeSelectorTerm
	for _, candidate := range all.list {
		if candidate.takes(role) && candidate.Spec.NodeSelector != nil {
			terms = append(terms, givenSelector(candidate.Spec.NodeSelector).terms...)
		}
	}
	return selector{func(n *corev1.Node) bool {
		home, _ := all.home(n)
		return home.takes(role)
	}, terms}
}

// parseSelector matches nothing for a selector that is absent or invalid.
func parseSelector(given *metav1.LabelSelector) labels.Selector {
	parsed, err := metav1.LabelSelectorAsSelector(given)
	if err != nil {
		return labels.Nothing()
	}
	return parsed
}

// selectsWorkerRole reports whether a selector is absent or exactly the worker role.
func selectsWorkerRole(given *metav1.LabelSelector) bool {
	if given == nil {
		return true
	}
	text := parseSelector(given).String()
	return slices.Contains([]string{"", names.WorkerLabel, names.WorkerLabel + "=", names.WorkerLabel + " in ()"}, text)
}

// require narrows terms to the nodes that meet any one of the alternatives.
func require(terms []corev1.NodeSelectorTerm, alternatives ...corev1.NodeSelectorRequirement) []corev1.NodeSelectorTerm {
	var narrowed []corev1.NodeSelectorTerm
	for _, term := range terms {
		for _, alternative := range alternatives {
			next := term
			next.MatchExpressions = append(slices.Clone(term.MatchExpressions), alternative)
			narrowed = append(narrowed, next)
		}
	}
	return narrowed
}

func in(key string, values ...string) corev1.NodeSelectorRequirement {
	return corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: values}
}

func notIn(key string, values ...string) corev1.NodeSelectorRequirement {
	return corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpNotIn, Values: values}
}

func exists(key string) corev1.NodeSelectorRequirement {
	return corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpExists}
}

func linuxNodes() []corev1.NodeSelectorTerm {
	return []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{notIn(corev1.LabelOSStable, string(corev1.Windows))}}}
}

func isLinux(n *corev1.Node) bool { return n.Labels[corev1.LabelOSStable] != string(corev1.Windows) }

func hasLabel(n *corev1.Node, key string) bool {
	_, ok := n.Labels[key]
	return ok
}

func hasControlPlaneTaint(n *corev1.Node) bool {
	return slices.ContainsFunc(n.Spec.Taints, func(taint corev1.Taint) bool {
		return taint.Effect != corev1.TaintEffectPreferNoSchedule &&
			(taint.Key == names.NodeRolePrefix+"control-plane" || taint.Key == names.NodeRolePrefix+names.Master)
	})
}

// noMatchingNodes says how to make the selector match: with the nearest label
// that nodes do have, or by labelling them.
func (p *planner) noMatchingNodes() *Notice {
	given := p.cr.Spec.CcNodeSelector
	if given == nil {
		if name := p.cr.Spec.OpenShift.Pool; name != "" {
			return notice(v1beta1.ReasonNoMatchingNodes, "pool %s has no nodes; add some to it, or change spec.openshift.pool", name)
		}
		return notice(v1beta1.ReasonNoMatchingNodes,
			"no Linux node is a worker or is free of control-plane taints; run `oc label node NODE %s=`, or set spec.ccNodeSelector", names.WorkerLabel)
	}
	message := fmt.Sprintf("spec.ccNodeSelector %q matches no node", parseSelector(given).String())
	wanted := wantedLabels(given)
	if len(wanted) == 0 {
		return notice(v1beta1.ReasonNoMatchingNodes, "%s; change it, or relabel the nodes", message)
	}
	var assignments []string
	for _, key := range slices.Sorted(maps.Keys(wanted)) {
		assignments = append(assignments, key+"="+wanted[key])
	}
	target, advice := "NODE", ". To fix it,"
	if key, value, count := p.nearestLabel(wanted); count > 0 {
		target = "-l " + key + "=" + value
		advice = fmt.Sprintf(". The nearest label is %s: %q, on %d of %d. Select on that instead, or", key, value, count, len(p.nodes))
	}
	return notice(v1beta1.ReasonNoMatchingNodes, "%s%s run `oc label node %s %s --overwrite`", message, advice, target, strings.Join(assignments, " "))
}

// wantedLabels are labels that would meet a selector's positive requirements.
func wantedLabels(given *metav1.LabelSelector) map[string]string {
	wanted := map[string]string{}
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
func (p *planner) nearestLabel(wanted map[string]string) (key, value string, count int) {
	baseName := func(key string) string { return strings.ToLower(key[strings.LastIndexByte(key, '/')+1:]) }
	unmet := map[string]bool{}
	for wantedKey, wantedValue := range wanted {
		if !slices.ContainsFunc(p.nodes, func(n *node) bool { return n.carriesLabel(wantedKey, wantedValue) }) {
			unmet[baseName(wantedKey)] = true
		}
	}
	counts := map[[2]string]int{}
	for _, n := range p.nodes {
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
