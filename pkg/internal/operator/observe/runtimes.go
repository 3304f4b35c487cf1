package observe

import (
	"context"
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	kubejson "k8s.io/apimachinery/pkg/util/json"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

// StoredRuntime is a CcRuntime whose spec is yet to be decoded. An older CRD has let in values
// that do not fit our types, and one such object in a list or a watch would hide all the others.
type StoredRuntime struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              json.RawMessage         `json:"spec,omitempty"`
	Status            v1beta1.CcRuntimeStatus `json:"status,omitzero"`
}

// StoredRuntimeList is a list of them.
type StoredRuntimeList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []StoredRuntime `json:"items"`
}

// AddStoredRuntimes has a scheme read CcRuntimes in that form. The scheme must not have v1beta1's own types too.
func AddStoredRuntimes(scheme *runtime.Scheme) error {
	scheme.AddKnownTypeWithName(v1beta1.GroupVersion.WithKind(v1beta1.Kind), &StoredRuntime{})
	scheme.AddKnownTypeWithName(v1beta1.GroupVersion.WithKind(v1beta1.Kind+"List"), &StoredRuntimeList{})
	metav1.AddToGroupVersion(scheme, v1beta1.GroupVersion)
	return nil
}

// DeepCopyObject implements runtime.Object.
func (r *StoredRuntime) DeepCopyObject() runtime.Object {
	return &StoredRuntime{r.TypeMeta, *r.DeepCopy(), slices.Clone(r.Spec), *r.Status.DeepCopy()}
}

// DeepCopyObject implements runtime.Object.
func (l *StoredRuntimeList) DeepCopyObject() runtime.Object {
	copied := &StoredRuntimeList{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy()}
	for i := range l.Items {
		copied.Items = append(copied.Items, *l.Items[i].DeepCopyObject().(*StoredRuntime))
	}
	return copied
}

// Decode returns the CcRuntime. With an error, its spec holds what could be read.
func (r *StoredRuntime) Decode() (v1beta1.CcRuntime, error) {
	cr := v1beta1.CcRuntime{ObjectMeta: r.ObjectMeta, Status: r.Status}
	cr.SetGroupVersionKind(v1beta1.GroupVersion.WithKind(v1beta1.Kind))
	err := kubejson.Unmarshal(r.Spec, &cr.Spec)
	if err != nil {
		// Decoding stops at the bad value, and suspend must hold whatever comes before it.
		var brake struct {
			Suspend bool `json:"suspend"`
		}
		_ = kubejson.Unmarshal(r.Spec, &brake)
		cr.Spec.Suspend, cr.Spec.Rollout = brake.Suspend, v1beta1.Rollout{}
	}
	return cr, err
}

func (o *Observer) readRuntimes(ctx context.Context, cluster *fleet.Cluster) error {
	var stored StoredRuntimeList
	// A CLI may ask what an install would do before the CRD is there.
	if err := list(ctx, o.Runtimes, &stored); err != nil && !meta.IsNoMatchError(err) {
		return err
	}
	cluster.Unreadable = map[string]string{}
	for i := range stored.Items {
		cr, err := stored.Items[i].Decode()
		cluster.CcRuntimes = append(cluster.CcRuntimes, cr)
		if err != nil {
			cluster.Unreadable[cr.Name] = err.Error()
		}
	}
	byName(cluster.CcRuntimes)
	return nil
}
