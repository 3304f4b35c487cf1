package rollout

import (
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

// archivedPoll is how often a takeover looks at the archived operator's objects, which no watch follows.
const archivedPoll = 5 * time.Second

// awaitsArchivedOperator reports whether a plan is held up by those objects.
func awaitsArchivedOperator(f *fleet.Fleet, plan Plan) bool {
	return archivedOperatorPresent(f) != nil || (plan.Waiting != nil && plan.Waiting.Reason == v1beta1.ReasonTakingOver)
}

// archivedOperatorPresent holds the takeover until the old account is gone. The
// old install pods' preStop hook restarts the runtime and the kubelet, but first
// needs the API; without the account it fails before it does harm.
func archivedOperatorPresent(f *fleet.Fleet) *fleet.Notice {
	if !f.Adopting || len(f.Archived.Accounts) == 0 {
		return nil
	}
	account := f.Archived.Accounts[0]
	inNamespace := f.Client() + " -n " + account.Namespace
	fix := fmt.Sprintf("run `%s delete deployment,serviceaccount %s --ignore-not-found`", inNamespace, account.Name)
	// OLM would make a deleted Deployment again.
	if at := slices.IndexFunc(account.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.Kind == "ClusterServiceVersion" }); at >= 0 {
		fix = fmt.Sprintf("delete its Subscription, and then run `%s delete clusterserviceversion %s`", inNamespace, account.OwnerReferences[at].Name)
	}
	return fleet.Noticef(v1beta1.ReasonArchivedOperatorPresent,
		"the archived operator installed this CcRuntime. To hand it over, keep the CRD and the namespace, and %s", fix)
}

// retireArchivedPods returns the steps that delete the archived operator's
// DaemonSets, and a notice for as long as one of them or of their pods is left.
func retireArchivedPods(f *fleet.Fleet) (steps []fleet.Step, waiting *fleet.Notice) {
	if !f.Adopting {
		return nil, nil
	}
	var left []string
	for i := range f.Archived.DaemonSets {
		if set := &f.Archived.DaemonSets[i]; len(set.OwnerReferences) == 0 || set.OwnerReferences[0].UID == f.Runtime.UID {
			steps, left = append(steps, fleet.Delete(set)...), append(left, "DaemonSet "+set.Name)
		}
	}
	for _, pod := range f.Archived.Pods {
		hasDaemonSet := slices.ContainsFunc(f.Archived.DaemonSets, func(set appsv1.DaemonSet) bool {
			return set.Namespace == pod.Namespace && set.Name == pod.DaemonSet
		})
		m := f.Member(pod.Node)
		canStop := m != nil && m.Online && !m.Abandoned
		if !hasDaemonSet && canStop {
			left = append(left, "pod "+pod.Name)
		}
	}
	if len(left) == 0 {
		return nil, nil
	}
	slices.Sort(left)
	return steps, fleet.Noticef(v1beta1.ReasonTakingOver, "waiting for the archived operator's %s to go", phrase.Some(left))
}

// keepsDaemonSets reports whether Auto means DaemonSets on a cluster with the MCO. The archived operator's CRD has no
// installMethod, so its users had no moment in which to refuse the reboots of a MachineConfig.
func keepsDaemonSets(f *fleet.Fleet) bool {
	given := f.Runtime.Spec.InstallMethod
	isAuto := given == "" || given == v1beta1.MethodAuto
	return f.FromArchived && f.HasMCO() && isAuto
}

const keptDaemonSetsWarning = "spec.installMethod: Auto means DaemonSet here, so that taking over from the archived operator reboots no node: set it to DaemonSet to end this warning"
