package payloadarchive

import (
	"archive/tar"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/klauspost/compress/zstd"

	"github.com/ccruntime/ccruntime/pkg/internal/model/katadeploy"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
)

// chooseTarballs selects whole tarballs, and writes a manifest that lists only those.
func (s *slimmer) chooseTarballs() error {
	if err := s.fetch(s.members.reach(katadeploy.ManifestPath, "")); err != nil {
		return err
	}
	full, err := s.manifest()
	if err != nil {
		return err
	}
	tarballs := tarballReader{&s.archive, map[string]index{}}
	if err := tarballs.fetch(s.candidates(full)); err != nil {
		return err
	}
	slim, arch := katadeploy.Manifest{Shims: map[string]map[string][]string{}}, katadeploy.Architecture(s.goarch)
	for _, class := range s.spec.Classes {
		listed := full.Components(class.Shim(), s.goarch)
		if len(listed) == 0 {
			continue
		}
		used, err := tarballs.usedBy(class, listed)
		if err != nil {
			return err
		}
		if s.spec.RuntimeImage != "" {
			used = append(used, listed...) // That image may bring a configuration that names any of them.
		}
		// Several classes may have one shim.
		used = append(used, slim.Components(class.Shim(), s.goarch)...)
		slices.Sort(used)
		slim.Shims[class.Shim().Name] = map[string][]string{arch: slices.Compact(used)}
		s.classes = append(s.classes, class.Name)
	}
	for _, shim := range slices.Sorted(maps.Keys(slim.Shims)) {
		for _, component := range slim.Shims[shim][arch] {
			s.keep(component, s.members.reach(katadeploy.TarballPath(component), ""))
		}
	}
	return s.replaceManifest(slim)
}

func (s *slimmer) replaceManifest(slim katadeploy.Manifest) error {
	text, err := json.MarshalIndent(slim, "", "  ")
	if err := errors.Join(err, s.members[katadeploy.ManifestPath].discard()); err != nil {
		return err
	}
	header := &tar.Header{Typeflag: tar.TypeReg, Name: katadeploy.ManifestPath, Mode: 0o644, Size: int64(len(text))}
	s.members[header.Name] = &member{header: header, text: text}
	return nil
}

func (s *slimmer) manifest() (none katadeploy.Manifest, err error) {
	data, err := s.members.readFile(katadeploy.ManifestPath, "")
	if err != nil {
		return none, err
	}
	manifest, err := katadeploy.ParseManifest(data)
	if err != nil {
		return none, fmt.Errorf("%s: %w", inTar(katadeploy.ManifestPath), err)
	}
	return manifest, nil
}

// candidates are the components that the classes may use, as far as is known before any is opened.
func (s *slimmer) candidates(manifest katadeploy.Manifest) (components []string) {
	for _, class := range s.spec.Classes {
		components = append(components, manifest.Components(class.Shim(), s.goarch)...)
		for _, name := range namedByKataConfig(class) {
			components = append(components, katadeploy.LikelyComponent(name))
		}
	}
	return components
}

// tarballReader lists what is in an image's tarballs. It decompresses each once at most.
type tarballReader struct {
	image  *archive
	opened map[string]index
}

func (r tarballReader) file(component string) *member {
	return r.image.members.follow(katadeploy.TarballPath(component), "")
}

func (r tarballReader) fetch(components []string) error {
	var names []string
	for _, component := range components {
		names = append(names, r.image.members.reach(katadeploy.TarballPath(component), "")...)
	}
	return r.image.fetch(names)
}

// usedBy returns the components in which the installer will look for a class's files, and those in which it will find them.
// Kata's manifest lists others too, such as a debug kernel. It has also left out some that a configuration needs.
func (r tarballReader) usedBy(class nodespec.Class, listed []string) ([]string, error) {
	files, err := r.merge(listed)
	if err != nil {
		return nil, err
	}
	names, err := files.usedBy(class)
	if err != nil {
		return nil, err
	}
	var unlisted []string
	for _, name := range names {
		if component := katadeploy.LikelyComponent(name); !files.has(name) && r.file(component) != nil {
			unlisted = append(unlisted, component)
		}
	}
	if files, err = r.merge(slices.Concat(listed, unlisted)); err != nil {
		return nil, err
	}
	used := katadeploy.LikelyListed(names, listed)
	for _, name := range names {
		for _, reached := range files.reach(name) {
			used = append(used, files.members[reached].component)
		}
	}
	return used, nil
}

// merge returns the files that a node would have after it has unpacked the components.
func (r tarballReader) merge(components []string) (files kataFiles, err error) {
	for _, component := range components {
		if r.file(component) == nil {
			return files, fmt.Errorf("%s lists %s, but there is no %s", inTar(katadeploy.ManifestPath), component, inTar(katadeploy.TarballPath(component)))
		}
	}
	if err := r.fetch(components); err != nil {
		return files, err
	}
	files.members = index{}
	for _, component := range katadeploy.InUnpackOrder(components, func(c string) int64 { return r.file(c).header.Size }) {
		if r.opened[component] == nil {
			if r.opened[component], err = r.list(component); err != nil {
				return files, fmt.Errorf("%s: %w", inTar(katadeploy.TarballPath(component)), err)
			}
		}
		maps.Copy(files.members, r.opened[component])
	}
	return files, nil
}

const maxConfigSize = 1 << 20

// list returns a tarball's files and links, and the content of its configurations.
func (r tarballReader) list(component string) (index, error) {
	compressed, err := r.image.members.open(katadeploy.TarballPath(component), "")
	if err != nil {
		return nil, err
	}
	defer compressed.Close()
	decoder, err := zstd.NewReader(compressed)
	if err != nil {
		return nil, err
	}
	defer decoder.Close()
	members := index{}
	err = eachMember(decoder, func(header *tar.Header, content io.Reader) error {
		if header.Typeflag == tar.TypeDir {
			return nil
		}
		members[header.Name] = &member{header: header, component: component}
		if !isConfig(header.Name) {
			return nil
		}
		text, err := io.ReadAll(io.LimitReader(content, maxConfigSize))
		members[header.Name].text = text
		return err
	})
	return members, err
}
