// Package installer brings a node to a node spec, and back.
//
// Each action checks the host and makes a complete plan before it changes
// anything that is in use. Package transaction then carries the plan out.
package installer

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
	"github.com/ccruntime/ccruntime/pkg/internal/node/host"
	"github.com/ccruntime/ccruntime/pkg/internal/node/refusal"
	"github.com/ccruntime/ccruntime/pkg/internal/node/service"
	"github.com/ccruntime/ccruntime/pkg/internal/node/snapshotter"
	"github.com/ccruntime/ccruntime/pkg/internal/node/transaction"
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
	intercept    host.Interceptor
	connect      func(context.Context, *host.Host, distro.Init) (service.Manager, error)
	runProgram   programRunner
	timeouts     *transaction.Timeouts
	snapshotters snapshotter.Set
}

// session is one action on one host.
type session struct {
	Options
	host   *host.Host
	node   distro.Host
	runner *transaction.Runner
	result result.Result
}

func newSession(o Options) (*session, error) {
	if o.connect == nil {
		o.connect = service.Connect
	}
	if o.runProgram == nil {
		o.runProgram = runOnHost
	}
	if o.timeouts == nil {
		o.timeouts = new(transaction.DefaultTimeouts())
	}
	if o.snapshotters == nil {
		o.snapshotters = snapshotter.All()
	}
	h, err := host.New(o.Root, o.intercept)
	if err != nil {
		return nil, refusal.New(result.HostError, "cannot use the host's root (%v): check --root", err)
	}
	s := &session{Options: o, host: h}
	s.runner = transaction.NewRunner(h, transaction.Config{
		NoRestart: o.NoRestart, Self: o.Self, Log: o.Log, Snapshotters: o.snapshotters, Connect: o.connect, Timeouts: *o.timeouts,
		ContainerdInputs: s.containerdInputs,
	})
	return s, nil
}

// Finish commits or rolls back the host's pending transaction, if it has one. The host's service manager runs it.
func Finish(ctx context.Context, o Options) error {
	s, err := newSession(o)
	if err != nil {
		return err
	}
	defer s.runner.Unlock()
	if err := s.runner.Lock(ctx); err != nil {
		return err
	}
	return s.runner.Finish(ctx)
}

// Run carries out an action.
func Run(ctx context.Context, action result.Action, o Options) result.Result {
	outcome := result.Result{Version: result.Version, Action: action, DryRun: o.DryRun}
	s, err := newSession(o)
	if err == nil {
		defer s.runner.Unlock()
		s.result = outcome
		s.result.BootID = s.host.Text("/proc/sys/kernel/random/boot_id")
		err = s.run(ctx)
		s.result.Staged = s.runner.Record.Install.OrEmpty().Staged()
		outcome = s.result
	}
	outcome.OK = err == nil
	if !outcome.OK {
		cause := refusal.From(err)
		outcome.Reason, outcome.Message = cause.Reason, cause.Message
	}
	return outcome
}

func (s *session) run(ctx context.Context) (err error) {
	switch s.result.Action {
	case result.Preflight, result.Apply:
		err = s.apply(ctx)
	case result.Stage:
		err = s.stage(ctx)
	case result.Remove:
		err = s.remove(ctx)
	case result.Verify:
		err = s.verify(ctx)
		if err != nil && refusal.From(err).Reason == result.NotInstalled {
			s.result.BootFailure = s.bootFailure().Reason
		}
		return err
	}
	if err != nil {
		s.reportFailure(ctx, err)
	}
	return err
}

// readOnly reports whether the action must change nothing.
func (s *session) readOnly() bool { return s.DryRun || s.result.Action == result.Preflight }

// hasMachineConfig reports whether a MachineConfig owns the CRI-O drop-in and /etc/ccruntime.
func (s *session) hasMachineConfig() bool { return s.host.Exists(hostpath.NodeSpec) }

// open reads the record. Unless the action is read-only, it first takes the
// lock, and then finishes any transaction that an earlier run left open.
func (s *session) open(ctx context.Context) error {
	if s.readOnly() {
		return s.runner.Load()
	}
	if err := s.runner.Lock(ctx); err != nil {
		return err
	}
	if s.runner.Record.Pending != nil {
		s.logf("finishing a change that was interrupted")
	}
	return s.runner.Resume(ctx)
}

// execute runs a transaction. If it is rolled back, the error says why.
func (s *session) execute(ctx context.Context, tx *transaction.Transaction) error {
	s.removeFinishedPods(ctx, tx)
	if err := s.runner.Run(ctx, tx); err != nil {
		return err
	}
	if f := s.runner.Record.Failure; f != nil && f.Key == tx.Key {
		s.result.Restarted = f.Final
		return f.Error
	}
	got, planned := s.runner.Record.Install.OrEmpty(), tx.Next.OrEmpty()
	if got.Revision != planned.Revision || got.NextTree() != planned.NextTree() {
		return refusal.New(result.Locked, "another installer changed the node at the same time: run only one")
	}
	s.result.Changed, s.result.Changes = true, tx.Changes()
	s.result.Restarted = tx.Restart && tx.Service != nil
	return nil
}

func (s *session) detect(ctx context.Context) (err error) {
	var node distro.Host
	if s.Runtime == "" {
		node, err = distro.DetectOrRecall(ctx, s.host.Root(), s.runner.Record.Install.OrEmpty().Runtime)
	} else {
		node, err = distro.Detect(ctx, s.host.Root(), s.Runtime)
	}
	if err != nil {
		return err
	}
	s.node, s.result.Runtime, s.result.Distro = node, node.RuntimeVersion(), node.Name
	return nil
}

func (s *session) logf(format string, args ...any) {
	if s.Log != nil {
		fmt.Fprintf(s.Log, format+"\n", args...)
	}
}

func (s *session) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(s.result.Warnings, warning) {
		s.result.Warnings = append(s.result.Warnings, warning)
	}
}
