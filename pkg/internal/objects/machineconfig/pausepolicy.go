package machineconfig

import (
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/admission"
)

// PausePolicy warns someone who pauses our pool while we have it paused. Such a request changes
// nothing, so only admission ever sees it, and the pool would resume with no sign of their wish.
func PausePolicy(ccRuntime string) admission.Bound {
	pool := names.Pool(ccRuntime)
	updates := admissionv1.NamedRuleWithOperations{ResourceNames: []string{pool}}
	updates.Operations = []admissionv1.OperationType{admissionv1.Update}
	updates.Rule = admissionv1.Rule{
		APIGroups: []string{"machineconfiguration.openshift.io"}, APIVersions: []string{"v1"},
		Resources: []string{"machineconfigpools"}, Scope: new(admissionv1.ClusterScope),
	}
	return admission.Bind("pause."+pool, admissionv1.Warn, admissionv1.ValidatingAdmissionPolicySpec{
		FailurePolicy:    new(admissionv1.Ignore),
		MatchConstraints: admission.Matching(metav1.LabelSelector{}, updates),
		Validations: []admissionv1.Validation{{
			Expression: fmt.Sprintf(`object != oldObject || !(%q in object.metadata.?annotations.orValue({}))`, v1beta1.AnnotationPaused),
			Message: fmt.Sprintf(`this changed nothing: ccruntime has paused the pool, and will resume it by itself. `+
				`To keep it paused, run: oc patch ccruntime %s --type merge -p '{"spec":{"openshift":{"paused":true}}}'`, ccRuntime),
		}},
	})
}
