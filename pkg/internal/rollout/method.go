package rollout

import (
	"cmp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/method/custom"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/method/daemonset"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/method/external"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/method/machineconfig"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/revision"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/trial"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/wave"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
)

// method is who does the work on the nodes.
type method string

const (
	byMachineConfig method = "the MachineConfig method"
	byDaemonSet     method = "the DaemonSet method"
	byPayload       method = "a custom payload"
	byOthers        method = "the External method"
)

// classified is a fleet in which a method has given each node its state.
type classified interface {
	// Demand says what is under way, and which disruptions the method would like to start.
	Demand() wave.Demand
	// Act returns the writes that carry out the gate's decision.
	Act(wave.Decision) fleet.Proposal
}

// choose says which revision the nodes should have. It returns the fleet with that revision's classes in place of the spec's.
func (m method) choose(f *fleet.Fleet) (*fleet.Fleet, revision.Choice, *fleet.Notice) {
	var carrier revision.Carrier
	switch m {
	case byMachineConfig:
		carrier = machineconfig.Carrier{}
	case byDaemonSet:
		carrier = daemonset.Carrier{}
	default:
		return f, revision.Choice{}, nil // The other methods roll out no revisions.
	}
	choice, problem := revision.Choose(f, carrier)
	if problem != nil {
		return f, choice, problem
	}
	return choice.Serving(f), choice, nil
}

func (m method) classify(f *fleet.Fleet, choice revision.Choice, tried *trial.Trial) (classified, *fleet.Notice) {
	switch m {
	case byMachineConfig:
		return machineconfig.Classify(f, choice, tried)
	case byDaemonSet:
		return daemonset.Classify(f, choice, tried), nil
	case byOthers:
		return external.Classify(f), nil
	default:
		return custom.Classify(f)
	}
}

func (m method) installMethod() v1beta1.InstallMethod {
	switch m {
	case byMachineConfig:
		return v1beta1.MethodMachineConfig
	case byOthers:
		return v1beta1.MethodExternal
	default:
		return v1beta1.MethodDaemonSet
	}
}

// chooseMethod picks the method, or says why no node may be touched.
func chooseMethod(f *fleet.Fleet, invalid []resolve.Finding) (method, *fleet.Notice) {
	if present := archivedOperatorPresent(f); present != nil {
		return "", present
	}
	wanted := wantedMethod(f)
	installed := installedMethod(f, wanted)
	switch {
	case f.Deleting && installed == "" && wanted == byOthers:
		return byOthers, nil
	case f.Deleting && installed != byPayload:
		// Our own installer needs nothing from the spec to undo its work.
		return cmp.Or(installed, byDaemonSet), nil
	case f.Deleting && f.AbandonsAll():
		return installed, nil
	case len(invalid) > 0:
		return "", fleet.Noticef(v1beta1.ReasonInvalidSpec, "%s", strings.Join(texts(invalid), "; "))
	case installed != "" && installed != wanted && !isFreeToLeave(f, installed):
		return "", fleet.Noticef(v1beta1.ReasonMethodChangeRefused,
			"the nodes were installed by %s, and the spec now asks for %s. Nothing was changed. Undo the edit; to switch, then run `%s delete ccruntime %s`, wait for it to finish, and apply the new spec",
			installed, wanted, f.Client(), f.Runtime.Name)
	case f.Deleting:
		return installed, nil
	default:
		return wanted, cmp.Or(methodProblem(f, wanted), conflict(f), unconfirmedRemoval(f), unsafePayload(f))
	}
}

// isFreeToLeave is true of the MachineConfig method while it has made only objects, as where the cluster refuses them.
func isFreeToLeave(f *fleet.Fleet, installed method) bool {
	return installed == byMachineConfig && !machineconfig.HasReachedANode(f)
}

func wantedMethod(f *fleet.Fleet) method {
	switch given := f.Runtime.Spec.InstallMethod; {
	case f.Resolved.Custom:
		return byPayload
	case given == v1beta1.MethodExternal:
		return byOthers
	case given == v1beta1.MethodMachineConfig, given != v1beta1.MethodDaemonSet && f.HasMCO() && !keepsDaemonSets(f):
		return byMachineConfig
	default:
		return byDaemonSet
	}
}

// installedMethod goes by the objects that we have made, so a lost status changes
// nothing, and the method is free to change until a node may have been touched.
func installedMethod(f *fleet.Fleet, wanted method) method {
	applies := func(set *appsv1.DaemonSet) bool {
		return nodepod.ActionOf(set.Labels[v1beta1.LabelTask]) == result.Apply
	}
	hasStage := func(stage nodepod.Stage) bool {
		return f.DaemonSet(nodepod.DaemonSetName(f.Owner, string(stage))) != nil
	}
	switch {
	case revision.ExternalStore.Exists(f):
		return byOthers
	case revision.MachineConfigStore.Exists(f), len(fleet.Owned(f, f.MachineConfigs)) > 0, len(fleet.Owned(f, f.Pools)) > 0:
		return byMachineConfig
	case revision.CustomStore.Exists(f), slices.ContainsFunc(custom.Stages, hasStage):
		return byPayload
	case revision.DaemonSetStore.Exists(f) && f.OwnsAnyNode(), slices.ContainsFunc(fleet.Owned(f, f.DaemonSets), applies):
		return byDaemonSet
	}
	// Others can label nodes, so a label can only confirm what the status or the spec says.
	for _, candidate := range []method{reportedMethod(f.Runtime.Status), wanted} {
		if f.Any(func(m *fleet.Member) bool { return hasLabelOf(f, candidate, m) }) {
			return candidate
		}
	}
	return ""
}

func reportedMethod(status v1beta1.CcRuntimeStatus) method {
	switch {
	case status.CustomPayload:
		return byPayload
	case status.InstallMethod == v1beta1.MethodMachineConfig:
		return byMachineConfig
	case status.InstallMethod == v1beta1.MethodDaemonSet:
		return byDaemonSet
	case status.InstallMethod == v1beta1.MethodExternal:
		return byOthers
	default:
		return ""
	}
}

func hasLabelOf(f *fleet.Fleet, candidate method, m *fleet.Member) bool {
	switch candidate {
	case byPayload:
		return m.Labels[f.StageLabel()] != ""
	case byMachineConfig, byOthers:
		return nodepod.ActionOf(m.Task) == result.Verify
	case byDaemonSet:
		return nodepod.ActionOf(m.Task) == result.Apply
	default:
		return false
	}
}

func methodProblem(f *fleet.Fleet, wanted method) *fleet.Notice {
	if wanted == byMachineConfig && !f.HasMCO() {
		return fleet.Noticef(v1beta1.ReasonMethodUnavailable,
			"spec.installMethod is MachineConfig, but this cluster has no worker or master MachineConfigPool; set it to Auto or DaemonSet")
	}
	fields := resolve.MachineConfigFields(f.Runtime)
	if wanted != byDaemonSet || len(fields) == 0 {
		return nil
	}
	why := "this cluster has no worker or master MachineConfigPool; unset it"
	if keepsDaemonSets(f) {
		why = "a takeover from the archived operator uses DaemonSets, to avoid reboots; unset it, or set spec.installMethod to MachineConfig"
	}
	return fleet.Noticef(v1beta1.ReasonMethodUnavailable, "%s: this needs a MachineConfig, but %s", strings.Join(fields, ", "), why)
}
