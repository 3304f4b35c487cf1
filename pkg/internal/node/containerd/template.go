package containerd

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/node/tomledit"
)

// This file judges what a k3s or RKE2 template will render to. The rendered file on the host shows only the last start.

// sketch is one text that a template could render to. Its values are nil if it is not valid TOML.
type sketch struct {
	tomledit.Document
	values values
}

func sketchesOf(name, template string) (sketches []sketch, err error) {
	texts, err := sketchTexts(name, template)
	for _, text := range texts {
		leaves, _ := decode(text)
		sketches = append(sketches, sketch{tomledit.Document{Text: text}, leaves})
	}
	return sketches, err
}

// validSketches are those of a template that are TOML.
func validSketches(name, template string) []sketch {
	sketches, _ := sketchesOf(name, template) // checkTemplate reports a broken one.
	return slices.DeleteFunc(sketches, func(s sketch) bool { return s.values == nil })
}

// foreseeTemplate gives the rendered file's values the host settings that the template will have at the next start.
func foreseeTemplate(template *file, rendered values) {
	sketches := validSketches(template.path, template.Text)
	if len(sketches) == 0 {
		return
	}
	for name, leaf := range sketches[0].values {
		mayLack := slices.ContainsFunc(sketches, func(s sketch) bool { return s.values.at(leaf.Key) == nil })
		hasAction := strings.Contains(tomledit.Literal(leaf.Value), placeholder)
		mayVary := hasAction || slices.ContainsFunc(sketches, func(s sketch) bool { return !s.values.holds(leaf) })
		isBestGuess := !mayVary || rendered.at(leaf.Key) == nil
		if isHostSetting(leaf.Key) && !mayLack && isBestGuess {
			rendered[name] = leaf
		}
	}
}

// templateWouldKeep reports whether a setting that we write into the template is sure to be in its next rendering.
func (p *planner) templateWouldKeep(template *file, want setting) bool {
	edited := template.Document
	edited.Set([]setting{want})
	before, brokenBefore := sketchesOf(template.path, template.Text)
	after, brokenAfter := sketchesOf(template.path, edited.Text)
	if brokenBefore != nil || brokenAfter != nil {
		return brokenBefore != nil // checkTemplate refuses that.
	}
	rendered := p.baseline[0]
	hasTable, hasKey := rendered.Declares(want.Key.Parent()), rendered.Sets(want.Key)
	var valid, likeRendered []int
	explainsKey := false
	for i, s := range before {
		if s.values == nil {
			continue
		}
		valid, explainsKey = append(valid, i), explainsKey || s.Sets(want.Key)
		if s.Declares(want.Key.Parent()) == hasTable && s.Sets(want.Key) == hasKey {
			likeRendered = append(likeRendered, i)
		}
	}
	switch {
	case p.renderedIsAssumed:
	case len(likeRendered) > 0:
		valid = likeRendered
	case hasKey && len(valid) > 0 && !explainsKey:
		return false // An action prints the key itself.
	}
	return !slices.ContainsFunc(valid, func(i int) bool { return !after[i].values.holds(want) })
}

// checkTemplate refuses what k3s could not render, or would render to what containerd refuses.
// k3s would exit, and take a server's API with it.
func checkTemplate(f *file) error {
	if _, err := sketchesOf(f.path, f.Text); err != nil {
		return &ConfigError{f.path, fmt.Sprintf("is not a valid Go template (%v): repair it", err)}
	}
	if len(validSketches(f.path, f.Text)) == 0 && len(validSketches(f.path, f.original)) > 0 {
		return &ConfigError{f.path, "would not render to valid TOML with our lines: give each table and each key a line of its own, with no action before it"}
	}
	return nil
}

func (v values) holds(s setting) bool { return reflect.DeepEqual(v.at(s.Key), s.Value) }
