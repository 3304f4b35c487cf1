package docs

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// The words are counted as by `wc -w`. api.md is left out, because it is generated.
func TestTheManualStaysShort(t *testing.T) {
	const limit = 32000
	words := 0
	for _, p := range pages(t) {
		isManual := p.path == "README.md" || strings.HasPrefix(p.path, "docs/")
		if isManual && p.path != "docs/api.md" {
			words += len(strings.Fields(string(must(os.ReadFile(filepath.Join(root, p.path))))))
		}
	}
	if words >= limit {
		t.Errorf("the manual has %d words, and must have under %d: look for something that it says twice", words, limit)
	}
}
