package docs

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var (
	link       = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading    = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInASlug = regexp.MustCompile(`[^\w -]`)
)

// Links to other sites are not followed: the tests use no network.
func TestLinksLeadSomewhereAndTheReadmeListsEveryPage(t *testing.T) {
	all, anchors, listed := pages(t), map[string]bool{}, map[string]bool{}
	for _, p := range all {
		for _, title := range heading.FindAllStringSubmatch(p.prose, -1) {
			anchors[p.path+"#"+strings.ReplaceAll(notInASlug.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-")] = true
		}
	}
	for _, p := range all {
		for _, match := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(p.prose, "code"), -1) {
			if strings.Contains(match[1], "://") {
				continue
			}
			file, anchor, _ := strings.Cut(match[1], "#")
			target := p.path
			if file != "" {
				target = filepath.Join(filepath.Dir(p.path), file)
			}
			if _, err := os.Stat(filepath.Join(root, target)); err != nil || anchor != "" && !anchors[target+"#"+anchor] {
				t.Errorf("%s: the link to %s is broken", p.path, match[1])
			}
			listed[target] = listed[target] || p.path == "README.md"
		}
	}
	for _, p := range all {
		if strings.HasPrefix(p.path, "docs/") && !listed[p.path] {
			t.Errorf("README.md has no link to %s", p.path)
		}
	}
}
