package installer

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/payload"
	"github.com/ccruntime/ccruntime/pkg/internal/node/probe"
	"github.com/ccruntime/ccruntime/pkg/internal/node/refusal"
	"github.com/ccruntime/ccruntime/pkg/internal/node/transaction"
)

// layout plans the files under /opt/kata: a revision's tree, the links that lead to it, and what stays of earlier ones.
type layout struct {
	*draft
	stager *stager
	// planned holds the next install's files by path.
	planned map[string]transaction.File
	// inUse returns the paths that processes use. It looks only once, and only if something is about to be deleted.
	inUse func() map[string]bool
}

func (d *draft) newLayout(st *stager) *layout {
	inUse := sync.OnceValue(func() map[string]bool { return probe.KataInUse(d.host) })
	return &layout{draft: d, stager: st, planned: map[string]transaction.File{}, inUse: inUse}
}

// planSwitch fills a revision's tree, and has the classes run it.
func (l *layout) planSwitch(files []*payload.File) error {
	revision := l.tx.Key
	next := revision
	l.next.Previous = cmp.Or(l.previous.CurrentTree(), l.previous.Revision)
	if l.next.Previous == revision {
		// A repair leaves the other trees as they are.
		l.next.Previous, next = l.previous.Previous, cmp.Or(l.previous.NextTree(), revision)
	}
	if err := l.placeTree(files); err != nil {
		return err
	}
	if err := cmp.Or(l.link(hostpath.Current, revision), l.link(hostpath.Next, next)); err != nil {
		return err
	}
	for _, f := range files {
		if err := l.placeAtUsualPath(f); err != nil {
			return err
		}
	}
	for _, f := range l.previous.FilesOf("") {
		if _, isPlanned := l.planned[f.Path]; !isPlanned && f.Link == "" && l.inUse()[f.Path] {
			l.planned[f.Path] = f
		}
	}
	l.finish(revision, next, l.next.Previous)
	return nil
}

// planStage fills a revision's tree, and has only the next handlers run it. files is nil for the current revision.
func (l *layout) planStage(files []*payload.File) error {
	for _, f := range l.previous.FilesOf("") {
		l.planned[f.Path] = f
	}
	if err := l.placeTree(files); err != nil {
		return err
	}
	if err := l.link(hostpath.Next, l.tx.Key); err != nil {
		return err
	}
	l.finish(l.previous.CurrentTree(), l.previous.Previous)
	return nil
}

func (l *layout) placeTree(files []*payload.File) error {
	for _, f := range files {
		if err := l.place(hostpath.In(l.stager.tree, f.Path), f); err != nil {
			return err
		}
	}
	return nil
}

func (l *layout) link(name, revision string) error {
	return l.place(name, payload.NewLink(name, hostpath.Tree(revision)))
}

// placeAtUsualPath keeps a file of the current tree within reach of Kata's tools, and of whatever else names it.
func (l *layout) placeAtUsualPath(f *payload.File) error {
	switch {
	case isUnder(treeOnly, f.Path), slices.Contains(l.copiedDropIns, f.Path):
		return nil
	case f.Link == "" && l.isRunFromUsualPath(f.Path):
		return l.place(f.Path, f)
	default:
		return l.place(f.Path, payload.NewLink(f.Path, hostpath.In(hostpath.Current, f.Path)))
	}
}

// place adds a file to the next install and, unless the installed one stays, its move to the transaction.
func (l *layout) place(name string, f *payload.File) error {
	old, _ := l.previous.File(name)
	entry := transaction.File{Path: name, Mode: f.Mode, Size: f.Size, Link: f.Link, Replaced: old.Replaced}
	staged, err := l.stager.stageAs(name, f)
	if err != nil {
		return err
	}
	if staged != "" {
		if err := l.checkPlace(name); err != nil {
			return err
		}
		move := transaction.Move{Path: name, Staged: staged}
		occupied, err := l.host.Occupied(name)
		switch {
		case err != nil:
			return err
		case occupied && l.isOurs(name):
			move.Backup = staged + ".old"
		case occupied:
			move.Backup, entry.Replaced = transaction.ReplacedPath(name), true
			l.note("%s was already there; it is set aside, and removal puts it back", name)
		}
		l.tx.Moves = append(l.tx.Moves, move)
	}
	l.planned[name] = entry
	return nil
}

// checkPlace refuses to turn a directory into a file, or the reverse, which no rename can do atomically.
func (l *layout) checkPlace(name string) error {
	if info, err := l.host.Lstat(name); err == nil && info.IsDir() {
		return refusal.New(result.HostError, "the payload has a file %s, where the host has a directory: move that away, or remove Kata first", name)
	}
	for dir := path.Dir(name); dir != hostpath.Kata; dir = path.Dir(dir) {
		if _, installed := l.previous.File(dir); installed {
			return refusal.New(result.HostError, "the payload has a directory %s, where the installed one has a file: remove Kata first", dir)
		}
	}
	return nil
}

// finish gives the next install its files. Of the other trees it keeps those that are named, and those that a process uses.
func (l *layout) finish(keep ...string) {
	for _, tree := range l.previous.Trees() {
		_, isRenewed := l.planned[hostpath.In(hostpath.Tree(tree), originFile)]
		if isRenewed || (!slices.Contains(keep, tree) && !l.isTreeInUse(tree)) {
			continue
		}
		for _, f := range l.previous.FilesOf(tree) {
			l.planned[f.Path] = f
		}
	}
	l.next.Files = nil
	for _, f := range l.planned {
		l.next.Files = append(l.next.Files, f)
	}
	slices.SortFunc(l.next.Files, func(a, b transaction.File) int { return strings.Compare(a.Path, b.Path) })
}

func (l *layout) isTreeInUse(revision string) bool {
	for name := range l.inUse() {
		if tree, _ := hostpath.SplitTree(name); tree == revision {
			return true
		}
	}
	return false
}
