package placement

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/machineconfig"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

const tuningHarm = "the Node Tuning Operator turns Degraded, and stops updating the kernel arguments of every worker"

// HarmOfOwnPool returns nil unless making our pool would break another operator.
func (p *Placement) HarmOfOwnPool(f *fleet.Fleet) *fleet.Notice {
	if tunings, reached := p.Pools.sharedTunings(f.NodeTunings); reached == 1 {
		return fleet.Noticef(v1beta1.ReasonPlacementBlocked,
			"%s must reach one pool only, and the selected workers need a second one, %s. With that pool, %s. Nothing was changed; "+
				"unset spec.ccNodeSelector to install on all workers, or set spec.installMethod to DaemonSet",
			phrase.Some(tunings), p.Pools.OwnName, tuningHarm)
	}
	isCompact := len(f.Pools) == 2 && !p.Any(func(n *Node) bool { return n.Home.IsWorker() })
	if f.KataConfig != nil && isCompact {
		return fleet.Noticef(v1beta1.ReasonPlacementBlocked,
			"with a third pool, %s, OpenShift sandboxed containers would no longer take this cluster for a compact one, and would mismanage KataConfig %s. "+
				"Nothing was changed; delete the KataConfig first, or set spec.installMethod to DaemonSet",
			p.Pools.OwnName, f.KataConfig.Name)
	}
	return nil
}

// TuningWarnings are for a pool of ours that was there before the tuning, or that is not the first to share it.
func (ps Pools) TuningWarnings(all []fleet.NodeTuning) []string {
	tunings, _ := ps.sharedTunings(all)
	if len(tunings) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s must reach one pool only, and also reaches pool %s, so %s. Give the tuned nodes a pool of their own, or unset spec.ccNodeSelector",
		phrase.Some(tunings), ps.OwnName, tuningHarm)}
}

// sharedTunings names the tunings whose MachineConfig both our pool and another would take. reached is the fewest other pools that one of them has.
func (ps Pools) sharedTunings(all []fleet.NodeTuning) (shared []string, reached int) {
	ours := parseSelector(machineconfig.Pool(ps.OwnName, nil).Spec.MachineConfigSelector)
	for _, tuning := range all {
		others := 0
		for _, pool := range ps.Others {
			if pool.takesLabels(tuning.ConfigLabels) {
				others++
			}
		}
		if others == 0 || !ours.Matches(labels.Set(tuning.ConfigLabels)) || slices.Contains(shared, tuning.Name) {
			continue
		}
		if len(shared) == 0 || others < reached {
			reached = others
		}
		shared = append(shared, tuning.Name)
	}
	return shared, reached
}

// OutlastsSandboxedPool reports whether a selected node stays selected once OpenShift sandboxed containers take their label off it.
func OutlastsSandboxedPool(f *fleet.Fleet, m *fleet.Member) bool {
	unlabelled := *m.Node
	unlabelled.Labels = maps.Clone(m.Labels)
	delete(unlabelled.Labels, fleet.SandboxedLabel)
	return f.Selector.Matches(&unlabelled)
}

// expectsSandboxedWorkers reports whether nodes that we serve will fall into the worker pool when a KataConfig is deleted.
// Their MachineConfig must be rendered there beforehand, or they would reboot without it.
func (p *Placement) expectsSandboxedWorkers(f *fleet.Fleet) bool {
	willBeWorker := func(n *Node) bool {
		return n.Wanted && n.Home.Name == fleet.SandboxedPool && n.HasLabel(names.WorkerLabel) && OutlastsSandboxedPool(f, n.Member)
	}
	return p.Any(willBeWorker) && len(p.bystanders(fleet.SandboxedPool)) == 0
}
