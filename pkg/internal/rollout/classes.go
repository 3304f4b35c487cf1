package rollout

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/runtimeclass"
	"github.com/ccruntime/ccruntime/pkg/internal/snapshot"
)

// planClasses keeps the RuntimeClasses. They exist before any node is ready, so
// that an early pod waits instead of being rejected.
func (p *planner) planClasses(custom bool) {
	wanted := runtimeclass.Build(p.resolved, func(class string) map[string]string {
		if custom {
			return map[string]string{p.resolved.InstallDone.Key: p.resolved.InstallDone.Value}
		}
		return map[string]string{v1beta1.LabelPrefixClass + class: "true"}
	})
	if !p.deleting {
		for i := range wanted {
			p.addKeyOverhead(&wanted[i])
			steps := p.classSteps(&wanted[i], custom)
			p.plan.Outlook = append(p.plan.Outlook, steps...)
			if p.classIsDue(&wanted[i], custom) {
				p.writes = append(p.writes, steps...)
			}
		}
	}
	for i := range p.cluster.RuntimeClasses {
		class := &p.cluster.RuntimeClasses[i]
		named := find(wanted, class.Name) != nil
		inherited := named && p.adopting && ownerOf(class) == "" && slices.ContainsFunc(wanted, func(w nodev1.RuntimeClass) bool { return w.Name == class.Handler })
		if (p.owns(class) || inherited) && (p.deleting || !named) {
			p.plan.Outlook = append(p.plan.Outlook, Step{Before: class})
			if !p.classMayBeInUse(class) {
				p.discard(class)
			}
		}
	}
}

func (p *planner) classSteps(want *nodev1.RuntimeClass, custom bool) []Step {
	have := p.runtimeClass(want.Name)
	if have != nil && !p.owns(have) {
		adoptable := p.adopting && !custom && ownerOf(have) == "" && p.wantsClass(have.Handler)
		if !adoptable {
			if want.Name == names.AliasClass && !custom {
				p.warn(fmt.Sprintf("spec.config.defaultRuntimeClassName: RuntimeClass %s is not this CcRuntime's, and was left alone; pods must name %s", have.Name, want.Handler))
			}
			return nil
		}
	}
	if have != nil && custom {
		// The payload may have applied its own over ours.
		return nil
	}
	if have != nil && have.Handler != want.Handler {
		// A handler cannot be changed.
		return append([]Step{{Before: have}}, converge(p, nil, want, nil)...)
	}
	return converge(p, have, want, func(class *nodev1.RuntimeClass) { class.Overhead, class.Scheduling = want.Overhead, want.Scheduling })
}

// classIsDue holds a class back where writing it now would do harm or no good.
func (p *planner) classIsDue(want *nodev1.RuntimeClass, custom bool) bool {
	have := p.runtimeClass(want.Name)
	switch {
	case custom:
		// The payload has the first go.
		return slices.ContainsFunc(p.nodes, func(n *node) bool { return n.state.Phase == Installed })
	case have == nil:
		return slices.ContainsFunc(p.nodes, func(n *node) bool { return n.selected })
	case p.owns(have):
		return true
	default:
		// An inherited class still schedules by the old label, onto nodes that we have yet to take over.
		return slices.ContainsFunc(p.nodes, func(n *node) bool { return n.state.Phase == Installed }) &&
			!slices.ContainsFunc(p.nodes, func(n *node) bool { return n.state.Phase == InProgress })
	}
}

// classMayBeInUse keeps a class that is to go, because a kubelet needs it to restart a sandbox.
func (p *planner) classMayBeInUse(class *nodev1.RuntimeClass) bool {
	if p.deleting {
		return slices.ContainsFunc(p.nodes, func(n *node) bool { return n.state.Phase != "" })
	}
	return !p.wantsClass(class.Handler) && slices.ContainsFunc(p.nodes, func(n *node) bool { return slices.Contains(n.handlers(), class.Handler) })
}

// addKeyOverhead makes each pod count as one TEE key, if every node of the class counts its keys.
func (p *planner) addKeyOverhead(class *nodev1.RuntimeClass) {
	keys := map[result.Feature]corev1.ResourceName{result.TDX: snapshot.TDXKeys, result.SNP: snapshot.SNPKeys}[kata.Lookup(class.Handler).TEE]
	if keys == "" || class.Overhead == nil {
		return
	}
	counted := false
	for _, n := range p.nodes {
		capacity := n.Status.Allocatable[keys]
		// Nodes that are still to be verified count, so that the overhead holds still through an upgrade.
		counted = counted || (n.selected && !capacity.IsZero())
		if capacity.IsZero() && slices.Contains(n.state.Classes, class.Handler) {
			return
		}
	}
	if _, given := class.Overhead.PodFixed[keys]; counted && !given {
		class.Overhead = class.Overhead.DeepCopy()
		class.Overhead.PodFixed[keys] = resource.MustParse("1")
	}
}
