package rollout

import (
	"fmt"
	"slices"

	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
)

// withCiliumWarning tells of a cluster in which every canary starts, and no Kata pod reaches a Service.
func withCiliumWarning(f *fleet.Fleet, plan Plan) Plan {
	hasLocalVMs := f.Resolved.Custom || slices.ContainsFunc(f.Resolved.Classes, func(c resolve.Class) bool { return c.Shim.NeedsKVM() })
	if f.SocketBalancer == "" || f.Deleting || !hasLocalVMs || !runsKata(f) {
		return plan
	}
	plan.Warnings = append(plan.Warnings, fmt.Sprintf(
		"Cilium balances Services at the sockets of the node's kernel (ConfigMap %s), so a Kata pod reaches no ClusterIP and no cluster DNS. "+
			"Set socketLB.hostNamespaceOnly=true in Cilium's Helm values, and restart its agents", f.SocketBalancer))
	plan.Until = fleet.Earliest(plan.Until, f.Now.Add(fleet.SocketBalancerAge))
	return plan
}
