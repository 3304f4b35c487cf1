package placement

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/machineconfig"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

const (
	// builtInLabel would make the MCO take our pool for one of its own.
	builtInLabel = "machineconfiguration.openshift.io/mco-built-in"
	kubeletFile  = "/etc/kubernetes/kubelet.conf"
)

// Inheritance is how our pool gets the worker pool's settings that do not come with its MachineConfigs.
type Inheritance struct {
	// Labels are those by which KubeletConfigs and ContainerRuntimeConfigs select the worker pool.
	Labels map[string]string
	// Withheld is true if our pool must get no label of the worker's, because that would reboot its nodes.
	Withheld bool
	// Warnings say what the nodes of our pool lack.
	Warnings []string
}

// Inherit copies no label that no selector uses, since other programs find their objects by labels too.
func (ps Pools) Inherit(cluster *fleet.Cluster) Inheritance {
	inherited, worker := Inheritance{Labels: map[string]string{}}, ps.Named(names.Worker)
	if worker == nil {
		return inherited
	}
	tunings := slices.DeleteFunc(slices.Clone(cluster.Tunings), func(tuning fleet.Tuning) bool { return !tunes(tuning, worker.Labels) })
	for _, tuning := range tunings {
		requirements, _ := parseSelector(tuning.Pools).Requirements()
		for _, requirement := range requirements {
			key := requirement.Key()
			if value, has := worker.Labels[key]; has && key != builtInLabel && key != machineconfig.WorkerPoolLabel {
				inherited.Labels[key] = value
			}
		}
	}
	ours := labels.Merge(machineconfig.Pool(ps.OwnName, nil).Labels, inherited.Labels)
	var kubeletTunings []string
	for _, tuning := range tunings {
		switch {
		case tuning.Kind != fleet.KubeletTuning:
			// Its files come with the worker role, and nothing outranks them.
		case tunes(tuning, ours):
			kubeletTunings = append(kubeletTunings, tuning.Name)
		case ps.Own == nil || !tunes(tuning, ps.Own.Labels):
			inherited.warn("pool %s cannot inherit KubeletConfig %s, so its nodes will lose those settings, with a reboot: have it select the label %s, or use installMethod DaemonSet",
				ps.OwnName, tuning.Name, machineconfig.WorkerPoolLabel)
		}
	}
	if profile := cluster.WorkerLatencyProfile; profile != "" {
		inherited.warn("pool %s cannot inherit the worker latency profile %s, so its nodes will lose it, with a reboot: select all the workers, or use installMethod DaemonSet", ps.OwnName, profile)
	}
	if len(kubeletTunings) > 0 && ps.hasOtherKubeletSettings(cluster, worker) {
		ps.explainLoss(cluster, &inherited, kubeletTunings)
	}
	return inherited
}

func (ps Pools) hasOtherKubeletSettings(cluster *fleet.Cluster, worker *Pool) bool {
	ours, isRendered := cluster.Rendered[ps.Own.Target()]
	return isRendered && !ours.HasSameFile(cluster.Rendered[worker.Target()], kubeletFile)
}

// explainLoss is for a pool of ours whose kubelets lack the settings of some KubeletConfigs of the workers.
func (ps Pools) explainLoss(cluster *fleet.Cluster, inherited *Inheritance, lost []string) {
	_, hasWorkerLabel := ps.Own.Labels[machineconfig.WorkerPoolLabel]
	inherited.Withheld = !hasWorkerLabel
	tunedApart := slices.ContainsFunc(cluster.Tunings, func(tuning fleet.Tuning) bool {
		return tuning.Kind == fleet.KubeletTuning && tunes(tuning, ps.Own.Labels) && !slices.Contains(lost, tuning.Name)
	})
	switch {
	case tunedApart:
	case inherited.Withheld:
		inherited.warn("pool %s lacks the workers' KubeletConfig %s. To give it back, with a reboot of each node at the MCO's next start, run `oc label machineconfigpool %[1]s %[3]s=`",
			ps.OwnName, phrase.Some(lost), machineconfig.WorkerPoolLabel)
	case len(inherited.Warnings) == 0:
		inherited.warn("pool %s gets the workers' KubeletConfig %s, with a reboot, only at the MCO's next start or when that KubeletConfig is edited", ps.OwnName, phrase.Some(lost))
	}
}

func (i *Inheritance) warn(format string, args ...any) {
	i.Warnings = append(i.Warnings, fmt.Sprintf(format, args...))
}

// tunes reports whether a tuning applies to a pool. To the MCO an empty selector matches nothing.
func tunes(tuning fleet.Tuning, poolLabels labels.Set) bool {
	selector := parseSelector(tuning.Pools)
	return !selector.Empty() && selector.Matches(poolLabels)
}
