package view

import (
	"fmt"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

var verbColours = map[string]colour{"create": green, "update": yellow, "delete": red}

// Text prints the plan. It ends with the totals, which a long diff would scroll away.
func (plan Plan) Text(style Style, diffs bool) string {
	p := &page{Style: style}
	title := map[Action]string{Create: "Creating", Update: "Updating", Keep: "Keeping", Delete: "Deleting"}[plan.Action] + " CcRuntime " + plan.Name
	if plan.Method != "" {
		title += fmt.Sprintf(" (%s method)", plan.Method)
	}
	p.line(bold, "%s", title)
	p.plannedNodes(plan)
	p.list("Order", plain, plan.Order)

	var objects, files [][]cell
	for _, object := range plan.Objects {
		objects = append(objects, []cell{{object.Verb, verbColours[object.Verb]}, {text: object.Kind}, {text: object.Name}})
	}
	for _, file := range plan.Files {
		files = append(files, []cell{{file.Verb, verbColours[file.Verb]}, {text: file.Path}})
	}
	p.section("Objects", objects)
	p.section("Files on the nodes", files)
	if diffs {
		for _, file := range plan.Files {
			p.diff(file.Diff)
		}
	}
	p.history(plan.History)
	p.attestationImpact(plan.Attestation)
	p.nodeTemplate(plan.NodeTemplate)
	p.list("Warnings", yellow, plan.Warnings)
	var blocked groups[string]
	for _, block := range plan.Blocked {
		who := block.Node
		if who == "" {
			who = plan.Name
		}
		blocked.add(block.Reason+": "+block.Message, who)
	}
	p.notices("Blocked", blocked)
	p.heading(plan.totals())
	return p.String()
}

func (p *page) section(title string, rows [][]cell) {
	if len(rows) > 0 {
		p.heading(title)
		p.table("  ", rows)
	}
}

func (p *page) plannedNodes(plan Plan) {
	const named = 10
	var alike groups[PlannedNode]
	for _, wanted := range []fleet.Disruption{fleet.Reboot, fleet.Restart, fleet.Switch} {
		for _, node := range plan.Nodes {
			if node.Disruption == wanted {
				unnamed := node
				unnamed.Name = ""
				alike.add(unnamed, node.Name)
			}
		}
	}
	var rows [][]cell
	for _, g := range alike.all {
		what, why := string(g.key.Disruption), "to install"
		if g.key.Disruption == fleet.Restart {
			what = "restart runtime"
		}
		if g.key.Leaving {
			why = "to remove"
		} else if g.key.Bystander {
			why = "not selected"
		}
		if g.key.Pool != "" {
			why += ", in pool " + g.key.Pool
		}
		text := p.names(g.nodes, named) + " (" + why + ")"
		if g.key.RebootCause != "" {
			text += ", because " + g.key.RebootCause
		}
		rows = append(rows, []cell{{what, yellow}, {text: text}})
	}
	p.section("Nodes", rows)
}

func (p *page) diff(text string) {
	p.WriteString("\n")
	colours := map[byte]colour{'+': green, '-': red, '@': cyan}
	for i, line := range strings.Split(strings.TrimSuffix(text, "\n"), "\n") {
		if i < 2 {
			p.line(bold, "%s", line)
		} else {
			p.line(colours[line[0]], "%s", line)
		}
	}
}

func (plan Plan) totals() string {
	parts := []string{phrase.Count(len(plan.Reboots), "reboot")}
	switch {
	case len(plan.Restarts) == 0:
	case plan.Custom:
		parts = append(parts, "the payload's own commands on "+phrase.Count(len(plan.Restarts), "node"))
	default:
		// A runtime restarts only if its configuration changes, which only the node can tell.
		parts = append(parts, "at most "+phrase.Count(len(plan.Restarts), "runtime restart"))
	}
	parts = append(parts, phrase.Count(len(plan.Objects), "object")+" and "+phrase.Count(len(plan.Files), "file")+" to change")
	if len(plan.Blocked) > 0 {
		parts = append(parts, fmt.Sprintf("%d blocked", len(plan.Blocked)))
	}
	return "Plan: " + strings.Join(parts, ", ") + "."
}
