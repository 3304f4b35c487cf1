package task

import (
	"slices"
	"strconv"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

// Claim says whether a node is to be marked as ours.
type Claim int

// The claims.
const (
	// Ignore leaves the Node object as it is.
	Ignore Claim = iota
	// Own writes our labels and the report.
	Own
	// Release leaves nothing of ours on the Node object.
	Release
)

// Marks are what a Node object should say, besides the status's report and classes.
type Marks struct {
	Claim Claim
	// Task is empty for none.
	Task string
	// Features is true if the report's features hold for the node as it is.
	Features bool
	// Unselected is true if the node has the runtime and is no longer to have it.
	Unselected bool
}

// Patch returns the write, possibly empty, that gives a node its marks.
func (marks Marks) Patch(f *fleet.Fleet, m *fleet.Member, status *fleet.Status) fleet.NodePatch {
	patch := fleet.NodePatch{Node: m.Node}
	// Only a custom payload has stages, so this label is a stray one.
	patch.DropLabels(f.StageLabel())
	f.NoteUnselected(&patch, m, marks.Unselected)
	switch marks.Claim {
	case Own:
		patch.SetLabel(v1beta1.LabelOwner, f.Owner)
		if marks.Task == "" {
			patch.DropLabels(v1beta1.LabelTask)
		} else {
			patch.SetLabel(v1beta1.LabelTask, marks.Task)
		}
		if isFitForPods(f, m, status) {
			patch.LiftTaints(f.Runtime.Spec.StartupTaints)
		}
		publish(f, m, &patch, status.Report, status.Classes, marks.Features)
		if status.IsInstalled() && f.Adopting {
			patch.DropLabels(fleet.HookLabels...)
		}
	case Release:
		publish(f, m, &patch, nil, nil, false)
		patch.DropLabels(v1beta1.LabelOwner, v1beta1.LabelTask)
		patch.ForgetRemovals()
		if f.Adopting {
			patch.DropLabels(fleet.KataDeployLabel)
			patch.DropLabels(fleet.HookLabels...)
		}
	}
	return patch
}

// isFitForPods reports whether a node can do without its startup taints. It need not have the newest revision for that.
func isFitForPods(f *fleet.Fleet, m *fleet.Member, status *fleet.Status) bool {
	if len(status.Classes) == 0 {
		// A taint would keep the peer-pods adaptor away too.
		return status.IsInstalled() && len(f.AwaitingAdaptor(m, status.Report)) > 0
	}
	return !status.Leaving && status.Report != nil && status.Report.OK && !status.Report.Proofs.HasFailure()
}

// publish writes the report, which may be nil, and the labels that follow from it.
func publish(f *fleet.Fleet, m *fleet.Member, patch *fleet.NodePatch, report *result.Report, classes []string, withFeatures bool) {
	labels := make([]fleet.Label, 0, 16)
	for _, class := range classes {
		labels = append(labels, fleet.Label{Name: class, Value: "true"})
	}
	// An autoscaler would launch another node if this one lost the labels that its template promises.
	keepsPromises := m.IsShielded && patch.Taints == nil && len(classes) == 0
	if !keepsPromises {
		patch.SetLabelsUnder(v1beta1.LabelPrefixClass, labels)
	}

	labels = labels[:0]
	if withFeatures && report != nil {
		for _, feature := range result.AllFeatures {
			if answer := report.Features.Of(feature); answer != result.Unknown {
				labels = append(labels, fleet.Label{Name: string(feature), Value: strconv.FormatBool(answer == result.Supported)})
			}
		}
	}
	if !keepsPromises || len(labels) > 0 {
		patch.SetLabelsUnder(v1beta1.LabelPrefixFeature, labels)
	}

	done := ""
	if len(classes) > 0 {
		done = f.Resolved.InstallDone.Key
		patch.SetLabel(done, f.Resolved.InstallDone.Value)
	}
	// The spec may name another done label by now. A node can write its own report, so the status must agree that we set this one.
	if stored := m.Stored.Report; m.Owned && stored != nil && stored.DoneLabel != done {
		if key := stored.DoneLabel; key == f.Resolved.InstallDone.Key || slices.Contains(f.Runtime.Status.DoneLabels, key) {
			patch.DropLabels(key)
		}
	}
	storeReport(m, patch, report, done)
}

func storeReport(m *fleet.Member, patch *fleet.NodePatch, report *result.Report, doneLabel string) {
	switch {
	case report == nil && m.Stored.Present:
		patch.DropAnnotation(v1beta1.AnnotationReport)
	case report == nil, report == m.Report && report.DoneLabel == doneLabel:
	default:
		next := *report
		next.DoneLabel = doneLabel
		if encoded := next.Encode(); m.Report == nil || encoded != m.Report.Encode() {
			patch.SetAnnotation(v1beta1.AnnotationReport, encoded)
		}
	}
}
