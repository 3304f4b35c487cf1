package measure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/ccruntime/ccruntime/pkg/internal/config/kataconfig"
	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/node/payload"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
)

// architecture is the only one that has SEV-SNP and TDX.
const architecture = "amd64"

// Registry gives the files of images.
type Registry interface {
	Unpack(ctx context.Context, reference, arch, dir string) error
}

// Source says where a CcRuntime's files come from.
type Source struct {
	Registry Registry
	// PayloadDir, if it is set, is the payload's root filesystem.
	PayloadDir string
	// Release, if it is set, wins over what the payload and its tag say.
	Release kata.Release
}

// Payload is what a node would install for a CcRuntime. The installer's own reader picks the files.
type Payload struct {
	spec    nodespec.Spec
	files   *payload.Payload
	release kata.Release
	// scratch holds the images, and the copies of the files that the reader has passed on.
	scratch string
	copies  sync.Map
	// bootSectors are those of the guests' images, by path.
	bootSectors map[string][]byte
}

// Open reads the payload's shims and configurations. The caller closes it.
func Open(ctx context.Context, resolved resolve.Resolved, source Source) (*Payload, error) {
	if resolved.Custom || resolved.Spec.OSNative {
		return nil, errors.New("its guest does not come from a kata-deploy image: give the files with `ccruntime measure --firmware --kernel`")
	}
	scratch, err := os.MkdirTemp("", "ccruntime-measure-")
	if err != nil {
		return nil, err
	}
	p := &Payload{spec: resolved.Spec, scratch: scratch, bootSectors: map[string][]byte{}}
	if err := p.load(ctx, source); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

// Close deletes what was unpacked.
func (p *Payload) Close() error { return os.RemoveAll(p.scratch) }

func (p *Payload) load(ctx context.Context, source Source) error {
	overrides, err := p.download(ctx, source)
	if err != nil {
		return err
	}
	dir := cmp.Or(source.PayloadDir, filepath.Join(p.scratch, "payload"))
	p.files, err = payload.Open(p.spec.Images(), dir, overrides, p.keep)
	if err != nil {
		return err
	}
	p.files.Architecture = architecture
	p.release = cmp.Or(source.Release, p.files.Release(), p.spec.KataRelease())

	// Components may have files of the same name, so those of every class are unpacked, in the installer's order.
	classes := slices.DeleteFunc(slices.Clone(p.spec.Classes), func(c nodespec.Class) bool { return p.files.WhyNoShim(c.Shim()) != "" })
	var shims []kata.Shim
	for _, class := range classes {
		shims = append(shims, class.Shim())
	}
	if err := p.files.Load(ctx, shims); err != nil {
		return err
	}
	for _, class := range classes {
		// The fault of a class is reported if it is measured.
		config, _ := p.configure(class)
		required := slices.DeleteFunc(config.Required, func(name string) bool { return !strings.HasPrefix(name, hostpath.Kata+"/") })
		if _, err := p.files.Require(ctx, required); err != nil {
			return err
		}
		if err := p.keepBootSector(ctx, config.Guest); err != nil {
			return err
		}
	}
	return nil
}

func (p *Payload) download(ctx context.Context, source Source) (overrides payload.Overrides, err error) {
	overrides.Dir = p.scratch
	for _, image := range []struct {
		kind             payload.Kind
		field, reference string
	}{
		{"payload", "payloadImage", p.spec.PayloadImage},
		{payload.Initrd, "guestInitrdImage", p.spec.GuestInitrdImage},
		{payload.Kernel, "guestKernelImage", p.spec.GuestKernelImage},
		{payload.Runtime, "runtimeImage", p.spec.RuntimeImage},
	} {
		isPayload := image.kind == "payload"
		switch {
		case image.reference == "", isPayload && source.PayloadDir != "":
			continue
		case !strings.Contains(image.reference, "@"):
			return overrides, fmt.Errorf("spec.config.%s: a tag can move, so its guest cannot be measured: "+
				"name the image by digest, as in %s@sha256:DIGEST", image.field, image.reference)
		case !isPayload:
			overrides.Kinds = append(overrides.Kinds, image.kind)
		}
		if err := source.Registry.Unpack(ctx, image.reference, architecture, filepath.Join(p.scratch, string(image.kind))); err != nil {
			return overrides, fmt.Errorf("spec.config.%s: %w", image.field, err)
		}
	}
	return overrides, nil
}

// keep is the reader's sink.
func (p *Payload) keep(file *payload.File, content io.Reader) error {
	kept, err := os.CreateTemp(p.scratch, "file-")
	if err != nil {
		return err
	}
	p.copies.Store(file, kept.Name())
	_, err = io.Copy(kept, content)
	return errors.Join(err, kept.Close())
}

// read takes a path on the node.
func (p *Payload) read(ctx context.Context, name string) ([]byte, error) {
	kept, err := p.locate(ctx, name)
	if err != nil {
		return nil, err
	}
	return os.ReadFile(kept)
}

// locate returns the path of our copy of a node's file.
func (p *Payload) locate(ctx context.Context, name string) (string, error) {
	file, err := p.files.Deliver(ctx, name)
	if err != nil {
		return "", fmt.Errorf("%w; if the nodes have that file, give the guest to `ccruntime measure` with --firmware and --kernel", err)
	}
	kept, _ := p.copies.Load(file)
	return kept.(string), nil
}

// keepBootSector reads the start of a guest's image, if its command line depends on that and the payload has it.
func (p *Payload) keepBootSector(ctx context.Context, guest kataconfig.Guest) error {
	if !guest.NeedsBootSector() || !p.files.Has(guest.Image) {
		return nil
	}
	kept, err := p.locate(ctx, guest.Image)
	if err != nil {
		return err
	}
	image, err := os.Open(kept)
	if err != nil {
		return err
	}
	defer image.Close()
	p.bootSectors[guest.Image], err = io.ReadAll(io.LimitReader(image, kataconfig.SectorSize))
	return err
}

// configure makes a class's Kata configuration as a node would.
func (p *Payload) configure(class nodespec.Class) (kataconfig.Config, error) {
	if problem := p.files.WhyNoShim(class.Shim()); problem != "" {
		return kataconfig.Config{}, errors.New(problem)
	}
	in, shipped := kataconfig.InputFor(p.spec, class), class.Shim().ShippedConfig()
	in.Release = p.release
	if err := in.ReadShipped(shipped, p.files.Glob(kataconfig.DropInDir(shipped)+"/*.toml"), p.files.Config); err != nil {
		return kataconfig.Config{}, err
	}
	return kataconfig.Build(in)
}
