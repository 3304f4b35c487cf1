// Package input reads Kubernetes objects as people save them, and checks a
// CcRuntime as the API server would.
package input

import (
	"bytes"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

// Limits on one input. They bound time and memory, and lie far above real use.
const (
	MaxBytes     = 4 << 20
	MaxDocuments = 1000
	// MaxValues and MaxBytes also bound what YAML aliases expand to.
	MaxValues = 200_000
	MaxDepth  = 100
	// MaxSpecValues bounds the CcRuntime itself: the API server's validator takes
	// time by the square of the number of errors.
	MaxSpecValues = 5000
)

var errTooLarge = fmt.Errorf("the input is over the limit of %d MiB: give only the objects that are needed", MaxBytes>>20)

// Read reads all of r, but stops with an error past MaxBytes.
func Read(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > MaxBytes {
		return nil, errTooLarge
	}
	return data, nil
}

// plainText returns UTF-8 with LF line ends and no byte order mark.
func plainText(data []byte) ([]byte, error) {
	if len(data) > MaxBytes {
		return nil, errTooLarge
	}
	if order, isUTF16 := utf16Order(data); isUTF16 {
		var err error
		if data, err = unicode.UTF16(order, unicode.UseBOM).NewDecoder().Bytes(data); err != nil {
			return nil, fmt.Errorf("reading UTF-16: %w", err)
		}
	}
	// Files joined with cat have a mark at the start of each.
	const mark = "\uFEFF"
	data = bytes.TrimPrefix(data, []byte(mark))
	for _, change := range []string{"\r\n", "\r", "\n" + mark} {
		data = bytes.ReplaceAll(data, []byte(change), []byte("\n"))
	}
	number := 0
	for line := range bytes.Lines(data) {
		number++
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, fmt.Errorf("line %d is neither UTF-8 nor UTF-16 text: save the file as UTF-8", number)
		}
	}
	return data, nil
}

// utf16Order goes by the byte order mark, or by the zero half of a first ASCII character.
func utf16Order(data []byte) (order unicode.Endianness, isUTF16 bool) {
	switch {
	case len(data) < 2:
		return order, false
	case data[0] == 0xFF && data[1] == 0xFE, data[0] != 0 && data[1] == 0:
		return unicode.LittleEndian, true
	case data[0] == 0xFE && data[1] == 0xFF, data[0] == 0 && data[1] != 0:
		return unicode.BigEndian, true
	}
	return order, false
}

// countValues estimates from the punctuation, before a parser spends memory on each value.
func countValues(text []byte) int {
	count := 0
	for _, mark := range []string{",", ":", "[", "{", "?", "- ", "-\t", "-\n"} {
		count += bytes.Count(text, []byte(mark))
	}
	return count
}
