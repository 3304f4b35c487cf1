package installer

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/node/containerd"
	"github.com/ccruntime/ccruntime/pkg/internal/node/cri"
	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
)

func (s *session) remove(ctx context.Context) error {
	if err := s.open(ctx); err != nil {
		return err
	}
	installed := s.record.Install
	if installed == nil {
		if s.readOnly() {
			return nil
		}
		s.record.Failure = nil
		return s.save()
	}
	s.result.Revision = installed.Revision
	// After a MachineConfig the runtime is not ours to change, so it need not be known.
	if err := s.detect(ctx); err != nil && !installed.Managed {
		return err
	}
	if s.managed() {
		s.warn("the node still has the MachineConfig that holds %s, so its next boot installs Kata again", hostpath.NodeSpec)
	}
	tx, err := s.planRemoval(ctx, installed)
	if err != nil {
		return err
	}
	if s.readOnly() {
		s.result.Changes = tx.changes()
		return nil
	}
	if err := s.refuseIfRolledBack(tx.Key); err != nil {
		return err
	}
	return s.execute(ctx, tx)
}

func (s *session) planRemoval(ctx context.Context, installed *install) (*transaction, error) {
	tx := &transaction{Retry: s.Retry, Socket: s.node.Socket, Drop: slices.Clone(installed.Files)}
	for _, name := range installed.Adopted {
		tx.Drop = append(tx.Drop, file{Path: name})
	}
	if s.node.Runtime == distro.Containerd {
		plan, err := containerd.Remove(ctx, s.host.Root(), s.node, installed.Tables)
		if err == nil {
			tx.Edits, err = s.containerdEdits(plan)
		}
		if err != nil {
			return nil, err
		}
	}
	edits, err := s.disown(installed.Owned)
	if err != nil {
		return nil, err
	}
	tx.Edits = append(tx.Edits, edits...)
	// A removal that failed is tried again once the configuration differs.
	encoded, err := json.Marshal(tx.Edits)
	tx.Key = "remove-" + nodespec.RevisionOf(encoded)
	if !s.NoRestart && !s.readOnly() && !installed.Managed && !s.managed() {
		s.planRemovalRestart(ctx, tx, installed)
	}
	return tx, err
}

func (s *session) planRemovalRestart(ctx context.Context, tx *transaction, installed *install) {
	// A runtime that is stopped reads its configuration when it starts.
	status, silent := cri.Ask(ctx, s.host, s.node.Socket)
	if silent != nil && cri.Instance(s.host, s.node.Socket) != "" {
		status, silent = s.awaitRuntime(ctx)
	}
	restart := silent == nil && (tx.editsRuntime() || slices.ContainsFunc(installed.handlers(), status.Offers))
	if !s.hasServiceManager() {
		if restart {
			s.warn("%s lists the Kata handlers until it restarts: %s", s.node.Name, s.node.RestartHint())
		}
		return
	}
	tx.Restart, tx.Nydus = restart, installed.Nydus != nil
	if tx.Restart || tx.Nydus {
		tx.Service = s.runtimeService()
	}
}
