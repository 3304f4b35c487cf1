package daemonset

import (
	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/revision"
)

// wantedRevision is what the spec asks for. If the nodes have the same spec without its
// classes' defaults, they keep that, and the defaults are offered as an update.
func wantedRevision(f *fleet.Fleet) (wanted revision.Revision, update *fleet.Notice) {
	fresh, earlier := revision.OfSpec(f.Resolved.Spec), revision.OfSpec(f.Resolved.WithoutDefaults)
	accepted := f.AcceptsUpdate(fresh.ID)
	if fresh.ID == earlier.ID || accepted || f.Deleting || !hasReachedNodes(f, earlier.Name) || hasReachedNodes(f, fresh.Name) {
		return fresh, nil
	}
	return earlier, f.DefaultsUpdate("may restart each node's container runtime", fresh.ID)
}

// hasReachedNodes reports whether some node has a revision, or has been given the task to install it.
func hasReachedNodes(f *fleet.Fleet, name string) bool {
	for _, configMap := range fleet.Owned(f, f.ConfigMaps) {
		if nodepod.ActionOf(configMap.Labels[v1beta1.LabelTask]) == result.Apply && nodespec.RevisionOf(nodepod.SpecIn(configMap)) == name {
			return true
		}
	}
	return f.Any(func(m *fleet.Member) bool { return m.Report != nil && m.Report.Revision == name })
}
