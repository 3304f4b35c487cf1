package input

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	kjson "sigs.k8s.io/json"

	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
)

// Object is one Kubernetes object, before it is given a type.
type Object struct {
	// Kind is spelt as in the file. It is also read from the keys Kind and KIND.
	Kind   string
	Fields map[string]any
	// Duplicates are the keys that were written twice.
	Duplicates []resolve.Finding
}

// Objects returns the objects in YAML or JSON. A list is replaced by its items.
func Objects(data []byte) ([]Object, error) {
	docs, err := documents(data)
	if err != nil {
		return nil, err
	}
	var objects []Object
	for _, doc := range docs {
		objects = append(objects, flatten(doc.value, doc.duplicates)...)
	}
	return objects, nil
}

func flatten(value any, duplicates []resolve.Finding) []Object {
	if items, isArray := value.([]any); isArray {
		return flattenItems(items, "", duplicates)
	}
	fields, isObject := value.(map[string]any)
	if !isObject {
		return nil
	}
	kind := kindOf(fields)
	items, hasItems := fields["items"].([]any)
	if hasItems && strings.HasSuffix(kind, "List") {
		return flattenItems(items, "items", duplicates)
	}
	return []Object{{Kind: kind, Fields: fields, Duplicates: duplicates}}
}

func flattenItems(items []any, listField string, duplicates []resolve.Finding) []Object {
	var objects []Object
	for i, item := range items {
		prefix := fmt.Sprintf("%s[%d].", listField, i)
		var own []resolve.Finding
		for _, duplicate := range duplicates {
			// If the items key itself is duplicated, a whole list was lost, so report that on every item.
			if path, inItem := strings.CutPrefix(duplicate.Field, prefix); inItem || path == listField {
				own = append(own, resolve.Finding{Field: path, Message: duplicate.Message})
			}
		}
		objects = append(objects, flatten(item, own)...)
	}
	return objects
}

func kindOf(fields map[string]any) string {
	for _, key := range []string{"kind", "Kind", "KIND"} {
		if kind, ok := fields[key].(string); ok {
			return kind
		}
	}
	return ""
}

// Name returns the object's metadata.name, if it has one.
func (o Object) Name() string {
	metadata, _ := o.Fields["metadata"].(map[string]any)
	name, _ := metadata["name"].(string)
	return name
}

// Describe names a few objects, for a message that says what was found instead.
func Describe(objects []Object) string {
	const shown = 5
	if len(objects) == 0 {
		return "no objects"
	}
	var names []string
	for _, object := range objects[:min(len(objects), shown)] {
		name := "an object with no kind"
		if object.Kind != "" {
			name = shorten(strings.TrimSuffix(object.Kind+"/"+object.Name(), "/"))
		}
		names = append(names, name)
	}
	if len(objects) > shown {
		names = append(names, fmt.Sprintf("%d more", len(objects)-shown))
	}
	return strings.Join(names, ", ")
}

// Into gives the object a type. Its errors name fields, and quote no value, since the object may be a Secret.
func (o Object) Into(typed any) error {
	data, err := json.Marshal(o.Fields)
	if err != nil {
		return err
	}
	unknown, err := kjson.UnmarshalStrict(data, typed, kjson.DisallowUnknownFields)
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s: has the wrong type: text needs quotes, a number must have none, and a list needs dashes", mistyped.Field)
	}
	if err != nil {
		return errors.New(strings.TrimPrefix(err.Error(), "json: "))
	}
	findings := o.Duplicates
	for _, err := range unknown {
		key, siblings := unknownKey(reflect.TypeOf(typed), fieldOf(err))
		findings = append(findings, resolve.Finding{Field: shorten(fieldOf(err)), Message: "unknown field: " + spellingHint(key, siblings)})
	}
	return newError(findings)
}

// Set gives a field a value, and makes the mappings on the way. The path has a number for an item of a list, which must exist.
func (o Object) Set(path []string, value string) { withValue(o.Fields, path, value) }

func withValue(at any, path []string, value string) any {
	if len(path) == 0 {
		return value
	}
	if items, isList := at.([]any); isList {
		index, _ := strconv.Atoi(path[0])
		items[index] = withValue(items[index], path[1:], value)
		return items
	}
	fields, _ := at.(map[string]any)
	if fields == nil {
		fields = map[string]any{}
	}
	fields[path[0]] = withValue(fields[path[0]], path[1:], value)
	return fields
}
