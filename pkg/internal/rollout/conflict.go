package rollout

import (
	"cmp"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

const (
	kataDeployLabel         = "katacontainers.io/kata-runtime"
	sandboxedContainersRole = names.NodeRolePrefix + "kata-oc"
)

// conflict finds an older CcRuntime or a foreign RuntimeClass that this one would overwrite.
func (p *planner) conflict() *Notice {
	for i := range p.cluster.CcRuntimes {
		if other := &p.cluster.CcRuntimes[i]; other.Name != p.cr.Name && isOlder(other, p.cr) {
			if problem := p.conflictWith(other); problem != nil {
				return problem
			}
		}
	}
	for _, class := range p.resolved.Classes {
		existing := p.runtimeClass(class.Name)
		if existing == nil || p.owns(existing) {
			continue
		}
		// A custom payload makes its own classes.
		if ownerOf(existing) != "" || (!p.adopting && !p.resolved.Custom) {
			return p.notOurs("RuntimeClass", existing)
		}
	}
	return nil
}

// isOlder counts a CcRuntime that does not exist yet as the youngest.
func isOlder(a, b *v1beta1.CcRuntime) bool {
	return b.CreationTimestamp.IsZero() || cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), strings.Compare(a.Name, b.Name)) < 0
}

func (p *planner) conflictWith(other *v1beta1.CcRuntime) *Notice {
	theirs, findings := resolve.Resolve(other)
	if len(findings.Errors) > 0 {
		return nil
	}
	for _, class := range theirs.Classes {
		if p.wantsClass(class.Name) {
			return notice(v1beta1.ReasonConflict,
				"the older CcRuntime %s also has class %s; take it out of one of them, or merge the two", other.Name, class.Name)
		}
	}
	bothNative := !p.resolved.Custom && !theirs.Custom
	// Payloads and hooks report through node labels, which two cannot share.
	bothHooked := p.resolved.Custom && theirs.Custom && hasHook(p.cr) && hasHook(other)
	if !bothNative && !bothHooked && p.resolved.InstallDone.Key != theirs.InstallDone.Key {
		return nil
	}
	selector := selectorOf(other, p.cluster)
	var shared []string
	for _, n := range p.nodes {
		if n.selected && selector.matches(n.Node) {
			shared = append(shared, n.Name)
		}
	}
	if len(shared) == 0 {
		return nil
	}
	return notice(v1beta1.ReasonConflict,
		"the older CcRuntime %s also selects %s; give the two separate nodes, or merge them", other.Name, phrase.Some(shared))
}

func hasHook(cr *v1beta1.CcRuntime) bool {
	return cr.Spec.Config.PreInstall.Image != "" || cr.Spec.Config.PostUninstall.Image != ""
}

func (p *planner) notOurs(kind string, object Object) *Notice {
	if owner := ownerOf(object); owner != "" {
		return notice(v1beta1.ReasonConflict, "%s %s belongs to CcRuntime %s, and was left alone; change or delete one of the two", kind, object.GetName(), owner)
	}
	return notice(v1beta1.ReasonConflict,
		"%s %s exists and was left alone: it may be kata-deploy's, OpenShift sandboxed containers' or an export. Remove what made it, or hand it over with `%[6]s label %[3]s %[2]s %[4]s=%[5]s`",
		kind, object.GetName(), strings.ToLower(kind), v1beta1.LabelOwner, p.owner, p.client())
}
