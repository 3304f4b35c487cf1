package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/cluster"
	"github.com/ccruntime/ccruntime/test/controlplane"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
	"github.com/ccruntime/ccruntime/test/standin/sim"
)

var customColumns = []string{"Writes during the install", "Status complete after the last node", "Writes for unrelated changes", memoryColumn}

const reportInterval = time.Second / 20

// measureCustom has the nodes report a custom payload done by label, 20 a second.
func measureCustom(ctx context.Context, size int) (row, error) {
	c, stop, err := cluster.Launch(ctx, controlplane.Options{}, cluster.Options{}, cluster.Workers(size)...)
	if err != nil {
		return row{}, err
	}
	defer stop()
	var reports []func()
	for _, machine := range c.Fleet.Machines() {
		reports = append(reports, machine.Hold(nodehost.Install))
	}
	t, err := startTrial(ctx, c)
	if err != nil {
		return row{}, err
	}
	defer t.manager.Kill()
	delay, err := t.installCustom(ctx, reports)
	if err != nil {
		return row{}, err
	}
	writes, writesErr := t.writesUntilRest(ctx)
	unrelated, unrelatedErr := t.writesForUnrelatedChanges(ctx)
	memory, err := t.finish()

	var r row
	r.add("%d", writes)
	r.add("%.2f s", delay.Seconds())
	r.add("%d", unrelated)
	r.addMemory(memory, size)
	r.atMost("the number of writes", float64(writes), map[bool]float64{true: 25, false: 100}[size <= 100])
	r.atMost("the status's delay in seconds", delay.Seconds(), 2)
	r.atMost("the number of writes for unrelated changes", float64(unrelated), 0)
	return r, errors.Join(writesErr, unrelatedErr, err)
}

// installCustom returns how long after the last node's label the status was complete.
func (t *trial) installCustom(ctx context.Context, reports []func()) (time.Duration, error) {
	const doneLabel = "confidentialcontainers.org/enclave-cc"
	labelled := make(chan time.Time, len(reports))
	cr := newRuntime()
	cr.Spec.RuntimeName = v1beta1.RuntimeEnclaveCC
	cr.Spec.Config = v1beta1.InstallConfig{
		PayloadImage: "registry.example/enclave-cc:bench", RuntimeClasses: []v1beta1.RuntimeClass{{Name: "enclave-cc"}},
		InstallCmd: []string{"/deploy", "install"}, UninstallCmd: []string{"/deploy", "cleanup"},
	}
	err := sim.Watch(t.World, &corev1.Node{}, func(before, after *corev1.Node) {
		if before != nil && after != nil && before.Labels[doneLabel] != after.Labels[doneLabel] {
			labelled <- time.Now()
		}
	})
	if err = errors.Join(err, t.Client.Create(ctx, cr)); err != nil {
		return 0, err
	}
	for _, machine := range t.Fleet.Machines() {
		if err := wait.PollUntilContextTimeout(ctx, reportInterval, installLimit, true, func(context.Context) (bool, error) {
			return machine.Count(nodehost.Install) > 0, nil
		}); err != nil {
			return 0, fmt.Errorf("waiting for the payload's pod on %s: %w", machine.Name, err)
		}
	}
	pace := time.NewTicker(reportInterval)
	defer pace.Stop()
	for _, report := range reports {
		<-pace.C
		report()
	}
	ready, err := t.awaitReady(ctx)
	if err != nil {
		return 0, err
	}
	var last time.Time
	for range reports {
		last = <-labelled
	}
	return ready.time.Sub(last), nil
}
