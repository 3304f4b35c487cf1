package mirror

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
)

// Description is what an image says of itself, for one architecture.
type Description struct {
	// Digest is that of the reference. PlatformDigest is another if the reference names an index.
	Digest, PlatformDigest v1.Hash
	Config                 v1.Config
}

// Describe downloads an image's manifest and configuration, and no layer.
func (m *Mirror) Describe(ctx context.Context, reference, arch string) (found Description, err error) {
	err = m.withImage(ctx, reference, arch, func(digest v1.Hash, image v1.Image) error {
		config, err := image.ConfigFile()
		if err != nil {
			return err
		}
		found = Description{Digest: digest, Config: config.Config}
		found.PlatformDigest, err = image.Digest()
		return err
	})
	return found, err
}

// Unpack makes a directory into an image's root filesystem, as a node's container runtime would. Only the user can read it.
func (m *Mirror) Unpack(ctx context.Context, reference, arch, dir string) error {
	return m.withImage(ctx, reference, arch, func(_ v1.Hash, image v1.Image) error {
		return m.progress.track("Reading "+reference, image, &m.progress.download, func() error {
			// An earlier attempt may have left files.
			if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o700)); err != nil {
				return err
			}
			flat := mutate.Extract(image)
			defer flat.Close()
			return untar(flat, dir)
		})
	})
}

// withImage calls use with the reference's first image for an architecture, and again after a failure that may pass.
func (m *Mirror) withImage(ctx context.Context, reference, arch string, use func(v1.Hash, v1.Image) error) error {
	err := m.network.Retry(ctx, func() error {
		found := Image{Source: reference}
		if err := m.find(ctx, &found); err != nil {
			return err
		}
		var chosen v1.Image
		err := eachImage(found.content, func(image v1.Image, platform *v1.Platform) error {
			if platform == nil {
				config, err := image.ConfigFile()
				if err != nil {
					return err
				}
				platform = cmp.Or(config.Platform(), &v1.Platform{})
			}
			if chosen == nil && platform.Architecture == arch && platform.OS != "windows" {
				chosen = image
			}
			return nil
		})
		switch {
		case err != nil:
			return err
		case chosen == nil:
			return errors.New("it has no image for " + arch)
		}
		return use(found.Digest, chosen)
	})
	if err != nil {
		return fmt.Errorf("%s: %w", reference, m.source.explain(err))
	}
	return nil
}

// untar writes the files and the links. The links come last, so that nothing is written through one.
func untar(archive io.Reader, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	var links []*tar.Header
	for reader := tar.NewReader(archive); ; {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		if header.Typeflag == tar.TypeSymlink || header.Typeflag == tar.TypeLink {
			links = append(links, header)
		} else if err := writeMember(root, header, reader); err != nil {
			return err
		}
	}
	for _, header := range links {
		if err := writeMember(root, header, nil); err != nil {
			return err
		}
	}
	// A failed download or checksum is reported only after the last member.
	_, err = io.Copy(io.Discard, archive)
	return err
}

func writeMember(root *os.Root, header *tar.Header, content io.Reader) error {
	local := func(name string) string { return filepath.FromSlash("." + path.Clean("/"+name)) }
	name := local(header.Name)
	if err := root.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	switch header.Typeflag {
	case tar.TypeSymlink:
		return root.Symlink(header.Linkname, name)
	case tar.TypeLink:
		return root.Link(local(header.Linkname), name)
	case tar.TypeReg, tar.TypeGNUSparse:
		file, err := root.Create(name)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		return errors.Join(err, file.Close())
	}
	return nil
}
