// Package payload makes a miniature of Kata's payload image, in either layout.
// Names, links and configuration keys follow Kata's; the programs, kernels and
// guest images are a few bytes of text.
package payload

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"runtime"
	"slices"

	"github.com/klauspost/compress/zstd"
)

// Layout is how a payload holds Kata's files.
type Layout string

// The layouts.
const (
	// Tree is a plain /opt/kata-artifacts/opt/kata, as up to Kata 3.31.
	Tree Layout = "tree"
	// Tarballs is a tarball for each component and a manifest, as from Kata 3.32.
	Tarballs Layout = "tarballs"
)

// Layouts lists both layouts, for table tests.
var Layouts = []Layout{Tree, Tarballs}

// Places in a payload's root filesystem.
const (
	Artifacts    = "opt/kata-artifacts"
	TreeDir      = Artifacts + "/opt/kata"
	TarballDir   = Artifacts + "/tarballs"
	ManifestFile = Artifacts + "/shim-components.json"
	NydusDir     = Artifacts + "/nydus-snapshotter"
)

// Options describe a payload. The zero value is a Tree with every shim of this architecture.
type Options struct {
	Layout Layout
	// Version is written into every generated file and into the kernels' names,
	// so that an upgrade changes contents, adds files and drops others. The default is 1.0.0.
	Version string
	// Arch is a Go architecture.
	Arch string
	// Shims are named without "kata-".
	Shims []string
	// ShimBinary is the content of the Go and the Rust shim.
	ShimBinary []byte
	// Nydus adds the snapshotter's directory. NydusBinary, the content of
	// containerd-nydus-grpc, implies it, and brings a helper that works.
	Nydus       bool
	NydusBinary []byte
	// TDXPlaceholders leaves QEMU and the firmware of the TDX shims to the distribution.
	TDXPlaceholders bool
	// Measurable gives the confidential guests dm-verity values, TDX a firmware, and the compressed kernels EFI's headers.
	Measurable bool
	// EmptySEImage has an empty file for the Secure Execution image, as Kata publishes it.
	EmptySEImage bool
	// GuestPadding is added to each guest image and initrd, in incompressible bytes.
	GuestPadding int64
}

// Payload is a payload's content. A test may change it before writing it.
type Payload struct {
	Layout Layout
	// Arch is a Go architecture.
	Arch string
	// Components holds each component's entries, named relative to /opt/kata.
	Components map[string][]Entry
	// Shims holds the components that the manifest lists for each shim.
	Shims map[string][]string
	// Extra holds all else, named relative to the payload's root.
	Extra []Entry
}

// New returns the payload that o describes. It panics on a shim that the
// architecture lacks, which is a mistake in the calling test.
func New(o Options) *Payload {
	o.Layout = cmp.Or(o.Layout, Tree)
	o.Version = cmp.Or(o.Version, "1.0.0")
	o.Arch = cmp.Or(o.Arch, runtime.GOARCH)
	if o.Shims == nil {
		o.Shims = Shims(o.Arch)
	}
	p := &Payload{Layout: o.Layout, Arch: o.Arch, Components: map[string][]Entry{}, Shims: map[string][]string{}}
	for _, name := range o.Shims {
		s := lookup(name, o.Arch)
		p.Shims[name] = s.components()
		for _, component := range p.Shims[name] {
			if p.Components[component] == nil {
				p.Components[component] = o.component(component)
			}
		}
		config := File(s.defaultsDir()+"/configuration-"+name+".toml", o.config(s))
		p.Components[s.runtime()] = append(p.Components[s.runtime()], config)
		if s.family == "qemu" {
			link := Symlink(s.defaultsDir()+"/configuration.toml", path.Base(config.Name))
			p.Components[s.runtime()] = append(p.Components[s.runtime()], link)
		}
	}
	p.Extra = o.extra()
	return p
}

// Write writes the root filesystem of the payload that o describes into dir.
func Write(dir string, o Options) error { return New(o).WriteDir(dir) }

// WriteDir writes the payload's root filesystem into dir.
func (p *Payload) WriteDir(dir string) error {
	entries, err := p.Entries()
	if err != nil {
		return err
	}
	return WriteEntries(dir, entries)
}

// Entries returns the payload's root filesystem.
func (p *Payload) Entries() ([]Entry, error) {
	entries := slices.Clone(p.Extra)
	for _, component := range slices.Sorted(maps.Keys(p.Components)) {
		if p.Layout == Tree {
			entries = append(entries, under(TreeDir, p.Components[component])...)
			continue
		}
		tarball, err := Tarball(under("./opt/kata", p.Components[component]))
		if err != nil {
			return nil, fmt.Errorf("packing %s: %w", component, err)
		}
		entries = append(entries, Entry{Name: TarballPath(component), Mode: 0o644, Data: tarball})
	}
	if p.Layout == Tree {
		return entries, nil
	}
	manifest, err := p.manifest()
	return append(entries, File(ManifestFile, string(manifest))), err
}

// TarballPath is a component's place in the Tarballs layout.
func TarballPath(component string) string {
	return TarballDir + "/kata-static-" + component + ".tar.zst"
}

// Tarball returns a zstd-compressed tar of entries, whose names it takes as they are.
func Tarball(entries []Entry) ([]byte, error) {
	var out bytes.Buffer
	compressor, err := zstd.NewWriter(&out, zstd.WithEncoderLevel(zstd.SpeedFastest),
		zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<17), zstd.WithLowerEncoderMem(true))
	if err != nil {
		return nil, err
	}
	if err := WriteTar(compressor, entries); err != nil {
		return nil, err
	}
	err = compressor.Close()
	return out.Bytes(), err
}

func (p *Payload) manifest() ([]byte, error) {
	document := struct {
		Comment []string                       `json:"_comment"`
		Shims   map[string]map[string][]string `json:"shims"`
	}{[]string{"A miniature payload, for tests."}, map[string]map[string][]string{}}
	for name, components := range p.Shims {
		document.Shims[name] = map[string][]string{machines[p.Arch]: components}
	}
	return json.MarshalIndent(document, "", "  ")
}

// under moves entries, and the targets of their hard links, below dir.
func under(dir string, entries []Entry) []Entry {
	moved := slices.Clone(entries)
	for i := range moved {
		moved[i].Name = dir + "/" + moved[i].Name
		if moved[i].HardLink != "" {
			moved[i].HardLink = dir + "/" + moved[i].HardLink
		}
	}
	return moved
}
