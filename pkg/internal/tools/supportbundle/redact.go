package supportbundle

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/vincent-petithory/dataurl"
	corev1 "k8s.io/api/core/v1"
)

// Redacted stands where something was taken out.
const Redacted = "REDACTED"

// Shorter values, such as "true", would be struck from places where they are no secret.
const minSecretLength = 6

const secretWord = `(?:passw(?:or)?d|passphrase|secret|token|credentials?|(?:api|access|private|secret)[_-]?key)`

var (
	// plainVariable matches the variables known to hold no secret but a proxy's
	// password. Any other may: enclave-cc keeps its keys in DECRYPT_CONFIG.
	plainVariable = regexp.MustCompile(`^(?i:(?:AGENT_)?(?:HTTPS?|NO)_PROXY|` +
		`DEBUG|SHIMS|DEFAULT_SHIM|CREATE_(?:DEFAULT_)?RUNTIMECLASS(?:ES)?|(?:SNAPSHOTTER_HANDLER|PULL_TYPE)_MAPPING|` +
		`ALLOWED_HYPERVISOR_ANNOTATIONS|INSTALLATION_PREFIX|MULTI_INSTALL_SUFFIX|HOST_OS|CONFIGURE_CC|` +
		`EXPERIMENTAL_(?:SETUP_SNAPSHOTTER|FORCE_GUEST_PULL)|INSTALL_\w+_(?:CONTAINERD|SNAPSHOTTER)|` +
		`RELATED_IMAGE_\w+|OPERATOR_CONDITION_NAME|CCRUNTIME_NAMESPACE|NODE_NAME|GOMEMLIMIT)$`)
	secretKey  = regexp.MustCompile(`(?i)` + secretWord + `$`)
	secretFlag = regexp.MustCompile(`(?i)^--?[\w-]*` + secretWord + `$`)
	// Quotes may be escaped, as in TOML within JSON.
	assignment = regexp.MustCompile(`(?is)(` + secretWord + `(?:\\?")?[ \t]*[:=][ \t]*|--[\w-]*` + secretWord + `[ \t]+)` +
		`(?:""".*?"""|'''.*?'''|\\"(?:[^\\]|\\[^"])*\\"|"(?:[^"\\]|\\.)*"|'[^']*'|[^\s"']+)`)
	authorization = regexp.MustCompile(`(?i)\b(bearer|basic) [\w.~+/=-]{16,}`)
	privateKey    = regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|$)`)
	wordWithAt    = regexp.MustCompile(`[^\s"]+@[^\s"]*`)
)

// redactor takes secrets out by their shape, and by their value once it has
// seen that value in an object: a payload may print it to its log.
type redactor struct{ known []string }

// learn notes the secrets in a decoded object.
func (r *redactor) learn(value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			r.learn(item)
		}
	case map[string]any:
		for key, child := range value {
			for _, variable := range variables(key, child) {
				r.learnVariable(variable)
			}
			r.learn(child)
		}
	}
}

func (r *redactor) learnVariable(variable map[string]any) {
	secret, _ := variable["value"].(string)
	if isPlain(variable) {
		from, to := userinfo(secret)
		_, secret, _ = strings.Cut(secret[from:to], ":")
	}
	if len(secret) >= minSecretLength && !slices.Contains(r.known, secret) {
		r.known = append(r.known, secret)
		// Longest first, or one that holds another would be left in pieces.
		slices.SortFunc(r.known, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	}
}

// variables returns the environment variables that a field holds, if it is such a field.
func variables(key string, field any) []map[string]any {
	list, _ := field.([]any)
	if key != "env" && key != "environmentVariables" {
		return nil
	}
	var found []map[string]any
	for _, item := range list {
		if variable, ok := item.(map[string]any); ok && variable["value"] != nil {
			found = append(found, variable)
		}
	}
	return found
}

func isPlain(variable map[string]any) bool {
	name, _ := variable["name"].(string)
	return plainVariable.MatchString(name)
}

// object cleans a decoded object in place. It goes through every field, so that
// one added to an API later is covered too.
func (r *redactor) object(value any) any {
	switch value := value.(type) {
	case string:
		return r.field(value)
	case []any:
		afterFlag := false
		for i, item := range value {
			value[i] = r.object(item)
			if afterFlag {
				value[i] = Redacted
			}
			word, _ := item.(string)
			afterFlag = secretFlag.MatchString(word)
		}
	case map[string]any:
		r.fields(value)
	}
	return value
}

func (r *redactor) fields(object map[string]any) {
	delete(object, "managedFields")
	delete(object, corev1.LastAppliedConfigAnnotation) // A second copy of the spec, as one string.
	for key, child := range object {
		for _, variable := range variables(key, child) {
			if !isPlain(variable) {
				variable["value"] = Redacted
			}
		}
		if text, _ := child.(string); text != "" && secretKey.MatchString(key) {
			child = Redacted
		}
		object[key] = r.object(child)
	}
}

// field also looks into the data URLs in which a MachineConfig holds its files.
func (r *redactor) field(value string) string {
	if !strings.HasPrefix(value, "data:") {
		return r.text(value)
	}
	file, err := dataurl.DecodeString(value)
	if err != nil || !utf8.Valid(file.Data) {
		return Redacted
	}
	if clean := r.text(string(file.Data)); clean != string(file.Data) {
		return "data:," + dataurl.EscapeString(clean)
	}
	return value
}

func (r *redactor) text(text string) string {
	for _, secret := range r.known {
		text = strings.ReplaceAll(text, secret, Redacted)
	}
	text = privateKey.ReplaceAllString(text, Redacted)
	text = authorization.ReplaceAllString(text, "$1 "+Redacted)
	text = assignment.ReplaceAllString(text, "${1}"+Redacted)
	return Credentials(text)
}

// Credentials takes the user names and passwords out of the URLs in a text.
func Credentials(text string) string {
	if !strings.Contains(text, "@") {
		return text
	}
	return wordWithAt.ReplaceAllStringFunc(text, func(word string) string {
		from, to := userinfo(word)
		if from == to {
			return word
		}
		return word[:from] + Redacted + word[to:]
	})
}

// userinfo locates "user:password" in a URL, which may lack its scheme. People
// leave @ and / unescaped in passwords, so it runs to the last @.
func userinfo(word string) (from, to int) {
	to = strings.LastIndex(word, "@")
	if to < 0 {
		return 0, 0
	}
	if strings.HasPrefix(word[to:], "@sha256:") {
		return userinfo(word[:to])
	}
	if scheme := strings.Index(word[:to], "://"); scheme >= 0 {
		return scheme + len("://"), to
	}
	colon := strings.Index(word[:to], ":")
	if colon < 0 {
		return 0, 0 // An e-mail address, or a systemd instance.
	}
	return strings.LastIndex(word[:colon], "=") + 1, to
}
