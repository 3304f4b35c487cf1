package rollout

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

func (m *machineConfigs) placementBasis() string {
	return names.Digest(struct {
		Selector *metav1.LabelSelector
		Pool     string
	}{m.cr.Spec.CcNodeSelector, m.cr.Spec.OpenShift.Pool})
}

// place chooses the roles that get a MachineConfig, so that it reaches the
// selected nodes and no other. A node that cannot be reached so is blocked.
func (m *machineConfigs) place() []string {
	for _, mc := range m.machines {
		if mc.selected && !m.deleting {
			mc.blocked = m.unmanageable(mc)
			mc.wanted = mc.blocked == nil
		}
	}
	roles := m.keptRoles()
	if name := m.cr.Spec.OpenShift.Pool; name != "" {
		return m.placeInNamedPool(roles, m.pools.byName[name])
	}

	hasWorkers := slices.ContainsFunc(m.machines, func(mc *machine) bool { return mc.wanted && mc.home.isWorker() })
	if hasWorkers && !slices.Contains(roles, names.Worker) && !slices.Contains(roles, m.ownRole) {
		if selectsWorkerRole(m.cr.Spec.CcNodeSelector) && len(m.bystanders(names.Worker)) == 0 {
			roles = append(roles, names.Worker)
		} else {
			roles = append(roles, m.ownRole)
		}
	}
	for _, home := range m.pools.list {
		if !home.isWorker() && !home.takesAny(roles) {
			roles = m.placeInPool(roles, home)
		}
	}
	slices.Sort(roles)
	return roles
}

func (m *machineConfigs) unmanageable(mc *machine) *Notice {
	switch problem := m.ineligible(mc.node); {
	case problem != nil:
		return problem
	case len(mc.rivals) > 0:
		return notice(v1beta1.ReasonPlacementBlocked,
			"matches the custom pools %s, so the MCO does not manage it; take it out of all but one", strings.Join(mc.rivals, " and "))
	case mc.home == nil:
		return notice(v1beta1.ReasonPlacementBlocked,
			"is in no MachineConfigPool; label it %s, or leave it out of spec.ccNodeSelector", names.WorkerLabel)
	default:
		return nil
	}
}

// keptRoles are the recorded roles, while the spec that chose them stands: moving
// a MachineConfig because labels changed could reboot nodes that nobody touched.
// A shared role is given up once it reaches only unselected nodes.
func (m *machineConfigs) keptRoles() []string {
	if m.deleting || m.applied.Basis != m.placementBasis() {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(m.applied.Roles), func(role string) bool {
		if role == m.ownRole {
			return false
		}
		serves := slices.ContainsFunc(m.machines, func(mc *machine) bool { return mc.wanted && mc.home.takes(role) })
		return !serves && len(m.bystanders(role)) > 0
	})
}

// bystanders are the nodes that a role would reboot for nothing.
func (m *machineConfigs) bystanders(role string) []string {
	var found []string
	for _, mc := range m.machines {
		if !mc.wanted && mc.home.takes(role) {
			found = append(found, mc.Name)
		}
	}
	return found
}

// placeInPool adds a pool's role, or blocks the pool's selected nodes.
func (m *machineConfigs) placeInPool(roles []string, home *pool) []string {
	role := home.role()
	reaches := func(mc *machine) bool { return mc.wanted && (mc.home == home || mc.home.takes(role)) }
	if !slices.ContainsFunc(m.machines, reaches) {
		return roles
	}
	var problem *Notice
	if role == "" {
		problem = notice(v1beta1.ReasonPlacementBlocked,
			"is in pool %s, which has no role of its own; add one to its machineConfigSelector, or use installMethod DaemonSet", home.Name)
	} else if others := m.bystanders(role); len(others) > 0 {
		problem = notice(v1beta1.ReasonPlacementBlocked,
			"is in pool %s, where a MachineConfig would also reboot %s; select the whole pool, or use installMethod DaemonSet", home.Name, phrase.Some(others))
	}
	if problem == nil {
		return append(roles, role)
	}
	for _, mc := range m.machines {
		if mc.wanted && mc.home == home {
			mc.wanted, mc.blocked = false, problem
		}
	}
	return roles
}

func (m *machineConfigs) placeInNamedPool(roles []string, named *pool) []string {
	if named == nil {
		return nil
	}
	if !named.takesAny(roles) {
		roles = m.placeInPool(roles, named)
	}
	for _, mc := range m.machines {
		if mc.wanted && !mc.home.takesAny(roles) {
			mc.wanted, mc.blocked = false, notice(v1beta1.ReasonPlacementBlocked,
				"is in pool %s, not in spec.openshift.pool %s; move it there, narrow spec.ccNodeSelector, or unset the pool", mc.home.Name, named.Name)
		}
	}
	return roles
}

// roleFor is the role among roles that serves a selected node, if any.
func (m *machineConfigs) roleFor(mc *machine, roles []string) string {
	if i := slices.IndexFunc(roles, mc.home.takes); i >= 0 {
		return roles[i]
	}
	if mc.home.isWorker() && slices.Contains(roles, m.ownRole) {
		return m.ownRole
	}
	return ""
}

// placement counts the nodes of each pool, and notes each node's pool.
func (m *machineConfigs) placement() *v1beta1.Placement {
	placement := &v1beta1.Placement{Basis: m.wanted.Basis}
	for _, mc := range m.machines {
		role := m.roleFor(mc, m.wanted.Roles)
		if mc.pool != nil {
			mc.state.Pool = mc.pool.Name
		}
		if !mc.wanted || role == "" {
			continue
		}
		if mc.state.Pool = mc.home.Name; role == m.ownRole {
			mc.state.Pool = m.ownRole
		}
		i := slices.IndexFunc(placement.Pools, func(s v1beta1.PoolStatus) bool { return s.Name == mc.state.Pool })
		if i < 0 {
			i = len(placement.Pools)
			placement.Pools = append(placement.Pools, v1beta1.PoolStatus{Name: mc.state.Pool, Role: role, Owned: role == m.ownRole})
		}
		placement.Pools[i].Nodes++
		if mc.state.Phase == Installed {
			placement.Pools[i].Installed++
		}
	}
	slices.SortFunc(placement.Pools, func(a, b v1beta1.PoolStatus) int { return strings.Compare(a.Name, b.Name) })
	return placement
}
