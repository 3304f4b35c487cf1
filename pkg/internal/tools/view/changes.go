package view

import (
	"maps"
	"slices"
)

// changesSince has a line for each verdict and warning that is new, and one for each set of nodes that have come to the same state.
func (all Statuses) changesSince(before Statuses, clock string, style Style) string {
	p := &page{Style: style}
	for _, now := range all.CcRuntimes {
		var was Status
		if at := slices.IndexFunc(before.CcRuntimes, func(s Status) bool { return s.Name == now.Name }); at >= 0 {
			was = before.CcRuntimes[at]
		}
		for _, change := range slices.Concat(p.nodeChanges(was.Nodes, now.Nodes), verdictChanges(was, now)) {
			p.line(plain, "%s %s: %s", clock, now.Name, change)
		}
	}
	for _, was := range before.CcRuntimes {
		if !slices.ContainsFunc(all.CcRuntimes, func(s Status) bool { return s.Name == was.Name }) {
			p.line(plain, "%s %s: deleted", clock, was.Name)
		}
	}
	return p.String()
}

// nodeChanges leaves out a new message under the same reason, such as whom a node waits for, unless the node needs a person.
func (p *page) nodeChanges(before, after []NodeStatus) (changes []string) {
	const named = 3
	earlier := make(map[string]NodeStatus, len(before))
	for _, node := range before {
		earlier[node.Name] = node
	}
	var changed groups[string]
	for _, node := range after {
		was := earlier[node.Name]
		delete(earlier, node.Name)
		hasNewProblem := node.Phase.NeedsPerson() && node.Message != was.Message
		if node.Phase != was.Phase || node.Reason != was.Reason || hasNewProblem {
			changed.add(stateText(string(node.Phase), node.Reason, node.Message), node.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(earlier)) {
		changed.add("no longer part of it", name)
	}
	for _, g := range changed.all {
		changes = append(changes, p.names(g.nodes, named)+": "+g.key)
	}
	return changes
}

// verdictChanges is silent while a rollout merely goes on, because the nodes' lines tell of that.
func verdictChanges(was, now Status) (changes []string) {
	for _, warning := range now.Warnings {
		if !slices.Contains(was.Warnings, warning) {
			changes = append(changes, "warning: "+warning)
		}
	}
	if now.Attested != was.Attested && now.Attested != "" {
		changes = append(changes, stateText("Attested: "+string(now.Attested), now.AttestedReason, now.AttestedMessage))
	}
	hasOwnNews := (now.Stalled || len(now.Nodes) == 0) && now.Reason != was.Reason
	if now.Ready != was.Ready || now.Stalled != was.Stalled || hasOwnNews {
		changes = append(changes, stateText("Ready: "+string(now.Ready), now.Reason, now.Message))
	}
	return changes
}

func stateText(state, reason, message string) string {
	if reason != "" {
		state += " (" + reason + ")"
	}
	if message != "" {
		state += ": " + message
	}
	return state
}
