package host

import (
	"errors"
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestNoPartialFileShowsInADropInDirectory(t *testing.T) {
	root := t.TempDir()
	var failing bool
	h, err := New(root, func(op, _ string, do func() error) error {
		entries, _ := os.ReadDir(root + "/conf.d")
		for _, entry := range entries {
			if entry.Name() != "file" {
				t.Errorf("before %s there is %s", op, entry.Name())
			}
		}
		if failing && op == "write" {
			return &os.PathError{Op: op, Path: root, Err: syscall.ENOSPC}
		}
		return do()
	})
	if err != nil {
		t.Fatal(err)
	}
	defer syscall.Umask(syscall.Umask(0o077))
	if err := h.WriteFile("/conf.d/file", 0o644, strings.NewReader("old")); err != nil {
		t.Fatal(err)
	}
	failing = true
	err = h.WriteFile("/conf.d/file", 0o644, strings.NewReader("new"))
	if !errors.Is(err, syscall.ENOSPC) || err.Error() != "write /conf.d/file: no space left on device" {
		t.Errorf("got %v", err)
	}
	if files, _ := h.Walk("/"); len(files) != 1 || h.Text("/conf.d/file") != "old" {
		t.Errorf("a failed write left %q", files)
	}
	for name, want := range map[string]os.FileMode{"/conf.d": 0o755, "/conf.d/file": 0o644} {
		if info, err := h.Stat(name); err != nil || info.Mode().Perm() != want {
			t.Errorf("%s: %v, %v", name, info, err)
		}
	}
}

func TestThisMachinesProgramsAreNotTheHosts(t *testing.T) {
	h, err := New(t.TempDir(), nil)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := h.Output(t.Context(), "", "true"); err == nil || !strings.Contains(err.Error(), "the host has no true") {
		t.Errorf("got %v", err)
	}
}
