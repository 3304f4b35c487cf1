package input

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	kjson "sigs.k8s.io/json"
)

// kubectl's decoder knows only one separator: a line that holds just "---". YAML has these too.
var (
	endOrDirective  = regexp.MustCompile(`(?m)^(\.\.\.|%YAML)([ \t].*)?$`)
	startBeforeText = regexp.MustCompile(`(?m)^---[ \t]`)
)

// withPlainSeparators leaves every line, and every value in it, where it is.
func withPlainSeparators(text []byte) []byte {
	text = endOrDirective.ReplaceAll(text, []byte("---"))
	// kubectl's decoder can drop a last line that has no line end.
	if !bytes.HasSuffix(text, []byte("\n")) {
		text = append(text, '\n')
	}
	return text
}

// yamlDocuments returns the documents that are not empty. It uses kubectl's
// decoder, so that yes, 010 and merge keys mean what they will in the cluster.
func (l limits) yamlDocuments(text []byte) ([]document, error) {
	if estimateValues(text) > l.values {
		return nil, l.tooMany()
	}
	text = withPlainSeparators(text)
	outlines, err := l.scanYAML(text)
	if err != nil {
		return nil, err
	}
	decoder := utilyaml.NewYAMLToJSONDecoder(bytes.NewReader(startBeforeText.ReplaceAll(text, []byte("---\n"))))
	docs := make([]document, len(outlines))
	for i, outline := range outlines {
		docs[i].duplicates = outline.duplicates
		docs[i].value, err = nextValue(decoder)
		if err != nil {
			reason := strings.TrimPrefix(strings.TrimPrefix(err.Error(), "error converting YAML to JSON: "), "yaml: ")
			return nil, fmt.Errorf("the document at line %d is not valid YAML for Kubernetes: %s", outline.line, shorten(reason))
		}
	}
	return docs, nil
}

// nextValue decodes the next document that is not empty.
func nextValue(decoder *utilyaml.YAMLToJSONDecoder) (value any, err error) {
	for value == nil && err == nil {
		var converted json.RawMessage
		err = decoder.Decode(&converted)
		if err == nil && len(converted) > 0 {
			err = kjson.UnmarshalCaseSensitivePreserveInts(converted, &value)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil, errors.New("put a line with only --- before it")
	}
	return value, err
}
