package integration

import (
	"fmt"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/cluster"
)

const (
	policyName    = "test-policy"
	policyMessage = "the admin's policy forbids this"
)

// enforce adds a ValidatingAdmissionPolicy, and waits until it refuses a probe.
// The API server drops a policy a moment after its deletion, so each must
// concern only a node whose name no other test uses.
func (s *scene) enforce(operation admissionv1.OperationType, resource string, rule admissionv1.Validation, probe func() error) {
	s.Helper()
	rule.Message = policyMessage
	name := metav1.ObjectMeta{Name: policyName}
	s.create(&admissionv1.ValidatingAdmissionPolicy{ObjectMeta: name, Spec: admissionv1.ValidatingAdmissionPolicySpec{
		Validations: []admissionv1.Validation{rule},
		MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{{
			RuleWithOperations: admissionv1.RuleWithOperations{
				Operations: []admissionv1.OperationType{operation},
				Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{resource}},
			},
		}}},
	}}, &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: name, Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
		PolicyName: policyName, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
	}})
	s.await(func() error { return mentions("the probe's error", fmt.Sprint(probe()), policyMessage) })
}

// forbidCanariesOn answers with 403, as a quota and Pod Security do.
func (s *scene) forbidCanariesOn(node string) {
	s.Helper()
	rule := admissionv1.Validation{
		Expression: fmt.Sprintf(`object.spec.?nodeName.orValue("") != %q || object.spec.restartPolicy != "Never"`, node),
		Reason:     new(metav1.StatusReasonForbidden),
	}
	s.enforce(admissionv1.Create, "pods", rule, func() error {
		return s.Client.Create(s.Context(), &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "probe"},
			Spec:       corev1.PodSpec{NodeName: node, RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "app", Image: installerV1}}},
		}, client.DryRunAll)
	})
}

func (s *scene) protectLabelsOf(node string) {
	s.Helper()
	rule := admissionv1.Validation{Expression: fmt.Sprintf(`object.metadata.name != %q || object.metadata.labels == oldObject.metadata.labels`, node)}
	s.enforce(admissionv1.Update, "nodes", rule, func() error {
		patch := client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"labels":{"probe":"true"}}}`))
		return s.Client.Patch(s.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node}}, patch, client.DryRunAll)
	})
}

func TestANodeWhoseLabelsAPolicyProtectsIsNamedAndHoldsUpNoOther(t *testing.T) {
	// Waves go by name, so the protected node is first in line.
	s := onOpenShift(t, append(subset(1, 1), node("protected", "worker", chosen))...)
	s.protectLabelsOf("protected")
	s.apply(kata(selecting(chosen)))
	s.awaitCompleted("worker-0")
	s.awaitStalled(v1beta1.ReasonWriteRefused, "protected", policyMessage)
	s.expectDisrupted("worker-0")

	s.delete(&admissionv1.ValidatingAdmissionPolicyBinding{}, policyName)
	s.awaitInstalled(s.everyNode()...)
	s.expectDisrupted("protected")
}

// storeUnderAnOlderCRD creates a CcRuntime while the CRD has no rule for maxUnavailable.
func (s *scene) storeUnderAnOlderCRD(manifest string) {
	s.Helper()
	const rules = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/rollout/properties/maxUnavailable/x-kubernetes-validations"
	crd := get(s, &apiextensionsv1.CustomResourceDefinition{}, "ccruntimes."+v1beta1.GroupVersion.Group)
	current := crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"].Properties["rollout"].Properties["maxUnavailable"].XValidations
	setRules := func(value string) {
		s.must(s.Client.Patch(s.Context(), crd, client.RawPatch(types.JSONPatchType, fmt.Appendf(nil, `[{"op":"add","path":%q,"value":%s}]`, rules, value))))
	}
	defer setRules(s.toJSON(current))
	setRules("[]")
	s.await(func() error {
		_, err := s.Kubectl(s.Context(), manifest, "create", "-f", "-")
		return err
	})
}

func TestAnOverflowingMaxUnavailableIsRefusedAndAStoredOneStopsNothingElse(t *testing.T) {
	s := onKubernetes(t, cluster.Workers(1)...)
	const name, number = "overflow", "9999999999"
	manifest := strings.Replace(s.toJSON(kata(named(name), atOnce("77777"))), "77777", number, 1)
	_, err := s.Kubectl(s.Context(), manifest, "create", "-f", "-")
	s.must(mentions("the API server's error", fmt.Sprint(err), "maxUnavailable", "2147483647"))

	s.storeUnderAnOlderCRD(manifest)
	s.install(kata(), "worker-0")
	s.await(func() error {
		stalled := s.kubectl("", "get", "ccruntime", name, `--output=jsonpath={.status.conditions[?(@.type=="Stalled")]}`)
		return mentions("the Stalled condition", stalled, v1beta1.ReasonInvalidSpec, "maxUnavailable")
	})
	out, err := s.Ccruntime(s.Context(), "", "status", runtimeName)
	s.must(err)
	s.must(mentions("the status of "+runtimeName, out, v1beta1.ReasonInstalled))
	out, _ = s.Ccruntime(s.Context(), "", "status") // It may exit with 1, since one CcRuntime is Stalled.
	s.must(mentions("the status of all", out, v1beta1.ReasonInstalled, name, v1beta1.ReasonInvalidSpec))

	s.kubectl("", "delete", "ccruntime", name, "--timeout="+patience.String())
	s.awaitInstalled("worker-0")
	s.expectNoDisruption()
}
