package resolve

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Sort orders the findings by field, so that they read the same on every pass,
// and drops repeats.
func (f *Findings) Sort() {
	for _, list := range []*[]Finding{&f.Errors, &f.Warnings} {
		slices.SortFunc(*list, func(a, b Finding) int {
			return cmp.Or(strings.Compare(a.Field, b.Field), strings.Compare(a.Message, b.Message))
		})
		*list = slices.Compact(*list)
	}
}

func (f *Findings) refuse(path *field.Path, format string, args ...any) {
	f.Errors = append(f.Errors, Finding{path.String(), fmt.Sprintf(format, args...)})
}

func (f *Findings) warn(path *field.Path, format string, args ...any) {
	f.Warnings = append(f.Warnings, Finding{path.String(), fmt.Sprintf(format, args...)})
}

// refuseEach passes on what one of Kubernetes' validators says of a value.
func (f *Findings) refuseEach(path *field.Path, value string, problems []string) {
	for _, problem := range problems {
		f.refuse(path, "%q is not valid: %s", value, WithoutRegexp(problem))
	}
}

func (f *Findings) refuseAll(errs field.ErrorList) {
	for _, err := range errs {
		f.Errors = append(f.Errors, Finding{err.Field, WithoutRegexp(err.ErrorBody())})
	}
}

// WithoutRegexp keeps the words of a validator's message, which say the same.
func WithoutRegexp(message string) string {
	words, _, _ := strings.Cut(message, " (e.g. ")
	return words
}

func sortedSet(items []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(items)))
}
