package rollout

import (
	"fmt"
	"slices"

	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/placement"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

// sandboxedWarnings guide the move from OpenShift sandboxed containers.
func sandboxedWarnings(f *fleet.Fleet) (warnings []string) {
	if f.Deleting {
		return nil
	}
	var doomed []string
	for i := range f.Members {
		if m := &f.Members[i]; m.Selected && m.HasLabel(fleet.SandboxedLabel) && !placement.OutlastsSandboxedPool(f, m) {
			doomed = append(doomed, m.Name)
		}
	}
	if len(doomed) > 0 {
		warnings = append(warnings, phrase.Some(doomed)+" will lose Kata when the KataConfig of OpenShift sandboxed containers is deleted, because the selection goes by its pool. "+
			"Before that, unset spec.openshift.pool, and have spec.ccNodeSelector select them by a label of your own")
	}
	if f.KataConfig != nil {
		warnings = append(warnings, nextStepFor(f, f.KataConfig))
	}
	return warnings
}

func nextStepFor(f *fleet.Fleet, config *fleet.KataConfig) string {
	alias := f.RuntimeClass(names.AliasClass)
	switch {
	case config.Deleting && config.AwaitsMCO && hasSandboxedPoolEmptied(f):
		// Their operator waits for the worker pool to update, and our nodes have passed that pool by.
		return fmt.Sprintf("every node has left OpenShift sandboxed containers, but KataConfig %s still waits for the worker pool. To let it go, run "+
			"`oc patch kataconfig %[1]s --subresource status --type merge -p '{\"status\":{\"waitingForMcoToStart\":false}}'`", config.Name)
	case config.Deleting:
		return "KataConfig " + config.Name + " of OpenShift sandboxed containers is being deleted. It waits for its pods to go, and then the MCO reboots its nodes"
	case alias != nil && f.Owns(alias):
		return "pods that ask for kata get this CcRuntime's handler, and not that of OpenShift sandboxed containers (KataConfig " + config.Name + "). " +
			"To give them the name, unset spec.config.defaultRuntimeClassName"
	default:
		return "OpenShift sandboxed containers run here too, and keep the class name kata. To move, give your pods this CcRuntime's classes, " +
			"then delete KataConfig " + config.Name + ". With spec.config.defaultRuntimeClassName set, kata then becomes ours"
	}
}

// hasSandboxedPoolEmptied reports whether that pool exists, and no node needs one of its rendered MachineConfigs.
func hasSandboxedPoolEmptied(f *fleet.Fleet) bool {
	pool := placement.ReadPools(f.Pools, names.Pool(f.Runtime.Name)).Named(fleet.SandboxedPool)
	needsIt := func(n *fleet.Node) bool { return pool.HasRendered(n.MCO.Current) || pool.HasRendered(n.MCO.Desired) }
	return pool != nil && !slices.ContainsFunc(f.Nodes, needsIt)
}
