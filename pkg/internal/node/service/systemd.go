package service

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	systemdbus "github.com/coreos/go-systemd/v22/dbus"
	"github.com/godbus/dbus/v5"

	"github.com/ccruntime/ccruntime/pkg/internal/node/host"
)

// TransientUnit runs the launched program.
const TransientUnit = "ccruntime-transaction.service"

// SystemdSocket exists while systemd runs.
const SystemdSocket = "/run/systemd/private"

const (
	callTimeout  = 30 * time.Second
	stopTimeout  = 15 * time.Second
	connectTries = 5
)

type systemd struct {
	host *host.Host
	conn *systemdbus.Conn
}

// Systemd connects to the host's systemd directly, which needs no D-Bus daemon.
func Systemd(ctx context.Context, h *host.Host) (Manager, error) {
	socket, err := h.Locate(SystemdSocket)
	if err != nil {
		return nil, err
	}
	for range connectTries {
		var conn *systemdbus.Conn
		conn, err = systemdbus.NewConnection(func() (*dbus.Conn, error) { return dial(socket) })
		if err != nil {
			break
		}
		// systemd can overlook a call that arrives together with the end of the handshake.
		first, cancel := context.WithTimeout(ctx, 2*time.Second)
		_, err = conn.SystemStateContext(first)
		cancel()
		if err == nil {
			return &systemd{h, conn}, nil
		}
		conn.Close()
	}
	return nil, fmt.Errorf("connecting to systemd at %s: %w", SystemdSocket, err)
}

func dial(socket string) (*dbus.Conn, error) {
	conn, err := dbus.Dial("unix:path=" + dbus.EscapeBusAddressValue(socket))
	if err != nil {
		return nil, err
	}
	if err := conn.Auth([]dbus.Auth{dbus.AuthExternal(strconv.Itoa(os.Getuid()))}); err != nil {
		conn.Close()
		return nil, err
	}
	time.Sleep(10 * time.Millisecond) // see Systemd
	return conn, nil
}

func (s *systemd) Close() { s.conn.Close() }

func (s *systemd) call(ctx context.Context, op, unit string, do func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return s.host.Do(op, unit, func() error { return do(ctx) })
}

func property[T any](ctx context.Context, s *systemd, unit, name string) T {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var value T
	if found, err := s.conn.GetUnitPropertyContext(ctx, unit, name); err == nil {
		value, _ = found.Value.Value().(T)
	}
	return value
}

func (s *systemd) state(ctx context.Context, unit string) string {
	return property[string](ctx, s, unit, "ActiveState")
}

func isBusError(err error, name string) bool {
	failure, ok := errors.AsType[dbus.Error](err)
	return ok && failure.Name == "org.freedesktop.systemd1."+name
}

func (s *systemd) Launch(ctx context.Context, argv ...string) error {
	return s.call(ctx, "start", TransientUnit, func(ctx context.Context) error {
		_ = s.conn.ResetFailedUnitContext(ctx, TransientUnit) // Usually there is no such unit.
		_, err := s.conn.StartTransientUnitContext(ctx, TransientUnit, "replace", []systemdbus.Property{
			systemdbus.PropDescription("ccruntime: restart the container runtime, check it, and roll back if it fails"),
			systemdbus.PropExecStart(argv, false),
			{Name: "Restart", Value: dbus.MakeVariant("on-abnormal")},
			{Name: "CollectMode", Value: dbus.MakeVariant("inactive-or-failed")},
			// Otherwise it would wait for the boot to end.
			{Name: "DefaultDependencies", Value: dbus.MakeVariant(false)},
		}, nil)
		if isBusError(err, "UnitExists") {
			return nil
		}
		return err
	})
}

// queued reports whether systemd has yet to finish starting or stopping a unit.
func (s *systemd) queued(ctx context.Context, unit string) bool {
	job := property[[]any](ctx, s, unit, "Job")
	return len(job) > 0 && job[0] != uint32(0)
}

func (s *systemd) Launched(ctx context.Context) bool {
	if s.queued(ctx, TransientUnit) {
		return true
	}
	state := s.state(ctx, TransientUnit)
	return state == "active" || state == "activating" || state == "deactivating"
}

func (s *systemd) Restart(ctx context.Context, name string) error {
	unit := name + ".service"
	return s.call(ctx, "restart", unit, func(ctx context.Context) error {
		state := s.state(ctx, unit)
		isBusy, old := state == "activating" || state == "deactivating", s.mainProcess(ctx, unit)
		_ = s.conn.ResetFailedUnitContext(ctx, unit) // lifts the start limit, if the unit is loaded
		_, err := s.conn.RestartUnitContext(ctx, unit, "replace", nil)
		if err == nil && isBusy && old != 0 {
			s.killIfStuck(ctx, unit, old)
		}
		return err
	})
}

// mainProcess is zero if the unit has none.
func (s *systemd) mainProcess(ctx context.Context, unit string) (id uint32) {
	if found, err := s.conn.GetServicePropertyContext(ctx, unit, "MainPID"); err == nil {
		id, _ = found.Value.Value().(uint32)
	}
	return id
}

// killIfStuck keeps a daemon that hangs in starting or stopping from holding a restart up for minutes.
// One that is only slow to start, as RKE2 is, first gets time to stop in order.
func (s *systemd) killIfStuck(ctx context.Context, unit string, process uint32) {
	grace, cancel := context.WithTimeout(ctx, stopTimeout)
	defer cancel()
	if host.Await(grace, func() (bool, error) { return s.mainProcess(ctx, unit) != process, nil }) != nil {
		_ = s.conn.KillUnitWithTarget(ctx, unit, systemdbus.Main, int32(syscall.SIGKILL)) // it may just have ended
	}
}

func (s *systemd) Failed(ctx context.Context, name string) bool {
	unit := name + ".service"
	if s.queued(ctx, unit) {
		return false
	}
	return s.state(ctx, unit) == "failed" || strings.HasPrefix(property[string](ctx, s, unit, "SubState"), "auto-restart")
}

func (s *systemd) Dependents(ctx context.Context, name string) []string {
	var running []string
	for _, relation := range []string{"RequiredBy", "BoundBy", "ConsistsOf"} {
		for _, unit := range property[[]string](ctx, s, name+".service", relation) {
			if dependent, ok := strings.CutSuffix(unit, ".service"); ok && s.state(ctx, unit) == "active" {
				running = append(running, dependent)
			}
		}
	}
	slices.Sort(running)
	return slices.Compact(running)
}

func (s *systemd) Start(ctx context.Context, name string) error {
	unit := name + ".service"
	return s.call(ctx, "start", unit, func(ctx context.Context) error {
		_ = s.conn.ResetFailedUnitContext(ctx, unit) // as in Restart
		_, err := s.conn.StartUnitContext(ctx, unit, "replace", nil)
		return err
	})
}

func (s *systemd) Stop(ctx context.Context, name string) error {
	unit := name + ".service"
	return s.call(ctx, "stop", unit, func(ctx context.Context) error {
		if _, err := s.conn.StopUnitContext(ctx, unit, "replace", nil); err != nil && !isBusError(err, "NoSuchUnit") {
			return err
		}
		// If the daemon is slow to stop, systemd kills it later.
		_ = host.Await(ctx, func() (bool, error) {
			state := s.state(ctx, unit)
			return state == "inactive" || state == "failed", nil
		})
		_ = s.conn.ResetFailedUnitContext(ctx, unit) // leaves no failed unit behind
		return nil
	})
}

func (s *systemd) Reload(ctx context.Context) error {
	return s.call(ctx, "reload", "systemd", s.conn.ReloadContext)
}

func (s *systemd) Log(ctx context.Context, name string, since time.Time) string {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	// Ignore errors: the rollback does not need the log.
	_, _ = s.host.Output(ctx, "", "journalctl", "--sync")
	log, _ := s.host.Output(ctx, "", "journalctl", "--quiet", "--all", "--output=cat", "--lines=200",
		fmt.Sprintf("--since=@%d", since.Unix()), "--unit="+name+".service")
	var own strings.Builder
	for line := range strings.Lines(log) {
		if !isSystemdMessage(line, name) {
			own.WriteString(line)
		}
	}
	return own.String()
}

// isSystemdMessage reports whether a log line is systemd's own message about the unit.
func isSystemdMessage(line, name string) bool {
	return slices.ContainsFunc([]string{name + ".service: ", "Failed to start ", "Starting ", "Started ", "Stopping ", "Stopped "},
		func(prefix string) bool { return strings.HasPrefix(line, prefix) })
}
