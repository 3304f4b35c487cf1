package kube

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/operator/observe"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

// Connection sees a cluster as the controller does, and only reads.
type Connection struct {
	*observe.Observer
	Client client.WithWatch
}

// Connect reaches the cluster, and finds its operator.
func (k *Flags) Connect(ctx context.Context) (*Connection, error) {
	c, err := k.Client()
	if err != nil {
		return nil, err
	}
	served, err := observe.ServesMachineConfigs(c.RESTMapper())
	if err != nil {
		return nil, fmt.Errorf("reaching the cluster: %w", err)
	}
	scheme := runtime.NewScheme()
	config, err := k.RESTConfig()
	if err = errors.Join(err, observe.AddStoredRuntimes(scheme)); err != nil {
		return nil, err
	}
	runtimes, err := client.New(config, client.Options{Scheme: scheme, Mapper: c.RESTMapper()})
	if err != nil {
		return nil, err
	}
	found := k.FindOperator(ctx, c)
	operator := fleet.Operator{Namespace: found.Namespace, InstallerImage: found.InstallerImage, MachineConfigAPI: served}
	return &Connection{observe.NewLive(operator, c, runtimes), c}, nil
}

// Planner is rollout.Next or rollout.Preview.
type Planner func(*v1beta1.CcRuntime, *fleet.Cluster) rollout.Plan

// Plan runs a planner. It reads all the cluster's pods only if the plan turns on them.
func (c *Connection) Plan(ctx context.Context, planner Planner, cr *v1beta1.CcRuntime, cluster *fleet.Cluster) (rollout.Plan, error) {
	plan := planner(cr, cluster)
	if !plan.NeedsClassPods || cluster.ClassPods != nil {
		return plan, nil
	}
	var err error
	cluster.ClassPods, err = observe.ClassPods(ctx, c.Client)
	if err != nil {
		return plan, err
	}
	return planner(cr, cluster), nil
}
