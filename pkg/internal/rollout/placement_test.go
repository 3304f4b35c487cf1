package rollout

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

func TestAMachineConfigReachesTheSelectedNodesAndNoOther(t *testing.T) {
	const own, kata = "ccruntime-kata", "kata=yes"
	picked := &metav1.LabelSelector{MatchLabels: map[string]string{"kata": "yes"}}
	for _, c := range []struct {
		name           string
		selector       *metav1.LabelSelector
		pool           string
		nodes          []corev1.Node
		roles, blocked []string
	}{
		{"all workers", nil, "", []corev1.Node{readyNode("m", "master"), readyNode("w", "worker")}, []string{"worker"}, nil},
		{"a narrower selector, even one that matches every worker", picked, "", []corev1.Node{readyNode("w", "worker", kata)}, []string{own}, nil},
		{"a selected custom pool inherits", nil, "", []corev1.Node{readyNode("i", "worker", "infra"), readyNode("w", "worker")}, []string{"worker"}, nil},
		{"an unselected custom pool would inherit", nil, "", []corev1.Node{readyNode("i", "infra"), readyNode("w", "worker")}, []string{own}, nil},
		{"compact", nil, "", []corev1.Node{readyNode("a", "master", "worker"), readyNode("b", "master", "worker")}, []string{"master"}, nil},
		{"some masters", picked, "", []corev1.Node{readyNode("a", "master", kata), readyNode("b", "master")}, nil, []string{"a"}},
		{"a whole custom pool", picked, "", []corev1.Node{readyNode("i", "worker", "infra", kata), readyNode("w", "worker")}, []string{"infra"}, nil},
		{"part of a custom pool", picked, "", []corev1.Node{readyNode("i", "infra", kata), readyNode("j", "infra"), readyNode("w", "worker", kata)}, []string{own}, []string{"i"}},
		{"two custom pools", nil, "", []corev1.Node{readyNode("i", "worker", "infra", "gpu"), readyNode("w", "worker")}, []string{"worker"}, []string{"i"}},
		{"no pool", picked, "", []corev1.Node{readyNode("x", kata)}, nil, []string{"x"}},
		{"a named pool", nil, "infra", []corev1.Node{readyNode("i", "worker", "infra"), readyNode("w", "worker")}, []string{"infra"}, nil},
		{"a selected node outside the named pool", picked, "infra", []corev1.Node{readyNode("i", "infra", kata), readyNode("w", "worker", kata)}, []string{"infra"}, []string{"w"}},
		{"an architecture with no class", nil, "", []corev1.Node{readyNode("r", "worker", "kubernetes.io/arch=riscv64"), readyNode("w", "worker")}, []string{own}, []string{"r"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(t, c.nodes...).withPools("infra", "gpu")
			w.cr.Spec.CcNodeSelector, w.cr.Spec.OpenShift.Pool = c.selector, c.pool
			w.settle()
			if len(w.MachineConfigs) > 0 {
				t.Fatal("a MachineConfig was written before any preflight")
			}
			w.cr.Spec.Rollout.SkipPreflight = true
			w.settle()
			var roles, blocked []string
			for _, config := range w.MachineConfigs {
				roles = append(roles, config.Labels[names.RoleLabel])
			}
			for _, n := range w.plan.Nodes {
				if n.State == fleet.Blocked {
					blocked = append(blocked, n.Name)
				}
			}
			if !slices.Equal(roles, c.roles) || !slices.Equal(blocked, c.blocked) {
				t.Errorf("roles %v and blocked nodes %v, want %v and %v", roles, blocked, c.roles, c.blocked)
			}
		})
	}
}

func TestANewBystanderDoesNotMoveTheMachineConfig(t *testing.T) {
	w := newWorld(t, readyNode("w", "worker")).withPools("infra")
	w.cr.Spec.Rollout.SkipPreflight = true
	w.settle()
	w.Nodes = append(w.Nodes, readyNode("x", "infra"))
	w.settle()
	if len(w.MachineConfigs) != 1 || w.MachineConfigs[0].Name != "50-ccruntime-worker" {
		t.Errorf("MachineConfigs are %v, want the worker's alone", w.MachineConfigs)
	}
}
