package fleet

import (
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Object is a Kubernetes object.
type Object interface {
	metav1.Object
	runtime.Object
}

// ObjectKey names an object that we write. All that have a namespace are in the operator's.
type ObjectKey struct{ Kind, Name string }

func (k ObjectKey) String() string { return k.Kind + " " + k.Name }

// Step creates an object (no Before), deletes it (no After) or patches it.
type Step struct {
	Before, After Object
	// Apply, if set, is the patch for an object that is someone else's. After is then the same as Before.
	Apply *Apply
}

// Apply is a server-side apply. Fields is the JSON of all that the manager is to own.
type Apply struct {
	Manager string
	Fields  []byte
}

// Object is the object that the step is about.
func (s Step) Object() Object {
	if s.After != nil {
		return s.After
	}
	return s.Before
}

// Verb is "create", "update" or "delete".
func (s Step) Verb() string {
	switch {
	case s.Before == nil:
		return "create"
	case s.After == nil:
		return "delete"
	default:
		return "update"
	}
}

// Kind is the object's kind. Typed objects do not carry it.
func (s Step) Kind() string { return reflect.TypeOf(s.Object()).Elem().Name() }

// Key names the object.
func (s Step) Key() ObjectKey { return ObjectKey{s.Kind(), s.Object().GetName()} }

func (s Step) String() string { return s.Verb() + " " + s.Key().String() }

// Delete returns the step that deletes an object, or none if it is already going.
func Delete(object Object) []Step {
	if object.GetDeletionTimestamp() != nil {
		return nil
	}
	return []Step{{Before: object}}
}
