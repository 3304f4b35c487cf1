// Package startup runs around each start of containerd, from a drop-in for its systemd unit.
//
// Some hosts, such as EKS's, write containerd's configuration afresh at each boot.
// Putting our handlers back just before containerd reads it spares the node a repair and a restart.
package startup

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"time"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/node/containerd"
	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
	"github.com/ccruntime/ccruntime/pkg/internal/node/host"
	"github.com/ccruntime/ccruntime/pkg/internal/node/transaction"
)

// The ccruntime-node commands that the drop-in runs.
const (
	BeforeCommand = "before-start"
	AfterCommand  = "after-start"
)

// Suits reports whether a host can have the drop-in. k3s and its kin keep our lines themselves.
func Suits(node distro.Host) bool {
	hasOwnFile := node.Layout == distro.PlainFile || node.Layout == distro.ReadOnlyFile
	return node.Runtime == distro.Containerd && node.Init == distro.Systemd && hasOwnFile
}

// DropIn returns the drop-in's path and content. With the minus signs, containerd starts whatever becomes of our commands.
func DropIn(node distro.Host) (name string, content []byte) {
	content = fmt.Appendf(nil, "%s\n[Service]\nExecStartPre=-%s %s\nExecStartPost=-%[2]s %[4]s\n",
		hostpath.ManagedNote, hostpath.Installer, BeforeCommand, AfterCommand)
	if node.ExecStart != "" {
		content = fmt.Appendf(content, "ExecStart=\nExecStart=%s\n", node.ExecStart)
	}
	return path.Join(hostpath.SystemdUnits, node.Unit()+".d", distro.UnitDropIn), content
}

const (
	// attemptPath is gone after a boot.
	attemptPath    = "/run/ccruntime-start.json"
	attemptVersion = 1
	// timeLimit is well within the time that systemd gives containerd to start.
	timeLimit = 20 * time.Second
)

// attempt is a start of containerd for which we have edited its files, and which has not succeeded.
type attempt struct {
	Version int                `json:"version"`
	Edits   []transaction.Edit `json:"edits"`
	// Failed is set once the edits are undone. None is made again before the next boot.
	Failed bool `json:"failed,omitempty"`
}

// lastAttempt returns nil if there is none.
func lastAttempt(h *host.Host) (*attempt, error) {
	data, err := h.ReadFile(attemptPath)
	if host.IsAbsent(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	last := &attempt{}
	if err := json.Unmarshal(data, last); err != nil || last.Version != attemptVersion {
		return nil, fmt.Errorf("%s is damaged, or from another release: delete it", attemptPath)
	}
	return last, nil
}

func (a attempt) save(h *host.Host) error {
	data, err := json.Marshal(a)
	if err != nil {
		return err
	}
	return h.WriteFile(attemptPath, 0o600, bytes.NewReader(data))
}

// Before puts the installed handlers into containerd's configuration, if they are missing.
// If containerd did not start after it had done so, it takes them out again.
func Before(ctx context.Context, h *host.Host, log io.Writer) error {
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	// It does not wait for the lock, whose holder may be waiting for this start.
	runner := transaction.NewRunner(h, transaction.Config{})
	defer runner.Unlock()
	if err := runner.Lock(ctx); errors.Is(err, transaction.ErrLocked) {
		return nil
	} else if err != nil {
		return err
	}
	installed := runner.Record.Install.OrEmpty()
	last, err := lastAttempt(h)
	switch {
	case err != nil, installed.Containerd == nil, runner.Record.Pending != nil, last != nil && last.Failed:
		return err
	case last != nil:
		fmt.Fprintln(log, "containerd did not start after Kata's handlers were put back, so they are taken out again")
		last.Failed = true
		return errors.Join(runner.UndoEdits(last.Edits), last.save(h))
	}
	edits, err := missingEdits(ctx, h, installed)
	if err != nil || len(edits) == 0 {
		return err
	}
	if err := (attempt{Version: attemptVersion, Edits: edits}).save(h); err != nil {
		return err
	}
	fmt.Fprintln(log, "putting Kata's handlers back into containerd's configuration")
	return runner.MakeEdits(edits)
}

func missingEdits(ctx context.Context, h *host.Host, installed *transaction.Install) ([]transaction.Edit, error) {
	node, err := distro.DetectOrRecall(ctx, h.Root(), installed.Runtime)
	if err != nil || !Suits(node) {
		return nil, err
	}
	want := *installed.Containerd
	want.Ours = installed.InContainerd()
	plan, err := containerd.Configure(ctx, h.Root(), node, want)
	if err != nil {
		return nil, err
	}
	return transaction.ContainerdEdits(h, plan)
}

// After notes that containerd has started.
func After(h *host.Host) error {
	if last, err := lastAttempt(h); last == nil || last.Failed {
		return err
	}
	return h.Remove(attemptPath)
}
