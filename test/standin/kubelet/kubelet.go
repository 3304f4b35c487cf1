// Package kubelet stands in for the nodes of a cluster, and starts the
// controllers that put pods on them. Containers are not run: the installer's are
// handed to a Host, and a custom payload's are played.
package kubelet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/test/standin/controllers"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
	"github.com/ccruntime/ccruntime/test/standin/sim"
)

// What a real node would suffer or refuse.
const (
	BadPod           sim.Rule = "a node pod cannot do its work"
	TwoCarriers      sim.Rule = "a DaemonSet changed a host that a MachineConfig holds"
	LabelOutlived    sim.Rule = "a handler went away from a node that was still labelled for it"
	LabelUnverified  sim.Rule = "a node was labelled for a class that it has not shown"
	HandlerPulledOut sim.Rule = "a handler went away under a pod that uses it"
)

// Options sets the pace.
type Options struct {
	// BootTime is how long a reboot keeps a node down; 100 ms by default.
	BootTime time.Duration
	// WorkTime is how long each run of the installer takes at least.
	WorkTime time.Duration
	// StatusLag is how long Node.status.runtimeHandlers trails the runtime: up
	// to 10 s on a real node, and by default 100 ms here.
	StatusLag time.Duration
}

// Fleet is all the nodes.
type Fleet struct {
	// Registry serves the images of pods and boots.
	Registry *Registry

	world   *sim.World
	options Options
	syncs   sim.Queue

	untriedAllowed atomic.Bool

	mu       sync.Mutex
	machines map[string]*Machine
}

const (
	queueWorkers    = 8
	operatingSystem = "linux"
)

// Start returns a fleet with no nodes, which runs until the world stops.
func Start(world *sim.World, o Options) (*Fleet, error) {
	o.BootTime = cmp.Or(o.BootTime, 100*time.Millisecond)
	o.StatusLag = cmp.Or(o.StatusLag, 100*time.Millisecond)
	f := &Fleet{Registry: NewRegistry(), world: world, options: o, machines: map[string]*Machine{}}
	f.syncs = world.NewQueue(queueWorkers, func(ctx context.Context, node string) error {
		if machine := f.Machine(node); machine != nil {
			return machine.syncPods(ctx)
		}
		return nil
	})
	return f, errors.Join(
		sim.Watch(world, &corev1.Pod{}, func(before, after *corev1.Pod) { f.syncs.Add(cmp.Or(after, before).Spec.NodeName) }),
		sim.Watch(world, &corev1.Node{}, f.checkLabels),
		controllers.Start(world),
	)
}

// Node describes a machine that joins the cluster.
type Node struct {
	Name   string
	Labels map[string]string
	Taints []corev1.Taint
	// Arch is amd64 by default, and Runtime cri-o://1.33.0.
	Arch, Runtime string
	// Images pads the Node's status, as the kubelet's list of images does.
	Images []corev1.ContainerImage
	// Host is by default a Model with KVM and no TEE.
	Host nodehost.Host
}

// Add boots a machine and registers its Node.
func (f *Fleet) Add(ctx context.Context, node Node) (*Machine, error) {
	node.Arch = cmp.Or(node.Arch, "amd64")
	node.Runtime = cmp.Or(node.Runtime, "cri-o://1.33.0")
	if node.Host == nil {
		node.Host = &nodehost.Model{}
	}
	machine := newMachine(f, node)
	if err := machine.boot(ctx); err != nil {
		return nil, err
	}
	f.mu.Lock()
	f.machines[node.Name] = machine
	f.mu.Unlock()

	labels := map[string]string{corev1.LabelHostname: node.Name, corev1.LabelArchStable: node.Arch, corev1.LabelOSStable: operatingSystem}
	maps.Copy(labels, node.Labels)
	return machine, f.world.Client.Create(ctx, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: node.Name, Labels: labels},
		Spec:       corev1.NodeSpec{Taints: node.Taints},
		Status:     machine.nodeStatus(),
	})
}

// Remove scraps a machine and deletes its Node.
func (f *Fleet) Remove(ctx context.Context, name string) error {
	machine := f.Machine(name)
	f.mu.Lock()
	delete(f.machines, name)
	f.mu.Unlock()
	machine.halt()
	return f.world.Client.Delete(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}})
}

// Close stops the hosts. Stop the world first.
func (f *Fleet) Close() {
	for _, machine := range f.Machines() {
		machine.Host.Halt()
	}
}

// Machine returns nil for an unknown name.
func (f *Fleet) Machine(name string) *Machine {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.machines[name]
}

// Machines lists the machines by name.
func (f *Fleet) Machines() []*Machine {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.SortedFunc(maps.Values(f.machines), func(a, b *Machine) int { return cmp.Compare(a.Name, b.Name) })
}

// Provision gives a new node the MCO's files, as its first boot would have.
func (f *Fleet) Provision(ctx context.Context, node string, files map[string][]byte) error {
	return f.withFiles(node, files, func(m *Machine) error { return m.runBootUnit(ctx) })
}

// IsUp reports whether a node has booted and has power.
func (f *Fleet) IsUp(node string) bool {
	machine := f.Machine(node)
	return machine != nil && machine.isUp()
}

// Reboot writes the MCO's files to a node, and reboots it.
func (f *Fleet) Reboot(ctx context.Context, node string, files map[string][]byte) error {
	return f.withFiles(node, files, func(m *Machine) error { return m.Reboot(ctx) })
}

// Update writes the MCO's files to a running node. Any of the units is played as the product's update unit.
func (f *Fleet) Update(ctx context.Context, node string, files map[string][]byte, units []string) error {
	return f.withFiles(node, files, func(m *Machine) error {
		if len(units) == 0 {
			return nil
		}
		return m.runUpdateUnit(ctx)
	})
}

func (f *Fleet) withFiles(node string, files map[string][]byte, then func(*Machine) error) error {
	machine := f.Machine(node)
	if machine == nil {
		return fmt.Errorf("%s was scrapped: %w", node, context.Canceled)
	}
	if err := machine.writeFiles(files); err != nil {
		return err
	}
	return then(machine)
}

func (f *Fleet) cachedNode(ctx context.Context, name string) (*corev1.Node, error) {
	node := &corev1.Node{}
	return node, f.world.Cache.Get(ctx, client.ObjectKey{Name: name}, node)
}
