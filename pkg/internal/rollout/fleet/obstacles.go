package fleet

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

// Ineligible says why our installer must stay off a selected node, whichever the method.
func (f *Fleet) Ineligible(m *Member) *Notice {
	if !m.IsLinux() {
		return Noticef(v1beta1.ReasonUnsupportedPlatform, "runs Windows; leave it out of spec.ccNodeSelector")
	}
	architecture := m.Labels[corev1.LabelArchStable]
	runsThere := func(class resolve.Class) bool { return class.Shim.RunsOn(architecture) }
	if architecture != "" && !slices.ContainsFunc(f.Resolved.Classes, runsThere) {
		return Noticef(v1beta1.ReasonUnsupportedPlatform,
			"none of the classes exists for %s; add one that does, or leave the node out of spec.ccNodeSelector", architecture)
	}
	if m.Owned {
		return nil
	}
	if other := m.Labels[v1beta1.LabelOwner]; other != "" {
		return Noticef(v1beta1.ReasonConflict, "belongs to CcRuntime %s; take it out of one of the two selectors", other)
	}
	if m.HasLabel(SandboxedLabel) && !f.Selector.BesideSandboxedContainers {
		return Noticef(v1beta1.ReasonConflict,
			"is in the kata-oc pool of OpenShift sandboxed containers; take it out of spec.ccNodeSelector, or install beside them with %s",
			f.Command(AdoptRequest, "true"))
	}
	if m.HasLabelValue(KataDeployLabel, "true") && !f.Adopting {
		return Noticef(v1beta1.ReasonConflict,
			"has the label %s, so another installer such as kata-deploy put Kata there; uninstall that, or stop it and take over its files with %s",
			KataDeployLabel, f.Command(AdoptRequest, "true"))
	}
	return nil
}

// PodsInTheWay returns nil once it is sure that no pod on the node uses one of
// the handlers. Until then it returns the node's condition, which names the pods.
func (f *Fleet) PodsInTheWay(n *Node, handlers []string) *Condition {
	if len(handlers) == 0 {
		return nil
	}
	if f.ClassPods == nil {
		return new(Waiting.Because(v1beta1.ReasonRemoving, "looking for pods that use its classes"))
	}
	var users []string
	canaries := false
	for _, pod := range f.ClassPods[n.Name] {
		switch {
		case !f.mayUseAny(pod, handlers):
		case f.IsCanaryClass(pod.Class) && pod.Namespace == f.Namespace:
			canaries = true
		default:
			users = append(users, pod.Namespace+"/"+pod.Name+" ("+pod.Class+")")
		}
	}
	if len(users) == 0 && canaries {
		return new(Waiting.Because(v1beta1.ReasonRemoving, "waiting for its canaries to stop"))
	}
	if len(users) == 0 {
		return nil
	}
	slices.Sort(users)
	return new(Blocked.Because(v1beta1.ReasonPodsInUse, "still runs "+phrase.Some(users)+"; delete or move them, and the rollout continues by itself"))
}

// mayUseAny reports whether a pod's sandbox may have been started with one of the handlers.
func (f *Fleet) mayUseAny(pod ClassPod, handlers []string) bool {
	class := f.RuntimeClass(pod.Class)
	// The alias is made anew to lead to another handler. Nothing says which one an older pod got.
	isOlderThanItsClass := class == nil || (f.Owns(class) && !pod.Created.After(class.CreationTimestamp.Time))
	switch {
	case pod.Class == names.AliasClass && isOlderThanItsClass:
		return true
	case class != nil:
		return isAmong(handlers, class.Handler)
	default:
		return isAmong(handlers, strings.TrimPrefix(pod.Class, f.CanaryClass("")))
	}
}

// isAmong also finds the next handler of a class, which goes with the class's own.
func isAmong(handlers []string, handler string) bool {
	return slices.Contains(handlers, handler) || slices.Contains(handlers, strings.TrimSuffix(handler, nodespec.NextSuffix))
}

// ClosingDropped is the condition of a node whose labels are about to come off for the classes that an update drops.
var ClosingDropped = Waiting.Because(v1beta1.ReasonRemoving, "removing the labels of the classes that the change drops")

// Closing is the condition of a leaving node whose labels are about to come off.
var Closing = Waiting.Because(v1beta1.ReasonRemoving, "removing its labels, so that no new pods use its classes")
