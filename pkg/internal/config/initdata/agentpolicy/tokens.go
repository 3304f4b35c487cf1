package agentpolicy

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// token is a word, a number, a string or an operator, or else a pair of brackets with all that is between them.
type token struct {
	// text is the opening bracket of a pair.
	text       string
	inside     tokens
	startsLine bool
}

type tokens []token

// maxDepth is far beyond any real policy, and bounds the recursion.
const maxDepth = 100

var (
	// lexeme takes a field together with its dot, so that a field is never mistaken for a keyword or a rule.
	lexeme      = regexp.MustCompile("#.*|\"(?:[^\"\\\\\n]|\\\\.)*\"|`[^`]*`|\\.?\\w+|[:=!<>]=|\\S|\n")
	closers     = map[string]string{"(": ")", "[": "]", "{": "}"}
	unpaired    = []string{")", "]", "}", `"`, "`"}
	errBrackets = errors.New("its brackets or quotes do not pair up")
	// infixKeywords stand between two values, and prefixKeywords before one.
	infixKeywords  = []string{"if", "else", "in", "contains", "with", "as"}
	prefixKeywords = []string{"package", "import", "default", "not", "some", "every"}
)

func tokenize(text string) (tokens, error) {
	// The first is the whole text. Each of the others is a pair of brackets that is still open.
	open := tokens{{}}
	startsLine := true
	for _, word := range lexeme.FindAllString(text, -1) {
		if word == "\n" || word[0] == '#' {
			startsLine = true
			continue
		}
		next, innermost := token{text: word, startsLine: startsLine}, len(open)-1
		startsLine = false
		switch {
		case word == closers[open[innermost].text]:
			open[innermost-1].inside = append(open[innermost-1].inside, open[innermost])
			open = open[:innermost]
		case slices.Contains(unpaired, word), innermost == maxDepth:
			return nil, errBrackets
		case next.isBrackets():
			open = append(open, next)
		default:
			open[innermost].inside = append(open[innermost].inside, next)
		}
	}
	if len(open) > 1 {
		return nil, errBrackets
	}
	return open[0].inside, nil
}

func (t token) isBrackets() bool { return closers[t.text] != "" }

func (t token) isField() bool { return t.text[0] == '.' }

// isWord is true of names, keywords and literals, and false of fields, brackets and operators.
func (t token) isWord() bool {
	first := rune(t.text[0])
	return unicode.IsLetter(first) || unicode.IsDigit(first) || strings.ContainsRune("_\"`", first)
}

func (t token) endsValue() bool {
	if slices.Contains(infixKeywords, t.text) || slices.Contains(prefixKeywords, t.text) {
		return false
	}
	return t.isWord() || t.isField() || t.isBrackets()
}

// rules splits a file. Rego needs no line end between two rules: a word after a complete value starts the next one.
func (ts tokens) rules() []tokens {
	return ts.split(func(t token) bool { return t.isWord() && !slices.Contains(infixKeywords, t.text) })
}

// statements splits a rule's body.
func (ts tokens) statements() []tokens {
	return ts.split(func(t token) bool {
		canStart := t.isWord() || t.isBrackets()
		return t.startsLine && canStart && t.text != "with"
	})
}

// split cuts at each semicolon, and before each token that follows a complete value and can start a part.
func (ts tokens) split(canStart func(token) bool) (parts []tokens) {
	var part tokens
	for i, t := range ts {
		followsValue := i > 0 && ts[i-1].endsValue()
		if t.text == ";" || followsValue && canStart(t) {
			parts, part = append(parts, part), nil
		}
		if t.text != ";" {
			part = append(part, t)
		}
	}
	return slices.DeleteFunc(append(parts, part), func(part tokens) bool { return len(part) == 0 })
}

// cut splits around the first token that has one of the texts, outside any brackets.
func (ts tokens) cut(texts ...string) (before, after tokens, found bool) {
	at := slices.IndexFunc(ts, func(t token) bool { return slices.Contains(texts, t.text) })
	if at < 0 {
		return ts, nil, false
	}
	return ts[:at], ts[at+1:], true
}

// has also looks inside brackets.
func (ts tokens) has(texts ...string) bool {
	return slices.ContainsFunc(ts, func(t token) bool { return slices.Contains(texts, t.text) || t.inside.has(texts...) })
}

// startsWith reports whether the first token has one of the texts.
func (ts tokens) startsWith(texts ...string) bool {
	return len(ts) > 0 && slices.Contains(texts, ts[0].text)
}

// isReference is true of a name with any fields and indexes, such as input.storages[0].source.
func (ts tokens) isReference() bool {
	if len(ts) == 0 || !ts[0].isWord() {
		return false
	}
	return !slices.ContainsFunc(ts[1:], func(t token) bool { return !t.isField() && t.text != "[" })
}

// names lists the words outside any brackets.
func (ts tokens) names() (names []string) {
	for _, t := range ts {
		if t.isWord() && t.text != "_" {
			names = append(names, t.text)
		}
	}
	return names
}

// String has no spaces.
func (ts tokens) String() string {
	var out strings.Builder
	for _, t := range ts {
		out.WriteString(t.text + t.inside.String() + closers[t.text])
	}
	return out.String()
}
