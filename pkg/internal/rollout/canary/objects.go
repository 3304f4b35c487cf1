package canary

import (
	"maps"
	"slices"

	nodev1 "k8s.io/api/node/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/runtimeclass"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
)

// WithObjects adds the writes that create the proposal's canaries and their RuntimeClasses, and delete all others.
func WithObjects(f *fleet.Fleet, p fleet.Proposal) fleet.Proposal {
	existing := map[string]*fleet.Pod{}
	for _, pod := range f.Pods {
		if pod.Owner == f.Owner && pod.Task == nodepod.CanaryTask {
			existing[pod.Name] = pod
		}
	}
	wanted, classes := map[string]bool{}, map[string]nodepod.Canary{}
	for _, canary := range p.Canaries {
		wanted[canary.Name], classes[canary.RuntimeClass] = true, canary
		key := fleet.ObjectKey{Kind: "Pod", Name: canary.Name}
		p.Optional = append(p.Optional, key)
		// Admission refuses a pod whose RuntimeClass does not exist.
		if existing[canary.Name] == nil && f.RuntimeClass(canary.RuntimeClass) != nil && !f.FailedWrites[key].Denied {
			p.Steps = append(p.Steps, fleet.Step{After: canary.Pod()})
		}
	}
	var unwanted []string
	for name, pod := range existing {
		if !wanted[name] && !pod.Deleting {
			unwanted = append(unwanted, name)
		}
	}
	slices.Sort(unwanted)
	for _, name := range unwanted {
		p = withDeletion(f, p, existing[name].Delete())
	}
	return withClasses(f, p, classes)
}

// withDeletion also clears up under suspend. A canary that has done its work would otherwise count as pending work.
func withDeletion(f *fleet.Fleet, p fleet.Proposal, steps ...fleet.Step) fleet.Proposal {
	if f.Suspended() {
		p.Guards = append(p.Guards, steps...)
	} else {
		p.Steps = append(p.Steps, steps...)
	}
	return p
}

// withClasses keeps a RuntimeClass for each class that has a canary. The class's own
// will not do: the kubelet would turn the pod away for lack of the label that it is to earn.
func withClasses(f *fleet.Fleet, p fleet.Proposal, needed map[string]nodepod.Canary) fleet.Proposal {
	for _, name := range slices.Sorted(maps.Keys(needed)) {
		class := classOf(f, needed[name])
		key := fleet.ObjectKey{Kind: "RuntimeClass", Name: class.Name}
		p.Optional = append(p.Optional, key)
		if !f.FailedWrites[key].Denied {
			p.Steps = append(p.Steps, fleet.Converge(f, f.RuntimeClass(class.Name), &class, func(have *nodev1.RuntimeClass) {
				have.Overhead, have.Scheduling = class.Overhead, class.Scheduling
			})...)
		}
	}
	// They stay from one wave to the next, so that they cost no writes for each node.
	moreToCome := !f.Deleting && p.AnyNode(func(n *fleet.Status) bool { return n.Phase() == fleet.PhaseInProgress })
	for _, class := range fleet.Owned(f, f.RuntimeClasses) {
		_, isNeeded := needed[class.Name]
		willBeNeeded := moreToCome && f.WantsClass(f.Resolved.Spec.ClassOf(class.Handler))
		if f.IsCanaryClass(class.Name) && !isNeeded && !willBeNeeded {
			p = withDeletion(f, p, fleet.Delete(class)...)
		}
	}
	return p
}

func classOf(f *fleet.Fleet, canary nodepod.Canary) nodev1.RuntimeClass {
	class := runtimeclass.Of(resolve.Class{Name: canary.Handler, Overhead: canary.Overhead}, map[string]string{v1beta1.LabelOwner: f.Owner})
	class.Name, class.Labels = canary.RuntimeClass, map[string]string{v1beta1.LabelTask: nodepod.CanaryTask}
	return class
}
