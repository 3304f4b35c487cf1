package rollout

import (
	"slices"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

func isOurFinalizer(name string) bool {
	return name == v1beta1.Finalizer || name == fleet.ArchivedFinalizer
}

// withLifecycle puts our finalizer on before any other write, and takes it off after the last.
func withLifecycle(f *fleet.Fleet, plan Plan) Plan {
	switch {
	case f.Deleting:
		if len(plan.Steps)+len(plan.Patches)+len(plan.Nodes) == 0 && plan.Waiting == nil && plan.Problem == nil {
			released := f.Runtime.DeepCopy()
			released.Finalizers = slices.DeleteFunc(released.Finalizers, isOurFinalizer)
			plan.Steps, plan.Finished = []fleet.Step{{Before: f.Runtime, After: released}}, true
		}
	case plan.Frozen && plan.Problem != nil:
	case !isClaimed(f):
		plan.Steps, plan.Patches = []fleet.Step{claim(f)}, nil
	}
	return plan
}

func isClaimed(f *fleet.Fleet) bool {
	return slices.Contains(f.Runtime.Finalizers, v1beta1.Finalizer) && !slices.Contains(f.Runtime.Finalizers, fleet.ArchivedFinalizer) &&
		(!f.FromArchived || f.Runtime.Annotations[v1beta1.AnnotationFromArchived] == "true")
}

// claim adds our finalizer. The same write records a takeover, and drops the
// archived operator's finalizer, which was the sign of it.
func claim(f *fleet.Fleet) fleet.Step {
	claimed := f.Runtime.DeepCopy()
	claimed.Finalizers = append(slices.DeleteFunc(claimed.Finalizers, isOurFinalizer), v1beta1.Finalizer)
	if f.FromArchived {
		fleet.SetAnnotation(claimed, v1beta1.AnnotationFromArchived, "true")
		fleet.SetAnnotation(claimed, v1beta1.AnnotationAdopt, "true")
	}
	return fleet.Step{Before: f.Runtime, After: claimed}
}
