package transaction

import (
	"bytes"
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/node/host"
)

// rollbackPath holds a copy of the record in the phase that a rollback would
// have. Renaming it over the record starts a rollback even on a full disk.
const rollbackPath = hostpath.StateDir + "/rollback.json"

// Load reads the record without the lock. Use Lock before any change.
func (r *Runner) Load() error {
	stored, err := r.readStored()
	if err != nil {
		return err
	}
	isAbsent := stored.Version == 0
	if isAbsent {
		stored.Record = r.findLostRecord()
	}
	r.Record, r.Recovered = stored.Record, isAbsent && stored.Install != nil
	return nil
}

func (r *Runner) readStored() (storedRecord, error) {
	data, err := r.host.ReadFile(RecordPath)
	if host.IsAbsent(err) {
		return storedRecord{}, nil
	} else if err != nil {
		return storedRecord{}, err
	}
	return decode(data, r.host.Exists(proceedPath))
}

// save writes the record, or deletes the state directory if the record is empty.
func (r *Runner) save() error {
	if r.Record.Install == nil && r.Record.Failure == nil && r.Record.Pending == nil {
		if err := r.host.RemoveAll(hostpath.StateDir); err != nil {
			return err
		}
		return r.removeEmptyDirs()
	}
	if err := r.claimDirs(hostpath.StateDir); err != nil {
		return err
	}
	// The rollback copy is written first, so that an advancing record always has one.
	if tx := r.Record.Pending; tx != nil && tx.Phase.advancing() {
		if err := r.writeRecord(rollbackPath, r.Record.inPhase(tx.Phase.onRollback())); err != nil {
			return err
		}
	}
	return r.writeRecord(RecordPath, r.Record)
}

// inPhase returns a copy of the record whose transaction has another phase.
func (r Record) inPhase(phase Phase) Record {
	r.Pending = new(*r.Pending)
	r.Pending.Phase = phase
	return r
}

func (r *Runner) writeRecord(name string, record Record) error {
	data, err := encode(record)
	if err != nil {
		return err
	}
	return r.host.WriteFile(name, 0o600, bytes.NewReader(data))
}

// stopStoredTransaction makes sure that the record on disk does not go forward, and needs no free space.
// It reads that record again, because a save that failed may still have reached the disk.
func (r *Runner) stopStoredTransaction() error {
	stored, err := r.readStored()
	switch {
	case err != nil, stored.Pending == nil, !stored.Pending.Phase.advancing():
	case stored.Version == version1:
		err = r.host.Remove(proceedPath)
	default:
		err = r.host.Rename(rollbackPath, RecordPath)
	}
	if err != nil {
		return err
	}
	return r.host.Sync(hostpath.StateDir)
}

// SetFailure saves why the last attempt failed. With nil it forgets that.
func (r *Runner) SetFailure(failure *Failure) error {
	r.Record.Failure = failure
	return r.save()
}

// MarkInstalled writes the installed revision if all its files are there. The boot script then has nothing to do.
func (r *Runner) MarkInstalled() error {
	in := r.Record.Install
	if in == nil || r.host.Text(hostpath.InstalledRevision) == in.Revision || len(in.MissingFiles(r.host)) > 0 {
		return nil
	}
	return r.host.WriteFile(hostpath.InstalledRevision, 0o644, strings.NewReader(in.Revision+"\n"))
}

// UnmarkInstalled deletes the installed revision, so that the boot script installs again.
func (r *Runner) UnmarkInstalled() error { return r.write(hostpath.InstalledRevision, nil) }

// claimDirs adds to the record those of the directories and their parents that do not exist yet. It does not save.
func (r *Runner) claimDirs(dirs ...string) error {
	state, err := r.host.Resolve(hostpath.StateDir)
	if err != nil {
		return err
	}
	slices.Sort(dirs)
	for _, dir := range slices.Compact(dirs) {
		missing, err := r.host.MissingDirs(dir)
		if err != nil {
			return err
		}
		r.addDirs(slices.DeleteFunc(missing, func(dir string) bool { return dir == state }))
	}
	return nil
}

func (r *Runner) addDirs(dirs []string) {
	all := slices.Concat(r.Record.Dirs, dirs)
	slices.Sort(all)
	r.Record.Dirs = slices.Compact(all)
}

func (r *Runner) removeEmptyDirs() error {
	for i, dir := range slices.Backward(r.Record.Dirs) {
		if entries, err := r.host.ReadDir(dir); len(entries) > 0 || err != nil && !host.IsAbsent(err) {
			continue
		}
		// If someone has replaced the directory with a file or link, leave that alone.
		if info, err := r.host.Lstat(dir); err == nil && info.IsDir() {
			if err := r.host.Remove(dir); err != nil {
				return err
			}
		}
		r.Record.Dirs = slices.Delete(r.Record.Dirs, i, i+1)
	}
	return nil
}
