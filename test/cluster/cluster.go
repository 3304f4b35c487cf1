// Package cluster puts stand-in nodes, and on OpenShift the stand-in MCO,
// behind a real API server.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	"golang.org/x/sync/errgroup"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/controlplane"
	"github.com/ccruntime/ccruntime/test/standin/kubelet"
	"github.com/ccruntime/ccruntime/test/standin/mco"
	"github.com/ccruntime/ccruntime/test/standin/sim"
)

// Options sets the stand-ins' pace. The zero value suits tests.
type Options struct {
	Fleet kubelet.Options
	MCO   mco.Options
}

// Cluster is a control plane with its stand-ins.
type Cluster struct {
	*controlplane.ControlPlane
	World *sim.World
	Fleet *kubelet.Fleet
	// MCO is nil unless the control plane is OpenShift's.
	MCO *mco.MCO
}

// Simulate starts the stand-ins, with no nodes.
func Simulate(ctx context.Context, plane *controlplane.ControlPlane, o Options) (*Cluster, error) {
	world, err := sim.Start(plane.Config, plane.Client)
	if err != nil {
		return nil, err
	}
	c := &Cluster{ControlPlane: plane, World: world}
	c.Fleet, err = kubelet.Start(world, o.Fleet)
	if err == nil && plane.OpenShift {
		c.MCO, err = mco.Start(ctx, world, c.Fleet, o.MCO)
	}
	if err != nil {
		world.Stop()
		return nil, err
	}
	return c, nil
}

// Launch starts a control plane of its own, applies deploy/, and returns once
// the nodes are at rest. It starts no manager.
func Launch(ctx context.Context, kind controlplane.Options, o Options, nodes ...kubelet.Node) (c *Cluster, stop func(), err error) {
	plane, err := controlplane.Start(ctx, kind)
	if err != nil {
		return nil, nil, err
	}
	if c, err = Simulate(ctx, plane, o); err != nil {
		plane.Stop()
		return nil, nil, err
	}
	stop = func() {
		c.StopStandIns()
		plane.Stop()
	}
	if err := errors.Join(plane.Deploy(ctx), c.Join(ctx, nodes...), c.AwaitMCO(ctx)); err != nil {
		stop()
		return nil, nil, err
	}
	return c, stop, nil
}

// StopStandIns leaves the control plane running.
func (c *Cluster) StopStandIns() {
	c.World.Stop()
	c.Fleet.Close()
}

// Node describes a node. Each label is key=value, or a bare role such as worker.
func Node(name string, labels ...string) kubelet.Node {
	node := kubelet.Node{Name: name, Labels: map[string]string{}}
	for _, label := range labels {
		key, value, isPair := strings.Cut(label, "=")
		if !isPair {
			key = mco.NodeRole + key
		}
		node.Labels[key] = value
	}
	return node
}

// Workers describes the nodes worker-0, worker-1 and so on.
func Workers(count int) []kubelet.Node {
	nodes := make([]kubelet.Node, count)
	for i := range nodes {
		nodes[i] = Node(fmt.Sprintf("worker-%d", i), mco.Worker)
	}
	return nodes
}

// Master describes a control-plane node that runs no workloads.
func Master(name string) kubelet.Node {
	node := Node(name, mco.Master, "control-plane")
	node.Taints = []corev1.Taint{{Key: mco.NodeRole + mco.Master, Effect: corev1.TaintEffectNoSchedule}}
	return node
}

// Join registers nodes, and does not wait for the MCO.
func (c *Cluster) Join(ctx context.Context, nodes ...kubelet.Node) error {
	var joins errgroup.Group
	joins.SetLimit(8)
	for _, node := range nodes {
		if !c.OpenShift && node.Runtime == "" {
			node.Runtime = "containerd://2.2.1"
		}
		joins.Go(func() error {
			_, err := c.Fleet.Add(ctx, node)
			return err
		})
	}
	return joins.Wait()
}

// AwaitMCO returns once the MCO, if there is one, has nothing to do.
func (c *Cluster) AwaitMCO(ctx context.Context) error {
	if c.MCO == nil {
		return nil
	}
	interval := 100*time.Millisecond + time.Duration(len(c.Fleet.Machines()))*time.Millisecond
	return wait.PollUntilContextCancel(ctx, interval, true, c.MCO.Idle)
}

// Wipe deletes what the stand-ins, the manager and a test may have made, so
// that the control plane can serve again. Stop all of them first.
func Wipe(ctx context.Context, plane *controlplane.ControlPlane) error {
	api := plane.Client
	var runtimes v1beta1.CcRuntimeList
	var namespaces corev1.NamespaceList
	err := errors.Join(api.List(ctx, &runtimes), api.List(ctx, &namespaces))
	for i := range runtimes.Items {
		err = errors.Join(err, api.Patch(ctx, &runtimes.Items[i], client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`))))
	}
	clusterWide := []client.Object{
		&v1beta1.CcRuntime{}, &corev1.Node{}, &nodev1.RuntimeClass{},
		&admissionv1.ValidatingAdmissionPolicyBinding{}, &admissionv1.ValidatingAdmissionPolicy{},
	}
	if plane.OpenShift {
		clusterWide = append(clusterWide, &mcfgv1.MachineConfigPool{}, &mcfgv1.MachineConfig{},
			&mcfgv1.KubeletConfig{}, &mcfgv1.ContainerRuntimeConfig{}, &operatorv1.MachineConfiguration{}, &configv1.Node{})
	}
	for _, kind := range clusterWide {
		err = errors.Join(err, api.DeleteAllOf(ctx, kind))
	}
	for _, namespace := range namespaces.Items {
		kinds := []client.Object{&appsv1.DaemonSet{}, &corev1.Pod{}, &corev1.Event{}}
		if namespace.Name != metav1.NamespaceSystem {
			kinds = append(kinds, &corev1.ConfigMap{}, &coordinationv1.Lease{})
		}
		for _, kind := range kinds {
			err = errors.Join(err, api.DeleteAllOf(ctx, kind, client.InNamespace(namespace.Name), client.GracePeriodSeconds(0)))
		}
	}
	binding := &rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: PayloadBinding}}
	return errors.Join(err, client.IgnoreNotFound(api.Delete(ctx, binding)))
}

// PayloadBinding is the ClusterRoleBinding that the manager makes for custom payloads.
const PayloadBinding = "ccruntime-payload"
