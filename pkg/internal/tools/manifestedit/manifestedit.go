// Package manifestedit sets values in a manifest. It edits the text in place,
// so that comments, order, quoting and line ends stay as they are.
package manifestedit

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/ccruntime/ccruntime/pkg/internal/spec/input"
)

// Change gives a field a value, and makes the mappings on the way to it.
type Change struct {
	// Object counts the manifest's objects as input.Objects does.
	Object int
	// Path has a number for an item of a list.
	Path []string
	// Value must need no quotes in YAML.
	Value string
}

// InPod is a change to a field of a pod, or of a workload's pod template.
func InPod(pod input.Pod, value string, path ...string) Change {
	return Change{pod.Object, slices.Concat(pod.Path, path), value}
}

// Apply returns the manifest with the changes. One in UTF-16 comes back as UTF-8.
func Apply(manifest []byte, changes []Change) ([]byte, error) {
	wanted, err := input.Objects(manifest)
	if err != nil {
		return nil, err
	}
	if !utf8.Valid(manifest) || bytes.IndexByte(manifest, 0) >= 0 {
		manifest, err = input.Text(manifest)
		if err != nil {
			return nil, err
		}
	}
	body := bytes.TrimPrefix(manifest, []byte("\uFEFF"))
	documents, err := parse(body)
	objects := objectsIn(documents)
	if err != nil || len(objects) != len(wanted) {
		return nil, errors.Join(errByHand, err)
	}

	text := newText(string(body))
	var edits []edit
	for _, change := range changes {
		edits = append(edits, text.set(objects[change.Object], change.Path, change.Value))
		wanted[change.Object].Set(change.Path, change.Value)
	}
	edited := slices.Concat(manifest[:len(manifest)-len(body)], []byte(text.apply(edits)))

	// Read as the cluster would read it, the new text must have the changes and no other.
	if got, err := input.Objects(edited); err != nil || !reflect.DeepEqual(got, wanted) {
		return nil, errByHand
	}
	return edited, nil
}

var errByHand = errors.New("the file cannot be edited without changing something else too, as when a part is shared through a YAML anchor, " +
	"or JSON objects follow each other with no List around them: write that out")

func parse(text []byte) (documents []*yaml.Node, err error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, fmt.Errorf("the parser says %w", err)
		}
		documents = append(documents, document.Content...)
	}
}

// objectsIn finds the mappings that input.Objects reads, in the same order.
func objectsIn(nodes []*yaml.Node) (objects []*yaml.Node) {
	for _, node := range nodes {
		node = cmp.Or(node.Alias, node)
		kind := valueOf(node, "kind")
		items := valueOf(node, "items")
		switch {
		case node.Kind == yaml.SequenceNode:
			objects = append(objects, objectsIn(node.Content)...)
		case kind != nil && strings.HasSuffix(kind.Value, "List") && items != nil:
			objects = append(objects, objectsIn(items.Content)...)
		case node.Kind == yaml.MappingNode:
			objects = append(objects, node)
		}
	}
	return objects
}

func valueOf(mapping *yaml.Node, name string) *yaml.Node {
	if mapping == nil || mapping.Kind != yaml.MappingNode {
		return nil
	}
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Value == name {
			return pair[1]
		}
	}
	return nil
}
