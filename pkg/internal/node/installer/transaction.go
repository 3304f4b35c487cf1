package installer

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/config/selinux"
	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/cri"
	"github.com/ccruntime/ccruntime/pkg/internal/node/service"
)

func (m move) hostPath() string { return m.Path }
func (e edit) hostPath() string { return e.Path }
func (f file) hostPath() string { return f.Path }

func pathsOf[T interface{ hostPath() string }](items []T) (names []string) {
	for _, item := range items {
		names = append(names, item.hostPath())
	}
	return names
}

func (tx *transaction) changes() []string {
	return slices.Concat(pathsOf(tx.Moves), pathsOf(tx.Edits), pathsOf(tx.Drop))
}

func (tx *transaction) editsRuntime() bool {
	return slices.ContainsFunc(tx.Edits, func(e edit) bool { return e.Restart })
}

// execute saves a transaction, sees it through, and returns why it was rolled back, if it was.
func (s *session) execute(ctx context.Context, tx *transaction) error {
	if err := s.prepare(ctx, tx); err != nil {
		return err
	}
	if err := s.settle(ctx); err != nil {
		return err
	}
	if f := s.record.Failure; f != nil && f.Key == tx.Key {
		s.result.Restarted = f.Final
		return f.refusal
	}
	if s.record.Install.orEmpty().Revision != tx.Next.orEmpty().Revision {
		return refuse(result.Locked, "another installer changed the node at the same time: run only one")
	}
	s.result.Changed, s.result.Changes = true, tx.changes()
	s.result.Restarted = tx.Restart && tx.Service != nil
	return nil
}

// prepare makes a transaction durable, and then lets it go forward.
func (s *session) prepare(ctx context.Context, tx *transaction) error {
	if err := s.noteDependents(ctx, tx); err != nil {
		return err
	}
	var dirs []string
	for _, m := range tx.Moves {
		if dirs = append(dirs, path.Dir(m.Path)); m.Backup != "" {
			dirs = append(dirs, path.Dir(m.Backup))
		}
	}
	guard := guardFor(tx)
	for _, e := range slices.Concat(tx.Edits, guard) {
		if e.After != nil {
			dirs = append(dirs, path.Dir(e.Path))
		}
	}
	if err := s.claimDirs(dirs...); err != nil {
		return err
	}
	if err := s.host.Sync(stagingDir); err != nil {
		return err
	}
	s.record.Pending, s.record.Failure = tx, nil
	if err := s.save(); err != nil {
		return err
	}
	if tx.Next != nil || tx.Service != nil {
		if err := s.keepInstaller(); err != nil {
			return err
		}
	}
	for _, e := range guard {
		if err := s.write(e.Path, e.After); err != nil {
			return err
		}
	}
	return s.host.WriteFile(proceedPath, 0o600, strings.NewReader(""))
}

// finish ends the pending transaction in this process, one way or the other.
// After a rollback it returns nil, and the record has the failure.
func (s *session) finish(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx) // stopping halfway helps nobody
	tx := s.record.Pending
	if !tx.Committed {
		// Without a restart there is no check, and a change that cannot be checked is undone.
		if tx.Failure != nil || !s.host.Exists(proceedPath) || s.NoRestart && tx.Service != nil {
			return s.rollBack(ctx, nil)
		}
		if err := s.advance(ctx, tx); err != nil {
			return s.rollBack(ctx, err)
		}
		committed := *s
		committed.record.Install, committed.record.Pending = tx.Next, new(*tx)
		committed.record.Pending.Committed = true
		// If this fails it may yet have reached the disk, so the next run decides.
		if err := committed.save(); err != nil {
			return err
		}
		s.record = committed.record
	}
	return s.sweep(ctx)
}

func (s *session) advance(ctx context.Context, tx *transaction) error {
	if !tx.Configured {
		if err := s.configureHost(ctx, tx); err != nil {
			return err
		}
	}
	if tx.Restart {
		if err := s.withManager(ctx, tx, func(m service.Manager) error { return s.restartAndCheck(ctx, m, tx) }); err != nil {
			return err
		}
	}
	if tx.Next != nil && tx.Restart {
		tx.Next.StaleRuntime = ""
		if tx.Service == nil {
			tx.Next.StaleRuntime = tx.Instance
		}
	}
	return nil
}

func (s *session) configureHost(ctx context.Context, tx *transaction) error {
	if err := s.write(hostpath.InstalledRevision, nil); err != nil {
		return err
	}
	next := tx.Next.orEmpty()
	if err := selinux.Register(ctx, s.host, s.record.Install.orEmpty().Registered, next.Registered); err != nil {
		return err
	}
	if err := s.swap(tx.Moves, next.Labels); err != nil {
		return err
	}
	if tx.Next != nil {
		if err := s.relabel(ctx, next); err != nil {
			return err
		}
	}
	if err := s.makeEdits(tx.Edits); err != nil {
		return err
	}
	if err := s.prepareNydus(ctx, tx); err != nil {
		return err
	}
	tx.Configured, tx.Instance = true, cri.Instance(s.host, tx.Socket)
	return s.save()
}

// swap renames the staged files into place, so that a program that runs keeps its old file.
func (s *session) swap(moves []move, labels []selinux.Rule) error {
	var added, replacing []move
	for _, m := range moves {
		staged, err := s.host.Occupied(m.Staged)
		if staged && m.Backup == "" {
			added = append(added, m)
		} else if staged {
			replacing, err = append(replacing, m), s.backUp(m)
		}
		if err != nil {
			return err
		}
	}
	if err := errors.Join(s.host.Sync(stagingDir), s.host.Sync(replacedDir)); err != nil {
		return err
	}
	typeOf := selinux.Matcher(labels)
	// New files go first, as a link that is replaced may lead to one.
	for _, m := range append(added, replacing...) {
		// A pod that starts during an upgrade needs the type at once. relabel reports any error.
		_ = selinux.Label(s.host, m.Staged, typeOf(m.Path))
		if err := s.host.MkdirAll(path.Dir(m.Path)); err != nil {
			return err
		}
		if err := s.host.Rename(m.Staged, m.Path); err != nil {
			return err
		}
	}
	return s.syncParents(pathsOf(moves))
}

func (s *session) backUp(m move) error {
	if done, err := s.host.Occupied(m.Backup); done || err != nil {
		return err
	}
	if err := s.host.MkdirAll(path.Dir(m.Backup)); err != nil {
		return err
	}
	return s.host.Link(m.Path, m.Backup)
}

func (s *session) syncParents(names []string) error {
	synced := map[string]bool{}
	for _, name := range names {
		if dir := path.Dir(name); !synced[dir] {
			synced[dir] = true
			if err := s.host.Sync(dir); err != nil {
				return err
			}
		}
	}
	return nil
}

// relabel gives an install's files their SELinux types.
func (s *session) relabel(ctx context.Context, in *install) error {
	if done, err := selinux.Restore(ctx, s.host); done || !selinux.Active(s.host) {
		return err
	}
	typeOf, labelled := selinux.Matcher(in.Labels), map[string]bool{}
	for _, f := range in.Files {
		for name := f.Path; name != path.Dir(hostpath.Kata) && name != "/" && !labelled[name]; name = path.Dir(name) {
			labelled[name] = true
			if !s.host.Exists(name) {
				continue
			}
			if err := selinux.Label(s.host, name, typeOf(name)); err != nil {
				return fmt.Errorf("giving the SELinux type %s: %w", typeOf(name), err)
			}
		}
	}
	return nil
}

// sweep deletes what a committed transaction has left unused.
func (s *session) sweep(ctx context.Context) error {
	tx := s.record.Pending
	if err := s.stopNydus(ctx, tx); err != nil {
		return err
	}
	for _, f := range tx.Drop {
		var err error
		if f.Replaced {
			err = s.restore(replacedPath(f.Path), f.Path)
		} else if info, absent := s.host.Lstat(f.Path); absent == nil && !info.IsDir() {
			err = s.host.Remove(f.Path)
		}
		if err != nil {
			return err
		}
	}
	if err := s.syncParents(pathsOf(tx.Drop)); err != nil {
		return err
	}
	s.addDirs(tx.Dirs)
	if err := s.tidy(tx); err != nil {
		return err
	}
	// Others' files get back the types that the policy now has for them.
	if tx.Next == nil {
		if _, err := selinux.Restore(ctx, s.host); err != nil {
			return err
		}
	}
	return s.conclude()
}

// restore moves a backup into its place, unless that is done.
func (s *session) restore(backup, name string) error {
	if there, err := s.host.Occupied(backup); !there {
		return err
	}
	if err := s.host.MkdirAll(path.Dir(name)); err != nil {
		return err
	}
	if err := s.host.Rename(backup, name); err != nil {
		return err
	}
	return s.host.Remove(backup) // a rename between two names of one file leaves both
}

// tidy removes all that a transaction needed only while it ran.
func (s *session) tidy(tx *transaction) error {
	if err := s.host.RemoveAll(stagingDir); err != nil {
		return err
	}
	leftovers := []string{proceedPath, s.host.TempFor(hostpath.Installer)}
	for _, e := range tx.Edits {
		leftovers = append(leftovers, s.host.TempFor(e.Path))
	}
	for _, e := range slices.Backward(guardFor(tx)) {
		leftovers = append(leftovers, e.Path, s.host.TempFor(e.Path))
	}
	for _, name := range leftovers {
		if err := s.host.Remove(name); err != nil {
			return err
		}
	}
	return s.removeEmptyDirs()
}

func (s *session) conclude() error {
	tx := s.record.Pending
	s.record.Pending = nil
	if err := s.save(); err != nil {
		s.record.Pending = tx
		return err
	}
	return s.markInstalled()
}

// markInstalled tells the boot script that it has nothing to do.
func (s *session) markInstalled() error {
	in := s.record.Install
	if in == nil || s.host.Text(hostpath.InstalledRevision) == in.Revision || len(s.missingFiles(in)) > 0 {
		return nil
	}
	return s.host.WriteFile(hostpath.InstalledRevision, 0o644, strings.NewReader(in.Revision+"\n"))
}
