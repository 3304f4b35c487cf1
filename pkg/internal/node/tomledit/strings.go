package tomledit

import (
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// ReplaceStrings changes string values, however deep in arrays and inline tables, and keeps every other byte.
// replace gets a value with the last part of its key. It returns nil to leave it, and several values only for one in an array.
func ReplaceStrings(text []byte, replace func(key, value string, isInArray bool) []string) ([]byte, error) {
	r := replacer{text: text, replace: replace}
	var parser unstable.Parser
	parser.Reset([]byte(maskByteOrderMark(string(text))))
	for parser.NextExpression() {
		if node := parser.Expression(); node.Kind == unstable.KeyValue {
			r.walk(node, "", false)
		}
	}
	return append(r.done, text[r.copied:]...), parser.Error()
}

type replacer struct {
	text    []byte
	replace func(key, value string, isInArray bool) []string
	// done is the result for the first copied bytes of text.
	done   []byte
	copied int
}

func (r *replacer) walk(node *unstable.Node, key string, isInArray bool) {
	switch node.Kind {
	case unstable.KeyValue:
		name, _ := keyOf(node)
		r.walk(node.Value(), name.Last(), false)
	case unstable.Array, unstable.InlineTable:
		for children := node.Children(); children.Next(); {
			r.walk(children.Node(), key, node.Kind == unstable.Array)
		}
	case unstable.String:
		if values := r.replace(key, string(node.Data), isInArray); values != nil {
			r.write(spanOf(node), values)
		}
	}
}

func (r *replacer) write(old span, values []string) {
	quoted := make([]string, len(values))
	for i, value := range values {
		quoted[i] = Quote(value)
	}
	r.done = append(r.done, r.text[r.copied:old.start]...)
	r.done = append(r.done, strings.Join(quoted, ", ")...)
	r.copied = old.end
}
