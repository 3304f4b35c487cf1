package input

import (
	"fmt"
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
