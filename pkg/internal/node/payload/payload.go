// Package payload reads a kata-deploy image in either layout, a plain tree or
// component tarballs, and picks the files that the chosen shims need.
package payload

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/katadeploy"
)

// Limits, far above any real payload.
const (
	maxUnpacked = 64 << 30
	maxMembers  = 20_000
	maxPath     = 1024
	maxText     = 16 << 20
	maxPadding  = 16 << 20
	maxWorkers  = 4
)

var errTooManyMembers = faultf("the payload has more than %d files", maxMembers)

// Payload is an opened payload image.
type Payload struct {
	// Architecture is that of the node, by Go's name. It starts as this program's.
	Architecture string

	dir string
	// hookDir holds the files of the hook's image, if the spec names one.
	hookDir string
	sink    Sink
	// isTarballs is false for a plain tree, whose manifest is empty.
	isTarballs bool
	manifest   katadeploy.Manifest
	release    kata.Release
	// files holds every file seen so far. An override replaces the payload's file of the same path.
	files, overrides index
	// listed are the manifest's components for the shims that were loaded.
	listed   []string
	unpacked map[string]bool

	// origin is what has been learned so far. kept is nil unless an earlier install stands in for the payload.
	origin    Origin
	kept      *Origin
	fellShort bool

	size, members, textSize atomic.Int64
}

// Open reads the table of contents of the image whose root filesystem is dir.
// With an empty dir the payload has only its overrides. images names them all.
func Open(images []string, dir string, overrides Overrides, sink Sink) (*Payload, error) {
	p := &Payload{Architecture: runtime.GOARCH, dir: dir, sink: sink, files: index{}, unpacked: map[string]bool{}}
	p.origin = newOrigin(images, Stamp(dir, overrides.Dir))
	if overrides.Dir != "" && overrides.HasHook {
		p.hookDir = filepath.Join(overrides.Dir, string(Nydus))
	}
	var err error
	if dir != "" {
		if err = p.readContents(); err != nil {
			return nil, err
		}
	}
	p.overrides, err = overrides.read()
	if err != nil {
		return nil, err
	}
	maps.Copy(p.files, p.overrides)
	p.origin.Overrides = slices.Sorted(maps.Keys(p.overrides))
	return p, nil
}

func (p *Payload) readContents() (err error) {
	p.release = readRelease(p.dir, katadeploy.ReleasePath)
	if located, info := find(p.dir, katadeploy.Tree); info != nil && info.IsDir() {
		p.files, err = readTree(located)
		p.files.dropPlaceholders()
	} else {
		p.isTarballs = true
		p.manifest, err = readManifest(p.dir)
	}
	return err
}

// AddProgram offers a program that the image has outside Kata's own files, under
// the path that it gets on a node. If the image lacks it, the hook's image is tried.
// It reports whether either has it.
func (p *Payload) AddProgram(name, inImage string) bool {
	if added := p.dir != "" && p.files.addSingle(name, p.dir, inImage, 0o755); !added && p.hookDir != "" {
		p.files.addSingle(name, p.hookDir, path.Join(hookPrograms, path.Base(inImage)), 0o755)
	}
	return p.offers(name)
}

func readManifest(dir string) (m katadeploy.Manifest, err error) {
	located, info := find(dir, katadeploy.ManifestPath)
	if info == nil || !info.Mode().IsRegular() || info.Size() > maxText {
		return m, faultf("the payload has neither %s nor %s: payloadImage must be a kata-deploy image, 3.7 or later",
			katadeploy.Tree, katadeploy.ManifestPath)
	}
	data, err := os.ReadFile(located)
	if err == nil {
		m, err = katadeploy.ParseManifest(data)
	}
	if err != nil {
		return m, damaged(katadeploy.ManifestPath, err)
	}
	return m, nil
}

func (p *Payload) componentsOf(shim kata.Shim) []string {
	return p.manifest.Components(shim, p.Architecture)
}

func (p *Payload) hasTarball(component string) bool {
	_, info := find(p.dir, katadeploy.TarballPath(component))
	return info != nil && info.Mode().IsRegular()
}

// WhyNoShim says why the payload cannot serve a shim, or is empty. It unpacks nothing, so it may miss a problem.
func (p *Payload) WhyNoShim(shim kata.Shim) (problem string) {
	if p.kept == nil {
		problem = p.problemWith(shim)
	} else {
		var isKnown bool
		problem, isKnown = p.kept.Shims[shim.Name]
		p.fellShort = p.fellShort || !isKnown
	}
	p.origin.Shims[shim.Name] = problem
	return problem
}

func (p *Payload) problemWith(shim kata.Shim) string {
	components := p.componentsOf(shim)
	if len(components) == 0 && (!p.Has(shim.ShippedConfig()) || !p.Has(shim.Binary())) {
		return fmt.Sprintf("the payload has no shim %s for %s (it has %s): choose one of those, or another payloadImage",
			shim.Name, katadeploy.Architecture(p.Architecture), cmp.Or(strings.Join(p.shims(), ", "), "none"))
	}
	for _, component := range components {
		if !p.hasTarball(component) {
			return fmt.Sprintf("the payload lacks %s: use a payloadImage that has it", path.Base(katadeploy.TarballPath(component)))
		}
	}
	return ""
}

func (p *Payload) shims() []string {
	var names []string
	for name := range p.manifest.Shims {
		if len(p.componentsOf(kata.Lookup(name))) > 0 {
			names = append(names, name)
		}
	}
	for name := range p.files {
		shim := kata.Lookup(strings.TrimSuffix(strings.TrimPrefix(path.Base(name), "configuration-"), ".toml"))
		if name == shim.ShippedConfig() && p.Has(shim.Binary()) {
			names = append(names, shim.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Release is zero unless the payload names it. Another image may replace its shims.
func (p *Payload) Release() kata.Release {
	if p.kept != nil {
		return p.kept.Release
	}
	if p.overrides[kata.Shim{}.Binary()] != nil || p.overrides[kata.Shim{Rust: true}.Binary()] != nil {
		return 0
	}
	version, _ := p.text(hostpath.Kata + "/VERSION")
	return cmp.Or(p.release, kata.ParseRelease(strings.TrimSpace(string(version))))
}

// dropPlaceholders forgets the empty guest files, so that a class that needs one is reported.
// Kata's build puts such a file in the place of the image for Secure Execution, which each site must make itself.
func (x index) dropPlaceholders() {
	maps.DeleteFunc(x, func(name string, file *File) bool {
		isEmpty := file.Link == "" && file.fault == nil && cmp.Or(file.SameAs, file).Size == 0
		return isEmpty && path.Dir(name) == kata.GuestDir
	})
}

// readRelease returns zero unless the image has a small file at the path, and that names a release.
func readRelease(dir, name string) kata.Release {
	located, info := find(dir, name)
	if info == nil || !info.Mode().IsRegular() || info.Size() > maxPath {
		return 0
	}
	text, _ := os.ReadFile(located) // The tag is left to say it.
	return kata.ParseRelease(strings.TrimSpace(string(text)))
}

// Has reports whether a path leads to a file that is unpacked or needs no unpacking.
func (p *Payload) Has(name string) bool {
	_, found := p.files.resolve(name)
	return found
}

func (p *Payload) load(ctx context.Context, components []string) error {
	components = katadeploy.InUnpackOrder(components, p.tarballSize)
	components = slices.DeleteFunc(components, func(c string) bool { return p.unpacked[c] })
	loaded := make([]index, len(components))
	// Decoding ahead costs a fifth more work, so it pays only with cores to spare.
	threads := 1
	if runtime.GOMAXPROCS(0) >= 2*min(len(components), maxWorkers) {
		threads = 2
	}
	group, ctx := workers(ctx)
	for i, component := range components {
		group.Go(func() (err error) {
			loaded[i], err = p.unpack(ctx, component, threads)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for i, component := range components {
		p.unpacked[component] = true
		loaded[i].dropPlaceholders()
		maps.Copy(p.files, loaded[i])
	}
	maps.Copy(p.files, p.overrides)
	return nil
}

func (p *Payload) tarballSize(component string) int64 {
	if _, info := find(p.dir, katadeploy.TarballPath(component)); info != nil {
		return info.Size()
	}
	return 0
}

func workers(ctx context.Context) (*errgroup.Group, context.Context) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0)+1, maxWorkers))
	return group, ctx
}

func (p *Payload) count(size int64) error {
	if size > maxUnpacked || p.size.Add(size) > maxUnpacked {
		return faultf("the payload unpacks to more than %d GiB", maxUnpacked>>30)
	}
	if p.members.Add(1) > maxMembers {
		return errTooManyMembers
	}
	return nil
}

// Config returns the content of a Kata configuration file.
func (p *Payload) Config(name string) ([]byte, error) {
	if p.kept != nil {
		// The tree has a link at this path, which leads to a class's copy.
		_, isKept := p.kept.Configs[name]
		p.fellShort = p.fellShort || (!isKept && p.offers(name))
	}
	text, err := p.text(name)
	if err == nil {
		p.origin.Configs[name] = string(text)
	}
	return text, err
}

func (p *Payload) text(name string) ([]byte, error) {
	chain, found := p.files.resolve(name)
	if !found {
		return nil, fmt.Errorf("the payload lacks %s: use a payloadImage that has it", name)
	}
	file := chain[len(chain)-1]
	switch {
	case file.fault != nil:
		return nil, file.fault
	case file.text != nil:
		return file.text, nil
	case file.source == "" || file.Size > maxText:
		return nil, fmt.Errorf("%s in the payload is not a Kata configuration", name)
	}
	return os.ReadFile(file.source)
}

// Glob lists the known paths that match a pattern, in order.
func (p *Payload) Glob(pattern string) []string {
	var names []string
	for name := range p.files {
		if matched, _ := path.Match(pattern, name); matched {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
