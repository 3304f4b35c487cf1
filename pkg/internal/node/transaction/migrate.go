package transaction

import (
	"encoding/json"
	"slices"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/node/containerd"
	"github.com/ccruntime/ccruntime/pkg/internal/node/snapshotter"
)

// This file gives the records of a662d4f and 3dd39c2 today's shape. It does so in memory: the file is rewritten with the host's next change.

const (
	// version1 differs from version 2 in that an open transaction has flags, and no phase.
	version1 = 1
	// proceedPath is version 1's marker file. It existed while a transaction was allowed to go forward.
	proceedPath = hostpath.StateDir + "/proceed"
)

// retiredKeys are the keys of a record that we no longer write.
type retiredKeys struct {
	Install retiredInstallKeys `json:"install"`
	Pending retiredPendingKeys `json:"pending"`
}

type retiredInstallKeys struct {
	// Nydus is where both releases kept that snapshotter's state, in either version.
	Nydus *snapshotter.State `json:"nydus"`
}

type retiredPendingKeys struct {
	Next retiredInstallKeys `json:"next"`
	// These are version 1's flags.
	Configured bool `json:"configured"`
	Committed  bool `json:"committed"`
	Nydus      bool `json:"nydus"`
}

// migrate completes a record that was decoded from data.
func migrate(stored *storedRecord, data []byte, hasProceedFile bool) error {
	var retired retiredKeys
	if err := json.Unmarshal(data, &retired); err != nil {
		return err
	}
	migrateInstall(stored.Install, retired.Install)
	tx := stored.Pending
	if tx == nil {
		return nil
	}
	migrateInstall(tx.Next, retired.Pending.Next)
	if stored.Version == version1 {
		tx.Phase = phaseInVersion1(tx, retired.Pending, hasProceedFile)
	}
	if retired.Pending.Nydus {
		tx.Snapshotters = []string{nodespec.Nydus}
	}
	return nil
}

func migrateInstall(in *Install, retired retiredInstallKeys) {
	if in == nil {
		return
	}
	if retired.Nydus != nil {
		in.SetSnapshotter(nodespec.Nydus, retired.Nydus)
	}
	if in.Setups == nil {
		in.assumeSetups()
		in.nameSnapshottersInClasses()
		in.filterStoredAnnotations()
	}
}

// assumeSetups gives each class the usual setup. a662d4f recorded none, and passed all of Kata's annotations
// to the shim, config_path too. So on containerd the next apply narrows them, which takes a restart.
func (in *Install) assumeSetups() {
	in.Setups = map[string]Setup{}
	for _, class := range in.Classes {
		config := nodespec.Class{Name: class.Name}.UsualConfigPath()
		in.Setups[class.Name] = Setup{Config: config, PodAnnotations: containerd.KataAnnotations}
	}
}

// nameSnapshottersInClasses is for a662d4f, which listed only the classes of each snapshotter.
func (in *Install) nameSnapshottersInClasses() {
	for name, state := range in.Snapshotters {
		for i, class := range in.Classes {
			if slices.Contains(state.Classes, class.Name) {
				in.Classes[i].Snapshotter = name
			}
		}
	}
}

// filterStoredAnnotations is for an install of a662d4f that 3dd39c2 has repaired. It stored the handlers with no patterns, which meant all of Kata's.
func (in *Install) filterStoredAnnotations() {
	if in.Containerd == nil {
		return
	}
	for i := range in.Containerd.Handlers {
		in.Containerd.Handlers[i].PodAnnotations = containerd.KataAnnotations
	}
}

func phaseInVersion1(tx *Transaction, flags retiredPendingKeys, hasProceedFile bool) Phase {
	advancing := hasProceedFile && tx.Failure == nil
	switch {
	case flags.Committed:
		return Committed
	case flags.Configured && advancing:
		return Restarting
	case flags.Configured:
		return UndoingRestart
	case advancing:
		return Changing
	case tx.Phase == Prepared && tx.Failure == nil:
		// 3dd39c2 wrote this phase in version 1.
		return Prepared
	case tx.Next == nil && len(tx.Changes()) == 0:
		return Staging
	}
	// A plan that never started looks like a rollback that could not save its cause. Undoing suits both.
	return UndoingChanges
}
