package mco

import (
	"context"
	"errors"
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
)

// Idle reports whether the MCO would do nothing more if the API stayed as it
// is now, not even write a pool's status. A pool that is paused, or has a node
// that is degraded or not ready, is idle once none of its nodes is at work.
func (m *MCO) Idle(ctx context.Context) (bool, error) {
	var pools mcfgv1.MachineConfigPoolList
	var configs mcfgv1.MachineConfigList
	var nodes corev1.NodeList
	api := m.world.Client
	if err := errors.Join(api.List(ctx, &configs), api.List(ctx, &pools), api.List(ctx, &nodes)); err != nil {
		return false, err
	}
	nodesOf := map[string][]corev1.Node{}
	for _, node := range nodes.Items {
		pool := m.poolOf(&node, pools.Items)
		nodesOf[pool] = append(nodesOf[pool], node)
	}
	for _, pool := range pools.Items {
		own := nodesOf[pool.Name]
		if !isRendered(&pool, configs.Items) || !nodesRest(&pool, own) || !m.statusIsCurrent(&pool, own) {
			return false, nil
		}
	}
	return true, nil
}

// isRendered reports whether the pool names the config that it should have, or says that it can have none.
func isRendered(pool *mcfgv1.MachineConfigPool, configs []mcfgv1.MachineConfig) bool {
	_, target, err := render(pool, configs)
	if hasCondition(pool, mcfgv1.MachineConfigPoolRenderDegraded) {
		return err != nil
	}
	return err == nil && target.Name == pool.Spec.Configuration.Name
}

// nodesRest reports whether no node of the pool is at work, or is about to be.
func nodesRest(pool *mcfgv1.MachineConfigPool, nodes []corev1.Node) bool {
	target := pool.Spec.Configuration.Name
	heldUp := target == "" || pool.Spec.Paused || slices.ContainsFunc(nodes, func(node corev1.Node) bool {
		return !isReady(&node) || node.Annotations[State] == Degraded
	})
	for _, node := range nodes {
		state, current := node.Annotations[State], node.Annotations[CurrentConfig]
		atWork := state != Done || current != node.Annotations[DesiredConfig]
		due := !heldUp && current != target
		if state != Degraded && (atWork || due) {
			return false
		}
	}
	return true
}

// statusIsCurrent reports whether the next round would leave the pool's status as it is.
func (m *MCO) statusIsCurrent(pool *mcfgv1.MachineConfigPool, nodes []corev1.Node) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	var members []member
	for _, node := range nodes {
		if d := m.daemons[node.Name]; d != nil {
			members = append(members, member{d, isReady(&node)})
		}
	}
	next := pool.DeepCopy()
	setStatus(next, members, m.renderErrors[pool.Name])
	return equality.Semantic.DeepEqual(next.Status, pool.Status)
}
