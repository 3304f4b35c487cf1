package transaction

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/cri"
	"github.com/ccruntime/ccruntime/pkg/internal/node/host"
	"github.com/ccruntime/ccruntime/pkg/internal/node/refusal"
	"github.com/ccruntime/ccruntime/pkg/internal/node/service"
)

// withManager calls do with the service manager, or does nothing if the transaction needs none.
func (r *Runner) withManager(ctx context.Context, tx *Transaction, do func(service.Manager) error) error {
	if tx.Service == nil {
		return nil
	}
	manager, err := r.Connect(ctx, r.host, tx.Service.Init)
	if err != nil {
		return err
	}
	defer manager.Close()
	return do(manager)
}

func (r *Runner) reloadUnits(ctx context.Context, tx *Transaction) error {
	if !tx.ChangesUnits() {
		return nil
	}
	return r.withManager(ctx, tx, func(manager service.Manager) error { return manager.Reload(ctx) })
}

func (r *Runner) findDependents(ctx context.Context, tx *Transaction) error {
	return r.withManager(ctx, tx, func(manager service.Manager) error {
		tx.Service.Dependents = manager.Dependents(ctx, tx.Service.Name)
		return nil
	})
}

// restartAndCheck restarts the runtime, unless it has started since the edits, and asks for the handlers.
func (r *Runner) restartAndCheck(ctx context.Context, manager service.Manager, tx *Transaction) error {
	name, since := tx.Service.Name, time.Now()
	deadline, cancel := context.WithTimeout(ctx, tx.Service.timeout())
	defer cancel()
	if now := cri.Instance(r.host, tx.Socket); now == tx.Instance || now == "" {
		if err := r.restart(deadline, manager, tx, tx.Instance); err != nil {
			return err
		}
	}
	status, err := r.awaitRestart(deadline, tx, tx.Instance, func() error {
		if manager.Failed(ctx, name) {
			return errors.New("it exited")
		}
		return nil
	})
	if err != nil {
		said := cmp.Or(service.Cause(service.Tail(r.host, tx.Service.Log, since)), service.Cause(manager.Log(ctx, name, since)), "nothing")
		if deadline.Err() != nil {
			said += fmt.Sprintf(". If it only needs more than %s, raise spec.rollout.restartTimeoutSeconds or --restart-timeout", tx.Service.timeout())
		}
		return refusal.New(result.RolledBack, "%s did not come back with the new configuration (%v); it said: %s", name, err, said)
	}
	if absent := tx.Next.NotOffered(status); len(absent) > 0 {
		return refusal.New(result.RolledBack, "%s restarted, but does not offer %s: see its log, and whether it reads the files that were changed",
			name, strings.Join(absent, ", "))
	}
	r.startDependents(ctx, manager, tx)
	return nil
}

// restart restarts the runtime. A distribution that watches the configuration first gets some time to do that itself.
func (r *Runner) restart(ctx context.Context, manager service.Manager, tx *Transaction, old string) error {
	if tx.Service.WatchesConfig && tx.EditsRuntime() {
		deadline, cancel := context.WithTimeout(ctx, r.Timeouts.Daemon)
		defer cancel()
		if host.Await(deadline, func() (bool, error) { return cri.Instance(r.host, tx.Socket) != old, nil }) == nil {
			return nil
		}
	}
	r.logf("restarting %s", tx.Service.Name)
	return manager.Restart(ctx, tx.Service.Name)
}

// awaitRestart waits until a runtime instance other than old answers. An error from check ends the wait.
func (r *Runner) awaitRestart(ctx context.Context, tx *Transaction, old string, check func() error) (status cri.Status, err error) {
	silence := errors.New("it did not create a new socket")
	err = host.Await(ctx, func() (bool, error) {
		if now := cri.Instance(r.host, tx.Socket); now != old && now != "" {
			answer, failed := cri.Ask(ctx, r.host, tx.Socket)
			if failed == nil || errors.Is(failed, cri.ErrNoCRI) {
				status = answer
				return true, failed
			}
			silence = failed
		}
		return false, check()
	})
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("timed out: %w", silence)
	}
	return status, err
}

// startDependents only logs a failure, because a rollback would not fix it.
func (r *Runner) startDependents(ctx context.Context, manager service.Manager, tx *Transaction) {
	for _, name := range tx.Service.Dependents {
		if err := manager.Start(ctx, name); err != nil {
			r.logf("%v", err)
		}
	}
}

// recoverServices restarts the services that need it after the old files are back.
func (r *Runner) recoverServices(ctx context.Context, tx *Transaction, restarted bool) error {
	return r.withManager(ctx, tx, func(manager service.Manager) error {
		snapshotterErr := r.recoverSnapshotters(ctx, manager, tx)
		_, askErr := cri.Ask(ctx, r.host, tx.Socket)
		if askErr == nil && (!restarted || !tx.EditsRuntime()) {
			return snapshotterErr
		}
		if err := r.recoverRuntime(ctx, manager, tx); err != nil && tx.Failure != nil {
			// All our changes are undone, so repeating the rollback would not help.
			tx.Failure.Message = fmt.Sprintf("%s is down even with its old configuration (%v): log in to the node and read its log. Before that, %s",
				tx.Service.Name, err, tx.Failure.Message)
		} else if err != nil {
			return err
		}
		r.startDependents(ctx, manager, tx)
		return snapshotterErr
	})
}

func (r *Runner) recoverRuntime(ctx context.Context, manager service.Manager, tx *Transaction) error {
	ctx, cancel := context.WithTimeout(ctx, r.Timeouts.Recovery)
	defer cancel()
	old, last := cri.Instance(r.host, tx.Socket), time.Now()
	// Nothing else can bring the runtime back, so repeat the restart if it fails.
	failed := manager.Restart(ctx, tx.Service.Name)
	_, err := r.awaitRestart(ctx, tx, old, func() error {
		if time.Since(last) > r.Timeouts.Daemon && (failed != nil || manager.Failed(ctx, tx.Service.Name)) {
			failed, last = manager.Restart(ctx, tx.Service.Name), time.Now()
		}
		return nil
	})
	return err
}
