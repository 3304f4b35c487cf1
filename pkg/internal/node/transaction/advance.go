package transaction

import (
	"context"
	"path"
	"slices"

	"github.com/ccruntime/ccruntime/pkg/internal/config/selinux"
	"github.com/ccruntime/ccruntime/pkg/internal/node/cri"
	"github.com/ccruntime/ccruntime/pkg/internal/node/service"
)

// prepare saves the plan and all that another process needs to finish it, and then enters the phase Changing.
func (r *Runner) prepare(ctx context.Context, tx *Transaction) error {
	if err := r.findDependents(ctx, tx); err != nil {
		return err
	}
	var dirs []string
	for _, m := range tx.Moves {
		dirs = append(dirs, path.Dir(m.Path))
		if m.Backup != "" {
			dirs = append(dirs, path.Dir(m.Backup))
		}
	}
	if tx.Next != nil {
		dirs = append(dirs, WorkDir)
	}
	var recovery []Edit
	if !r.inPlace {
		recovery = recoveryService(tx)
	}
	for _, e := range slices.Concat(tx.Edits, recovery) {
		if e.After != nil {
			dirs = append(dirs, path.Dir(e.Path))
		}
	}
	if err := r.claimDirs(dirs...); err != nil {
		return err
	}
	if err := r.host.Sync(StagingDir); err != nil {
		return err
	}
	tx.Phase, r.Record.Pending, r.Record.Failure = Prepared, tx, nil
	if err := r.save(); err != nil {
		return err
	}
	if tx.Next != nil || tx.Service != nil && !r.inPlace {
		if err := r.copyInstallerToHost(); err != nil {
			return err
		}
	}
	for _, e := range recovery {
		if err := r.write(e.Path, e.After); err != nil {
			return err
		}
	}
	tx.Phase = Changing
	err := r.save()
	if err != nil {
		tx.Phase = Prepared
	}
	return err
}

// advance takes a transaction through the phases Changing and Restarting.
func (r *Runner) advance(ctx context.Context, tx *Transaction) error {
	if tx.Phase == Changing {
		if err := r.changeHost(ctx, tx); err != nil {
			return err
		}
	}
	if tx.Restart {
		if err := r.withManager(ctx, tx, func(m service.Manager) error { return r.restartAndCheck(ctx, m, tx) }); err != nil {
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

func (r *Runner) changeHost(ctx context.Context, tx *Transaction) error {
	if err := r.UnmarkInstalled(); err != nil {
		return err
	}
	next := tx.Next.OrEmpty()
	if err := selinux.Register(ctx, r.host, r.Record.Install.OrEmpty().Registered, next.Registered); err != nil {
		return err
	}
	// A tree is whole, durable and labelled before any link leads to it.
	for _, moves := range inTwoRounds(tx.Moves) {
		if err := r.moveIntoPlace(moves, next.Labels); err != nil {
			return err
		}
		if tx.Next != nil {
			if err := r.relabel(ctx, next); err != nil {
				return err
			}
		}
	}
	if err := r.MakeEdits(tx.Edits); err != nil {
		return err
	}
	if err := r.reloadUnits(ctx, tx); err != nil {
		return err
	}
	if err := r.startSnapshotters(ctx, tx); err != nil {
		return err
	}
	tx.Phase, tx.Instance = Restarting, cri.Instance(r.host, tx.Socket)
	return r.save()
}

// commit makes the transaction's install the host's.
func (r *Runner) commit(tx *Transaction) error {
	committed := r.Record.inPhase(Committed)
	committed.Install = tx.Next
	// A write that fails may still have reached the disk, so do not roll back. The next run reads which it was.
	if err := r.writeRecord(RecordPath, committed); err != nil {
		return err
	}
	r.Record = committed
	return nil
}
