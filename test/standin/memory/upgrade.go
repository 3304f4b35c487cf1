package memory

import (
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/test/standin/mco"
)

// UpgradeTo gives every pool the OS image of another OpenShift release.
func (c *Cluster) UpgradeTo(release string) {
	for _, role := range []string{mco.Master, mco.Worker} {
		Edit(c, "00-"+role, func(config *mcfgv1.MachineConfig) {
			config.Spec.OSImageURL = "registry.example/rhcos:" + release
			metav1.SetMetaDataAnnotation(&config.ObjectMeta, mco.Release, release)
		})
	}
}

// ApplyPause pauses a pool by server-side apply, which makes the manager an owner of the field even if it is paused already.
func (c *Cluster) ApplyPause(pool, manager string) {
	Edit(c, pool, func(pool *mcfgv1.MachineConfigPool) { pool.Spec.Paused = true })
	Edit(c, pool, func(pool *mcfgv1.MachineConfigPool) {
		pool.ManagedFields = append(pool.ManagedFields, metav1.ManagedFieldsEntry{
			Manager: manager, Operation: metav1.ManagedFieldsOperationApply, FieldsV1: metav1.NewFieldsV1(`{"f:spec":{"f:paused":{}}}`),
		})
	})
}
