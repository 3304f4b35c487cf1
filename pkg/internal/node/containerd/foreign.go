package containerd

import (
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
)

// resolveConflicts refuses others' entries that conflict with ours. With Adopt it takes them out of the way.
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
		deployed, platforms := p.conflictsIn(f)
		for _, entry := range slices.Concat(deployed, platforms) {
			// Do not refuse because of a rendered file: it comes from the template, and may be out of date.
			if !p.want.Adopt && !f.generated && !strings.Contains(f.original, asideNote(entry)) {
				return &ForeignError{f.path, strings.NewReplacer(runtimeEntry, "the handler ", proxyEntry, "the snapshotter ").Replace(entry)}
			}
		}
		for _, entry := range platforms {
			f.setEntryAside(entry)
		}
		f.Drop(func(s statement) bool { return slices.Contains(deployed, entryOf(s.Key)) })
		hadOnlyDeployed := len(deployed) > 0 && len(platforms) == 0
		isImported := f != p.baseline[0].file && !f.IsTemplate
		if hadOnlyDeployed && isImported && f.isUnused() {
			p.deleteImported(f)
		}
	}
	return nil
}

// conflictsIn names a file's entries that stand in our way. Those of kata-deploy and reqs-payload go for good,
// because we replace their files. Any other handler is the platform's or the admin's, and conflicts only by its name.
func (p *planner) conflictsIn(f *file) (deployed, platforms []string) {
	// Once we are installed, a handler of another name that uses Kata's files is one that the admin has built on ours.
	mayBeDeployed := len(p.want.Ours.Handlers) == 0 || f.isKataDeploys()
	for _, s := range f.Statements() {
		entry := entryOf(s.Key)
		name, isHandler := strings.CutPrefix(entry, runtimeEntry)
		hasOurName := isHandler && slices.ContainsFunc(p.want.Handlers, func(h Handler) bool { return h.Name == name })
		usesOurFiles := isHandler && strings.HasPrefix(name, "kata") && isFileOfOurs(s.Value)
		isOurProxy := slices.ContainsFunc(p.want.Proxies, func(proxy Proxy) bool { return entry == proxyEntry+proxy.Name })
		switch {
		case usesOurFiles && (hasOurName || mayBeDeployed), isOurProxy:
			deployed = append(deployed, entry)
		case hasOurName && !slices.Contains(platforms, entry):
			platforms = append(platforms, entry)
		}
	}
	return deployed, slices.DeleteFunc(platforms, func(entry string) bool { return slices.Contains(deployed, entry) })
}

// isFileOfOurs reports whether a path is a shim or a configuration that an install replaces.
func isFileOfOurs(name string) bool {
	isBelow := func(dir string) bool { return strings.HasPrefix(name, dir+"/") }
	return kata.IsShimBinary(name) || slices.ContainsFunc([]string{hostpath.Kata + "/share/defaults", hostpath.Current, hostpath.Next}, isBelow)
}

// isUnused reports whether an imported file has nothing left of the admin's.
func (f *file) isUnused() bool {
	return f.isKataDeploys() || !slices.ContainsFunc(f.Statements(), func(s statement) bool { return !s.IsHeader && !s.Key.Equal(key{"version"}) })
}
