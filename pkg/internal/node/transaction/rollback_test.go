package transaction

import (
	"encoding/json"
	"errors"
	"syscall"
	"testing"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/node/host"
)

func TestRollbackStartsOnAFullDisk(t *testing.T) {
	const added, config = "/opt/kata/added", "/etc/runtime.conf"
	pending := Transaction{
		Phase: Changing, Next: &Install{Revision: "2"},
		Moves: []Move{{Path: added, Staged: StagingDir + "/0"}},
		Edits: []Edit{{Path: config, After: Text([]byte("new"))}},
	}
	for name, store := range map[string]func(*testing.T, *Runner){
		"version 2": func(t *testing.T, r *Runner) {
			r.Record.Pending = new(pending)
			must(t, r.save())
		},
		"version 1": func(t *testing.T, r *Runner) {
			old := pending
			old.Phase = ""
			data, err := json.Marshal(storedRecord{version1, Record{Install: r.Record.Install, Pending: &old}})
			must(t, errors.Join(err, r.write(RecordPath, Text(data)), r.write(proceedPath, Text(nil))))
		},
	} {
		t.Run(name, func(t *testing.T) {
			full := false
			h, err := host.New(t.TempDir(), func(op, _ string, do func() error) error {
				if full && op == "create" {
					return syscall.ENOSPC
				}
				return do()
			})
			must(t, err)
			r := NewRunner(h, Config{})
			r.Record.Install = &Install{Revision: "1"}
			must(t, r.write(StagingDir+"/0", Text([]byte("new"))))
			store(t, r)

			full = true
			must(t, r.Load())
			if err := r.Finish(t.Context()); !errors.Is(err, syscall.ENOSPC) || h.Exists(added) {
				t.Fatalf("got %v; want the full disk reported, and the new file deleted", err)
			}

			// Going forward now would commit an install that lacks its file.
			full = false
			must(t, r.Load())
			if r.Record.Pending.Phase != UndoingChanges {
				t.Fatalf("the stored phase is %s", r.Record.Pending.Phase)
			}
			must(t, r.Finish(t.Context()))
			hasLeftovers := r.Record.Pending != nil || h.Exists(config) || h.Exists(rollbackPath)
			if hasLeftovers || h.Text(hostpath.InstalledRevision) != "1" {
				t.Errorf("the rollback left %+v", r.Record)
			}
		})
	}
}
