package payloadarchive

import (
	"archive/tar"
	"encoding/json"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/ccruntime/ccruntime/pkg/internal/config/kataconfig"
	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/katadeploy"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
)

// Slim is the part of a payload that a node spec needs.
type Slim struct {
	// Classes names those of the spec that the payload has.
	Classes []string

	full *Archive
	// chosen holds paths and patterns. Those that are no member of the payload count for nothing.
	chosen map[string]bool
}

// Slim selects the files that a spec needs. It removes the other shims from the archive's manifest.
func (a *Archive) Slim(spec nodespec.Spec, goarch string) (*Slim, error) {
	s := &Slim{full: a, chosen: map[string]bool{}}
	var err error
	if a.has(katadeploy.ManifestPath) {
		err = s.chooseTarballs(spec.Classes, goarch)
	} else {
		err = s.chooseFromTree(spec.Classes)
	}
	if err != nil {
		return nil, err
	}
	if !spec.SkipNydus && spec.UsesSnapshotter(nodespec.Nydus) {
		s.add(katadeploy.NydusDir, "")
	}
	s.add(katadeploy.VersionsPath, "")
	return s, nil
}

// add selects the members that match a name or a pattern, everything below them,
// and the targets of their links. An absolute link starts at base.
func (s *Slim) add(name, base string) {
	if name == "" || s.chosen[name] {
		return
	}
	s.chosen[name] = true
	for other, found := range s.full.members {
		matches, _ := path.Match(name, other)
		switch {
		case matches || other == name || strings.HasPrefix(other, name+"/"):
			s.chosen[other] = true
			s.add(linkTarget(found.header, base), base)
		case found.header.Typeflag == tar.TypeSymlink && strings.HasPrefix(name, other+"/"):
			s.add(other, base)
		}
	}
}

// addFromTree takes a path on the node. It also selects what that file needs but no configuration names.
func (s *Slim) addFromTree(name string) {
	s.add(katadeploy.Artifacts+name, katadeploy.Artifacts)
	if dir, hasOne := katadeploy.DataDir(name); hasOne {
		s.add(katadeploy.Artifacts+dir, katadeploy.Artifacts)
	}
	if path.Ext(name) == ".toml" {
		s.add(katadeploy.Artifacts+kataconfig.DropInDir(name), katadeploy.Artifacts)
	}
}

func (s *Slim) chooseFromTree(classes []nodespec.Class) error {
	for _, name := range katadeploy.Companions() {
		s.addFromTree(name)
	}
	for _, class := range classes {
		shim := class.Shim()
		shipped := katadeploy.Artifacts + shim.ShippedConfig()
		config, found := s.full.open(shipped, katadeploy.Artifacts)
		if !found {
			continue
		}
		paths, err := namedPaths(config, class)
		if err != nil {
			return fmt.Errorf("%s: %w", shim.ShippedConfig(), err)
		}
		s.Classes = append(s.Classes, class.Name)
		// Kata's own tools read the default configuration.
		link := s.full.members[katadeploy.Artifacts+shim.DefaultConfig()].header
		if link != nil && linkTarget(link, katadeploy.Artifacts) == shipped {
			s.chosen[link.Name] = true
		}
		for _, name := range append(paths, shim.Binary(), shim.ShippedConfig()) {
			s.addFromTree(name)
		}
	}
	return nil
}

// chooseTarballs selects whole tarballs.
func (s *Slim) chooseTarballs(classes []nodespec.Class, goarch string) error {
	manifest, err := s.full.manifest()
	if err != nil {
		return err
	}
	index := tarballIndex{s.full, map[string]tarballContent{}}
	var shims []kata.Shim
	for _, class := range classes {
		listed := manifest.Components(class.Shim(), goarch)
		if len(listed) == 0 {
			continue
		}
		unlisted, err := index.unlisted(class, listed)
		if err != nil {
			return err
		}
		for _, component := range slices.Concat(listed, unlisted) {
			s.add(katadeploy.TarballPath(component), "")
		}
		shims = append(shims, class.Shim())
		s.Classes = append(s.Classes, class.Name)
	}
	text, err := json.MarshalIndent(manifest.Only(shims, goarch), "", "  ")
	s.full.replace(katadeploy.ManifestPath, text)
	s.chosen[katadeploy.ManifestPath] = true
	return err
}

// namedPaths lists the paths under /opt/kata that are values in a configuration or in the
// class's kataConfig. It looks at every key, so keys that a newer Kata adds are covered.
func namedPaths(config io.Reader, class nodespec.Class) ([]string, error) {
	var paths []string
	var walk func(value any)
	walk = func(value any) {
		switch value := value.(type) {
		case string:
			if name := path.Clean(value); strings.HasPrefix(name, hostpath.Kata+"/") {
				paths = append(paths, name)
			}
		case []any:
			for _, item := range value {
				walk(item)
			}
		case map[string]any:
			sharedFSIsOff := value["shared_fs"] == "none" && !strings.Contains(class.KataConfig, "shared_fs")
			for key, item := range value {
				if !sharedFSIsOff || !strings.Contains(key, "virtio_fs_daemon") {
					walk(item)
				}
			}
		}
	}
	for _, text := range []io.Reader{config, strings.NewReader(class.KataConfig)} {
		var document any
		if err := toml.NewDecoder(text).Decode(&document); err != nil {
			return nil, err
		}
		walk(document)
	}
	slices.Sort(paths)
	return slices.Compact(paths), nil
}
