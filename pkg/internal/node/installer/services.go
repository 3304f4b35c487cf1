package installer

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/cri"
	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
	"github.com/ccruntime/ccruntime/pkg/internal/node/host"
	"github.com/ccruntime/ccruntime/pkg/internal/node/refusal"
	"github.com/ccruntime/ccruntime/pkg/internal/node/service"
	"github.com/ccruntime/ccruntime/pkg/internal/node/transaction"
)

// planServices decides whether the runtime and the snapshotters must be restarted, and by whom.
func (d *draft) planServices(ctx context.Context) error {
	tx := d.tx
	tx.Socket = d.node.Socket
	// CRI-O skips a MachineConfig's handlers if their files are missing when it starts, so new classes need a restart.
	isNew := func(c nodespec.Class) bool { return !slices.Contains(d.previous.Handlers(), c.Name) }
	hasNewClasses := d.hasMachineConfig() && slices.ContainsFunc(d.usable(), isNew)
	tx.Restart = hasNewClasses || tx.EditsRuntime()
	if d.NoRestart || d.readOnly() || !d.hasServiceManager() {
		return nil
	}
	status, err := d.awaitRuntime(ctx)
	if err != nil {
		// If we went on, we could not tell whether our change broke the runtime.
		return refusal.New(result.HostError, "%s does not answer (%v): start it, or pass --no-restart to write the files only", d.node.Name, err)
	}
	tx.Restart = tx.Restart || d.needsRestart(d.previous, &status) || len(d.next.NotOffered(status)) > 0
	tx.Snapshotters = d.snapshottersToRestart(ctx)
	if tx.Restart || tx.ChangesUnits() {
		tx.Service = d.runtimeService()
	}
	return nil
}

// needsRestart reports whether the runtime started before the install's configuration
// was written. It judges the run that gave the status, or the present one if status is nil.
func (s *session) needsRestart(in *transaction.Install, status *cri.Status) bool {
	instance := cri.Instance(s.host, s.node.Socket)
	if status != nil {
		instance = status.Instance
	}
	return in.StaleRuntime != "" && in.StaleRuntime == instance
}

// hasServiceManager is false for a plain directory, whatever service files it holds.
func (s *session) hasServiceManager() bool {
	return s.node.Init == distro.Systemd && s.host.Exists(service.SystemdSocket) ||
		s.node.Init == distro.OpenRC && s.host.Exists("/run/openrc")
}

func (s *session) runtimeService() *transaction.RuntimeService {
	runtime := &transaction.RuntimeService{Name: s.node.Service, Init: s.node.Init, WatchesConfig: s.node.WatchesConfig, Timeout: s.RestartTimeout}
	if s.node.Layout == distro.GoTemplate {
		runtime.Log = path.Join(path.Dir(s.node.Config), "../../containerd/containerd.log")
	}
	return runtime
}

// awaitRuntime asks for the runtime's status, and waits a little in case someone has just restarted it.
func (s *session) awaitRuntime(ctx context.Context) (status cri.Status, err error) {
	deadline, cancel := context.WithTimeout(ctx, s.runner.Timeouts.Daemon)
	defer cancel()
	_ = host.Await(deadline, func() (bool, error) {
		status, err = cri.Ask(ctx, s.host, s.node.Socket)
		return err == nil || !s.hasServiceManager(), nil
	})
	return status, err
}

// removeFinishedPods clears away the finished pods of the handlers that a transaction drops.
// CRI-O needs a pod's handler to remove it, so afterwards it never could.
func (s *session) removeFinishedPods(ctx context.Context, tx *transaction.Transaction) {
	dropped := s.runner.Record.Install.HandlersNotIn(tx.Next)
	if s.node.Runtime != distro.CRIO || len(dropped) == 0 || !cri.Listening(ctx, s.host, s.node.Socket) {
		return
	}
	if err := cri.RemoveFinished(ctx, s.host, s.node.Socket, dropped); err != nil {
		s.warn("CRI-O did not remove the finished pods of %s (%v), and cannot without their handler: run `crio wipe -f` at the node's next maintenance",
			strings.Join(dropped, ", "), err)
	}
}
