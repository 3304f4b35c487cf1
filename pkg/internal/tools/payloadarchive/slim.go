package payloadarchive

import (
	"maps"
	"path"
	"slices"

	"github.com/ccruntime/ccruntime/pkg/internal/model/katadeploy"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
)

// Slim is the part of a payload that a node spec needs.
type Slim struct {
	// Classes names those of the spec that the payload has.
	Classes []string
	// Layers are in the image's order.
	Layers []Layer
}

// The layers that are not one of Kata's components.
const (
	nydusLayer = "nydus-snapshotter"
	toolsLayer = "tools"
	// settingsLayer has the small files that change with the release or the classes.
	settingsLayer = "settings"
)

// slimmer chooses the members of one image.
type slimmer struct {
	archive
	spec   nodespec.Spec
	goarch string

	classes []string
	// layerOf has the name of each chosen member, and of its layer.
	layerOf map[string]string
}

// Read picks what a spec needs from an image, and keeps that in dir until the layers are written. It stores only the files that
// it expects to need, so it streams the image again if one has gone by before the file that names it. A plain tree always needs that.
func Read(stream Stream, dir string, spec nodespec.Spec, goarch string) (*Slim, error) {
	s := &slimmer{archive: archive{members: index{}, stream: stream, dir: dir}, spec: spec, goarch: goarch, layerOf: map[string]string{}}
	if err := s.read(s.isLikelyNeeded); err != nil {
		return nil, err
	}
	choose := s.chooseFromTree
	if s.members[katadeploy.ManifestPath] != nil {
		choose = s.chooseTarballs
	}
	if err := choose(); err != nil {
		return nil, err
	}
	if s.needsNydus() {
		s.keep(nydusLayer, s.members.reach(katadeploy.NydusDir, ""))
	}
	for name := range s.members {
		if s.describesPayload(name) {
			s.keep(settingsLayer, s.members.reach(name, ""))
		}
	}
	for name, stored := range s.members {
		if s.layerOf[name] != "" {
			continue
		}
		if err := stored.discard(); err != nil {
			return nil, err
		}
	}
	if err := s.fetch(slices.Collect(maps.Keys(s.layerOf))); err != nil {
		return nil, err
	}
	return &Slim{Classes: s.classes, Layers: layers(s.members, s.layerOf)}, nil
}

// isLikelyNeeded judges a file by its name, and by the members that came before it.
func (s *slimmer) isLikelyNeeded(name string) bool {
	if component, isTarball := katadeploy.ComponentAt(name); isTarball {
		manifest, _ := s.manifest() // If it is damaged, chooseTarballs says so.
		return slices.Contains(s.candidates(manifest), component)
	}
	if isBelow(name, katadeploy.NydusDir) {
		return s.needsNydus()
	}
	return s.describesPayload(name) || isBelow(name, katadeploy.Tree) && isConfig(name)
}

// describesPayload is true of the files at the payload's top, such as its manifest and its versions.
func (s *slimmer) describesPayload(name string) bool {
	return path.Dir(name) == katadeploy.Artifacts && s.members.follow(name, "") != nil
}

func (s *slimmer) needsNydus() bool {
	return !s.spec.SkipNydus && s.spec.UsesSnapshotter(nodespec.Nydus)
}

// keep puts members into a layer, unless they have one.
func (s *slimmer) keep(layer string, names []string) {
	for _, name := range names {
		if s.layerOf[name] == "" {
			s.layerOf[name] = layer
		}
	}
}

// chooseFromTree selects single files. Their names say which component each was built in.
func (s *slimmer) chooseFromTree() error {
	tree := kataFiles{s.members, katadeploy.Artifacts}
	var used []string
	for _, class := range s.spec.Classes {
		shim := class.Shim()
		if !tree.has(shim.ShippedConfig()) {
			continue
		}
		if err := s.fetch(tree.reach(shim.ShippedConfig())); err != nil {
			return err
		}
		names, err := tree.usedBy(class)
		if err != nil {
			return err
		}
		used = append(used, names...)
		s.classes = append(s.classes, class.Name)
		// Kata's own tools read the default configuration.
		link := s.members[tree.root+shim.DefaultConfig()]
		if link != nil && linkTarget(link.header, tree.root) == tree.root+shim.ShippedConfig() {
			s.keep(settingsLayer, []string{link.header.Name})
		}
	}
	// A file that several paths lead to must get the same layer in any order of the classes.
	slices.Sort(used)
	for _, name := range slices.Compact(used) {
		layer := katadeploy.LikelyComponent(name)
		if isConfig(name) {
			layer = settingsLayer
		}
		s.keep(layer, tree.reach(name))
	}
	for _, name := range katadeploy.Companions() {
		s.keep(toolsLayer, tree.reach(name))
	}
	return nil
}
