package status

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

// NodeEvent is something to tell of in an Event on a Node.
type NodeEvent struct {
	Node      string
	IsWarning bool
	fleet.Notice
}

// NodeNews remembers what has been told of each node, so that each state costs one Event.
type NodeNews struct {
	// told is nil until a plan has been seen.
	told map[string]news
}

// news is where a node has come to rest: at a revision with some classes, or at a problem.
type news struct {
	reason, revision string
	classes          int
}

// Of returns the Events for the nodes that have come to rest somewhere new. Those that are
// installed in the first plan are taken as told, because an earlier manager has seen to that.
func (n *NodeNews) Of(name string, plan rollout.Plan, done rollout.Attempts) (events []NodeEvent) {
	if plan.Frozen {
		return nil
	}
	isFirst := n.told == nil
	if isFirst {
		n.told = map[string]news{}
	}
	for i := range plan.Nodes {
		node := &plan.Nodes[i]
		latest := newsOf(node)
		if latest == (news{}) || latest == n.told[node.Name] || done[fleet.NodeKey(node.Name)] != nil {
			continue
		}
		n.told[node.Name] = latest
		if !isFirst || !node.IsInstalled() {
			events = append(events, eventOf(name, node))
		}
	}
	maps.DeleteFunc(n.told, func(node string, _ news) bool { return plan.Node(node) == nil })
	return events
}

// newsOf is zero for a node that is on its way, and for a custom payload's success, which has no revision.
func newsOf(node *fleet.Status) news {
	switch {
	case node.Phase().NeedsPerson():
		return news{reason: node.Reason}
	case node.IsInstalled() && node.Report != nil:
		return news{reason: v1beta1.ReasonInstalled, revision: node.Report.Revision, classes: len(node.Classes)}
	default:
		return news{}
	}
}

func eventOf(name string, node *fleet.Status) NodeEvent {
	if !node.IsInstalled() {
		return NodeEvent{node.Name, true, fleet.Notice{Reason: node.Reason, Message: "CcRuntime " + name + ": " + node.Message}}
	}
	message := fmt.Sprintf("CcRuntime %s: revision %s serves %s", name, node.Report.Revision, cmp.Or(strings.Join(node.Classes, ", "), "no class"))
	return NodeEvent{node.Name, false, fleet.Notice{Reason: v1beta1.ReasonInstalled, Message: message}}
}
