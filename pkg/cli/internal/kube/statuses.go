package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/operator/observe"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/tools/view"
)

// NoSuchCcRuntimeError says that the cluster has no CcRuntime of the name that the user gave.
type NoSuchCcRuntimeError struct {
	name   string
	others []string
}

func (e NoSuchCcRuntimeError) Error() string {
	return fmt.Sprintf("there is no CcRuntime %q; the cluster has %s", e.name, cmp.Or(strings.Join(e.others, ", "), "none"))
}

// Statuses describes the named CcRuntime, or all if the name is empty.
func (c *Connection) Statuses(ctx context.Context, name string) (view.Statuses, error) {
	statuses := view.Statuses{CcRuntimes: []view.Status{}}
	err := c.eachPlan(ctx, name, func(cr *v1beta1.CcRuntime, plan rollout.Plan) {
		statuses.CcRuntimes = append(statuses.CcRuntimes, view.NewStatus(cr, plan))
	})
	return statuses, err
}

// NodeStory tells what the named CcRuntime, or each if the name is empty, has on a node.
func (c *Connection) NodeStory(ctx context.Context, name, nodeName string) (view.NodeStory, error) {
	var nodes corev1.NodeList
	var ours, sandboxes, onNode corev1.EventList
	err := errors.Join(
		c.Client.List(ctx, &nodes, client.MatchingFields{metav1.ObjectNameField: nodeName}),
		c.Client.List(ctx, &ours, client.InNamespace(c.Namespace), client.MatchingFields{"type": corev1.EventTypeWarning}),
		c.Client.List(ctx, &sandboxes, client.MatchingFields{observe.EventReasonField: observe.EventSandboxFailed}),
		c.Client.List(ctx, &onNode, client.MatchingFields{"involvedObject.kind": "Node", "involvedObject.name": nodeName}))
	if err != nil {
		return view.NodeStory{}, err
	}
	if len(nodes.Items) == 0 {
		return view.NodeStory{}, fmt.Errorf("--node: the cluster has no node %q; `ccruntime status --all` lists those of each CcRuntime", nodeName)
	}
	node := &nodes.Items[0]
	story := view.NewNodeStory(node, slices.Concat(ours.Items, sandboxes.Items), onNode.Items)
	err = c.eachPlan(ctx, name, func(cr *v1beta1.CcRuntime, plan rollout.Plan) { story.Add(cr, plan, observe.Node(node)) })
	return story, err
}

// ViewerRole is the ClusterRole that lets people read the CcRuntimes, and all that `check` reads.
const ViewerRole = "ccruntime-viewer"

// lastReported stands in for the planner where the user may read the CcRuntimes, but not all that a plan needs.
func lastReported(cr *v1beta1.CcRuntime, _ *fleet.Cluster) rollout.Plan {
	plan := rollout.Plan{Frozen: true}
	plan.Warnings = append(slices.Clone(cr.Status.Warnings), "this is what the operator last reported; an admin also sees each node's handlers and what it waits for")
	return plan
}

func (c *Connection) eachPlan(ctx context.Context, name string, take func(*v1beta1.CcRuntime, rollout.Plan)) error {
	planner := rollout.Next
	cluster, err := c.Snapshot(ctx)
	if apierrors.IsForbidden(err) {
		var runtimes v1beta1.CcRuntimeList
		err = c.Client.List(ctx, &runtimes)
		cluster, planner = &fleet.Cluster{CcRuntimes: runtimes.Items}, lastReported
	}
	if err != nil {
		return err
	}
	var others []string
	for i := range cluster.CcRuntimes {
		cr := &cluster.CcRuntimes[i]
		if name != "" && cr.Name != name {
			others = append(others, cr.Name)
			continue
		}
		plan, err := c.Plan(ctx, planner, cr, cluster)
		if err != nil {
			return err
		}
		take(cr, plan)
	}
	if name != "" && len(others) == len(cluster.CcRuntimes) {
		return NoSuchCcRuntimeError{name, others}
	}
	return nil
}
