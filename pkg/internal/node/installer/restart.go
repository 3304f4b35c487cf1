package installer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/cri"
	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
	"github.com/ccruntime/ccruntime/pkg/internal/node/host"
	"github.com/ccruntime/ccruntime/pkg/internal/node/service"
)

func connect(ctx context.Context, h *host.Host, init distro.Init) (service.Manager, error) {
	if init == distro.OpenRC {
		return service.OpenRC(h), nil
	}
	return service.Systemd(ctx, h)
}

// hasServiceManager is false for a plain directory, whatever service files it holds.
func (s *session) hasServiceManager() bool {
	return s.node.Init == distro.Systemd && s.host.Exists(service.SystemdSocket) ||
		s.node.Init == distro.OpenRC && s.host.Exists("/run/openrc")
}

func (s *session) runtimeService() *runtimeService {
	runtime := &runtimeService{Name: s.node.Service, Init: s.node.Init, WatchesConfig: s.node.WatchesConfig, Timeout: s.RestartTimeout}
	if s.node.Layout == distro.GoTemplate {
		runtime.Log = path.Join(path.Dir(s.node.Config), "../../containerd/containerd.log")
	}
	return runtime
}

func (s *session) withManager(ctx context.Context, tx *transaction, do func(service.Manager) error) error {
	if tx.Service == nil {
		return nil
	}
	manager, err := s.connect(ctx, s.host, tx.Service.Init)
	if err != nil {
		return err
	}
	defer manager.Close()
	return do(manager)
}

func (s *session) noteDependents(ctx context.Context, tx *transaction) error {
	return s.withManager(ctx, tx, func(manager service.Manager) error {
		tx.Service.Dependents = manager.Dependents(ctx, tx.Service.Name)
		return nil
	})
}

// awaitRuntime allows for a runtime that someone has just restarted.
func (s *session) awaitRuntime(ctx context.Context) (status cri.Status, err error) {
	patience, cancel := context.WithTimeout(ctx, s.timeouts.daemon)
	defer cancel()
	_ = host.Await(patience, func() (bool, error) {
		status, err = cri.Ask(ctx, s.host, s.node.Socket)
		return err == nil || !s.hasServiceManager(), nil
	})
	return status, err
}

func (s *session) prepareNydus(ctx context.Context, tx *transaction) error {
	if !tx.Nydus {
		return nil
	}
	return s.withManager(ctx, tx, func(manager service.Manager) error {
		if err := manager.Reload(ctx); err != nil || tx.Next.orEmpty().Nydus == nil {
			return err
		}
		return s.startNydus(ctx, manager, tx.Next.Nydus)
	})
}

// stopNydus ends a snapshotter that a committed transaction has made idle.
func (s *session) stopNydus(ctx context.Context, tx *transaction) error {
	if !tx.Nydus || tx.Next.orEmpty().Nydus != nil || s.NoRestart {
		return nil
	}
	return s.withManager(ctx, tx, func(manager service.Manager) error { return manager.Stop(ctx, nydusService) })
}

// restartAndCheck restarts the runtime, unless it has started since the edits, and asks for the handlers.
func (s *session) restartAndCheck(ctx context.Context, manager service.Manager, tx *transaction) error {
	name, since := tx.Service.Name, time.Now()
	patience, cancel := context.WithTimeout(ctx, tx.Service.timeout())
	defer cancel()
	if now := cri.Instance(s.host, tx.Socket); now == tx.Instance || now == "" {
		if err := s.restart(patience, manager, tx, tx.Instance); err != nil {
			return err
		}
	}
	status, err := s.awaitRestart(patience, tx, tx.Instance, func() error {
		if manager.Failed(ctx, name) {
			return errors.New("it exited")
		}
		return nil
	})
	if err != nil {
		said := cmp.Or(service.Cause(service.Tail(s.host, tx.Service.Log, since)), service.Cause(manager.Log(ctx, name, since)), "nothing")
		if patience.Err() != nil {
			said += fmt.Sprintf(". If it only needs more than %s, raise spec.rollout.restartTimeoutSeconds or --restart-timeout", tx.Service.timeout())
		}
		return refuse(result.RolledBack, "%s did not come back with the new configuration (%v); it said: %s", name, err, said)
	}
	if absent := notOffered(status, tx.Next); len(absent) > 0 {
		return refuse(result.RolledBack, "%s restarted, but does not offer %s: see its log, and whether it reads the files that were changed", name, strings.Join(absent, ", "))
	}
	s.startDependents(ctx, manager, tx)
	return nil
}

// restart leaves a distribution that watches the configuration some time to restart the runtime itself.
func (s *session) restart(ctx context.Context, manager service.Manager, tx *transaction, old string) error {
	if tx.Service.WatchesConfig && tx.editsRuntime() {
		patience, cancel := context.WithTimeout(ctx, s.timeouts.daemon)
		defer cancel()
		if host.Await(patience, func() (bool, error) { return cri.Instance(s.host, tx.Socket) != old, nil }) == nil {
			return nil
		}
	}
	s.say("restarting %s", tx.Service.Name)
	return manager.Restart(ctx, tx.Service.Name)
}

// awaitRestart waits for an answer from another instance than old. check may end the wait sooner.
func (s *session) awaitRestart(ctx context.Context, tx *transaction, old string, check func() error) (status cri.Status, err error) {
	silence := errors.New("it made no new socket")
	err = host.Await(ctx, func() (bool, error) {
		if now := cri.Instance(s.host, tx.Socket); now != old && now != "" {
			answer, failed := cri.Ask(ctx, s.host, tx.Socket)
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

// startDependents only logs a failure, which no rollback would mend.
func (s *session) startDependents(ctx context.Context, manager service.Manager, tx *transaction) {
	for _, name := range tx.Service.Dependents {
		if err := manager.Start(ctx, name); err != nil {
			s.say("%v", err)
		}
	}
}

// recoverServices has the services run on the restored files.
func (s *session) recoverServices(ctx context.Context, tx *transaction, disturbed bool) error {
	return s.withManager(ctx, tx, func(manager service.Manager) error {
		var nydusErr error
		if tx.Nydus {
			nydusErr = s.recoverNydus(ctx, manager)
		}
		_, silent := cri.Ask(ctx, s.host, tx.Socket)
		if silent == nil && (!disturbed || !tx.editsRuntime()) {
			return nydusErr
		}
		if err := s.recoverRuntime(ctx, manager, tx); err != nil && tx.Failure != nil {
			// All that was ours is undone, so another attempt could do no more.
			tx.Failure.Message = fmt.Sprintf("%s is down even with its old configuration (%v): log in to the node and read its log. Before that, %s", tx.Service.Name, err, tx.Failure.Message)
		} else if err != nil {
			return err
		}
		s.startDependents(ctx, manager, tx)
		return nydusErr
	})
}

func (s *session) recoverNydus(ctx context.Context, manager service.Manager) error {
	if err := manager.Reload(ctx); err != nil {
		return err
	}
	if s.host.Exists(nydusUnit) {
		return manager.Restart(ctx, nydusService)
	}
	return manager.Stop(ctx, nydusService)
}

func (s *session) recoverRuntime(ctx context.Context, manager service.Manager, tx *transaction) error {
	ctx, cancel := context.WithTimeout(ctx, s.timeouts.recovery)
	defer cancel()
	old, last := cri.Instance(s.host, tx.Socket), time.Now()
	// This restart is the node's last hope, so it is repeated if it fails.
	failed := manager.Restart(ctx, tx.Service.Name)
	_, err := s.awaitRestart(ctx, tx, old, func() error {
		if time.Since(last) > s.timeouts.daemon && (failed != nil || manager.Failed(ctx, tx.Service.Name)) {
			failed, last = manager.Restart(ctx, tx.Service.Name), time.Now()
		}
		return nil
	})
	return err
}
