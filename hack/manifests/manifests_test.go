package manifests

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const root = "../.."

func TestCommittedFilesAreCurrent(t *testing.T) {
	files, err := Generate(root, Placeholder)
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range files {
		if got, err := os.ReadFile(filepath.Join(root, name)); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s is stale (%v): run make generate", name, err)
		}
	}
}

func TestTheManagerAndTheInstallerGetOneImage(t *testing.T) {
	digest := "@sha256:" + strings.Repeat("a", 64)
	for _, image := range []string{"r.example:5000/a/b:v1", "r.example:5000/a/b" + digest, "r.example/a/b:v1" + digest} {
		stream, err := Install(root, image)
		if err != nil {
			t.Fatal(err)
		}
		for _, field := range []string{"image", "value"} {
			if !strings.Contains(string(stream), " "+field+": "+image+"\n") {
				t.Errorf("no %s is %s", field, image)
			}
		}
	}
}

func TestAVersionThatOLMCannotOrderIsRefused(t *testing.T) {
	release := Placeholder
	release.Version = "e9ec706-dirty"
	if _, err := Generate(root, release); err == nil || !strings.Contains(err.Error(), "1.2.3") {
		t.Errorf("got %v", err)
	}
}
