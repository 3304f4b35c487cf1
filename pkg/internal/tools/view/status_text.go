package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

// urgency lists the phases with what needs a person first.
var urgency = []fleet.Phase{fleet.PhaseFailed, fleet.PhaseBlocked, fleet.PhaseOffline, fleet.PhaseRemoving, fleet.PhaseInProgress, fleet.PhaseInstalled}

var phaseColours = map[fleet.Phase]colour{
	fleet.PhaseFailed: red, fleet.PhaseBlocked: red, fleet.PhaseOffline: yellow,
	fleet.PhaseRemoving: cyan, fleet.PhaseInProgress: cyan, fleet.PhaseInstalled: green,
}

// Text prints each CcRuntime: a summary, the nodes, and then what to do.
func (all Statuses) Text(style Style) string {
	p := &page{Style: style}
	if len(all.CcRuntimes) == 0 {
		p.line(plain, "The cluster has no CcRuntime.")
	}
	for i, s := range all.CcRuntimes {
		if i > 0 {
			p.WriteString("\n")
		}
		nodes := slices.SortedStableFunc(slices.Values(s.Nodes), func(a, b NodeStatus) int {
			return cmp.Compare(slices.Index(urgency, a.Phase), slices.Index(urgency, b.Phase))
		})
		p.summary(s)
		p.nodeRows(nodes)
		p.nodeDetails(nodes)
		p.history(s.History)
		p.attestationStatus(s)
		// Once there are nodes, the template is known to work, and plan still shows it.
		if len(s.Nodes) == 0 {
			p.nodeTemplate(s.NodeTemplate)
		}
		p.list("Warnings", yellow, s.Warnings)
	}
	return p.String()
}

func (p *page) summary(s Status) {
	var rows facts
	add := rows.add
	name, verdict, tone := s.Name, string(s.Ready), cyan
	if s.Deleting {
		name += " (being deleted)"
	}
	switch {
	case !s.Observed:
		verdict, tone = verdict+" (the manager has not acted on this spec; if that lasts, check that its pod runs)", yellow
	case s.Ready == metav1.ConditionTrue:
		tone = green
	case s.Stalled:
		tone = red
	}
	if s.Reason != "" {
		verdict += " (" + s.Reason + ")"
	}
	var phases, pools, classes []string
	for _, phase := range fleet.Phases {
		if s.Phases[phase] > 0 {
			phases = append(phases, fmt.Sprintf("%d %s", s.Phases[phase], phase))
		}
	}
	for _, pool := range s.Pools {
		text := fmt.Sprintf("%s %d/%d", pool.Name, pool.Installed, pool.Nodes)
		if slices.Contains(s.PausedPools, pool.Name) {
			text += " (paused)"
		}
		pools = append(pools, text)
	}
	for _, class := range s.Classes {
		text := fmt.Sprintf("%s on %d", class.Name, class.Ready)
		if class.NotProved > 0 {
			text += fmt.Sprintf(" (%d not proved)", class.NotProved)
		}
		classes = append(classes, text)
	}
	add("CcRuntime", name, plain)
	add("Ready", verdict, tone)
	add("Message", s.Message, plain)
	add("Update", s.Update, yellow)
	add("Method", string(s.Method), plain)
	add("Payload", s.Payload, plain)
	add("Nodes", strings.Join(phases, ", "), plain)
	add("Pools", strings.Join(pools, ", "), plain)
	add("Paused", s.Pause, yellow)
	add("Classes", strings.Join(classes, ", "), plain)
	if s.Attestation != nil {
		add("Initdata", s.Attestation.Algorithm+":"+s.Attestation.InitDataDigest, plain)
	}
	switch s.Attested {
	case metav1.ConditionTrue:
		add("Attested", "True", green)
	case metav1.ConditionFalse:
		add("Attested", "False", red) // The warnings have the cause.
	case metav1.ConditionUnknown:
		add("Attested", "Unknown ("+s.AttestedMessage+")", yellow)
	}
	add("Trial", trialText(s.Trial), plain)
	add("Canary", s.CanaryNode, plain)
	if s.NextWindow != nil {
		add("Window", "closed until "+s.NextWindow.UTC().Format(time.RFC3339), plain)
	}
	p.table("", rows)
}

// trialText tells of the nodes that have yet to be switched.
func trialText(trial *v1beta1.TrialStatus) string {
	if trial == nil {
		return ""
	}
	var parts []string
	if trial.Nodes > 0 {
		parts = append(parts, fmt.Sprintf("%s is staged on %d of %s, and tried on %d", trial.Revision, trial.Staged, phrase.Count(trial.Nodes, "node"), trial.Tried))
	}
	if trial.Skipped > 0 {
		parts = append(parts, "none on "+phrase.Count(trial.Skipped, "node")+", because "+trial.SkippedBecause)
	}
	return strings.Join(parts, "; ")
}

// history lists the revisions, unless there has been just one and it has not failed.
func (p *page) history(revisions []v1beta1.RevisionStatus) {
	if len(revisions) == 0 || (len(revisions) == 1 && revisions[0].Failure == nil) {
		return
	}
	var rows [][]cell
	for _, r := range revisions {
		outcome := cell{text: string(r.Outcome)}
		if r.Failure != nil {
			outcome = cell{"Failed on " + r.Failure.Node + " (" + r.Failure.Reason + ")", red}
		}
		rows = append(rows, []cell{{text: r.Revision}, {text: r.Time.UTC().Format(time.RFC3339)}, {text: cmp.Or(r.Payload, "-")}, outcome})
	}
	p.section("Revisions", rows)
}

// nodeRows gives each node a row or, in a large cluster, each set of like nodes.
func (p *page) nodeRows(nodes []NodeStatus) {
	if len(nodes) == 0 {
		return
	}
	type row struct {
		node, pool            string
		phase                 fleet.Phase
		handlers, tee, reason string
	}
	folded := p.limit(len(nodes), maxRows) < len(nodes)
	var alike groups[row]
	for _, n := range nodes {
		r := row{n.Name, cmp.Or(n.Pool, "-"), n.Phase, cmp.Or(strings.Join(n.Handlers, ","), "-"), teeText(n), cmp.Or(n.Reason, "-")}
		if folded {
			r.node = ""
		}
		alike.add(r, n.Name)
	}
	rows := [][]cell{cells("NODE", "POOL", "PHASE", "HANDLERS", "TEE", "REASON")}
	shown := p.limit(len(alike.all), maxRows)
	for _, g := range alike.all[:shown] {
		line := cells(p.names(g.nodes, 1), g.key.pool, string(g.key.phase), g.key.handlers, g.key.tee, g.key.reason)
		line[2].colour = phaseColours[g.key.phase]
		rows = append(rows, line)
	}
	p.WriteString("\n")
	p.table("", rows)
	if folded {
		p.line(plain, "Nodes in the same state share a row; --all lists all %d.", len(nodes))
	}
}

func teeText(n NodeStatus) string {
	if n.TEE == nil {
		return "unknown"
	}
	names := make([]string, len(n.TEE))
	for i, tee := range n.TEE {
		names[i] = string(tee)
	}
	return cmp.Or(strings.Join(names, ","), "none")
}

func (p *page) nodeDetails(nodes []NodeStatus) {
	var problems, progress, unavailable, warnings groups[string]
	for _, n := range nodes {
		switch {
		case n.Message == "":
		case n.Phase.NeedsPerson():
			problems.add(n.Message, n.Name)
		default:
			progress.add(n.Message, n.Name)
		}
		for _, class := range n.Unavailable {
			unavailable.add(class.Name+": "+cmp.Or(class.Message, string(class.Reason)), n.Name)
		}
		for _, warning := range n.Warnings {
			warnings.add(warning, n.Name)
		}
	}
	p.notices("Problems", problems)
	p.notices("In progress", progress)
	p.notices("Unavailable classes", unavailable)
	p.notices("Warnings from nodes", warnings)
}
