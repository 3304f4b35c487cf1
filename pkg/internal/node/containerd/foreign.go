package containerd

import (
	"path"
	"slices"
	"strings"
)

// foreignPrefixes are where kata-deploy and the archived operator's payloads keep their shims.
var foreignPrefixes = []string{"/opt/kata/", "/opt/confidential-containers/"}

// resolveConflicts refuses other installers' entries that conflict with ours. With Adopt it removes them.
func (p *planner) resolveConflicts() error {
	var files []*file
	if p.templates != nil {
		template, _ := p.templateInUse()
		files = append(files, template)
	}
	for _, s := range p.baseline {
		files = append(files, s.file)
	}
	for _, f := range files {
		entries := p.foreignEntries(f)
		if len(entries) == 0 {
			continue
		}
		// Do not refuse because of a rendered file: it comes from the template, and may be out of date.
		if !p.want.Adopt && !f.generated {
			return &ForeignError{f.path, strings.NewReplacer(runtimeEntry, "the handler ", proxyEntry, "the snapshotter ").Replace(entries[0])}
		}
		f.drop(func(s statement) bool { return slices.Contains(entries, entryOf(s.key)) })
		if f != p.baseline[0].file && !f.template && f.isUnused() {
			p.deleteImported(f, files)
		}
	}
	return nil
}

func (p *planner) foreignEntries(f *file) []string {
	var entries []string
	for _, s := range f.statements() {
		entry := entryOf(s.key)
		name, isHandler := strings.CutPrefix(entry, runtimeEntry)
		wanted := isHandler && slices.ContainsFunc(p.want.Handlers, func(h Handler) bool { return h.Name == name }) ||
			slices.ContainsFunc(p.want.Proxies, func(proxy Proxy) bool { return entry == proxyEntry+proxy.Name })
		// A handler from kata-deploy conflicts under any name, because we replace its files.
		deployed := isHandler && strings.HasPrefix(name, "kata") &&
			slices.ContainsFunc(foreignPrefixes, func(prefix string) bool { return strings.HasPrefix(s.value, prefix) })
		if wanted || deployed {
			entries = append(entries, entry)
		}
	}
	return entries
}

// isUnused reports whether an imported file has nothing left of the admin's.
func (f *file) isUnused() bool {
	return strings.Contains(path.Base(f.path), "kata-deploy") ||
		!slices.ContainsFunc(f.statements(), func(s statement) bool { return !s.header && !slices.Equal(s.key, key{"version"}) })
}

// deleteImported deletes an imported file, and the imports that name it.
func (p *planner) deleteImported(unused *file, others []*file) {
	unused.delete()
	for _, f := range others {
		f.dropImports(func(entry string) bool {
			resolved, err := p.root.Resolve(importPath(f.path, entry))
			return err == nil && resolved == unused.path
		})
	}
}
