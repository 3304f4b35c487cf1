package fleet

import (
	"time"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
)

// Proposal is what an install method would write in this pass, and what it has to say.
//
// Each write must be safe by itself, given only what the pass observed, because
// any other write of the pass may be refused. A write that has to follow
// another belongs in a later pass, which will have seen the first.
type Proposal struct {
	// Guards are written even while the CcRuntime is suspended. They change no node.
	Guards  []Step
	Steps   []Step
	Patches []NodePatch
	// Outlook is what becomes of the objects that an admin cares about by the
	// end of the rollout, if nothing fails.
	Outlook []Step

	// Nodes are the selected ones and those under removal, sorted by name.
	Nodes []Status
	// Problem stops the whole CcRuntime, and needs a person.
	Problem *Notice
	// Waiting is work under way that belongs to no one node.
	Waiting *Notice
	// Update is set while a newer operator would write another MachineConfig.
	Update   *Notice
	Warnings []string

	// Revision is that of the node spec that the nodes should have; empty for a custom payload.
	Revision   string
	Placement  *v1beta1.Placement
	PayloadPin *v1beta1.ImagePin

	// NeedsClassPods asks for the cluster's ClassPods, for as long as it is set.
	NeedsClassPods bool
	// Until is when the proposal would change with time alone, its nodes aside; zero for never.
	Until time.Time
}

// AddNode takes a node's status, unless it is untouched, and its patch, unless that is empty.
func (p *Proposal) AddNode(status Status, patch NodePatch) {
	if status.State != Untouched {
		p.Nodes = append(p.Nodes, status)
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
