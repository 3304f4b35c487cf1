package containerd

import "github.com/ccruntime/ccruntime/pkg/internal/node/distro"

// pluginNames says under which version's plugin names containerd looks for its runtimes, and for its image options.
//
// They follow the version line, except that containerd 2 converts a version 2 file. Runtimes under the new name, as on AKS,
// then hide all those under the old one. Image options under the old name win, but only if some runtime has the old name too.
type pluginNames struct{ runtimes, images schema }

func (p *planner) convertsOldNames() bool {
	return p.schema == 2 && !p.host.Version.Before(2, 0) && p.host.Layout != distro.MergedSnippets
}

func (p *planner) readNames() pluginNames {
	names := pluginNames{p.schema, p.schema}
	if p.convertsOldNames() && p.current.has(schema(3).runtimesTable()) {
		names.runtimes = 3
		if !p.current.has(schema(2).runtimesTable()) {
			names.images = 3
		}
	}
	return names
}

// hostValue is the value that containerd takes for a key from the configuration without us, or nil.
func (p *planner) hostValue(k key) any {
	value := p.current.at(k)
	if value == nil && p.convertsOldNames() && k.Parent().Equal(schema(2).imagesTable()) {
		return p.current.at(schema(3).imagesTable().With(k.Last()))
	}
	return value
}

// asDumped spells a handler's or an image option's key as the dump of a containerd with that newest schema does.
func (p *planner) asDumped(k key, newest schema) key {
	runtimes := p.names.runtimes.runtimesTable()
	switch {
	case k.Under(runtimes):
		return newest.runtimesTable().With(k[len(runtimes):]...)
	case k.Parent().Equal(p.names.images.imagesTable()):
		return newest.imagesTable().With(k.Last())
	}
	return k
}
