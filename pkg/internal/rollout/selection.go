package rollout

import (
	"cmp"
	"slices"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/placement"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

// unconfirmedRemoval holds an edit that deselects every installed node, which is most often a typing error.
func unconfirmedRemoval(f *fleet.Fleet) *fleet.Notice {
	selector := placement.SelectorDigest(f.Runtime)
	if known := f.Runtime.Status.Selection; (known != nil && known.Basis == selector) || f.ConfirmsRemoval(selector) {
		return nil
	}
	var installed []string
	for i := range f.Members {
		switch m := &f.Members[i]; {
		case !offersRuntime(f, m):
		case m.Selected:
			return nil
		default:
			installed = append(installed, m.Name)
		}
	}
	// A pool that does not exist has a reason of its own, and removes nothing either.
	if pool := f.Runtime.Spec.OpenShift.Pool; len(installed) == 0 || (pool != "" && fleet.Find(f.Pools, pool) == nil) {
		return nil
	}
	hint := ""
	if !selectsAny(f) {
		hint = ". " + placement.NoMatchingNodes(f).Message
	}
	return fleet.Noticef(v1beta1.ReasonRemovalUnconfirmed,
		"the spec now selects none of the installed nodes (%s), so nothing was changed. Undo the edit, or confirm their removal with %s%s",
		phrase.Some(installed), f.Command(fleet.RemovalRequest, selector), hint)
}

func offersRuntime(f *fleet.Fleet, m *fleet.Member) bool {
	if f.Resolved.Custom {
		done := f.Resolved.InstallDone
		return m.HasLabelValue(done.Key, done.Value) && len(m.Pods) > 0
	}
	return m.Owned && m.OffersAny()
}

// withNoNodesExplained tells a group that has scaled to zero from a selector that is mistyped.
func withNoNodesExplained(f *fleet.Fleet, plan Plan) Plan {
	if f.Deleting || plan.Problem != nil || selectsAny(f) {
		return plan
	}
	switch {
	case hasMatched(f, plan):
		plan.IsScaledToZero = true
	case f.Runtime.Spec.ExpectNodes:
		plan.IsScaledToZero = true
		plan.Warnings = append(plan.Warnings, "spec.expectNodes is set, and no node has come yet. If one should be there already: "+placement.NoMatchingNodes(f).Message)
	default:
		plan.Problem = placement.NoMatchingNodes(f)
		if !f.Resolved.Custom {
			plan.Problem.Message += ". If an autoscaler will add the nodes, set spec.expectNodes"
		}
	}
	return plan
}

// withPreparation keeps a CcRuntime with no nodes from being Ready before its objects exist.
func withPreparation(f *fleet.Fleet, plan Plan) Plan {
	creates := func(step fleet.Step) bool { return step.Before == nil }
	if plan.IsScaledToZero && (!isClaimed(f) || slices.ContainsFunc(plan.Steps, creates)) {
		plan.Waiting = cmp.Or(plan.Waiting, fleet.Noticef(v1beta1.ReasonWaiting, "making the RuntimeClasses, and what a new node will need"))
	}
	return plan
}

func selectsAny(f *fleet.Fleet) bool { return f.Any(func(m *fleet.Member) bool { return m.Selected }) }

// hasMatched is false again once the last nodes have been deselected, and not deleted.
func hasMatched(f *fleet.Fleet, plan Plan) bool {
	known := f.Runtime.Status.Selection
	matchedBefore := known != nil && known.HasMatched && known.Basis == placement.SelectorDigest(f.Runtime)
	return selectsAny(f) || (matchedBefore && len(plan.Nodes) == 0)
}

// Decided holds what was decided once, and is kept in the status so that later passes go by it.
type Decided struct {
	Selection  *v1beta1.Selection
	LastRetry  string
	DoneLabels []string
}

// decided leaves the selection and the labels as they were while the plan is frozen, because the spec is not in force.
func decided(f *fleet.Fleet, plan Plan) Decided {
	status := f.Runtime.Status
	next := Decided{Selection: status.Selection, LastRetry: f.Retry(), DoneLabels: status.DoneLabels}
	if plan.Frozen {
		return next
	}
	next.Selection = &v1beta1.Selection{Basis: placement.SelectorDigest(f.Runtime), HasMatched: hasMatched(f, plan)}
	next.Selection.BesideSandboxedContainers = f.Selector.BesideSandboxedContainers
	// While the default selects no node, as in a new cluster, its meaning stays open.
	if (status.Selection != nil && status.Selection.Default != "") || selectsAny(f) {
		next.Selection.Default = f.Selector.Default
	}
	if !f.Resolved.Custom {
		key := f.Resolved.InstallDone.Key
		next.DoneLabels = append(slices.DeleteFunc(slices.Clone(status.DoneLabels), func(old string) bool {
			return old == key || !f.Any(func(m *fleet.Member) bool { return m.Report != nil && m.Report.DoneLabel == old })
		}), key)
	}
	return next
}
