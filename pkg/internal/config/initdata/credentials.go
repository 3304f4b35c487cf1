package initdata

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// credentialShapes are searched for in the text, and in each string that a nested TOML file decodes to.
var credentialShapes = []struct {
	what  string
	shape *regexp.Regexp
}{
	{"a private key", regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY`)},
	{"a URL with a user name or password", regexp.MustCompile(`(?i)\b(https?|socks\w*)://[^\s/"'@]+@`)},
	{"a registry login", regexp.MustCompile(`"(auth|identitytoken)\\?"\s*:\s*\\?"[^"\\]`)},
	{"a password or token", regexp.MustCompile(`(?im)(^|[\s{,."_-])(passw(or)?d|passphrase|client_secret|token|(api|access|private|secret)[_-]?key)` +
		`"?\s*[:=]\s*["'][^"'\s$,]`)},
}

// CredentialIn names the kind of credential that a text holds, or returns "".
func CredentialIn(text string) string {
	for _, kind := range credentialShapes {
		if kind.shape.MatchString(text) {
			return kind.what
		}
	}
	return ""
}

// isPublic ends a message about a credential.
const isPublic = "initdata is public, so keep that in the key broker"

func (f *Findings) checkCredentials(d Document) {
	found := false
	for _, name := range slices.Sorted(maps.Keys(d.Files)) {
		texts := []string{d.Files[name]}
		// The file is anyone's, so its keys have no type. One that is not TOML has only its text.
		var decoded any
		if toml.Unmarshal([]byte(d.Files[name]), &decoded) == nil {
			texts = append(texts, stringsIn(decoded)...)
		}
		what := CredentialIn(strings.Join(texts, "\n"))
		if name == hubFile && what == "" && d.hasProxyLogin() {
			what = "a proxy's login"
		}
		if what != "" {
			found = true
			f.fault("%.40s holds %s: %s", name, what, isPublic)
		}
	}
	// What is left are comments, and keys outside [data].
	if what := CredentialIn(d.Text); what != "" && !found {
		f.fault("it holds %s: %s", what, isPublic)
	}
}

// hasProxyLogin also finds one in an address with no scheme.
func (d Document) hasProxyLogin() bool {
	image := d.hub().Image
	return image != nil && image.Proxy != nil && strings.Contains(image.Proxy.HTTPS+image.Proxy.HTTP, "@")
}

func stringsIn(value any) (texts []string) {
	switch value := value.(type) {
	case string:
		return []string{value}
	case []any:
		for _, item := range value {
			texts = append(texts, stringsIn(item)...)
		}
	case map[string]any:
		for _, item := range value {
			texts = append(texts, stringsIn(item)...)
		}
	}
	return texts
}
