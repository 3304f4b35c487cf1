// Package phrase words lists, counts and other people's text for messages.
package phrase

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// Some names the first three of a list and counts the rest.
func Some(all []string) string { return First(3, all) }

// First names the first few of a list and counts the rest.
func First(shown int, all []string) string {
	if len(all) <= shown {
		return strings.Join(all, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(all[:shown], ", "), len(all)-shown)
}

// Count puts a number before a noun whose plural ends in s.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Escaped spells out the control characters in a text, as \x1b, so that they cannot steer a terminal.
// Line ends and tabs stay.
func Escaped(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control) && r != '\n' && r != '\t' {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
