package controllers

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/test/standin/sim"
)

// TemplateGeneration is the label that says from which of its DaemonSet's templates a pod was made.
const TemplateGeneration = "pod-template-generation"

const statusDelay = 500 * time.Millisecond

// daemonSetController works node by node. It also deletes the pods of deleted DaemonSets and nodes.
type daemonSetController struct {
	world           *sim.World
	nodes, statuses sim.Queue

	mu sync.Mutex
	// awaited holds, by node, the DaemonSets whose new pod the cache has yet to show.
	awaited map[string]map[types.UID]bool
}

func startDaemonSetController(world *sim.World) error {
	c := &daemonSetController{world: world, awaited: map[string]map[types.UID]bool{}}
	c.nodes = world.NewQueue(queueWorkers, c.syncNode)
	c.statuses = world.NewQueue(1, func(ctx context.Context, _ string) error { return c.syncStatuses(ctx) })
	return errors.Join(
		sim.Watch(world, &corev1.Node{}, c.nodeChanged),
		sim.Watch(world, &corev1.Pod{}, c.podChanged),
		sim.Watch(world, &appsv1.DaemonSet{}, c.daemonSetChanged),
	)
}

func (c *daemonSetController) nodeChanged(before, after *corev1.Node) {
	if before == nil || after == nil || !maps.Equal(before.Labels, after.Labels) || !sameTaints(before.Spec.Taints, after.Spec.Taints) {
		c.nodes.Add(cmp.Or(after, before).Name)
	}
}

func (c *daemonSetController) podChanged(before, after *corev1.Pod) {
	pod := cmp.Or(after, before)
	if before == nil {
		c.await(pod.Spec.NodeName, DaemonSetOf(pod), false)
	}
	if before == nil || after == nil {
		c.nodes.Add(pod.Spec.NodeName)
	}
	c.statuses.AddAfter("", statusDelay)
}

func (c *daemonSetController) daemonSetChanged(before, after *appsv1.DaemonSet) {
	if before != nil && after != nil && before.UID == after.UID && before.Generation == after.Generation {
		return
	}
	var nodes corev1.NodeList
	c.world.Check(c.world.Cache.List(context.Background(), &nodes))
	for i := range nodes.Items {
		c.nodes.Add(nodes.Items[i].Name)
	}
	c.statuses.AddAfter("", statusDelay)
}

func (c *daemonSetController) await(node string, daemonSet types.UID, awaited bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.awaited[node] == nil {
		c.awaited[node] = map[types.UID]bool{}
	}
	c.awaited[node][daemonSet] = awaited
}

// DaemonSetOf returns the UID of the DaemonSet that owns a pod. It is empty for any other pod.
func DaemonSetOf(pod *corev1.Pod) types.UID {
	if owner := metav1.GetControllerOf(pod); owner != nil && owner.Kind == "DaemonSet" {
		return owner.UID
	}
	return ""
}

func (c *daemonSetController) syncNode(ctx context.Context, name string) error {
	// Read before the pods, or a pod could slip between the two.
	served := map[types.UID]bool{}
	c.mu.Lock()
	maps.Copy(served, c.awaited[name])
	c.mu.Unlock()

	var daemonSets appsv1.DaemonSetList
	pods, err := c.world.PodsOn(ctx, name)
	if err = errors.Join(err, c.world.Cache.List(ctx, &daemonSets)); err != nil {
		return err
	}
	node := &corev1.Node{}
	if gone := c.world.Cache.Get(ctx, client.ObjectKey{Name: name}, node) != nil; gone {
		for i := range pods {
			err = errors.Join(err, c.deletePod(ctx, &pods[i], client.GracePeriodSeconds(0)))
		}
		return err
	}
	for i := range pods {
		owner := DaemonSetOf(&pods[i])
		served[owner] = true
		wanted := slices.ContainsFunc(daemonSets.Items, func(ds appsv1.DaemonSet) bool { return ds.UID == owner && ShouldKeep(&ds, &pods[i], node) })
		if owner != "" && !wanted && pods[i].DeletionTimestamp == nil {
			err = errors.Join(err, c.deletePod(ctx, &pods[i]))
		}
	}
	for i := range daemonSets.Items {
		if ds := &daemonSets.Items[i]; !served[ds.UID] && ds.DeletionTimestamp == nil && ShouldRun(ds, node) {
			err = errors.Join(err, c.createPod(ctx, ds, name))
		}
	}
	return err
}

func (c *daemonSetController) deletePod(ctx context.Context, pod *corev1.Pod, options ...client.DeleteOption) error {
	return client.IgnoreNotFound(c.world.Client.Delete(ctx, pod.DeepCopy(), options...))
}

// ShouldRun reports whether a DaemonSet creates a pod on a node that has none.
func ShouldRun(ds *appsv1.DaemonSet, node *corev1.Node) bool {
	return fits(ds, node, corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute)
}

// ShouldKeep reports whether a DaemonSet leaves its pod on a node.
// A rolling update replaces all pods at once, which is the worst that it can do.
func ShouldKeep(ds *appsv1.DaemonSet, pod *corev1.Pod, node *corev1.Node) bool {
	outdated := pod.Labels[TemplateGeneration] != ds.Annotations[appsv1.DeprecatedTemplateGeneration]
	if outdated && ds.Spec.UpdateStrategy.Type != appsv1.OnDeleteDaemonSetStrategyType {
		return false
	}
	return fits(ds, node, corev1.TaintEffectNoExecute)
}

func fits(ds *appsv1.DaemonSet, node *corev1.Node, effects ...corev1.TaintEffect) bool {
	pod := &corev1.Pod{Spec: ds.Spec.Template.Spec}
	if selected, err := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node); err != nil || !selected {
		return false
	}
	_, repelled := scheduling.FindMatchingUntoleratedTaint(klog.Background(), node.Spec.Taints, tolerations(ds),
		func(taint *corev1.Taint) bool { return slices.Contains(effects, taint.Effect) }, false)
	return !repelled
}

// tolerations adds those that every DaemonSet's pods get.
func tolerations(ds *appsv1.DaemonSet) []corev1.Toleration {
	return append(slices.Clone(ds.Spec.Template.Spec.Tolerations),
		corev1.Toleration{Key: corev1.TaintNodeNotReady, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute},
		corev1.Toleration{Key: corev1.TaintNodeUnreachable, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute},
		corev1.Toleration{Key: corev1.TaintNodeUnschedulable, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule},
		corev1.Toleration{Key: corev1.TaintNodeDiskPressure, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule},
		corev1.Toleration{Key: corev1.TaintNodeMemoryPressure, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule},
	)
}

func (c *daemonSetController) createPod(ctx context.Context, ds *appsv1.DaemonSet, node string) error {
	template := ds.Spec.Template.DeepCopy()
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Namespace, pod.GenerateName = ds.Namespace, ds.Name+"-"
	pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(ds, appsv1.SchemeGroupVersion.WithKind("DaemonSet"))}
	pod.Labels[TemplateGeneration] = ds.Annotations[appsv1.DeprecatedTemplateGeneration]
	pod.Spec.NodeName, pod.Spec.Tolerations = node, tolerations(ds)

	c.await(node, ds.UID, true)
	err := c.world.Client.Create(ctx, pod)
	if err != nil {
		c.await(node, ds.UID, false)
	}
	if apierrors.IsForbidden(err) && strings.Contains(err.Error(), "PodSecurity") {
		c.world.Violate(PodRefused, "DaemonSet %s violates its namespace's Pod Security level", ds.Name)
	}
	return err
}

func (c *daemonSetController) syncStatuses(ctx context.Context) error {
	var daemonSets appsv1.DaemonSetList
	var pods corev1.PodList
	err := errors.Join(c.world.Cache.List(ctx, &daemonSets), c.world.Cache.List(ctx, &pods))
	scheduled, ready := map[types.UID]int32{}, map[types.UID]int32{}
	for i := range pods.Items {
		owner := DaemonSetOf(&pods.Items[i])
		scheduled[owner]++
		if pods.Items[i].Status.Phase == corev1.PodRunning {
			ready[owner]++
		}
	}
	for _, ds := range daemonSets.Items {
		if old := ds.Status; old.ObservedGeneration == ds.Generation && old.CurrentNumberScheduled == scheduled[ds.UID] && old.NumberReady == ready[ds.UID] {
			continue
		}
		updated := ds.DeepCopy()
		updated.Status = appsv1.DaemonSetStatus{
			ObservedGeneration: ds.Generation, DesiredNumberScheduled: scheduled[ds.UID], CurrentNumberScheduled: scheduled[ds.UID],
			NumberReady: ready[ds.UID], NumberAvailable: ready[ds.UID],
		}
		err = errors.Join(err, client.IgnoreNotFound(c.world.Client.Status().Update(ctx, updated)))
	}
	return err
}
