package transaction

import (
	"context"
	"slices"

	"github.com/ccruntime/ccruntime/pkg/internal/config/selinux"
	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
)

// cleanUpAfterCommit stops and deletes what the new install does not use.
func (r *Runner) cleanUpAfterCommit(ctx context.Context) error {
	tx := r.Record.Pending
	if err := r.stopUnusedSnapshotters(ctx, tx); err != nil {
		return err
	}
	if err := r.dropFiles(ctx, tx.Drop); err != nil {
		return err
	}
	r.addDirs(tx.Dirs)
	if tx.Next == nil {
		if err := r.write(spareRecordPath, nil); err != nil {
			return err
		}
	}
	if err := r.removeTemporaryFiles(tx); err != nil {
		return err
	}
	// Our SELinux rules are gone, so relabel the files that others have in /opt/kata.
	if tx.Next == nil {
		if _, err := selinux.Restore(ctx, r.host); err != nil {
			return err
		}
	} else if err := r.renewSpareRecord(); err != nil {
		return err
	}
	return r.closeTransaction()
}

// dropFiles deletes files, and puts back those that they replaced.
func (r *Runner) dropFiles(ctx context.Context, files []File) error {
	if len(files) == 0 {
		return nil
	}
	inputs := r.ContainerdInputs(ctx)
	for _, f := range files {
		info, err := r.host.Lstat(f.Path)
		switch {
		case f.Replaced:
			err = r.restore(ReplacedPath(f.Path), f.Path)
		case err != nil || info.IsDir():
			continue
		case f.MustStay(inputs):
			r.logf("%s is left on the node, because containerd's configuration imports it", f.Path)
		default:
			err = r.host.Remove(f.Path)
		}
		if err != nil {
			return err
		}
	}
	return r.syncParents(Paths(files))
}

// removeTemporaryFiles removes all that a transaction needed only while it ran.
func (r *Runner) removeTemporaryFiles(tx *Transaction) error {
	if err := r.host.RemoveAll(StagingDir); err != nil {
		return err
	}
	leftovers := []string{rollbackPath, proceedPath, r.host.TempFor(hostpath.Installer)}
	for _, e := range tx.Edits {
		leftovers = append(leftovers, r.host.TempFor(e.Path))
	}
	for _, e := range slices.Backward(recoveryService(tx)) {
		leftovers = append(leftovers, e.Path, r.host.TempFor(e.Path))
	}
	for _, name := range leftovers {
		if err := r.host.Remove(name); err != nil {
			return err
		}
	}
	return r.removeEmptyDirs()
}

// closeTransaction saves the record without its transaction.
func (r *Runner) closeTransaction() error {
	tx := r.Record.Pending
	r.Record.Pending = nil
	if err := r.save(); err != nil {
		r.Record.Pending = tx
		return err
	}
	return r.MarkInstalled()
}
