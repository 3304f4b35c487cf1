package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/cluster"
	"github.com/ccruntime/ccruntime/test/controlplane"
	"github.com/ccruntime/ccruntime/test/standin/kubelet"
	"github.com/ccruntime/ccruntime/test/standin/sim"
)

var burstColumns = []string{"Time for one node", "Time for all", "Ratio"}

const (
	// workTime is how long each run of the installer, and each canary, takes on a node. Real ones take longer, with their pulls.
	workTime = 5 * time.Second
	// settledNodes are installed before any new one comes.
	settledNodes = 10
	burstTarget  = 2
)

// measureBurst times one new node, and then many, while the maintenance window is closed and one node may change at a time.
func measureBurst(ctx context.Context, size int) (row, error) {
	nodes := realisticNodes(settledNodes + 1 + size)
	for i := range nodes {
		nodes[i].Taints = []corev1.Taint{kubelet.StartupTaint}
	}
	c, stop, err := cluster.Launch(ctx, controlplane.Options{}, cluster.Options{Fleet: kubelet.Options{WorkTime: workTime}})
	if err != nil {
		return row{}, err
	}
	defer stop()
	t, err := startTrial(ctx, c)
	if err != nil {
		return row{}, err
	}
	defer t.manager.Kill()

	cr := newRuntime()
	cr.Spec.Config, cr.Spec.ExpectNodes, cr.Spec.StartupTaints = benchConfig(), true, []string{kubelet.StartupTaint.Key}
	inHalfADay := time.Now().UTC().Add(12 * time.Hour)
	cr.Spec.Rollout.Windows = []v1beta1.Window{{Schedule: fmt.Sprintf("0 %d * * *", inHalfADay.Hour()), Duration: "1h"}}
	served := make(chan struct{}, len(nodes))
	err = sim.Watch(c.World, &corev1.Node{}, func(before, after *corev1.Node) {
		if before != nil && after != nil && !servesPods(before) && servesPods(after) {
			served <- struct{}{}
		}
	})
	if err := errors.Join(err, c.Client.Create(ctx, cr)); err != nil {
		return row{}, err
	}

	var times []time.Duration
	for _, joining := range [][]kubelet.Node{nodes[:settledNodes], nodes[settledNodes : settledNodes+1], nodes[settledNodes+1:]} {
		took, err := t.timeToServe(ctx, joining, served)
		if err != nil {
			return row{}, err
		}
		times = append(times, took)
	}
	var r row
	one, all := times[1].Seconds(), times[2].Seconds()
	r.add("%.1f s", one)
	r.add("%.1f s", all)
	r.add("%.2f", all/one)
	r.atMost("the time for all, in times that for one,", all/one, burstTarget)
	_, err = t.finish()
	return r, err
}

func servesPods(node *corev1.Node) bool {
	return node.Labels[kubelet.ClassLabel+"kata-qemu"] == "true" && !slices.Contains(node.Spec.Taints, kubelet.StartupTaint)
}

// timeToServe runs from before the first node registers until the last takes pods. It then waits for the manager to come to rest.
func (t *trial) timeToServe(ctx context.Context, joining []kubelet.Node, served <-chan struct{}) (time.Duration, error) {
	began := time.Now()
	err := each(joining, func(node kubelet.Node) error {
		_, err := t.Fleet.Add(ctx, node)
		return err
	})
	if err != nil {
		return 0, err
	}
	for range joining {
		select {
		case <-served:
		case <-time.After(installLimit):
			return 0, errors.New("a new node was never served")
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
	took := time.Since(began)
	_, err = t.writesUntilRest(ctx)
	return took, err
}
