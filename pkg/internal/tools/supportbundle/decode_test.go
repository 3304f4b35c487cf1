package supportbundle

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"io"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

var (
	base64Run = regexp.MustCompile(`[A-Za-z0-9+/_-]{12,}`)
	percent   = regexp.MustCompile(`%[0-9A-Fa-f]{2}`)
	escape    = regexp.MustCompile(`\\(?:u[0-9A-Fa-f]{4}|[nt"\\])`)
	planted   = regexp.MustCompile(`leak\d{4}x`)
)

// secretsIn finds the planted secrets in a text, under any depth of base64, gzip,
// percent-encoding and JSON strings. That covers data URLs too.
func secretsIn(text string) map[string]bool {
	found, seen := map[string]bool{}, map[string]bool{}
	for queue := []string{text}; len(queue) > 0; queue = queue[1:] {
		if text := queue[0]; !seen[text] {
			seen[text] = true
			for _, secret := range planted.FindAllString(text, -1) {
				found[secret] = true
			}
			queue = append(queue, decodings(text)...)
		}
	}
	return found
}

func decodings(text string) []string {
	decoded := []string{
		percent.ReplaceAllStringFunc(text, func(code string) string { plain, _ := url.PathUnescape(code); return plain }),
		escape.ReplaceAllStringFunc(text, func(code string) string { plain, _ := strconv.Unquote(`"` + code + `"`); return plain }),
	}
	for _, run := range base64Run.FindAllString(text, -1) {
		run = strings.NewReplacer("-", "+", "_", "/").Replace(run)
		// The encoded part may begin anywhere in the run.
		for offset := range 4 {
			data, _ := base64.RawStdEncoding.DecodeString(run[offset:])
			decoded = append(decoded, string(data))
		}
	}
	if start := strings.Index(text, "\x1f\x8b"); start >= 0 {
		if reader, err := gzip.NewReader(bytes.NewBufferString(text[start:])); err == nil {
			data, _ := io.ReadAll(reader)
			decoded = append(decoded, string(data))
		}
	}
	return decoded
}
