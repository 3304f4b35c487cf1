package input

import (
	"context"
	"fmt"
	"maps"
	"math"
	"regexp"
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
	rules     func() *cel.Validator
}

// crdSchema is made on first use, so that the manager never pays for it.
var crdSchema = sync.OnceValues(func() (*schema, error) {
	var definition apiextensionsv1.CustomResourceDefinition
	if err := yaml.Unmarshal(withoutDescriptions(crd.YAML), &definition); err != nil {
		return nil, fmt.Errorf("reading the built-in CRD: %w", err)
	}
	structure, props, err := structureOf(&definition)
	if err != nil {
		return nil, fmt.Errorf("converting the built-in CRD: %w", err)
	}
	openAPI, _, err := validation.NewSchemaValidator(props)
	if err != nil {
		return nil, fmt.Errorf("compiling the built-in CRD: %w", err)
	}
	rules := sync.OnceValue(func() *cel.Validator { return cel.NewValidator(structure, true, celconfig.PerCallLimit) })
	return &schema{structure, openAPI, rules}, nil
})

func structureOf(definition *apiextensionsv1.CustomResourceDefinition) (*structural.Structural, *apiextensions.JSONSchemaProps, error) {
	props := &apiextensions.JSONSchemaProps{}
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(definition.Spec.Versions[0].Schema.OpenAPIV3Schema, props, nil); err != nil {
		return nil, nil, err
	}
	structure, err := structural.NewStructural(props)
	return structure, props, err
}

// withoutDescriptions drops most of the CRD's text, which only costs time to parse.
// It relies on controller-gen's layout, and a test holds it to that.
func withoutDescriptions(definition string) []byte {
	var out []byte
	skipBelow := math.MaxInt
	for line := range strings.Lines(definition) {
		text := strings.TrimLeft(line, " ")
		indent := len(line) - len(text)
		switch {
		case indent > skipBelow || text == "\n":
		case strings.HasPrefix(text, "description: "):
			skipBelow = indent
		default:
			skipBelow = math.MaxInt
			out = append(out, line...)
		}
	}
	return out
}

// validate takes the API server's steps, in its order. It changes the object as they do.
func (s *schema) validate(object map[string]any) field.ErrorList {
	var errs field.ErrorList
	s.prune(object, s.structure, nil, &errs)
	defaulting.PruneNonNullableNullsWithoutDefaults(object, s.structure)
	defaulting.Default(object, s.structure)
	invalid := validation.ValidateCustomResource(nil, object, s.openAPI)
	invalid = append(invalid, listtype.ValidateListSetsAndMaps(nil, s.structure, object)...)
	errs = append(errs, invalid...)
	if isOversized(errs) || !needsRules(object, s.structure) {
		return errs
	}
	// The API server stops before the rules if anything is missing; we go on where they can be read.
	broken, _ := s.rules().Validate(context.Background(), nil, s.structure, object, nil, celconfig.RuntimeCELCostBudget)
	for _, err := range broken {
		if !slices.ContainsFunc(invalid, func(e *field.Error) bool { return overlaps(e.Field, err.Field) }) {
			errs = append(errs, err)
		}
	}
	return errs
}

// needsRules reports whether any CEL rule could fail. Starting CEL takes a third
// of a render, and most CcRuntimes meet no rule but the one against an empty string.
func needsRules(value any, at *structural.Structural) bool {
	for _, rule := range at.XValidations {
		if rule.Rule != "self != ''" || value == "" {
			return true
		}
	}
	switch value := value.(type) {
	case []any:
		return at.Items != nil && slices.ContainsFunc(value, func(item any) bool { return needsRules(item, at.Items) })
	case map[string]any:
		for key, child := range value {
			childSchema := at.Properties[key]
			if extra := at.AdditionalProperties; extra != nil && extra.Structural != nil {
				childSchema = *extra.Structural
			}
			if needsRules(child, &childSchema) {
				return true
			}
		}
	}
	return false
}

// isOversized reports whether further checks would take long, or say too much.
func isOversized(errs field.ErrorList) bool {
	return len(errs) > maxFindings || slices.ContainsFunc(errs, func(e *field.Error) bool { return e.Type == field.ErrorTypeTooMany })
}

// Parsing a quantity such as 1e-999999999 does not end.
var hugeExponent = regexp.MustCompile(`[0-9.][eE][+-]?[0-9]{3}`)

// prune reports and removes the fields that a schema lacks. The library's own
// pruning gives only paths, from which the right spelling cannot be found.
func (s *schema) prune(value any, at *structural.Structural, path *field.Path, errs *field.ErrorList) {
	if at == nil || at.XPreserveUnknownFields {
		return
	}
	switch value := value.(type) {
	case string:
		if at.XIntOrString && hugeExponent.MatchString(value) {
			*errs = append(*errs, &field.Error{Type: field.ErrorTypeTooMany, Field: path.String(), BadValue: value, Detail: "the exponent may have two digits at most"})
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
			*errs = append(*errs, unknownField(path.Child(shorten(key)), s.advice(key, siblings)))
			// Under its right name, the value is checked in this same run.
			right := slices.IndexFunc(siblings, func(sibling string) bool { return strings.EqualFold(sibling, key) })
			if right < 0 || object[siblings[right]] != nil {
				continue
			}
			key = siblings[right]
			object[key] = value
		}
		if child := at.Properties[key]; path != nil || key != "metadata" {
			s.prune(value, &child, path.Child(key), errs)
		}
	}
}

func unknownField(path *field.Path, advice string) *field.Error {
	return field.Forbidden(path, "unknown field: "+advice).WithOrigin(originUnknown)
}

func (s *schema) advice(key string, siblings []string) string {
	if nearest, _ := spelling.Nearest(key, siblings); !strings.EqualFold(nearest, key) {
		spec := s.structure.Properties["spec"]
		if home := homeOf(key, &spec, "spec", 2); home != "" {
			return "it belongs in " + home
		}
	}
	return respell(key, siblings)
}

// homeOf finds the object, at most depth levels down, that has a field.
func homeOf(key string, at *structural.Structural, path string, depth int) string {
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
		if home := homeOf(key, &child, path+"."+name, depth-1); home != "" && key != "name" {
			return home
		}
	}
	return ""
}
