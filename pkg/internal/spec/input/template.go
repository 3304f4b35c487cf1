package input

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

	kjson "sigs.k8s.io/json"
)

// Parameter is one use of a parameter in an object of an OpenShift Template.
type Parameter struct {
	Name string
	Path Path
	// HasDefault is false if only `oc process` will know the value. The field then keeps its ${NAME}.
	HasDefault bool
}

var (
	textParameter = regexp.MustCompile(`\$\{(\w+)\}`)
	// valueParameter stands for a whole value, whose text is read as JSON.
	valueParameter = regexp.MustCompile(`^\$\{\{(\w+)\}\}$`)

	errParameters = fmt.Errorf("a Template's parameters expand to over the limit of %d MiB: give the output of `oc process`", usual.bytes>>20)
)

// ParameterInContent is the path of a parameter that is not in a label or an annotation, or nil if there is none.
func (o Object) ParameterInContent() Path {
	for _, parameter := range o.Parameters {
		if !parameter.Path.StartsWith(Path{"metadata", "labels"}) && !parameter.Path.StartsWith(Path{"metadata", "annotations"}) {
			return parameter.Path
		}
	}
	return nil
}

const templateGroup = "template.openshift.io"

func (o Object) isTemplate() bool {
	_, hasObjects := o.Fields["objects"].([]any)
	return o.Kind == "Template" && hasObjects && (o.group() == templateGroup || o.group() == "")
}

// addTemplate adds a Template's objects, as `oc process` would make them with the default values.
func (f *flattening) addTemplate(template Object) {
	defaults := map[string]string{}
	parameters, _ := template.Fields["parameters"].([]any)
	for _, parameter := range parameters {
		defaults[textAt(parameter, "name")] = textAt(parameter, "value")
	}
	first := len(f.objects)
	template.Kind, template.apiVersion, template.isInTemplate = "", "", true
	f.addItems(template.Fields["objects"].([]any), template, Path{"objects"})
	for i := first; i < len(f.objects); i++ {
		object, filled := &f.objects[i], filling{defaults: defaults, addedBytes: &f.parameterBytes}
		object.Fields = filled.value(object.Fields, nil).(map[string]any)
		object.Parameters = append(object.Parameters, filled.uses...)
	}
}

// filling puts the default values into one object.
type filling struct {
	defaults   map[string]string
	uses       []Parameter
	addedBytes *int
}

// value returns a copy.
func (f *filling) value(value any, at Path) any {
	switch value := value.(type) {
	case map[string]any:
		filled := make(map[string]any, len(value))
		for _, key := range slices.Sorted(maps.Keys(value)) {
			filled[f.text(key, at.Child(key))] = f.value(value[key], at.Child(key))
		}
		return filled
	case []any:
		filled := make([]any, len(value))
		for i, item := range value {
			filled[i] = f.value(item, at.Index(i))
		}
		return filled
	case string:
		whole := valueParameter.FindStringSubmatch(value)
		if whole == nil {
			return f.text(value, at)
		}
		text := f.use(whole[1], value, at)
		var decoded any
		if kjson.UnmarshalCaseSensitivePreserveInts([]byte(text), &decoded) != nil {
			return text
		}
		return decoded
	}
	return value
}

func (f *filling) text(text string, at Path) string {
	return textParameter.ReplaceAllStringFunc(text, func(written string) string {
		return f.use(written[len("${"):len(written)-len("}")], written, at)
	})
}

// use returns the default value, or else what was written. A name that the Template does not declare is plain text, such as a shell's.
func (f *filling) use(name, written string, at Path) string {
	value, isDeclared := f.defaults[name]
	if isDeclared {
		f.uses = append(f.uses, Parameter{Name: name, Path: at, HasDefault: value != ""})
	}
	*f.addedBytes += len(value)
	if value == "" || *f.addedBytes > usual.bytes {
		return written
	}
	return value
}
