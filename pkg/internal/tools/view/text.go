// Package view turns the planner's output into what `plan` and `status` show:
// one value, printed as text or as JSON.
package view

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

// colour is an ANSI graphic rendition.
type colour string

const (
	plain  colour = ""
	bold   colour = "1"
	red    colour = "31"
	green  colour = "32"
	yellow colour = "33"
	cyan   colour = "36"
)

// maxRows is as many rows as a reader can take in. Longer lists are folded.
const maxRows = 30

// Style says how to print.
type Style struct {
	Colour bool
	// All lists every node, however many there are.
	All bool
}

type cell struct {
	text   string
	colour colour
}

func cells(texts ...string) []cell {
	row := make([]cell, len(texts))
	for i, text := range texts {
		row[i].text = text
	}
	return row
}

// facts are the rows of a summary.
type facts [][]cell

// add leaves out a fact that has no text.
func (f *facts) add(label, text string, c colour) {
	if text != "" {
		*f = append(*f, []cell{{label + ":", bold}, {text, c}})
	}
}

type page struct {
	Style
	strings.Builder
}

// printable keeps what a node or a pod reported from steering the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\t' {
			return ' '
		}
		return r
	}, text)
}

func (p *page) paint(c colour, text string) string {
	if !p.Colour || c == plain {
		return printable(text)
	}
	return "\x1b[" + string(c) + "m" + printable(text) + "\x1b[0m"
}

func (p *page) line(c colour, format string, args ...any) {
	p.WriteString(p.paint(c, fmt.Sprintf(format, args...)) + "\n")
}

func (p *page) heading(title string) {
	p.WriteString("\n")
	p.line(bold, "%s", title)
}

// table aligns rows by hand, because text/tabwriter would count the colours as width.
func (p *page) table(indent string, rows [][]cell) {
	widths := map[int]int{}
	for _, row := range rows {
		for i, c := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(c.text))
		}
	}
	for _, row := range rows {
		var line strings.Builder
		for i, c := range row {
			line.WriteString(p.paint(c.colour, c.text) + strings.Repeat(" ", widths[i]-utf8.RuneCountInString(c.text)+2))
		}
		p.WriteString(indent + strings.TrimRight(line.String(), " ") + "\n")
	}
}

func (p *page) list(title string, c colour, items []string) {
	if len(items) == 0 {
		return
	}
	p.heading(title)
	shown := p.limit(len(items), maxRows)
	for _, item := range items[:shown] {
		p.line(c, "  %s", item)
	}
	p.more(len(items) - shown)
}

func (p *page) limit(have, most int) int {
	if p.All {
		return have
	}
	return min(have, most)
}

func (p *page) more(hidden int) {
	if hidden > 0 {
		p.line(plain, "  and %d more; --all lists them", hidden)
	}
}

// names lists the first few names, and counts the rest.
func (p *page) names(all []string, most int) string {
	return phrase.First(p.limit(len(all), most), all)
}

// group is the nodes that have something in common.
type group[K comparable] struct {
	key   K
	nodes []string
}

// groups keeps them in the order in which their keys first came.
type groups[K comparable] struct {
	index map[K]int
	all   []group[K]
}

func (g *groups[K]) add(key K, node string) {
	if g.index == nil {
		g.index = map[K]int{}
	}
	at, seen := g.index[key]
	if !seen {
		at, g.index[key] = len(g.all), len(g.all)
		g.all = append(g.all, group[K]{key: key})
	}
	g.all[at].nodes = append(g.all[at].nodes, node)
}

// notices says each thing once, after the nodes that it is true of.
func (p *page) notices(title string, found groups[string]) {
	const most, named = 10, 3
	if len(found.all) == 0 {
		return
	}
	p.heading(title)
	shown := p.limit(len(found.all), most)
	for _, g := range found.all[:shown] {
		p.line(plain, "  %s: %s", p.names(g.nodes, named), g.key)
	}
	p.more(len(found.all) - shown)
}
