package mirror

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/klauspost/compress/zstd"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
)

// Contents are the files that a node would get from a node spec's images.
type Contents struct{ payload *spool }

// ReadContents downloads a spec's images for one architecture. Their files are kept in scratch, which must stay open.
func (m *Mirror) ReadContents(ctx context.Context, spec nodespec.Spec, arch string, scratch *os.File) (Contents, error) {
	files, err := m.download(ctx, Image{Field: payloadField, Source: spec.PayloadImage}, arch, scratch)
	if err != nil {
		return Contents{}, err
	}
	if err := unpackTarballs(files, spec, arch, scratch); err != nil {
		return Contents{}, fmt.Errorf("%s: %w", payloadField, err)
	}
	for _, override := range []struct {
		Image
		from, to string
	}{
		{Image{Field: runtimeField, Source: spec.RuntimeImage}, hostpath.Kata, hostpath.Kata},
		{Image{Field: kernelField, Source: spec.GuestKernelImage}, "/kernel", kata.GuestKernel},
		{Image{Field: initrdField, Source: spec.GuestInitrdImage}, "/initrd", kata.GuestInitrd},
	} {
		if override.Source == "" {
			continue
		}
		own, err := m.download(ctx, override.Image, arch, scratch)
		if err != nil {
			return Contents{}, err
		}
		files.graft(own, cleanName(override.from), artifacts+override.to)
	}
	return Contents{files}, nil
}

func (m *Mirror) download(ctx context.Context, image Image, arch string, scratch *os.File) (files *spool, err error) {
	err = m.network.Retry(ctx, func() error {
		if err := m.find(ctx, &image); err != nil {
			return err
		}
		return eachImage(image.content, func(one v1.Image, platform *v1.Platform) error {
			config, err := one.ConfigFile()
			if err != nil || files != nil || cmp.Or(platform, config.Platform(), &v1.Platform{}).Architecture != arch {
				return err
			}
			files, err = m.progress.spoolImage("Reading "+image.Source, one, scratch)
			return err
		})
	})
	if err == nil && files == nil {
		err = errors.New("it has no image for " + arch)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %s: %w", image.Field, image.Source, m.source.explain(err))
	}
	return files, nil
}

// spoolImage reads an image's root filesystem into scratch, and shows how far it has come.
func (p *progress) spoolImage(title string, image v1.Image, scratch *os.File) (files *spool, err error) {
	err = p.track(title, image, &p.download, func() (err error) {
		flat := mutate.Extract(image)
		defer flat.Close()
		files, err = newSpool(flat, scratch)
		return err
	})
	if err != nil {
		return nil, err
	}
	return files, nil
}

// unpackTarballs puts the files of the classes' components where a payload that is a plain tree has them.
func unpackTarballs(files *spool, spec nodespec.Spec, arch string, scratch *os.File) error {
	chosen, _, err := choose(files, spec, arch)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(chosen)) {
		compressed, found := files.open(name, "")
		if !found || !strings.HasSuffix(name, tarballSuffix) {
			continue
		}
		archive, err := zstd.NewReader(compressed)
		if err != nil {
			return err
		}
		component, err := newSpool(archive, scratch)
		if archive.Close(); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		files.graft(component, cleanName(hostpath.Kata), artifacts+hostpath.Kata)
	}
	return nil
}

// graft adds another archive's file or directory under a new name. A link that leaves it becomes the file that it leads to.
func (s *spool) graft(other *spool, from, to string) {
	for name, found := range other.members {
		rest, isBelow := strings.CutPrefix(name, from)
		if !isBelow || rest != "" && rest[0] != '/' {
			continue
		}
		if target, leadsToFile := other.follow(name, ""); leadsToFile && (rest == "" || found.header.Typeflag == tar.TypeLink) {
			found = target
		}
		header := *found.header
		header.Name = to + rest
		s.members[header.Name] = member{&header, found.content}
	}
}

// ReadFile takes a path on the node, and follows links.
func (c Contents) ReadFile(name string) ([]byte, error) {
	content, found := c.payload.open(artifacts+path.Clean(name), artifacts)
	if !found {
		return nil, fmt.Errorf("the CcRuntime's images have no %s", name)
	}
	return io.ReadAll(content)
}

// Glob lists the paths on the node that match a pattern, in order.
func (c Contents) Glob(pattern string) (names []string) {
	for name := range c.payload.members {
		if matches, _ := path.Match(artifacts+pattern, name); matches {
			names = append(names, strings.TrimPrefix(name, artifacts))
		}
	}
	slices.Sort(names)
	return names
}
