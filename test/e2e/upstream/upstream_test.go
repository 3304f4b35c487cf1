//go:build e2e

// Package upstream holds the product to upstream's own programs. docs/testing.md says how to lay them out.
package upstream

import (
	"os"
	"path/filepath"
	"testing"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// need returns the path of one of upstream's files, and fails the test if it is missing.
func need(t *testing.T, name string) string {
	t.Helper()
	dir := os.Getenv("CCRUNTIME_UPSTREAM")
	if dir == "" || os.Getenv("CCRUNTIME_LAB_NETNS") == "" {
		t.Fatal("run this suite with `make e2e-upstream UPSTREAM=DIR`; docs/testing.md says what DIR holds")
	}
	path := filepath.Join(dir, name)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("UPSTREAM lacks %s: %v; docs/testing.md says where it comes from", name, err)
	}
	return path
}
