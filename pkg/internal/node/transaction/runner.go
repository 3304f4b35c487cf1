// Package transaction changes a host in steps that are each safe to repeat.
//
// The whole plan is saved in the install record before the first change, with
// the phase that it has reached. Any process that finds it there can finish it
// or roll it back.
package transaction

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/containerd"
	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
	"github.com/ccruntime/ccruntime/pkg/internal/node/host"
	"github.com/ccruntime/ccruntime/pkg/internal/node/refusal"
	"github.com/ccruntime/ccruntime/pkg/internal/node/service"
	"github.com/ccruntime/ccruntime/pkg/internal/node/snapshotter"
)

const (
	// DefaultRestartTimeout leaves time to roll back within a minute if a restart hangs.
	DefaultRestartTimeout = 40 * time.Second
	// MaxRestartTimeout is short enough for a restart and its rollback to end while another installer waits for the lock.
	MaxRestartTimeout = 5 * time.Minute
)

// Config says how a Runner works.
type Config struct {
	// NoRestart forbids touching any service.
	NoRestart bool
	// Self is this program's file, which is copied to the host.
	Self string
	// Log takes progress messages. It may be nil.
	Log          io.Writer
	Snapshotters snapshotter.Set
	// Connect reaches the host's service manager.
	Connect  func(context.Context, *host.Host, distro.Init) (service.Manager, error)
	Timeouts Timeouts
	// ContainerdInputs returns the files that containerd would read now. It is asked just before
	// a deletion, because the plan may be an earlier release's, and the host may have changed since.
	ContainerdInputs func(context.Context) containerd.Inputs
}

// Timeouts are the waits that no flag sets.
type Timeouts struct {
	// Lock is the wait for another installer. It is longer than any transaction.
	Lock time.Duration
	// Recovery is the wait for the runtime after a rollback. It is long, because there is nothing else to try.
	Recovery time.Duration
	// Daemon is the wait for a daemon that should be about to answer.
	Daemon time.Duration
}

// DefaultTimeouts returns the timeouts for a real host.
func DefaultTimeouts() Timeouts {
	return Timeouts{Lock: 15 * time.Minute, Recovery: MaxRestartTimeout, Daemon: 15 * time.Second}
}

// Runner holds one host's lock and install record, and runs its transactions.
type Runner struct {
	Config
	// Record is empty until Load or Lock. Only the Runner changes it.
	Record Record
	// Recovered is set if the host had lost the record, and it was rebuilt.
	Recovered bool

	host *host.Host
	// unlock is nil unless the Runner holds the lock.
	unlock func()
	// inPlace is set if the disk has no room for our copy or the recovery service. This process then does all the work.
	inPlace bool
}

// NewRunner returns a Runner that has not read or locked anything yet.
func NewRunner(h *host.Host, config Config) *Runner { return &Runner{Config: config, host: h} }

// ErrLocked means that the wait for the lock ran out.
var ErrLocked = refusal.New(result.Locked, "another installer holds the lock on the host's root directory: find it with lslocks, or wait for it")

// Lock waits for the host's lock, and then loads the record.
func (r *Runner) Lock(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, r.Timeouts.Lock)
	defer cancel()
	r.unlock, err = r.host.Lock(ctx)
	if ctx.Err() != nil && err != nil {
		return ErrLocked
	} else if err != nil {
		return err
	}
	err = r.Load()
	if err != nil {
		r.Unlock() // Never overwrite a record that could not be read.
	}
	return err
}

// Unlock releases the lock, if the Runner holds it.
func (r *Runner) Unlock() {
	if r.unlock != nil {
		r.unlock()
		r.unlock = nil
	}
}

// Locked reports whether the Runner holds the lock.
func (r *Runner) Locked() bool { return r.unlock != nil }

// BeginStaging makes StagingDir. It first saves an empty transaction, so that the next run clears the directory if this one is killed.
func (r *Runner) BeginStaging(key string) error {
	r.Record.Pending = &Transaction{Phase: Staging, Key: key}
	if err := r.claimDirs(StagingDir); err != nil {
		return err
	}
	if err := r.save(); err != nil {
		return err
	}
	// A host that loses its record may keep the files of an interrupted run.
	if err := r.host.RemoveAll(StagingDir); err != nil {
		return err
	}
	return r.host.MkdirAll(StagingDir)
}

// Run saves a transaction, and commits it or rolls it back. After a rollback it
// returns nil, and Record.Failure has the cause.
func (r *Runner) Run(ctx context.Context, tx *Transaction) error {
	if err := r.prepare(ctx, tx); err != nil {
		return err
	}
	return r.Resume(ctx)
}

// Finish commits or rolls back the pending transaction, if there is one, in this process.
// After a rollback it returns nil, and Record.Failure has the cause.
func (r *Runner) Finish(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx) // Stopping halfway would leave the host half changed.
	tx := r.Record.Pending
	switch {
	case tx == nil:
		return nil
	case tx.Phase == Committed:
		return r.cleanUpAfterCommit(ctx)
	case !tx.Phase.advancing():
		return r.rollBack(ctx, nil)
	case r.NoRestart && tx.Service != nil:
		// The change can only be checked by a restart, which is forbidden.
		return r.rollBack(ctx, nil)
	}
	if err := r.advance(ctx, tx); err != nil {
		return r.rollBack(ctx, err)
	}
	if err := r.commit(tx); err != nil {
		return err
	}
	return r.cleanUpAfterCommit(ctx)
}

// Abandon rolls back the pending transaction after an error, unless the next run should finish it.
func (r *Runner) Abandon(ctx context.Context) error {
	if tx := r.Record.Pending; tx != nil && slices.Contains([]Phase{Staging, Prepared, UndoingChanges}, tx.Phase) {
		return r.Finish(ctx)
	}
	return nil
}

func (r *Runner) logf(format string, args ...any) {
	if r.Log != nil {
		fmt.Fprintf(r.Log, format+"\n", args...)
	}
}
