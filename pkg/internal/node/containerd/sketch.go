package containerd

import (
	"path"
	"regexp"
	"strings"
	"text/template/parse"
)

// We lack the data with which k3s renders a template. A sketch is one thing that the template
// could render to: each action gives a placeholder, and each branch is taken or not.

// placeholder is valid in TOML as a value, as a key, and inside a string.
const placeholder = "271828182"

var onlyPlaceholders = regexp.MustCompile(`(?m)^[ \t]*(` + placeholder + `[ \t]*)+\r?$`)

// sketch is a rendering. Its values are nil if it is not valid TOML.
type sketch struct {
	document
	values values
}

// sketchesOf renders a template with every branch taken, with none, and with all but each one in turn.
// A change that adds or removes no branch leaves each sketch at its place in the list.
func sketchesOf(name, text string) ([]sketch, error) {
	tree := parse.New(path.Base(name))
	tree.Mode = parse.SkipFuncCheck
	if _, err := tree.Parse(text, "", "", map[string]*parse.Tree{}); err != nil {
		return nil, err
	}
	var sketches []sketch
	draw := func(takes func(branch int) bool) (branches int) {
		s := sketcher{takes: takes}
		rendered := onlyPlaceholders.ReplaceAllString(s.render(tree.Root), "")
		leaves, _ := decode(rendered)
		sketches = append(sketches, sketch{document{text: rendered}, leaves})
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
