package podpolicy

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/ccruntime/ccruntime/pkg/internal/objects/podrules"
)

const (
	// template is the pod itself, or a workload's pod template. It is dyn because each kind has only one of the fields.
	template = `dyn(object).spec.?jobTemplate.spec.template.or(dyn(object).spec.?template).orValue(dyn(object))`
	// podClass and templateClass are followed by the list of the classes.
	podClass      = `object.spec.?runtimeClassName.orValue("") in `
	templateClass = template + `.spec.?runtimeClassName.orValue("") in `

	// factsVariable lists each podrules.Class once. Its name has the version of that format.
	factsVariable = "factsV1"
	// placesVariable gives each RuntimeClass its place in that list.
	placesVariable = "places"
)

var classInput = podrules.Variable{
	Name: podrules.InputClass, Expression: `$` + factsVariable + `[$` + placesVariable + `[$template.spec.runtimeClassName]]`,
}

var podInputs = []podrules.Variable{
	{Name: podrules.InputTemplate, Expression: `dyn(object)`},
	{Name: podrules.InputClaims, Expression: `[]`},
	{Name: podrules.InputStored, Expression: `oldObject == null ? {} : oldObject.metadata.?annotations.orValue({})`},
	classInput,
}

var workloadInputs = []podrules.Variable{
	{Name: podrules.InputTemplate, Expression: template},
	{Name: podrules.InputClaims, Expression: `dyn(object).spec.?volumeClaimTemplates.orValue([]).map(claim, claim.metadata.?name.orValue(""))`},
	{Name: podrules.InputStored, Expression: `dyn({})`},
	{Name: podrules.InputNamespaceLabels, Expression: `namespaceObject.metadata.?labels.orValue({})`},
	classInput,
	{Name: podrules.InputUnpacked, Expression: `""`},
}

var variableUse = regexp.MustCompile(`variables\.(\w+)`)

// usedBy returns those of the inputs and of the rules' variables that some validations need.
func usedBy(validations []admissionv1.Validation, inputs []podrules.Variable) (variables []admissionv1.Variable) {
	isUsed := map[string]bool{}
	use := func(expression string) {
		for _, found := range variableUse.FindAllStringSubmatch(expression, -1) {
			isUsed[found[1]] = true
		}
	}
	for _, validation := range validations {
		use(validation.Expression + " " + validation.MessageExpression)
	}
	for _, variable := range slices.Backward(slices.Concat(inputs, podrules.Variables())) {
		if expression := podrules.Expand(variable.Expression); isUsed[variable.Name] {
			use(expression)
			variables = append(variables, admissionv1.Variable{Name: variable.Name, Expression: expression})
		}
	}
	slices.Reverse(variables)
	return variables
}

// classVariables hold all that a policy knows of its classes.
func classVariables(classes Classes) []admissionv1.Variable {
	var allowed, facts []string
	places := map[string]int{}
	for _, name := range slices.Sorted(maps.Keys(classes)) {
		for _, annotation := range classes[name].Allowed {
			allowed = append(allowed, name+"/"+annotation)
		}
		described := podrules.Literal(classes[name])
		if !slices.Contains(facts, described) {
			facts = append(facts, described)
		}
		places[name] = slices.Index(facts, described)
	}
	return []admissionv1.Variable{
		{Name: podrules.InputAllowed, Expression: podrules.Literal(allowed)},
		{Name: factsVariable, Expression: "[" + strings.Join(facts, ", ") + "]"},
		{Name: placesVariable, Expression: podrules.Literal(places)},
	}
}

// Read returns the classes that a policy was made for, or none if it is nil or not one of ours.
// A class is not IsDescribed if the policy is from before the pod rules.
func Read(policy *admissionv1.ValidatingAdmissionPolicy) Classes {
	if policy == nil {
		return nil
	}
	var covered, allowed []string
	for _, condition := range policy.Spec.MatchConditions {
		for _, start := range []string{podClass, templateClass} {
			if list, isOurs := strings.CutPrefix(condition.Expression, start); isOurs && json.Unmarshal([]byte(list), &covered) != nil {
				return nil
			}
		}
	}
	if !readVariable(policy, podrules.InputAllowed, &allowed) {
		return nil
	}
	var facts []podrules.Class
	var places map[string]int
	isDescribed := readVariable(policy, factsVariable, &facts) && readVariable(policy, placesVariable, &places)
	classes := Classes{}
	for _, name := range covered {
		var class podrules.Class
		if at, isPlaced := places[name]; isDescribed && isPlaced && at >= 0 && at < len(facts) {
			class = facts[at]
		}
		for _, entry := range allowed {
			if annotation, isItsOwn := strings.CutPrefix(entry, name+"/"); isItsOwn {
				class.Allowed = append(class.Allowed, annotation)
			}
		}
		classes[name] = class
	}
	return classes
}

func readVariable[T any](policy *admissionv1.ValidatingAdmissionPolicy, name string, into *T) bool {
	at := slices.IndexFunc(policy.Spec.Variables, func(v admissionv1.Variable) bool { return v.Name == name })
	return at >= 0 && json.Unmarshal([]byte(policy.Spec.Variables[at].Expression), into) == nil
}
