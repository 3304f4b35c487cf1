package machineconfig

import (
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
)

// PausePolicy warns someone who pauses our pool while we have it paused. Such a request changes
// nothing, so only admission ever sees it, and the pool would resume with no sign of their wish.
func PausePolicy(ccRuntime string) (*admissionv1.ValidatingAdmissionPolicy, *admissionv1.ValidatingAdmissionPolicyBinding) {
	pool := names.Pool(ccRuntime)
	meta := metav1.ObjectMeta{Name: "pause." + pool}
	updates := admissionv1.NamedRuleWithOperations{ResourceNames: []string{pool}}
	updates.Operations = []admissionv1.OperationType{admissionv1.Update}
	updates.Rule = admissionv1.Rule{
		APIGroups: []string{"machineconfiguration.openshift.io"}, APIVersions: []string{"v1"},
		Resources: []string{"machineconfigpools"}, Scope: new(admissionv1.ClusterScope),
	}
	// The API server's defaults are spelled out, so that the stored policy equals this one.
	policy := &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: meta, Spec: admissionv1.ValidatingAdmissionPolicySpec{
		FailurePolicy: new(admissionv1.Ignore),
		MatchConstraints: &admissionv1.MatchResources{
			ResourceRules: []admissionv1.NamedRuleWithOperations{updates}, MatchPolicy: new(admissionv1.Equivalent),
			NamespaceSelector: &metav1.LabelSelector{}, ObjectSelector: &metav1.LabelSelector{},
		},
		Validations: []admissionv1.Validation{{
			Expression: fmt.Sprintf(`object != oldObject || !(%q in object.metadata.?annotations.orValue({}))`, v1beta1.AnnotationPaused),
			Message: fmt.Sprintf(`this changed nothing: ccruntime has paused the pool, and will resume it by itself. `+
				`To keep it paused, run: oc patch ccruntime %s --type merge -p '{"spec":{"openshift":{"paused":true}}}'`, ccRuntime),
		}},
	}}
	binding := &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: meta, Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
		PolicyName: meta.Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Warn},
	}}
	return policy, binding
}
