package mco

import (
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/test/standin/sim"
)

// This file lends the stand-in's rules to clusters that have no API server.

// Render returns the MachineConfig that a pool's nodes should have, and the pool's reference to it.
func Render(pool *mcfgv1.MachineConfigPool, all []mcfgv1.MachineConfig) (*mcfgv1.MachineConfig, mcfgv1.MachineConfigPoolStatusConfiguration, error) {
	return render(pool, all)
}

// PoolOf names the pool that manages a node. A node in two custom pools has none, and a violation says so.
func PoolOf(node *corev1.Node, pools []mcfgv1.MachineConfigPool) (string, []sim.Violation) {
	m := &MCO{world: &sim.World{}}
	pool := m.poolOf(node, pools)
	return pool, m.world.Violations()
}

// Round is one round of the node controller for one pool. It returns the nodes
// that are given the pool's target now, and the pool's status, whose conditions have no times.
func Round(pool *mcfgv1.MachineConfigPool, nodes []*corev1.Node, renderError string) (picked []string, status mcfgv1.MachineConfigPoolStatus) {
	members := make([]member, len(nodes))
	for i, node := range nodes {
		said := node.Annotations
		now := progress{current: said[CurrentConfig], desired: said[DesiredConfig], state: said[State], reason: said[Reason]}
		members[i] = member{&daemon{node: node.Name, progress: now}, isReady(node)}
	}
	pool = pool.DeepCopy()
	if pool.Spec.Configuration.Name != "" && !pool.Spec.Paused {
		retarget(pool, members)
	}
	for i, node := range nodes {
		if members[i].desired != node.Annotations[DesiredConfig] {
			picked = append(picked, node.Name)
		}
	}
	setStatus(pool, members, renderError)
	for i := range pool.Status.Conditions {
		pool.Status.Conditions[i].LastTransitionTime = metav1.Time{}
	}
	return picked, pool.Status
}
