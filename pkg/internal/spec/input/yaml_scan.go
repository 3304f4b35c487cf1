package input

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
)

// outline says where a YAML document starts, and which keys it repeats.
type outline struct {
	line       int
	duplicates []resolve.Finding
}

// yamlScan walks syntax trees as if their aliases were expanded, and stops at the limits.
type yamlScan struct {
	// addedValues and addedBytes are what the aliases stand for.
	addedValues, addedBytes int
	openAliases             int
	duplicates              []resolve.Finding
}

// scanYAML outlines each document that is not empty. It does what kubectl's decoder
// cannot: give the path of a duplicate key, and refuse aliases before they fill the memory.
func (l limits) scanYAML(text []byte) ([]outline, error) {
	var outlines []outline
	var scan yamlScan
	err := l.eachTree(text, func(root *yaml.Node) error {
		scan.duplicates = nil
		err := scan.walk(root, nil, 0)
		outlines = append(outlines, outline{root.Line, scan.duplicates})
		return err
	})
	return outlines, err
}

// eachTree parses the documents in turn, and passes over the empty ones.
func (l limits) eachTree(text []byte, take func(root *yaml.Node) error) error {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for count := 0; ; count++ {
		var root yaml.Node
		switch err := decoder.Decode(&root); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return syntaxError(text, err)
		case count > l.documents: // One more is allowed, because a final --- adds an empty document.
			return l.tooMany()
		case root.Content[0].ShortTag() == "!!null":
			continue
		}
		if err := take(&root); err != nil {
			return err
		}
	}
}

// YAMLTrees returns the syntax tree of each of a Manifest's documents. Their lines and columns are those of Text.
func YAMLTrees(data []byte) (trees []*yaml.Node, err error) {
	text, err := Text(data)
	if err != nil {
		return nil, err
	}
	err = ofManifests.eachTree(withPlainSeparators(text), func(root *yaml.Node) error {
		trees = append(trees, root.Content[0])
		return nil
	})
	return trees, err
}

// syntaxHints explain the usual damage from copying out of a web page or a chat.
var syntaxHints = []struct{ pattern, hint string }{
	{"(?m)^```", "remove the ``` lines of Markdown"},
	{`\x{A0}`, "replace the no-break spaces with plain ones"},
	{`[\x{201C}\x{201D}\x{2018}\x{2019}]`, "replace the curly quotes with straight ones"},
	{`(?m)^ *\t`, "indent with spaces, not tabs"},
	{`(?m)^\s*/[/*]`, "remove the // and /* comments"},
	{`\{\{`, "fill in the {{ template }} first"},
}

func syntaxError(text []byte, err error) error {
	if strings.Contains(err.Error(), "exceeded max depth") {
		return errTooDeep
	}
	message := shorten(strings.TrimPrefix(err.Error(), "yaml: "))
	for _, h := range syntaxHints {
		if regexp.MustCompile(h.pattern).Match(text) {
			message += "; " + h.hint
		}
	}
	return errors.New("not valid YAML or JSON: " + message)
}

func (s *yamlScan) walk(node *yaml.Node, path *field.Path, depth int) error {
	if depth > maxDepth {
		return errTooDeep
	}
	if s.openAliases > 0 {
		s.addedValues++
		s.addedBytes += len(node.Value)
	}
	if s.addedValues > usual.values || s.addedBytes > usual.bytes {
		return errAliases
	}
	switch node.Kind {
	case yaml.AliasNode:
		s.openAliases++
		defer func() { s.openAliases-- }()
		return s.walk(node.Alias, path, depth)
	case yaml.MappingNode:
		return s.walkMapping(node, path, depth)
	}
	for i, child := range node.Content {
		childPath := path
		if node.Kind == yaml.SequenceNode {
			childPath = path.Index(i)
		}
		if err := s.walk(child, childPath, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (s *yamlScan) walkMapping(node *yaml.Node, path *field.Path, depth int) error {
	lines := map[string]int{}
	for i := 0; i < len(node.Content); i += 2 {
		key, keyPath := node.Content[i], path.Child(shorten(node.Content[i].Value))
		first, seen := lines[key.Value]
		if seen && key.Tag != "!!merge" && len(s.duplicates) <= maxFindings {
			s.duplicates = append(s.duplicates, resolve.Finding{
				Field:   keyPath.String(),
				Message: fmt.Sprintf("duplicate key, on lines %d and %d: keep one", first, key.Line),
			})
		}
		lines[key.Value] = key.Line
		for _, child := range node.Content[i : i+2] {
			if err := s.walk(child, keyPath, depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}
