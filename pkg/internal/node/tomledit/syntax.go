package tomledit

import (
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// span is a range of bytes.
type span struct{ start, end int }

// Statement is a table header or a key and its value.
type Statement struct {
	// lines covers the whole statement, with the comment and newline on its last line.
	lines span
	// Table is the latest header. Key is the full path, and equals Table for a header.
	Table, Key Key
	IsHeader   bool
	// Value is the text of a string or boolean. Items are an array's strings.
	Value string
	Items []Item
}

// Item is a string in an array.
type Item struct {
	span
	Value string
}

// ByteOrderMark may begin a file. It stays there.
const ByteOrderMark = "\uFEFF"

// maskByteOrderMark puts spaces in its place, so that the parser takes the text and each offset holds.
func maskByteOrderMark(text string) string {
	if rest, ok := strings.CutPrefix(text, ByteOrderMark); ok {
		return "   " + rest
	}
	return text
}

// scan lists a file's statements up to the first that is not TOML.
func scan(text string, template bool) []Statement {
	source := text
	if template {
		source = maskActions(text)
	}
	source = maskByteOrderMark(source)
	var (
		parser     unstable.Parser
		statements []Statement
		table      Key
	)
	parser.Reset([]byte(source))
	for parser.NextExpression() {
		node := parser.Expression()
		name, where := keyOf(node)
		s := Statement{IsHeader: node.Kind != unstable.KeyValue}
		if s.IsHeader {
			table, s.Key = name, name
		} else {
			s.Key, where = table.With(name...), spanOf(node)
			s.Value, s.Items = valueOf(node.Value())
		}
		s.Table, s.lines = table, wholeLines(text, where)
		statements = append(statements, s)
	}
	return statements
}

func spanOf(node *unstable.Node) span {
	return span{int(node.Raw.Offset), int(node.Raw.Offset + node.Raw.Length)}
}

func keyOf(node *unstable.Node) (name Key, last span) {
	for parts := node.Key(); parts.Next(); {
		name, last = append(name, string(parts.Node().Data)), spanOf(parts.Node())
	}
	return name, last
}

func valueOf(node *unstable.Node) (value string, items []Item) {
	if node.Kind != unstable.Array {
		return string(node.Data), nil
	}
	for children := node.Children(); children.Next(); {
		if child := children.Node(); child.Kind == unstable.String {
			items = append(items, Item{spanOf(child), string(child.Data)})
		}
	}
	return "", items
}

func wholeLines(text string, inner span) span {
	lines := span{strings.LastIndexByte(text[:inner.start], '\n') + 1, len(text)}
	if lines.start == 0 && strings.HasPrefix(text, ByteOrderMark) {
		lines.start = len(ByteOrderMark)
	}
	if i := strings.IndexByte(text[inner.end:], '\n'); i >= 0 {
		lines.end = inner.end + i + 1
	}
	return lines
}
