package manifestedit

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// text is a YAML or JSON file, with the offset of each of its lines.
type text struct {
	content, lineEnd string
	lineStarts       []int
}

// edit replaces the bytes from start to end.
type edit struct {
	start, end int
	with       string
}

// lineBreak is all that the YAML parser counts as one.
var lineBreak = regexp.MustCompile(`\r\n|[\r\n\x{85}\x{2028}\x{2029}]`)

func newText(content string) text {
	t := text{content: content, lineEnd: "\n", lineStarts: []int{0}}
	for _, found := range lineBreak.FindAllStringIndex(content, -1) {
		t.lineStarts = append(t.lineStarts, found[1])
	}
	if at := strings.IndexAny(content, "\r\n"); at >= 0 {
		t.lineEnd = lineBreak.FindString(content[at:])
	}
	return t
}

// line counts from 1, as the parser does.
func (t text) line(number int) string {
	end := len(t.content)
	if number < len(t.lineStarts) {
		end = t.lineStarts[number]
	}
	return t.content[t.lineStarts[number-1]:end]
}

// before is the part of a node's line that comes before it.
func (t text) before(node *yaml.Node) string {
	characters := []rune(t.line(node.Line))
	return string(characters[:min(node.Column-1, len(characters))])
}

func (t text) offset(node *yaml.Node) int { return t.lineStarts[node.Line-1] + len(t.before(node)) }

func (t text) apply(edits []edit) string {
	slices.SortFunc(edits, func(a, b edit) int { return a.start - b.start })
	var out strings.Builder
	done := 0
	// Pods that share a template through an alias give the same edit.
	for _, e := range slices.Compact(edits) {
		out.WriteString(t.content[done:max(done, e.start)] + e.with)
		done = max(done, e.end)
	}
	return out.String() + t.content[done:]
}

// set returns the edit that gives a path below a mapping a value, and makes the mappings on the way.
func (t text) set(mapping *yaml.Node, path []string, value string) edit {
	if mapping.Alias != nil {
		mapping = mapping.Alias
	}
	if index, err := strconv.Atoi(path[0]); err == nil && mapping.Kind == yaml.SequenceNode && index < len(mapping.Content) {
		return t.set(mapping.Content[index], path[1:], value)
	}
	present := valueOf(mapping, path[0])
	switch {
	case present == nil:
		return t.insert(mapping, path, value)
	case len(path) > 1 && present.Kind != yaml.ScalarNode:
		return t.set(present, path[1:], value)
	}
	replacement := flowValue(path[1:], value)
	if present.Value == "" && present.Style == 0 {
		replacement = " " + replacement // The key has nothing after its colon.
	} else if len(path) == 1 && present.Style == 0 && mapping.Style != yaml.FlowStyle {
		replacement = value
	}
	return edit{t.offset(present), t.scalarEnd(present), replacement}
}

// flowValue is valid as JSON and as YAML.
func flowValue(path []string, value string) string {
	if len(path) == 0 {
		return strconv.Quote(value)
	}
	return "{" + strconv.Quote(path[0]) + ": " + flowValue(path[1:], value) + "}"
}

// quoted matches a scalar in either kind of quotes, with its escapes.
var quoted = regexp.MustCompile(`(?s)"(?:[^"\\]|\\.)*"|'(?:[^']|'')*'`)

func (t text) scalarEnd(scalar *yaml.Node) int {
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
func (t text) insert(mapping *yaml.Node, path []string, value string) edit {
	if mapping.Style == yaml.FlowStyle || len(mapping.Content) == 0 {
		return t.insertInBraces(mapping, strconv.Quote(path[0])+": "+flowValue(path[1:], value))
	}
	first := mapping.Content[0]
	indent := strings.Repeat(" ", first.Column-1)
	lines := path[0] + ":"
	for depth, key := range path[1:] {
		lines += t.lineEnd + indent + strings.Repeat("  ", depth+1) + key + ":"
	}
	lines += " " + value + t.lineEnd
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

func (t text) insertInBraces(mapping *yaml.Node, pair string) edit {
	if len(mapping.Content) == 0 {
		at := t.offset(mapping) + strings.IndexByte(t.content[t.offset(mapping):], '{') + 1
		return edit{at, at, pair}
	}
	first, separator := mapping.Content[0], ", "
	if indent := t.before(first); strings.TrimSpace(indent) == "" {
		separator = "," + t.lineEnd + indent
	}
	return edit{t.offset(first), t.offset(first), pair + separator}
}
