package transaction

import (
	"context"
	"os"

	"github.com/ccruntime/ccruntime/pkg/internal/config/selinux"
	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/host"
	"github.com/ccruntime/ccruntime/pkg/internal/node/refusal"
	"github.com/ccruntime/ccruntime/pkg/internal/node/service"
)

// FinishCommand is the ccruntime-node command that finishes the pending transaction.
const FinishCommand = "finish"

const launchTries = 3

// Resume commits or rolls back the pending transaction, if there is one. One that
// restarts a service runs under the host's service manager, because a runtime
// that stays down could not restart our pod.
func (r *Runner) Resume(ctx context.Context) error {
	for try := 1; r.Record.Pending != nil; try++ {
		tx := r.Record.Pending
		needsManager := tx.Service != nil && tx.Phase != Committed
		if !needsManager || r.NoRestart || r.inPlace {
			return r.Finish(ctx)
		}
		err := refusal.New(result.HostError, "the service manager could not run %s: see the log of %s, and whether its filesystem is mounted noexec",
			hostpath.Installer, service.TransientUnit)
		if try <= launchTries {
			err = r.delegate(ctx, tx)
			if err == nil {
				continue
			}
		}
		switch {
		case !r.Locked():
			return err
		case tx.Phase.runtimeMayHaveRestarted():
			return r.Finish(ctx) // The runtime may be down, so finish in this process.
		}
		return r.rollBack(context.WithoutCancel(ctx), err)
	}
	return nil
}

// delegate starts a copy of this program on the host, releases the lock for it, and locks again when it ends.
func (r *Runner) delegate(ctx context.Context, tx *Transaction) error {
	return r.withManager(ctx, tx, func(manager service.Manager) error {
		if err := r.copyInstallerToHost(); err != nil {
			return err
		}
		if err := manager.Launch(ctx, hostpath.Installer, FinishCommand); err != nil {
			return err
		}
		r.logf("the host's service manager is applying the change")
		r.Unlock()
		deadline, cancel := context.WithTimeout(ctx, r.Timeouts.Lock)
		defer cancel()
		_ = host.Await(deadline, func() (bool, error) { return !manager.Launched(ctx), nil })
		if err := ctx.Err(); err != nil {
			return err
		}
		return r.Lock(ctx)
	})
}

// copyInstallerToHost leaves a copy of this program where the service manager can run it.
func (r *Runner) copyInstallerToHost() error {
	self, err := os.Open(r.Self)
	if err != nil {
		return err
	}
	defer self.Close()
	if !r.hasInstaller(self) {
		if _, err := self.Seek(0, 0); err != nil {
			return err
		}
		if err := r.host.WriteFile(hostpath.Installer, 0o755, self); err != nil {
			return err
		}
	}
	return selinux.Label(r.host, hostpath.Installer, selinux.ProgramType)
}

func (r *Runner) hasInstaller(self *os.File) bool {
	kept, err := r.host.Open(hostpath.Installer)
	if err != nil {
		return false
	}
	defer kept.Close()
	ours, errOurs := self.Stat()
	theirs, errTheirs := kept.Stat()
	if errOurs != nil || errTheirs != nil || ours.Size() != theirs.Size() {
		return false
	}
	difference, err := host.Differing(kept, self)
	return difference == nil && err == nil
}
