package mirror

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

func layerFile(dir string, image v1.Image) string {
	return filepath.Join(dir, imagesDir, "blobs", "sha256", must(must(image.Layers())[0].Digest()).Hex)
}

func TestADamagedLayerIsNamedAndThenMended(t *testing.T) {
	for title, damage := range map[string]func(string) error{
		"missing":   os.Remove,
		"truncated": func(file string) error { return os.Truncate(file, 10) },
		"garbled":   func(file string) error { return os.WriteFile(file, bytes.ToUpper(must(os.ReadFile(file))), 0o644) },
	} {
		t.Run(title, func(t *testing.T) {
			image, dir := smallImage("payload"), t.TempDir()
			s := newSite(t, image)
			check(t, s.Save(t.Context(), dir, s.set(t)))
			check(t, damage(layerFile(dir, image)))
			_, err := s.Load(dir)
			wantError(t, err, layerFile(dir, image), "rerun mirror --to-dir")

			before := len(s.source.Requests())
			check(t, s.Save(t.Context(), dir, s.set(t)))
			requests := strings.Join(s.source.Requests()[before:], "\n")
			if whole := filepath.Base(layerFile(dir, smallImage("installer"))); strings.Contains(requests, whole) {
				t.Errorf("a whole layer was downloaded again:\n%s", requests)
			}
			check(t, validate.Image(must(fetch(s.push(t, must(s.Load(dir))[0]).Spec.Config.PayloadImage).Image())))
		})
	}
}

func TestSavingAgainReplacesTheSameCcRuntime(t *testing.T) {
	old, dir := smallImage("old"), t.TempDir()
	s := newSite(t, old)
	check(t, s.Save(t.Context(), dir, s.set(t)))
	s.source.Push("kata/payload:1", smallImage("new"))

	check(t, s.Save(t.Context(), dir, s.set(t)))
	if _, err := os.Stat(layerFile(dir, old)); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the old payload is still there: %v", err)
	}
	must(s.Load(dir))
}

func TestABadRecord(t *testing.T) {
	s := newSite(t, smallImage("payload"))
	_, err := s.Load(t.TempDir())
	wantError(t, err, "has no "+recordFile)
	for record, want := range map[string]string{
		`{"version": 3, "images": 3}`:    "use the release that wrote it",
		`{"version": 1, "ccRun`:          "is damaged",
		`{"version": 2}`:                 "is damaged",
		`{"version": 2, "sets": [null]}`: "is damaged",
		`{"version": 2, "sets": [{"ccRuntime": {"metadata": {"name": "a/b"}}, "images": [{"field": "spec.installerImage"}]}]}`: `"a/b" is not valid`,
		`{"version": 1}`: "is damaged",
		`{"version": 1, "ccRuntime": {}, "images": [{"field": "spec.other"}]}`: "spec.other",
	} {
		dir := t.TempDir()
		check(t, os.WriteFile(filepath.Join(dir, recordFile), []byte(record), 0o644))
		_, err := s.Load(dir)
		wantError(t, err, want)
	}
}

func TestTheRecordReachesTheDiskAfterAllThatItNames(t *testing.T) {
	s, dir := newSite(t, smallImage("payload")), t.TempDir()
	var got []string
	s.syncDir = func(synced string) error {
		entries := must(os.ReadDir(synced))
		got = append(got, fmt.Sprint(filepath.ToSlash(must(filepath.Rel(dir, synced))), " ", len(entries)))
		return syncDir(synced)
	}
	check(t, s.Save(t.Context(), dir, s.set(t)))
	want := []string{imagesDir + "/blobs/sha256 6", imagesDir + "/blobs 1", imagesDir + " 3", ". 1", ". 2"}
	if !slices.Equal(got, want) {
		t.Errorf("synced these directories, with so many entries: %q, want %q", got, want)
	}
}
