package observe

import (
	"context"
	"errors"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

// readArchived looks for the archived operator in every namespace. It asks by name, because the manager
// may read no other DaemonSets or accounts there, and only while some CcRuntime may be that operator's.
func (o *Observer) readArchived(ctx context.Context, cluster *fleet.Cluster) error {
	isNew := func(cr v1beta1.CcRuntime) bool { return !slices.Contains(cr.Finalizers, v1beta1.Finalizer) }
	isTakingOver := func(cr v1beta1.CcRuntime) bool {
		return fleet.TakesOver(&cr, cluster) && !slices.Contains(o.handedOver, cr.UID)
	}
	if !slices.ContainsFunc(cluster.CcRuntimes, isNew) && !slices.ContainsFunc(cluster.CcRuntimes, isTakingOver) {
		return nil
	}
	found := &cluster.Archived
	for _, name := range fleet.ArchivedDaemonSets {
		var sets appsv1.DaemonSetList
		if err := list(ctx, o.Live, &sets, client.MatchingFields{metav1.ObjectNameField: name}); err != nil {
			return err
		}
		found.DaemonSets = append(found.DaemonSets, sets.Items...)
	}
	var takingOver []types.UID
	for _, cr := range cluster.CcRuntimes {
		if isTakingOver(cr) {
			takingOver = append(takingOver, cr.UID)
		}
	}
	if len(takingOver) == 0 {
		return nil
	}
	if err := o.readArchivedAccountsAndPods(ctx, found); err != nil {
		return err
	}
	if len(found.Accounts)+len(found.DaemonSets)+len(found.Pods) == 0 {
		o.handedOver = append(o.handedOver, takingOver...)
	}
	return nil
}

func (o *Observer) readArchivedAccountsAndPods(ctx context.Context, found *fleet.Archived) error {
	ofTheDaemonSets, err := labels.NewRequirement("name", selection.In, fleet.ArchivedDaemonSets)
	if err != nil {
		return err
	}
	var accounts corev1.ServiceAccountList
	var pods corev1.PodList
	err = errors.Join(
		list(ctx, o.Live, &accounts, client.MatchingFields{metav1.ObjectNameField: fleet.ArchivedAccountName}),
		list(ctx, o.Live, &pods, client.MatchingLabelsSelector{Selector: labels.NewSelector().Add(*ofTheDaemonSets)}))
	found.Accounts = accounts.Items
	for i := range pods.Items {
		found.Pods = append(found.Pods, Pod(&pods.Items[i]))
	}
	return err
}
