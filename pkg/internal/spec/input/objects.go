package input

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
)

// Object is one Kubernetes object, before it is given a type.
type Object struct {
	// Kind is spelt as in the file. It is also read from the keys Kind and KIND.
	Kind   string
	Fields map[string]any
	// Duplicates are the keys that were written twice.
	Duplicates []resolve.Finding
	// Document counts the file's documents. Path leads from there through any lists to the object.
	Document int
	Path     Path
	// Parameters are the places at which a Template's parameters stand. Fields has their default values there.
	Parameters []Parameter

	apiVersion   string
	isInTemplate bool
}

// Objects returns the objects in YAML or JSON. A list is replaced by its items, and a Template by its objects.
func Objects(data []byte) ([]Object, error) { return ofManifests.objectsIn(data) }

func (l limits) objectsIn(data []byte) ([]Object, error) {
	docs, err := l.documentsIn(data)
	if err != nil {
		return nil, err
	}
	return objectsOf(docs)
}

func objectsOf(docs []document) ([]Object, error) {
	var found flattening
	for i, doc := range docs {
		found.add(doc.value, Object{Document: i, Duplicates: doc.duplicates})
	}
	if found.parameterBytes > usual.bytes {
		return nil, errParameters
	}
	return found.objects, nil
}

// flattening collects the objects of one input.
type flattening struct {
	objects []Object
	// parameterBytes is the size of what the Templates' parameters have added.
	parameterBytes int
}

// add takes an Object that has all that is known from outside the value.
func (f *flattening) add(value any, object Object) {
	if items, isArray := value.([]any); isArray {
		f.addItems(items, object, nil)
		return
	}
	fields, isObject := value.(map[string]any)
	if !isObject {
		return
	}
	object.Fields = fields
	object.Kind = cmp.Or(kindOf(fields), object.Kind)
	object.apiVersion = cmp.Or(textAt(fields, "apiVersion"), object.apiVersion)
	items, hasItems := fields["items"].([]any)
	switch itemKind, isList := strings.CutSuffix(object.Kind, "List"); {
	case isList && hasItems:
		// The API server leaves the kind out of the items of a list such as PodList.
		object.Kind = itemKind
		f.addItems(items, object, Path{"items"})
	case object.isTemplate():
		f.addTemplate(object)
	default:
		f.objects = append(f.objects, object)
	}
}

// addItems takes the list at a path below an object, whose kind and version are the defaults for the items.
func (f *flattening) addItems(items []any, list Object, at Path) {
	for i, value := range items {
		item := list
		item.Path, item.Duplicates = list.Path.Child(at...).Index(i), nil
		prefix := at.Index(i).String() + "."
		for _, duplicate := range list.Duplicates {
			// If the list's own key is duplicated, a whole list was lost, so report that on every item.
			if path, inItem := strings.CutPrefix(duplicate.Field, prefix); inItem || path == at.String() {
				item.Duplicates = append(item.Duplicates, resolve.Finding{Field: path, Message: duplicate.Message})
			}
		}
		f.add(value, item)
	}
}

// group is empty for Kubernetes' core kinds.
func (o Object) group() string {
	group, _, hasGroup := strings.Cut(o.apiVersion, "/")
	if !hasGroup {
		return ""
	}
	return group
}

// IsCore reports whether the object is Kubernetes' own kind of that name, and not a custom one.
func (o Object) IsCore(kind string) bool { return o.Kind == kind && o.group() == "" }

func kindOf(fields map[string]any) string {
	for _, key := range []string{"kind", "Kind", "KIND"} {
		if kind, ok := fields[key].(string); ok {
			return kind
		}
	}
	return ""
}

// Name returns the object's metadata.name, or else the start of the name that it is to be given.
func (o Object) Name() string {
	return cmp.Or(textAt(o.Fields, "metadata", "name"), textAt(o.Fields, "metadata", "generateName"))
}

// Title names the object in a message.
func (o Object) Title() string {
	if o.Kind == "" {
		return "an object with no kind"
	}
	return shorten(strings.TrimSuffix(o.Kind+"/"+o.Name(), "/"))
}

// Describe names a few objects, for a message that says what was found instead.
func Describe(objects []Object) string {
	if len(objects) == 0 {
		return "no objects"
	}
	titles := make([]string, len(objects))
	for i, object := range objects {
		titles[i] = object.Title()
	}
	const shown = 5
	if len(titles) > shown {
		titles = append(titles[:shown], fmt.Sprintf("%d more", len(objects)-shown))
	}
	return strings.Join(titles, ", ")
}

// Into gives the object a type. Its errors name fields, and quote no value, since the object may be a Secret.
func (o Object) Into(typed any) error {
	var d decoding
	if err := d.into(typed, o.Fields, nil); err != nil {
		return err
	}
	findings := slices.Clone(o.Duplicates)
	for _, misfit := range d.misfits {
		findings = append(findings, misfit.finding())
	}
	return newError(findings)
}
