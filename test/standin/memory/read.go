package memory

import (
	"context"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var otherOperatorsLists = []string{"TunedList", "PerformanceProfileList", "KataConfigList"}

// Get implements client.Reader for typed objects. It gives a copy.
func (c *Cluster) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	stored := c.find(KindOf(into), key.Name)
	if stored == nil || stored.GetNamespace() != key.Namespace {
		return apierrors.NewNotFound(resourceOf(into), key.Name)
	}
	reflect.ValueOf(into).Elem().Set(reflect.ValueOf(clone(stored)).Elem())
	return nil
}

// List implements client.Reader, for typed lists and lists of metadata. It gives copies, all in one page.
func (c *Cluster) List(_ context.Context, into client.ObjectList, options ...client.ListOption) error {
	wanted := (&client.ListOptions{}).ApplyOptions(options)
	kind := kindOf(reflect.TypeOf(into).Elem())
	partial, onlyMetadata := into.(*metav1.PartialObjectMetadataList)
	if onlyMetadata {
		kind = partial.Kind
	}
	// No cluster here has Node Feature Discovery.
	if kind == "NodeFeatureRuleList" || (c.PredatesAdmissionPolicies && strings.HasPrefix(kind, "ValidatingAdmissionPolicy")) {
		return &meta.NoKindMatchError{GroupKind: into.GetObjectKind().GroupVersionKind().GroupKind()}
	}
	if named := into.GetObjectKind().GroupVersionKind().Kind; slices.Contains(otherOperatorsLists, named) {
		// The client has its own types for these.
		return convert(struct {
			Items []client.Object `json:"items"`
		}{c.objects[strings.TrimSuffix(named, "List")]}, into)
	}
	var items []runtime.Object
	for _, object := range c.objects[strings.TrimSuffix(kind, "List")] {
		switch {
		case !isListed(object, wanted):
		case onlyMetadata:
			items = append(items, meta.AsPartialObjectMetadata(object).DeepCopy())
		default:
			items = append(items, object.DeepCopyObject())
		}
	}
	return meta.SetList(into, items)
}

func isListed(object client.Object, wanted *client.ListOptions) bool {
	return (wanted.Namespace == "" || wanted.Namespace == object.GetNamespace()) &&
		(wanted.LabelSelector == nil || wanted.LabelSelector.Matches(labels.Set(object.GetLabels()))) &&
		(wanted.FieldSelector == nil || wanted.FieldSelector.Matches(fieldsOf(object)))
}

func fieldsOf(object client.Object) fields.Set {
	set := fields.Set{"metadata.name": object.GetName(), "metadata.namespace": object.GetNamespace()}
	switch typed := object.(type) {
	case *corev1.Event:
		set["reason"] = typed.Reason
	case *corev1.Pod:
		set["spec.nodeName"], set["status.phase"] = typed.Spec.NodeName, string(typed.Status.Phase)
	}
	return set
}

func resourceOf(object client.Object) schema.GroupResource {
	plural, _ := meta.UnsafeGuessKindToResource(schema.GroupVersionKind{Kind: KindOf(object)})
	return plural.GroupResource()
}
