package rollout

import (
	"slices"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
)

// pool is a MachineConfigPool with its selectors parsed. A nil pool takes nothing.
type pool struct {
	*mcfgv1.MachineConfigPool
	nodes, configs labels.Selector
}

// pools are a cluster's pools, with the one that may be ours set apart.
type pools struct {
	list   []*pool
	byName map[string]*pool
	own    *pool
}

func readPools(all []mcfgv1.MachineConfigPool, ownName string) pools {
	read := pools{byName: map[string]*pool{}}
	for i := range all {
		next := &pool{&all[i], parseSelector(all[i].Spec.NodeSelector), parseSelector(all[i].Spec.MachineConfigSelector)}
		if next.Name == ownName {
			read.own = next
			continue
		}
		read.list = append(read.list, next)
		read.byName[next.Name] = next
	}
	slices.SortFunc(read.list, func(a, b *pool) int { return strings.Compare(a.Name, b.Name) })
	return read
}

// home finds the pool that the MCO would give a node if our own did not exist:
// master, else its one custom pool, else worker. With two custom pools it has
// none, and they are returned.
func (ps pools) home(n *corev1.Node) (*pool, []string) {
	var master, worker, custom *pool
	var customs []string
	for _, candidate := range ps.list {
		// To the MCO an empty selector matches nothing.
		if candidate.nodes.Empty() || !candidate.nodes.Matches(labels.Set(n.Labels)) {
			continue
		}
		switch candidate.Name {
		case names.Master:
			master = candidate
		case names.Worker:
			worker = candidate
		default:
			custom, customs = candidate, append(customs, candidate.Name)
		}
	}
	switch {
	case len(customs) > 1:
		return nil, customs
	case master != nil:
		return master, nil
	case custom != nil:
		return custom, nil
	default:
		return worker, nil
	}
}

func (p *pool) isWorker() bool { return p != nil && p.Name == names.Worker }

// takes reports whether the pool renders a role's MachineConfigs.
func (p *pool) takes(role string) bool {
	return p != nil && role != "" && !p.configs.Empty() && p.configs.Matches(labels.Set{names.RoleLabel: role})
}

func (p *pool) takesAny(roles []string) bool { return slices.ContainsFunc(roles, p.takes) }

// role is the role that reaches this pool and not the workers, if there is one.
func (p *pool) role() string {
	if p.takes(p.Name) {
		return p.Name
	}
	if selector := p.Spec.MachineConfigSelector; selector != nil {
		candidates := []string{selector.MatchLabels[names.RoleLabel]}
		for _, expression := range selector.MatchExpressions {
			candidates = append(candidates, expression.Values...)
		}
		for _, role := range candidates {
			if role != names.Worker && role != names.Master && p.takes(role) {
				return role
			}
		}
	}
	return ""
}

// target is the rendered MachineConfig that the pool is taking its nodes to.
func (p *pool) target() string {
	if p == nil {
		return ""
	}
	return p.Spec.Configuration.Name
}

// renderedFrom reports whether the pool's target was made with a MachineConfig, in some version.
func (p *pool) renderedFrom(config string) bool {
	return p != nil && slices.ContainsFunc(p.Spec.Configuration.Source, func(source corev1.ObjectReference) bool { return source.Name == config })
}

// rendered reports whether a rendered MachineConfig is this pool's, and would be deleted with it.
func (p *pool) rendered(config string) bool {
	hash, ok := strings.CutPrefix(config, "rendered-"+p.Name+"-")
	return ok && !strings.Contains(hash, "-")
}

// trouble returns the MCO's message for a condition that holds.
func (p *pool) trouble(kind mcfgv1.MachineConfigPoolConditionType) (string, bool) {
	if p == nil {
		return "", false
	}
	for _, condition := range p.Status.Conditions {
		if condition.Type == kind && condition.Status == corev1.ConditionTrue {
			return condition.Message, true
		}
	}
	return "", false
}
