package memory

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

// Template is what an autoscaled group gives each of its machines.
type Template struct {
	// Labels and Taints are those that the kubelet registers the Node with. The labels may name another architecture or system.
	Labels map[string]string
	Taints []corev1.Taint
	// UserDataPool names the MachineConfigPool whose config the machine boots with.
	UserDataPool string
	// BakedSpec is a node spec that was applied, from BakedPayload, when the machine's image was built.
	BakedSpec    []byte
	BakedPayload string
	Machine      *Machine
}

// Machine is the part of an OpenShift Machine that the Machine API copies to its Node, at every change of that Node.
type Machine struct {
	Labels map[string]string
	Taints []corev1.Taint
}

// Join boots a new Linux machine with KVM, and registers its Node.
func (c *Cluster) Join(name string, labels map[string]string) {
	c.Launch(name, Template{Labels: labels})
}

// Launch is Join for a machine of a group.
func (c *Cluster) Launch(name string, template Template) {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{
		Name:   name,
		Labels: map[string]string{corev1.LabelHostname: name, corev1.LabelArchStable: "amd64", corev1.LabelOSStable: "linux"},
	}}
	maps.Copy(node.Labels, template.Labels)
	node.Spec.Taints = slices.Clone(template.Taints)
	c.hosts[name] = &Host{Model: &nodehost.Model{}, Runs: map[types.UID]Run{}, Machine: template.Machine}
	node.Status.NodeInfo.MachineID = "machine-" + name
	c.provision(node, template.UserDataPool)
	c.put(node)
	c.boot(name)
	if template.BakedSpec != nil {
		c.InstallFromOutside(name, template.BakedSpec, template.BakedPayload)
	}
}

// InstallFromOutside applies a node spec with no pod, and boots the machine into it.
func (c *Cluster) InstallFromOutside(node string, spec []byte, payload string) {
	image, err := c.Registry.Resolve(payload)
	c.check(err)
	call := nodehost.Call{Action: nodehost.Apply, Spec: spec, Image: image}
	if output, code := c.hosts[node].Model.RunInstaller(context.Background(), call); code != 0 {
		c.check(fmt.Errorf("installing on %s: %s", node, output))
	}
	c.halt(node)
	c.boot(node)
}

// machineMoves has a move for each Node that lacks a label or a taint of its Machine.
func (c *Cluster) machineMoves() (moves []Move) {
	for _, node := range All[*corev1.Node](c) {
		machine := c.hosts[node.Name].Machine
		if machine == nil {
			continue
		}
		missing := slices.DeleteFunc(slices.Clone(machine.Taints), func(taint corev1.Taint) bool { return slices.Contains(node.Spec.Taints, taint) })
		if len(missing) == 0 && labels.SelectorFromValidatedSet(machine.Labels).Matches(labels.Set(node.Labels)) {
			continue
		}
		moves = append(moves, Move{"the Machine API updates " + node.Name, func() {
			Edit(c, node.Name, func(node *corev1.Node) {
				maps.Copy(node.Labels, machine.Labels)
				node.Spec.Taints = append(node.Spec.Taints, missing...)
			})
		}})
	}
	return moves
}
