package input

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"sigs.k8s.io/yaml"

	"github.com/ccruntime/ccruntime/deploy/crd"
	"github.com/ccruntime/ccruntime/pkg/internal/text/spelling"
)

// originUnknown marks the errors about fields that the schema lacks.
const originUnknown = "unknownField"

// schema validates with the API server's own libraries.
type schema struct {
	structure *structural.Structural
	openAPI   validation.SchemaValidator
	rules     *cel.Validator
}

// crdSchema is built on first use, because the manager never needs it.
var crdSchema = sync.OnceValues(func() (*schema, error) {
	var definition apiextensionsv1.CustomResourceDefinition
	if err := yaml.Unmarshal([]byte(crd.YAML), &definition); err != nil {
		return nil, fmt.Errorf("reading the built-in CRD: %w", err)
	}
	root := definition.Spec.Versions[0].Schema.OpenAPIV3Schema
	// The root's rules repeat what package resolve says more exactly, and a file needs no default status.
	status := root.Properties["status"]
	root.XValidations, status.Default = nil, nil
	root.Properties["status"] = status
	props := &apiextensions.JSONSchemaProps{}
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(root, props, nil); err != nil {
		return nil, fmt.Errorf("converting the built-in CRD: %w", err)
	}
	structure, err := structural.NewStructural(props)
	if err != nil {
		return nil, fmt.Errorf("converting the built-in CRD: %w", err)
	}
	openAPI, _, err := validation.NewSchemaValidator(props)
	if err != nil {
		return nil, fmt.Errorf("compiling the built-in CRD: %w", err)
	}
	return &schema{structure, openAPI, cel.NewValidator(structure, true, celconfig.PerCallLimit)}, nil
})

// validate runs the API server's checks in the same order. Like the API server,
// it removes unknown fields from the object and fills in defaults.
func (s *schema) validate(object map[string]any) field.ErrorList {
	var errs field.ErrorList
	s.prune(object, s.structure, nil, &errs)
	defaulting.PruneNonNullableNullsWithoutDefaults(object, s.structure)
	defaulting.Default(object, s.structure)
	invalid := validation.ValidateCustomResource(nil, object, s.openAPI)
	invalid = append(invalid, listtype.ValidateListSetsAndMaps(nil, s.structure, object)...)
	errs = append(errs, invalid...)
	if isOversized(errs) {
		return errs
	}
	// The API server skips the CEL rules after some errors. We run them anyway, to report
	// all problems at once, but drop their errors about fields that are already invalid.
	broken, _ := s.rules.Validate(context.Background(), nil, s.structure, object, nil, celconfig.RuntimeCELCostBudget)
	for _, err := range broken {
		if !slices.ContainsFunc(invalid, func(e *field.Error) bool { return overlaps(e.Field, err.Field) }) {
			errs = append(errs, err)
		}
	}
	return errs
}

// isOversized reports whether the object is past a limit, so that further checks would be slow or too noisy.
func isOversized(errs field.ErrorList) bool {
	return len(errs) > maxFindings || slices.ContainsFunc(errs, func(e *field.Error) bool { return e.Type == field.ErrorTypeTooMany })
}

// prune reports and removes the fields that a schema lacks. The library's own
// pruning returns only paths, and a spelling hint needs the sibling fields too.
func (s *schema) prune(value any, at *structural.Structural, path *field.Path, errs *field.ErrorList) {
	if at == nil || at.XPreserveUnknownFields {
		return
	}
	switch value := value.(type) {
	case string:
		if problem := quantityProblem(value, tooLargeToCompare); at.XIntOrString && problem != "" {
			*errs = append(*errs, &field.Error{Type: field.ErrorTypeTooMany, Field: path.String(), BadValue: shorten(value), Detail: problem})
		}
	case []any:
		for i, item := range value {
			s.prune(item, at.Items, path.Index(i), errs)
		}
	case map[string]any:
		if at.Type == "object" {
			s.pruneFields(value, at, path, errs)
		}
	}
}

func (s *schema) pruneFields(object map[string]any, at *structural.Structural, path *field.Path, errs *field.ErrorList) {
	for _, key := range slices.Sorted(maps.Keys(object)) {
		value := object[key]
		if at.AdditionalProperties != nil {
			s.prune(value, at.AdditionalProperties.Structural, path.Child(key), errs)
			continue
		}
		if _, known := at.Properties[key]; !known {
			delete(object, key)
			if len(*errs) > maxFindings {
				continue
			}
			siblings := slices.Sorted(maps.Keys(at.Properties))
			*errs = append(*errs, unknownField(path.Child(shorten(key)), s.advice(path, key, siblings)))
			// If only the key's case is wrong, check the value under the right key too.
			right := slices.IndexFunc(siblings, func(sibling string) bool { return strings.EqualFold(sibling, key) })
			if right < 0 || object[siblings[right]] != nil {
				continue
			}
			key = siblings[right]
			object[key] = value
		}
		child := at.Properties[key]
		if path != nil || key != "metadata" {
			s.prune(value, &child, path.Child(key), errs)
		}
	}
}

func unknownField(path *field.Path, advice string) *field.Error {
	return field.Forbidden(path, "unknown field: "+advice).WithOrigin(originUnknown)
}

// podHabits holds our names for fields that people know from a pod's spec. A class has fields
// of the pod's names too, but those choose no nodes to install on, so they would be the wrong hint.
var podHabits = map[string]string{
	"nodeSelector": "spec.ccNodeSelector, with the labels under matchLabels",
	"selector":     "spec.ccNodeSelector, with the labels under matchLabels",
	"affinity":     "spec.ccNodeSelector, with the terms under matchExpressions",
	"tolerations":  "spec.ccTolerations",
}

func (s *schema) advice(parent *field.Path, key string, siblings []string) string {
	nearest, _ := spelling.Nearest(key, siblings)
	at := parent.String()
	switch {
	case strings.EqualFold(nearest, key):
	case podHabits[key] != "" && (at == "spec" || at == "spec.config"):
		return "use " + podHabits[key]
	case at == "spec.ccNodeSelector" && !strings.HasPrefix(strings.ToLower(key), "match"):
		return "put the labels under spec.ccNodeSelector.matchLabels"
	default:
		spec := s.structure.Properties["spec"]
		if parent := parentOf(key, &spec, "spec", 2); parent != "" {
			return "it belongs in " + parent
		}
	}
	return spellingHint(key, siblings)
}

// parentOf returns the path of the object that has a field named key. It looks at most depth levels down.
func parentOf(key string, at *structural.Structural, path string, depth int) string {
	if _, here := at.Properties[key]; here {
		return path
	}
	if depth == 0 {
		return ""
	}
	for _, name := range slices.Sorted(maps.Keys(at.Properties)) {
		child := at.Properties[name]
		if name == "runtimeClasses" {
			child, name = *child.Items, name+"[]"
		}
		if parent := parentOf(key, &child, path+"."+name, depth-1); parent != "" && key != "name" {
			return parent
		}
	}
	return ""
}
