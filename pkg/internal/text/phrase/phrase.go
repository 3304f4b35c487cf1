// Package phrase words lists and counts for messages.
package phrase

import (
	"fmt"
	"strings"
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
