package placement

import (
	"slices"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

// Pool is a MachineConfigPool with its selectors parsed. A nil pool selects no node and takes no role.
type Pool struct {
	*mcfgv1.MachineConfigPool
	nodes, configs labels.Selector
	// roles remembers the answers of Takes, which is asked several times for each node.
	roles map[string]bool
}

// Pools are a cluster's pools.
type Pools struct {
	// OwnName names the pool that the CcRuntime may make, and that pool's role.
	OwnName string
	// Own is nil if no pool has that name. If one has, it may still be someone else's.
	Own *Pool
	// Others are sorted by name.
	Others []*Pool
}

// ReadPools sets the pool with our name apart from the others.
func ReadPools(all []mcfgv1.MachineConfigPool, ownName string) Pools {
	pools := Pools{OwnName: ownName}
	for i := range all {
		pool := &Pool{&all[i], parseSelector(all[i].Spec.NodeSelector), parseSelector(all[i].Spec.MachineConfigSelector), map[string]bool{}}
		if pool.Name == ownName {
			pools.Own = pool
		} else {
			pools.Others = append(pools.Others, pool)
		}
	}
	slices.SortFunc(pools.Others, func(a, b *Pool) int { return strings.Compare(a.Name, b.Name) })
	return pools
}

// OwnLabel is the node label that puts a node in our pool.
func (ps Pools) OwnLabel() string { return names.NodeRolePrefix + ps.OwnName }

// NameOf takes a nil pool for ours, which may not exist yet.
func (ps Pools) NameOf(pool *Pool) string {
	if pool == nil {
		return ps.OwnName
	}
	return pool.Name
}

// Named returns one of the other pools, or nil.
func (ps Pools) Named(name string) *Pool {
	if i := slices.IndexFunc(ps.Others, func(p *Pool) bool { return p.Name == name }); i >= 0 {
		return ps.Others[i]
	}
	return nil
}

// home finds the pool that the MCO would give a node if our own did not exist:
// master, else its one custom pool, else worker. A node that matches several
// custom pools has none, and their names are returned.
func (ps Pools) home(n *fleet.Node) (*Pool, []string) {
	var master, worker, custom *Pool
	var customs []string
	for _, candidate := range ps.Others {
		switch {
		case !candidate.Selects(n):
		case candidate.Name == names.Master:
			master = candidate
		case candidate.Name == names.Worker:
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

// homeOfExpected is the home of a worker that has just the labels that a selector, which may be nil, asks for.
func (ps Pools) homeOfExpected(selector *metav1.LabelSelector) *Pool {
	home, _ := ps.home(&fleet.Node{Labels: labels.Merge(WantedLabels(selector), labels.Set{names.WorkerLabel: ""})})
	return home
}

// Selects reports whether the pool's node selector matches a node. To the MCO an empty one matches nothing.
func (p *Pool) Selects(n *fleet.Node) bool {
	return p != nil && !p.nodes.Empty() && p.nodes.Matches(labels.Set(n.Labels))
}

// IsWorker reports whether this is the stock worker pool.
func (p *Pool) IsWorker() bool { return p != nil && p.Name == names.Worker }

// Takes reports whether the pool renders a role's MachineConfigs.
func (p *Pool) Takes(role string) bool {
	if p == nil || role == "" {
		return false
	}
	taken, known := p.roles[role]
	if !known {
		taken = p.takesLabels(labels.Set{names.RoleLabel: role})
		p.roles[role] = taken
	}
	return taken
}

func (p *Pool) takesLabels(config labels.Set) bool {
	return !p.configs.Empty() && p.configs.Matches(config)
}

// TakesAny reports whether the pool renders the MachineConfigs of one of the roles.
func (p *Pool) TakesAny(roles []string) bool { return slices.ContainsFunc(roles, p.Takes) }

// role is the role that reaches this pool and not the workers, if there is one.
func (p *Pool) role() string {
	if p.Takes(p.Name) {
		return p.Name
	}
	if selector := p.Spec.MachineConfigSelector; selector != nil {
		candidates := []string{selector.MatchLabels[names.RoleLabel]}
		for _, expression := range selector.MatchExpressions {
			candidates = append(candidates, expression.Values...)
		}
		for _, role := range candidates {
			if role != names.Worker && role != names.Master && p.Takes(role) {
				return role
			}
		}
	}
	return ""
}

// Target is the rendered MachineConfig that the pool is taking its nodes to.
func (p *Pool) Target() string {
	if p == nil {
		return ""
	}
	return p.Spec.Configuration.Name
}

// IsRenderedFrom reports whether the pool's target was made with some version of a MachineConfig.
func (p *Pool) IsRenderedFrom(config string) bool {
	return p != nil && slices.ContainsFunc(p.Spec.Configuration.Source, func(source corev1.ObjectReference) bool { return source.Name == config })
}

// HasRendered reports whether a rendered MachineConfig is this pool's, and would be deleted with it.
func (p *Pool) HasRendered(config string) bool {
	if p == nil {
		return false
	}
	hash, ok := strings.CutPrefix(config, "rendered-"+p.Name+"-")
	return ok && !strings.Contains(hash, "-")
}

// Trouble returns the MCO's message for a condition, and whether that holds.
func (p *Pool) Trouble(kind mcfgv1.MachineConfigPoolConditionType) (string, bool) {
	if p == nil {
		return "", false
	}
	for i := range p.Status.Conditions {
		if condition := &p.Status.Conditions[i]; condition.Type == kind && condition.Status == corev1.ConditionTrue {
			return condition.Message, true
		}
	}
	return "", false
}
