package fleet

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
)

// joinPeriod is how long a node counts as having just joined. Bare metal can take that long to become Ready.
const joinPeriod = 30 * time.Minute

func (f *Fleet) newness(m *Member) (isNew, isShielded bool) {
	if !m.Selected || f.Deleting || f.hasServed(m) {
		return false, false
	}
	isShielded = slices.ContainsFunc(m.Taints, func(taint corev1.Taint) bool { return f.IsStartupTaint(taint) && keepsPodsOff(taint) })
	return isShielded || f.hasJustJoined(m.Node), isShielded
}

// hasJustJoined is false of the nodes that were there before the CcRuntime, which a first install takes at its ordinary pace.
func (f *Fleet) hasJustJoined(n *Node) bool {
	return n.Joined.After(f.Runtime.CreationTimestamp.Time) && !f.HasPassed(n.Joined.Add(joinPeriod))
}

// hasServed also goes by the proofs, because a node has no labels while it reboots.
func (f *Fleet) hasServed(m *Member) bool {
	if m.HasLabel(f.Resolved.InstallDone.Key) {
		return true
	}
	if m.Report == nil {
		return false
	}
	earnedLabel := func(proof result.Proof) bool {
		return proof.Verdict == result.Proved || proof.Verdict == result.NotProved
	}
	return m.Report.DoneLabel != "" || len(m.Report.Proofs.Before.Offered) > 0 || slices.ContainsFunc(m.Report.Proofs.Classes, earnedLabel)
}

// IsArriving reports whether a new node is on its way to serving, with nothing gone wrong so far.
func (f *Fleet) IsArriving(m *Member) bool {
	if !m.IsNew || slices.ContainsFunc(m.Pods, m.isFailingOnItsWay) {
		return false
	}
	report := m.Report
	if report == nil || report.Reason == result.NoPayload {
		return true
	}
	awaitsCanary := func(class result.Class) bool {
		return class.Ready && f.WantsClass(class.Name) && report.Proofs.Of(class.Name).Verdict == ""
	}
	return report.OK && !report.Proofs.HasFailure() && slices.ContainsFunc(report.Classes, awaitsCanary)
}

// isFailingOnItsWay leaves out the pods that only check a later revision.
func (m *Member) isFailingOnItsWay(pod *Pod) bool {
	isOnItsWay := pod.Task == m.Task || m.HasLabel(v1beta1.LabelPull)
	answer := pod.Outcome.Result
	isRefused := answer != nil && !answer.OK && answer.Reason != result.NoPayload
	return isOnItsWay && (pod.Outcome.Reason != "" || isRefused)
}

// Offers reports whether pods of a class can be scheduled to the node.
func (m *Member) Offers(class string) bool {
	return !m.IsShielded && m.HasLabel(v1beta1.LabelPrefixClass+class)
}

// OffersAny reports whether pods of some class can be scheduled to the node.
func (m *Member) OffersAny() bool { return !m.IsShielded && m.HasClassLabel() }

// Offered are the classes whose pods can be scheduled to the node, sorted.
func (m *Member) Offered() []string {
	if m.IsShielded {
		return nil
	}
	return m.ClassLabels()
}
