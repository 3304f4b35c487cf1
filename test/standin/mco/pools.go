package mco

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// poolOf picks master, else the one custom pool, else worker. No pool manages a node with two custom ones.
func (m *MCO) poolOf(node *corev1.Node, pools []mcfgv1.MachineConfigPool) string {
	var matching []string
	for i := range pools {
		if matches(pools[i].Spec.NodeSelector, node.Labels) {
			matching = append(matching, pools[i].Name)
		}
	}
	slices.Sort(matching)
	custom := slices.DeleteFunc(slices.Clone(matching), func(name string) bool { return name == Master || name == Worker })
	switch {
	case len(custom) > 1:
		m.world.Violate(TwoCustomPools, "%s matches %s", node.Name, strings.Join(custom, " and "))
		return ""
	case slices.Contains(matching, Master):
		return Master
	case len(custom) == 1:
		return custom[0]
	case slices.Contains(matching, Worker):
		return Worker
	}
	return ""
}

// member is a pool's node.
type member struct {
	*daemon
	ready bool
}

func isReady(node *corev1.Node) bool {
	return !node.Spec.Unschedulable && slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

// A degraded node counts as available, so that it can be given another config.
func (n member) unavailable() bool {
	return !n.ready || n.state != Degraded && !n.isDone()
}

// syncPools is one round of the node controller.
func (m *MCO) syncPools(ctx context.Context) error {
	var pools mcfgv1.MachineConfigPoolList
	var nodes corev1.NodeList
	if err := errors.Join(m.world.Cache.List(ctx, &pools), m.world.Cache.List(ctx, &nodes)); err != nil {
		return err
	}
	slices.SortFunc(nodes.Items, func(a, b corev1.Node) int { return strings.Compare(a.Name, b.Name) })
	var err error
	for _, pool := range m.advance(pools.Items, nodes.Items) {
		err = errors.Join(err, client.IgnoreNotFound(m.world.Client.Status().Update(ctx, pool)))
	}
	return err
}

// advance hands out new configs, and returns the pools whose status changes.
func (m *MCO) advance(pools []mcfgv1.MachineConfigPool, nodes []corev1.Node) []*mcfgv1.MachineConfigPool {
	m.mu.Lock()
	defer m.mu.Unlock()
	members := map[string][]member{}
	for i := range nodes {
		if pool := m.poolOf(&nodes[i], pools); pool != "" {
			if d := m.daemonFor(&nodes[i], pool, pools); d != nil {
				members[pool] = append(members[pool], member{d, isReady(&nodes[i])})
			}
		}
	}
	var changed []*mcfgv1.MachineConfigPool
	for i := range pools {
		pool := pools[i].DeepCopy()
		if pool.Spec.Configuration.Name != "" && !pool.Spec.Paused {
			retarget(pool, members[pool.Name])
		}
		setStatus(pool, members[pool.Name], m.renderErrors[pool.Name])
		if !equality.Semantic.DeepEqual(pool.Status, pools[i].Status) {
			changed = append(changed, pool)
		}
	}
	return changed
}

// daemonFor starts the daemon of a new node, which boots as a master or a plain worker.
func (m *MCO) daemonFor(node *corev1.Node, poolName string, pools []mcfgv1.MachineConfigPool) *daemon {
	if d := m.daemons[node.Name]; d != nil {
		return d
	}
	if poolName != Master {
		poolName = Worker
	}
	for _, pool := range pools {
		served := pool.Status.Configuration.Name
		if pool.Status.UpdatedMachineCount > 0 {
			served = pool.Spec.Configuration.Name
		}
		if pool.Name == poolName && served != "" {
			m.daemons[node.Name] = m.startDaemon(node, served)
		}
	}
	return m.daemons[node.Name]
}

func retarget(pool *mcfgv1.MachineConfigPool, members []member) {
	// With layering, a node waits for the image as well as for the rendered MachineConfig.
	if hasCondition(pool, mcfgv1.MachineConfigPoolImageBuildDegraded) {
		return
	}
	target := pool.Spec.Configuration.Name
	limit, err := intstr.GetScaledValueFromIntOrPercent(pool.Spec.MaxUnavailable, len(members), false)
	if err != nil || limit < 1 {
		limit = 1
	}
	for _, n := range members {
		if n.unavailable() || n.desired == target && n.state == Degraded {
			limit--
		}
	}
	for _, n := range members {
		if limit > 0 && n.ready && n.desired != target && (n.isDone() || n.state == Degraded) {
			n.desired = target
			n.poke()
			limit--
		}
	}
}

func setStatus(pool *mcfgv1.MachineConfigPool, members []member, renderError string) {
	status := &pool.Status
	var updated, ready, unavailable int32
	var reports []string
	for _, n := range members {
		if n.isDone() && n.current == pool.Spec.Configuration.Name {
			updated++
			if n.ready {
				ready++
			}
		}
		if n.unavailable() {
			unavailable++
		}
		if n.state == Degraded {
			reports = append(reports, fmt.Sprintf("Node %s is reporting: %q", n.node, n.reason))
		}
	}
	status.ObservedGeneration = pool.Generation
	status.MachineCount, status.DegradedMachineCount = int32(len(members)), int32(len(reports))
	status.UpdatedMachineCount, status.ReadyMachineCount, status.UnavailableMachineCount = updated, ready, unavailable
	complete := ready == status.MachineCount
	if complete {
		status.Configuration = pool.Spec.Configuration
	}
	setCondition(status, mcfgv1.MachineConfigPoolUpdated, complete, "")
	setCondition(status, mcfgv1.MachineConfigPoolUpdating, !complete && !pool.Spec.Paused, "")
	setCondition(status, mcfgv1.MachineConfigPoolNodeDegraded, len(reports) > 0, strings.Join(reports, ", "))
	setCondition(status, mcfgv1.MachineConfigPoolRenderDegraded, renderError != "", renderError)
	setCondition(status, mcfgv1.MachineConfigPoolDegraded, len(reports) > 0 || renderError != "", "")
}

func hasCondition(pool *mcfgv1.MachineConfigPool, kind mcfgv1.MachineConfigPoolConditionType) bool {
	return slices.ContainsFunc(pool.Status.Conditions, func(c mcfgv1.MachineConfigPoolCondition) bool {
		return c.Type == kind && c.Status == corev1.ConditionTrue
	})
}

func setCondition(status *mcfgv1.MachineConfigPoolStatus, kind mcfgv1.MachineConfigPoolConditionType, holds bool, message string) {
	condition := mcfgv1.MachineConfigPoolCondition{Type: kind, Status: corev1.ConditionFalse, Message: message, LastTransitionTime: metav1.Now()}
	if holds {
		condition.Status = corev1.ConditionTrue
	}
	for i, old := range status.Conditions {
		if old.Type == kind {
			if old.Status != condition.Status || old.Message != message {
				status.Conditions[i] = condition
			}
			return
		}
	}
	status.Conditions = append(status.Conditions, condition)
}
