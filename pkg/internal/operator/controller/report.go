package controller

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/operator/observe"
	"github.com/ccruntime/ccruntime/pkg/internal/operator/status"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout"
)

const (
	// progressInterval spaces out status writes that only report progress.
	progressInterval = time.Second
	maxEventNote     = 1024
	eventSource      = "ccruntime"
)

// report writes the status, or says how much later it should be written.
func (r *reconciler) report(ctx context.Context, cr *v1beta1.CcRuntime, plan rollout.Plan, passErr error) (time.Duration, error) {
	now := time.Now()
	next := &observe.StoredRuntime{ObjectMeta: metav1.ObjectMeta{Name: cr.Name}, Status: status.Compute(cr, plan, passErr, now)}
	r.metrics.record(cr.Name, plan, next.Status)
	if equality.Semantic.DeepEqual(cr.Status, next.Status) {
		return 0, nil
	}
	if wait := r.memory[cr.Name].statusWritten.Add(progressInterval).Sub(now); wait > 0 && onlyProgress(cr.Status, next.Status) {
		return wait, nil
	}
	// Replaced whole: a computed patch would leave out counts that are zero, and keep a foreign status's fields.
	patch, err := statusPatch(cr, next.Status)
	if err != nil {
		return 0, err
	}
	// As metadata, so that the answer does not list every node.
	answer := &metav1.PartialObjectMetadata{ObjectMeta: next.ObjectMeta}
	answer.SetGroupVersionKind(v1beta1.GroupVersion.WithKind(v1beta1.Kind))
	if err := r.client.Status().Patch(ctx, answer, patch); err != nil {
		if client.IgnoreNotFound(err) == nil {
			return 0, nil
		}
		return 0, fmt.Errorf("cannot write the status: %w", err)
	}
	next.ObjectMeta = answer.ObjectMeta
	r.writer.lag.expect(next, false)
	r.memory[cr.Name].statusWritten = now
	r.announce(cr, next.Status)
	return 0, nil
}

// onlyProgress reports whether the same conditions hold, and the same thing stalls it, if any.
func onlyProgress(before, after v1beta1.CcRuntimeStatus) bool {
	return before.ObservedGeneration == after.ObservedGeneration &&
		slices.EqualFunc(notable(before), notable(after), func(a, b metav1.Condition) bool {
			stallsAnew := a.Type == v1beta1.ConditionStalled && a.Reason != b.Reason
			return a.Type == b.Type && a.Status == b.Status && !stallsAnew
		})
}

// notable leaves out the pause that paces a rollout, which comes and goes with each wave.
func notable(status v1beta1.CcRuntimeStatus) []metav1.Condition {
	return slices.DeleteFunc(slices.Clone(status.Conditions), func(c metav1.Condition) bool { return c.Reason == v1beta1.ReasonPacesRollout })
}

// announce makes an Event of each condition that comes to hold, or holds for a new cause, and of an attestation that begins to fail.
func (r *reconciler) announce(cr *v1beta1.CcRuntime, next v1beta1.CcRuntimeStatus) {
	for _, condition := range notable(next) {
		previous := meta.FindStatusCondition(cr.Status.Conditions, condition.Type)
		failsToAttest := condition.Type == v1beta1.ConditionAttested && condition.Status == metav1.ConditionFalse
		matters := condition.Status == metav1.ConditionTrue || failsToAttest
		if !matters || !isNews(previous, condition) {
			continue
		}
		kind := corev1.EventTypeNormal
		isUnexpectedPause := condition.Reason == v1beta1.ReasonPausedAgain || condition.Reason == v1beta1.ReasonHoldsClusterUpgrade
		if condition.Type == v1beta1.ConditionStalled || failsToAttest || isUnexpectedPause {
			kind = corev1.EventTypeWarning
		}
		r.recorder.Eventf(cr, nil, kind, condition.Reason, condition.Type, "%s", status.Clip(condition.Message, maxEventNote))
		if condition.Type == v1beta1.ConditionReady && previous != nil {
			r.metrics.rolledOut(cr.Name, time.Since(previous.LastTransitionTime.Time))
		}
	}
}

// isNews reports whether a condition has a new status or a new reason. Reconciling changes its reason too often to tell of.
func isNews(previous *metav1.Condition, condition metav1.Condition) bool {
	if previous == nil || previous.Status != condition.Status {
		return true
	}
	return condition.Type != v1beta1.ConditionReconciling && previous.Reason != condition.Reason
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
