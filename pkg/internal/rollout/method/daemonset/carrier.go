package daemonset

import (
	"cmp"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/revision"
)

// Carrier describes this method to revision.Choose.
type Carrier struct{}

// Store implements revision.Carrier.
func (Carrier) Store() revision.Store { return revision.DaemonSetStore }

// Build implements revision.Carrier.
func (Carrier) Build(f *fleet.Fleet, spec nodespec.Spec) (revision.Revision, error) {
	return revision.OfSpec(spec, f.Installer()), nil
}

// Effect implements revision.Carrier.
func (Carrier) Effect(spec nodespec.Spec) string { return spec.InNewestFormat().Revision() }

// Recover implements revision.Carrier. Each task that a node has holds a node spec and an installer.
func (Carrier) Recover(f *fleet.Fleet, history revision.History) revision.History {
	for _, configMap := range fleet.Owned(f, f.ConfigMaps) {
		if nodepod.ActionOf(configMap.Labels[v1beta1.LabelTask]) != result.Apply {
			continue
		}
		known := history.Find(nodespec.RevisionOf(nodepod.SpecIn(configMap)))
		if known.Spec != nil && known.InstallerImage != "" {
			continue
		}
		spec, err := nodespec.Decode(nodepod.SpecIn(configMap))
		if err != nil {
			continue
		}
		found := revision.OfSpec(spec, cmp.Or(known.InstallerImage, installerOfTask(f, configMap.Name)))
		isProved := f.Any(func(m *fleet.Member) bool { return m.Report.ProvesItsRevision() && m.Report.Revision == found.Name })
		history = history.WithFound(found, isProved)
	}
	return history
}

// installerOfTask is empty if the task's DaemonSet is gone.
func installerOfTask(f *fleet.Fleet, daemonSet string) string {
	if set := f.DaemonSet(daemonSet); set != nil {
		return nodepod.InstallerOf(set)
	}
	return ""
}
