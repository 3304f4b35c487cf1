package transaction

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/ccruntime/ccruntime/pkg/internal/config/selinux"
	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
)

// moveIntoPlace renames the staged files over the old ones, so that a running program keeps its old file.
func (r *Runner) moveIntoPlace(moves []Move, labels []selinux.Rule) error {
	var added, replacing []Move
	for _, m := range moves {
		staged, err := r.host.Occupied(m.Staged)
		if staged && m.Backup == "" {
			added = append(added, m)
		} else if staged {
			replacing, err = append(replacing, m), r.backUp(m)
		}
		if err != nil {
			return err
		}
	}
	if err := errors.Join(r.host.Sync(StagingDir), r.host.Sync(replacedDir)); err != nil {
		return err
	}
	typeOf := selinux.Matcher(labels)
	// New files go first, because a replaced link may point to one of them.
	for _, m := range append(added, replacing...) {
		// A pod that starts during an upgrade needs the type at once. relabel reports any error.
		_ = selinux.Label(r.host, m.Staged, typeOf(m.Path))
		if err := r.host.MkdirAll(path.Dir(m.Path)); err != nil {
			return err
		}
		if err := r.host.Rename(m.Staged, m.Path); err != nil {
			return err
		}
	}
	return r.syncParents(Paths(moves))
}

func (r *Runner) backUp(m Move) error {
	if done, err := r.host.Occupied(m.Backup); done || err != nil {
		return err
	}
	if err := r.host.MkdirAll(path.Dir(m.Backup)); err != nil {
		return err
	}
	return r.host.Link(m.Path, m.Backup)
}

func (r *Runner) undoMoves(moves []Move) error {
	for _, m := range slices.Backward(moves) {
		var err error
		if m.Backup == "" {
			err = r.host.Remove(m.Path)
		} else {
			err = r.restore(m.Backup, m.Path)
		}
		if err != nil {
			return err
		}
	}
	return r.syncParents(Paths(moves))
}

// restore moves a backup to its old place, unless that is already done.
func (r *Runner) restore(backup, name string) error {
	if there, err := r.host.Occupied(backup); !there {
		return err
	}
	if err := r.host.MkdirAll(path.Dir(name)); err != nil {
		return err
	}
	if err := r.host.Rename(backup, name); err != nil {
		return err
	}
	return r.host.Remove(backup) // If both names are links to one file, the rename leaves both.
}

func (r *Runner) syncParents(names []string) error {
	synced := map[string]bool{}
	for _, name := range names {
		if dir := path.Dir(name); !synced[dir] {
			synced[dir] = true
			if err := r.host.Sync(dir); err != nil {
				return err
			}
		}
	}
	return nil
}

// relabel gives an install's files their SELinux types.
func (r *Runner) relabel(ctx context.Context, in *Install) error {
	if done, err := selinux.Restore(ctx, r.host); done || !selinux.Active(r.host) {
		return err
	}
	typeOf, labelled := selinux.Matcher(in.Labels), map[string]bool{}
	for _, f := range in.Files {
		for name := f.Path; name != path.Dir(hostpath.Kata) && name != "/" && !labelled[name]; name = path.Dir(name) {
			labelled[name] = true
			if !r.host.Exists(name) {
				continue
			}
			if err := selinux.Label(r.host, name, typeOf(name)); err != nil {
				return fmt.Errorf("giving the SELinux type %s: %w", typeOf(name), err)
			}
		}
	}
	return nil
}
