package manifestedit

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ccruntime/ccruntime/pkg/internal/spec/input"
)

// yamlEditor is a YAML file, with the offset of each of its lines.
type yamlEditor struct {
	content, lineEnd string
	lineStarts       []int
	documents        []*yaml.Node
	// These two are filled when first needed, so that many edits to one long line or mapping take linear time.
	columns map[int][]int
	entries map[*yaml.Node]map[string]*yaml.Node
}

// lineBreak is all that the YAML parser counts as one. The parser never sees the byte order marks of files that were joined.
var lineBreak = regexp.MustCompile(`(\r\n|[\r\n])\x{FEFF}?|[\x{85}\x{2028}\x{2029}]`)

func parseYAML(content string) (t yamlEditor, err error) {
	t = yamlEditor{content: content, lineEnd: "\n", columns: map[int][]int{}, entries: map[*yaml.Node]map[string]*yaml.Node{}}
	t.lineStarts = []int{len(content) - len(strings.TrimPrefix(content, byteOrderMark))}
	for _, found := range lineBreak.FindAllStringIndex(content, -1) {
		t.lineStarts = append(t.lineStarts, found[1])
	}
	if at := strings.IndexAny(content, "\r\n"); at >= 0 {
		t.lineEnd = lineBreak.FindStringSubmatch(content[at:])[1]
	}
	t.documents, err = input.YAMLTrees([]byte(content))
	return t, err
}

// line counts from 1, as the parser does.
func (t yamlEditor) line(number int) string {
	end := len(t.content)
	if number < len(t.lineStarts) {
		end = t.lineStarts[number]
	}
	return t.content[t.lineStarts[number-1]:end]
}

// before is the part of a node's line that comes before it. The parser counts columns in characters.
func (t yamlEditor) before(node *yaml.Node) string {
	line := t.line(node.Line)
	if t.columns[node.Line] == nil {
		var starts []int
		for start := range line {
			starts = append(starts, start)
		}
		t.columns[node.Line] = append(starts, len(line))
	}
	starts := t.columns[node.Line]
	return line[:starts[min(node.Column, len(starts))-1]]
}

func (t yamlEditor) offset(node *yaml.Node) int {
	return t.lineStarts[node.Line-1] + len(t.before(node))
}

// entriesOf returns a mapping's values by their keys, with those that it merges in.
func (t yamlEditor) entriesOf(mapping *yaml.Node) map[string]*yaml.Node {
	mapping = cmp.Or(mapping.Alias, mapping)
	if known := t.entries[mapping]; known != nil || mapping.Kind != yaml.MappingNode {
		return known
	}
	entries := map[string]*yaml.Node{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Tag == "!!merge" {
			maps.Copy(entries, t.entriesOf(pair[1]))
		} else {
			entries[pair[0].Value] = pair[1]
		}
	}
	t.entries[mapping] = entries
	return entries
}

func (t yamlEditor) set(document int, path []string, value string) edit {
	return t.setBelow(t.documents[document], path, value)
}

// setBelow returns the edit that gives a path below a mapping a value, and makes the mappings on the way.
func (t yamlEditor) setBelow(mapping *yaml.Node, path []string, value string) edit {
	mapping = cmp.Or(mapping.Alias, mapping)
	if index, err := strconv.Atoi(path[0]); err == nil && mapping.Kind == yaml.SequenceNode && index < len(mapping.Content) {
		return t.setBelow(mapping.Content[index], path[1:], value)
	}
	present := t.entriesOf(mapping)[path[0]]
	switch {
	case present == nil:
		return t.insert(mapping, path, value)
	case len(path) > 1 && present.Kind != yaml.ScalarNode:
		return t.setBelow(present, path[1:], value)
	}
	replacement := flowValue(path[1:], value)
	if present.Value == "" && present.Style == 0 {
		replacement = " " + replacement // The key has nothing after its colon.
	} else if len(path) == 1 && present.Style == 0 && mapping.Style != yaml.FlowStyle {
		replacement = blockValue(value)
	}
	return edit{t.offset(present), t.scalarEnd(present), replacement}
}

// blockValue leaves one word as it is, such as an image's name or base64.
func blockValue(value string) string {
	if strings.Contains(value, " ") {
		return strconv.Quote(value)
	}
	return value
}

// quoted matches a scalar in either kind of quotes, with its escapes.
var quoted = regexp.MustCompile(`(?s)"(?:[^"\\]|\\.)*"|'(?:[^']|'')*'`)

func (t yamlEditor) scalarEnd(scalar *yaml.Node) int {
	end := t.offset(scalar)
	switch {
	case scalar.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0:
		if found := quoted.FindStringIndex(t.content[end:]); found != nil {
			return end + found[1]
		}
	case scalar.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		end = t.lineStarts[scalar.Line-1] + len(strings.TrimRight(t.line(scalar.Line), "\r\n"))
	case scalar.Anchor != "":
		end += len("&" + scalar.Anchor)
	}
	// In these styles the value's words stand in the text as they are.
	for word := range strings.FieldsSeq(scalar.Value) {
		end = min(end+max(0, strings.Index(t.content[end:], word))+len(word), len(t.content))
	}
	return end
}

// insert adds an entry at the start of a mapping, the only place that is known without reading to the end of a value.
func (t yamlEditor) insert(mapping *yaml.Node, path []string, value string) edit {
	if mapping.Style == yaml.FlowStyle || len(mapping.Content) == 0 {
		return t.insertInBraces(mapping, flowPair(path, value))
	}
	first := mapping.Content[0]
	indent := strings.Repeat(" ", first.Column-1)
	lines := path[0] + ":"
	for depth, key := range path[1:] {
		lines += t.lineEnd + indent + strings.Repeat("  ", depth+1) + key + ":"
	}
	lines += " " + blockValue(value) + t.lineEnd
	if t.before(first) != indent {
		return edit{t.offset(first), t.offset(first), lines + indent} // The mapping starts after a list's dash.
	}
	// The first key keeps the comment above it.
	number := first.Line
	for number > 1 && strings.HasPrefix(t.line(number-1), indent+"#") {
		number--
	}
	return edit{t.lineStarts[number-1], t.lineStarts[number-1], indent + lines}
}

func (t yamlEditor) insertInBraces(mapping *yaml.Node, pair string) edit {
	if len(mapping.Content) == 0 {
		at := t.offset(mapping) + strings.IndexByte(t.content[t.offset(mapping):], '{') + 1
		return edit{at, at, pair}
	}
	return beforeFirstPair(t.content, t.offset(mapping.Content[0]), pair)
}
