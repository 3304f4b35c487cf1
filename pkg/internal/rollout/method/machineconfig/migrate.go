package machineconfig

import (
	"slices"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/machineconfig"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/revision"
)

// isFromA662d4f is true of a MachineConfig of ours that was written before there was an update unit.
func isFromA662d4f(content machineconfig.Content) bool {
	return content.Revision != "" && !content.HasUpdateUnit()
}

// fitToWriteAgain rebuilds a stored MachineConfig of a662d4f that nodes are to return to.
// Its installer cannot read the record that a later one has left on them.
func fitToWriteAgain(f *fleet.Fleet, history revision.History, stored publication) publication {
	if stored.ID == history.Current || !isFromA662d4f(stored.content) {
		return stored
	}
	rebuilt, err := revision.Build(stored.spec(), f.InstallerImage, "")
	if err != nil || history.Find(rebuilt.ID).Outcome == v1beta1.OutcomeFailed {
		return stored
	}
	return publicationOf(stored.WithNodeFilesOf(rebuilt), stored.roles, stored.at)
}

// unfinishedRolloutOfA662d4f refuses our policy entries while a node may go from one such MachineConfig
// to another. The MCO would fail to start the update unit, and degrade the node.
func unfinishedRolloutOfA662d4f(f *fleet.Fleet, published publication) *fleet.Notice {
	isOnItsWay := func(m fleet.Member) bool {
		current := f.Rendered[m.MCO.Current]
		return m.Owned && isFromA662d4f(current) && current.Revision != published.Name
	}
	if !isFromA662d4f(published.content) || !slices.ContainsFunc(f.Members, isOnItsWay) {
		return nil
	}
	return fleet.Noticef(v1beta1.ReasonMethodUnavailable,
		"spec.openshift.updateStrategy is RestartRuntime, but the nodes have yet to finish a rollout that an earlier operator began. "+
			"Nothing was changed; set it to Reboot until that has ended")
}
