// Package placement decides which nodes a CcRuntime is for and, on OpenShift,
// which roles get a MachineConfig so that it reaches those nodes and no other.
package placement

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

// Placement is where the MachineConfigs should go.
type Placement struct {
	Pools Pools
	// Roles get a MachineConfig each. They are sorted.
	Roles []string
	// Nodes has an entry for each of the fleet's members, in the same order.
	Nodes []Node
	// isInAdvance is true if there is no node to serve yet, and the spec says that some will come.
	isInAdvance bool
}

// Node is a node with its place among the pools.
type Node struct {
	*fleet.Member
	// Home is the node's pool if ours is left aside, and Pool is the one that it is in. Either may be nil.
	Home, Pool *Pool
	// Rivals names the custom pools that the node matches, if there are several.
	Rivals []string
	// HasOwnLabel is true if the node has the label that puts it in our pool.
	HasOwnLabel bool
	// Wanted is true if the node is selected and can be served. If it is selected and cannot, Blocked says why.
	Wanted  bool
	Blocked *fleet.Notice
}

// SelectorDigest hashes the spec fields that decide a placement.
func SelectorDigest(cr *v1beta1.CcRuntime) string {
	return names.Digest(struct {
		Selector *metav1.LabelSelector
		Pool     string
	}{cr.Spec.CcNodeSelector, cr.Spec.OpenShift.Pool})
}

// Place chooses the roles. Earlier roles that were chosen for the same selector stay:
// moving a MachineConfig because labels changed could reboot nodes that nobody touched.
func Place(f *fleet.Fleet, pools Pools, earlierRoles []string, earlierSelector string) Placement {
	p := Placement{Pools: pools, Nodes: make([]Node, len(f.Members))}
	ownLabel := pools.OwnLabel()
	for i := range f.Members {
		p.Nodes[i] = locate(f, pools, ownLabel, &f.Members[i])
	}
	if f.Deleting {
		return p
	}
	p.isInAdvance = f.Runtime.Spec.ExpectNodes && !p.Any(func(n *Node) bool { return n.Selected })
	if earlierSelector == SelectorDigest(f.Runtime) {
		p.Roles = slices.DeleteFunc(slices.Clone(earlierRoles), p.isOutdated)
	}
	if name := f.Runtime.Spec.OpenShift.Pool; name != "" {
		p.placeInNamedPool(pools.Named(name))
	} else {
		p.placeInEveryPool(f, slices.Contains(earlierRoles, names.Worker) || slices.Contains(earlierRoles, pools.OwnName))
	}
	slices.Sort(p.Roles)
	return p
}

func locate(f *fleet.Fleet, pools Pools, ownLabel string, m *fleet.Member) Node {
	n := Node{Member: m, HasOwnLabel: m.HasLabel(ownLabel)}
	n.Home, n.Rivals = pools.home(m.Node)
	n.Pool = n.Home
	if n.HasOwnLabel && n.Home.IsWorker() {
		n.Pool = pools.Own
	}
	if m.Selected && !f.Deleting {
		n.Blocked = unmanageable(f, &n)
		n.Wanted = n.Blocked == nil
	}
	return n
}

func unmanageable(f *fleet.Fleet, n *Node) *fleet.Notice {
	switch problem := f.Ineligible(n.Member); {
	case problem != nil:
		return problem
	case len(n.Rivals) > 0:
		return fleet.Noticef(v1beta1.ReasonPlacementBlocked,
			"matches the custom pools %s, so the MCO does not manage it; take it out of all but one", strings.Join(n.Rivals, " and "))
	case n.Home == nil:
		return fleet.Noticef(v1beta1.ReasonPlacementBlocked,
			"is in no MachineConfigPool; label it %s, or leave it out of spec.ccNodeSelector", names.WorkerLabel)
	default:
		return nil
	}
}

// Any reports whether something is true of some node.
func (p *Placement) Any(holds func(*Node) bool) bool {
	for i := range p.Nodes {
		if holds(&p.Nodes[i]) {
			return true
		}
	}
	return false
}

// isOutdated is true of a role that reaches only bystanders, or whose pool has gone for good.
func (p *Placement) isOutdated(role string) bool {
	if role == fleet.SandboxedPool && p.Pools.Named(role) == nil {
		return true
	}
	serves := func(n *Node) bool { return n.Wanted && n.Home.Takes(role) }
	return role != p.Pools.OwnName && !p.Any(serves) && len(p.bystanders(role)) > 0
}

// bystanders are the nodes that a role would reboot for nothing.
func (p *Placement) bystanders(role string) (found []string) {
	for i := range p.Nodes {
		if n := &p.Nodes[i]; !n.Wanted && n.Home.Takes(role) {
			found = append(found, n.Name)
		}
	}
	return found
}

func (p *Placement) placeInEveryPool(f *fleet.Fleet, workersAreServed bool) {
	selector := f.Runtime.Spec.CcNodeSelector
	var expected *Pool
	if p.isInAdvance {
		expected = p.Pools.homeOfExpected(selector)
	}
	hasWorkers := expected.IsWorker() || p.expectsSandboxedWorkers(f) || p.Any(func(n *Node) bool { return n.Wanted && n.Home.IsWorker() })
	if hasWorkers && !slices.Contains(p.Roles, names.Worker) && !slices.Contains(p.Roles, p.Pools.OwnName) {
		switch others := p.bystanders(p.Pools.OwnName); {
		case selectsWorkerRole(selector) && len(p.bystanders(names.Worker)) == 0:
			p.Roles = append(p.Roles, names.Worker)
		case len(others) == 0, workersAreServed:
			// Blocking workers that have the runtime would take it away.
			p.Roles = append(p.Roles, p.Pools.OwnName)
		default:
			greedy := p.Nodes[slices.IndexFunc(p.Nodes, func(n Node) bool { return n.Name == others[0] })].Home
			p.block(p.Pools.Named(names.Worker), fleet.Noticef(v1beta1.ReasonPlacementBlocked,
				"needs a new pool, but pool %s would also pick up that pool's MachineConfig and reboot %s; narrow that pool's machineConfigSelector, or use installMethod DaemonSet",
				greedy.Name, phrase.Some(others)))
		}
	}
	for _, pool := range p.Pools.Others {
		if !pool.IsWorker() && !pool.TakesAny(p.Roles) {
			p.placeInPool(pool, pool == expected)
		}
	}
}

// placeInPool adds a pool's role, or blocks the pool's selected nodes.
func (p *Placement) placeInPool(pool *Pool, expectsNodes bool) {
	role := pool.role()
	if !expectsNodes && !p.Any(func(n *Node) bool { return n.Wanted && (n.Home == pool || n.Home.Takes(role)) }) {
		return
	}
	var problem *fleet.Notice
	switch others := p.bystanders(role); {
	case role == "":
		problem = fleet.Noticef(v1beta1.ReasonPlacementBlocked,
			"is in pool %s, which has no role of its own; add one to its machineConfigSelector, or use installMethod DaemonSet", pool.Name)
	case len(others) > 0:
		problem = fleet.Noticef(v1beta1.ReasonPlacementBlocked,
			"is in pool %s, where a MachineConfig would also reboot %s; select the whole pool, or use installMethod DaemonSet", pool.Name, phrase.Some(others))
	default:
		p.Roles = append(p.Roles, role)
		return
	}
	p.block(pool, problem)
}

func (p *Placement) block(pool *Pool, problem *fleet.Notice) {
	for i := range p.Nodes {
		if n := &p.Nodes[i]; n.Wanted && n.Home == pool {
			n.Wanted, n.Blocked = false, problem
		}
	}
}

func (p *Placement) placeInNamedPool(named *Pool) {
	if named == nil {
		p.Roles = nil
		return
	}
	if !named.TakesAny(p.Roles) {
		p.placeInPool(named, p.isInAdvance)
	}
	for i := range p.Nodes {
		if n := &p.Nodes[i]; n.Wanted && !n.Home.TakesAny(p.Roles) {
			n.Wanted, n.Blocked = false, fleet.Noticef(v1beta1.ReasonPlacementBlocked,
				"is in pool %s, not in spec.openshift.pool %s; move it there, narrow spec.ccNodeSelector, or unset the pool", n.Home.Name, named.Name)
		}
	}
}

// RoleFor is the one among some roles that serves a selected node, or empty.
func (p *Placement) RoleFor(n *Node, roles []string) string {
	if i := slices.IndexFunc(roles, n.Home.Takes); i >= 0 {
		return roles[i]
	}
	if n.Home.IsWorker() && slices.Contains(roles, p.Pools.OwnName) {
		return p.Pools.OwnName
	}
	return ""
}

// BelongsInOwnPool reports whether, among some roles, our pool serves a selected node. Another pool may take our role too.
func (p *Placement) BelongsInOwnPool(n *Node, roles []string) bool {
	return n.Home.IsWorker() && p.RoleFor(n, roles) == p.Pools.OwnName
}

// Destination names the pool that a node is to end up in, and the role that
// serves it there. The role is empty for a node that is not wanted.
func (p *Placement) Destination(n *Node) (pool, role string) {
	if n.Wanted {
		role = p.RoleFor(n, p.Roles)
	}
	switch {
	case role == p.Pools.OwnName && n.Home.IsWorker():
		return role, role
	case role != "":
		return n.Home.Name, role
	case n.Pool != nil:
		return n.Pool.Name, ""
	default:
		return "", ""
	}
}
