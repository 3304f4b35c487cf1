package fleet

import (
	"maps"
	"reflect"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
)

// Our objects carry no owner reference: the garbage collector would delete them out of order.

// Mark makes an object ours, in two places so that one careless edit does not disown it.
func (f *Fleet) Mark(object Object) {
	object.SetLabels(with(with(object.GetLabels(), v1beta1.LabelOwner, f.Owner), names.ManagedByLabel, names.ManagedByCcRuntime))
	SetAnnotation(object, v1beta1.LabelOwner, f.Owner)
}

// Owns reports whether an object is this CcRuntime's.
func (f *Fleet) Owns(object Object) bool { return OwnerOf(object) == f.Owner }

// OwnerOf is empty for an object that belongs to no CcRuntime.
func OwnerOf(object Object) string {
	if owner := object.GetLabels()[v1beta1.LabelOwner]; owner != "" {
		return owner
	}
	return object.GetAnnotations()[v1beta1.LabelOwner]
}

// NotOurs explains that someone else's object has a name that we need.
func (f *Fleet) NotOurs(kind string, object Object) *Notice {
	if owner := OwnerOf(object); owner != "" {
		return Noticef(v1beta1.ReasonConflict, "%s %s belongs to CcRuntime %s, and was left alone; change or delete one of the two", kind, object.GetName(), owner)
	}
	return Noticef(v1beta1.ReasonConflict,
		"%s %s exists and was left alone: it may be kata-deploy's, OpenShift sandboxed containers' or an export. Remove what made it, or hand it over with `%[6]s label %[3]s %[2]s %[4]s=%[5]s`",
		kind, object.GetName(), strings.ToLower(kind), v1beta1.LabelOwner, f.Owner, f.Client())
}

// SetAnnotation changes an object that the caller has made or copied.
func SetAnnotation(object Object, key, value string) {
	object.SetAnnotations(with(object.GetAnnotations(), key, value))
}

func with[V any](entries map[string]V, key string, value V) map[string]V {
	if entries == nil {
		entries = map[string]V{}
	}
	entries[key] = value
	return entries
}

// Pointer is a pointer to an API type T.
type Pointer[T any] interface {
	*T
	Object
	DeepCopy() *T
}

// Find returns nil if no object has the name.
func Find[T any, P Pointer[T]](objects []T, name string) P {
	for i := range objects {
		if P(&objects[i]).GetName() == name {
			return &objects[i]
		}
	}
	return nil
}

// Owned returns those of the objects that are this CcRuntime's.
func Owned[T any, P Pointer[T]](f *Fleet, objects []T) (owned []P) {
	for i := range objects {
		if object := P(&objects[i]); f.Owns(object) {
			owned = append(owned, object)
		}
	}
	return owned
}

// Converge returns the step, if any, that makes have like want. have is nil if
// the object does not exist. Other people's labels and annotations stay, and
// assign sets the fields that are ours on a copy of have.
func Converge[T any, P Pointer[T]](f *Fleet, have, want P, assign func(P)) []Step {
	if have == nil {
		created := P(want.DeepCopy())
		f.Mark(created)
		return []Step{{After: created}}
	}
	next := P(have.DeepCopy())
	assign(next)
	f.Mark(next)
	maps.Copy(next.GetLabels(), want.GetLabels())
	maps.Copy(next.GetAnnotations(), want.GetAnnotations())
	// The semantic comparison is slow on a MachineConfig's bytes, so it comes second.
	if reflect.DeepEqual(have, next) || equality.Semantic.DeepEqual(have, next) {
		return nil
	}
	return []Step{{Before: have, After: next}}
}

// KeepDaemonSet returns the step, if any, that creates or repairs a DaemonSet.
func (f *Fleet) KeepDaemonSet(want appsv1.DaemonSet) []Step {
	digest := names.Digest(want.Spec)
	want.Annotations = map[string]string{v1beta1.AnnotationDigest: digest}
	return Converge(f, f.DaemonSet(want.Name), &want, func(set *appsv1.DaemonSet) {
		// The API server fills in defaults, so equality would never hold.
		if set.Annotations[v1beta1.AnnotationDigest] != digest || !equality.Semantic.DeepDerivative(want.Spec, set.Spec) {
			set.Spec = want.Spec
		}
	})
}

// KeepConfigMap returns the step, if any, that creates or repairs a ConfigMap.
func (f *Fleet) KeepConfigMap(want *corev1.ConfigMap) []Step {
	return Converge(f, f.ConfigMap(want.Name), want, func(configMap *corev1.ConfigMap) { configMap.Data = want.Data })
}

// Prune returns the steps that delete our DaemonSets and ConfigMaps, except those named.
func (f *Fleet) Prune(keep map[string]bool) (steps []Step) {
	for _, set := range Owned(f, f.DaemonSets) {
		if !keep[set.Name] {
			steps = append(steps, Delete(set)...)
		}
	}
	for _, configMap := range Owned(f, f.ConfigMaps) {
		if !keep[configMap.Name] {
			steps = append(steps, Delete(configMap)...)
		}
	}
	return steps
}

// MayAdopt reports whether an object is nobody's, and the CcRuntime takes over what another installer left.
func (f *Fleet) MayAdopt(object Object) bool {
	return f.Adopting && OwnerOf(object) == "" && !IsOfKataConfig(object)
}
