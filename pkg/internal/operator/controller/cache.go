package controller

import (
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/operator/observe"
)

// withoutRoutineEvents leaves the warnings and the starts of image pulls. A field selector cannot say "or", so it names what is not wanted.
func withoutRoutineEvents() fields.Selector {
	var terms []fields.Selector
	for _, reason := range []string{"Scheduled", "Pulled", "Created", "Started", "Killing", "AddedInterface", "SuccessfulCreate", "SuccessfulDelete"} {
		terms = append(terms, fields.OneTermNotEqualSelector(observe.EventReasonField, reason))
	}
	return fields.AndSelectors(terms...)
}

// cacheOptions are for every kind but nodes and pods, which have stores of their own.
func cacheOptions(namespace string) cache.Options {
	return cache.Options{
		DefaultNamespaces:           map[string]cache.Config{namespace: {}},
		ReaderFailOnMissingInformer: true,
		DefaultTransform: func(item any) (any, error) {
			if object, ok := item.(metav1.Object); ok {
				observe.Trim(object)
			}
			return item, nil
		},
		ByObject: map[client.Object]cache.ByObject{
			&rbacv1.ClusterRoleBinding{}: {Field: fields.OneTermEqualSelector(metav1.ObjectNameField, names.PayloadAccount)},
			&corev1.Event{}: {Namespaces: map[string]cache.Config{
				namespace:           {FieldSelector: withoutRoutineEvents()},
				cache.AllNamespaces: {FieldSelector: fields.OneTermEqualSelector(observe.EventReasonField, observe.EventSandboxFailed)},
			}},
		},
	}
}
