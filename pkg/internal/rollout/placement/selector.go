package placement

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

// Select works out which nodes a CcRuntime is for.
func Select(cr *v1beta1.CcRuntime, cluster *fleet.Cluster) fleet.Selector {
	selector := selectorOf(cr, cluster)
	selector.BesideSandboxedContainers = mayShareSandboxedNodes(cr) || fleet.TakesOver(cr, cluster)
	return selector
}

// mayShareSandboxedNodes is false for a selector that was written when it left those nodes out.
// Upgrading the operator would otherwise reboot them.
func mayShareSandboxedNodes(cr *v1beta1.CcRuntime) bool {
	recorded := cr.Status.Selection
	if recorded == nil {
		return cr.Status.InstallMethod == ""
	}
	return recorded.BesideSandboxedContainers || recorded.Basis != SelectorDigest(cr)
}

func selectorOf(cr *v1beta1.CcRuntime, cluster *fleet.Cluster) fleet.Selector {
	if given := cr.Spec.CcNodeSelector; given != nil {
		return givenSelector(given)
	}
	if name := cr.Spec.OpenShift.Pool; name != "" {
		return poolSelector(name, ReadPools(cluster.Pools, names.Pool(cr.Name)))
	}
	if defaultSelection(cr, cluster) == v1beta1.SelectWorkers {
		return fleet.Selector{
			Default: v1beta1.SelectWorkers,
			Matches: func(n *fleet.Node) bool { return isWorker(n) && n.IsLinux() },
			Terms:   nodepod.Require(nodepod.LinuxNodes(), nodepod.Exists(names.WorkerLabel), nodepod.Exists(names.LegacyWorkerLabel)),
		}
	}
	terms := nodepod.LinuxNodes()
	for _, n := range cluster.Nodes {
		if hasControlPlaneTaint(n) {
			terms[0].MatchFields = append(terms[0].MatchFields, nodepod.NotIn(metav1.ObjectNameField, n.Name))
		}
	}
	return fleet.Selector{Default: v1beta1.SelectUntainted, Matches: func(n *fleet.Node) bool { return n.IsLinux() && !hasControlPlaneTaint(n) }, Terms: terms}
}

func isWorker(n *fleet.Node) bool {
	return n.HasLabel(names.WorkerLabel) || n.HasLabel(names.LegacyWorkerLabel)
}

// defaultSelection is what an absent selector means. It is decided once, so that
// no node gains or loses the runtime because another gains or loses a label.
func defaultSelection(cr *v1beta1.CcRuntime, cluster *fleet.Cluster) v1beta1.DefaultSelection {
	recorded := cr.Status.Selection
	if recorded != nil && recorded.Default != "" {
		return recorded.Default
	}
	// With no status, as after a restore, the installed nodes show what was decided.
	owner := names.Owner(cr.Name)
	installedNonWorker := func(n *fleet.Node) bool {
		return !isWorker(n) && n.Labels[v1beta1.LabelOwner] == owner && n.HasClassLabel()
	}
	if recorded == nil && slices.ContainsFunc(cluster.Nodes, installedNonWorker) {
		return v1beta1.SelectUntainted
	}
	if cluster.HasMCO() || slices.ContainsFunc(cluster.Nodes, isWorker) {
		return v1beta1.SelectWorkers
	}
	return v1beta1.SelectUntainted
}

func givenSelector(given *metav1.LabelSelector) fleet.Selector {
	parsed := parseSelector(given)
	terms := nodepod.LinuxNodes()
	for _, key := range slices.Sorted(maps.Keys(given.MatchLabels)) {
		terms = nodepod.Require(terms, nodepod.In(key, given.MatchLabels[key]))
	}
	for _, expression := range given.MatchExpressions {
		terms = nodepod.Require(terms, corev1.NodeSelectorRequirement{
			Key: expression.Key, Operator: corev1.NodeSelectorOperator(expression.Operator), Values: expression.Values,
		})
	}
	return fleet.Selector{Matches: func(n *fleet.Node) bool { return parsed.Matches(labels.Set(n.Labels)) }, Terms: terms}
}

// poolSelector selects every node that the named pool's role reaches.
func poolSelector(name string, all Pools) fleet.Selector {
	named := all.Named(name)
	if named == nil {
		return fleet.Selector{Matches: func(*fleet.Node) bool { return false }, Terms: nodepod.LinuxNodes()}
	}
	role := named.role()
	var terms []corev1.NodeSelectorTerm
	for _, candidate := range all.Others {
		if candidate.Takes(role) && candidate.Spec.NodeSelector != nil {
			terms = append(terms, givenSelector(candidate.Spec.NodeSelector).Terms...)
		}
	}
	return fleet.Selector{Matches: func(n *fleet.Node) bool {
		home, _ := all.home(n)
		return home.Takes(role)
	}, Terms: terms}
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

func hasControlPlaneTaint(n *fleet.Node) bool {
	return slices.ContainsFunc(n.Taints, func(taint corev1.Taint) bool {
		return taint.Effect != corev1.TaintEffectPreferNoSchedule &&
			(taint.Key == names.NodeRolePrefix+"control-plane" || taint.Key == names.NodeRolePrefix+names.Master)
	})
}
