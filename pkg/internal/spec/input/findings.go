package input

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
)

// maxFindings is the most problems that one error lists.
const maxFindings = 100

// Error lists everything that is wrong with an object.
type Error struct{ Findings []resolve.Finding }

func (e *Error) Error() string {
	if len(e.Findings) == 1 {
		return e.Findings[0].String()
	}
	var out strings.Builder
	fmt.Fprintf(&out, "%d problems:", len(e.Findings))
	for _, finding := range e.Findings[:min(len(e.Findings), maxFindings)] {
		out.WriteString("\n  " + finding.String())
	}
	if len(e.Findings) > maxFindings {
		out.WriteString("\n  and more")
	}
	return out.String()
}

func newError(findings []resolve.Finding) error {
	if len(findings) == 0 {
		return nil
	}
	sorted := resolve.Findings{Errors: findings}
	sorted.Sort()
	for i := range sorted.Errors {
		sorted.Errors[i].Message = shorten(sorted.Errors[i].Message)
	}
	return &Error{sorted.Errors}
}

// shorten cuts the middle out of a long text, such as a message that quotes a huge value.
func shorten(text string) string {
	const half = 250
	if len(text) <= 2*half {
		return text
	}
	return strings.ToValidUTF8(text[:half]+"..."+text[len(text)-half:], "")
}

// finding rewords one of the API server's errors for a person who has the file open.
func finding(err *field.Error) resolve.Finding {
	detail := strings.TrimPrefix(err.Detail, err.Field+" in body ")
	message := strings.Replace(err.ErrorBody(), err.Detail, inWords(detail), 1)
	switch {
	case err.Type == field.ErrorTypeRequired && detail == "":
		message = "is required: add it"
	case err.Type == field.ErrorTypeDuplicate:
		message += ": keep one"
	case err.Type == field.ErrorTypeForbidden && err.Origin == originUnknown:
		message = detail
	case err.Type == field.ErrorTypeTypeInvalid && strings.HasPrefix(detail, "must be of type "):
		wanted, _, _ := strings.Cut(strings.TrimPrefix(detail, "must be of type "), ":")
		message = fmt.Sprintf("must be of type %s, not %v%s", wanted, err.BadValue, quotingHint(wanted, err.BadValue))
	}
	return resolve.Finding{Field: err.Field, Message: message}
}

// patternWords explains the CRD's regular expressions. Each part occurs in only one of them.
var patternWords = []struct{ part, words string }{
	{"[KMGTPE]i", "must be a quantity, such as 250m or 320Mi"},
	{"_t$", "must be an SELinux type, such as bin_t"},
	{"@sha256:", "must be an image, such as quay.io/name:tag or quay.io/name@sha256:<64 hex digits>"},
	{"'^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'", "must be lower-case letters, digits and inner hyphens"},
	{"/)?[A-Za-z0-9]", "must be a key such as example.com/name"},
	{":=/@+-]", "must be one kernel argument, with no space or quote"},
}

func inWords(detail string) string {
	for _, pattern := range patternWords {
		if strings.HasPrefix(detail, "should match ") && strings.Contains(detail, pattern.part) {
			return pattern.words
		}
	}
	return resolve.WithoutRegexp(detail)
}

func quotingHint(wanted string, found any) string {
	isUnquoted := found == "boolean" || found == "integer" || found == "number"
	switch {
	case wanted == "string" && isUnquoted:
		return ": put quotes around the value"
	case found == "string" && (wanted == "boolean" || wanted == "integer"):
		return ": write the value without quotes"
	}
	return ""
}

// overlaps reports whether one path is the other, or lies below it.
func overlaps(a, b string) bool {
	if len(a) > len(b) {
		a, b = b, a
	}
	rest, found := strings.CutPrefix(b, a)
	endsAtAField := rest == "" || rest[0] == '.' || rest[0] == '['
	return found && endsAtAField
}

// merge combines the schema's errors with those of resolve.Resolve. Resolve saw a
// zero value for each field that is missing or of the wrong type, so its errors about
// such fields are dropped. If both refuse a field, Resolve's message wins: it names the fix.
func merge(schema field.ErrorList, resolved []resolve.Finding) []resolve.Finding {
	var findings []resolve.Finding
	for _, err := range schema {
		if err.Type == field.ErrorTypeRequired || err.Type == field.ErrorTypeTypeInvalid {
			resolved = slices.DeleteFunc(resolved, func(f resolve.Finding) bool { return overlaps(f.Field, err.Field) })
		}
		if err.Origin == originUnknown || !slices.ContainsFunc(resolved, func(f resolve.Finding) bool { return f.Field == err.Field }) {
			findings = append(findings, finding(err))
		}
	}
	return append(findings, resolved...)
}
