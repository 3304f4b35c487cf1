package supportbundle

import (
	"cmp"
	"context"
	"path"
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
)

const (
	pageSize = 500
	logLines = 5000
)

// Source is a cluster to gather from.
type Source struct {
	Client client.Client
	Pods   corev1client.PodsGetter
	// Namespace is the operator's, and Manager selects its pods there.
	Namespace string
	Manager   client.MatchingLabels
	// NodeLogs is the number of node pods whose logs are taken, failing ones first.
	NodeLogs int
}

// Gather adds the cluster's objects and logs. What it may not read becomes a gap.
func (b *Bundle) Gather(ctx context.Context, s Source) {
	here, ours := client.InNamespace(s.Namespace), client.HasLabels{v1beta1.LabelOwner}
	list := func(name string, into client.ObjectList, options ...client.ListOption) []runtime.Object {
		b.each(ctx, s.Client, name, into, func(object runtime.Object) { b.addObject(name, object) }, options...)
		return b.objects[name]
	}
	runtimes := list("cluster/ccruntimes.yaml", &v1beta1.CcRuntimeList{})
	list("cluster/events.yaml", &corev1.EventList{}, client.MatchingFields{"involvedObject.kind": v1beta1.Kind})
	list("cluster/node-events.yaml", &corev1.EventList{}, client.MatchingFields{"involvedObject.kind": "Node"})
	list("cluster/nodes.yaml", &corev1.NodeList{})
	classes := list("cluster/runtimeclasses.yaml", &nodev1.RuntimeClassList{})
	list("cluster/machineconfigpools.yaml", &mcfgv1.MachineConfigPoolList{})
	list("cluster/machineconfigs.yaml", &mcfgv1.MachineConfigList{}, ours)
	list("operator/namespace.yaml", &corev1.NamespaceList{}, client.MatchingFields{"metadata.name": s.Namespace})
	list("operator/deployments.yaml", &appsv1.DeploymentList{}, here, s.Manager)
	list("operator/daemonsets.yaml", &appsv1.DaemonSetList{}, here, ours)
	list("operator/configmaps.yaml", &corev1.ConfigMapList{}, here, ours)
	list("operator/leases.yaml", &coordinationv1.LeaseList{}, here)
	list("operator/events.yaml", &corev1.EventList{}, here)
	managers := list("operator/manager-pods.yaml", &corev1.PodList{}, here, s.Manager)
	nodePods := slices.Clone(list("operator/node-pods.yaml", &corev1.PodList{}, here, ours))
	b.gatherWorkloads(ctx, s, ourClasses(runtimes, classes))
	for _, object := range nodePods {
		if pod := object.(*corev1.Pod); pod.Labels[v1beta1.LabelTask] == nodepod.LogsTask && s.NodeLogs > 0 {
			b.addKataLog(ctx, s.Pods, pod)
		}
	}

	nodePods = slices.DeleteFunc(nodePods, func(object runtime.Object) bool {
		return object.(*corev1.Pod).Labels[v1beta1.LabelTask] == nodepod.LogsTask
	})
	slices.SortStableFunc(nodePods, func(a, b runtime.Object) int { return cmp.Compare(trouble(b.(*corev1.Pod)), trouble(a.(*corev1.Pod))) })
	for _, pod := range slices.Concat(managers, nodePods[:min(len(nodePods), s.NodeLogs)]) {
		b.addLogs(ctx, s.Pods, pod.(*corev1.Pod))
	}
}

// each visits the objects of a list, page by page. If it cannot, the file with this name becomes a gap.
func (b *Bundle) each(ctx context.Context, c client.Client, name string, empty client.ObjectList, visit func(runtime.Object), options ...client.ListOption) {
	for next, more := "", true; more; more = next != "" {
		page := empty.DeepCopyObject().(client.ObjectList)
		err := c.List(ctx, page, slices.Concat(options, []client.ListOption{client.Limit(pageSize), client.Continue(next)})...)
		if meta.IsNoMatchError(err) {
			return // Not every cluster has MachineConfigs.
		}
		if err == nil {
			err = meta.EachListItemWithAlloc(page, func(object runtime.Object) error {
				kind, err := c.GroupVersionKindFor(object)
				object.GetObjectKind().SetGroupVersionKind(kind)
				visit(object)
				return err
			})
		}
		if err != nil {
			b.gap(name, err)
			return
		}
		next = page.GetContinue()
	}
}

func containers(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
}

// trouble counts the signs that a pod's log is worth reading.
func trouble(pod *corev1.Pod) int {
	signs := 0
	if pod.Status.Phase != corev1.PodRunning {
		signs++
	}
	for _, container := range containers(pod) {
		for _, ended := range []*corev1.ContainerStateTerminated{container.State.Terminated, container.LastTerminationState.Terminated} {
			if ended != nil && ended.ExitCode != 0 {
				signs++
			}
		}
	}
	return signs
}

func (b *Bundle) addLogs(ctx context.Context, pods corev1client.PodsGetter, pod *corev1.Pod) {
	add := func(container, suffix string, previous bool) {
		options := &corev1.PodLogOptions{Container: container, Previous: previous, Timestamps: true, TailLines: new(int64(logLines))}
		log, err := pods.Pods(pod.Namespace).GetLogs(pod.Name, options).Do(ctx).Raw()
		b.AddText(path.Join("logs", pod.Spec.NodeName, pod.Name, container+suffix), string(log), err)
	}
	for _, container := range containers(pod) {
		switch {
		case container.State.Running != nil || container.State.Terminated != nil:
			add(container.Name, ".log", false)
			if container.State.Running != nil && container.LastTerminationState.Terminated != nil {
				add(container.Name, ".previous.log", true)
			}
		case container.LastTerminationState.Terminated != nil:
			add(container.Name, ".previous.log", true)
		}
	}
}

// addKataLog takes the output of a pod that the operator has run on a node whose canary failed.
func (b *Bundle) addKataLog(ctx context.Context, pods corev1client.PodsGetter, pod *corev1.Pod) {
	if pod.Status.Phase == corev1.PodPending {
		return
	}
	name := path.Join("logs", pod.Spec.NodeName, "kata.log")
	log, err := pods.Pods(pod.Namespace).GetLogs(pod.Name, &corev1.PodLogOptions{TailLines: new(int64(logLines))}).Do(ctx).Raw()
	if err != nil {
		b.gap(name, err)
		return
	}
	b.kataLogs[name] += string(log)
}
