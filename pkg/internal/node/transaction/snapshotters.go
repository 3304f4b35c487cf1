package transaction

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/ccruntime/ccruntime/pkg/internal/node/cri"
	"github.com/ccruntime/ccruntime/pkg/internal/node/host"
	"github.com/ccruntime/ccruntime/pkg/internal/node/service"
	"github.com/ccruntime/ccruntime/pkg/internal/node/snapshotter"
)

// snapshotterServices yields the services that the transaction must start or stop, by snapshotter name.
func (r *Runner) snapshotterServices(tx *Transaction) iter.Seq2[string, *snapshotter.Service] {
	return func(yield func(string, *snapshotter.Service) bool) {
		for _, s := range r.Snapshotters {
			if slices.Contains(tx.Snapshotters, s.Name()) && s.Service() != nil && !yield(s.Name(), s.Service()) {
				return
			}
		}
	}
}

// startSnapshotters restarts those that the next install uses.
func (r *Runner) startSnapshotters(ctx context.Context, tx *Transaction) error {
	if len(tx.Snapshotters) == 0 {
		return nil
	}
	return r.withManager(ctx, tx, func(manager service.Manager) error {
		for name, daemon := range r.snapshotterServices(tx) {
			if state := tx.Next.Snapshotter(name); state != nil {
				if err := r.restartSnapshotter(ctx, manager, daemon.Name, state.Socket); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// restartSnapshotter does not fail if the snapshotter never answers. containerd
// starts without it, and only the snapshotter's own classes are not ready.
func (r *Runner) restartSnapshotter(ctx context.Context, manager service.Manager, name, socket string) error {
	before := cri.Instance(r.host, socket)
	if err := manager.Restart(ctx, name); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, r.Timeouts.Daemon)
	defer cancel()
	_ = host.Await(ctx, func() (bool, error) {
		return cri.Instance(r.host, socket) != before && cri.Listening(ctx, r.host, socket) || manager.Failed(ctx, name), nil
	})
	return nil
}

// stopUnusedSnapshotters stops those that the committed install no longer uses.
func (r *Runner) stopUnusedSnapshotters(ctx context.Context, tx *Transaction) error {
	for name, daemon := range r.snapshotterServices(tx) {
		if r.NoRestart || tx.Next.Snapshotter(name) != nil {
			continue
		}
		if err := r.withManager(ctx, tx, func(manager service.Manager) error { return manager.Stop(ctx, daemon.Name) }); err != nil {
			return err
		}
	}
	return nil
}

// recoverSnapshotters restarts those whose unit is there after a rollback, and stops the others.
func (r *Runner) recoverSnapshotters(ctx context.Context, manager service.Manager, tx *Transaction) error {
	var errs []error
	for _, daemon := range r.snapshotterServices(tx) {
		if r.host.Exists(daemon.UnitFile()) {
			errs = append(errs, manager.Restart(ctx, daemon.Name))
		} else {
			errs = append(errs, manager.Stop(ctx, daemon.Name))
		}
	}
	return errors.Join(errs...)
}
