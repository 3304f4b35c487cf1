package input

import (
	"slices"
	"strconv"
	"strings"
)

// Path leads to a field. It has a number for an item of a list.
type Path []string

// Child returns a longer path, and leaves this one as it is.
func (p Path) Child(keys ...string) Path { return slices.Concat(p, keys) }

// Index returns the path of an item.
func (p Path) Index(i int) Path { return p.Child(strconv.Itoa(i)) }

// StartsWith reports whether the path is the other, or lies below it.
func (p Path) StartsWith(other Path) bool {
	return len(p) >= len(other) && slices.Equal(p[:len(other)], other)
}

// String writes the path as Kubernetes' messages do, such as spec.containers[0].image.
func (p Path) String() string {
	var out strings.Builder
	for _, key := range p {
		if _, err := strconv.Atoi(key); err == nil {
			out.WriteString("[" + key + "]")
		} else {
			out.WriteString("." + shorten(key))
		}
	}
	return shorten(strings.TrimPrefix(out.String(), "."))
}

// valueAt returns nil if a decoded value has nothing at the path.
func valueAt(value any, path ...string) any {
	for _, key := range path {
		items, isList := value.([]any)
		index, err := strconv.Atoi(key)
		if isList && err == nil && index < len(items) {
			value = items[index]
		} else {
			fields, _ := value.(map[string]any)
			value = fields[key]
		}
	}
	return value
}

func mappingAt(value any, path ...string) map[string]any {
	fields, _ := valueAt(value, path...).(map[string]any)
	return fields
}

func textAt(value any, path ...string) string {
	text, _ := valueAt(value, path...).(string)
	return text
}
