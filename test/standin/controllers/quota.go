package controllers

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/test/standin/sim"
)

// startQuotaController gives each new quota a status, without which the API server admits
// nothing under it. The API server counts what it admits; nothing here counts deletions.
func startQuotaController(world *sim.World) error {
	return sim.Watch(world, &corev1.ResourceQuota{}, func(_, quota *corev1.ResourceQuota) {
		if quota == nil || quota.Status.Hard != nil {
			return
		}
		counted := quota.DeepCopy()
		counted.Status = corev1.ResourceQuotaStatus{Hard: quota.Spec.Hard, Used: corev1.ResourceList{}}
		for name := range quota.Spec.Hard {
			counted.Status.Used[name] = resource.Quantity{}
		}
		world.Go(func(ctx context.Context) {
			world.Check(sim.Persist(ctx, func() error { return world.Client.Status().Patch(ctx, counted, client.MergeFrom(quota)) }))
		})
	})
}
