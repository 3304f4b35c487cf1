// Package manifestedit sets values in a manifest. It edits the text in place,
// so that comments, order, quoting and line ends stay as they are.
package manifestedit

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/ccruntime/ccruntime/pkg/internal/spec/input"
)

// Change gives a field a value, and makes the mappings on the way to it.
type Change struct {
	// Object is a place among the manifest's objects, and Path starts there.
	Object int
	Path   input.Path
	// Value is printable ASCII.
	Value string
}

// InSpec is a change to a field of a pod's spec.
func InSpec(pod input.Pod, value string, path ...string) Change {
	return Change{pod.Object, pod.SpecPath.Child(path...), value}
}

// Annotation is a change to a pod that has an AnnotationsPath.
func Annotation(pod input.Pod, name, value string) Change {
	return Change{pod.Object, pod.AnnotationsPath.Child(name), value}
}

// editor finds the place for a change in the text of one syntax.
type editor interface {
	set(document int, path []string, value string) edit
}

// edit replaces the bytes from start to end.
type edit struct {
	start, end int
	with       string
}

var errByHand = errors.New("the file cannot be edited without changing something else too, as when a part is shared through a YAML anchor: write that part out")

// Apply returns the manifest after each round of changes. Two changes that make the same mapping need a round each.
// A manifest in UTF-16 comes back as UTF-8.
func Apply(manifest input.Manifest, rounds ...[]Change) (_ input.Manifest, err error) {
	if manifest.Data, err = asUTF8(manifest.Data); err != nil {
		return input.Manifest{}, err
	}
	for _, changes := range rounds {
		if manifest, err = applyRound(manifest, changes); err != nil {
			return input.Manifest{}, err
		}
	}
	return manifest, nil
}

func applyRound(manifest input.Manifest, changes []Change) (input.Manifest, error) {
	if len(changes) == 0 {
		return manifest, nil
	}
	text := string(manifest.Data)
	editor, err := editorFor(text)
	if err != nil {
		return input.Manifest{}, err
	}
	wanted := runtime.DeepCopyJSONValue(manifest.Documents).([]any)
	var edits []edit
	for _, change := range changes {
		object := manifest.Objects[change.Object]
		path := object.Path.Child(change.Path...)
		edits = append(edits, editor.set(object.Document, path, change.Value))
		wanted[object.Document] = withValue(wanted[object.Document], path, change.Value)
	}

	// Read as the cluster would read it, the new text must have the changes and no other.
	edited, err := input.ParseManifest(apply(text, edits))
	if err != nil {
		return input.Manifest{}, fmt.Errorf("the file could not be read with the changes: %w", err)
	}
	if !reflect.DeepEqual(edited.Documents, wanted) {
		return input.Manifest{}, errByHand
	}
	return edited, nil
}

// asUTF8 keeps the line ends and the byte order mark of a file that is UTF-8 already.
func asUTF8(data []byte) ([]byte, error) {
	if utf8.Valid(data) && bytes.IndexByte(data, 0) < 0 {
		return data, nil
	}
	return input.Text(data)
}

const byteOrderMark = "\uFEFF"

func editorFor(text string) (editor, error) {
	if editor, isJSON := parseJSON(text); isJSON {
		return editor, nil
	}
	return parseYAML(text)
}

func apply(text string, edits []edit) []byte {
	slices.SortStableFunc(edits, func(a, b edit) int { return a.start - b.start })
	var out bytes.Buffer
	done := 0
	// Pods that share a template through an alias give the same edit.
	for _, e := range slices.Compact(edits) {
		out.WriteString(text[done:max(done, e.start)])
		out.WriteString(e.with)
		done = max(done, e.end)
	}
	out.WriteString(text[done:])
	return out.Bytes()
}

// withValue makes a change to a decoded document.
func withValue(at any, path []string, value string) any {
	if len(path) == 0 {
		return value
	}
	items, _ := at.([]any)
	if index, err := strconv.Atoi(path[0]); err == nil && index < len(items) {
		items[index] = withValue(items[index], path[1:], value)
		return items
	}
	fields, _ := at.(map[string]any)
	if fields == nil {
		fields = map[string]any{}
	}
	fields[path[0]] = withValue(fields[path[0]], path[1:], value)
	return fields
}

// flowValue is valid as JSON and as YAML.
func flowValue(path []string, value string) string {
	if len(path) == 0 {
		return strconv.Quote(value)
	}
	return "{" + flowPair(path, value) + "}"
}

func flowPair(path []string, value string) string {
	return strconv.Quote(path[0]) + ": " + flowValue(path[1:], value)
}

// beforeFirstPair adds a pair to a mapping in braces. If the first pair starts a line, so does the new one.
func beforeFirstPair(text string, first int, pair string) edit {
	before := strings.TrimRight(text[:first], " \t")
	for _, lineEnd := range []string{"\r\n", "\n", "\r"} {
		if strings.HasSuffix(before, lineEnd) {
			return edit{first, first, pair + "," + lineEnd + text[len(before):first]}
		}
	}
	return edit{first, first, pair + ", "}
}
