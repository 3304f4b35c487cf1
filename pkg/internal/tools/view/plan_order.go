package view

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

// addOrder says what the gate will make of the disruptions, which the planner asks for only after the preflight.
func (p *Plan) addOrder(cr *v1beta1.CcRuntime, plan rollout.Plan) {
	p.History = cr.Status.History
	if len(p.Reboots)+len(p.Restarts)+len(p.Switches) == 0 {
		return
	}
	p.addTrial(cr, plan)
	if !plan.NextWindow.IsZero() {
		p.NextWindow = &metav1.Time{Time: plan.NextWindow}
		p.Order = append(p.Order, "Nothing reboots, restarts or switches before the maintenance window that opens at "+plan.NextWindow.Format(time.RFC3339)+".")
	}
	if first := p.firstInLine(plan); plan.Untested && first != "" {
		p.CanaryNode = cmp.Or(plan.CanaryNode, first)
		sentence := p.CanaryNode + " goes first. The others follow once it has proved the revision."
		if plan.CanaryNode == "" {
			// It will be the first to pass preflight.
			sentence = "One node goes first, probably " + p.CanaryNode + ". The others follow once it has proved the revision."
		}
		p.Order = append(p.Order, sentence)
	}
	for _, pool := range plan.Pools.Shared {
		sentence := "Pool " + pool + " is shared: the Machine Config Operator updates it at that pool's own pace"
		if len(plan.Resolved.Windows) > 0 && cr.DeletionTimestamp == nil {
			sentence += ", and continues after the window closes"
		}
		p.Order = append(p.Order, sentence+".")
	}
	var delayed []string
	for _, node := range plan.Nodes {
		if node.Reason == v1beta1.ReasonRemovalDelayed {
			delayed = append(delayed, node.Name)
		}
	}
	if len(delayed) > 0 {
		p.Order = append(p.Order, "The removal from "+phrase.Some(delayed)+" waits for spec.rollout.removalDelaySeconds.")
	}
	p.addStandingPools(plan)
}

// addTrial says which way an update takes to the nodes.
func (p *Plan) addTrial(cr *v1beta1.CcRuntime, plan rollout.Plan) {
	p.Trial = plan.Trial
	if p.Trial == nil {
		return
	}
	if p.Trial.Nodes > 0 {
		p.Order = append(p.Order, fmt.Sprintf("Revision %s is first tried beside the running Kata on %s. If that fails, no node is changed.",
			p.Trial.Revision, phrase.Count(p.Trial.Nodes, "node")))
	}
	if p.Trial.Skipped > 0 {
		p.Order = append(p.Order, fmt.Sprintf("On %s it cannot be tried beside the running Kata, because %s. There a canary follows the change.",
			phrase.Count(p.Trial.Skipped, "node"), p.Trial.SkippedBecause))
	}
	if plan.AwaitsApproval {
		p.Order = append(p.Order, "No node gets it before `ccruntime approve "+cr.Name+" "+p.Trial.Revision+"`.")
	}
}

// firstInLine is the first node to be installed at our own pace, if any.
func (p *Plan) firstInLine(plan rollout.Plan) string {
	for _, node := range plan.Nodes {
		if awaitsDisruption(node) && !node.Leaving && !slices.Contains(plan.Pools.Shared, node.Pool) {
			return node.Name
		}
	}
	return ""
}

// awaitsDisruption reports whether a node has a reboot or a restart ahead, and needs no person first.
func awaitsDisruption(node fleet.Status) bool {
	return node.Disruption != fleet.NoDisruption && !node.Phase().NeedsPerson()
}

// addStandingPools blocks the nodes that have yet to come as far as waiting for a pool that is paused or stuck.
func (p *Plan) addStandingPools(plan rollout.Plan) {
	for _, node := range plan.Nodes {
		why := cmp.Or(plan.Pools.Paused[node.Pool], plan.Pools.Stuck[node.Pool])
		if why.Reason != "" && awaitsDisruption(node) {
			p.Blocked = append(p.Blocked, Block{Node: node.Name, Reason: why.Reason, Message: why.Message})
		}
	}
}
