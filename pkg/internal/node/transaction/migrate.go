package transaction

import (
	"encoding/json"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
)

const (
	// proceedPath is version 1's marker file. It existed while a transaction was allowed to go forward.
	proceedPath = hostpath.StateDir + "/proceed"
	// version1Snapshotter is the only snapshotter that version 1 knows.
	version1Snapshotter = "nydus"
)

// migrate gives a version 1 transaction its phase, from its flags and the marker
// file. data is the whole record. Nothing is written until the phase changes.
func migrate(tx *Transaction, data []byte, hasProceedFile bool) error {
	var record struct {
		Pending struct {
			Configured bool `json:"configured"`
			Committed  bool `json:"committed"`
			Nydus      bool `json:"nydus"`
		} `json:"pending"`
	}
	if err := json.Unmarshal(data, &record); err != nil {
		return err
	}
	flags := record.Pending
	if flags.Nydus {
		tx.Snapshotters = []string{version1Snapshotter}
	}
	advancing := hasProceedFile && tx.Failure == nil
	switch {
	case flags.Committed:
		tx.Phase = Committed
	case flags.Configured && advancing:
		tx.Phase = Restarting
	case flags.Configured:
		tx.Phase = UndoingRestart
	case advancing:
		tx.Phase = Changing
	case tx.Phase == Prepared && tx.Failure == nil:
		// We wrote this record, and it already has its phase.
	case tx.Next == nil && len(tx.Changes()) == 0:
		tx.Phase = Staging
	default:
		// A plan that never started looks like a rollback that could not save its cause. Undoing suits both.
		tx.Phase = UndoingChanges
	}
	return nil
}
