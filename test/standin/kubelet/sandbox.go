package kubelet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/component-helpers/resource"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/test/standin/controllers"
	"github.com/ccruntime/ccruntime/test/standin/sim"
)

// Network is the state of a node's pod network. Pods on the host's network do not need it.
type Network int

// The states.
const (
	NetworkUp Network = iota
	// NetworkMissing is a node with no CNI configuration yet. It is NotReady, and tries no sandbox.
	NetworkMissing
	// NetworkFailing is a CNI plugin that fails for each sandbox.
	NetworkFailing
)

// NetworkFailure is what a failing CNI plugin says.
const NetworkFailure = "failed to allocate for range 0: no IP addresses available in range set"

const (
	noCNIConfig = "container runtime network not ready: NetworkReady=false reason:NetworkPluginNotReady " +
		"message:Network plugin returns error: cni plugin not initialized"
	podIP = "192.0.2.1"
	// A full node has room for the installer, and none for a VM.
	memoryBytes, leftWhenFull = 16 << 30, 64 << 20
)

// SetNetwork changes the state of the pod network.
func (m *Machine) SetNetwork(ctx context.Context, state Network) error {
	m.with(func() { m.network = state })
	return m.Heartbeat(ctx)
}

// SetFull makes the kubelet reject each new pod that needs more than 64 MiB, its class's overhead included.
func (m *Machine) SetFull(full bool) { m.with(func() { m.full = full }) }

// AddForeignHandler gives the runtime a handler that the installer did not put there.
func (m *Machine) AddForeignHandler(name string) {
	m.with(func() { m.foreign = append(m.foreign, name) })
}

// admit returns the kubelet's reason and message if it rejects the pod. It
// checks the node selector also of a pod that names its node.
func (w *podWorker) admit(ctx context.Context) (reason, message string, err error) {
	var full bool
	w.machine.with(func() { full = w.machine.full })
	if requests := resource.PodRequests(w.pod, resource.PodResourcesOptions{}); full && requests.Memory().Value() > leftWhenFull {
		const format = "Node didn't have enough resource: memory, requested: %d, used: %d, capacity: %d"
		return "OutOfmemory", fmt.Sprintf(format, requests.Memory().Value(), int64(memoryBytes-leftWhenFull), int64(memoryBytes)), nil
	}
	// The DaemonSet controller has checked its own pods.
	if controllers.DaemonSetOf(w.pod) != "" {
		return "", "", nil
	}
	node := &corev1.Node{}
	if err := w.get(ctx, w.machine.Name, node); err != nil {
		return "", "", err
	}
	// As in the kubelet, a selector that cannot be parsed matches nothing.
	if matches, _ := nodeaffinity.GetRequiredNodeAffinity(w.pod).Match(node); !matches {
		return "NodeAffinity", "Predicate NodeAffinity failed: node(s) didn't match Pod's node affinity/selector", nil
	}
	return "", "", nil
}

func (w *podWorker) reject(ctx context.Context, reason, message string) error {
	if reason != "NodeAffinity" {
		handler, _ := w.handler(ctx) // A class that is gone has no handler to note.
		w.machine.noteTried(handler)
	}
	w.pod.Status = corev1.PodStatus{Phase: corev1.PodFailed, Reason: reason, Message: "Pod was rejected: " + message}
	return errors.Join(w.warn(ctx, reason, message), w.patchStatus(ctx))
}

func (w *podWorker) get(ctx context.Context, name string, object client.Object) error {
	return sim.Persist(ctx, func() error {
		return w.machine.fleet.world.Client.Get(ctx, client.ObjectKey{Name: name}, object)
	})
}

// handler is that of the pod's RuntimeClass, and empty if it has none.
func (w *podWorker) handler(ctx context.Context) (string, error) {
	name := w.pod.Spec.RuntimeClassName
	if name == nil {
		return "", nil
	}
	class := &nodev1.RuntimeClass{}
	if w.machine.fleet.world.Cache.Get(ctx, client.ObjectKey{Name: *name}, class) == nil {
		return class.Handler, nil
	}
	err := w.get(ctx, *name, class)
	return class.Handler, err
}

// createSandbox tries until the pod has a sandbox. Each failure is an Event, and leaves the pod's status as it is.
func (w *podWorker) createSandbox(ctx context.Context) error {
	for backOff := firstBackOff; ; backOff = min(2*backOff, longestBackOff) {
		reason, message := w.trySandbox(ctx)
		if err := ctx.Err(); err != nil {
			return err
		}
		if reason == "" {
			w.hasSandbox, w.pod.Status.PodIP = true, podIP
			return nil
		}
		if err := errors.Join(w.warn(ctx, reason, message), sim.Sleep(ctx, backOff)); err != nil {
			return err
		}
	}
}

// trySandbox returns the reason and message of the Event for a failure.
func (w *podWorker) trySandbox(ctx context.Context) (reason, message string) {
	const failed, prefix = "FailedCreatePodSandBox", "Failed to create pod sandbox: "
	m, network := w.machine, NetworkUp
	if !w.pod.Spec.HostNetwork {
		m.with(func() { network = m.network })
	}
	handler, err := w.handler(ctx)
	switch {
	case network == NetworkMissing:
		m.noteTried(handler)
		return "NetworkNotReady", "network is not ready: " + noCNIConfig
	case err != nil:
		return failed, prefix + err.Error()
	}
	if handler != "" {
		if _, err := m.begin(ctx, Sandbox); err != nil {
			return failed, prefix + err.Error()
		}
	}
	if cause := w.runtimeError(handler, network); cause != "" {
		return failed, prefix + "rpc error: code = Unknown desc = " + cause
	}
	m.noteTried(handler)
	return "", ""
}

// runtimeError follows CRI-O and containerd: each looks up the handler, sets up the network, and then starts the shim.
func (w *podWorker) runtimeError(handler string, network Network) string {
	m := w.machine
	isCRIO := strings.HasPrefix(m.Runtime, "cri-o")
	switch offered := handler == "" || m.offers(handler); {
	case !offered && isCRIO:
		return fmt.Sprintf("failed to find runtime handler %s from runtime list", handler)
	case !offered:
		return fmt.Sprintf("failed to get sandbox runtime: no runtime for %q is configured", handler)
	case network == NetworkFailing:
		m.noteTried(handler)
		plugin := `plugin type="bridge" failed (add): ` + NetworkFailure
		if isCRIO {
			return fmt.Sprintf("failed to create pod network sandbox k8s_%s_%s_%s_0: %s", w.pod.Name, w.pod.Namespace, w.pod.UID, plugin)
		}
		return fmt.Sprintf("failed to setup network for sandbox %q: %s", w.pod.UID, plugin)
	case handler == "":
		return ""
	}
	return m.Host.ShimError(handler)
}

func (m *Machine) offers(handler string) (offered bool) {
	m.with(func() { offered = slices.Contains(m.foreign, handler) || slices.Contains(m.foreign, everyClass) })
	return offered || slices.Contains(m.Host.Handlers(), handler)
}
