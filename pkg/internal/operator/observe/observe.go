// Package observe reads a snapshot of a cluster, from a cache or from the API server.
package observe

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

// Observer takes snapshots. It is not safe for concurrent use.
type Observer struct {
	fleet.Operator
	// Reader may be a cache. Live reads what is too large for one, or seldom needed.
	Reader, Live client.Reader
	// Runtimes reads StoredRuntimes.
	Runtimes client.Reader
	// Nodes and Pods list the cluster's nodes and the pods in the operator's namespace, in any order.
	Nodes func(context.Context) ([]*fleet.Node, error)
	Pods  func(context.Context) ([]*fleet.Pod, error)
	// Unserved are the kinds not to ask the Reader for. A cache would look for them on the API server each time.
	Unserved []OptionalKind

	configs        configMemo
	featureRules   polled[featureRules]
	socketBalancer polled[string]
	neighbours     polled[fleet.Neighbours]
	failingPods    map[corev1.ObjectReference]failingPod
	// handedOver are the CcRuntimes for which nothing was left of the archived operator.
	handedOver []types.UID
}

// ServesMachineConfigs reports whether the cluster has the MCO's API.
func ServesMachineConfigs(mapper meta.RESTMapper) (bool, error) {
	_, err := mapper.RESTMapping(mcfgv1.GroupVersion.WithKind("MachineConfig").GroupKind(), mcfgv1.GroupVersion.Version)
	if meta.IsNoMatchError(err) {
		return false, nil
	}
	return err == nil, err
}

// Snapshot reads everything but the ClassPods.
func (o *Observer) Snapshot(ctx context.Context) (*fleet.Cluster, error) {
	var (
		classes    nodev1.RuntimeClassList
		daemonSets appsv1.DaemonSetList
		configMaps corev1.ConfigMapList
	)
	ours := client.InNamespace(o.Namespace)
	nodes, nodesErr := o.Nodes(ctx)
	pods, podsErr := o.Pods(ctx)
	if err := errors.Join(nodesErr, podsErr, o.list(ctx, &classes), o.list(ctx, &daemonSets, ours), o.list(ctx, &configMaps, ours)); err != nil {
		return nil, err
	}
	slices.SortFunc(nodes, func(a, b *fleet.Node) int { return strings.Compare(a.Name, b.Name) })
	cluster := &fleet.Cluster{
		Operator: o.Operator, Now: time.Now(),
		Nodes: nodes, RuntimeClasses: byName(classes.Items),
		DaemonSets: byName(daemonSets.Items), ConfigMaps: byName(configMaps.Items), Pods: pods,
	}
	if err := errors.Join(o.readPayloadBinding(ctx, cluster), o.readRuntimes(ctx, cluster), o.readArchived(ctx, cluster),
		o.readEvents(ctx, cluster), o.readFeatureRules(ctx, cluster), o.readAdmissionPolicies(ctx, cluster), o.readCilium(ctx, cluster)); err != nil {
		return nil, err
	}
	if o.MachineConfigAPI {
		if err := errors.Join(o.readMachineConfigs(ctx, cluster), o.readMCOSettings(ctx, cluster), o.readNeighbours(ctx, cluster)); err != nil {
			return nil, err
		}
	}
	return cluster, nil
}

func (o *Observer) list(ctx context.Context, into client.ObjectList, options ...client.ListOption) error {
	return list(ctx, o.Reader, into, options...)
}

func list(ctx context.Context, reader client.Reader, into client.ObjectList, options ...client.ListOption) error {
	if err := reader.List(ctx, into, append(options, client.UnsafeDisableDeepCopy)...); err != nil {
		return fmt.Errorf("reading the %s: %w", strings.TrimPrefix(fmt.Sprintf("%T", into), "*"), err)
	}
	return meta.EachListItem(into, func(item runtime.Object) error {
		Trim(item.(metav1.Object))
		return nil
	})
}

func (o *Observer) readPayloadBinding(ctx context.Context, cluster *fleet.Cluster) error {
	var binding rbacv1.ClusterRoleBinding
	err := o.Reader.Get(ctx, client.ObjectKey{Name: names.PayloadAccount}, &binding)
	if err == nil {
		cluster.PayloadBinding = &binding
	}
	return client.IgnoreNotFound(err)
}

func byName[T any, P fleet.Pointer[T]](objects []T) []T {
	slices.SortFunc(objects, func(a, b T) int { return strings.Compare(P(&a).GetName(), P(&b).GetName()) })
	return objects
}

func (o *Observer) readEvents(ctx context.Context, cluster *fleet.Cluster) error {
	var ours, others corev1.EventList
	err := errors.Join(o.list(ctx, &ours, client.InNamespace(o.Namespace)), o.list(ctx, &others, client.MatchingFields{EventReasonField: EventSandboxFailed}))
	addEvents(cluster, ours.Items, others.Items)
	cluster.SandboxFailures = o.sandboxFailures(ctx, others.Items)
	return err
}
