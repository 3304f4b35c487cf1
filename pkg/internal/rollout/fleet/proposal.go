package fleet

import (
	"slices"
	"strings"
	"time"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
)

// Proposal is what an install method would write in this pass, and what it has to say.
type Proposal struct {
	Writes
	Revisions
	// Pools is zero unless the method is MachineConfig.
	Pools PoolStates

	// Nodes are the selected ones and those under removal, sorted by name.
	Nodes []Status
	// Bystanders are the other nodes that the change disrupts, because their pool takes our MachineConfig.
	Bystanders []Status
	// Problem stops the whole CcRuntime, and needs a person.
	Problem *Notice
	// Waiting is work under way that belongs to no one node.
	Waiting  *Notice
	Warnings []string
	// Preview is what becomes of the objects that an admin cares about by the end of the rollout, if nothing fails.
	Preview []Step

	// NeedsClassPods asks for the cluster's ClassPods, for as long as it is set.
	NeedsClassPods bool
	// WantsFeatureRule asks for passes that look for Node Feature Discovery, and for our rule.
	WantsFeatureRule bool
	// Until is when the proposal would change with time alone, its nodes aside; zero for never.
	Until time.Time
}

// Writes are the changes to the cluster that one pass makes.
//
// Each must be safe by itself, given only what the pass observed, because any
// other write of the pass may be refused. A write that has to follow another
// belongs in a later pass, which will have seen the first.
type Writes struct {
	// Guards are written even while the CcRuntime is suspended. They change no node.
	Guards  []Step
	Steps   []Step
	Patches []NodePatch
	// Canaries are the canary pods that the cluster should have.
	Canaries []nodepod.Canary
	// Optional names the objects whose refusal is an answer, and no fault.
	Optional []ObjectKey
}

// Revisions says where a CcRuntime's revisions stand. It is zero for a custom payload.
type Revisions struct {
	// Revision names the one that the nodes should have.
	Revision   string
	PayloadPin *v1beta1.ImagePin
	History    []v1beta1.RevisionStatus
	// Untested is true if the revision that the spec asks for would go to one node first.
	Untested bool
	// Update is set while a newer operator would give the nodes something else for the same spec.
	Update *Notice
	// Rollback is set while the spec asks for a revision that has failed, and been undone.
	Rollback *Rollback
	// Hold is set while the revision waits for a check that used to pass.
	Hold *v1beta1.RevisionFailure
	// Trial is set until every node has an update. StagedClasses are the update's, once some node has staged it.
	Trial         *v1beta1.TrialStatus
	StagedClasses []resolve.Class
	// LostNode names a node that was deleted or given up on, and whose failure halts the rollout.
	LostNode string
}

// PoolStates says where the MachineConfigPools stand.
type PoolStates struct {
	Placement *v1beta1.Placement
	// Shared names the pools that the MCO would roll at their own pace, once written to.
	Shared []string
	// Paused says, by pool, which admin's pause keeps its nodes from rebooting.
	Paused map[string]Notice
	// Stuck says, by pool, which nodes use up its maxUnavailable.
	Stuck map[string]Notice
	// ForNewNodes names the pool whose config a new machine should boot with, unless that is the worker pool.
	ForNewNodes string
	// MayStartNode is true while the MCO may start a node of our pool at any moment, and must then be stopped before the next.
	MayStartNode bool
}

// Rollback is a failed revision, and what the nodes get instead.
type Rollback struct {
	Failed v1beta1.RevisionStatus
	// Restored is empty if the failed revision was the first, and is withdrawn.
	Restored string
}

// AddNode takes a node's status, unless nothing happens to it, and its patch, unless that is empty.
func (p *Proposal) AddNode(status Status, patch NodePatch) {
	if status.State != Untouched {
		p.Nodes = append(p.Nodes, status)
	} else if status.Disruption != NoDisruption && status.Pool != "" {
		p.Bystanders = append(p.Bystanders, status)
	}
	if !patch.IsEmpty() {
		p.Patches = append(p.Patches, patch)
	}
}

// AnyNode reports whether something is true of some node in the proposal.
func (p *Proposal) AnyNode(holds func(*Status) bool) bool {
	for i := range p.Nodes {
		if holds(&p.Nodes[i]) {
			return true
		}
	}
	return false
}

// Node returns nil if the proposal says nothing of a node.
func (p *Proposal) Node(name string) *Status {
	at, found := slices.BinarySearchFunc(p.Nodes, name, func(n Status, name string) int { return strings.Compare(n.Name, name) })
	if !found {
		return nil
	}
	return &p.Nodes[at]
}
