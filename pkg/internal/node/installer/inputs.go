package installer

import (
	"context"
	"slices"

	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/containerd"
	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
	"github.com/ccruntime/ccruntime/pkg/internal/node/refusal"
	"github.com/ccruntime/ccruntime/pkg/internal/node/transaction"
)

// containerd's configuration may import files from /opt/kata. This file keeps a transaction from deleting or replacing them.

// spareInputs takes the files that containerd will read out of a transaction's deletions, and refuses to replace one.
func (s *session) spareInputs(tx *transaction.Transaction, inputs containerd.Inputs) error {
	for _, move := range tx.Moves {
		if inputs.Has(move.Path) {
			return refusal.New(result.BadRuntimeConfig, "containerd's configuration imports a file by way of %s, which this change would replace: "+
				"import a copy from another directory", move.Path)
		}
	}
	tx.Drop = slices.DeleteFunc(tx.Drop, func(f transaction.File) bool {
		stays := f.MustStay(inputs)
		if stays {
			s.warn("%s is left on the node, because containerd's configuration imports it", f.Path)
		}
		return stays
	})
	return nil
}

// containerdInputs returns the files that containerd would read now. A host with another runtime has none.
func (s *session) containerdInputs(ctx context.Context) containerd.Inputs {
	// A run that finishes an earlier run's transaction has not looked at the host yet.
	if s.node.Runtime == "" && s.detect(ctx) != nil {
		return containerd.Inputs{}
	}
	if s.node.Runtime != distro.Containerd {
		return containerd.Inputs{}
	}
	return containerd.InputsOf(s.host.Root(), s.node)
}
