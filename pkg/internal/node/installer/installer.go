// Package installer brings a node to a node spec, and back.
//
// Each action plans first and writes nothing until the plan is whole. The plan
// is then saved in the record as a transaction, whose every step is safe to
// repeat, so that whoever finds it there can finish it or roll it back.
package installer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/containerd"
	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
	"github.com/ccruntime/ccruntime/pkg/internal/node/host"
	"github.com/ccruntime/ccruntime/pkg/internal/node/payload"
	"github.com/ccruntime/ccruntime/pkg/internal/node/service"
)

// Options are the inputs of an action.
type Options struct {
	// Root is the host's root directory, and Runtime overrides the detection of its runtime.
	Root, Runtime string
	// Spec is the node spec's file. Payload and Overrides are images' root filesystems.
	Spec, Payload, Overrides string
	// Retry lets a change that was rolled back be tried again, if it differs from last time.
	Retry                    string
	NoRestart, DryRun, Adopt bool
	// RestartTimeout is how long the runtime may take to come back; zero for the default.
	RestartTimeout time.Duration
	// Self is this program's file.
	Self string
	// Log takes progress messages.
	Log io.Writer

	// Tests replace these.
	intercept host.Interceptor
	connect   func(context.Context, *host.Host, distro.Init) (service.Manager, error)
	timeouts  *timeouts
}

const (
	// DefaultRestartTimeout leaves time to be back within a minute of a restart that hangs.
	DefaultRestartTimeout = 40 * time.Second
	// MaxRestartTimeout keeps a restart and its rollback within the wait for the lock.
	MaxRestartTimeout = 5 * time.Minute
)

type timeouts struct {
	// lock outlasts any transaction.
	lock time.Duration
	// recovery is for the restart after a rollback, when there is nothing else to try.
	recovery time.Duration
	// daemon is for a daemon that should be about to answer.
	daemon time.Duration
}

var defaultTimeouts = timeouts{lock: 15 * time.Minute, recovery: MaxRestartTimeout, daemon: 15 * time.Second}

// session is one action on one host.
type session struct {
	Options
	host   *host.Host
	node   distro.Host
	record record
	result result.Result
	// unlock is nil unless the session holds the host's lock.
	unlock func()
}

func newSession(o Options) (*session, error) {
	if o.connect == nil {
		o.connect = connect
	}
	if o.timeouts == nil {
		o.timeouts = &defaultTimeouts
	}
	h, err := host.New(o.Root, o.intercept)
	if err != nil {
		return nil, refuse(result.HostError, "cannot use the host's root (%v): check --root", err)
	}
	return &session{Options: o, host: h}, nil
}

// Run carries out an action.
func Run(ctx context.Context, action result.Action, o Options) result.Result {
	outcome := result.Result{Version: result.Version, Action: action, DryRun: o.DryRun}
	s, err := newSession(o)
	if err == nil {
		defer s.release()
		s.result = outcome
		s.result.BootID = s.host.Text("/proc/sys/kernel/random/boot_id")
		err = s.run(ctx)
		outcome = s.result
	}
	if outcome.OK = err == nil; !outcome.OK {
		cause := classify(err)
		outcome.Reason, outcome.Message = cause.Reason, cause.Message
	}
	return outcome
}

func (s *session) run(ctx context.Context) (err error) {
	switch s.result.Action {
	case result.Preflight, result.Apply:
		err = s.apply(ctx)
	case result.Remove:
		err = s.remove(ctx)
	case result.Verify:
		return s.verify(ctx)
	}
	if err != nil {
		s.afterFailure(ctx, err)
	}
	return err
}

// readOnly reports whether the action must change nothing.
func (s *session) readOnly() bool { return s.DryRun || s.result.Action == result.Preflight }

// managed reports whether a MachineConfig owns the CRI-O drop-in and /etc/ccruntime.
func (s *session) managed() bool { return s.host.Exists(hostpath.NodeSpec) }

// open reads the record. Unless the action is read-only, it first takes the
// lock, and then ends what an earlier installer left unfinished.
func (s *session) open(ctx context.Context) error {
	if s.readOnly() {
		return s.load()
	}
	if err := s.lock(ctx); err != nil {
		return err
	}
	if s.record.Pending != nil {
		s.say("finishing a change that was interrupted")
	}
	return s.settle(ctx)
}

func (s *session) lock(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, s.timeouts.lock)
	defer cancel()
	if s.unlock, err = s.host.Lock(ctx); ctx.Err() != nil && err != nil {
		return refuse(result.Locked, "another installer holds the lock on the host's root directory: find it with lslocks, or wait for it")
	} else if err != nil {
		return err
	}
	if err = s.load(); err != nil {
		s.release() // nothing may be written over a record that could not be read
	}
	return err
}

func (s *session) release() {
	if s.unlock != nil {
		s.unlock()
		s.unlock = nil
	}
}

// detect finds the runtime. A plain directory may show none, so the one installed for serves then.
func (s *session) detect(ctx context.Context) error {
	node, err := distro.Detect(ctx, s.host.Root(), s.Runtime)
	if installed := s.record.Install; s.Runtime == "" && installed != nil && (err != nil || !node.Version.Known()) {
		if recalled, failed := distro.Detect(ctx, s.host.Root(), installed.Runtime); failed == nil {
			node, err = recalled, nil
		}
	}
	if err != nil {
		return err
	}
	s.node, s.result.Runtime, s.result.Distro = node, node.RuntimeVersion(), node.Name
	return nil
}

func (s *session) say(format string, args ...any) {
	if s.Log != nil {
		fmt.Fprintf(s.Log, format+"\n", args...)
	}
}

func (s *session) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(s.result.Warnings, warning) {
		s.result.Warnings = append(s.result.Warnings, warning)
	}
}

// refusal is an error that has its reason.
type refusal struct {
	Reason  result.Reason `json:"reason"`
	Message string        `json:"message"`
}

func (r refusal) Error() string { return r.Message }

func refuse(reason result.Reason, format string, args ...any) error {
	return refusal{reason, fmt.Sprintf(format, args...)}
}

func is[E error](err error) bool {
	_, found := errors.AsType[E](err)
	return found
}

func classify(err error) refusal {
	message := strings.ReplaceAll(err.Error(), "\n", "; ")
	if known, found := errors.AsType[refusal](err); found {
		return refusal{known.Reason, message}
	}
	switch {
	case errors.Is(err, context.Canceled):
		return refusal{result.HostError, "the installer was stopped: run it again to finish"}
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return refusal{result.NoSpace, message + ": free some space on that filesystem"}
	case is[payload.Error](err):
		return refusal{result.BadPayload, message}
	case is[*distro.UnsupportedError](err):
		return refusal{result.UnsupportedHost, message}
	case is[*containerd.ForeignError](err):
		return refusal{result.ForeignInstall, message}
	case is[*containerd.ConfigError](err):
		return refusal{result.BadRuntimeConfig, message}
	case errors.Is(err, syscall.EROFS):
		message += ": make that filesystem writable"
	case errors.Is(err, syscall.EACCES), errors.Is(err, syscall.EPERM):
		message += ": the installer must run as root, privileged and not confined by SELinux"
	case errors.Is(err, syscall.EIO):
		message += ": check the node's disk"
	}
	return refusal{result.HostError, message}
}
