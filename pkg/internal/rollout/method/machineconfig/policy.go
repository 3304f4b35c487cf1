package machineconfig

import (
	"encoding/json"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/machineconfig"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

// policy is the cluster's node disruption policy, and whether the CcRuntime wants our entries in it.
type policy struct {
	machineconfig.Policy
	// asked is what the spec says, and wanted whether the entries should be there now.
	asked, wanted bool
}

func readPolicy(f *fleet.Fleet) policy {
	p := policy{Policy: machineconfig.ReadPolicy(f.MachineConfiguration, f.Owner)}
	if f.Deleting {
		// The entries go last, with the Leftovers.
		p.wanted = p.Managed && p.Listed
	} else if f.Runtime.Spec.OpenShift.UpdateStrategy == v1beta1.UpdateByRestart {
		p.asked, p.wanted = true, true
	}
	return p
}

// restarts reports whether a change that could do without a reboot will meet our entries.
func (p policy) restarts() bool {
	isListedByOthers := p.Listed && (!p.Managed || p.Shared)
	return p.asked || isListedByOthers
}

func (p policy) needsWrite() bool { return p.wanted != p.Managed || (p.wanted && !p.Listed) }

// isSettled reports whether the MCO would treat a change as the spec asks.
func (p policy) isSettled() bool { return !p.needsWrite() && (p.InForce || !p.Supported) }

func (p policy) problem(f *fleet.Fleet, published publication) *fleet.Notice {
	switch {
	case p.asked && !p.Supported:
		return fleet.Noticef(v1beta1.ReasonMethodUnavailable,
			"spec.openshift.updateStrategy is RestartRuntime, which needs OpenShift 4.17 or later, but this cluster shows no node disruption policy. Nothing was changed; set it to Reboot")
	case p.asked && len(p.Clashes) > 0:
		return fleet.Noticef(v1beta1.ReasonConflict,
			"the node disruption policy already has other actions for %s. Nothing was changed; take them out with `oc edit machineconfiguration cluster`, or set spec.openshift.updateStrategy to Reboot",
			phrase.Some(p.Clashes))
	case p.asked:
		return unfinishedRolloutOfA662d4f(f, published)
	default:
		return nil
	}
}

func (p policy) steps(f *fleet.Fleet) []fleet.Step {
	if !p.needsWrite() {
		return nil
	}
	fields, _ := json.Marshal(machineconfig.PolicyToApply(p.wanted))
	apply := &fleet.Apply{Manager: machineconfig.PolicyManager(f.Owner), Fields: fields}
	return []fleet.Step{{Before: f.MachineConfiguration, After: f.MachineConfiguration, Apply: apply}}
}

func (p policy) warnings() []string {
	if p.asked || !p.restarts() {
		return nil
	}
	return []string{"an export or another CcRuntime has put our entries in the node disruption policy, so changes restart the runtime and drain no node, as with spec.openshift.updateStrategy RestartRuntime"}
}

// Leftovers returns the writes that tidy up after this method, for a CcRuntime that does not use it any more.
func Leftovers(f *fleet.Fleet) []fleet.Step {
	return append(policy{Policy: machineconfig.ReadPolicy(f.MachineConfiguration, f.Owner)}.steps(f), deleteGenerated(f)...)
}
