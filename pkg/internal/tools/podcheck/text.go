package podcheck

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

// namesShown keeps a line readable on a large cluster. JSON has every name.
const namesShown = 5

// Text returns the verdict for people, with the nodes that share an answer and its reasons together.
func (v Verdict) Text() string {
	var out strings.Builder
	line := func(format string, args ...any) {
		// What a node reported must not steer the terminal.
		words := strings.FieldsFunc(fmt.Sprintf(format, args...), unicode.IsControl)
		out.WriteString(strings.Join(words, " ") + "\n")
	}
	if v.State != nil {
		line("%s is %s", v.Name, strings.TrimSuffix(string(v.State.Phase)+" on "+v.State.Node, " on "))
		for _, trouble := range v.State.Troubles {
			line("  %s: %s", trouble.Source, trouble.Message)
			for _, advice := range trouble.Advice {
				line("    %s", advice)
			}
		}
		line("")
	}
	line("%s", v.summary())
	for _, problem := range v.Problems {
		line("  %s: %s", problem.Subject, problem.Message)
	}
	for _, answer := range answers {
		for _, g := range v.groups(answer) {
			line("")
			line("%-8s %s", answer, phrase.First(namesShown, g.nodes))
			for _, finding := range g.findings {
				line("         - %s: %s", finding.Subject, finding.Message)
			}
		}
	}
	for _, note := range v.Notes {
		line("")
		line("Note: %s", note)
	}
	return out.String()
}

// Failure is nil for a pod that gets what it asks for, and is in no trouble.
func (v Verdict) Failure() error {
	switch {
	case v.State != nil && len(v.State.Troubles) > 0:
		return fmt.Errorf("%s is not ready", v.Name)
	case v.Fits == Yes:
		return nil
	case v.SawNoNodes:
		return errors.New(v.summary())
	case v.Fits == No:
		return fmt.Errorf("no node fits %s", v.Name)
	}
	return fmt.Errorf("no node is known to fit %s", v.Name)
}

func (v Verdict) summary() string {
	if v.SawNoNodes {
		return v.Name + map[Answer]string{Yes: " fits its class", Unknown: " is not known to fit its class", No: " does not fit its class"}[v.Fits]
	}
	counts := map[Answer]int{}
	for _, node := range v.Nodes {
		counts[node.Fits]++
	}
	summary := fmt.Sprintf("%s fits %d of %d nodes", v.Name, counts[Yes], len(v.Nodes))
	if counts[Unknown] > 0 {
		summary += fmt.Sprintf("; unknown for %d", counts[Unknown])
	}
	return summary
}

type group struct {
	nodes    []string
	findings []Finding
}

func (v Verdict) groups(answer Answer) []group {
	var groups []group
	for _, node := range v.Nodes {
		// Such a node is ruled out by the pod's own problems alone.
		if node.Fits != answer || answer == No && len(node.Findings) == 0 {
			continue
		}
		at := slices.IndexFunc(groups, func(g group) bool { return slices.Equal(g.findings, node.Findings) })
		if at < 0 {
			at, groups = len(groups), append(groups, group{findings: node.Findings})
		}
		groups[at].nodes = append(groups[at].nodes, node.Name)
	}
	return groups
}
