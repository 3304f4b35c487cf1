package mco

import (
	"context"
	"errors"
	"fmt"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/test/standin/sim"
)

// daemon is one node's machine-config-daemon.
type daemon struct {
	mco  *MCO
	node string
	uid  types.UID
	wake chan struct{}
	stop context.CancelFunc
	// progress is guarded by the MCO's lock. It leads the node's annotations, so
	// that a stale cache cannot make a pool exceed maxUnavailable.
	progress
	// published is what the node's annotations say.
	published progress
}

type progress struct {
	current, desired, state, reason string
	cordoned                        bool
}

func (p progress) isDone() bool { return p.state == Done && p.current == p.desired }

func (m *MCO) startDaemon(node *corev1.Node, config string) *daemon {
	d := &daemon{mco: m, node: node.Name, uid: node.UID, wake: make(chan struct{}, 1), progress: progress{current: config, desired: config}}
	d.stop = m.world.Go(func(ctx context.Context) {
		for m.world.Check(d.provision(ctx, config)); ctx.Err() == nil; {
			select {
			case <-ctx.Done():
			case <-d.wake:
				m.world.Check(d.update(ctx))
			}
		}
	})
	return d
}

func (d *daemon) poke() {
	select {
	case d.wake <- struct{}{}:
	default:
	}
}

func (d *daemon) provision(ctx context.Context, name string) error {
	config, err := d.load(ctx, name)
	if err != nil {
		return err
	}
	files, err := Files(config)
	if err != nil {
		return err
	}
	if err := d.mco.machines.Provision(ctx, d.node, files); err != nil {
		return err
	}
	_, err = d.publish(ctx, func(p *progress) { p.state = Done })
	return err
}

func (d *daemon) load(ctx context.Context, name string) (*mcfgv1.MachineConfig, error) {
	config, key := &mcfgv1.MachineConfig{}, client.ObjectKey{Name: name}
	return config, sim.Persist(ctx, func() error { return d.mco.world.Client.Get(ctx, key, config) })
}

// update takes the node to its desired config.
func (d *daemon) update(ctx context.Context) error {
	now, err := d.publish(ctx, func(*progress) {})
	if err != nil {
		return err
	}
	for !d.mco.machines.IsUp(d.node) {
		if err := sim.Sleep(ctx, d.mco.options.NodeDelay); err != nil {
			return err
		}
	}
	current, currentErr := d.load(ctx, now.current)
	desired, desiredErr := d.load(ctx, now.desired)
	if err := errors.Join(currentErr, desiredErr); apierrors.IsNotFound(err) {
		return d.degrade(ctx, err.Error())
	} else if err != nil {
		return err
	}
	if fault, err := d.apply(ctx, current, desired); err != nil {
		return err
	} else if fault != "" {
		return d.degrade(ctx, fault)
	}
	_, err = d.publish(ctx, func(p *progress) { *p = progress{current: now.desired, desired: p.desired, state: Done} })
	return err
}

func (d *daemon) degrade(ctx context.Context, reason string) error {
	_, err := d.publish(ctx, func(p *progress) { p.state, p.reason = Degraded, reason })
	return err
}

// drain cordons the node and evicts all pods but DaemonSets', or says why it cannot.
func (d *daemon) drain(ctx context.Context) (fault string, err error) {
	_, err = d.publish(ctx, func(p *progress) {
		p.state, p.reason, p.cordoned = Working, "", true
		fault = d.mco.drainFaults[d.node]
	})
	if err != nil || fault != "" {
		return fault, err
	}
	pods, err := d.mco.world.PodsOn(ctx, d.node)
	for _, pod := range pods {
		if owner := metav1.GetControllerOf(&pod); owner == nil || owner.Kind != "DaemonSet" {
			err = errors.Join(err, sim.Persist(ctx, func() error {
				return client.IgnoreNotFound(d.mco.world.Client.Delete(ctx, pod.DeepCopy(), client.GracePeriodSeconds(0)))
			}))
		}
	}
	return "", err
}

// apply takes the node from one config to another, or says why it cannot.
func (d *daemon) apply(ctx context.Context, from, to *mcfgv1.MachineConfig) (fault string, err error) {
	configuration, policyErr := d.mco.configuration(ctx)
	update, updateErr := PlanUpdate(from, to, configuration)
	files, filesErr := Files(to)
	if err := errors.Join(policyErr, updateErr, filesErr); err != nil || equality.Semantic.DeepEqual(from.Spec, to.Spec) {
		return "", err
	}
	if !update.Reboots {
		if _, err := d.publish(ctx, func(p *progress) { p.state, p.reason = Working, "" }); err != nil || update.MissingUnit(files) != "" {
			return update.MissingUnit(files), err
		}
		return "", d.mco.machines.Update(ctx, d.node, files, update.Restarts)
	}
	if fault, err := d.drain(ctx); err != nil || fault != "" {
		return fault, err
	}
	d.mco.mu.Lock()
	d.mco.reboots[d.node]++
	d.mco.mu.Unlock()
	return "", d.mco.machines.Reboot(ctx, d.node, files)
}

// publish changes the progress under the MCO's lock, and writes it to the node.
func (d *daemon) publish(ctx context.Context, change func(*progress)) (progress, error) {
	d.mco.mu.Lock()
	change(&d.progress)
	now := d.progress
	d.mco.mu.Unlock()
	if now == d.published {
		return now, nil
	}
	annotations := map[string]string{CurrentConfig: now.current, DesiredConfig: now.desired, State: now.state, Reason: now.reason}
	cordon := ""
	if now.cordoned != d.published.cordoned {
		cordon = fmt.Sprintf(`,"spec":{"unschedulable":%t}`, now.cordoned)
	}
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"annotations":%s}%s}`, encode(annotations), cordon))
	d.published = now
	return now, sim.Persist(ctx, func() error {
		return d.mco.world.Client.Patch(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: d.node}}, patch)
	})
}
