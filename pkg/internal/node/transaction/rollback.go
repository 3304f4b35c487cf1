package transaction

import (
	"context"
	"errors"
	"fmt"

	"github.com/ccruntime/ccruntime/pkg/internal/config/selinux"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/containerd"
	"github.com/ccruntime/ccruntime/pkg/internal/node/cri"
	"github.com/ccruntime/ccruntime/pkg/internal/node/refusal"
)

const retryAdvice = "The change was rolled back, and is not tried again until it differs or a retry is asked for"

// rollBack undoes the pending transaction. cause is nil if an earlier run met the error, or was interrupted.
func (r *Runner) rollBack(ctx context.Context, cause error) error {
	tx := r.Record.Pending
	restarted := r.runtimeWasRestarted(ctx, tx)
	if cause == nil && tx.Failure == nil && restarted {
		cause = refusal.New(result.RolledBack, "the change failed, and the cause was not recorded")
	}
	if cause != nil {
		r.logf("rolling back: %v", cause)
		tx.Failure = &Failure{Error: refusal.From(cause), Key: tx.Key, Retry: tx.Retry}
		tx.Failure.Final = restarted || tx.Failure.Reason == result.RolledBack
		if tx.Failure.Final {
			tx.Failure.Reason, tx.Failure.Message = result.RolledBack, tx.Failure.Message+". "+retryAdvice
		}
	}
	err := r.enterRollback(tx, cause != nil)
	if err == nil && tx.Phase != Staging {
		err = r.undo(ctx, tx, restarted)
	}
	if err == nil {
		err = r.removeTemporaryFiles(tx)
	}
	if err == nil {
		if tx.Failure != nil {
			r.Record.Failure = tx.Failure
		}
		err = r.closeTransaction()
	}
	if err != nil {
		return errors.Join(cause, fmt.Errorf("the rollback is unfinished, and the next run resumes it: %w", err))
	}
	return nil
}

// enterRollback stores the rollback's phase, so that no later run goes forward over half-restored files.
func (r *Runner) enterRollback(tx *Transaction, hasNewCause bool) error {
	changed := hasNewCause || tx.Phase.advancing()
	tx.Phase = tx.Phase.onRollback()
	if changed && r.save() == nil {
		return nil
	}
	return r.stopStoredTransaction()
}

// runtimeWasRestarted reports whether the runtime has been stopped or restarted for the transaction.
func (r *Runner) runtimeWasRestarted(ctx context.Context, tx *Transaction) bool {
	restartsRuntime := tx.Service != nil && tx.Restart && !r.NoRestart
	if !restartsRuntime || !tx.Phase.runtimeMayHaveRestarted() {
		return false
	}
	_, err := cri.Ask(ctx, r.host, tx.Socket)
	return err != nil || cri.Instance(r.host, tx.Socket) != tx.Instance
}

// undo restores the files and the services first, and the SELinux rules last, because those are slow.
func (r *Runner) undo(ctx context.Context, tx *Transaction, restarted bool) error {
	// A full disk may have room for the old configuration only once the new files are gone.
	movesErr := r.undoMoves(tx.Moves)
	if err := r.UndoEdits(tx.Edits); err != nil {
		return err
	}
	if err := r.fillMissingImports(ctx, tx); err != nil {
		return err
	}
	if tx.Service != nil && !r.NoRestart {
		if err := r.reloadUnits(ctx, tx); err != nil {
			return err
		}
		if err := r.recoverServices(ctx, tx, restarted); err != nil {
			return err
		}
	}
	if movesErr != nil {
		return movesErr
	}
	previous := r.Record.Install.OrEmpty()
	if err := selinux.Register(ctx, r.host, tx.Next.OrEmpty().Registered, previous.Registered); err != nil {
		return err
	}
	return r.relabel(ctx, previous)
}

// fillMissingImports leaves an empty file where the rollback has deleted one that containerd still imports.
// That happens if someone has added the import during the transaction, because their edit is kept.
func (r *Runner) fillMissingImports(ctx context.Context, tx *Transaction) error {
	if !tx.EditsRuntime() {
		return nil
	}
	inputs := r.ContainerdInputs(ctx)
	for _, e := range tx.Edits {
		wasDeleted := e.Before == nil && !r.host.Exists(e.Path)
		if wasDeleted && inputs.Has(e.Path) {
			if err := r.write(e.Path, Text([]byte(containerd.EmptiedText))); err != nil {
				return err
			}
		}
	}
	return nil
}
