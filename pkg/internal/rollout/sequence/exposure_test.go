package sequence

import (
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/standin/kubelet"
	"github.com/ccruntime/ccruntime/test/standin/memory"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

// exposure follows which revisions the nodes have, and which of them a pod has proved.
type exposure struct {
	// proved holds the revisions on which a canary has run, or that were there at the start.
	proved map[string]bool
	// has holds each node's revision as it was before the last move.
	has map[string]string
	// changed holds the nodes that have been given another revision since the counts started.
	changed map[string]bool
	// excused holds the nodes that have been unselected since the rollouts last ended. They prove nothing, so another takes their place.
	excused map[string]bool
	// canariesBlocked is set by a test that keeps canaries from running to their end.
	canariesBlocked bool
}

func newExposure(world *memory.Cluster) exposure {
	e := exposure{proved: map[string]bool{}, has: map[string]string{}, changed: map[string]bool{}, excused: map[string]bool{}}
	for _, node := range memory.All[*corev1.Node](world) {
		e.has[node.Name] = revisionOn(world.Host(node.Name))
		e.proved[e.has[node.Name]] = true
	}
	delete(e.proved, "")
	return e
}

// revisionOn is the one that a host has been given, whether or not it could install it.
func revisionOn(host *memory.Host) string {
	if carried := nodehost.RevisionOf(host.NodeSpec); carried != "" {
		return carried
	}
	return host.Model.Revision()
}

func (v *invariants) checkExposure() {
	e, cr := &v.exposure, memory.Find[*v1beta1.CcRuntime](v.world, "kata")
	for _, pod := range memory.All[*corev1.Pod](v.world) {
		if host := v.world.Host(pod.Spec.NodeName); host != nil && pod.Labels[v1beta1.LabelTask] == "canary" && host.Runs[pod.UID].State == memory.Working {
			e.proved[host.Model.RevisionRunBy(host.Runs[pod.UID].Handler)] = true
		}
	}
	before := e.has
	e.has = map[string]string{}
	for _, node := range memory.All[*corev1.Node](v.world) {
		e.has[node.Name] = revisionOn(v.world.Host(node.Name))
		e.changed[node.Name] = e.changed[node.Name] || e.has[node.Name] != before[node.Name]
		e.excused[node.Name] = e.excused[node.Name] || cr == nil || cr.DeletionTimestamp != nil || !selects(cr, node.Labels)
	}
	if cr == nil || isCustom(cr) || e.canariesBlocked {
		return
	}
	for _, node := range memory.All[*corev1.Node](v.world) {
		revision := e.has[node.Name]
		if revision == "" || revision == before[node.Name] || e.proved[revision] || e.excused[node.Name] || !v.isPacedByUs(cr, node) {
			continue
		}
		others := slices.DeleteFunc(slices.Sorted(maps.Keys(e.has)), func(other string) bool {
			return other == node.Name || e.has[other] != revision || e.excused[other]
		})
		if len(others) > 0 {
			v.violate(unprovedSpread, "%s follows %v", node.Name, others)
		}
	}
}

// isPacedByUs is false for a shared pool, and for a first install that reboots nothing.
func (v *invariants) isPacedByUs(cr *v1beta1.CcRuntime, node *corev1.Node) bool {
	if v.world.HasMCO() {
		return v.world.PoolOf(node) == ourPool && node.Labels[v1beta1.LabelOwner] == cr.Name
	}
	return slices.ContainsFunc(cr.Status.History, func(r v1beta1.RevisionStatus) bool { return r.Outcome == v1beta1.OutcomeGood })
}

// opens reports whether a write to a node lets pods use one of its labels: by adding it, or by lifting the startup taint.
func opens(write memory.Write, label string) bool {
	before, after := write.Before.(*corev1.Node), write.After.(*corev1.Node)
	return before.Labels[label] == "" || (isShielded(before) && !isShielded(after))
}

// checkNewLabels sees that a class goes on a node only where its shim works.
func (v *invariants) checkNewLabels(writes []memory.Write) {
	for _, write := range writes {
		node, isNode := write.After.(*corev1.Node)
		for _, class := range []string{qemu, clh, tdx} {
			key := v1beta1.LabelPrefixClass + class
			if isNode && node.Labels[key] == "true" && opens(write, key) && !v.exposure.canariesBlocked &&
				v.world.Host(node.Name).Model.ShimError(class) != "" && node.Labels[v1beta1.LabelTask] == write.Before.GetLabels()[v1beta1.LabelTask] {
				v.violate(labelWithoutPod, "%s for %s", node.Name, class)
			}
		}
	}
}

// assumeEvidence takes the classes that a restored node has as proved, since a saved cluster does not say how they were.
func assumeEvidence(world *memory.Cluster) {
	for _, node := range memory.All[*corev1.Node](world) {
		host := world.Host(node.Name)
		for _, class := range host.Handlers() {
			host.Evidence.Assume(class)
		}
	}
}

// checkEvidence sees that a class goes on a node only after a result has called it ready, and a pod of it has started there.
func (v *invariants) checkEvidence(writes []memory.Write) {
	for _, write := range writes {
		node, isNode := write.After.(*corev1.Node)
		if !isNode {
			continue
		}
		for key := range node.Labels {
			class, isClass := strings.CutPrefix(key, v1beta1.LabelPrefixClass)
			if !isClass || !opens(write, key) {
				continue
			}
			if err := v.world.Host(node.Name).Evidence.Check(class, !v.exposure.canariesBlocked); err != nil {
				v.violate(kubelet.LabelUnverified, "%s: %v", node.Name, err)
			}
		}
	}
}

// excuseIgnoredCanaries counts a canary as tried if a test has moved the clock on, and not let the kubelet pick it up.
func (v *invariants) excuseIgnoredCanaries() {
	for _, pod := range memory.All[*corev1.Pod](v.world) {
		host := v.world.Host(pod.Spec.NodeName)
		if host == nil || pod.Labels[v1beta1.LabelTask] != "canary" {
			continue
		}
		isIgnored := host.Runs[pod.UID].State == "" && v.world.Now().Sub(pod.CreationTimestamp.Time) > time.Minute
		if class := memory.Find[*nodev1.RuntimeClass](v.world, *pod.Spec.RuntimeClassName); isIgnored && class != nil {
			host.Evidence.NoteTried(class.Handler)
		}
	}
}
