package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/cluster"
	"github.com/ccruntime/ccruntime/test/controlplane"
	"github.com/ccruntime/ccruntime/test/standin/kubelet"
	"github.com/ccruntime/ccruntime/test/standin/sim"
)

const (
	// lull is how long the manager must be silent to count as at rest.
	lull         = 5 * time.Second
	installLimit = time.Hour
)

// trial is one manager on one fleet.
type trial struct {
	*cluster.Cluster
	manager *controlplane.Process
	mark    controlplane.Mark
	// peakMemory gives its figure once the manager has exited.
	peakMemory <-chan float64
	// ready gives the first Ready CcRuntime, and when it was seen.
	ready chan sighting
}

type sighting struct {
	cr   *v1beta1.CcRuntime
	time time.Time
}

func startTrial(ctx context.Context, c *cluster.Cluster) (*trial, error) {
	t := &trial{Cluster: c, ready: make(chan sighting, 1)}
	err := sim.Watch(c.World, &v1beta1.CcRuntime{}, func(_, cr *v1beta1.CcRuntime) {
		if cr != nil && meta.IsStatusConditionTrue(cr.Status.Conditions, v1beta1.ConditionReady) && len(t.ready) == 0 {
			t.ready <- sighting{cr, time.Now()}
		}
	})
	if err != nil {
		return nil, err
	}
	t.manager, err = c.StartManager(ctx, controlplane.ManagerOptions{InstallerImage: "registry.example/ccruntime:bench", Args: []string{"--leader-elect"}})
	if err != nil {
		return nil, err
	}
	t.peakMemory = watchMemory(t.manager)
	return t, nil
}

func newRuntime() *v1beta1.CcRuntime {
	return &v1beta1.CcRuntime{ObjectMeta: metav1.ObjectMeta{Name: "bench"}}
}

func (t *trial) awaitReady(ctx context.Context) (sighting, error) {
	select {
	case seen := <-t.ready:
		if done, all := seen.cr.Status.InstallationStatus.Completed.CompletedNodesCount, len(t.Fleet.Machines()); done != all {
			return seen, fmt.Errorf("the CcRuntime is Ready with %d of %d nodes", done, all)
		}
		return seen, nil
	case <-time.After(installLimit):
		return sighting{}, errors.New("the CcRuntime never became Ready")
	case <-ctx.Done():
		return sighting{}, ctx.Err()
	}
}

// writesUntilRest counts the manager's write requests, leases aside, since the last call.
func (t *trial) writesUntilRest(ctx context.Context) (total int, err error) {
	for {
		if err := sim.Sleep(ctx, lull); err != nil {
			return 0, err
		}
		var requests []controlplane.Request
		if requests, t.mark, err = t.Requests(t.mark); err != nil {
			return 0, err
		}
		writes := len(controlplane.Writes(requests))
		if writes == 0 {
			return total, nil
		}
		total += writes
	}
}

func (t *trial) patchNode(ctx context.Context, name, patch string) error {
	return t.Client.Patch(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}, client.RawPatch(types.MergePatchType, []byte(patch)))
}

// writesForUnrelatedChanges gives each node an annotation and a heartbeat.
func (t *trial) writesForUnrelatedChanges(ctx context.Context) (int, error) {
	err := each(t.Fleet.Machines(), func(machine *kubelet.Machine) error {
		return errors.Join(t.patchNode(ctx, machine.Name, `{"metadata":{"annotations":{"example.com/unrelated":"1"}}}`), machine.Heartbeat(ctx))
	})
	if err != nil {
		return 0, err
	}
	return t.writesUntilRest(ctx)
}

func each[T any](items []T, do func(T) error) error {
	var group errgroup.Group
	group.SetLimit(4)
	for _, item := range items {
		group.Go(func() error { return do(item) })
	}
	return group.Wait()
}

// finish stops the manager, and returns its peak anonymous memory in MiB.
func (t *trial) finish() (float64, error) {
	err := t.manager.Stop()
	peak := <-t.peakMemory
	if peak == 0 {
		err = errors.Join(err, errors.New("cannot read the manager's memory from /proc: the benchmark needs Linux"))
	}
	for _, violation := range t.World.Violations() {
		err = errors.Join(err, errors.New(violation.String()))
	}
	return peak, err
}
