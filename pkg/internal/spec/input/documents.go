package input

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	kjson "sigs.k8s.io/json"

	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
)

var (
	errTooMany = fmt.Errorf("the input is over the limit of %d values or %d documents: give only the objects that are needed", MaxValues, MaxDocuments)
	errTooDeep = fmt.Errorf("the input is over the limit of %d levels of nesting: look for an unclosed bracket, or an alias inside its own anchor", MaxDepth)
	errAliases = fmt.Errorf("YAML aliases expand to over the limit of %d values or %d MiB: write the values out", MaxValues, MaxBytes>>20)
)

// document is one top-level value, in the types that the API server's JSON decoder gives.
type document struct {
	value      any
	duplicates []resolve.Finding
}

func documents(data []byte) ([]document, error) {
	text, err := Text(data)
	if err != nil {
		return nil, err
	}
	if estimateValues(text) > MaxValues {
		return nil, errTooMany
	}
	if values, isJSON := jsonValues(text); isJSON {
		return jsonDocuments(values)
	}
	return yamlDocuments(text)
}

// jsonValues splits a JSON stream, and reports whether the text is one. JSON needs
// its own reader, because the YAML parser refuses streams and escapes such as \ud83d.
func jsonValues(text []byte) ([]json.RawMessage, bool) {
	var values []json.RawMessage
	decoder := json.NewDecoder(bytes.NewReader(text))
	for len(values) <= MaxDocuments {
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			return values, errors.Is(err, io.EOF)
		}
		values = append(values, value)
	}
	return values, true
}

func jsonDocuments(values []json.RawMessage) ([]document, error) {
	if len(values) > MaxDocuments {
		return nil, errTooMany
	}
	docs := make([]document, len(values))
	for i, value := range values {
		duplicates, err := kjson.UnmarshalStrict(value, &docs[i].value, kjson.DisallowDuplicateFields)
		if err != nil {
			return nil, fmt.Errorf("not valid JSON: %w", err)
		}
		if _, depth := measure(docs[i].value); depth > MaxDepth {
			return nil, errTooDeep
		}
		// kubectl decodes a file and encodes it again, which makes 2.0 an integer.
		if err := convert(docs[i].value, &docs[i].value); err != nil {
			return nil, fmt.Errorf("not valid JSON: %w", err)
		}
		for _, duplicate := range duplicates {
			docs[i].duplicates = append(docs[i].duplicates, resolve.Finding{Field: fieldOf(duplicate), Message: "duplicate key: keep one"})
		}
	}
	return docs, nil
}

func fieldOf(strictError error) string {
	if located, ok := errors.AsType[kjson.FieldError](strictError); ok {
		return located.FieldPath()
	}
	return strictError.Error()
}

// measure counts the values in a decoded document, and its levels of nesting.
func measure(value any) (values, depth int) {
	children, _ := value.([]any)
	if fields, isObject := value.(map[string]any); isObject {
		children = slices.Collect(maps.Values(fields))
	}
	for _, child := range children {
		childValues, childDepth := measure(child)
		values, depth = values+childValues, max(depth, childDepth)
	}
	return values + 1, depth + 1
}

// estimateValues counts punctuation, so that a huge input is refused before a parser spends memory on it.
func estimateValues(text []byte) int {
	count := 0
	for _, mark := range []string{",", ":", "[", "{", "?", "- ", "-\t", "-\n"} {
		count += bytes.Count(text, []byte(mark))
	}
	return count
}
