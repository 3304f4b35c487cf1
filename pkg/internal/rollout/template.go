package rollout

import (
	"maps"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/placement"
)

// defaultStartupTaint is suggested while the spec names none. The cluster autoscaler takes a node with such a key for one that is still coming.
const defaultStartupTaint = "startup-taint.cluster-autoscaler.kubernetes.io/kata"

// NodeTemplate is what an autoscaled group must give its nodes, and promise to its autoscaler.
type NodeTemplate struct {
	// Labels make a node match the CcRuntime's selector and those of its classes.
	Labels map[string]string `json:"labels"`
	// ClassLabels are the promise: the operator's own labels, by which the RuntimeClasses select.
	ClassLabels map[string]string `json:"classLabels"`
	// StartupTaints keep pods off until the promise holds. IsTaintInSpec is false while they are only a suggestion.
	StartupTaints []string `json:"startupTaints,omitempty"`
	IsTaintInSpec bool     `json:"taintInSpec"`
	// HasMachineSets is true on OpenShift. UserDataSecret, if set, makes a machine boot with Kata.
	HasMachineSets bool   `json:"machineSets,omitempty"`
	UserDataSecret string `json:"userDataSecret,omitempty"`
}

// nodeTemplate returns nil for a custom payload, whose done label cannot be promised: it would end the install.
func nodeTemplate(f *fleet.Fleet, plan Plan) *NodeTemplate {
	spec := &f.Runtime.Spec
	isAutoscaled := spec.ExpectNodes || len(spec.StartupTaints) > 0 || !selectsAny(f)
	if !isAutoscaled || f.Deleting || f.Resolved.Custom {
		return nil
	}
	template := &NodeTemplate{
		Labels: placement.WantedLabels(spec.CcNodeSelector), ClassLabels: map[string]string{},
		StartupTaints: spec.StartupTaints, IsTaintInSpec: len(spec.StartupTaints) > 0, HasMachineSets: f.HasMCO(),
	}
	// A MachineSet's nodes never get the promised labels, so they can do without a taint.
	if !template.IsTaintInSpec && !template.HasMachineSets {
		template.StartupTaints = []string{defaultStartupTaint}
	}
	if f.Selector.Default == v1beta1.SelectWorkers && !f.HasMCO() {
		// A kubelet may not register a label under node-role.kubernetes.io.
		template.Labels[names.LegacyWorkerLabel] = ""
	}
	if pool := plan.Pools.ForNewNodes; pool != "" {
		template.UserDataSecret = pool + "-user-data-managed"
	}
	for _, class := range f.Resolved.Classes {
		template.ClassLabels[v1beta1.LabelPrefixClass+class.Name] = "true"
		maps.Copy(template.ClassLabels, class.GPUSelector)
		for key, value := range class.NodeSelector {
			if strings.HasPrefix(key, v1beta1.LabelPrefixFeature) {
				template.ClassLabels[key] = value
			} else {
				template.Labels[key] = value
			}
		}
	}
	return template
}
