package rollout

import (
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/ccruntime/ccruntime/pkg/internal/objects/admission"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

// keepAdmissionPolicy returns the steps, if any, that create or repair a policy and its binding.
// Each annotation named in optional is removed, unless the wanted policy has it.
func keepAdmissionPolicy(f *fleet.Fleet, want admission.Bound, optional ...string) []fleet.Step {
	policy, binding := want.Policy, want.Binding
	setPolicy := func(stored *admissionv1.ValidatingAdmissionPolicy) {
		stored.Spec = policy.Spec
		for _, annotation := range optional {
			delete(stored.Annotations, annotation)
		}
	}
	setBinding := func(stored *admissionv1.ValidatingAdmissionPolicyBinding) { stored.Spec = binding.Spec }
	return slices.Concat(
		fleet.Converge(f, fleet.Find(f.AdmissionPolicies, policy.Name), policy, setPolicy),
		fleet.Converge(f, fleet.Find(f.AdmissionBindings, binding.Name), binding, setBinding))
}

// dropAdmissionPolicy deletes the policy and the binding of a name, if they are ours.
func dropAdmissionPolicy(f *fleet.Fleet, name string) (steps []fleet.Step) {
	if binding := fleet.Find(f.AdmissionBindings, name); binding != nil && f.Owns(binding) {
		steps = fleet.Delete(binding)
	}
	if policy := fleet.Find(f.AdmissionPolicies, name); policy != nil && f.Owns(policy) {
		steps = append(steps, fleet.Delete(policy)...)
	}
	return steps
}
