package rollout

import (
	"cmp"
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/machineconfig"
)

// keepObjects writes the applied record, then its MachineConfigs, then our pool,
// and deletes what is no longer applied as soon as no node depends on it.
func (m *machineConfigs) keepObjects() {
	hasPool := m.pools.own != nil && m.owns(m.pools.own)
	needsPool := slices.Contains(m.applied.Roles, m.ownRole)
	if len(m.applied.Roles) == 0 && len(m.stale) == 0 && !hasPool && !m.anyTrace() {
		if stored := m.configMap(recordName(m.owner)); stored != nil {
			m.discard(stored)
		}
		return
	}
	if m.applied.digest != "" {
		m.keepRecord(m.applied)
	}
	m.writes = append(m.writes, m.configWrites...)
	inUse := m.poolInUse()
	switch {
	case m.pools.own == nil && needsPool:
		m.writes = append(m.writes, m.poolSteps()...)
	case m.pools.own != nil && (needsPool || (hasPool && inUse)):
		// Before any MachineConfig changes, because the pool may have to be paused for that.
		m.guards = m.poolSteps()
	}

	for _, config := range m.stale {
		role := config.Labels[names.RoleLabel]
		held := slices.ContainsFunc(m.machines, func(mc *machine) bool { return mc.holds && (mc.pool.takes(role) || mc.home.takes(role)) })
		if !held && (role != m.ownRole || !inUse) {
			m.discard(config)
		}
	}
	if hasPool && !needsPool && !inUse {
		m.discard(m.pools.own.MachineConfigPool)
	}
	if m.deleting {
		m.plan.Waiting = notice(v1beta1.ReasonRemoving, "waiting for the MCO to render the pools without our MachineConfig")
		for _, shared := range m.pools.list {
			if message, degraded := shared.trouble(mcfgv1.MachineConfigPoolRenderDegraded); degraded && m.carries(shared.target()) {
				m.plan.Problem = notice(v1beta1.ReasonPoolDegraded, "the MCO cannot render pool %s: %s; mend or delete the MachineConfig at fault", shared.Name, message)
			}
		}
	}
}

// anyTrace reports whether a node or a pool may still have our config.
func (m *machineConfigs) anyTrace() bool {
	return slices.ContainsFunc(m.machines, func(mc *machine) bool { return mc.owned || mc.member || mc.state.Leaving }) ||
		(!m.abandons("*") && slices.ContainsFunc(m.pools.list, func(shared *pool) bool { return m.carries(shared.target()) }))
}

// poolInUse reports whether deleting our pool, and with it its rendered
// MachineConfigs, could degrade a node. It also goes last of all.
func (m *machineConfigs) poolInUse() bool {
	own := m.pools.own
	return slices.ContainsFunc(m.machines, func(mc *machine) bool {
		if mc.member {
			return true
		}
		return !mc.abandoned && own != nil && (mc.state.Leaving || own.rendered(mc.currentConfig) || own.rendered(mc.desiredConfig))
	})
}

func (m *machineConfigs) configSteps(r record) []Step {
	var steps []Step
	for _, role := range r.Roles {
		want := &mcfgv1.MachineConfig{
			ObjectMeta: metav1.ObjectMeta{
				Name:        names.MachineConfig(role),
				Labels:      map[string]string{names.RoleLabel: role},
				Annotations: map[string]string{v1beta1.AnnotationInstallerImage: r.InstallerImage},
			},
			Spec: *r.Config.DeepCopy(),
		}
		steps = append(steps, converge(m.planner, find(m.cluster.MachineConfigs, want.Name), want, func(config *mcfgv1.MachineConfig) {
			if configDigest(config.Spec) != r.digest {
				config.Spec = want.Spec
			}
		})...)
	}
	return steps
}

// poolSteps keeps our pool in step with the worker pool. A pause that an admin set stays.
func (m *machineConfigs) poolSteps() []Step {
	want := machineconfig.Pool(m.ownRole, &metav1.LabelSelector{MatchLabels: map[string]string{m.ownLabel: ""}})
	want.Spec.MaxUnavailable = m.cr.Spec.Rollout.MaxUnavailable
	if workers := m.pools.byName[names.Worker]; workers != nil {
		want.Spec.MaxUnavailable = cmp.Or(want.Spec.MaxUnavailable, workers.Spec.MaxUnavailable)
	}
	pause := m.workersPaused() || m.awaitsWorkerConfig() || (m.cr.Spec.Suspend && !m.deleting)
	setPause := func(pool *mcfgv1.MachineConfigPool) {
		if pause && !pool.Spec.Paused {
			pool.Spec.Paused = true
			setAnnotation(pool, v1beta1.AnnotationPaused, "true")
		} else if !pause && pool.Annotations[v1beta1.AnnotationPaused] != "" {
			pool.Spec.Paused = false
			delete(pool.Annotations, v1beta1.AnnotationPaused)
		}
	}
	if m.pools.own == nil {
		setPause(want)
		return converge(m.planner, nil, want, nil)
	}
	return converge(m.planner, m.pools.own.MachineConfigPool, want, func(pool *mcfgv1.MachineConfigPool) {
		pool.Spec.NodeSelector, pool.Spec.MachineConfigSelector = want.Spec.NodeSelector, want.Spec.MachineConfigSelector
		pool.Spec.MaxUnavailable = want.Spec.MaxUnavailable
		setPause(pool)
	})
}

func (m *machineConfigs) workersPaused() bool {
	workers := m.pools.byName[names.Worker]
	return workers != nil && workers.Spec.Paused
}

// awaitsWorkerConfig is true while nodes move between the worker role and our
// pool. The pool then inherits both MachineConfigs, and rolling out that mix,
// with its kernel arguments twice, would cost a reboot.
func (m *machineConfigs) awaitsWorkerConfig() bool {
	name := names.MachineConfig(names.Worker)
	if config := find(m.cluster.MachineConfigs, name); config != nil {
		return m.owns(config)
	}
	return slices.Contains(m.applied.Roles, names.Worker) || m.pools.own.renderedFrom(name)
}

// outlook lists what becomes of the MachineConfigs and the pool.
func (m *machineConfigs) outlook() {
	steps := m.configSteps(m.wanted)
	for _, config := range m.ownedMachineConfigs() {
		if !slices.Contains(m.wanted.Roles, config.Labels[names.RoleLabel]) {
			steps = append(steps, Step{Before: config})
		}
	}
	if slices.Contains(m.wanted.Roles, m.ownRole) {
		steps = append(steps, m.poolSteps()...)
	} else if m.pools.own != nil && m.owns(m.pools.own) {
		steps = append(steps, Step{Before: m.pools.own.MachineConfigPool})
	}
	m.plan.Outlook = steps
}
