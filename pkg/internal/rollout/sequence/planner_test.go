package sequence

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/operator/observe"
	"github.com/ccruntime/ccruntime/pkg/internal/operator/status"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
	"github.com/ccruntime/ccruntime/test/standin/memory"
)

// manager does what the controller does, against the in-memory cluster.
type manager struct {
	world   *memory.Cluster
	resolve rollout.Resolver
	// observer feeds the planner. witness takes a second snapshot, which shares no memory with the first.
	observer, witness *observe.Observer
	// followsPods holds the CcRuntimes whose last plan asked for the pods that use a class.
	followsPods map[string]bool
	// failedWrites is what each CcRuntime's last pass leaves to its next.
	failedWrites map[string]map[fleet.ObjectKey]fleet.FailedWrite
}

func newManager(world *memory.Cluster, installerImage string) *manager {
	operator := fleet.Operator{Namespace: namespace, InstallerImage: installerImage, MachineConfigAPI: world.HasMCO()}
	return &manager{
		world: world, resolve: resolve.Resolve, followsPods: map[string]bool{},
		failedWrites: map[string]map[fleet.ObjectKey]fleet.FailedWrite{},
		observer:     observe.NewLive(operator, world, storedRuntimes{world}), witness: observe.NewLive(operator, world, storedRuntimes{world}),
	}
}

// storedRuntimes lists the cluster's CcRuntimes in the form in which the manager reads them.
type storedRuntimes struct{ *memory.Cluster }

func (s storedRuntimes) List(_ context.Context, into client.ObjectList, _ ...client.ListOption) (err error) {
	list := into.(*observe.StoredRuntimeList)
	for _, cr := range memory.All[*v1beta1.CcRuntime](s.Cluster) {
		spec, failure := json.Marshal(cr.Spec)
		list.Items = append(list.Items, observe.StoredRuntime{ObjectMeta: *cr.ObjectMeta.DeepCopy(), Spec: spec, Status: *cr.Status.DeepCopy()})
		err = cmp.Or(err, failure)
	}
	return err
}

// interruption returns the indexes of the steps that a pass applies before the manager dies.
type interruption func(steps int) []int

func afterFirstStep(steps int) []int { return []int{0}[:min(steps, 1)] }

// atRandom applies any subset of the steps, in any order, because each must be safe by itself.
func atRandom(random *rand.Rand) interruption {
	return func(steps int) []int { return random.Perm(steps)[:random.IntN(steps+1)] }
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
	m.followsPods[name] = true
	if !plan.NeedsClassPods {
		delete(m.followsPods, name)
	}
	writes := m.writesOf(plan)
	chosen := writes
	if interrupt != nil {
		chosen = nil
		for _, i := range interrupt(len(writes)) {
			chosen = append(chosen, writes[i])
		}
	}
	done := rollout.Attempts{}
	for _, write := range chosen {
		err := write.do()
		if err == nil {
			done[write.key] = nil
			continue
		}
		done[write.key] = fmt.Errorf("cannot %s: %w", write.what, err)
		if !apierrors.IsForbidden(err) && interrupt == nil {
			return false, fmt.Errorf("a write failed on a fresh snapshot: %w", done[write.key])
		}
	}
	before := m.failedWrites[name]
	m.failedWrites[name] = done.FailedWrites(plan.FailedWrites, m.world.Now())
	again = again || len(m.failedWrites[name]) > len(before)
	refusal := done.Failure(plan)
	if len(chosen) < len(writes) || (plan.Finished && refusal == nil) {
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
	cluster.FailedWrites, twin.FailedWrites = m.failedWrites[cr.Name], maps.Clone(m.failedWrites[cr.Name])
	twinCR := cr.DeepCopy()
	plan := rollout.NextWith(m.resolve, cr, cluster)
	if !reflect.DeepEqual(cluster, twin) || !reflect.DeepEqual(cr, twinCR) {
		return plan, errors.New("the planner changed its input")
	}
	if !reflect.DeepEqual(plan, rollout.NextWith(m.resolve, twinCR, twin)) {
		return plan, errors.New("the planner gave two plans for one input")
	}
	return plan, nil
}

// preview plans as the CLI does, which reads the pods whenever a plan needs them.
func (m *manager) preview(s *scene, cr *v1beta1.CcRuntime, planner func(*v1beta1.CcRuntime, *fleet.Cluster) rollout.Plan) (rollout.Plan, *fleet.Cluster) {
	cluster, err := m.snapshot(m.observer)
	s.must(err)
	if planner(cr, cluster).NeedsClassPods {
		cluster.ClassPods, err = observe.ClassPods(context.Background(), m.world)
		s.must(err)
	}
	return planner(cr, cluster), cluster
}

func (m *manager) snapshot(observer *observe.Observer) (*fleet.Cluster, error) {
	// The observer goes by the real clock.
	observer.ForgetPolled()
	cluster, err := observer.Snapshot(context.Background())
	if err != nil {
		return nil, err
	}
	cluster.Now = m.world.Now()
	if len(m.followsPods) > 0 {
		cluster.ClassPods, err = observe.ClassPods(context.Background(), m.world)
	}
	return cluster, err
}

// write is one of a plan's steps or node patches.
type write struct {
	key  fleet.ObjectKey
	what fmt.Stringer
	do   func() error
}

func (m *manager) writesOf(plan rollout.Plan) (writes []write) {
	for _, step := range plan.Steps {
		writes = append(writes, write{step.Key(), step, func() error { return m.applyStep(step) }})
	}
	for _, patch := range plan.Patches {
		writes = append(writes, write{patch.Key(), patch, func() error {
			body, err := patch.Encode()
			return cmp.Or(err, m.world.Patch(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: patch.Node.Name}}, body))
		}})
	}
	return writes
}

func (m *manager) applyStep(step fleet.Step) error {
	switch {
	case step.Apply != nil:
		return m.world.ApplyPolicy(step.Apply.Manager, step.Apply.Fields)
	case step.Before == nil:
		return m.world.Create(step.After)
	case step.After == nil:
		return client.IgnoreNotFound(m.world.Delete(step.Before))
	}
	patch, err := client.MergeFromWithOptions(step.Before, client.MergeFromWithOptimisticLock{}).Data(step.After)
	if err != nil {
		return err
	}
	return m.world.Patch(step.After, patch)
}
