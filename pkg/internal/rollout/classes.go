package rollout

import (
	"fmt"
	"slices"

	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/featurerule"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/runtimeclass"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/task"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
)

// classPlanner plans the RuntimeClasses, given what a method has made of the nodes.
type classPlanner struct {
	*fleet.Fleet
	method *fleet.Proposal
	custom bool
}

// withRuntimeClasses adds the steps that keep the RuntimeClasses. They exist
// before any node does, so that an early pod waits, and an autoscaler sees it, instead of being rejected.
func withRuntimeClasses(f *fleet.Fleet, p fleet.Proposal, custom bool) fleet.Proposal {
	c := classPlanner{f, &p, custom}
	wanted := runtimeclass.Build(f.Resolved, func(class string) map[string]string {
		if custom {
			return map[string]string{f.Resolved.InstallDone.Key: f.Resolved.InstallDone.Value}
		}
		return map[string]string{v1beta1.LabelPrefixClass + class: "true"}
	})
	staged := stagedClasses(p)
	for i := range f.RuntimeClasses {
		if class := &f.RuntimeClasses[i]; c.isObsolete(class, wanted) && fleet.Find(staged, class.Name) == nil {
			p.Preview = append(p.Preview, fleet.Step{Before: class})
			if !c.mayBeInUse(class) {
				p.Steps = append(p.Steps, fleet.Delete(class)...)
			}
		}
	}
	if f.Deleting {
		return p
	}
	for _, want := range wanted {
		have := f.RuntimeClass(want.Name)
		switch {
		case have == nil && want.Name == names.AliasClass && f.KataConfig.ReservesAlias():
			// A warning says when the name becomes ours.
		case have != nil && custom:
			// The payload may have applied its own over ours.
		case have != nil && !c.mayOverwrite(have):
			if want.Name == names.AliasClass {
				p.Warnings = append(p.Warnings, fmt.Sprintf(
					"spec.config.defaultRuntimeClassName: RuntimeClass %s is not this CcRuntime's, and was left alone; pods must name %s", have.Name, want.Handler))
			}
		default:
			steps := c.steps(have, c.withKeyOverhead(want))
			p.Preview = append(p.Preview, steps...)
			if c.isDue(have, want.Handler) {
				p.Steps = append(p.Steps, steps...)
			}
		}
	}
	for _, want := range staged {
		if have := f.RuntimeClass(want.Name); have == nil || f.Owns(have) {
			p.Steps = append(p.Steps, c.steps(have, &want)...)
		} else {
			p.Warnings = append(p.Warnings, "RuntimeClass "+have.Name+" is not this CcRuntime's, and was left alone, so it may not lead to the staged revision")
		}
	}
	return p
}

// stagedClasses lead to the next handlers, on the nodes that have staged the revision.
func stagedClasses(p fleet.Proposal) (classes []nodev1.RuntimeClass) {
	for _, class := range p.StagedClasses {
		required := map[string]string{v1beta1.LabelPrefixClass + class.Name: "true", v1beta1.LabelNext: p.Trial.Revision}
		class.Name += nodespec.NextSuffix
		classes = append(classes, runtimeclass.Of(class, required))
	}
	return classes
}

func (c classPlanner) mayOverwrite(class *nodev1.RuntimeClass) bool {
	return c.Owns(class) || (c.MayAdopt(class) && c.WantsClass(class.Handler))
}

func (c classPlanner) isObsolete(class *nodev1.RuntimeClass, wanted []nodev1.RuntimeClass) bool {
	named := fleet.Find(wanted, class.Name) != nil
	inherited := named && c.MayAdopt(class) && fleet.Find(wanted, class.Handler) != nil
	isOurs := c.Owns(class) || inherited
	isWanted := named && !c.Deleting
	return isOurs && !isWanted && !c.IsCanaryClass(class.Name)
}

func (c classPlanner) steps(have, want *nodev1.RuntimeClass) []fleet.Step {
	if have != nil && have.Handler != want.Handler {
		// A handler cannot be changed.
		return append([]fleet.Step{{Before: have}}, fleet.Converge(c.Fleet, nil, want, nil)...)
	}
	return fleet.Converge(c.Fleet, have, want, func(class *nodev1.RuntimeClass) { class.Overhead, class.Scheduling = want.Overhead, want.Scheduling })
}

// isDue is false where writing a class now would do harm or no good. have is nil if it does not exist.
func (c classPlanner) isDue(have *nodev1.RuntimeClass, handler string) bool {
	switch {
	case c.custom:
		// Wait for one installed node: the payload may create the class itself.
		return c.method.AnyNode((*fleet.Status).IsInstalled)
	case have == nil:
		return true
	case c.Owns(have):
		// The alias stays with a class that takes pods, until the class that it moves to does.
		return have.Handler == handler || c.isOffered(handler) || !c.isOffered(have.Handler)
	default:
		// An inherited class still schedules by the old label, onto nodes that we have yet to take over.
		return c.method.AnyNode((*fleet.Status).IsInstalled) && !c.method.AnyNode(func(n *fleet.Status) bool { return n.Phase() == fleet.PhaseInProgress })
	}
}

func (c classPlanner) isOffered(class string) bool {
	return c.Any(func(m *fleet.Member) bool { return m.Offers(class) })
}

// mayBeInUse is true while an obsolete class must stay, because a kubelet needs it to restart a sandbox.
func (c classPlanner) mayBeInUse(class *nodev1.RuntimeClass) bool {
	if c.Deleting {
		return len(c.method.Nodes) > 0
	}
	return !c.WantsClass(class.Handler) && c.Any(func(m *fleet.Member) bool {
		return m.Report != nil && slices.Contains(task.Run{Report: m.Report}.Handlers(c.Fleet), class.Handler)
	})
}

// withKeyOverhead makes each pod count as one TEE key, if every node of the class counts its keys.
func (c classPlanner) withKeyOverhead(class nodev1.RuntimeClass) *nodev1.RuntimeClass {
	resolved := c.Resolved.Classes[slices.IndexFunc(c.Resolved.Classes, func(r resolve.Class) bool { return r.Name == class.Handler })]
	at := slices.IndexFunc(featurerule.TEEs, func(tee featurerule.TEE) bool { return tee.Feature == resolved.Shim.TEE })
	if at < 0 || class.Overhead == nil {
		return &class
	}
	keys := featurerule.TEEs[at].Keys
	// Nodes that are still to be verified count, so that the overhead holds still through an upgrade.
	counted := c.Any(func(m *fleet.Member) bool { return m.Selected && slices.Contains(m.TEEKeys, keys) })
	uncounted := c.method.AnyNode(func(n *fleet.Status) bool {
		return slices.Contains(n.Classes, class.Handler) && !slices.Contains(c.Member(n.Name).TEEKeys, keys)
	})
	if _, given := class.Overhead.PodFixed[keys]; counted && !uncounted && !given {
		class.Overhead = class.Overhead.DeepCopy()
		class.Overhead.PodFixed[keys] = resource.MustParse("1")
	}
	return &class
}
