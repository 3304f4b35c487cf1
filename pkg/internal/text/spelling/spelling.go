// Package spelling finds the word that someone probably meant.
package spelling

import (
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the candidate that is fewest edits from word, ignoring case,
// and whether it is near enough for word to be a typo of it. In a tie, the first wins.
func Nearest(word string, candidates []string) (nearest string, isTypo bool) {
	// No valid name is longer than this, and comparing a huge word would be slow.
	const longest = 320
	word = strings.ToLower(word[:min(len(word), longest)])
	best := -1
	for _, candidate := range candidates {
		if d := levenshtein.ComputeDistance(word, strings.ToLower(candidate)); best < 0 || d < best {
			nearest, best = candidate, d
		}
	}
	return nearest, best >= 0 && best <= max(2, utf8.RuneCountInString(word)/3)
}
