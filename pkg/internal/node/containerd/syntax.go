package containerd

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// key is the path of a TOML table or value.
type key []string

func (k key) with(parts ...string) key { return slices.Concat(k, parts) }

func (k key) parent() key { return k[:len(k)-1] }

func (k key) last() string { return k[len(k)-1] }

func (k key) equal(other key) bool { return slices.Equal(k, other) }

func (k key) under(prefix key) bool {
	return len(k) >= len(prefix) && slices.Equal(k[:len(prefix)], prefix)
}

var bareKey = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

func (k key) String() string {
	parts := slices.Clone(k)
	for i, part := range parts {
		if !bareKey.MatchString(part) {
			parts[i] = quote(part)
		}
	}
	return strings.Join(parts, ".")
}

// quote writes a TOML string that also stays text in a Go template and under ${variable} expansion.
func quote(text string) string {
	var out strings.Builder
	for _, r := range text {
		if r < ' ' || r == 0x7f || strings.ContainsRune(`"\{}$#`, r) {
			fmt.Fprintf(&out, `\u%04X`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return `"` + out.String() + `"`
}

// span is a range of bytes.
type span struct{ start, end int }

// statement is a table header or a key and its value.
type statement struct {
	// lines covers the whole statement, with the comment and newline on its last line.
	lines span
	// table is the latest header; key is the full path, and equals table for a header.
	table, key key
	header     bool
	// end is where the value stops.
	end int
	// value is the text of a string or boolean; items are an array's strings.
	value string
	items []item
}

type item struct {
	span
	value string
}

const byteOrderMark = "\uFEFF"

// scan lists a file's statements up to the first that is not TOML.
func scan(text string, template bool) []statement {
	source := text
	if template {
		source = maskActions(text)
	}
	if rest, ok := strings.CutPrefix(source, byteOrderMark); ok {
		source = "   " + rest
	}
	var (
		parser     unstable.Parser
		statements []statement
		table      key
	)
	parser.Reset([]byte(source))
	for parser.NextExpression() {
		node := parser.Expression()
		name, where := keyOf(node)
		s := statement{header: node.Kind != unstable.KeyValue}
		if s.header {
			table, s.key = name, name
		} else {
			s.key, where = table.with(name...), spanOf(node)
			s.value, s.items = valueOf(node.Value())
		}
		s.table, s.end, s.lines = table, where.end, wholeLines(text, where)
		statements = append(statements, s)
	}
	return statements
}

func spanOf(node *unstable.Node) span {
	return span{int(node.Raw.Offset), int(node.Raw.Offset + node.Raw.Length)}
}

func keyOf(node *unstable.Node) (name key, last span) {
	for parts := node.Key(); parts.Next(); {
		name, last = append(name, string(parts.Node().Data)), spanOf(parts.Node())
	}
	return name, last
}

func valueOf(node *unstable.Node) (value string, items []item) {
	if node.Kind != unstable.Array {
		return string(node.Data), nil
	}
	for children := node.Children(); children.Next(); {
		if child := children.Node(); child.Kind == unstable.String {
			items = append(items, item{spanOf(child), string(child.Data)})
		}
	}
	return "", items
}

func wholeLines(text string, inner span) span {
	lines := span{strings.LastIndexByte(text[:inner.start], '\n') + 1, len(text)}
	if lines.start == 0 && strings.HasPrefix(text, byteOrderMark) {
		lines.start = len(byteOrderMark)
	}
	if i := strings.IndexByte(text[inner.end:], '\n'); i >= 0 {
		lines.end = inner.end + i + 1
	}
	return lines
}

// isImports ignores case, as containerd does.
func (s statement) isImports() bool {
	return !s.header && len(s.key) == 1 && strings.EqualFold(s.key[0], "imports")
}
