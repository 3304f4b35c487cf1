package controllers

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/test/standin/sim"
)

// startLifecycleController taints nodes that are cordoned or unreachable.
func startLifecycleController(world *sim.World) error {
	queue := world.NewQueue(queueWorkers, func(ctx context.Context, name string) error {
		node := &corev1.Node{}
		if err := world.Cache.Get(ctx, client.ObjectKey{Name: name}, node); err != nil {
			return err
		}
		taints := Taints(node)
		if sameTaints(taints, node.Spec.Taints) {
			return nil
		}
		tainted := node.DeepCopy()
		tainted.Spec.Taints = taints
		return world.Client.Update(ctx, tainted)
	})
	return sim.Watch(world, &corev1.Node{}, func(_, node *corev1.Node) {
		if node != nil {
			queue.Add(node.Name)
		}
	})
}

// Taints returns a node's taints, with those for being cordoned or unreachable brought up to date.
func Taints(node *corev1.Node) []corev1.Taint {
	taints := slices.DeleteFunc(slices.Clone(node.Spec.Taints), func(taint corev1.Taint) bool {
		return taint.Key == corev1.TaintNodeUnschedulable || taint.Key == corev1.TaintNodeUnreachable
	})
	if node.Spec.Unschedulable {
		taints = append(taints, corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
	}
	if slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Status == corev1.ConditionUnknown }) {
		taints = append(taints,
			corev1.Taint{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoSchedule},
			corev1.Taint{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoExecute})
	}
	return taints
}

func sameTaints(a, b []corev1.Taint) bool {
	return slices.EqualFunc(a, b, func(a, b corev1.Taint) bool { return a.MatchTaint(&b) && a.Value == b.Value })
}
