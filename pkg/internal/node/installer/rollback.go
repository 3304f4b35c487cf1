package installer

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ccruntime/ccruntime/pkg/internal/config/selinux"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/cri"
)

const retryAdvice = "The change was rolled back, and is not tried again until it differs or a retry is asked for"

// rollBack undoes the pending transaction. cause is nil if an earlier run met it, or was interrupted.
func (s *session) rollBack(ctx context.Context, cause error) error {
	tx := s.record.Pending
	// One that was still being planned has changed nothing but the staging directory.
	begun := tx.Next != nil || len(tx.changes()) > 0
	disturbed := s.runtimeDisturbed(ctx, tx)
	if cause == nil && tx.Failure == nil && disturbed {
		cause = refuse(result.RolledBack, "the change failed and its cause was lost")
	}
	var unsaved error
	if cause != nil {
		s.say("rolling back: %v", cause)
		tx.Failure = &failure{refusal: classify(cause), Key: tx.Key, Retry: tx.Retry}
		if tx.Failure.Final = disturbed || tx.Failure.Reason == result.RolledBack; tx.Failure.Final {
			tx.Failure.refusal = refusal{result.RolledBack, tx.Failure.Message + ". " + retryAdvice}
		}
		unsaved = s.save()
	}
	// Either mark keeps the next run from going forward again.
	err := s.write(proceedPath, nil)
	if unsaved == nil && tx.Failure != nil {
		err = nil
	}
	if err == nil && begun {
		err = s.undo(ctx, tx, disturbed)
	}
	if err == nil {
		err = s.tidy(tx)
	}
	if err == nil {
		if tx.Failure != nil {
			s.record.Failure = tx.Failure
		}
		err = s.conclude()
	}
	if err != nil {
		return errors.Join(cause, fmt.Errorf("the rollback is unfinished, and the next run resumes it: %w", err))
	}
	return nil
}

// runtimeDisturbed reports whether the runtime has been stopped or restarted for the transaction.
func (s *session) runtimeDisturbed(ctx context.Context, tx *transaction) bool {
	if tx.Service == nil || !tx.Restart || !tx.Configured || s.NoRestart {
		return false
	}
	_, err := cri.Ask(ctx, s.host, tx.Socket)
	return err != nil || cri.Instance(s.host, tx.Socket) != tx.Instance
}

// undo brings the runtime back before it turns to SELinux, which is slow.
func (s *session) undo(ctx context.Context, tx *transaction, disturbed bool) error {
	// A full disk may have room for the old configuration only once the new files are gone.
	movesErr := s.undoMoves(tx.Moves)
	if err := s.undoEdits(tx.Edits); err != nil {
		return err
	}
	if tx.Service != nil && !s.NoRestart {
		if err := s.recoverServices(ctx, tx, disturbed); err != nil {
			return err
		}
	}
	if movesErr != nil {
		return movesErr
	}
	previous := s.record.Install.orEmpty()
	if err := selinux.Register(ctx, s.host, tx.Next.orEmpty().Registered, previous.Registered); err != nil {
		return err
	}
	return s.relabel(ctx, previous)
}

func (s *session) undoMoves(moves []move) error {
	for _, m := range slices.Backward(moves) {
		var err error
		if m.Backup == "" {
			err = s.host.Remove(m.Path)
		} else {
			err = s.restore(m.Backup, m.Path)
		}
		if err != nil {
			return err
		}
	}
	return s.syncParents(pathsOf(moves))
}
