package memory

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// KindOf is an object's kind. Typed objects do not carry it.
func KindOf(object client.Object) string { return kindOf(reflect.TypeOf(object).Elem()) }

// kindOf tells OpenShift's settings for all nodes, whose kind is Node too, from a Node.
func kindOf(goType reflect.Type) string {
	if goType.PkgPath() == reflect.TypeFor[configv1.Node]().PkgPath() {
		return "Config" + goType.Name()
	}
	return goType.Name()
}

// All returns the objects of one kind, sorted by name. They must not be changed.
func All[T client.Object](c *Cluster) []T {
	var kind T
	stored := c.objects[KindOf(kind)]
	objects := make([]T, len(stored))
	for i, object := range stored {
		objects[i] = object.(T)
	}
	return objects
}

// Find returns an object, which must not be changed, or nil. Names are unique
// within a kind, whatever the namespace.
func Find[T client.Object](c *Cluster, name string) T {
	var kind T
	object, _ := c.find(KindOf(kind), name).(T)
	return object
}

// Edit changes an object that exists. No policy applies, and Writes does not list it.
func Edit[T client.Object](c *Cluster, name string, change func(T)) {
	edited := Find[T](c, name).DeepCopyObject().(T)
	change(edited)
	c.put(edited)
}

func (c *Cluster) search(kind, name string) (int, bool) {
	return slices.BinarySearchFunc(c.objects[kind], name, func(object client.Object, name string) int {
		return strings.Compare(object.GetName(), name)
	})
}

func (c *Cluster) find(kind, name string) client.Object {
	if i, found := c.search(kind, name); found {
		return c.objects[kind][i]
	}
	return nil
}

func (c *Cluster) nextSerial() int {
	c.serial++
	return c.serial
}

// put takes over an object, and sets the metadata that an API server would. It
// returns false if the object is already stored as it is.
func (c *Cluster) put(object client.Object) bool {
	kind := KindOf(object)
	old := c.find(kind, object.GetName())
	switch {
	case old == nil:
		object.SetUID(types.UID(fmt.Sprint("uid-", c.nextSerial())))
		object.SetCreationTimestamp(c.timestamp())
		object.SetGeneration(1)
	case equality.Semantic.DeepEqual(old, object):
		return false
	case !equality.Semantic.DeepEqual(specOf(old), specOf(object)), old.GetDeletionTimestamp() == nil && object.GetDeletionTimestamp() != nil:
		object.SetGeneration(old.GetGeneration() + 1)
	}
	object.SetResourceVersion(strconv.Itoa(c.nextSerial()))
	if config, ok := object.(*mcfgv1.MachineConfig); ok {
		// This is the only record of when a MachineConfig was last written.
		config.ManagedFields = []metav1.ManagedFieldsEntry{{Operation: metav1.ManagedFieldsOperationUpdate, Time: new(c.timestamp())}}
	}
	if ds, ok := object.(*appsv1.DaemonSet); ok && old != nil {
		noteTemplateChange(old.(*appsv1.DaemonSet), ds)
	}
	pool, isPool := object.(*mcfgv1.MachineConfigPool)
	if isPool && old != nil && pool.Spec.Paused != old.(*mcfgv1.MachineConfigPool).Spec.Paused {
		// Whoever changes a field takes it from its other managers.
		pool.ManagedFields = nil
	}
	c.insert(object)
	if isPool && old == nil {
		c.checkTuning()
	}
	return true
}

// noteTemplateChange makes the pods of the old template outdated, so that a rolling update replaces them.
func noteTemplateChange(old, ds *appsv1.DaemonSet) {
	if !equality.Semantic.DeepEqual(old.Spec.Template, ds.Spec.Template) {
		metav1.SetMetaDataAnnotation(&ds.ObjectMeta, appsv1.DeprecatedTemplateGeneration, fmt.Sprint(ds.Generation))
	}
}

func (c *Cluster) insert(object client.Object) {
	kind := KindOf(object)
	if i, found := c.search(kind, object.GetName()); found {
		c.objects[kind][i] = object
	} else {
		c.objects[kind] = slices.Insert(c.objects[kind], i, object)
	}
}

func (c *Cluster) drop(object client.Object) {
	kind := KindOf(object)
	if i, found := c.search(kind, object.GetName()); found {
		c.objects[kind] = slices.Delete(c.objects[kind], i, i+1)
	}
}

// specOf is nil for a kind that has no spec.
func specOf(object client.Object) any {
	if spec := reflect.ValueOf(object).Elem().FieldByName("Spec"); spec.IsValid() {
		return spec.Interface()
	}
	return nil
}

func clone(object client.Object) client.Object { return object.DeepCopyObject().(client.Object) }

// values copies objects shallowly, for functions that take a list's items.
func values[T any](objects []*T) []T {
	items := make([]T, len(objects))
	for i, object := range objects {
		items[i] = *object
	}
	return items
}
