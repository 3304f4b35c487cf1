package main

import (
	"archive/zip"
	"bytes"
	"errors"
	"io/fs"
	"os"
	"testing"
	"testing/fstest"
	"time"
)

func TestWindowsGetsAZipThatARebuildDoesNotChange(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.CopyFS(".", fstest.MapFS{"LICENSE": {Data: []byte("terms")}, "windows_amd64/ccruntime.exe": {Data: []byte("MZ")}}); err != nil {
		t.Fatal(err)
	}
	build := func(builtAt int64) []byte {
		t.Helper()
		err := errors.Join(os.Chtimes("windows_amd64/ccruntime.exe", time.Time{}, time.Unix(builtAt, 0)), run(".", "v1", []string{"windows_amd64"}, nil))
		content, readErr := os.ReadFile("ccruntime_v1_windows_amd64.zip")
		if err := errors.Join(err, readErr); err != nil {
			t.Fatal(err)
		}
		return content
	}
	content := build(1e9)
	if !bytes.Equal(content, build(2e9)) {
		t.Error("the program's date changed the archive")
	}
	archive, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{"ccruntime.exe": "MZ", "LICENSE": "terms"} {
		if got, err := fs.ReadFile(archive, name); err != nil || string(got) != want {
			t.Errorf("%s holds %q (%v), want %q", name, got, err, want)
		}
	}
}
