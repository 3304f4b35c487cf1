package machineconfig

import (
	"maps"
	"slices"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/placement"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/revision"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/task"
)

// withRollback replaces a wanted publication that has failed. An update gives way to the last good
// revision. A first install is withdrawn if it is in a shared pool, because nothing else stops the MCO there.
func (r *Rollout) withRollback() (publication, *fleet.Rollback) {
	if r.Deleting || !r.history.MustUndo(r.Fleet, r.wanted.ID) {
		return r.wanted, nil
	}
	failed := r.history.Find(r.wanted.ID).Status()
	if good := publicationOf(r.history.LastGood(), r.wanted.roles, r.wanted.at); good.ID != "" {
		return good, &fleet.Rollback{Failed: failed, Restored: good.Name}
	}
	shared := slices.ContainsFunc(r.wanted.roles, func(role string) bool { return role != r.pools.OwnName })
	// Withdrawing an update whose predecessor is unknown would take a working runtime off the other nodes.
	replacedAnother := r.Any(func(m *fleet.Member) bool {
		return m.Report != nil && m.Report.Revision != "" && m.Report.Revision != failed.Revision && m.HasClassLabel()
	})
	if !shared || replacedAnother {
		return r.wanted, nil
	}
	withdrawn := r.published
	withdrawn.roles = nil
	return withdrawn, &fleet.Rollback{Failed: failed}
}

func (r *Rollout) isWithdrawn() bool { return r.rollback != nil && r.rollback.Restored == "" }

// withNoNodeWanted returns the placement of a withdrawn first install.
func withNoNodeWanted(place placement.Placement) placement.Placement {
	place.Roles, place.Nodes = nil, slices.Clone(place.Nodes)
	withdrawn := fleet.Noticef(v1beta1.ReasonRolledBack, "gets no MachineConfig, because the revision failed and was withdrawn")
	for i := range place.Nodes {
		if n := &place.Nodes[i]; n.Wanted {
			n.Wanted, n.Blocked = false, withdrawn
		}
	}
	return place
}

// withGoodRevisionFound finds a revision to roll back to if the history has none, as after an upgrade
// of the operator or the loss of the record. A node that proves an older render gives its node spec.
func (r *Rollout) withGoodRevisionFound(history revision.History) revision.History {
	if history.LastGood().ID != "" {
		return history
	}
	current, proved := history.Find(history.Current), map[string]bool{}
	for i := range r.Members {
		if m := &r.Members[i]; task.ProvesItsRevision(m.Report) && m.Report.Revision != current.Name && m.Report.Revision == r.Rendered[m.MCO.Current].Revision {
			proved[m.MCO.Current] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(proved)) {
		rendered := r.Rendered[name]
		if rendered.Spec == nil {
			continue
		}
		// It counts only if it gives the same files, or going back to it would reboot every node.
		if found, err := revision.BuildWith(*rendered.Spec, rendered.InstallerImage, rendered.Boot); err == nil && rendered.Contains(publicationOf(found, nil, r.Now).content) {
			history = history.WithFound(found)
		}
	}
	return history
}

// pauseAdvice tells how to stop a shared pool that goes on rebooting nodes after one has failed. It is empty if there is none.
func (r *Rollout) pauseAdvice(failed *node) string {
	pool := failed.Pool
	if pool == nil || pool == r.pools.Own || pool.IsPaused() || !r.target(pool).hasPublished ||
		!slices.ContainsFunc(r.nodes, func(n node) bool { return n.Pool == pool && !n.desired.hasPublished }) {
		return ""
	}
	return "pool " + pool.Name + " goes on rebooting its other nodes; to stop it, run " + pauseCommand(pool.Name, true)
}
