package input

import (
	"fmt"
	"regexp"
)

// Kubernetes' parser takes minutes over a quantity such as 1e-999999999, or one of millions of digits. They are refused before it runs.
const maxQuantityLength = 1000

var (
	// A CcRuntime's quantities are also compared, which is slow sooner than parsing is.
	tooLargeToCompare = regexp.MustCompile(`[0-9.][eE][+-]?[0-9]{3}`)
	tooSmallToParse   = regexp.MustCompile(`[0-9.][eE]-[0-9]{6}`)
)

// quantityProblem says why a quantity must not be parsed, or returns "".
func quantityProblem(text string, hugeExponent *regexp.Regexp) string {
	switch {
	case len(text) > maxQuantityLength:
		return fmt.Sprintf("a quantity may have at most %d characters", maxQuantityLength)
	case hugeExponent.MatchString(text):
		return "the exponent is too large: use two digits at most"
	}
	return ""
}
