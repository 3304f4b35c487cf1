package supportbundle

import (
	"regexp"
	"strings"
)

var wordWithAt = regexp.MustCompile(`[^\s"]+@[^\s"]*`)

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
