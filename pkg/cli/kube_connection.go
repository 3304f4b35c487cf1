package cli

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

// connection sees a cluster as the controller does, and only reads.
type connection struct {
	*observe.Observer
	client client.WithWatch
}

func (k *kubeFlags) connect(ctx context.Context) (*connection, error) {
	c, err := k.client()
	if err != nil {
		return nil, err
	}
	served, err := observe.ServesMachineConfigs(c.RESTMapper())
	if err != nil {
		return nil, fmt.Errorf("reaching the cluster: %w", err)
	}
	scheme := runtime.NewScheme()
	config, err := k.restConfig()
	if err = errors.Join(err, observe.AddStoredRuntimes(scheme)); err != nil {
		return nil, err
	}
	runtimes, err := client.New(config, client.Options{Scheme: scheme, Mapper: c.RESTMapper()})
	if err != nil {
		return nil, err
	}
	found := k.operator(ctx, c)
	operator := fleet.Operator{Namespace: found.namespace, InstallerImage: found.installerImage, MachineConfigAPI: served}
	return &connection{observe.NewLive(operator, c, runtimes), c}, nil
}

// next runs the planner. It reads all the cluster's pods only if the plan turns on them.
func (c *connection) next(ctx context.Context, cr *v1beta1.CcRuntime, cluster *fleet.Cluster) (rollout.Plan, error) {
	plan := rollout.Next(cr, cluster)
	if !plan.NeedsClassPods || cluster.ClassPods != nil {
		return plan, nil
	}
	var err error
	if cluster.ClassPods, err = observe.ClassPods(ctx, c.client); err != nil {
		return plan, err
	}
	return rollout.Next(cr, cluster), nil
}
