package sequence

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/operator/observe"
	"github.com/ccruntime/ccruntime/pkg/internal/operator/status"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout"
	"github.com/ccruntime/ccruntime/pkg/internal/snapshot"
	"github.com/ccruntime/ccruntime/test/standin/memory"
)

var subsets = flag.Bool("subsets", false, "have an interrupted pass apply any subset of its steps, instead of the first few")

// manager does what the controller does, against the in-memory cluster.
type manager struct {
	world *memory.Cluster
	// observer feeds the planner. witness takes a second snapshot, which shares no memory with the first.
	observer, witness *observe.Observer
	// followsPods holds the CcRuntimes whose last plan asked for the pods that use a class.
	followsPods map[string]bool
}

func newManager(world *memory.Cluster, installerImage string) *manager {
	operator := snapshot.Operator{Namespace: namespace, InstallerImage: installerImage, MachineConfigAPI: world.HasMCO()}
	return &manager{
		world: world, followsPods: map[string]bool{},
		observer: &observe.Observer{Operator: operator, Reader: world, Live: world},
		witness:  &observe.Observer{Operator: operator, Reader: world, Live: world},
	}
}

// interruption returns the indexes of the steps that a pass applies before the manager dies.
type interruption func(steps int) []int

func afterFirstStep(steps int) []int { return []int{0}[:min(steps, 1)] }

func atRandom(random *rand.Rand) interruption {
	return func(steps int) (applied []int) {
		last := random.IntN(steps + 1)
		for i := range steps {
			if *subsets && random.IntN(2) == 0 || !*subsets && i < last {
				applied = append(applied, i)
			}
		}
		return applied
	}
}

// pass reconciles a CcRuntime once. A pass that is interrupted and loses a step writes no status.
// again is true if the next pass will see more, even though the cluster is the same.
func (m *manager) pass(name string, interrupt interruption) (again bool, err error) {
	cr := memory.Find[*v1beta1.CcRuntime](m.world, name).DeepCopy()
	plan, err := m.plan(cr)
	if err != nil {
		return false, err
	}
	again = plan.NeedsClassPods && len(m.followsPods) == 0
	if m.followsPods[name] = true; !plan.NeedsClassPods {
		delete(m.followsPods, name)
	}
	steps := plan.Steps
	if interrupt != nil {
		steps = nil
		for _, i := range interrupt(len(plan.Steps)) {
			steps = append(steps, plan.Steps[i])
		}
	}
	refusal := m.apply(steps)
	switch {
	case refusal != nil && !apierrors.IsForbidden(refusal) && len(steps) == len(plan.Steps):
		return false, fmt.Errorf("a step failed on a fresh snapshot: %w", refusal)
	case len(steps) < len(plan.Steps), plan.Finished && refusal == nil:
		return again, nil
	}
	memory.Edit(m.world, name, func(stored *v1beta1.CcRuntime) { stored.Status = status.Compute(cr, plan, refusal, m.world.Now()) })
	return again, nil
}

// plan calls the planner twice, on equal inputs, to see that it is a pure function.
func (m *manager) plan(cr *v1beta1.CcRuntime) (rollout.Plan, error) {
	cluster, err := m.snapshot(m.observer)
	twin, twinErr := m.snapshot(m.witness)
	if err := errors.Join(err, twinErr); err != nil {
		return rollout.Plan{}, err
	}
	twinCR := cr.DeepCopy()
	plan := rollout.Next(cr, cluster)
	if !reflect.DeepEqual(cluster, twin) || !reflect.DeepEqual(cr, twinCR) {
		return plan, errors.New("the planner changed its input")
	}
	// Planning a MachineConfig takes most of these tests' time, so an idle plan for one is not repeated.
	if (len(plan.Steps) > 0 || !m.world.HasMCO()) && !reflect.DeepEqual(plan, rollout.Next(twinCR, twin)) {
		return plan, errors.New("the planner gave two plans for one input")
	}
	return plan, nil
}

func (m *manager) snapshot(observer *observe.Observer) (*snapshot.Cluster, error) {
	cluster, err := observer.Snapshot(context.Background())
	if err != nil {
		return nil, err
	}
	if cluster.Now = m.world.Now(); len(m.followsPods) > 0 {
		cluster.ClassPods, err = observe.ClassPods(context.Background(), m.world)
	}
	return cluster, err
}

// apply stops at the first failure, except that adjacent node patches are all tried.
func (m *manager) apply(steps []rollout.Step) (failure error) {
	isNodePatch := func(i int) bool {
		_, ok := steps[i].After.(*corev1.Node)
		return ok
	}
	for i, step := range steps {
		if failure != nil && (!isNodePatch(i) || !isNodePatch(i-1)) {
			break
		}
		if err := m.applyStep(step); err != nil {
			failure = cmp.Or(failure, fmt.Errorf("cannot %s: %w", step, err))
		}
	}
	return failure
}

func (m *manager) applyStep(step rollout.Step) error {
	switch {
	case step.Before == nil:
		return m.world.Create(step.After)
	case step.After == nil:
		return client.IgnoreNotFound(m.world.Delete(step.Before))
	}
	if before, isNode := step.Before.(*corev1.Node); isNode {
		return m.world.Update(patchedNode(memory.Find[*corev1.Node](m.world, before.Name), before, step.After.(*corev1.Node)))
	}
	patch, err := client.MergeFromWithOptions(step.Before, client.MergeFromWithOptimisticLock{}).Data(step.After)
	if err != nil {
		return err
	}
	return m.world.Patch(step.After, patch)
}

// patchedNode changes only the labels, annotations and taints that differ between before and after.
func patchedNode(stored, before, after *corev1.Node) *corev1.Node {
	patch := func(stored, before, after map[string]string) map[string]string {
		patched := map[string]string{}
		maps.Copy(patched, stored)
		for key := range before {
			delete(patched, key)
		}
		maps.Copy(patched, after)
		return patched
	}
	node := stored.DeepCopy()
	node.ResourceVersion = before.ResourceVersion
	node.Labels, node.Annotations = patch(node.Labels, before.Labels, after.Labels), patch(node.Annotations, before.Annotations, after.Annotations)
	if len(before.Spec.Taints) != len(after.Spec.Taints) {
		node.Spec.Taints = slices.Clone(after.Spec.Taints)
	}
	return node
}
