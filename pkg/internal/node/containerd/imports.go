package containerd

import (
	"path"
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
)

// containerd before 2.2 does not start if an import leads to no file. This file finds
// out what a configuration imports, so that no change deletes such a file.

// EmptiedText is the content of a file that we would delete if nothing imported it.
const EmptiedText = "# Emptied by ccruntime. Delete this file once containerd's configuration no longer imports it.\n"

// Inputs are the files that containerd reads when it starts. The zero value has none.
type Inputs struct {
	root distro.Root
	// paths have no symbolic link among their directories.
	paths []string
}

// InputsOf returns the inputs of the configuration that the host has now.
func InputsOf(root string, host distro.Host) Inputs {
	return newPlanner(root, host, Want{}).inputs()
}

// Has reports whether containerd reads a file, or may follow it as a link to one that it reads.
func (in Inputs) Has(name string) bool {
	if len(in.paths) == 0 {
		return false
	}
	resolved, err := in.root.Resolve(name)
	isAtOrBelow := func(input string) bool { return strings.HasPrefix(input+"/", resolved+"/") }
	return err == nil && slices.ContainsFunc(in.paths, isAtOrBelow)
}

func (p *planner) inputs() Inputs {
	in := Inputs{root: p.root}
	if main, err := p.open(p.config); err == nil && main.present {
		in.paths = append(in.paths, main.path)
	}
	for _, ref := range p.references() {
		// A pattern simply stops matching a file that is deleted, but still matches a link to it.
		if ref.target.present || !ref.byPattern || p.isLink(ref.name) {
			in.paths = append(in.paths, ref.target.path, p.placeOf(ref.name))
		}
	}
	return in
}

// reference is one path that a file imports.
type reference struct {
	from   source
	target *file
	// name is the path as it is imported, or as a pattern matched it.
	name      string
	byPattern bool
}

// references lists the imports of the files as planned so far, and of k3s's templates.
// If the configuration does not load, it lists those of the files before the fault.
func (p *planner) references() (all []reference) {
	importers, _ := p.load(p.config, nil)
	for _, template := range p.templates {
		importers = append(importers, source{file: template, name: p.config, imports: template.importPaths(p.config)})
	}
	for _, from := range importers {
		for _, entry := range from.imports {
			names := []string{entry}
			if isPattern(entry) {
				names = p.root.Glob(entry)
			}
			for _, name := range names {
				if target, err := p.open(name); err == nil {
					all = append(all, reference{from, target, name, isPattern(entry)})
				}
			}
		}
	}
	return all
}

// placeOf follows the links in a path's directories, but not the path's last part.
func (w *workspace) placeOf(name string) string {
	dir, err := w.root.Resolve(path.Dir(name))
	if err != nil {
		return name
	}
	return path.Join(dir, path.Base(name))
}

func (w *workspace) isLink(name string) bool {
	resolved, err := w.root.Resolve(name)
	return err == nil && resolved != w.placeOf(name)
}

// deleteImported deletes an imported file, and the imports that name it. If some import has to stay, it empties the file.
func (p *planner) deleteImported(unused *file) {
	references := slices.DeleteFunc(p.references(), func(ref reference) bool { return ref.target != unused })
	for _, ref := range references {
		if !p.canDrop(ref, references) {
			unused.write(EmptiedText)
			return
		}
	}
	unused.delete()
	for _, ref := range references {
		ref.from.dropImports(func(entry string) bool {
			target, err := p.open(importPath(ref.from.name, entry))
			return err == nil && target == unused
		})
	}
}

// canDrop reports whether we can end an import. all are the references to the same file.
func (p *planner) canDrop(ref reference, all []reference) bool {
	switch {
	case ref.byPattern:
		return !p.isLink(ref.name)
	case ref.from.generated:
		// k3s renders the import again, unless we find it in the template.
		return slices.ContainsFunc(all, func(other reference) bool { return other.from.IsTemplate })
	case p.host.Layout == distro.ReadOnlyFile && ref.from.file == p.baseline[0].file:
		return false // This is our copy, and the original has the import too.
	}
	return p.root.CheckWritable(ref.from.path) == nil
}

// deleteUnusedImports deletes those of the files that containerd imports and that hold nothing of the admin's.
// As edits, they go before the restart, which then tries the final configuration, and a rollback brings them back.
func (p *planner) deleteUnusedImports(files []string) {
	inputs := p.inputs()
	for _, name := range files {
		if !inputs.Has(name) || p.isLink(name) {
			continue
		}
		f, err := p.open(name)
		if err == nil && f != p.baseline[0].file && f.isUnused() {
			p.deleteImported(f)
		}
	}
}

// checkLinks refuses a link to no file that a pattern matches. load has refused any other missing import.
func (p *planner) checkLinks() error {
	if p.host.Version.AtLeast(2, 2) {
		return nil
	}
	for _, ref := range p.references() {
		if ref.byPattern && !ref.target.present && p.isLink(ref.name) {
			return &ConfigError{ref.name, "is imported and would lead to no file, so containerd would not start: delete the link"}
		}
	}
	return nil
}
