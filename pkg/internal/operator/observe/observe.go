// Package observe reads a snapshot of a cluster, from a cache or from the API server.
package observe

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/snapshot"
)

// The events that are read: a DaemonSet's that it may not create pods, and a
// kubelet's that it could not start one.
const (
	EventReasonField   = "reason"
	EventPodRefused    = "FailedCreate"
	EventSandboxFailed = "FailedCreatePodSandBox"
)

// missingHandler matches containerd's and CRI-O's words for an unknown handler.
var missingHandler = regexp.MustCompile(`(?:no runtime for \\?"|failed to find runtime handler )([a-z0-9-]+)`)

// Observer takes snapshots. It is not safe for concurrent use.
type Observer struct {
	snapshot.Operator
	// Reader may be a cache. Live reads the bodies of MachineConfigs, which are too large for one.
	Reader, Live client.Reader

	configs configMemo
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
func (o *Observer) Snapshot(ctx context.Context) (*snapshot.Cluster, error) {
	var (
		runtimes   v1beta1.CcRuntimeList
		nodes      corev1.NodeList
		classes    nodev1.RuntimeClassList
		daemonSets appsv1.DaemonSetList
		configMaps corev1.ConfigMapList
		pods       corev1.PodList
	)
	ours := client.InNamespace(o.Namespace)
	// A CLI may ask what an install would do before the CRD is there.
	if err := o.list(ctx, &runtimes); err != nil && !meta.IsNoMatchError(err) {
		return nil, err
	}
	if err := errors.Join(o.list(ctx, &nodes), o.list(ctx, &classes),
		o.list(ctx, &daemonSets, ours), o.list(ctx, &configMaps, ours), o.list(ctx, &pods, ours)); err != nil {
		return nil, err
	}
	cluster := &snapshot.Cluster{
		Operator: o.Operator, Now: time.Now(),
		CcRuntimes: byName(runtimes.Items), Nodes: byName(nodes.Items), RuntimeClasses: byName(classes.Items),
		DaemonSets: byName(daemonSets.Items), ConfigMaps: byName(configMaps.Items), Pods: pods.Items,
	}
	var accountErr, bindingErr error
	cluster.ArchivedAccount, accountErr = o.exists(ctx, client.ObjectKey{Namespace: o.Namespace, Name: snapshot.ArchivedAccountName}, &corev1.ServiceAccount{})
	cluster.PayloadBinding, bindingErr = o.exists(ctx, client.ObjectKey{Name: names.PayloadAccount}, &rbacv1.ClusterRoleBinding{})
	if err := errors.Join(accountErr, bindingErr, o.readEvents(ctx, cluster)); err != nil {
		return nil, err
	}
	if o.MachineConfigAPI {
		if err := o.readMachineConfigs(ctx, cluster); err != nil {
			return nil, err
		}
	}
	return cluster, nil
}

func (o *Observer) list(ctx context.Context, into client.ObjectList, options ...client.ListOption) error {
	if err := o.Reader.List(ctx, into, append(options, client.UnsafeDisableDeepCopy)...); err != nil {
		return fmt.Errorf("reading the %s: %w", strings.TrimPrefix(fmt.Sprintf("%T", into), "*"), err)
	}
	return nil
}

func (o *Observer) exists(ctx context.Context, key client.ObjectKey, into client.Object) (bool, error) {
	err := o.Reader.Get(ctx, key, into)
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	return err == nil, err
}

// byName sorts through an index, because the objects are large to swap.
func byName[T any, P interface {
	*T
	GetName() string
}](objects []T) []T {
	order := make([]P, len(objects))
	for i := range objects {
		order[i] = &objects[i]
	}
	slices.SortFunc(order, func(a, b P) int { return strings.Compare(a.GetName(), b.GetName()) })
	sorted := make([]T, len(objects))
	for i, object := range order {
		sorted[i] = *object
	}
	return sorted
}

func (o *Observer) readEvents(ctx context.Context, cluster *snapshot.Cluster) error {
	var refusals, failures corev1.EventList
	if err := errors.Join(
		o.list(ctx, &refusals, client.InNamespace(o.Namespace), client.MatchingFields{EventReasonField: EventPodRefused}),
		o.list(ctx, &failures, client.MatchingFields{EventReasonField: EventSandboxFailed}),
	); err != nil {
		return err
	}
	cluster.PodRefusals, cluster.SandboxFailures = map[string]string{}, map[string][]snapshot.SandboxFailure{}
	slices.SortFunc(refusals.Items, func(a, b corev1.Event) int { return strings.Compare(a.Name, b.Name) })
	for i := range refusals.Items {
		event := &refusals.Items[i]
		if slices.ContainsFunc(cluster.DaemonSets, func(set appsv1.DaemonSet) bool { return set.UID == event.InvolvedObject.UID }) {
			cluster.PodRefusals[event.InvolvedObject.Name] = event.Message
		}
	}
	for i := range failures.Items {
		event := &failures.Items[i]
		if match := missingHandler.FindStringSubmatch(event.Message); match != nil {
			node := event.Source.Host
			cluster.SandboxFailures[node] = append(cluster.SandboxFailures[node], snapshot.SandboxFailure{Handler: match[1], At: event.LastTimestamp.Time})
		}
	}
	return nil
}
