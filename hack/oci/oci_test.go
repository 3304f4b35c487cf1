package oci

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/validate"

	"github.com/ccruntime/ccruntime/test/standin/registry"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func file(t *testing.T, path, content string, mode os.FileMode) File {
	t.Helper()
	source := filepath.Join(t.TempDir(), filepath.Base(path))
	if err := os.WriteFile(source, []byte(content), mode); err != nil {
		t.Fatal(err)
	}
	return File{Source: source, Path: path}
}

func TestOnlyContentDecidesTheDigest(t *testing.T) {
	digest := func(files ...File) v1.Hash { return must(must(Build("amd64", v1.Config{}, files)).Digest()) }
	first := digest(file(t, "/a/x", "1", 0o644), file(t, "/b/y", "2", 0o644))
	old := file(t, "/a/x", "1", 0o600)
	if err := os.Chtimes(old.Source, time.Unix(1e9, 0), time.Unix(1e9, 0)); err != nil {
		t.Fatal(err)
	}
	if digest(file(t, "/b/y", "2", 0o644), old) != first {
		t.Error("order, time or umask changed the digest")
	}
	if digest(file(t, "/b/y", "3", 0o644), old) == first {
		t.Error("other content has the same digest")
	}
}

func TestSavedImageLoadsByItsName(t *testing.T) {
	image := must(Build("amd64", v1.Config{}, []File{file(t, "/a/x", "1", 0o644)}))
	archive := filepath.Join(t.TempDir(), "new", "image.tar")
	if err := Save(image, "localhost/x:1", archive); err != nil {
		t.Fatal(err)
	}
	loaded := must(tarball.ImageFromPath(archive, new(must(name.NewTag("localhost/x:1")))))
	if err := validate.Image(loaded); err != nil {
		t.Error(err)
	}
	if must(loaded.ConfigName()) != must(image.ConfigName()) {
		t.Error("another image came back")
	}
}

func TestEachArchitecturePullsItsOwnImage(t *testing.T) {
	arches := []string{"amd64", "arm64", "ppc64le", "s390x"}
	var images []v1.Image
	for _, arch := range arches {
		images = append(images, must(Build(arch, v1.Config{}, []File{file(t, "/x", arch, 0o644)})))
	}
	pinned := must(name.NewDigest(registry.Start(t).Push("all:1", must(Index(images)))))
	for i, arch := range arches {
		pulled := must(remote.Image(pinned, remote.WithPlatform(v1.Platform{OS: "linux", Architecture: arch})))
		if must(pulled.Digest()) != must(images[i].Digest()) {
			t.Errorf("%s got another architecture's image", arch)
		}
	}
}

func TestOperatorRefusesWhatIsNotAProgram(t *testing.T) {
	script := file(t, ManagerPath, "#!/bin/sh\n", 0o755)
	if _, err := Operator(filepath.Dir(script.Source), "dev"); err == nil || !strings.Contains(err.Error(), script.Source) {
		t.Errorf("got %v, want an error that names the file", err)
	}
}
