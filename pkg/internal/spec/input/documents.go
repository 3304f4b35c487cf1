package input

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/validation/field"
	kjson "sigs.k8s.io/json"
	kyaml "sigs.k8s.io/yaml"

	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
)

var (
	errTooMany = fmt.Errorf("the input is over the limit of %d values or %d documents: give only the objects that are needed", MaxValues, MaxDocuments)
	errTooDeep = fmt.Errorf("the input is over the limit of %d levels of nesting: look for an unclosed bracket, or an alias inside its own anchor", MaxDepth)
	errAliases = fmt.Errorf("YAML aliases expand to over the limit of %d values or %d MiB: write the values out", MaxValues, MaxBytes>>20)
)

// document is one top-level value, in the types that the API server's JSON decoder gives.
type document struct {
	value      any
	duplicates []resolve.Finding
}

func documents(data []byte) ([]document, error) {
	text, err := plainText(data)
	if err != nil {
		return nil, err
	}
	if countValues(text) > MaxValues {
		return nil, errTooMany
	}
	if values, isJSON := jsonValues(text); isJSON {
		return jsonDocuments(values)
	}
	return yamlDocuments(text)
}

// jsonValues splits a JSON stream. Some JSON, such as a surrogate pair, is not YAML.
func jsonValues(text []byte) ([]json.RawMessage, bool) {
	var values []json.RawMessage
	decoder := json.NewDecoder(bytes.NewReader(text))
	for len(values) <= MaxDocuments {
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			return values, errors.Is(err, io.EOF)
		}
		values = append(values, value)
	}
	return values, true
}

func jsonDocuments(values []json.RawMessage) ([]document, error) {
	if len(values) > MaxDocuments {
		return nil, errTooMany
	}
	docs := make([]document, len(values))
	for i, value := range values {
		duplicates, err := kjson.UnmarshalStrict(value, &docs[i].value, kjson.DisallowDuplicateFields)
		if err != nil {
			return nil, fmt.Errorf("not valid JSON: %w", err)
		}
		if _, depth := measure(docs[i].value); depth > MaxDepth {
			return nil, errTooDeep
		}
		// kubectl decodes a file and encodes it again, which makes 2.0 an integer.
		if err := convert(docs[i].value, &docs[i].value); err != nil {
			return nil, fmt.Errorf("not valid JSON: %w", err)
		}
		for _, duplicate := range duplicates {
			docs[i].duplicates = append(docs[i].duplicates, resolve.Finding{Field: fieldOf(duplicate), Message: "duplicate key: keep one"})
		}
	}
	return docs, nil
}

func fieldOf(strictError error) string {
	if located, ok := errors.AsType[kjson.FieldError](strictError); ok {
		return located.FieldPath()
	}
	return strictError.Error()
}

// measure counts the values in a decoded document, and its levels.
func measure(value any) (values, depth int) {
	children, _ := value.([]any)
	if fields, isObject := value.(map[string]any); isObject {
		children = slices.Collect(maps.Values(fields))
	}
	for _, child := range children {
		childValues, childDepth := measure(child)
		values, depth = values+childValues, max(depth, childDepth)
	}
	return values + 1, depth + 1
}

// chunk is the text of one YAML document.
type chunk struct {
	text        []byte
	linesBefore int
}

var documentMarker = regexp.MustCompile(`^(---|\.\.\.|%YAML)(\s|$)`)

func splitYAML(text []byte) ([]chunk, error) {
	chunks := []chunk{{}}
	number := 0
	for line := range bytes.Lines(text) {
		if (line[0] == '-' || line[0] == '.' || line[0] == '%') && documentMarker.Match(line) {
			if len(chunks) > MaxDocuments {
				return nil, errTooMany
			}
			chunks = append(chunks, chunk{linesBefore: number})
			if line[0] != '-' {
				line = []byte("\n")
			}
		}
		last := &chunks[len(chunks)-1]
		last.text = append(last.text, line...)
		number++
	}
	return chunks, nil
}

func yamlDocuments(text []byte) ([]document, error) {
	chunks, err := splitYAML(text)
	if err != nil {
		return nil, err
	}
	var docs []document
	var scan yamlScan
	for _, chunk := range chunks {
		doc, err := scan.document(chunk)
		if err != nil {
			return nil, err
		}
		docs = append(docs, doc)
	}
	return docs, nil
}

// yamlScan walks a syntax tree as if its aliases were expanded, and stops at the limits.
type yamlScan struct {
	values, bytes int
	linesBefore   int
	duplicates    []resolve.Finding
}

func (s *yamlScan) document(c chunk) (document, error) {
	var root yaml.Node
	if err := parseYAML(c.text, &root); err != nil {
		return document{}, syntaxError(c, err)
	}
	s.linesBefore, s.duplicates = c.linesBefore, nil
	if err := s.walk(&root, nil, 0); err != nil {
		return document{}, err
	}
	// kubectl's own conversion, so that yes, 010 and merge keys mean what they will in the cluster.
	converted, err := kyaml.YAMLToJSON(c.text)
	if err != nil {
		return document{}, fmt.Errorf("the document at line %d is not valid YAML for Kubernetes: %s", c.linesBefore+1, shorten(strings.TrimPrefix(err.Error(), "yaml: ")))
	}
	doc := document{duplicates: s.duplicates}
	return doc, kjson.UnmarshalCaseSensitivePreserveInts(converted, &doc.value)
}

// parseYAML also reads past the first value, where yaml.Unmarshal would drop the rest unseen.
func parseYAML(text []byte, root *yaml.Node) error {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	err := decoder.Decode(root)
	if err == nil {
		err = decoder.Decode(&yaml.Node{})
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// syntaxHints name what copying from a web page or a chat leaves behind, which the parser does not.
var syntaxHints = []struct{ pattern, hint string }{
	{"(?m)^```", "remove the ``` lines of Markdown"},
	{`\x{A0}`, "replace the no-break spaces with plain ones"},
	{`[\x{201C}\x{201D}\x{2018}\x{2019}]`, "replace the curly quotes with straight ones"},
	{`(?m)^ *\t`, "indent with spaces, not tabs"},
	{`(?m)^\s*/[/*]`, "remove the // and /* comments"},
	{`\{\{`, "fill in the {{ template }} first"},
}

func syntaxError(c chunk, err error) error {
	if strings.Contains(err.Error(), "exceeded max depth") {
		return errTooDeep
	}
	// Parsed again at its place in the file, the error has the file's line number.
	if located := parseYAML(append(bytes.Repeat([]byte("\n"), c.linesBefore), c.text...), &yaml.Node{}); located != nil {
		err = located
	}
	message := shorten(strings.TrimPrefix(err.Error(), "yaml: "))
	for _, h := range syntaxHints {
		if regexp.MustCompile(h.pattern).Match(c.text) {
			message += "; " + h.hint
		}
	}
	return errors.New("not valid YAML or JSON: " + message)
}

func (s *yamlScan) walk(node *yaml.Node, path *field.Path, depth int) error {
	if depth > MaxDepth {
		return errTooDeep
	}
	s.values++
	s.bytes += len(node.Value)
	if s.values > MaxValues || s.bytes > MaxBytes {
		return errAliases
	}
	switch node.Kind {
	case yaml.AliasNode:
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
		if first, seen := lines[key.Value]; seen && key.Tag != "!!merge" && len(s.duplicates) <= maxFindings {
			s.duplicates = append(s.duplicates, resolve.Finding{
				Field:   keyPath.String(),
				Message: fmt.Sprintf("duplicate key, on lines %d and %d: keep one", s.linesBefore+first, s.linesBefore+key.Line),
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
