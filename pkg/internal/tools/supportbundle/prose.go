package supportbundle

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// This file cleans prose: logs, events and messages. Prose has no fields to allow,
// so it loses the values that were hidden elsewhere, and whatever looks like a secret.

// Shorter values, such as "true", would be struck from places where they are no secret.
const minSecretLength = 6

const secretWord = `(?:passw(?:or)?d|passphrase|secret|token|credentials?|(?:api|access|private|secret)[_-]?key)`

var (
	// Quotes may be escaped, as in TOML within JSON.
	assignment = regexp.MustCompile(`(?is)(` + secretWord + `(?:\\?")?[ \t]*[:=][ \t]*|--[\w-]*` + secretWord + `[ \t]+)` +
		`(?:""".*?"""|'''.*?'''|\\"(?:[^\\]|\\[^"])*\\"|"(?:[^"\\]|\\.)*"|'[^']*'|[^\s"']+)`)
	authorization = regexp.MustCompile(`(?i)\b(bearer|basic) [\w.~+/=-]{16,}`)
	privateKey    = regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|$)`)
	// encodedFile matches a data URL, and base64 that is longer than any hash.
	encodedFile = regexp.MustCompile(`\bdata:[\w/;=+-]*,[^\s"']+|[A-Za-z0-9+/]{140,}=*`)
	// guestReport matches the kernel command line in what a canary prints.
	guestReport = regexp.MustCompile(`("commandLine":)("(?:[^"\\]|\\.)*")`)
	plainWord   = regexp.MustCompile(`^[A-Za-z]*$`)
)

// learnWhole notes a hidden value, in the spellings in which a program may print it.
func (r *redactor) learnWhole(value string) {
	value = strings.TrimSpace(value)
	if len(value) < minSecretLength || r.hidden[value] != nil {
		return
	}
	quoted := strconv.Quote(value)
	unescaped, _ := url.PathUnescape(value)
	r.hidden[value] = []string{value, quoted[1 : len(quoted)-1], unescaped, url.QueryEscape(value), base64.StdEncoding.EncodeToString([]byte(value))}
}

// learnLines also notes each line, because a log puts a time before each, and the value that a line assigns.
func (r *redactor) learnLines(value string) {
	r.learnWhole(value)
	for line := range strings.Lines(value) {
		_, assigned, _ := strings.Cut(line, "=")
		r.learnWhole(line)
		r.learnWhole(strings.Trim(assigned, " \t\r\n\"'"))
	}
}

// learn also notes the parts of a value that may be printed alone. It leaves out plain words, which any log has.
func (r *redactor) learn(value string) {
	r.learnLines(value)
	previous := ""
	for word := range strings.FieldsSeq(value) {
		word = strings.Trim(word, `"';`)
		if !plainWord.MatchString(word) || strings.HasPrefix(previous, "--") {
			r.learnWhole(word)
		}
		if _, assigned, found := strings.Cut(word, "="); found {
			r.learnWhole(strings.Trim(assigned, `"'`))
		}
		r.learnLogin(word)
		previous = word
	}
}

func (r *redactor) learnLogin(address string) {
	from, to := userinfo(address)
	_, password, _ := strings.Cut(address[from:to], ":")
	r.learnWhole(address[from:to])
	r.learnWhole(password)
}

// strikeLearned makes prose lose the values that have been hidden so far.
func (r *redactor) strikeLearned() {
	var spellings []string
	for value := range r.hidden {
		// A value that the bundle shows anyway, such as a class's name, is no secret.
		if !r.shown[value] {
			spellings = append(spellings, r.hidden[value]...)
		}
	}
	// Longest first, or one that holds another would be left in pieces.
	slices.SortFunc(spellings, func(a, b string) int { return cmp.Or(cmp.Compare(len(b), len(a)), cmp.Compare(a, b)) })
	var pairs []string
	for _, spelling := range slices.Compact(spellings) {
		if len(spelling) >= minSecretLength {
			pairs = append(pairs, spelling, Redacted)
		}
	}
	r.striker = strings.NewReplacer(pairs...)
}

func (r *redactor) prose(text string) string {
	text = guestReport.ReplaceAllStringFunc(text, func(field string) string {
		parts := guestReport.FindStringSubmatch(field)
		line, _ := strconv.Unquote(parts[2])
		return parts[1] + strconv.Quote(KernelArgumentNames(line))
	})
	// These come first, because a struck value would break up their shape.
	text = privateKey.ReplaceAllString(text, Redacted)
	text = encodedFile.ReplaceAllString(text, Redacted)
	text = r.striker.Replace(text)
	text = authorization.ReplaceAllString(text, "$1 "+Redacted)
	text = assignment.ReplaceAllString(text, "${1}"+Redacted)
	return Credentials(text)
}
