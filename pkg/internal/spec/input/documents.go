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

// document is one top-level value, in the types that the API server's JSON decoder gives.
type document struct {
	value      any
	duplicates []resolve.Finding
}

func (l limits) documentsIn(data []byte) ([]document, error) {
	if len(data) > l.bytes {
		return nil, l.tooLarge()
	}
	text, err := Text(data)
	if err != nil {
		return nil, err
	}
	if values, isJSON := l.jsonValues(text); isJSON {
		return l.jsonDocuments(values)
	}
	return l.yamlDocuments(text)
}

// jsonValues splits a JSON stream, and reports whether the text is one. JSON needs
// its own reader, because the YAML parser refuses streams and escapes such as \ud83d.
func (l limits) jsonValues(text []byte) ([]json.RawMessage, bool) {
	var values []json.RawMessage
	decoder := json.NewDecoder(bytes.NewReader(text))
	for len(values) <= l.documents {
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			return values, errors.Is(err, io.EOF)
		}
		values = append(values, value)
	}
	return values, true
}

func (l limits) jsonDocuments(values []json.RawMessage) ([]document, error) {
	count := 0
	for _, value := range values {
		count += countJSONValues(value)
	}
	if count > l.values || len(values) > l.documents {
		return nil, l.tooMany()
	}
	docs := make([]document, len(values))
	for i, value := range values {
		duplicates, err := kjson.UnmarshalStrict(value, &docs[i].value, kjson.DisallowDuplicateFields)
		if err != nil {
			return nil, fmt.Errorf("not valid JSON: %w", err)
		}
		if _, depth := measure(docs[i].value); depth > maxDepth {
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

// countJSONValues counts the punctuation that is not inside a string, which may hold a whole file of its own.
func countJSONValues(text json.RawMessage) int {
	count, inString := 0, false
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			inString = !inString
		case ',', '[', '{':
			if !inString {
				count++
			}
		}
	}
	return count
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
