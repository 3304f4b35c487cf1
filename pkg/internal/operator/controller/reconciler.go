// Package controller runs the planner against a cluster: observe, plan, apply, one status patch.
package controller

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/operator/observe"
	"github.com/ccruntime/ccruntime/pkg/internal/operator/status"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout"
)

const (
	// debounce gathers a burst of events into one pass.
	debounce        = 200 * time.Millisecond
	debouncePerNode = 400 * time.Microsecond
	// cacheLag is about how long a write takes to reach the cache.
	cacheLag = 20 * time.Millisecond
	// progressInterval spaces out status writes that only report progress.
	progressInterval = time.Second
	maxEventNote     = 1024
)

// reconciler handles one CcRuntime at a time. What it remembers saves work, and decides nothing.
type reconciler struct {
	client    client.Client
	observer  *observe.Observer
	writer    *writer
	classPods *classPods
	recorder  events.EventRecorder
	metrics   *metrics
	reported  map[string]time.Time
}

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	if !r.writer.cacheIsCurrent(ctx) {
		return reconcile.Result{RequeueAfter: cacheLag}, nil
	}
	cr := &v1beta1.CcRuntime{}
	if err := r.client.Get(ctx, request.NamespacedName, cr); err != nil {
		r.metrics.forget(request.Name)
		delete(r.reported, request.Name)
		return reconcile.Result{}, errors.Join(client.IgnoreNotFound(err), r.classPods.need(ctx, request.Name, false))
	}

	plan, err := r.converge(ctx, cr)
	if errors.Is(err, errStale) {
		log.FromContext(ctx).V(1).Info("planning again", "cause", err.Error())
		plan.Recheck, err = debounce, nil
		// The status may tell of steps that will be taken in a moment, but not that all is done.
		if plan.Finished || status.Judge(plan).State == v1beta1.ConditionReady {
			return reconcile.Result{RequeueAfter: plan.Recheck}, nil
		}
	}
	if plan.Finished && err == nil {
		return reconcile.Result{}, nil
	}
	later, reportErr := r.report(ctx, cr, plan, err)
	if err := errors.Join(err, reportErr); err != nil {
		return reconcile.Result{}, err
	}
	if later == 0 || (plan.Recheck > 0 && plan.Recheck < later) {
		later = plan.Recheck
	}
	return reconcile.Result{RequeueAfter: later}, nil
}

func (r *reconciler) converge(ctx context.Context, cr *v1beta1.CcRuntime) (rollout.Plan, error) {
	cluster, err := r.observer.Snapshot(ctx)
	if err != nil {
		return rollout.Plan{Frozen: true}, err
	}
	cluster.ClassPods = r.classPods.byNode()
	plan := rollout.Next(cr, cluster)
	if err := r.classPods.need(ctx, cr.Name, plan.NeedsClassPods); err != nil {
		return plan, err
	}
	if err := r.writer.apply(ctx, plan.Steps); err != nil {
		return plan, err
	}
	for _, step := range plan.Steps {
		// These are the steps that make nodes reboot.
		if strings.HasPrefix(step.Kind(), "MachineConfig") {
			r.recorder.Eventf(cr, step.Object(), corev1.EventTypeNormal, step.Kind()+"Changed", step.Verb(), "%sd %s %s", step.Verb(), step.Kind(), step.Object().GetName())
		}
	}
	return plan, nil
}

// report writes the status, or says how much later it should be written.
func (r *reconciler) report(ctx context.Context, cr *v1beta1.CcRuntime, plan rollout.Plan, passErr error) (time.Duration, error) {
	now := time.Now()
	next := &v1beta1.CcRuntime{ObjectMeta: metav1.ObjectMeta{Name: cr.Name}, Status: status.Compute(cr, plan, passErr, now)}
	r.metrics.record(cr.Name, plan, next.Status.Conditions)
	if equality.Semantic.DeepEqual(cr.Status, next.Status) {
		return 0, nil
	}
	if wait := r.reported[cr.Name].Add(progressInterval).Sub(now); wait > 0 && onlyProgress(cr.Status, next.Status) {
		return wait, nil
	}
	// Replaced whole: a computed patch would leave out counts that are zero, and keep a foreign status's fields.
	patch, err := statusPatch(cr, next.Status)
	if err != nil {
		return 0, err
	}
	if err := r.client.Status().Patch(ctx, next, patch); err != nil {
		if client.IgnoreNotFound(err) == nil {
			return 0, nil
		}
		return 0, fmt.Errorf("cannot write the status: %w", err)
	}
	r.writer.expect(next, false)
	r.reported[cr.Name] = now
	r.announce(cr, next.Status)
	return 0, nil
}

// onlyProgress reports whether the same conditions hold, and the same thing stalls it, if any.
func onlyProgress(before, after v1beta1.CcRuntimeStatus) bool {
	return before.ObservedGeneration == after.ObservedGeneration &&
		slices.EqualFunc(before.Conditions, after.Conditions, func(a, b metav1.Condition) bool {
			return a.Type == b.Type && a.Status == b.Status && (a.Type != v1beta1.ConditionStalled || a.Reason == b.Reason)
		})
}

// announce makes an Event of each condition that comes to hold, or holds for a new cause.
func (r *reconciler) announce(cr *v1beta1.CcRuntime, next v1beta1.CcRuntimeStatus) {
	for _, condition := range next.Conditions {
		previous := meta.FindStatusCondition(cr.Status.Conditions, condition.Type)
		held := previous != nil && previous.Status == metav1.ConditionTrue
		if condition.Status != metav1.ConditionTrue || (held && (condition.Type == v1beta1.ConditionReconciling || previous.Reason == condition.Reason)) {
			continue
		}
		kind := corev1.EventTypeNormal
		if condition.Type == v1beta1.ConditionStalled {
			kind = corev1.EventTypeWarning
		}
		r.recorder.Eventf(cr, nil, kind, condition.Reason, condition.Type, "%s", status.Clip(condition.Message, maxEventNote))
		if condition.Type == v1beta1.ConditionReady && previous != nil {
			r.metrics.rolledOut(cr.Name, time.Since(previous.LastTransitionTime.Time))
		}
	}
}

func statusPatch(cr *v1beta1.CcRuntime, next v1beta1.CcRuntimeStatus) (client.Patch, error) {
	type operation[T any] struct {
		Op    string `json:"op"`
		Path  string `json:"path"`
		Value T      `json:"value"`
	}
	data, err := json.Marshal([]any{
		operation[types.UID]{"test", "/metadata/uid", cr.UID},
		operation[v1beta1.CcRuntimeStatus]{"add", "/status", next},
	})
	return client.RawPatch(types.JSONPatchType, data), err
}
