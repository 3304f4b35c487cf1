// Package podpolicy builds the ValidatingAdmissionPolicy that refuses the
// annotations with which a pod's author could weaken a Kata sandbox.
package podpolicy

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
)

// Classes holds the RuntimeClasses that a policy covers, each with the annotations that it allows by name.
type Classes map[string][]string

// Name is that of a CcRuntime's policy, and of its binding.
func Name(ccRuntime string) string { return "ccruntime-" + names.Owner(ccRuntime) + "-pods" }

const (
	// classCondition is followed by the list of the classes.
	classCondition = `object.spec.?runtimeClassName.orValue("") in `
	// allowedVariable lists what the classes allow, each as CLASS/ANNOTATION.
	allowedVariable = "allowed"
)

// Build returns a CcRuntime's policy. It spells out the API server's defaults, so that it equals the stored one.
func Build(ccRuntime string, classes Classes) *admissionv1.ValidatingAdmissionPolicy {
	return &admissionv1.ValidatingAdmissionPolicy{
		TypeMeta:   typeMeta("ValidatingAdmissionPolicy"),
		ObjectMeta: metav1.ObjectMeta{Name: Name(ccRuntime)},
		Spec: admissionv1.ValidatingAdmissionPolicySpec{
			FailurePolicy:    new(admissionv1.Fail),
			MatchConstraints: writesToPods(),
			MatchConditions: []admissionv1.MatchCondition{
				{Name: "has-one-of-the-classes", Expression: classCondition + literal(slices.Sorted(maps.Keys(classes)))},
				{Name: "sets-annotations", Expression: `oldObject == null || object.metadata.?annotations != oldObject.metadata.?annotations`},
			},
			Variables:   variables(classes),
			Validations: []admissionv1.Validation{validation(ccRuntime)},
		},
	}
}

// Binding returns the object that puts a CcRuntime's policy in force.
func Binding(ccRuntime string) *admissionv1.ValidatingAdmissionPolicyBinding {
	return &admissionv1.ValidatingAdmissionPolicyBinding{
		TypeMeta:   typeMeta("ValidatingAdmissionPolicyBinding"),
		ObjectMeta: metav1.ObjectMeta{Name: Name(ccRuntime)},
		Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
			PolicyName:        Name(ccRuntime),
			ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
		},
	}
}

func typeMeta(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: kind}
}

// writesToPods includes updates, also through the status, because each new sandbox of a pod gets its latest annotations.
func writesToPods() *admissionv1.MatchResources {
	return &admissionv1.MatchResources{
		MatchPolicy:       new(admissionv1.Equivalent),
		NamespaceSelector: &metav1.LabelSelector{},
		ObjectSelector:    &metav1.LabelSelector{},
		ResourceRules: []admissionv1.NamedRuleWithOperations{{
			RuleWithOperations: admissionv1.RuleWithOperations{
				Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Update},
				Rule: admissionv1.Rule{
					APIGroups:   []string{""},
					APIVersions: []string{"v1"},
					Resources:   []string{"pods", "pods/status"},
					Scope:       new(admissionv1.NamespacedScope),
				},
			},
		}},
	}
}

// variables narrow a pod's annotations down to those that are refused.
func variables(classes Classes) []admissionv1.Variable {
	var allowed []string
	for _, class := range slices.Sorted(maps.Keys(classes)) {
		for _, annotation := range classes[class] {
			allowed = append(allowed, class+"/"+annotation)
		}
	}
	// This is kata.NeedsPermission in CEL.
	needsPermission := fmt.Sprintf(`key.startsWith(%q) ? key == %q : key.startsWith(%q) && !(key in variables.harmless)`,
		kata.HypervisorPrefix, kata.VirtiofsdArgsAnnotation, kata.AnnotationPrefix)
	return []admissionv1.Variable{
		{Name: "harmless", Expression: literal(kata.HarmlessAnnotations)},
		{Name: allowedVariable, Expression: literal(allowed)},
		{Name: "given", Expression: `object.metadata.?annotations.orValue({})`},
		{Name: "stored", Expression: `oldObject == null ? {} : oldObject.metadata.?annotations.orValue({})`},
		{Name: "restricted", Expression: `variables.given.filter(key, ` + needsPermission + `)`},
		// A pod that is older than the policy keeps what it has.
		{Name: "changed", Expression: `variables.restricted.filter(key, !(key in variables.stored) || variables.stored[key] != variables.given[key])`},
		{Name: "refused", Expression: `variables.changed.filter(key, !(object.spec.runtimeClassName + "/" + key in variables.allowed))`},
	}
}

func validation(ccRuntime string) admissionv1.Validation {
	fix := ", which can weaken the sandbox. Remove it from the pod, or have an admin add it to the class's allowedAnnotations in CcRuntime " + ccRuntime
	return admissionv1.Validation{
		Expression: `size(variables.refused) == 0`,
		MessageExpression: fmt.Sprintf(`"class " + object.spec.runtimeClassName + " does not allow the annotation " + %s + %q`,
			`variables.refused.join(" or ")`, fix),
		Reason: new(metav1.StatusReasonForbidden),
	}
}

// literal writes a list of strings for CEL, which reads JSON's form of one.
func literal(items []string) string {
	data, _ := json.Marshal(append([]string{}, items...)) // Strings always encode.
	return string(data)
}

// Read returns the classes that Build was given. It returns none for any other policy.
func Read(policy *admissionv1.ValidatingAdmissionPolicy) Classes {
	var covered, allowed []string
	for _, condition := range policy.Spec.MatchConditions {
		list, isOurs := strings.CutPrefix(condition.Expression, classCondition)
		if isOurs && json.Unmarshal([]byte(list), &covered) != nil {
			return nil
		}
	}
	at := slices.IndexFunc(policy.Spec.Variables, func(v admissionv1.Variable) bool { return v.Name == allowedVariable })
	if at < 0 || json.Unmarshal([]byte(policy.Spec.Variables[at].Expression), &allowed) != nil {
		return nil
	}
	classes := Classes{}
	for _, class := range covered {
		classes[class] = nil
	}
	for _, entry := range allowed {
		class, annotation, _ := strings.Cut(entry, "/")
		classes[class] = append(classes[class], annotation)
	}
	return classes
}
