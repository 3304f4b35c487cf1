package rollout

import (
	"cmp"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/method/custom"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/method/daemonset"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/method/machineconfig"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/revision"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/wave"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
)

// method is who does the work on the nodes.
type method string

const (
	byMachineConfig method = "the MachineConfig method"
	byDaemonSet     method = "the DaemonSet method"
	byPayload       method = "a custom payload"
)

// classified is a fleet in which a method has given each node its state.
type classified interface {
	// Demand says what is under way, and which disruptions the method would like to start.
	Demand() wave.Demand
	// Act returns the writes that carry out the gate's decision.
	Act(wave.Decision) fleet.Proposal
}

func (m method) classify(f *fleet.Fleet) (classified, *fleet.Notice) {
	switch m {
	case byMachineConfig:
		return machineconfig.Classify(f)
	case byDaemonSet:
		return daemonset.Classify(f)
	default:
		return custom.Classify(f)
	}
}

func (m method) installMethod() v1beta1.InstallMethod {
	if m == byMachineConfig {
		return v1beta1.MethodMachineConfig
	}
	return v1beta1.MethodDaemonSet
}

// chooseMethod picks the method, or says why no node may be touched.
func chooseMethod(f *fleet.Fleet, invalid []resolve.Finding) (method, *fleet.Notice) {
	if f.Adopting && f.ArchivedAccount {
		return "", archivedOperatorPresent(f)
	}
	wanted, installed := wantedMethod(f), installedMethod(f)
	switch {
	case f.Deleting && installed != byPayload:
		// Our own installer needs nothing from the spec to undo its work.
		return cmp.Or(installed, byDaemonSet), nil
	case f.Deleting && f.AbandonsAll():
		return installed, nil
	case len(invalid) > 0:
		return "", fleet.Noticef(v1beta1.ReasonInvalidSpec, "%s", strings.Join(texts(invalid), "; "))
	case installed != "" && installed != wanted:
		return "", fleet.Noticef(v1beta1.ReasonMethodChangeRefused,
			"the nodes were installed by %s, and the spec now asks for %s. Nothing was changed. Undo the edit; to switch, then run `%s delete ccruntime %s`, wait for it to finish, and apply the new spec",
			installed, wanted, f.Client(), f.Runtime.Name)
	case f.Deleting:
		return installed, nil
	default:
		return wanted, cmp.Or(methodProblem(f, wanted), conflict(f))
	}
}

func wantedMethod(f *fleet.Fleet) method {
	switch given := f.Runtime.Spec.InstallMethod; {
	case f.Resolved.Custom:
		return byPayload
	case given == v1beta1.MethodMachineConfig, given != v1beta1.MethodDaemonSet && f.MachineConfigAPI:
		return byMachineConfig
	default:
		return byDaemonSet
	}
}

// installedMethod goes by what exists, so a lost status changes nothing, and
// the method is free to change until a node may have been touched.
func installedMethod(f *fleet.Fleet) method {
	if revision.MachineConfigStore.Exists(f) || len(fleet.Owned(f, f.MachineConfigs)) > 0 {
		return byMachineConfig
	}
	stageLabel := custom.StageLabel(f)
	for i := range f.Members {
		switch m := &f.Members[i]; {
		case m.Labels[stageLabel] != "":
			return byPayload
		case nodepod.ActionOf(m.Task) == result.Verify:
			return byMachineConfig
		case m.Task != "":
			return byDaemonSet
		}
	}
	for _, stage := range custom.Stages {
		if f.DaemonSet(nodepod.DaemonSetName(f.Owner, string(stage))) != nil {
			return byPayload
		}
	}
	return ""
}

func methodProblem(f *fleet.Fleet, wanted method) *fleet.Notice {
	if wanted == byMachineConfig && !f.MachineConfigAPI {
		return fleet.Noticef(v1beta1.ReasonMethodUnavailable,
			"spec.installMethod is MachineConfig, but this cluster does not serve that API; set it to Auto or DaemonSet")
	}
	if fields := resolve.MachineConfigFields(f.Runtime); wanted == byDaemonSet && len(fields) > 0 {
		return fleet.Noticef(v1beta1.ReasonMethodUnavailable,
			"%s: only a MachineConfig can carry this, and this cluster does not serve that API; unset it", strings.Join(fields, ", "))
	}
	return nil
}
