package input

import (
	"maps"
	"reflect"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

const classKey = "runtimeClassName"

// classInText finds a class in YAML or JSON that is held as a string, such as an Argo Workflow's podSpecPatch.
var classInText = regexp.MustCompile(`\b` + classKey + `\\?["']?\s*:[ \t]*\\?["']?[\w{$]|/` + classKey + `\b`)

// search looks through one object for pod specs.
type search struct {
	object Object
	// specs are the paths of the pod specs.
	specs []Path
	// strays are the paths of the values that name a RuntimeClass and are in none of those.
	strays []Path
}

func searchIn(object Object) search {
	s := search{object: object}
	for _, key := range slices.Sorted(maps.Keys(object.Fields)) {
		// The cluster keeps copies of the spec in these two.
		if key != "metadata" && key != "status" {
			s.visit(object.Fields[key], Path{key})
		}
	}
	return s
}

func (s *search) visit(value any, at Path) {
	switch value := value.(type) {
	case string:
		if classInText.MatchString(value) || at[len(at)-1] == classKey && value != "" {
			s.strays = append(s.strays, at)
		}
	case []any:
		for i, item := range value {
			s.visit(item, at.Index(i))
		}
	case map[string]any:
		isSpec := s.isPodSpec(value, at)
		if isSpec {
			s.specs = append(s.specs, at)
		}
		ofPodSpec := fieldTypes(reflect.TypeFor[corev1.PodSpec]())
		for _, key := range slices.Sorted(maps.Keys(value)) {
			// A custom kind may have a second pod spec among the fields of the first.
			if !isSpec || ofPodSpec[key] == nil {
				s.visit(value[key], at.Child(key))
			}
		}
	}
}

func (s *search) isPodSpec(fields map[string]any, at Path) bool {
	class := textAt(fields, classKey)
	if template, isBuiltIn := s.object.builtInTemplate(); isBuiltIn {
		// With neither, it is a patch of some other field.
		isWritten := fields["containers"] != nil || class != ""
		return slices.Equal(at, template.Child("spec")) && (isWritten || s.object.Kind == "Pod")
	}
	if s.object.onlyDescribesPods() {
		return false
	}
	namesClass := len(validation.IsDNS1123Subdomain(class)) == 0
	return namesClass || hasContainers(fields, at) || s.object.isKServeComponent(at)
}

// hasContainers tells a pod's containers from other lists of that name, such as those of a report on usage.
func hasContainers(fields map[string]any, at Path) bool {
	containers, _ := fields["containers"].([]any)
	return slices.ContainsFunc(containers, func(container any) bool {
		return textAt(container, "image") != "" || mappingAt(container) != nil && isInPodTemplate(at)
	})
}

// isInPodTemplate is true of a field spec, other than the object's own. Its pods' metadata is beside it.
func isInPodTemplate(spec Path) bool { return len(spec) > 1 && spec[len(spec)-1] == "spec" }
