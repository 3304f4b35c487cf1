// Package input reads Kubernetes objects as people save them, and checks a
// CcRuntime as the API server would.
package input

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Text returns UTF-8 with LF line ends and no byte order mark.
func Text(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(decoderWithoutMark(data)), data)
	if err != nil {
		return nil, fmt.Errorf("decoding the text: %w", err)
	}
	// Files joined with cat have a byte order mark at the start of each.
	for _, lineEnd := range []string{"\r\n", "\r", "\n\uFEFF"} {
		text = bytes.ReplaceAll(text, []byte(lineEnd), []byte("\n"))
	}
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, fmt.Errorf("line %d is neither UTF-8 nor UTF-16 text: save the file as UTF-8", number)
		}
	}
	return text, nil
}

// decoderWithoutMark is for text with no byte order mark. A manifest starts with
// an ASCII character, which in UTF-16 has one zero byte.
func decoderWithoutMark(data []byte) transform.Transformer {
	switch bytes.IndexByte(data, 0) {
	case 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder()
	case 1:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder()
	}
	return transform.Nop
}
