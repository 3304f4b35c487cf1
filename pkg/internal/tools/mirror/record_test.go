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

func (s *site) setNamed(t *testing.T, name string) *Set {
	t.Helper()
	set := s.set(t)
	set.CcRuntime.Name = name
	return set
}

func (s *site) wantOutput(t *testing.T, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(s.output.String(), part) {
			t.Errorf("%q is not in the output:\n%s", part, &s.output)
		}
	}
}

func wantVersion2(t *testing.T, dir string) {
	t.Helper()
	var got struct{ Version int }
	check(t, json.Unmarshal(must(os.ReadFile(filepath.Join(dir, recordFile))), &got))
	if got.Version != 2 {
		t.Errorf("the record has version %d, want 2", got.Version)
	}
}

// wantRuntimes pushes each set of a directory, and checks the sets' names and their payloads.
func (s *site) wantRuntimes(t *testing.T, dir string, want ...string) {
	t.Helper()
	var got []string
	for _, set := range must(s.Load(dir)) {
		pinned := s.push(t, set)
		check(t, validate.Image(must(fetch(pinned.Spec.Config.PayloadImage).Image())))
		got = append(got, pinned.Name)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestASharedPayloadIsDownloadedAndKeptOnce(t *testing.T) {
	image, dir := smallImage("payload"), t.TempDir()
	s := newSite(t, image)
	before := len(s.source.Requests())
	check(t, s.Save(t.Context(), dir, s.setNamed(t, "a"), s.setNamed(t, "b")))
	check(t, s.Save(t.Context(), dir, s.setNamed(t, "c")))
	if downloads := strings.Count(strings.Join(s.source.Requests()[before:], "\n"), filepath.Base(layerFile(dir, image))); downloads != 1 {
		t.Errorf("the layer was downloaded %d times", downloads)
	}
	// Each of the two images has a manifest, a configuration and a layer.
	if files := must(os.ReadDir(filepath.Dir(layerFile(dir, image)))); len(files) != 6 {
		t.Errorf("the directory has %d blobs", len(files))
	}
	s.source.Stop()
	wantVersion2(t, dir)
	s.wantRuntimes(t, dir, "a", "b", "c")
}

func TestReplacingOneCcRuntimeKeepsThePayloadThatAnotherUses(t *testing.T) {
	s, dir := newSite(t, smallImage("old")), t.TempDir()
	check(t, s.Save(t.Context(), dir, s.setNamed(t, "a"), s.setNamed(t, "b")))
	s.source.Push("kata/payload:1", smallImage("new"))
	check(t, s.Save(t.Context(), dir, s.setNamed(t, "a")))
	s.wantOutput(t, "Replacing the directory's earlier copy of CcRuntime a", "Keeping CcRuntime b")
	s.wantRuntimes(t, dir, "b", "a")
}

func TestSavingNamesAnotherCcRuntimeThatIsDamaged(t *testing.T) {
	old, dir := smallImage("old"), t.TempDir()
	s := newSite(t, old)
	first := s.setNamed(t, "a")
	check(t, s.Save(t.Context(), dir, first))
	check(t, os.Truncate(layerFile(dir, old), 10))
	s.source.Push("kata/payload:1", smallImage("new"))
	wantError(t, s.Save(t.Context(), dir, s.setNamed(t, "b")), "CcRuntime a, which is damaged", "add its file with -f")
	check(t, s.Save(t.Context(), dir, first, s.setNamed(t, "b")))
	s.wantRuntimes(t, dir, "a", "b")
}

func TestTheCanarysImageCrossesWithTheOthers(t *testing.T) {
	s, dir := newSite(t, smallImage("payload")), t.TempDir()
	s.source.Push("checks/canary:1", smallImage("canary"))
	s.cr.Spec.Rollout.Canary.Image = s.at("checks/canary:1")
	check(t, s.Save(t.Context(), dir, s.set(t)))
	s.source.Stop()
	wantVersion2(t, dir)
	copied := s.push(t, must(s.Load(dir))[0]).Spec.Rollout.Canary.Image
	if !strings.HasPrefix(string(copied), s.target.Host+"/site/checks/canary@") {
		t.Fatalf("the canary's image is still %s", copied)
	}
	check(t, validate.Image(must(fetch(copied).Image())))
}
