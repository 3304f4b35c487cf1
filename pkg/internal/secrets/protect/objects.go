package protect

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ccruntime/ccruntime/pkg/internal/spec/input"
)

// objects are those of the manifest that a pod can name.
type objects struct {
	configMaps index[*configMap]
	secrets    index[*secret]
}

type configMap struct {
	corev1.ConfigMap
	// parameter is nil unless a Template's parameter stands at this path.
	parameter input.Path
}

type secret struct {
	corev1.Secret
	parameter input.Path
	// object is its place in the manifest.
	object int
	// sealed is nil until a protected pod has used the Secret. Then it has each key's new value.
	sealed map[string]string
}

func readObjects(all []input.Object) (found *objects, err error) {
	found = &objects{configMaps: newIndex[*configMap](), secrets: newIndex[*secret]()}
	for i, object := range all {
		switch {
		case object.IsCore("ConfigMap"):
			one := &configMap{parameter: object.ParameterInContent()}
			err = object.Into(&one.ConfigMap)
			found.configMaps.add(one)
		case object.IsCore("Secret"):
			one := &secret{parameter: object.ParameterInContent(), object: i}
			err = object.Into(&one.Secret)
			found.secrets.add(one)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", object.Title(), err)
		}
	}
	return found, nil
}

// index finds the objects of one kind by name.
type index[T metav1.Object] struct {
	all []T
	// These give the last place in all, counted from 1.
	inNamespace map[types.NamespacedName]int
	anywhere    map[string]int
}

func newIndex[T metav1.Object]() index[T] {
	return index[T]{inNamespace: map[types.NamespacedName]int{}, anywhere: map[string]int{}}
}

func (x *index[T]) add(object T) {
	x.all = append(x.all, object)
	x.inNamespace[types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}] = len(x.all)
	x.anywhere[object.GetName()] = len(x.all)
}

// find returns the last that matches, which is the one that stays in the cluster. An object with no namespace matches any.
func (x *index[T]) find(namespace, name string) (found T) {
	place := x.anywhere[name]
	if namespace != "" {
		place = max(x.inNamespace[types.NamespacedName{Namespace: namespace, Name: name}], x.inNamespace[types.NamespacedName{Name: name}])
	}
	if place == 0 {
		return found
	}
	return x.all[place-1]
}
