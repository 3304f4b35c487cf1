// Package controller runs the planner against a cluster: observe, plan, apply, one status patch.
package controller

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/featurerule"
	"github.com/ccruntime/ccruntime/pkg/internal/operator/observe"
	"github.com/ccruntime/ccruntime/pkg/internal/operator/status"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

// cachePoll is about how long a write takes to reach the cache.
const cachePoll = 20 * time.Millisecond

// reconciler handles one CcRuntime at a time.
type reconciler struct {
	client     client.Client
	observer   *observe.Observer
	writer     *writer
	changes    *changes
	classPods  *classPods
	recorder   events.EventRecorder
	nodeEvents nodeEvents
	metrics    *metrics
	memory     map[string]*memory
}

// memory is what one pass leaves to the next. A manager that has lost it finds it out again.
type memory struct {
	statusWritten time.Time
	failedWrites  map[fleet.ObjectKey]fleet.FailedWrite
	nodeNews      status.NodeNews
}

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	if r.writer.lag.awaitsWrites(ctx) {
		return reconcile.Result{RequeueAfter: cachePoll}, nil
	}
	r.changes.follow(request.Name)
	if r.memory[request.Name] == nil {
		r.memory[request.Name] = &memory{}
	}
	cluster, err := r.observer.Snapshot(ctx)
	if err != nil {
		return reconcile.Result{}, errors.Join(err, r.reportBlindness(ctx, request.Name, err))
	}
	cr := fleet.Find(cluster.CcRuntimes, request.Name)
	if cr == nil {
		r.metrics.forget(request.Name)
		r.changes.forget(request.Name)
		delete(r.memory, request.Name)
		return reconcile.Result{}, r.classPods.need(ctx, request.Name, false)
	}

	plan, done, err := r.converge(ctx, cr, cluster)
	err = errors.Join(err, done.Failure(plan))
	if err == nil && (done.NeedAnotherPass(plan) || plan.Finished) {
		plan.Recheck = debounce
		// The status may tell of writes that will be made in a moment, but not that all is done.
		if plan.Finished || status.Judge(plan).State == v1beta1.ConditionReady {
			return reconcile.Result{RequeueAfter: plan.Recheck}, nil
		}
	}
	later, reportErr := r.report(ctx, cr, plan, err)
	if err := errors.Join(err, reportErr); err != nil {
		return reconcile.Result{}, err
	}
	if later == 0 || (plan.Recheck > 0 && plan.Recheck < later) {
		later = plan.Recheck
	}
	readsUnwatched := plan.WantsFeatureRule || cluster.HasMCO()
	if readsUnwatched && (later == 0 || later > observe.PollInterval) {
		later = observe.PollInterval
	}
	return reconcile.Result{RequeueAfter: later}, nil
}

// reportBlindness has the status say that the cluster could not be read.
func (r *reconciler) reportBlindness(ctx context.Context, name string, cause error) error {
	var stored observe.StoredRuntime
	if err := r.client.Get(ctx, client.ObjectKey{Name: name}, &stored); err != nil {
		return client.IgnoreNotFound(err)
	}
	cr, _ := stored.Decode()
	_, err := r.report(ctx, &cr, rollout.Plan{Frozen: true}, cause)
	return err
}

// converge plans and writes.
func (r *reconciler) converge(ctx context.Context, cr *v1beta1.CcRuntime, cluster *fleet.Cluster) (rollout.Plan, rollout.Attempts, error) {
	remembered := r.memory[cr.Name]
	cluster.ClassPods, cluster.FailedWrites = r.classPods.byNode(), remembered.failedWrites
	plan := rollout.Next(cr, cluster)
	r.changes.notePass(cr.Name, len(cluster.Nodes), plan.Pools.MayStartNode)
	if err := r.classPods.need(ctx, cr.Name, plan.NeedsClassPods); err != nil {
		return plan, nil, err
	}
	done := r.writer.apply(ctx, plan)
	remembered.failedWrites = done.FailedWrites(plan.FailedWrites, time.Now())
	r.nodeEvents.write(ctx, cluster, remembered.nodeNews.Of(cr.Name, plan, done))
	for _, step := range plan.Steps {
		if step.Kind() == featurerule.Kind {
			r.observer.ForgetPolled()
			if done[step.Key()] == nil {
				r.changes.promptly() // No watch tells of this write.
			}
		}
		if mayRebootNodes(step) && done[step.Key()] == nil {
			r.recorder.Eventf(cr, step.Object(), corev1.EventTypeNormal, step.Kind()+"Changed", step.Verb(), "%sd %s", step.Verb(), step.Key())
		}
	}
	return plan, done, nil
}

// mayRebootNodes leaves out the updates of our pool, because its pace changes too often to tell of.
func mayRebootNodes(step fleet.Step) bool {
	if step.Kind() == "MachineConfigPool" {
		return step.Verb() != "update"
	}
	return step.Kind() == "MachineConfig"
}
