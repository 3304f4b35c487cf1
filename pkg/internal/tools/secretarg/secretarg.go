// Package secretarg keeps a secret out of error messages, when a user has passed it in place of a file's name.
// Messages come from many libraries, which quote, split and shorten an argument, so it works on their text.
package secretarg

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	flagName = regexp.MustCompile(`^(--[a-z-]+=|-[a-zA-Z]=?)`)
	keyText  = regexp.MustCompile(`-----BEGIN|"kty"\s*:`)
	// document is JSON, or text of several lines.
	document = regexp.MustCompile(`^\{|\n`)
	hexKey   = regexp.MustCompile(`^[0-9a-fA-F]{32,}(=|$)`)
	// base64Run is long enough to hold a key of 128 bits.
	base64Run = regexp.MustCompile(`[\w+/-]{22,}`)
	extension = regexp.MustCompile(`\.\w{1,8}(=|$)`)
)

// IsKey reports whether an argument holds PEM or a JWK, which no flag takes.
func IsKey(arg string) bool { return keyText.MatchString(arg) && !exists(valueOf(arg)) }

// Hide returns a message without those of the arguments that may be secrets, and whether it had any part of one.
func Hide(message string, args []string) (shown string, hasHidden bool) {
	// A shorter piece would match the message's own words.
	const pieceSize = 8
	pieces := map[string]bool{}
	for _, arg := range args {
		value := valueOf(arg)
		if !mayBeSecret(value) {
			continue
		}
		for _, form := range []string{value, strconv.Quote(value)} {
			for end := pieceSize; end <= len(form); end++ {
				pieces[form[end-pieceSize:end]] = true
			}
		}
	}
	var out strings.Builder
	hiddenUntil := -1
	for at := range len(message) {
		if at+pieceSize <= len(message) && pieces[message[at:at+pieceSize]] {
			if at > hiddenUntil {
				out.WriteString("[hidden]")
			}
			hiddenUntil = at + pieceSize
		}
		if at >= hiddenUntil {
			out.WriteByte(message[at])
		}
	}
	return out.String(), hiddenUntil >= 0
}

func valueOf(arg string) string { return flagName.ReplaceAllString(arg, "") }

func mayBeSecret(value string) bool {
	text := strings.TrimSpace(value)
	switch {
	case exists(value):
		return false
	case document.MatchString(text), hexKey.MatchString(text):
		return true
	case extension.MatchString(text), isInDirectory(text):
		return false
	}
	return slices.ContainsFunc(base64Run.FindAllString(text, -1), hasBothCases)
}

func hasBothCases(text string) bool {
	return text != strings.ToLower(text) && text != strings.ToUpper(text)
}

// isInDirectory reports whether a path names a directory that exists. The root does not count, since base64 may start with a slash.
func isInDirectory(path string) bool {
	dir := filepath.Dir(path)
	return dir != filepath.Dir(dir) && exists(dir)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
