package fleet

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
)

// IsStartupTaint reports whether a taint is one that we lift.
func (f *Fleet) IsStartupTaint(taint corev1.Taint) bool {
	return slices.Contains(f.Runtime.Spec.StartupTaints, taint.Key)
}

func keepsPodsOff(taint corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule }

// passingTaint matches the keys by which network and storage drivers, cloud providers
// and autoscalers mark a node that is still coming, or is about to go.
var passingTaint = regexp.MustCompile(`/(agent-not-ready|uninitialized)$|^karpenter\.sh/|^readiness\.k8s\.io/|` +
	`^(startup|status|ignore)-taint\.cluster-autoscaler\.kubernetes\.io/|^ToBeDeletedByClusterAutoscaler$`)

// TaintInTheWay returns nil unless a taint keeps DaemonSet pods off the node.
// On a node that has just joined, any taint may still be lifted by the program that it belongs to.
func (f *Fleet) TaintInTheWay(n *Node) *Condition {
	var waiting *Condition
	for _, taint := range n.Taints {
		if !f.isInTheWay(taint) {
			continue
		}
		wait := Waiting.Because(v1beta1.ReasonWaitingForTaint,
			"waiting for another program to lift the taint "+taint.ToString()+"; if the taint is meant to stay, add it to spec.ccTolerations")
		switch {
		case passingTaint.MatchString(taint.Key):
			waiting = cmp.Or(waiting, &wait)
		case f.hasJustJoined(n):
			waiting = new(wait.Lasting(n.Joined.Add(joinPeriod)))
		default:
			return new(Blocked.Because(v1beta1.ReasonUntoleratedTaint, "has the taint "+taint.ToString()+
				"; add it to spec.ccTolerations, or leave the node out of spec.ccNodeSelector. If it only waits for Kata, add it to spec.startupTaints"))
		}
	}
	return waiting
}

// isInTheWay is false of Kubernetes' own taints, which DaemonSets tolerate.
func (f *Fleet) isInTheWay(taint corev1.Taint) bool {
	if !keepsPodsOff(taint) || strings.HasPrefix(taint.Key, "node.kubernetes.io/") || f.IsStartupTaint(taint) {
		return false
	}
	tolerates := func(t corev1.Toleration) bool { return t.ToleratesTaint(klog.Background(), &taint, false) }
	return !slices.ContainsFunc(f.Runtime.Spec.CcTolerations, tolerates)
}
