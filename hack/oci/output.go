package oci

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// Artifact is a v1.Image or a v1.ImageIndex.
type Artifact interface {
	mutate.Appendable
	remote.Taggable
}

// Save writes an OCI archive, as podman load, ctr images import and skopeo
// read. That of a single image is a docker archive too.
func Save(artifact Artifact, tag, file string) error {
	dir, err := os.MkdirTemp("", "oci-layout-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := writeLayout(artifact, tag, dir); err != nil {
		return err
	}
	files, err := Tree(dir, "")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	out, err := os.Create(file)
	if err != nil {
		return err
	}
	return errors.Join(WriteTar(out, files), out.Close())
}

func writeLayout(artifact Artifact, tag, dir string) error {
	store, err := layout.Write(dir, empty.Index)
	if err != nil {
		return err
	}
	named := layout.WithAnnotations(map[string]string{"io.containerd.image.name": tag, "org.opencontainers.image.ref.name": tag})
	switch artifact := artifact.(type) {
	case v1.ImageIndex:
		return store.AppendIndex(artifact, named)
	case v1.Image:
		return errors.Join(store.AppendImage(artifact, named), writeDockerManifest(artifact, tag, dir))
	default:
		return fmt.Errorf("%T is neither an image nor an index", artifact)
	}
}

func writeDockerManifest(image v1.Image, tag, dir string) error {
	manifest, err := image.Manifest()
	if err != nil {
		return err
	}
	blob := func(d v1.Descriptor) string { return path.Join("blobs", d.Digest.Algorithm, d.Digest.Hex) }
	entry := tarball.Descriptor{Config: blob(manifest.Config), RepoTags: []string{tag}}
	for _, layer := range manifest.Layers {
		entry.Layers = append(entry.Layers, blob(layer))
	}
	data, err := json.Marshal(tarball.Manifest{entry})
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "manifest.json"), data, 0o644)
}
