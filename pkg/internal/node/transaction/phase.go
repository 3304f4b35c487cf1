package transaction

// Phase says how far a transaction has come, and so what must happen next.
//
//	Staging -> Prepared -> Changing -> Restarting -> Committed
//	                          |            |
//	                          v            v
//	                  UndoingChanges  UndoingRestart
type Phase string

const (
	// Staging means that files are being copied to StagingDir, and there is no plan yet.
	// If it is interrupted, the next run deletes them.
	Staging Phase = "staging"
	// Prepared means that the plan is saved, and nothing in use has changed.
	// If it is interrupted, the next run drops the plan.
	Prepared Phase = "prepared"
	// Changing means that files, labels and configuration are being put in place.
	Changing Phase = "changing"
	// Restarting means that they are in place, and the runtime is restarted if the plan says so.
	Restarting Phase = "restarting"
	// Committed means that the new install counts, and only unused files are left to delete.
	Committed Phase = "committed"
	// UndoingChanges is a rollback from Changing. We have not restarted the runtime.
	UndoingChanges Phase = "undoingChanges"
	// UndoingRestart is a rollback from Restarting. The runtime may need another restart.
	UndoingRestart Phase = "undoingRestart"
)

var phases = []Phase{Staging, Prepared, Changing, Restarting, Committed, UndoingChanges, UndoingRestart}

// advancing reports whether the transaction is on its way to the commit.
func (p Phase) advancing() bool { return p == Changing || p == Restarting }

// runtimeMayHaveRestarted reports whether an uncommitted transaction got as far as the restart.
func (p Phase) runtimeMayHaveRestarted() bool { return p == Restarting || p == UndoingRestart }

// onRollback returns the phase in which a rollback from this one runs.
func (p Phase) onRollback() Phase {
	switch p {
	case Changing:
		return UndoingChanges
	case Restarting:
		return UndoingRestart
	default:
		return p
	}
}
