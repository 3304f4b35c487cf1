package rollout

import (
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	nodev1 "k8s.io/api/node/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/podpolicy"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
)

const noPodPolicyWarning = "this cluster has no ValidatingAdmissionPolicy API, so any pod's author can weaken the sandbox with annotations such as " +
	kata.ConfigPrefix + "runtime.disable_new_netns. Upgrade to Kubernetes 1.30 or OpenShift 4.17 and restart the operator, or refuse them with an admission webhook"

// withPodPolicy keeps the admission policy that covers the CcRuntime's classes. It comes before them, and goes after them.
func withPodPolicy(f *fleet.Fleet, plan Plan) Plan {
	if !f.AdmissionPolicyAPI {
		return withUnprotectedWarnings(f, plan)
	}
	var steps []fleet.Step
	switch {
	case f.Deleting:
		hasClasses := slices.ContainsFunc(fleet.Owned(f, f.RuntimeClasses), func(class *nodev1.RuntimeClass) bool { return class.DeletionTimestamp == nil })
		if !hasClasses {
			steps = podPolicySteps(f, nil)
		}
	case plan.Frozen:
		// The spec may be unusable or another CcRuntime's, so a policy that exists stays as it is.
		steps = slices.DeleteFunc(podPolicySteps(f, coveredClasses(f, resolve.Resolved{})), func(step fleet.Step) bool { return step.Before != nil })
	default:
		steps = podPolicySteps(f, coveredClasses(f, plan.Resolved))
		if len(steps) > 0 {
			plan.Steps = slices.DeleteFunc(slices.Clone(plan.Steps), isAboutRuntimeClass)
		}
	}
	plan.Guards, plan.Preview = append(plan.Guards, steps...), append(plan.Preview, steps...)
	return plan
}

func isAboutRuntimeClass(step fleet.Step) bool {
	_, isClass := step.Object().(*nodev1.RuntimeClass)
	return isClass
}

// coveredClasses are the RuntimeClasses that lead to a handler of ours, or will. That includes
// those that we have yet to delete, and any that an admin has made for one of our handlers.
func coveredClasses(f *fleet.Fleet, target resolve.Resolved) podpolicy.Classes {
	if f.Resolved.RuntimeName != v1beta1.RuntimeKata {
		return nil
	}
	// classOf holds, by the name of a RuntimeClass or a handler, the class whose rules it has.
	classOf := map[string]string{}
	for _, class := range fleet.Owned(f, f.RuntimeClasses) {
		classOf[class.Handler] = class.Handler
	}
	for _, handler := range target.Spec.Handlers() {
		classOf[handler.Name], classOf[f.CanaryClass(handler.Name)] = handler.Class.Name, handler.Class.Name
	}
	for _, class := range target.Classes {
		classOf[class.Name], classOf[f.CanaryClass(class.Name)] = class.Name, class.Name
		if class.Name == target.Alias && f.RuntimeClass(names.AliasClass) == nil {
			classOf[names.AliasClass] = class.Name
		}
	}
	for i := range f.RuntimeClasses {
		if class := &f.RuntimeClasses[i]; classOf[class.Handler] != "" {
			classOf[class.Name] = classOf[class.Handler]
		}
	}
	var inForce podpolicy.Classes
	if policy := fleet.Find(f.AdmissionPolicies, podpolicy.Name(f.Runtime.Name)); policy != nil {
		inForce = podpolicy.Read(policy)
	}
	covered := podpolicy.Classes{}
	for name, class := range classOf {
		if f.WantsClass(class) {
			covered[name] = f.Resolved.PermittedAnnotations(class)
		} else {
			// The spec has dropped the class, and its pods go on as they are for as long as nodes serve it.
			covered[name] = inForce[class]
		}
	}
	return covered
}

// podPolicySteps makes the policy and its binding cover some classes, and deletes both if there are none.
// It takes over an exported policy, whose name only this CcRuntime can have.
func podPolicySteps(f *fleet.Fleet, classes podpolicy.Classes) (steps []fleet.Step) {
	name := podpolicy.Name(f.Runtime.Name)
	policy, binding := fleet.Find(f.AdmissionPolicies, name), fleet.Find(f.AdmissionBindings, name)
	if len(classes) == 0 {
		if binding != nil && f.Owns(binding) {
			steps = fleet.Delete(binding)
		}
		if policy != nil && f.Owns(policy) {
			steps = append(steps, fleet.Delete(policy)...)
		}
		return steps
	}
	wantPolicy, wantBinding := podpolicy.Build(f.Runtime.Name, classes), podpolicy.Binding(f.Runtime.Name)
	return slices.Concat(
		fleet.Converge(f, policy, wantPolicy, func(p *admissionv1.ValidatingAdmissionPolicy) { p.Spec = wantPolicy.Spec }),
		fleet.Converge(f, binding, wantBinding, func(b *admissionv1.ValidatingAdmissionPolicyBinding) { b.Spec = wantBinding.Spec }))
}

func withUnprotectedWarnings(f *fleet.Fleet, plan Plan) Plan {
	if f.Deleting || f.Resolved.RuntimeName != v1beta1.RuntimeKata {
		return plan
	}
	warnings := []string{noPodPolicyWarning}
	if risk := configPathRisk(f); risk != nil && hasRunRiskyPayload(f) {
		warnings = []string{risk.String(), noPodPolicyWarning}
	}
	plan.Warnings = slices.Concat(warnings, plan.Warnings)
	return plan
}

// unsafePayload refuses to bring the config_path hole to a cluster in which nothing can close it.
func unsafePayload(f *fleet.Fleet) *fleet.Notice {
	risk := configPathRisk(f)
	if risk == nil || hasRunRiskyPayload(f) {
		return nil
	}
	return fleet.Noticef(v1beta1.ReasonUnsafePayload, "%s. No node was changed", risk)
}

// configPathRisk is nil where the API server or each node's runtime keeps the annotation from the shim.
func configPathRisk(f *fleet.Fleet) *resolve.Finding {
	runsCRIO := func(m *fleet.Member) bool { return m.Selected && strings.HasPrefix(m.Runtime, "cri-o://") }
	if f.AdmissionPolicyAPI || !f.Any(runsCRIO) {
		return nil
	}
	return resolve.ConfigPathRisk(f.Runtime)
}

// hasRunRiskyPayload reports whether the nodes may have the hole already, so that a refusal would only stop their upkeep.
func hasRunRiskyPayload(f *fleet.Fleet) bool {
	takesOver := f.Adopting && f.Any(func(m *fleet.Member) bool { return m.Selected && m.HasLabelValue(fleet.KataDeployLabel, "true") })
	if takesOver {
		return true
	}
	if installedMethod(f, wantedMethod(f)) == "" {
		return false
	}
	// The history tells of the payload alone, and a custom payload has none.
	history := f.Runtime.Status.History
	if len(history) == 0 || f.Runtime.Spec.Config.RuntimeImage != "" {
		return true
	}
	return slices.ContainsFunc(history, func(r v1beta1.RevisionStatus) bool { return kata.TaggedRelease(r.Payload).ReadsConfigPath() })
}
