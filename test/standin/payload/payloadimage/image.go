// Package payloadimage turns miniature payloads, and other files, into OCI images.
package payloadimage

import (
	"bytes"
	"io"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/ccruntime/ccruntime/test/standin/payload"
)

// New returns a payload as an image of one layer. Equal payloads have equal digests.
func New(p *payload.Payload) (v1.Image, error) {
	entries, err := p.Entries()
	if err != nil {
		return nil, err
	}
	return FromLayers(p.Arch, entries)
}

// FromLayers returns a Linux image for a Go architecture.
func FromLayers(arch string, layers ...[]payload.Entry) (v1.Image, error) {
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	image, err := mutate.ConfigFile(base, &v1.ConfigFile{OS: "linux", Architecture: arch, RootFS: v1.RootFS{Type: "layers"}})
	if err != nil {
		return nil, err
	}
	for _, entries := range layers {
		var archive bytes.Buffer
		if err := payload.WriteTar(&archive, entries); err != nil {
			return nil, err
		}
		open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive.Bytes())), nil }
		layer, err := tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
		if err != nil {
			return nil, err
		}
		if image, err = mutate.AppendLayers(image, layer); err != nil {
			return nil, err
		}
	}
	return image, nil
}

// Index returns the payload that o describes for each Go architecture.
func Index(o payload.Options, architectures ...string) (v1.ImageIndex, error) {
	var index v1.ImageIndex = empty.Index
	for _, o.Arch = range architectures {
		image, err := New(payload.New(o))
		if err != nil {
			return nil, err
		}
		platform := &v1.Platform{OS: "linux", Architecture: o.Arch}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: platform}})
	}
	return index, nil
}

// AppendUncompressed adds a layer for each list of entries. Such a layer costs no time to pack or unpack.
func AppendUncompressed(image v1.Image, layers ...[]payload.Entry) (v1.Image, error) {
	var added []v1.Layer
	for _, entries := range layers {
		var archive bytes.Buffer
		if err := payload.WriteTar(&archive, entries); err != nil {
			return nil, err
		}
		added = append(added, static.NewLayer(archive.Bytes(), types.OCIUncompressedLayer))
	}
	return mutate.AppendLayers(image, added...)
}
