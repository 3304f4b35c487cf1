package payload

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
)

const kataRuntime = "/bin/kata-runtime"

// companions are small files that we install, because an admin needs them to debug a pod.
var companions = []string{"/VERSION", "/versions.yaml", kataRuntime, "/bin/kata-monitor", "/bin/kata-ctl", "/bin/kata-collect-data.sh"}

// Require unpacks the components that are likely to have these paths, and returns the paths
// that are still missing. Some manifests leave out a component that a configuration needs.
func (p *Payload) Require(ctx context.Context, names []string) ([]string, error) {
	var likely []string
	for _, name := range names {
		if component := componentFor(name); p.manifest != nil && !p.Has(name) && p.hasTarball(component) {
			likely = append(likely, component)
		}
	}
	if err := p.load(ctx, likely); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(names), p.Has), nil
}

// componentFor follows the names that Kata's build gives to its files.
func componentFor(name string) string {
	base := path.Base(name)
	if variant, isQEMU := qemuVariant(name); isQEMU {
		return "qemu" + variant
	}
	for _, rule := range []struct{ prefix, suffix, component string }{
		{"vmlinux", ".container", "kernel"},
		{"vmlinuz", ".container", "kernel"},
		{"kata-containers-initrd", ".img", "rootfs-initrd"},
		{"kata-containers", ".img", "rootfs-image"},
		{"OVMF.inteltdx", ".fd", "ovmf-tdx"},
		{"AMDSEV", ".fd", "ovmf-sev"},
		{"OVMF", ".fd", "ovmf"},
		{"nydusd", "", "nydus"},
		{"jailer", "", "firecracker"},
	} {
		if variant, found := strings.CutPrefix(base, rule.prefix); found {
			return rule.component + strings.TrimSuffix(variant, rule.suffix)
		}
	}
	return base
}

// qemuVariant returns "-X" for qemu-system-<arch>-X, and "" for the plain build.
func qemuVariant(name string) (string, bool) {
	rest, isQEMU := strings.CutPrefix(path.Base(name), "qemu-system-")
	if _, variant, found := strings.Cut(rest, "-"); found {
		return "-" + variant, isQEMU
	}
	return "", isQEMU
}

// Select returns, in order, the files for the shims and for the paths or
// patterns in names. It passes their content to the sink.
func (p *Payload) Select(ctx context.Context, shims []kata.Shim, names []string) ([]*File, error) {
	chosen := p.choose(shims, names)
	if err := chosen.check(); err != nil {
		return nil, err
	}
	files := slices.SortedFunc(maps.Values(chosen), func(a, b *File) int { return strings.Compare(a.Path, b.Path) })
	group, ctx := workers(ctx)
	for _, file := range files {
		if file.source != "" && file.Link == "" {
			group.Go(func() error { return p.copy(ctx, file) })
		}
	}
	return files, group.Wait()
}

func (p *Payload) choose(shims []kata.Shim, names []string) index {
	chosen := maps.Clone(p.overrides)
	components := map[string]bool{}
	names = slices.Clone(names)
	for _, shim := range shims {
		names = append(names, shim.Binary())
		for _, component := range p.componentsOf(shim) {
			components[component] = true
		}
	}
	for _, companion := range companions {
		// kata-runtime reads only a Go shim's configuration.
		if companion != kataRuntime || slices.ContainsFunc(shims, func(s kata.Shim) bool { return !s.Rust }) {
			names = append(names, hostpath.Kata+companion)
		}
	}
	for _, pattern := range names {
		for _, name := range append(p.Glob(pattern), pattern) {
			chain, _ := p.files.resolve(name)
			for _, file := range chain {
				chosen[file.Path], components[file.component] = file, true
			}
			if variant, isQEMU := qemuVariant(name); isQEMU && chain != nil {
				p.chooseTree(chosen, hostpath.Kata+"/share/kata-qemu"+variant)
			}
		}
	}
	// A component is installed whole.
	for component, files := range p.unpacked {
		if components[component] {
			for name := range files {
				chosen[name] = p.files[name]
			}
		}
	}
	// Each class gets a copy of its configuration, and the others must not be there for a pod to name.
	maps.DeleteFunc(chosen, func(name string, _ *File) bool { return kata.IsShippedConfig(name) })
	return chosen
}

func (p *Payload) chooseTree(chosen index, dir string) {
	for name, file := range p.files {
		if strings.HasPrefix(name, dir+"/") {
			chosen[name] = file
			chain, _ := p.files.resolve(name)
			for _, link := range chain {
				chosen[link.Path] = link
			}
		}
	}
}
