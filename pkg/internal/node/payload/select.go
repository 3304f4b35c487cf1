package payload

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/katadeploy"
)

// Require unpacks the components that are likely to have these paths, and returns the paths
// that are still missing.
func (p *Payload) Require(ctx context.Context, names []string) ([]string, error) {
	var likely []string
	for _, name := range names {
		component := katadeploy.LikelyComponent(name)
		if p.isTarballs && !p.Has(name) && p.hasTarball(component) {
			likely = append(likely, component)
		}
	}
	if err := p.load(ctx, likely); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(names), p.Has), nil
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
	hasGoShim := slices.ContainsFunc(shims, func(s kata.Shim) bool { return !s.Rust })
	for _, companion := range katadeploy.Companions() {
		if companion != katadeploy.KataRuntime || hasGoShim {
			names = append(names, companion)
		}
	}
	for _, pattern := range names {
		for _, name := range append(p.Glob(pattern), pattern) {
			chain, _ := p.files.resolve(name)
			for _, file := range chain {
				chosen[file.Path], components[file.component] = file, true
			}
			if dir, hasOne := katadeploy.DataDir(name); hasOne && chain != nil {
				p.chooseTree(chosen, dir)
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
