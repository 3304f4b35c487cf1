package oci

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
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

// Push uploads an artifact with the credentials of podman or docker login, and
// returns its name by digest.
func Push(ctx context.Context, artifact Artifact, ref name.Reference, options ...remote.Option) (name.Digest, error) {
	options = append([]remote.Option{remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain)}, options...)
	if err := remote.Push(ref, artifact, options...); err != nil {
		return name.Digest{}, fmt.Errorf("pushing %s: %w", ref, err)
	}
	digest, err := artifact.Digest()
	return ref.Context().Digest(digest.String()), err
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
