package containerd

import (
	"path"
	"regexp"
	"strings"
	"text/template/parse"
)

// This file reads a Go template of a TOML file, such as k3s has for containerd, without the data that it is rendered with.

// placeholder is what each action gives in a sketch. It is valid in TOML as a value, as a key, and inside a string.
const placeholder = "271828182"

var onlyPlaceholders = regexp.MustCompile(`(?m)^[ \t]*(` + placeholder + `[ \t]*)+\r?$`)

// sketchTexts returns texts that a template could render to: with every branch taken, with none, and with all but each one in turn.
// A change that adds or removes no branch leaves each sketch at its place in the list.
func sketchTexts(name, text string) ([]string, error) {
	tree := parse.New(path.Base(name))
	tree.Mode = parse.SkipFuncCheck
	if _, err := tree.Parse(text, "", "", map[string]*parse.Tree{}); err != nil {
		return nil, err
	}
	var sketches []string
	draw := func(takes func(branch int) bool) (branches int) {
		s := sketcher{takes: takes}
		sketches = append(sketches, onlyPlaceholders.ReplaceAllString(s.render(tree.Root), ""))
		return s.branches
	}
	branches := draw(func(int) bool { return true })
	draw(func(int) bool { return false })
	for skipped := range branches {
		draw(func(branch int) bool { return branch != skipped })
	}
	return sketches, nil
}

// sketcher renders one sketch, and numbers the branches as it meets them.
type sketcher struct {
	takes    func(branch int) bool
	branches int
}

func (s *sketcher) render(list *parse.ListNode) string {
	if list == nil {
		return ""
	}
	var out strings.Builder
	for _, node := range list.Nodes {
		switch node := node.(type) {
		case *parse.TextNode:
			out.Write(node.Text)
		case *parse.ActionNode:
			if len(node.Pipe.Decl) == 0 {
				out.WriteString(placeholder)
			}
		case *parse.IfNode:
			out.WriteString(s.choose(node.BranchNode))
		case *parse.WithNode:
			out.WriteString(s.choose(node.BranchNode))
		case *parse.RangeNode:
			out.WriteString(s.choose(node.BranchNode))
		}
	}
	return out.String()
}

// choose renders both sides, so that the branches inside them keep their numbers.
func (s *sketcher) choose(branch parse.BranchNode) string {
	taken := s.takes(s.branches)
	s.branches++
	body, otherwise := s.render(branch.List), s.render(branch.ElseList)
	if taken {
		return body
	}
	return otherwise
}
