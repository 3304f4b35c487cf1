// Package spelling finds the word that someone probably meant.
package spelling

import "strings"

// Nearest returns the candidate that is fewest edits from word, ignoring case,
// and whether it is near enough to be taken for a slip. The first of equals wins.
func Nearest(word string, candidates []string) (nearest string, isSlip bool) {
	// No name that we know is longer, and the cost grows with the length.
	const longest = 320
	word = strings.ToLower(word[:min(len(word), longest)])
	best := -1
	for _, candidate := range candidates {
		if d := distance(word, strings.ToLower(candidate)); best < 0 || d < best {
			nearest, best = candidate, d
		}
	}
	return nearest, best >= 0 && best <= max(2, len(word)/3)
}

// distance is Levenshtein's.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			replace := diagonal
			if a[i] != b[j] {
				replace++
			}
			diagonal = row[j+1]
			row[j+1] = min(replace, row[j]+1, diagonal+1)
		}
	}
	return row[len(b)]
}
