package payload

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/katadeploy"
)

// Load unpacks the shims' programs and configurations into the sink.
func (p *Payload) Load(ctx context.Context, shims []kata.Shim) error {
	var names []string
	for _, shim := range shims {
		p.listed = append(p.listed, p.componentsOf(shim)...)
		names = append(names, shim.Binary(), shim.ShippedConfig())
	}
	_, err := p.Require(ctx, names)
	return err
}

// Require unpacks components until the payload has these paths, and returns those that it lacks.
func (p *Payload) Require(ctx context.Context, names []string) ([]string, error) {
	for p.isTarballs {
		missing := slices.DeleteFunc(slices.Clone(names), p.Has)
		next := katadeploy.ComponentsToTry(missing, p.listed, p.canUnpack)
		if len(next) == 0 {
			break
		}
		if err := p.load(ctx, next); err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(slices.Clone(names), p.offers), nil
}

// Deliver returns the regular file that a path leads to, once the sink has had its content.
func (p *Payload) Deliver(ctx context.Context, name string) (*File, error) {
	chain, found := p.files.resolve(path.Clean(name))
	if !found {
		return nil, faultf("the CcRuntime's images have no %s", name)
	}
	for _, step := range chain {
		if step.fault != nil {
			return nil, step.fault
		}
	}
	file := chain[len(chain)-1]
	if file.source != "" {
		return file, p.copy(ctx, file)
	}
	return cmp.Or(file.SameAs, file), nil
}

func (p *Payload) canUnpack(component string) bool {
	return !p.unpacked[component] && p.hasTarball(component)
}

// Select returns, in order, the files for the shims and for the paths or
// patterns in names. It passes their content to the sink, unless the node has them already.
func (p *Payload) Select(ctx context.Context, shims []kata.Shim, names []string) ([]*File, error) {
	missing := slices.DeleteFunc(slices.Clone(names), p.holds)
	if err := p.load(ctx, katadeploy.LikelyListed(missing, p.listed)); err != nil {
		return nil, err
	}
	for _, name := range names {
		if p.offers(name) && !p.holds(name) {
			p.fellShort = true
		}
	}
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
	names = slices.Clone(names)
	for _, shim := range shims {
		names = append(names, shim.Binary())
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
				chosen[file.Path] = file
			}
			if dir, hasOne := katadeploy.DataDir(name); hasOne && chain != nil {
				p.chooseTree(chosen, dir)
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
