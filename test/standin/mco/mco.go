// Package mco stands in for OpenShift's Machine Config Operator: its render
// controller, its node controller and the daemon on each node. It follows the
// real pool rules and annotations, with the real delays made short.
package mco

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/test/standin/sim"
)

// The MCO's labels and annotations.
const (
	RoleLabel     = "machineconfiguration.openshift.io/role"
	CurrentConfig = "machineconfiguration.openshift.io/currentConfig"
	DesiredConfig = "machineconfiguration.openshift.io/desiredConfig"
	State         = "machineconfiguration.openshift.io/state"
	Reason        = "machineconfiguration.openshift.io/reason"
	// Release is on a rendered MachineConfig, and names the OpenShift release that it is for.
	Release = "machineconfiguration.openshift.io/release-image-version"
	// CurrentImage and DesiredImage are set on a node whose pool has a layered OS image.
	CurrentImage = "machineconfiguration.openshift.io/currentImage"
	DesiredImage = "machineconfiguration.openshift.io/desiredImage"
	// PoolLabel, followed by the pool's name, and BuiltInLabel are on the master and worker pools.
	PoolLabel    = "pools.operator.machineconfiguration.openshift.io/"
	BuiltInLabel = "machineconfiguration.openshift.io/mco-built-in"
	// NodeRole, followed by a role, is the node label that pools usually select on.
	NodeRole = "node-role.kubernetes.io/"
)

// The values of State.
const (
	Done     = "Done"
	Working  = "Working"
	Degraded = "Degraded"
)

// The pools that every cluster has.
const (
	Master = "master"
	Worker = "worker"
)

// What the real MCO lets a client get away with, to the cluster's harm.
const (
	TwoCustomPools   sim.Rule = "a node is in two custom pools"
	PoolDeletedEarly sim.Rule = "a pool was deleted under a node"
	ConfigRejected   sim.Rule = "a pool cannot be rendered"
	LayeredImageLost sim.Rule = "a node has lost its layered OS image"
	FileDrifts       sim.Rule = "the node itself will edit a file that the MCO owns"
	ActionFailed     sim.Rule = "an action of the node disruption policy failed"
)

// Machines are the nodes' hardware. Files maps host paths to all that the MCO owns there.
type Machines interface {
	// Provision gives a new node its first configuration.
	Provision(ctx context.Context, node string, files map[string][]byte) error
	// IsUp is false for a node that has no power, and so no daemon.
	IsUp(node string) bool
	// Reboot returns once the node is back with the new files.
	Reboot(ctx context.Context, node string, files map[string][]byte) error
	// Update writes the new files, and returns once the units have been restarted.
	Update(ctx context.Context, node string, files map[string][]byte, units []string) error
}

// Options sets the pace.
type Options struct {
	// RenderDelay and NodeDelay are how long the two controllers wait after an
	// event: 5 s each in the real MCO, and by default 150 ms and 50 ms here.
	RenderDelay, NodeDelay time.Duration
}

// MCO is the running stand-in.
type MCO struct {
	world           *sim.World
	machines        Machines
	options         Options
	renders, rounds sim.Queue

	// rendering is locked for the whole of a render, and guards rendersHeld.
	rendering   sync.Mutex
	rendersHeld bool

	mu           sync.Mutex
	daemons      map[string]*daemon
	reboots      map[string]int
	drainFaults  map[string]string
	renderErrors map[string]string
}

const everything = "cluster"

// Start makes the master and worker pools, and manages nodes until the world stops.
func Start(ctx context.Context, world *sim.World, machines Machines, o Options) (*MCO, error) {
	o.RenderDelay = cmp.Or(o.RenderDelay, 150*time.Millisecond)
	o.NodeDelay = cmp.Or(o.NodeDelay, 50*time.Millisecond)
	m := &MCO{
		world: world, machines: machines, options: o,
		daemons: map[string]*daemon{}, reboots: map[string]int{},
		drainFaults: map[string]string{}, renderErrors: map[string]string{},
	}
	m.renders = world.NewQueue(1, func(ctx context.Context, _ string) error { return m.renderPools(ctx) })
	m.rounds = world.NewQueue(1, func(ctx context.Context, _ string) error { return m.syncPools(ctx) })
	for _, role := range []string{Master, Worker} {
		base := NewConfig("00-"+role, role, map[string]string{"/etc/kubernetes/role": role})
		if err := errors.Join(world.Client.Create(ctx, base), world.Client.Create(ctx, NewPool(role))); err != nil {
			return nil, err
		}
	}
	return m, errors.Join(
		sim.Watch(world, &mcfgv1.MachineConfig{}, func(_, _ *mcfgv1.MachineConfig) { m.scheduleRender() }),
		sim.Watch(world, &mcfgv1.MachineConfigPool{}, m.poolChanged),
		sim.Watch(world, &corev1.Node{}, m.nodeChanged),
	)
}

// ServePolicies makes the cluster one of OpenShift 4.17 or later, which has a node disruption policy.
func (m *MCO) ServePolicies(ctx context.Context) error {
	queue := m.world.NewQueue(1, func(ctx context.Context, _ string) error {
		configuration, err := m.configuration(ctx)
		if configuration == nil || configuration.Status.ObservedGeneration == configuration.Generation {
			return err
		}
		status := encode(PolicyStatus(configuration))
		// The MCO's own entry for SSH keys is left out, and the API server takes no null for it.
		status = bytes.Replace(status, []byte(`"actions":null`), []byte(`"actions":[]`), 1)
		return m.world.Client.Status().Patch(ctx, configuration, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"status":%s}`, status)))
	})
	blank := fmt.Appendf(nil, `{"apiVersion":%q,"kind":"MachineConfiguration","metadata":{"name":%q},"spec":{"managementState":"Managed"}}`, operatorv1.GroupVersion, ConfigurationName)
	return errors.Join(
		m.world.Client.Patch(ctx, NewConfiguration(), client.RawPatch(types.ApplyPatchType, blank), client.FieldOwner("machine-config-operator")),
		sim.Watch(m.world, &operatorv1.MachineConfiguration{}, func(_, _ *operatorv1.MachineConfiguration) { queue.AddAfter(everything, 3*m.options.RenderDelay) }),
	)
}

// configuration is nil unless the cluster serves policies.
func (m *MCO) configuration(ctx context.Context) (*operatorv1.MachineConfiguration, error) {
	configuration := &operatorv1.MachineConfiguration{}
	if err := sim.Persist(ctx, func() error { return m.world.Client.Get(ctx, client.ObjectKey{Name: ConfigurationName}, configuration) }); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return configuration, nil
}

func (m *MCO) scheduleRender() { m.renders.AddAfter(everything, m.options.RenderDelay) }
func (m *MCO) scheduleRound()  { m.rounds.AddAfter(everything, m.options.NodeDelay) }

func (m *MCO) poolChanged(before, after *mcfgv1.MachineConfigPool) {
	if before != nil && (after == nil || after.UID != before.UID) {
		m.world.Go(func(ctx context.Context) { m.world.Check(m.collectRendered(ctx, before.UID)) })
	}
	if before == nil || after == nil || before.Generation != after.Generation || before.UID != after.UID {
		m.scheduleRender()
	}
	m.scheduleRound()
}

func (m *MCO) nodeChanged(before, after *corev1.Node) {
	if before != nil && (after == nil || after.UID != before.UID) {
		m.mu.Lock()
		if d := m.daemons[before.Name]; d != nil && d.uid == before.UID {
			d.stop()
			delete(m.daemons, before.Name)
		}
		m.mu.Unlock()
	}
	// A round would miss a second role that is soon taken back.
	if after != nil && (before == nil || !maps.Equal(before.Labels, after.Labels)) {
		var pools mcfgv1.MachineConfigPoolList
		m.world.Check(m.world.Cache.List(context.Background(), &pools))
		m.poolOf(after, pools.Items)
	}
	m.scheduleRound()
}

// Reboots counts the reboots that the MCO has begun, by node.
func (m *MCO) Reboots() map[string]int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.reboots)
}

// FailDrain makes a node's drains fail with a message. An empty one lets them pass again.
func (m *MCO) FailDrain(node, message string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.drainFaults[node] = message
	if d := m.daemons[node]; d != nil {
		d.poke()
	}
}

// HoldRendering stretches the render controller's delay until the returned function is called.
// It waits for a render that has begun, which could otherwise see the caller's next edit.
func (m *MCO) HoldRendering() (release func()) {
	m.setRendersHeld(true)
	return func() {
		m.setRendersHeld(false)
		m.scheduleRender()
	}
}

func (m *MCO) setRendersHeld(held bool) {
	m.rendering.Lock()
	defer m.rendering.Unlock()
	m.rendersHeld = held
}
