package mirror

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

// releasedDirs names the CcRuntimes in the directory that each released commit wrote. Those directories are never rewritten.
var releasedDirs = map[string][]string{
	"testdata/a662d4f": {"kata"},
	"testdata/3dd39c2": {"kata", "with-canary"},
}

// inVersion2 reads a directory's record as plain JSON, so that a field that our types have lost still shows.
func inVersion2(t *testing.T, dir string) map[string]any {
	t.Helper()
	var stored map[string]any
	check(t, json.Unmarshal(must(os.ReadFile(filepath.Join(dir, recordFile))), &stored))
	if stored["version"] == 1.0 {
		delete(stored, "version")
		return map[string]any{"version": 2.0, "sets": []any{stored}}
	}
	return stored
}

func TestAReleasedDirectoryIsSavedAgainWhole(t *testing.T) {
	for released := range releasedDirs {
		t.Run(released, func(t *testing.T) {
			s, dir := newSite(t, smallImage("payload")), t.TempDir()
			check(t, s.Save(t.Context(), dir, must(s.Load(released))...))
			wantVersion2(t, dir)
			if diff := cmp.Diff(inVersion2(t, released), inVersion2(t, dir)); diff != "" {
				t.Errorf("the record: %s", diff)
			}
			indexIn := func(dir string) string {
				return strings.TrimSpace(string(must(os.ReadFile(filepath.Join(dir, imagesDir, "index.json")))))
			}
			if diff := cmp.Diff(indexIn(released), indexIn(dir)); diff != "" {
				t.Errorf("the index: %s", diff)
			}
		})
	}
}

func TestAddingToAReleasedDirectoryKeepsItsCcRuntimes(t *testing.T) {
	for released, names := range releasedDirs {
		t.Run(released, func(t *testing.T) {
			s, dir := newSite(t, smallImage("another payload")), t.TempDir()
			check(t, os.CopyFS(dir, os.DirFS(released)))
			check(t, s.Save(t.Context(), dir, s.setNamed(t, "added")))
			s.wantOutput(t, "Keeping CcRuntime kata")
			s.wantRuntimes(t, dir, append(names, "added")...)
		})
	}
}

func TestAReleasedDirectorysPayloadReachesTheTarget(t *testing.T) {
	for released := range releasedDirs {
		t.Run(released, func(t *testing.T) {
			s := newSite(t, smallImage("another payload"))
			pinned := s.push(t, must(s.Load(released))[0]).Spec.Config.PayloadImage
			if want := s.target.Host + "/site/kata/payload@sha256:"; !strings.HasPrefix(string(pinned), want) {
				t.Fatalf("pinned to %s, want %s...", pinned, want)
			}
			check(t, validate.Image(must(fetch(pinned).Image())))
		})
	}
}

func TestAReleasedDirectorysSignaturesAndCanaryReachTheTarget(t *testing.T) {
	s := newSite(t, smallImage("another payload"))
	sets := must(s.Load("testdata/3dd39c2"))
	payload := must(fetch(s.push(t, sets[0]).Spec.Config.PayloadImage).Image())
	signatures := sets[0].Images[1].Signatures
	s.wantCopy(t, cosignTag(payload, signatureSuffix), signatures[0].content)
	s.wantReferrer(t, payload, signatures[1].content)

	canary := s.push(t, sets[1]).Spec.Rollout.Canary.Image
	if !strings.HasPrefix(string(canary), s.target.Host+"/site/checks/canary@") {
		t.Fatalf("the canary's image is still %s", canary)
	}
	check(t, validate.Image(must(fetch(canary).Image())))
}
