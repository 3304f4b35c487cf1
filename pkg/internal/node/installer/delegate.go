package installer

import (
	"context"
	"os"

	"github.com/ccruntime/ccruntime/pkg/internal/config/selinux"
	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/host"
	"github.com/ccruntime/ccruntime/pkg/internal/node/service"
)

// FinishCommand is the ccruntime-node command that calls Finish.
const FinishCommand = "finish"

const launchTries = 3

// Finish ends the host's pending transaction, if it has one. The host's service manager runs it.
func Finish(ctx context.Context, o Options) error {
	s, err := newSession(o)
	if err != nil {
		return err
	}
	defer s.release()
	if err := s.lock(ctx); err != nil || s.record.Pending == nil {
		return err
	}
	return s.finish(ctx)
}

// settle ends any pending transaction. One that restarts a service runs under
// the service manager: a runtime that stays down could not restart our pod.
func (s *session) settle(ctx context.Context) error {
	for try := 1; s.record.Pending != nil; try++ {
		tx := s.record.Pending
		if tx.Service == nil || tx.Committed || s.NoRestart {
			return s.finish(ctx)
		}
		err := refuse(result.HostError, "the service manager could not run %s: see the log of %s, and whether its filesystem is mounted noexec", hostpath.Installer, service.TransientUnit)
		if try <= launchTries {
			if err = s.delegate(ctx, tx); err == nil {
				continue
			}
		}
		switch {
		case s.unlock == nil:
			return err
		case tx.Configured:
			return s.finish(ctx) // better from here than not at all
		}
		return s.rollBack(context.WithoutCancel(ctx), err)
	}
	return nil
}

// delegate lends the lock to a copy of this program on the host, and takes it back when that ends.
func (s *session) delegate(ctx context.Context, tx *transaction) error {
	return s.withManager(ctx, tx, func(manager service.Manager) error {
		if err := s.keepInstaller(); err != nil {
			return err
		}
		if err := manager.Launch(ctx, hostpath.Installer, FinishCommand); err != nil {
			return err
		}
		s.say("the host's service manager is applying the change")
		s.release()
		patience, cancel := context.WithTimeout(ctx, s.timeouts.lock)
		defer cancel()
		_ = host.Await(patience, func() (bool, error) { return !manager.Launched(ctx), nil })
		if err := ctx.Err(); err != nil {
			return err
		}
		return s.lock(ctx)
	})
}

// keepInstaller leaves a copy of this program on the host, where systemd may run it.
func (s *session) keepInstaller() error {
	self, err := os.Open(s.Self)
	if err != nil {
		return err
	}
	defer self.Close()
	if !s.hasInstaller(self) {
		if _, err := self.Seek(0, 0); err != nil {
			return err
		}
		if err := s.host.WriteFile(hostpath.Installer, 0o755, self); err != nil {
			return err
		}
	}
	return selinux.Label(s.host, hostpath.Installer, selinux.ProgramType)
}

func (s *session) hasInstaller(self *os.File) bool {
	kept, err := s.host.Open(hostpath.Installer)
	if err != nil {
		return false
	}
	defer kept.Close()
	ours, errOurs := self.Stat()
	theirs, errTheirs := kept.Stat()
	if errOurs != nil || errTheirs != nil || ours.Size() != theirs.Size() {
		return false
	}
	difference, err := differing(kept, self)
	return difference == nil && err == nil
}
