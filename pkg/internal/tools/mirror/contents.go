package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"

	"github.com/ccruntime/ccruntime/pkg/internal/model/katadeploy"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/tools/payloadarchive"
)

// ReadContents downloads a spec's images for one architecture, and returns the files that a node
// would get from them. They are kept in scratch, which must stay open.
func (m *Mirror) ReadContents(ctx context.Context, spec nodespec.Spec, arch string, scratch *os.File) (*payloadarchive.NodeFiles, error) {
	payload, err := m.download(ctx, Image{Field: payloadField, Source: spec.PayloadImage}, arch, scratch)
	if err != nil {
		return nil, err
	}
	files, err := payload.NodeFiles(spec.Classes, arch, scratch)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", payloadField, err)
	}
	// Where two have the same file, a node gets the later one's.
	for _, one := range []struct {
		override katadeploy.Override
		image    Image
	}{
		{katadeploy.InitrdOverride, Image{Field: initrdField, Source: spec.GuestInitrdImage}},
		{katadeploy.KernelOverride, Image{Field: kernelField, Source: spec.GuestKernelImage}},
		{katadeploy.RuntimeOverride, Image{Field: runtimeField, Source: spec.RuntimeImage}},
	} {
		if one.image.Source == "" {
			continue
		}
		own, err := m.download(ctx, one.image, arch, scratch)
		if err != nil {
			return nil, err
		}
		files.Override(one.override, own)
	}
	return files, nil
}

func (m *Mirror) download(ctx context.Context, image Image, arch string, scratch *os.File) (files *payloadarchive.Archive, err error) {
	err = m.network.Retry(ctx, func() error {
		if err := m.find(ctx, &image); err != nil {
			return err
		}
		return eachImage(image.content, func(one v1.Image, platform *v1.Platform) error {
			config, err := one.ConfigFile()
			if err != nil || files != nil || cmp.Or(platform, config.Platform(), &v1.Platform{}).Architecture != arch {
				return err
			}
			files, err = m.progress.readImage("Reading "+image.Source, one, scratch)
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

// readImage reads an image's root filesystem into scratch, and shows how far it has come.
func (p *progress) readImage(title string, image v1.Image, scratch *os.File) (files *payloadarchive.Archive, err error) {
	err = p.track(title, image, &p.download, func() (err error) {
		flat := mutate.Extract(image)
		defer flat.Close()
		files, err = payloadarchive.Read(flat, scratch)
		return err
	})
	if err != nil {
		return nil, err
	}
	return files, nil
}
