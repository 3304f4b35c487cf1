// Package podpolicy publishes the table of pod rules in two ValidatingAdmissionPolicies.
// One refuses pods, and the other warns the authors of pods and of workloads.
package podpolicy

import (
	"maps"
	"slices"
	"sync"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/admission"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/podrules"
)

// Classes holds the RuntimeClasses that a policy covers, by name.
type Classes map[string]podrules.Class

// Name is that of the policy that refuses a CcRuntime's pods, and of its binding.
func Name(ccRuntime string) string { return "ccruntime-" + names.Owner(ccRuntime) + "-pods" }

// WarningsName is that of the policy that warns, and of its binding.
func WarningsName(ccRuntime string) string {
	return "ccruntime-" + names.Owner(ccRuntime) + "-warnings"
}

// Refusals returns the policy that refuses pods. It includes updates, also through the
// status, because each new sandbox of a pod gets its latest annotations.
func Refusals(ccRuntime string, classes Classes) admission.Bound {
	return admission.Bind(Name(ccRuntime), admissionv1.Deny, admissionv1.ValidatingAdmissionPolicySpec{
		FailurePolicy:    new(admissionv1.Fail),
		MatchConstraints: admission.Matching(metav1.LabelSelector{}, writesTo("", createAndUpdate, "pods", "pods/status")),
		MatchConditions: []admissionv1.MatchCondition{
			hasOneOf(podClass, classes),
			{Name: "sets-annotations", Expression: `oldObject == null || object.metadata.?annotations != oldObject.metadata.?annotations`},
		},
		Variables:   slices.Concat(classVariables(classes), refusing().variables),
		Validations: slices.Clone(refusing().validations),
	})
}

// Warnings returns the policy that warns. It never stands in the way, so it also lets through what it cannot evaluate.
func Warnings(ccRuntime string, classes Classes) admission.Bound {
	notOurs := metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: v1beta1.LabelTask, Operator: metav1.LabelSelectorOpDoesNotExist}}}
	return admission.Bind(WarningsName(ccRuntime), admissionv1.Warn, admissionv1.ValidatingAdmissionPolicySpec{
		FailurePolicy: new(admissionv1.Ignore),
		MatchConstraints: admission.Matching(notOurs,
			writesTo("", []admissionv1.OperationType{admissionv1.Create}, "pods"),
			writesTo("", createAndUpdate, "replicationcontrollers"),
			writesTo("apps", createAndUpdate, "daemonsets", "deployments", "replicasets", "statefulsets"),
			writesTo("batch", createAndUpdate, "cronjobs", "jobs")),
		MatchConditions: []admissionv1.MatchCondition{hasOneOf(templateClass, classes)},
		Variables:       slices.Concat(classVariables(classes), warning().variables),
		Validations:     slices.Clone(warning().validations),
	})
}

// checks are the part of a policy that is the same for every CcRuntime.
type checks struct {
	variables   []admissionv1.Variable
	validations []admissionv1.Validation
}

var refusing = sync.OnceValue(func() checks {
	var validations []admissionv1.Validation
	for _, rule := range podrules.Rules {
		if rule.Refuses() == "" {
			continue
		}
		refuses := rule.Refuses()
		if rule.Name != podrules.WeakeningRule {
			refuses = "oldObject == null && " + refuses // A pod that exists can change nothing else that a rule reads.
		}
		validation := validationOf(rule, refuses+" && ("+rule.Applies()+")")
		validation.Reason = new(metav1.StatusReasonForbidden)
		validations = append(validations, validation)
	}
	return checks{usedBy(validations, podInputs), validations}
})

var warning = sync.OnceValue(func() checks {
	var validations []admissionv1.Validation
	for _, rule := range podrules.Rules {
		switch {
		case rule.Answer == podrules.Yes:
		case rule.Refuses() == "":
			validations = append(validations, validationOf(rule, rule.Applies()))
		default:
			// The refusal of a pod says the same already.
			validation := validationOf(rule, `!(request.resource.resource == "pods" && `+rule.Refuses()+") && ("+rule.Applies()+")")
			validation.MessageExpression += " + (" + rule.Refuses() + " ? " + podrules.Literal(podrules.RefusalNotice) + ` : "")`
			validations = append(validations, validation)
		}
	}
	return checks{usedBy(validations, workloadInputs), validations}
})

func validationOf(rule podrules.Rule, fails string) admissionv1.Validation {
	return admissionv1.Validation{
		Expression:        "!(" + fails + ")",
		MessageExpression: podrules.Literal(rule.Subject+": ") + " + " + rule.Message(),
	}
}

func hasOneOf(condition string, classes Classes) admissionv1.MatchCondition {
	return admissionv1.MatchCondition{Name: "has-one-of-the-classes", Expression: condition + podrules.Literal(slices.Sorted(maps.Keys(classes)))}
}

var createAndUpdate = []admissionv1.OperationType{admissionv1.Create, admissionv1.Update}

func writesTo(group string, operations []admissionv1.OperationType, resources ...string) admissionv1.NamedRuleWithOperations {
	return admissionv1.NamedRuleWithOperations{RuleWithOperations: admissionv1.RuleWithOperations{
		Operations: slices.Clone(operations),
		Rule:       admissionv1.Rule{APIGroups: []string{group}, APIVersions: []string{"v1"}, Resources: resources, Scope: new(admissionv1.NamespacedScope)},
	}}
}
