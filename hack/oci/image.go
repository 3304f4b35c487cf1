// Package oci builds and saves the project's images with no container
// engine. The same files always give the same digest.
package oci

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// Epoch is the time of every file and image, so that a rebuild changes no digest.
var Epoch = time.Unix(0, 0).UTC()

// File is a local file and its place in an image or archive.
type File struct {
	Source, Path string
	Executable   bool
}

// Mode is the file's permissions, whatever the umask that it was made under.
func (f File) Mode() fs.FileMode {
	if f.Executable {
		return 0o755
	}
	return 0o644
}

// Tree lists the files below a directory, to be placed below prefix.
func Tree(dir, prefix string) ([]File, error) {
	var files []File
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, File{Source: filepath.Join(dir, name), Path: path.Join(prefix, name)})
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("listing %s: %w", dir, err)
	}
	return files, nil
}

// Build makes a Linux image of one layer.
func Build(arch string, config v1.Config, files []File) (v1.Image, error) {
	base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: arch, Created: v1.Time{Time: Epoch}, Config: config, RootFS: v1.RootFS{Type: "layers"},
	})
	if err != nil {
		return nil, err
	}
	return Extend(mutate.ConfigMediaType(mutate.MediaType(base, types.OCIManifestSchema1), types.OCIConfigJSON), files)
}

// Extend adds a layer to an image.
func Extend(base v1.Image, files []File) (v1.Image, error) {
	var content bytes.Buffer
	if err := WriteTar(&content, files); err != nil {
		return nil, err
	}
	manifestType, err := base.MediaType()
	if err != nil {
		return nil, err
	}
	layerType := types.OCILayer
	if manifestType == types.DockerManifestSchema2 {
		layerType = types.DockerLayer
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content.Bytes())), nil }
	layer, err := tarball.LayerFromOpener(open, tarball.WithMediaType(layerType), tarball.WithCompressedCaching)
	if err != nil {
		return nil, err
	}
	return mutate.Append(base, mutate.Addendum{Layer: layer, History: v1.History{Created: v1.Time{Time: Epoch}, CreatedBy: "hack/image"}})
}

// Index joins one image for each architecture under one name.
func Index(images []v1.Image) (v1.ImageIndex, error) {
	index := mutate.IndexMediaType(empty.Index, types.OCIImageIndex)
	for _, image := range images {
		config, err := image.ConfigFile()
		if err != nil {
			return nil, err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: config.Platform()}})
	}
	return index, nil
}

// WriteTar writes the files and their directories in order, owned by root.
func WriteTar(w io.Writer, files []File) error {
	out := tar.NewWriter(w)
	written := map[string]bool{}
	for _, file := range slices.SortedFunc(slices.Values(files), func(a, b File) int { return strings.Compare(a.Path, b.Path) }) {
		name := strings.TrimPrefix(file.Path, "/")
		for i, r := range name {
			if r != '/' || written[name[:i]] {
				continue
			}
			written[name[:i]] = true
			if err := out.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: name[:i+1], Mode: 0o755, ModTime: Epoch}); err != nil {
				return err
			}
		}
		if err := addFile(out, name, file); err != nil {
			return err
		}
	}
	return out.Close()
}

// WriteTarGz is WriteTar, compressed.
func WriteTarGz(w io.Writer, files []File) error {
	compressed := gzip.NewWriter(w)
	return errors.Join(WriteTar(compressed, files), compressed.Close())
}

func addFile(out *tar.Writer, name string, file File) error {
	in, err := os.Open(file.Source)
	if err != nil {
		return err
	}
	defer in.Close()
	info, err := in.Stat()
	if err != nil {
		return err
	}
	if err := out.WriteHeader(&tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: int64(file.Mode()), Size: info.Size(), ModTime: Epoch}); err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return err
}
