// Package annotate sets an annotation on the pods of a manifest. It edits the
// text in place, so that comments, order, quoting and line ends stay as they are.
package annotate

import (
	"bytes"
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

// Pods asks for each pod's value, and leaves alone one that gets none. A manifest in UTF-16 comes back as UTF-8.
func Pods(manifest []byte, key string, valueFor func(input.Pod) (string, error)) ([]byte, error) {
	pods, err := input.Pods(manifest)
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
	templates := podTemplates(documents)
	if err != nil || len(templates) != len(pods) {
		return nil, errors.Join(errByHand, err)
	}
	text := newText(string(body))
	var edits []edit
	for i, pod := range pods {
		value, err := valueFor(pod)
		if err != nil {
			return nil, err
		}
		if value != "" {
			edits = append(edits, text.set(templates[i], []string{"metadata", "annotations", key}, value))
			pods[i].Annotations = with(pod.Annotations, key, value)
		}
	}
	edited := slices.Concat(manifest[:len(manifest)-len(body)], []byte(text.apply(edits)))
	return edited, checkEdit(manifest, edited, pods, key)
}

var errByHand = errors.New("the file cannot be edited without changing more than the annotation, as when a pod's metadata is shared through a YAML anchor, " +
	"or JSON objects follow each other with no List around them: write that out, or add the annotation by hand")

func with(annotations map[string]string, key, value string) map[string]string {
	if annotations == nil {
		annotations = map[string]string{}
	}
	annotations[key] = value
	return annotations
}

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

// podTemplates finds the mappings that input.Pods reads, in the same order.
func podTemplates(objects []*yaml.Node) (templates []*yaml.Node) {
	for _, object := range objects {
		kind, items := child(object, "kind"), child(object, "items")
		switch {
		case object.Kind == yaml.SequenceNode:
			templates = append(templates, podTemplates(object.Content)...)
		case kind != nil && strings.HasSuffix(kind.Value, "List") && items != nil:
			templates = append(templates, podTemplates(items.Content)...)
		case kind != nil && kind.Value == "Pod":
			templates = append(templates, object)
		default:
			for _, path := range input.TemplatePaths {
				if template := child(object, strings.Split(path, ".")...); child(template, "spec", "containers") != nil {
					templates = append(templates, template)
					break
				}
			}
		}
	}
	return templates
}

// child follows keys through mappings and aliases. It returns nil where one is missing.
func child(node *yaml.Node, keys ...string) *yaml.Node {
	for _, key := range keys {
		if node != nil && node.Alias != nil {
			node = node.Alias
		}
		_, node = entry(node, key)
	}
	return node
}

func entry(mapping *yaml.Node, name string) (key, value *yaml.Node) {
	if mapping == nil || mapping.Kind != yaml.MappingNode {
		return nil, nil
	}
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Value == name {
			return pair[0], pair[1]
		}
	}
	return nil, nil
}

// checkEdit reads both texts as the cluster would. The pods must be as wanted, and all else the same.
func checkEdit(manifest, edited []byte, wanted []input.Pod, key string) error {
	pods, podsErr := input.Pods(edited)
	before, beforeErr := input.WithoutPodAnnotation(manifest, key)
	after, afterErr := input.WithoutPodAnnotation(edited, key)
	if errors.Join(podsErr, beforeErr, afterErr) != nil || !reflect.DeepEqual(pods, wanted) || !reflect.DeepEqual(before, after) {
		return errByHand
	}
	return nil
}
