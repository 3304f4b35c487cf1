// Package hosttest makes hosts for tests.
package hosttest

import (
	"strings"
	"testing"

	"github.com/ccruntime/ccruntime/pkg/internal/node/host"
)

// With returns a host in a new directory that has these executable files.
func With(t *testing.T, files map[string]string) *host.Host {
	t.Helper()
	h, err := host.New(t.TempDir(), func(op, _ string, do func() error) error {
		if op == host.OpSync {
			return nil
		}
		return do()
	})
	if err != nil {
		t.Fatal(err)
	}
	for name, content := range files {
		if err := h.WriteFile(name, 0o755, strings.NewReader(content)); err != nil {
			t.Fatal(err)
		}
	}
	return h
}
