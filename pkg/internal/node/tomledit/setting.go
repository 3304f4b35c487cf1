package tomledit

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Key is the path of a TOML table or value.
type Key []string

// With returns a longer key.
func (k Key) With(parts ...string) Key { return slices.Concat(k, parts) }

// Parent is the table that holds the key.
func (k Key) Parent() Key { return k[:len(k)-1] }

// Last is the key's name within its table.
func (k Key) Last() string { return k[len(k)-1] }

// Equal reports whether two keys have the same parts.
func (k Key) Equal(other Key) bool { return slices.Equal(k, other) }

// Under reports whether the key is the prefix, or lies within it.
func (k Key) Under(prefix Key) bool {
	return len(k) >= len(prefix) && slices.Equal(k[:len(prefix)], prefix)
}

var bareKey = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

// String writes the key as TOML.
func (k Key) String() string {
	parts := slices.Clone(k)
	for i, part := range parts {
		if !bareKey.MatchString(part) {
			parts[i] = Quote(part)
		}
	}
	return strings.Join(parts, ".")
}

// Quote writes a TOML string that also stays text in a Go template and under ${variable} expansion.
func Quote(text string) string {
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

// Setting is a key with a string, a boolean or a list of strings.
type Setting struct {
	Key   Key
	Value any
}

// line writes the setting as it stands in a table.
func (s Setting) line(table Key) string {
	return s.Key[len(table):].String() + " = " + Literal(s.Value)
}

// Literal writes a setting's value as TOML.
func Literal(value any) string {
	switch v := value.(type) {
	case string:
		return Quote(v)
	case []any:
		items := make([]string, len(v))
		for i, item := range v {
			items[i] = Literal(item)
		}
		return "[" + strings.Join(items, ", ") + "]"
	default:
		return fmt.Sprint(v)
	}
}

// TableLines writes settings as TOML. The settings of one table must be next to each other.
func TableLines(settings []Setting) []string {
	var lines []string
	var table Key
	for _, s := range settings {
		if !table.Equal(s.Key.Parent()) {
			table = s.Key.Parent()
			lines = append(lines, "["+table.String()+"]")
		}
		lines = append(lines, "  "+s.line(table))
	}
	return lines
}
