package rollout

import (
	"slices"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

// archivedOperatorPresent holds the takeover until the old account is gone. The
// old install pods' preStop hook restarts the runtime and the kubelet, but first
// needs the API; without the account it fails before it does harm.
func archivedOperatorPresent(f *fleet.Fleet) *fleet.Notice {
	return fleet.Noticef(v1beta1.ReasonArchivedOperatorPresent,
		"the archived operator installed this CcRuntime. To hand it over, keep the CRD and the namespace, and run `%s -n %s delete deployment,serviceaccount %s --ignore-not-found`",
		f.Client(), f.Namespace, fleet.ArchivedAccountName)
}

// retireArchivedPods returns the steps that delete the archived operator's
// DaemonSets, and a notice for as long as one of them or of their pods is left.
func retireArchivedPods(f *fleet.Fleet) (steps []fleet.Step, waiting *fleet.Notice) {
	if !f.Adopting {
		return nil, nil
	}
	var left []string
	for i := range f.DaemonSets {
		set := &f.DaemonSets[i]
		if fleet.IsArchivedDaemonSet(set.Name) && (len(set.OwnerReferences) == 0 || set.OwnerReferences[0].UID == f.Runtime.UID) {
			steps, left = append(steps, fleet.Delete(set)...), append(left, "DaemonSet "+set.Name)
		}
	}
	for _, pod := range f.Pods {
		if !fleet.IsArchivedDaemonSet(pod.DaemonSet) || f.DaemonSet(pod.DaemonSet) != nil {
			continue
		}
		if m := f.Member(pod.Node); m != nil && m.Online && !m.Abandoned {
			left = append(left, "pod "+pod.Name)
		}
	}
	if len(left) == 0 {
		return nil, nil
	}
	slices.Sort(left)
	return steps, fleet.Noticef(v1beta1.ReasonTakingOver, "waiting for the archived operator's %s to go", phrase.Some(left))
}
