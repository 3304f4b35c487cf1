package installer

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/containerd"
	"github.com/ccruntime/ccruntime/pkg/internal/node/cri"
	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
	"github.com/ccruntime/ccruntime/pkg/internal/node/refusal"
	"github.com/ccruntime/ccruntime/pkg/internal/node/transaction"
)

func (s *session) remove(ctx context.Context) error {
	err := s.tryRemoval(ctx)
	if err == nil || !s.runner.Locked() {
		return err
	}
	// On a full disk, the process that the service manager ran may have had no room to say why it gave up.
	if reason := refusal.From(err).Reason; reason != result.NoSpace && reason != result.Locked || !s.runner.MakeRoomToRemove(ctx) {
		return err
	}
	s.warn("the disk was full, so some of Kata's files were deleted while the runtime was still configured to use them")
	s.runner.Unlock()
	return s.tryRemoval(ctx)
}

func (s *session) tryRemoval(ctx context.Context) error {
	if err := s.open(ctx); err != nil {
		return err
	}
	installed := s.runner.Record.Install
	if installed == nil {
		if s.readOnly() {
			return nil
		}
		return s.runner.SetFailure(nil)
	}
	s.result.Revision = installed.Revision
	// If a MachineConfig configured the runtime, we do not change it, so detection may fail.
	if err := s.detect(ctx); err != nil && !installed.Managed {
		return err
	}
	if s.hasMachineConfig() {
		s.warn("the node still has the MachineConfig that holds %s, so its next boot installs Kata again", hostpath.NodeSpec)
	}
	tx, err := s.planRemoval(ctx, installed)
	if err != nil {
		return err
	}
	if s.readOnly() {
		s.result.Changes = tx.Changes()
		return nil
	}
	if err := s.refuseIfRolledBack(tx.Key); err != nil {
		return err
	}
	return s.execute(ctx, tx)
}

func (s *session) planRemoval(ctx context.Context, installed *transaction.Install) (*transaction.Transaction, error) {
	tx := &transaction.Transaction{Retry: s.Retry, Socket: s.node.Socket, Drop: slices.Clone(installed.Files)}
	for _, name := range installed.Adopted {
		tx.Drop = append(tx.Drop, transaction.File{Path: name})
	}
	// fault is why the runtime would not start after the removal.
	var fault error
	switch s.node.Runtime {
	case distro.Containerd:
		plan, err := containerd.Remove(ctx, s.host.Root(), s.node, installed.InContainerd(), transaction.Paths(tx.Drop))
		if err != nil {
			return nil, err
		}
		tx.Edits, err = s.containerdEdits(plan)
		if err != nil {
			return nil, err
		}
		if err := s.spareInputs(tx, plan.Inputs); err != nil {
			return nil, err
		}
		fault = plan.Fault
	case distro.CRIO:
		fault = s.checkCRIOWithout(ctx, installed)
	}
	edits, err := s.restoreEdits(installed.Owned)
	if err != nil {
		return nil, err
	}
	tx.Edits = append(tx.Edits, edits...)
	tx.OrderEdits()
	// What a MachineConfig's install has set aside goes back in any case, because that needs no restart.
	configuresRuntime := !installed.Managed && !s.hasMachineConfig()
	if fault != nil && configuresRuntime && tx.EditsRuntime() {
		return nil, fault
	}
	// A removal that failed is tried again once the configuration differs.
	encoded, err := json.Marshal(tx.Edits)
	tx.Key = "remove-" + nodespec.RevisionOf(encoded)
	if !s.NoRestart && !s.readOnly() && configuresRuntime {
		s.planRemovalRestart(ctx, tx, installed, fault)
	}
	return tx, err
}

// planRemovalRestart leaves the runtime running if it has a fault with which it would not come back.
func (s *session) planRemovalRestart(ctx context.Context, tx *transaction.Transaction, installed *transaction.Install, fault error) {
	// A runtime that is stopped reads its configuration when it starts.
	status, askErr := cri.Ask(ctx, s.host, s.node.Socket)
	if askErr != nil && cri.Instance(s.host, s.node.Socket) != "" {
		status, askErr = s.awaitRuntime(ctx)
	}
	restart := askErr == nil && (tx.EditsRuntime() || slices.ContainsFunc(installed.Handlers(), status.Offers))
	if restart && fault != nil {
		s.warn("%s was not restarted, and lists the Kata handlers until it is: %v", s.node.Name, fault)
		restart = false
	}
	if !s.hasServiceManager() {
		if restart {
			s.warn("%s lists the Kata handlers until it restarts: %s", s.node.Name, s.node.RestartHint())
		}
		return
	}
	tx.Restart, tx.Snapshotters = restart, s.snapshottersToStop(installed)
	if tx.Restart || tx.ChangesUnits() {
		tx.Service = s.runtimeService()
	}
}
