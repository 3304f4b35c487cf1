package kubelet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/test/standin/controllers"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
	"github.com/ccruntime/ccruntime/test/standin/sim"
)

const podIP = "192.0.2.1"

// AddForeignHandler gives the runtime a handler that the installer did not put there.
func (m *Machine) AddForeignHandler(name string) {
	m.with(func() { m.foreign = append(m.foreign, name) })
}

// fitsNode checks the node selector, as the kubelet does even of a pod that names its node.
func (w *podWorker) fitsNode(ctx context.Context) (bool, error) {
	// The DaemonSet controller has checked its own pods.
	if controllers.DaemonSetOf(w.pod) != "" {
		return true, nil
	}
	node := &corev1.Node{}
	if err := w.get(ctx, w.machine.Name, node); err != nil {
		return false, err
	}
	// As in the kubelet, a selector that cannot be parsed matches nothing.
	matches, _ := nodeaffinity.GetRequiredNodeAffinity(w.pod).Match(node)
	return matches, nil
}

func (w *podWorker) reject(ctx context.Context) error {
	const reason, message = "NodeAffinity", "Predicate NodeAffinity failed: node(s) didn't match Pod's node affinity/selector"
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
		failure := w.trySandbox(ctx)
		if err := ctx.Err(); err != nil {
			return err
		}
		if failure == nil {
			w.hasSandbox, w.pod.Status.PodIP = true, podIP
			return nil
		}
		err := w.warn(ctx, "FailedCreatePodSandBox", "Failed to create pod sandbox: "+failure.Error())
		if err = errors.Join(err, sim.Sleep(ctx, backOff)); err != nil {
			return err
		}
	}
}

func (w *podWorker) trySandbox(ctx context.Context) error {
	handler, err := w.handler(ctx)
	if err != nil || handler == "" {
		return err
	}
	if err := w.machine.begin(ctx, nodehost.Sandbox); err != nil {
		return err
	}
	if cause := w.machine.runtimeError(handler); cause != "" {
		return errors.New("rpc error: code = Unknown desc = " + cause)
	}
	w.machine.noteTried(handler)
	w.machine.with(func() { w.machine.sandboxes[w.pod.UID] = handler })
	return nil
}

// runtimeError follows CRI-O and containerd: each looks up the handler, and then starts the shim.
func (m *Machine) runtimeError(handler string) string {
	switch {
	case m.offers(handler):
		return m.Host.ShimError(handler)
	case strings.HasPrefix(m.Runtime, "cri-o"):
		return fmt.Sprintf("failed to find runtime handler %s from runtime list", handler)
	default:
		return fmt.Sprintf("failed to get sandbox runtime: no runtime for %q is configured", handler)
	}
}

func (m *Machine) offers(handler string) (offered bool) {
	m.with(func() {
		offered = slices.Contains(m.foreign, handler) || slices.Contains(m.foreign, nodehost.EveryClass)
	})
	return offered || slices.Contains(m.Host.Handlers(), handler)
}
