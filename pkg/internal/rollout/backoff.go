package rollout

import (
	"slices"
	"strings"
	"time"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

const (
	// promptRemovals allows for an autoscaler that registers a node a moment after we have served it.
	promptRemovals = 2
	// Later removals wait for firstBackOff, and then twice as long each time, up to longestBackOff.
	firstBackOff, longestBackOff = time.Minute, time.Hour
)

// withBackOff keeps us from fighting a program that puts a taint or a label back whenever we take it off.
func withBackOff(f *fleet.Fleet, p fleet.Proposal) fleet.Proposal {
	for i := range p.Patches {
		patch := &p.Patches[i]
		labels, taints := foreignRemovals(f, patch)
		status := p.Node(patch.Node.Name)
		if len(labels)+len(taints) == 0 || status == nil {
			continue
		}
		times, due := nextRemoval(f, patch.Node.Removals)
		if times > promptRemovals && (status.IsInstalled() || status.Leaving) {
			status.Condition = fleet.Blocked.With(comesBack(labels, taints)).Lasting(status.Until)
		}
		if f.HasPassed(due) {
			patch.NoteRemoval(times, f.Now)
			continue
		}
		status.Condition = status.Lasting(due)
		patch.Taints = nil
		for _, key := range labels {
			delete(patch.Labels, key)
		}
	}
	p.Patches = slices.DeleteFunc(p.Patches, fleet.NodePatch.IsEmpty)
	return p
}

// foreignRemovals returns the keys of what a patch takes off, and we did not put on.
func foreignRemovals(f *fleet.Fleet, patch *fleet.NodePatch) (labels, taints []string) {
	for key, value := range patch.Labels {
		if class, isClass := strings.CutPrefix(key, v1beta1.LabelPrefixClass); isClass && value == nil && !hasEarned(patch.Node, class) {
			labels = append(labels, key)
		}
	}
	slices.Sort(labels)
	for _, taint := range patch.Node.Taints {
		if patch.Taints != nil && f.IsStartupTaint(taint) {
			taints = append(taints, taint.Key)
		}
	}
	return labels, taints
}

// hasEarned reports whether a node's stored report accounts for the label of a class.
func hasEarned(n *fleet.Node, class string) bool {
	report := n.Stored.Report
	return report != nil && report.DoneLabel != "" && report.Class(class).Ready && report.Proofs.Of(class).Verdict.EarnsLabel()
}

// nextRemoval says which one in a row the next removal would be, and when it may be made.
func nextRemoval(f *fleet.Fleet, last fleet.Removals) (times int, due time.Time) {
	at := time.Unix(last.At, 0)
	if f.HasPassed(at.Add(2*longestBackOff)) || !f.HasPassed(at) {
		return 1, f.Now
	}
	if last.Times < promptRemovals {
		return last.Times + 1, f.Now
	}
	return last.Times + 1, at.Add(fleet.Doubled(firstBackOff, last.Times-promptRemovals, longestBackOff))
}

func comesBack(labels, taints []string) fleet.Notice {
	what := "the label " + phrase.Some(labels) + ", of a class that it is not to serve,"
	fix := "Take it out of the MachineSet's template and out of the node's Machine"
	if len(taints) > 0 {
		what = "the startup taint " + phrase.Some(taints)
		fix += ", and have the kubelet register the taint, with registerWithTaints"
	}
	return fleet.Notice{
		Reason:  v1beta1.ReasonKeepsComingBack,
		Message: "gets " + what + " back each time that it is taken off, as it would from OpenShift's Machine API. " + fix + ". The operator tries again within an hour",
	}
}
