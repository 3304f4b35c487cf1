package rollout

import (
	"cmp"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/placement"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

// conflict finds an older CcRuntime or a foreign RuntimeClass that this one would overwrite.
func conflict(f *fleet.Fleet) *fleet.Notice {
	for i := range f.CcRuntimes {
		if other := &f.CcRuntimes[i]; other.Name != f.Runtime.Name && isOlder(other, f.Runtime) {
			if problem := conflictWith(f, other); problem != nil {
				return problem
			}
		}
	}
	for _, class := range f.Resolved.Classes {
		existing := f.RuntimeClass(class.Name)
		if existing == nil || f.Owns(existing) {
			continue
		}
		// A custom payload makes its own classes.
		mayBePayloads := f.Resolved.Custom && fleet.OwnerOf(existing) == ""
		if !mayBePayloads && !f.MayAdopt(existing) {
			return f.NotOurs("RuntimeClass", existing)
		}
	}
	return nil
}

// isOlder counts a CcRuntime that does not exist yet as the youngest.
func isOlder(a, b *v1beta1.CcRuntime) bool {
	return b.CreationTimestamp.IsZero() || cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), strings.Compare(a.Name, b.Name)) < 0
}

func conflictWith(f *fleet.Fleet, other *v1beta1.CcRuntime) *fleet.Notice {
	theirs, findings := resolve.Resolve(other)
	if len(findings.Errors) > 0 || f.Unreadable[other.Name] != "" {
		return nil
	}
	for _, class := range theirs.Classes {
		if f.WantsClass(class.Name) {
			return fleet.Noticef(v1beta1.ReasonConflict,
				"the older CcRuntime %s also has class %s; take it out of one of them, or merge the two", other.Name, class.Name)
		}
	}
	bothNative := !f.Resolved.Custom && !theirs.Custom
	otherAvoidsMCO := other.Spec.InstallMethod == v1beta1.MethodDaemonSet || other.Spec.InstallMethod == v1beta1.MethodExternal
	bothByMCO := bothNative && wantedMethod(f) == byMachineConfig && !otherAvoidsMCO
	if strategy := updateStrategy(other); bothByMCO && strategy != updateStrategy(f.Runtime) {
		return fleet.Noticef(v1beta1.ReasonConflict,
			"the older CcRuntime %s has spec.openshift.updateStrategy %s, and a cluster has one node disruption policy for all pools; give both the same", other.Name, strategy)
	}
	// Payloads and hooks report through node labels, which two cannot share.
	bothCustom := f.Resolved.Custom && theirs.Custom
	bothHooked := bothCustom && fleet.HasHook(f.Runtime) && fleet.HasHook(other)
	if !bothNative && !bothHooked && f.Resolved.InstallDone.Key != theirs.InstallDone.Key {
		return nil
	}
	selector := placement.Select(other, f.Cluster)
	var shared []string
	for i := range f.Members {
		if m := &f.Members[i]; m.Selected && selector.Matches(m.Node) {
			shared = append(shared, m.Name)
		}
	}
	if len(shared) == 0 {
		return nil
	}
	return fleet.Noticef(v1beta1.ReasonConflict,
		"the older CcRuntime %s also selects %s; give the two separate nodes, or merge them", other.Name, phrase.Some(shared))
}

func updateStrategy(cr *v1beta1.CcRuntime) v1beta1.UpdateStrategy {
	return cmp.Or(cr.Spec.OpenShift.UpdateStrategy, v1beta1.UpdateByReboot)
}
