package rollout

import (
	"slices"
	"strings"

	nodev1 "k8s.io/api/node/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/admission"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/podpolicy"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/podrules"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
)

const noPodPolicyWarning = "this cluster has no ValidatingAdmissionPolicy API, so any pod's author can weaken the sandbox with annotations such as " +
	kata.ConfigPrefix + "runtime.disable_new_netns. Upgrade to Kubernetes 1.30 or OpenShift 4.17 and restart the operator, or refuse them with an admission webhook"

// withPodPolicy keeps the admission policies that cover the CcRuntime's classes. They come before the classes, and go after them.
func withPodPolicy(f *fleet.Fleet, plan Plan) Plan {
	if !f.AdmissionPolicyAPI {
		return withUnprotectedWarnings(f, plan)
	}
	var steps []fleet.Step
	switch {
	case f.Deleting:
		hasClasses := slices.ContainsFunc(fleet.Owned(f, f.RuntimeClasses), func(class *nodev1.RuntimeClass) bool { return class.DeletionTimestamp == nil })
		if !hasClasses {
			steps = podPolicySteps(f, nil, "")
		}
	case plan.Frozen:
		// The spec may be unusable or another CcRuntime's, so a policy that exists stays as it is.
		steps = slices.DeleteFunc(podPolicySteps(f, coveredClasses(f, resolve.Resolved{}), ""), func(step fleet.Step) bool { return step.Before != nil })
	default:
		covered := coveredClasses(f, plan.Resolved)
		var offeredWith string
		if warned := onlyWarnedOfLostWrites(plan.Resolved, covered); len(warned) > 0 {
			plan.Update, offeredWith = lostWritesOffer(f, plan.Update, warned), plan.updateID
		}
		steps = podPolicySteps(f, covered, offeredWith)
		if len(steps) > 0 {
			plan.Steps = slices.DeleteFunc(slices.Clone(plan.Steps), isAboutRuntimeClass)
		}
	}
	plan.Guards, plan.Preview = append(plan.Guards, steps...), append(plan.Preview, steps...)
	return plan
}

func runsKata(f *fleet.Fleet) bool { return f.Resolved.RuntimeName == v1beta1.RuntimeKata }

func isAboutRuntimeClass(step fleet.Step) bool {
	_, isClass := step.Object().(*nodev1.RuntimeClass)
	return isClass
}

// handlerOfClass is where a RuntimeClass leads: to a class's own handler, or to its next one.
type handlerOfClass struct{ handler, class string }

// coveredHandlers holds, by name, the RuntimeClasses that lead to a handler of ours, or will. That includes
// those that we have yet to delete, and any that an admin has made for one of our handlers.
func coveredHandlers(f *fleet.Fleet, target resolve.Resolved) map[string]handlerOfClass {
	leadsTo := map[string]handlerOfClass{}
	for _, class := range fleet.Owned(f, f.RuntimeClasses) {
		leadsTo[class.Handler] = handlerOfClass{class.Handler, class.Handler}
	}
	add := func(to handlerOfClass) { leadsTo[to.handler], leadsTo[f.CanaryClass(to.handler)] = to, to }
	for _, handler := range target.Spec.Handlers() {
		add(handlerOfClass{handler.Name, handler.Class.Name})
	}
	for _, class := range target.Classes {
		add(handlerOfClass{class.Name, class.Name})
		if class.Name == target.Alias && f.RuntimeClass(names.AliasClass) == nil {
			leadsTo[names.AliasClass] = leadsTo[class.Name]
		}
	}
	for _, class := range f.RuntimeClasses {
		if to, isOurs := leadsTo[class.Handler]; isOurs {
			leadsTo[class.Name] = to
		}
	}
	return leadsTo
}

func coveredClasses(f *fleet.Fleet, target resolve.Resolved) podpolicy.Classes {
	if !runsKata(f) {
		return nil
	}
	inForce := publishedClasses(f)
	covered, described := podpolicy.Classes{}, map[handlerOfClass]podrules.Class{}
	for name, to := range coveredHandlers(f, target) {
		if _, isKnown := described[to]; !isKnown {
			described[to] = describeClass(f, target, to, inForce)
		}
		covered[name] = described[to]
	}
	return covered
}

// publishedClasses reads both policies, so that either can be deleted and made again as it was.
func publishedClasses(f *fleet.Fleet) podpolicy.Classes {
	if classes := podpolicy.Read(fleet.Find(f.AdmissionPolicies, podpolicy.Name(f.Runtime.Name))); classes != nil {
		return classes
	}
	return podpolicy.Read(fleet.Find(f.AdmissionPolicies, podpolicy.WarningsName(f.Runtime.Name)))
}

// describeClass goes by the revision that the nodes should have. A next handler runs the spec's.
func describeClass(f *fleet.Fleet, target resolve.Resolved, to handlerOfClass, inForce podpolicy.Classes) podrules.Class {
	var class podrules.Class
	isNext := to.handler != to.class
	switch {
	case target.Spec.HasClass(to.class) && (!isNext || !f.WantsClass(to.class)):
		class = podrules.ClassOf(target, to.handler)
	case !f.WantsClass(to.class) && inForce[to.handler].IsDescribed():
		class = inForce[to.handler]
	default:
		class = podrules.ClassOf(f.Resolved, to.handler)
	}
	// A pod may still land on a node that has yet to get the revision that shares files.
	startsSharing := class.SharesFiles != podrules.No && inForce[to.handler].SharesFiles == podrules.No
	if startsSharing && !isNext && isStillOffered(f, to.class, target) {
		class.SharesFiles = podrules.No
	}
	// The pods of a class that the spec has dropped go on as they are, for as long as nodes serve it.
	class.Allowed = inForce[to.class].Allowed
	if f.WantsClass(to.class) {
		class.Allowed = f.Resolved.PermittedAnnotations(to.class)
	}
	class.RefusesLostWrites = refusesLostWrites(f, to.class, inForce)
	class.IsOnCRIO = isOnCRIO(f, inForce[to.class].IsOnCRIO)
	class.MissesServices = f.SocketBalancer != ""
	return class
}

// isStillOffered reports whether some node offers a class under another revision than the target.
func isStillOffered(f *fleet.Fleet, class string, target resolve.Resolved) bool {
	revision := target.Spec.Revision()
	return f.Any(func(m *fleet.Member) bool { return m.Offers(class) && m.Report != nil && m.Report.Revision != revision })
}

// isOnCRIO keeps the last answer while no node says what it runs.
func isOnCRIO(f *fleet.Fleet, last bool) bool {
	runsAnother := func(m *fleet.Member) bool { return m.Selected && m.Runtime != "" && !runsCRIO(m) }
	return !f.Any(runsAnother) && (last || f.HasMCO() || f.Any(runsCRIO))
}

func runsCRIO(m *fleet.Member) bool { return m.Selected && strings.HasPrefix(m.Runtime, "cri-o://") }

// podPolicySteps makes the policies and their bindings cover some classes, and deletes them if there are none.
// It takes over exported policies, whose names only this CcRuntime can have.
func podPolicySteps(f *fleet.Fleet, classes podpolicy.Classes, offeredWith string) (steps []fleet.Step) {
	for _, want := range []admission.Bound{podpolicy.Refusals(f.Runtime.Name, classes), podpolicy.Warnings(f.Runtime.Name, classes)} {
		if len(classes) == 0 {
			steps = append(steps, dropAdmissionPolicy(f, want.Policy.Name)...)
			continue
		}
		if offeredWith != "" {
			fleet.SetAnnotation(want.Policy, offeredWithAnnotation, offeredWith)
		}
		steps = append(steps, keepAdmissionPolicy(f, want, offeredWithAnnotation)...)
	}
	return steps
}

func withUnprotectedWarnings(f *fleet.Fleet, plan Plan) Plan {
	if f.Deleting || !runsKata(f) {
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
