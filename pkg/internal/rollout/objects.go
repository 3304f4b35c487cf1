package rollout

import (
	"maps"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
)

// Our objects carry no owner reference: the garbage collector would delete them out of order.

// mark makes an object ours, in two places so that one careless edit does not disown it.
func (p *planner) mark(object Object) {
	setLabel(object, v1beta1.LabelOwner, p.owner)
	setLabel(object, names.ManagedByLabel, names.ManagedByCcRuntime)
	setAnnotation(object, v1beta1.LabelOwner, p.owner)
}

func (p *planner) owns(object Object) bool { return ownerOf(object) == p.owner }

func ownerOf(object Object) string {
	if owner := object.GetLabels()[v1beta1.LabelOwner]; owner != "" {
		return owner
	}
	return object.GetAnnotations()[v1beta1.LabelOwner]
}

func setLabel(object Object, key, value string) {
	object.SetLabels(with(object.GetLabels(), key, value))
}

func setAnnotation(object Object, key, value string) {
	object.SetAnnotations(with(object.GetAnnotations(), key, value))
}

func with(entries map[string]string, key, value string) map[string]string {
	if entries == nil {
		entries = map[string]string{}
	}
	entries[key] = value
	return entries
}

// pointerTo is a pointer to an API type T.
type pointerTo[T any] interface {
	*T
	Object
	DeepCopy() *T
}

func find[T any, P pointerTo[T]](objects []T, name string) P {
	for i := range objects {
		if P(&objects[i]).GetName() == name {
			return &objects[i]
		}
	}
	return nil
}

// converge returns the step, if any, that makes have, which may be nil, like
// want. Others' labels and annotations stay; assign sets the fields that are ours.
func converge[T any, P pointerTo[T]](p *planner, have, want P, assign func(P)) []Step {
	p.mark(want)
	if have == nil {
		return []Step{{After: want}}
	}
	next := P(have.DeepCopy())
	assign(next)
	p.mark(next)
	maps.Copy(next.GetLabels(), want.GetLabels())
	maps.Copy(next.GetAnnotations(), want.GetAnnotations())
	if equality.Semantic.DeepEqual(have, next) {
		return nil
	}
	return []Step{{have, next}}
}

// discard deletes an object that is not already going.
func (p *planner) discard(object Object) {
	if object.GetDeletionTimestamp() == nil {
		p.deletes = append(p.deletes, Step{Before: object})
	}
}

func (p *planner) keepDaemonSet(want *appsv1.DaemonSet) {
	digest := names.Digest(want.Spec)
	setAnnotation(want, v1beta1.AnnotationDigest, digest)
	p.writes = append(p.writes, converge(p, p.daemonSet(want.Name), want, func(set *appsv1.DaemonSet) {
		// The API server fills in defaults, so equality would never hold.
		if set.Annotations[v1beta1.AnnotationDigest] != digest || !equality.Semantic.DeepDerivative(want.Spec, set.Spec) {
			set.Spec = want.Spec
		}
	})...)
}

func (p *planner) keepConfigMap(want *corev1.ConfigMap) {
	p.writes = append(p.writes, converge(p, p.configMap(want.Name), want, func(m *corev1.ConfigMap) { m.Data = want.Data })...)
}

// pruneWorkloads deletes our DaemonSets and ConfigMaps, except those named.
func (p *planner) pruneWorkloads(keep map[string]bool) {
	for i := range p.cluster.DaemonSets {
		if set := &p.cluster.DaemonSets[i]; p.owns(set) && !keep[set.Name] {
			p.discard(set)
		}
	}
	for i := range p.cluster.ConfigMaps {
		if m := &p.cluster.ConfigMaps[i]; p.owns(m) && !keep[m.Name] && m.Name != recordName(p.owner) {
			p.discard(m)
		}
	}
}

func (p *planner) daemonSet(name string) *appsv1.DaemonSet { return find(p.cluster.DaemonSets, name) }

func (p *planner) configMap(name string) *corev1.ConfigMap { return find(p.cluster.ConfigMaps, name) }

func (p *planner) runtimeClass(name string) *nodev1.RuntimeClass {
	return find(p.cluster.RuntimeClasses, name)
}

func (p *planner) ownedMachineConfigs() []*mcfgv1.MachineConfig {
	var owned []*mcfgv1.MachineConfig
	for i := range p.cluster.MachineConfigs {
		if config := &p.cluster.MachineConfigs[i]; p.owns(config) {
			owned = append(owned, config)
		}
	}
	return owned
}
