package input

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
	"github.com/ccruntime/ccruntime/pkg/internal/text/spelling"
)

// decoding gives values a type. Unlike a JSON decoder, it goes on after a
// value that does not fit, and keeps the path of each.
type decoding struct{ misfits []misfit }

// misfit is a value that was left out.
type misfit struct {
	path Path
	// problem is empty for a key that the struct in lacks. It quotes no value.
	problem string
	in      reflect.Type
}

func (m misfit) isUnknownField() bool { return m.problem == "" }

func (m misfit) key() string { return m.path[len(m.path)-1] }

func (m misfit) siblings() []string { return slices.Sorted(maps.Keys(fieldTypes(m.in))) }

func (m misfit) finding() resolve.Finding {
	if m.isUnknownField() {
		return resolve.Finding{Field: m.path.String(), Message: "unknown field: " + spellingHint(m.key(), m.siblings())}
	}
	return resolve.Finding{Field: m.path.String(), Message: m.problem}
}

func spellingHint(key string, siblings []string) string {
	if nearest, isTypo := spelling.Nearest(key, siblings); isTypo {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return "remove it, or check its indentation"
}

// into fills a pointer with all that fits of the value at a path.
func (d *decoding) into(typed, value any, at Path) error {
	return convert(d.fitting(value, reflect.TypeOf(typed), at), typed)
}

// fitting returns a copy of the value without its misfits, or nil if it is one itself.
func (d *decoding) fitting(value any, into reflect.Type, at Path) any {
	for into.Kind() == reflect.Pointer {
		into = into.Elem()
	}
	fields, isMapping := value.(map[string]any)
	items, isList := value.([]any)
	switch {
	case value == nil:
		return nil
	case isMapping && !decodesItself(into) && (into.Kind() == reflect.Struct || into.Kind() == reflect.Map):
		return d.fittingFields(fields, into, at)
	case isList && into.Kind() == reflect.Slice && into != bytesType:
		fitting := make([]any, len(items))
		for i, item := range items {
			fitting[i] = d.fitting(item, into.Elem(), at.Index(i))
		}
		return fitting
	}
	if problem := problemOf(value, into); problem != "" {
		d.misfits = append(d.misfits, misfit{path: at, problem: problem})
		return nil
	}
	return value
}

func (d *decoding) fittingFields(fields map[string]any, into reflect.Type, at Path) map[string]any {
	fitting := make(map[string]any, len(fields))
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		valueType, before := typeOfKey(into, key), len(d.misfits)
		if valueType == nil {
			d.misfits = append(d.misfits, misfit{path: at.Child(key), in: into})
		} else if value := d.fitting(fields[key], valueType, at.Child(key)); value != nil || len(d.misfits) == before {
			fitting[key] = value
		}
	}
	return fitting
}

var (
	bytesType    = reflect.TypeFor[[]byte]()
	quantityType = reflect.TypeFor[resource.Quantity]()
)

func decodesItself(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]())
}

// problemOf says why a value cannot have a type, or returns "".
func problemOf(value any, into reflect.Type) string {
	text, isText := value.(string)
	switch {
	case isText && into.Kind() == reflect.String && !decodesItself(into):
		return ""
	case isText && into == bytesType:
		if _, err := base64.StdEncoding.DecodeString(text); err != nil {
			return "must be in base64"
		}
	case isText && into == quantityType:
		if problem := quantityProblem(text, tooSmallToParse); problem != "" {
			return problem
		}
	}
	if convert(value, reflect.New(into).Interface()) == nil {
		return ""
	}
	return "has the wrong type: " + typeHint(into)
}

func typeHint(wanted reflect.Type) string {
	switch kind := wanted.Kind(); {
	case wanted == quantityType:
		return "write a quantity, such as 250m or 320Mi"
	case decodesItself(wanted):
		return "write it as Kubernetes' type " + wanted.Name()
	case kind == reflect.String, wanted == bytesType:
		return "write text, with quotes around it"
	case kind == reflect.Bool:
		return "write true or false, without quotes"
	case kind == reflect.Slice:
		return "write a list, with a dash before each item"
	case kind == reflect.Struct, kind == reflect.Map:
		return "write a mapping of keys to values"
	}
	return "write a whole number, without quotes"
}

// typeOfKey returns the type of a map's values, or of a struct's field by its JSON name. It is nil if there is none.
func typeOfKey(at reflect.Type, key string) reflect.Type {
	if at.Kind() == reflect.Map {
		return at.Elem()
	}
	return fieldTypes(at)[key]
}

// knownFieldTypes caches fieldTypes, which would otherwise take most of the time.
var knownFieldTypes sync.Map

// fieldTypes returns the types of a struct's fields by their JSON names.
func fieldTypes(of reflect.Type) map[string]reflect.Type {
	if known, isKnown := knownFieldTypes.Load(of); isKnown {
		return known.(map[string]reflect.Type)
	}
	types := map[string]reflect.Type{}
	for field := range of.Fields() {
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case name == "" && field.Anonymous:
			maps.Copy(types, fieldTypes(field.Type))
		case name != "" && name != "-":
			types[name] = field.Type
		}
	}
	knownFieldTypes.Store(of, types)
	return types
}
