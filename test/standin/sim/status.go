package sim

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
)

// BadStatus is broken by a status that CheckStatus refuses.
const BadStatus Rule = "a status breaks the conventions"

// CheckStatus holds a CcRuntime's status, if it has one, to what the API server, kstatus and Flux expect.
func CheckStatus(cr *v1beta1.CcRuntime) error {
	if len(cr.Status.Conditions) == 0 {
		return nil
	}
	invalid := validation.ValidateConditions(cr.Status.Conditions, field.NewPath("conditions"))
	return errors.Join(invalid.ToAggregate(), checkConditions(cr), checkCounts(cr))
}

func checkConditions(cr *v1beta1.CcRuntime) error {
	var err error
	var states []string
	observed := cr.Status.ObservedGeneration
	for _, condition := range cr.Status.Conditions {
		holds := condition.Status == metav1.ConditionTrue
		isAttested := condition.Type == v1beta1.ConditionAttested
		isAside := isAttested || condition.Type == v1beta1.ConditionUpdateAvailable || condition.Type == v1beta1.ConditionPoolPaused
		if holds && !isAside {
			states = append(states, condition.Type)
		}
		mayBeFalse := isAttested || condition.Type == v1beta1.ConditionReady
		err = errors.Join(err,
			unless(holds || mayBeFalse, "%s is present but not True", condition.Type),
			unless(condition.Message != "", "%s has no message", condition.Type),
			unless(condition.ObservedGeneration == observed, "%s is of another generation", condition.Type))
	}
	return errors.Join(err,
		unless(len(states) == 1, "exactly one of Ready, Reconciling and Stalled must be True, not %v", states),
		unless(meta.FindStatusCondition(cr.Status.Conditions, v1beta1.ConditionReady) != nil, "Ready is absent"),
		unless(observed >= 1 && observed <= cr.Generation, "observedGeneration is %d", observed))
}

func checkCounts(cr *v1beta1.CcRuntime) error {
	nodes, total := cr.Status.InstallationStatus, cr.Status.TotalNodesCount
	completed, failed := nodes.Completed.CompletedNodesCount, nodes.Failed.FailedNodesCount
	sum := completed + failed + nodes.InProgress.InProgressNodesCount
	ready := meta.IsStatusConditionTrue(cr.Status.Conditions, v1beta1.ConditionReady)
	isScaledToZero := ready && meta.FindStatusCondition(cr.Status.Conditions, v1beta1.ConditionReady).Reason == v1beta1.ReasonScaledToZero
	return errors.Join(
		unless(sum == total || cr.DeletionTimestamp != nil, "the counts add up to %d of %d nodes", sum, total),
		unless(!ready || completed == total && (total == 0) == isScaledToZero, "Ready with %d of %d nodes", completed, total),
		checkList("completed", nodes.Completed.CompletedNodesList, completed),
		checkList("failed", nodes.Failed.FailedNodesList, failed))
}

// shortestCut is the fewest nodes to which a status cuts a list.
const shortestCut = 40

func checkList[T any](what string, list []T, count int) error {
	isCut := len(list) >= shortestCut && len(list) < count
	return unless(len(list) == count || isCut, "%d %s nodes are listed, and %d counted", len(list), what, count)
}

func unless(holds bool, format string, args ...any) error {
	if holds {
		return nil
	}
	return fmt.Errorf(format, args...)
}
