// Package status turns a plan into a CcRuntime's status.
package status

import (
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

// These limits keep the object under 512 KiB in a cluster of any size.
const (
	nameBudget     = 340 << 10
	maxFailedNodes = 40
	maxWarnings    = 20
	maxText        = 1000
)

// Compute returns the status after a pass. err is the pass's failure, if any.
func Compute(cr *v1beta1.CcRuntime, plan rollout.Plan, err error, now time.Time) v1beta1.CcRuntimeStatus {
	status := *cr.Status.DeepCopy()
	status.ObservedGeneration, status.ObservedRequests = cr.Generation, fleet.RequestsDigest(cr)
	setConditions(&status, cr, plan, err, now)
	if plan.Resolved.RuntimeName != "" {
		status.RuntimeName = plan.Resolved.RuntimeName
		status.Selection, status.LastRetry, status.DoneLabels = plan.Decided.Selection, plan.Decided.LastRetry, plan.Decided.DoneLabels
		status.Warnings = nil
		warnings := slices.Concat(plan.Warnings, CanaryWarnings(plan.Nodes), AttestationWarnings(plan), nodeWarnings(plan.Nodes))
		for _, warning := range warnings[:min(len(warnings), maxWarnings)] {
			status.Warnings = append(status.Warnings, Clip(warning, maxText))
		}
	}
	if plan.Frozen {
		return status
	}

	status.InstallMethod, status.CustomPayload = plan.Method, plan.Resolved.Custom
	status.Placement, status.PayloadPin, status.Revision = plan.Pools.Placement, plan.PayloadPin, plan.Revision
	status.History, status.CanaryNode, status.NextWindow = plan.History, plan.CanaryNode, nil
	status.Trial = plan.Trial
	if !plan.NextWindow.IsZero() {
		status.NextWindow = &metav1.Time{Time: plan.NextWindow}
	}
	sortNodes(&status, plan.Nodes, cr.DeletionTimestamp != nil)
	status.Classes, status.Features = countClasses(plan), countFeatures(plan.Nodes)
	status.Attestation = nil
	if survey := surveyAttestation(plan); survey != nil {
		status.Attestation = &survey.status
	}
	classes := make([]string, len(status.Classes))
	for i, class := range status.Classes {
		classes[i] = class.Name
	}
	status.RuntimeClass = strings.Join(classes, ",")
	return status
}

// IsCurrent reports whether a status takes into account the spec, and the requests that an admin has made by annotation.
func IsCurrent(cr *v1beta1.CcRuntime) bool {
	lacksRequest := cr.Status.ObservedRequests != "" && cr.Status.ObservedRequests != fleet.RequestsDigest(cr)
	return cr.Status.ObservedGeneration == cr.Generation && !lacksRequest
}

// nodeWarnings gives each of the installers' warnings once, with the nodes that have it.
func nodeWarnings(nodes []fleet.Status) []string {
	warned := map[string][]string{}
	for _, n := range nodes {
		if n.Report != nil {
			for _, warning := range n.Report.Warnings {
				warned[warning] = append(warned[warning], n.Name)
			}
		}
	}
	var warnings []string
	for _, warning := range slices.Sorted(maps.Keys(warned)) {
		warnings = append(warnings, phrase.Some(warned[warning])+": "+warning)
	}
	return warnings
}

// lister fills the status's lists of nodes until the budget is spent.
type lister struct{ left int }

func (l *lister) add(list *[]string, count *int, name string) {
	*count++
	l.left -= len(name) + len(`"",`)
	if l.left >= 0 {
		*list = append(*list, name)
	}
}

func addFailed(failed *v1beta1.FailedNodes, n fleet.Status) {
	failed.FailedNodesCount++
	if len(failed.FailedNodesList) < maxFailedNodes {
		failed.FailedNodesList = append(failed.FailedNodesList, v1beta1.FailedNode{Name: n.Name, Error: Clip(n.Reason+": "+n.Message, maxText)})
	}
}

func sortNodes(status *v1beta1.CcRuntimeStatus, nodes []fleet.Status, deleting bool) {
	var install v1beta1.InstallationStatus
	var removal v1beta1.UninstallationStatus
	names, selected := lister{nameBudget}, 0
	for _, n := range nodes {
		stuck := n.Phase().NeedsPerson()
		switch {
		case n.Leaving && stuck:
			addFailed(&removal.Failed, n)
		case n.Leaving:
			names.add(&removal.InProgress.BinariesUninstallNodesList, &removal.InProgress.InProgressNodesCount, n.Name)
		case stuck:
			addFailed(&install.Failed, n)
		case n.Phase() == fleet.PhaseInstalled:
			names.add(&install.Completed.CompletedNodesList, &install.Completed.CompletedNodesCount, n.Name)
		default:
			names.add(&install.InProgress.BinariesInstallNodesList, &install.InProgress.InProgressNodesCount, n.Name)
		}
		if !n.Leaving {
			selected++
		}
	}
	if deleting {
		// A clean node has no mark of ours, so only the previous status knows of it.
		for _, name := range cleanNodes(status.UnInstallationStatus, nodes) {
			names.add(&removal.Completed.CompletedNodesList, &removal.Completed.CompletedNodesCount, name)
		}
		selected = len(nodes) + removal.Completed.CompletedNodesCount
	}
	status.TotalNodesCount, status.InstallationStatus, status.UnInstallationStatus = selected, install, removal
}

func cleanNodes(previous v1beta1.UninstallationStatus, remaining []fleet.Status) []string {
	clean := slices.Concat(previous.Completed.CompletedNodesList, previous.InProgress.BinariesUninstallNodesList)
	clean = slices.DeleteFunc(clean, func(name string) bool {
		_, found := slices.BinarySearchFunc(remaining, name, func(n fleet.Status, name string) int { return strings.Compare(n.Name, name) })
		return found
	})
	slices.Sort(clean)
	return clean
}

func countFeatures(nodes []fleet.Status) []v1beta1.FeatureStatus {
	features, counted := make([]v1beta1.FeatureStatus, len(result.AllFeatures)), false
	for _, n := range nodes {
		if !n.IsInstalled() || n.Report == nil {
			continue
		}
		counted = true
		for i, feature := range result.AllFeatures {
			count := &features[i]
			count.Name = string(feature)
			switch n.Report.Features.Of(feature) {
			case result.Supported:
				count.Supported++
			case result.Unsupported:
				count.Unsupported++
			default:
				count.Unknown++
			}
		}
	}
	if !counted {
		return nil
	}
	return features
}

// Clip cuts text to a number of bytes. It takes out the middle, because a message ends with what to do.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return result.Shorten(text, limit-len("…"))
}
