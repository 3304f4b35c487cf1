package rollout

import (
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

// withFailedWrites keeps the failures that still matter, and stalls the CcRuntime on those that last.
func withFailedWrites(f *fleet.Fleet, plan Plan) Plan {
	if len(f.FailedWrites) == 0 {
		return plan
	}
	plan.FailedWrites = map[fleet.ObjectKey]fleet.FailedWrite{}
	var lasting []string
	var isMCOClosed bool
	for key := range pendingWrites(plan) {
		failure, failed := f.FailedWrites[key]
		if !failed {
			continue
		}
		plan.FailedWrites[key] = failure
		if !f.HasPassed(failure.LastsFrom()) {
			plan.Until = fleet.Earliest(plan.Until, failure.LastsFrom())
		} else if !slices.Contains(plan.Optional, key) {
			lasting = append(lasting, failure.Message)
			isMCOClosed = isMCOClosed || (failure.Denied && strings.HasPrefix(key.Kind, "MachineConfig"))
		}
	}
	if len(lasting) > 0 && plan.Problem == nil {
		slices.Sort(lasting)
		plan.Problem = fleet.Noticef(v1beta1.ReasonWriteRefused,
			"%s. Allow the operator's service account to make this write. The operator keeps retrying, and continues with other work", phrase.First(1, lasting))
		if isMCOClosed && plan.Method == v1beta1.MethodMachineConfig && !f.Deleting && isFreeToLeave(f, byMachineConfig) {
			plan.Problem.Message += ". ROSA and OpenShift Dedicated never allow it: there, set spec.installMethod to DaemonSet, which is safe because no node has been changed"
		}
	}
	return plan
}

// pendingWrites names the objects that the plan writes, and the nodes that wait for their turn to be written.
func pendingWrites(plan Plan) map[fleet.ObjectKey]bool {
	pending := map[fleet.ObjectKey]bool{}
	for _, step := range plan.Steps {
		pending[step.Key()] = true
	}
	for _, key := range plan.Optional {
		pending[key] = true
	}
	for _, patch := range plan.Patches {
		pending[patch.Key()] = true
	}
	for i := range plan.Nodes {
		if n := &plan.Nodes[i]; n.State == fleet.Waiting {
			pending[fleet.NodeKey(n.Name)] = true
		}
	}
	return pending
}
