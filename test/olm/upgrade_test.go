package olm

import (
	"compress/gzip"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/cel-go/cel"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/crdify/pkg/config"
	"sigs.k8s.io/crdify/pkg/runner"
	"sigs.k8s.io/crdify/pkg/validations"
	"sigs.k8s.io/crdify/pkg/validations/property"
	"sigs.k8s.io/yaml"
)

type (
	crd    = apiextensionsv1.CustomResourceDefinition
	schema = apiextensionsv1.JSONSchemaProps
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// releasedCRD is the last release's. Replace the file at each release.
func releasedCRD(t *testing.T) *crd {
	t.Helper()
	file, err := os.Open("testdata/3dd39c2/crd.yaml.gz")
	check(t, err)
	defer file.Close()
	text, err := gzip.NewReader(file)
	check(t, err)
	data, err := io.ReadAll(text)
	check(t, err)
	released := &crd{}
	check(t, yaml.UnmarshalStrict(data, released))
	released.Status.StoredVersions = []string{released.Spec.Versions[0].Name}
	return released
}

// refusals are OLM v1's reasons to refuse an upgrade. It uses the same library, with these settings.
func refusals(t *testing.T, from, to *crd) (reasons []string) {
	t.Helper()
	comparison, err := runner.New(&config.Config{
		Conversion:           config.ConversionPolicyIgnore,
		UnhandledEnforcement: config.EnforcementPolicyError,
		Validations: []config.ValidationConfig{
			{Name: "description", Enforcement: config.EnforcementPolicyNone},
			{Name: "enum", Enforcement: config.EnforcementPolicyError, Configuration: map[string]any{"additionPolicy": property.AdditionPolicyAllow}},
		},
	}, runner.DefaultRegistry())
	check(t, err)
	add := func(place string, results []validations.ComparisonResult) {
		for _, result := range results {
			for _, reason := range result.Errors {
				reasons = append(reasons, place+": "+result.Name+": "+reason)
			}
		}
	}
	results := comparison.Run(from, to)
	add("the CRD", results.CRDValidation)
	for _, version := range slices.Concat(results.SameVersionValidation, results.ServedVersionValidation) {
		for _, field := range version.PropertyComparisons {
			add(field.Property, field.ComparisonResults)
		}
	}
	return reasons
}

// edit changes the schema of a field, such as spec.rollout.
func edit(t *testing.T, definition *crd, path string, change func(*schema)) {
	t.Helper()
	var descend func(at *schema, names []string)
	descend = func(at *schema, names []string) {
		if len(names) == 0 {
			change(at)
			return
		}
		field, found := at.Properties[names[0]]
		if !found {
			t.Fatalf("the CRD has no field %s", path)
		}
		descend(&field, names[1:])
		at.Properties[names[0]] = field
	}
	descend(definition.Spec.Versions[0].Schema.OpenAPIV3Schema, strings.Split(path, "."))
}

func attestationRules(t *testing.T, definition *crd) (rules apiextensionsv1.ValidationRules) {
	t.Helper()
	edit(t, definition, "spec.attestation", func(field *schema) { rules = field.XValidations })
	return rules
}

// OLM v1 refuses any change to a field's CEL rules, even one that allows more. spec.attestation has one such change since
// 3dd39c2, whose bundle OLM v1 does not install, and the next test covers it. Drop this exception at the next release.
func TestOLMv1AcceptsAnUpgradeFromTheReleasedCRD(t *testing.T) {
	released, current := releasedCRD(t), load(t).V1CRDs[0]
	rules := attestationRules(t, current)
	edit(t, released, "spec.attestation", func(field *schema) { field.XValidations = rules })
	for _, reason := range refusals(t, released, current) {
		t.Errorf("%s\nLeave the released schema as it is: put a default or a new check in the resolver", reason)
	}
}

func TestTheRulesOfAttestationAllowAllThatTheReleasedOnesDid(t *testing.T) {
	released, current := releasedCRD(t), load(t).V1CRDs[0]
	// The rules ask only which fields are set, so these are all the cases.
	specs := [][]string{nil}
	edit(t, released, "spec.attestation", func(attestation *schema) {
		for field := range attestation.Properties {
			for _, spec := range specs {
				specs = append(specs, append(slices.Clone(spec), field))
			}
		}
	})
	wasAllowed, isAllowed := compile(t, attestationRules(t, released)), compile(t, attestationRules(t, current))
	specs = slices.DeleteFunc(specs, func(spec []string) bool { return !wasAllowed(spec) })
	if len(specs) == 0 {
		t.Error("the released rules allow nothing, so this test shows nothing")
	}
	for _, spec := range specs {
		if !isAllowed(spec) {
			t.Errorf("a spec.attestation with %v is now refused", spec)
		}
	}
}

// compile returns a function that says whether the rules allow an object with the given fields.
func compile(t *testing.T, rules apiextensionsv1.ValidationRules) func(fields []string) bool {
	t.Helper()
	all := "true"
	for _, rule := range rules {
		all += " && (" + rule.Rule + ")"
	}
	env, err := cel.NewEnv(cel.Variable("self", cel.MapType(cel.StringType, cel.BoolType)))
	check(t, err)
	parsed, issues := env.Compile(all)
	check(t, issues.Err())
	program, err := env.Program(parsed)
	check(t, err)
	return func(fields []string) bool {
		self := map[string]bool{}
		for _, field := range fields {
			self[field] = true
		}
		answer, _, err := program.Eval(map[string]any{"self": self})
		check(t, err)
		return answer.Value() == true
	}
}

func TestEachKindOfUnsafeChangeIsRefused(t *testing.T) {
	released := releasedCRD(t)
	for title, test := range map[string]struct {
		path   string
		change func(*schema)
	}{
		"a field that is gone": {"spec", func(s *schema) { delete(s.Properties, "suspend") }},
		"a required field":     {"spec", func(s *schema) { s.Required = append(s.Required, "suspend") }},
		"another type":         {"spec.suspend", func(s *schema) { s.Type = "string" }},
		"a default":            {"spec.suspend", func(s *schema) { s.Default = &apiextensionsv1.JSON{Raw: []byte("true")} }},
		"a narrower enum":      {"spec.installMethod", func(s *schema) { s.Enum = s.Enum[1:] }},
		"a lower maximum":      {"spec.config.runtimeClasses", func(s *schema) { s.MaxItems = new(int64(1)) }},
		"a higher minimum":     {"spec.config.runtimeClasses", func(s *schema) { s.MinItems = new(int64(2)) }},
		"another pattern":      {"spec.installerImage", func(s *schema) { s.Pattern = "^quay" }},
		"a CEL rule": {"spec", func(s *schema) {
			s.XValidations = append(s.XValidations, apiextensionsv1.ValidationRule{Rule: "false"})
		}},
	} {
		changed := released.DeepCopy()
		edit(t, changed, test.path, test.change)
		if len(refusals(t, released, changed)) == 0 {
			t.Errorf("%s was accepted", title)
		}
	}
}
