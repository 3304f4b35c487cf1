package main

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestTheReferenceIsCurrentAndDescribesEveryField(t *testing.T) {
	want, err := reference()
	if err != nil {
		t.Fatal(err)
	}
	committed, err := os.ReadFile("../../docs/api.md")
	if diff := cmp.Diff(want, string(committed)); err != nil || diff != "" {
		t.Errorf("docs/api.md is out of date; run make generate: %v\n%s", err, diff)
	}
	for line := range strings.Lines(want) {
		if strings.Contains(line, "|  ") {
			t.Errorf("no description: %s", line)
		}
	}
}
