package memory

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/ccruntime/ccruntime/test/standin/mco"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

// NewOpenShift returns a cluster with no nodes whose MCO has rendered the master
// pool, the worker pool and any custom ones.
func NewOpenShift(customPools ...string) *Cluster {
	c := New()
	for _, role := range []string{mco.Master, mco.Worker} {
		c.put(mco.NewConfig("00-"+role, role, map[string]string{"/etc/kubernetes/role": role}))
	}
	for _, role := range append([]string{mco.Master, mco.Worker}, customPools...) {
		c.put(mco.NewPool(role))
	}
	for move, ok := c.NextMove(); ok; move, ok = c.NextMove() {
		c.Play(move)
	}
	return c
}

// HasMCO reports whether the cluster is an OpenShift one.
func (c *Cluster) HasMCO() bool { return Find[*mcfgv1.MachineConfigPool](c, mco.Worker) != nil }

// PoolOf names the pool that manages a node, if any. It records a node in two custom pools as a violation.
func (c *Cluster) PoolOf(node *corev1.Node) string {
	pool, violations := mco.PoolOf(node, values(All[*mcfgv1.MachineConfigPool](c)))
	for _, violation := range violations {
		c.violate(violation.Rule, "%s", violation.Detail)
	}
	return pool
}

// provision gives a new node its first config. Unless its user data names a pool, it boots as a master or as a plain worker.
func (c *Cluster) provision(node *corev1.Node, userDataPool string) {
	if !c.HasMCO() {
		return
	}
	role := cmp.Or(userDataPool, mco.Worker)
	if c.PoolOf(node) == mco.Master {
		role = mco.Master
	}
	pool := Find[*mcfgv1.MachineConfigPool](c, role)
	served := pool.Status.Configuration.Name
	if pool.Status.UpdatedMachineCount > 0 {
		served = pool.Spec.Configuration.Name
	}
	node.Annotations = map[string]string{mco.CurrentConfig: served, mco.DesiredConfig: served, mco.State: mco.Done}
	c.writeFiles(c.hosts[node.Name], Find[*mcfgv1.MachineConfig](c, served))
}

func (c *Cluster) writeFiles(host *Host, config *mcfgv1.MachineConfig) {
	files := c.filesIn(config)
	host.NodeSpec, host.BootPayload = files[nodehost.NodeSpecPath], nodehost.PayloadIn(files[nodehost.ImagesPath])
	host.DropIn = string(files[nodehost.DropInPath])
	c.check(host.Model.WriteFiles(map[string][]byte{nodehost.NodeSpecPath: host.NodeSpec}))
}

// renderMoves has a move for each pool whose target is out of date or missing.
func (c *Cluster) renderMoves() []Move {
	var moves []Move
	for _, pool := range All[*mcfgv1.MachineConfigPool](c) {
		rendered := c.render(pool)
		if rendered.err != nil {
			c.violate(mco.ConfigRejected, "%s: %v", pool.Name, rendered.err)
			continue
		}
		exists := Find[*mcfgv1.MachineConfig](c, rendered.config.Name) != nil
		if exists && equality.Semantic.DeepEqual(pool.Spec.Configuration, rendered.target) {
			continue
		}
		moves = append(moves, Move{"the MCO renders pool " + pool.Name, func() {
			if !exists {
				c.put(rendered.config.DeepCopy())
			}
			Edit(c, pool.Name, func(pool *mcfgv1.MachineConfigPool) { pool.Spec.Configuration = *rendered.target.DeepCopy() })
		}})
	}
	return moves
}

// roundMoves has a move for each pool that may update more nodes, or whose status is out of date.
func (c *Cluster) roundMoves() []Move {
	if !c.HasMCO() {
		return nil
	}
	members := map[string][]*corev1.Node{}
	for _, node := range All[*corev1.Node](c) {
		pool := c.PoolOf(node)
		members[pool] = append(members[pool], node)
	}
	var moves []Move
	for _, pool := range All[*mcfgv1.MachineConfigPool](c) {
		renderError := ""
		if err := c.render(pool).err; err != nil {
			renderError = fmt.Sprintf("Failed to render configuration for pool %s: %v", pool.Name, err)
		}
		picked, status := mco.Round(pool, members[pool.Name], renderError)
		name := "the MCO picks " + strings.Join(picked, " and ") + " in pool " + pool.Name
		if len(picked) == 0 {
			if equality.Semantic.DeepEqual(status, pool.Status) {
				continue
			}
			name = CountPool + pool.Name
		}
		moves = append(moves, Move{name, func() {
			for _, node := range picked {
				Edit(c, node, func(node *corev1.Node) { node.Annotations[mco.DesiredConfig] = pool.Spec.Configuration.Name })
			}
			Edit(c, pool.Name, func(pool *mcfgv1.MachineConfigPool) { pool.Status = status })
		}})
	}
	return moves
}

// CountPool and a pool's name make the name of the move that changes only the pool's status.
const CountPool = "the MCO counts the nodes of pool "

// updateMoves has a move for each running node that lacks its desired config.
func (c *Cluster) updateMoves() []Move {
	var moves []Move
	for _, node := range All[*corev1.Node](c) {
		names := []string{node.Annotations[mco.CurrentConfig], node.Annotations[mco.DesiredConfig]}
		degraded := node.Annotations[mco.State] == mco.Degraded
		if host := c.hosts[node.Name]; !host.IsUp() || host.UpdatingTo != "" || names[0] == names[1] && !degraded {
			continue
		}
		configs := []*mcfgv1.MachineConfig{Find[*mcfgv1.MachineConfig](c, names[0]), Find[*mcfgv1.MachineConfig](c, names[1])}
		switch missing := slices.Index(configs, nil); {
		case missing >= 0 && degraded:
		case missing >= 0:
			moves = append(moves, Move{node.Name + " degrades", func() {
				c.setState(node.Name, names[0], mco.Degraded, fmt.Sprintf("machineconfig %q not found", names[missing]))
			}})
		case degraded && c.hosts[node.Name].Model.RefusesAgain(c.filesIn(configs[1])[nodehost.NodeSpecPath]):
			// The MCO tries again each minute, which changes nothing.
		case c.hosts[node.Name].DrainFault != "" && c.planUpdate(configs[0], configs[1]).Reboots:
			if !degraded {
				moves = append(moves, Move{node.Name + " cannot be drained", func() { c.failDrain(node.Name, names[0]) }})
			}
		default:
			c.checkHarm(node, configs[1])
			moves = append(moves, c.updateMove(node, configs[0], configs[1]))
		}
	}
	return moves
}

func (c *Cluster) updateMove(node *corev1.Node, from, to *mcfgv1.MachineConfig) Move {
	switch update := c.planUpdate(from, to); {
	case update.Reboots:
		return Move{node.Name + " is drained and goes down", func() { c.beginReboot(node, to) }}
	case len(update.Restarts) > 0:
		return Move{node.Name + " gets new files", func() { c.beginUpdate(node, to, update) }}
	default:
		return Move{node.Name + " takes an equal config", func() {
			c.writeFiles(c.hosts[node.Name], to)
			c.setState(node.Name, to.Name, mco.Done, "")
		}}
	}
}

func (c *Cluster) setState(name, current, state, reason string) {
	Edit(c, name, func(node *corev1.Node) {
		node.Annotations[mco.CurrentConfig], node.Annotations[mco.State], node.Annotations[mco.Reason] = current, state, reason
	})
}

func (c *Cluster) failDrain(name, current string) {
	c.Cordon(name, true)
	c.setState(name, current, mco.Degraded, c.hosts[name].DrainFault)
}

func (c *Cluster) beginReboot(node *corev1.Node, config *mcfgv1.MachineConfig) {
	host := c.hosts[node.Name]
	c.setState(node.Name, node.Annotations[mco.CurrentConfig], mco.Working, "")
	c.Cordon(node.Name, true)
	for _, pod := range c.PodsOn(node.Name) {
		if !isDaemonPod(pod) {
			delete(host.Runs, pod.UID)
			c.drop(pod)
		}
	}
	c.writeFiles(host, config)
	host.RebootingInto = config.Name
	c.halt(node.Name)
	c.Disruptions = append(c.Disruptions, Disruption{Reboot, node.Name})
}

func (c *Cluster) endReboot(name string) {
	host := c.hosts[name]
	c.setState(name, host.RebootingInto, mco.Done, "")
	host.RebootingInto = ""
	c.boot(name)
	c.Cordon(name, false)
}
