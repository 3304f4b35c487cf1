package rollout

import (
	"slices"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
	"github.com/ccruntime/ccruntime/pkg/internal/snapshot"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

const (
	// rebootLimit is how long a node may be away before it counts as offline. Bare metal boots slowly.
	rebootLimit = 30 * time.Minute
	// renderGrace is how long the MCO may take to render a changed MachineConfig.
	renderGrace = 20 * time.Second
)

// settled is true while the MCO is doing nothing to the node.
func (mc *machine) settled() bool {
	return mc.currentConfig != "" && mc.currentConfig == mc.desiredConfig && mc.Annotations[snapshot.MCOState] == "Done"
}

// install takes a selected node one step towards the wanted record.
func (m *machineConfigs) install(mc *machine) {
	if !m.contains(mc.currentConfig, &m.wanted) {
		mc.state.Disruption = Reboot
	}
	rerun := m.refresh(mc)
	role := m.roleFor(mc, m.applied.Roles)
	placed := m.steer(mc, role)
	has := m.contains(mc.currentConfig, &m.applied)
	// A node is verified for what it has, even while a later change is held back.
	if has && mc.settled() && mc.online {
		m.assign(mc.node, m.verify)
	}
	verified := has && mc.report != nil && mc.report.OK && mc.report.Revision == m.applied.content.Revision
	failure := m.failure(mc.node)

	switch {
	case m.wanted.digest != m.applied.digest || role != m.roleFor(mc, m.wanted.Roles):
		m.awaitPreflight(mc)
	case !placed:
	case failure != nil && mc.task == m.verify.id:
		mc.tell(Failed, *failure)
		if rerun {
			m.discard(mc.pod)
		}
	case verified && m.contains(mc.desiredConfig, &m.applied):
		m.markInstalled(mc.node)
	case has && mc.settled() && mc.online:
		mc.set(InProgress, v1beta1.ReasonVerifying, "asking the runtime for its handlers")
	default:
		m.awaitMCO(mc, m.contains(mc.pool.target(), &m.applied))
	}
}

// refresh keeps a node's report and labels true to the config that it runs, or is about to.
func (m *machineConfigs) refresh(mc *machine) (rerun bool) {
	if !mc.owned {
		return false
	}
	current, known := m.cluster.Rendered[mc.currentConfig]
	outdated := known && (!m.carries(mc.currentConfig) || (mc.task == m.verify.id && !m.contains(mc.currentConfig, &m.applied)))
	if outdated || nodepod.ActionOf(mc.task) == result.Remove {
		// The pod's answer is about another config. Without the label, a new pod is made in time.
		m.dropReport(mc.node)
		mc.dropLabels(v1beta1.LabelTask)
		mc.task = ""
		return false
	}
	rerun = m.absorb(mc.node)
	offer := mc.report != nil
	if offer && known {
		desired, desiredKnown := m.cluster.Rendered[mc.desiredConfig]
		offer = current.Revision == mc.report.Revision && (!desiredKnown || desired.Revision == mc.report.Revision)
	}
	m.publish(mc.node, offer)
	return rerun
}

// steer moves a selected node into or out of our pool, once that costs it at
// most the one reboot. It returns false, with the state set, until then.
func (m *machineConfigs) steer(mc *machine, role string) bool {
	if mc.member && !mc.home.isWorker() {
		// In two custom pools the node would be managed by neither.
		mc.dropLabels(m.ownLabel)
		return true
	}
	if role == "" || mc.member == (role == m.ownRole) {
		return true
	}
	destination := mc.home
	if !mc.member {
		destination, mc.holds = m.pools.own, m.isCarrier(mc)
		already := m.contains(mc.currentConfig, &m.applied) || m.contains(mc.desiredConfig, &m.applied)
		if !already && !mc.holds && (m.wanted.digest != m.applied.digest || !m.check(mc) || !mc.online) {
			m.awaitPreflight(mc)
			return false
		}
		// Its preflight pod must stay until the node has joined.
		m.needsPreflight = m.needsPreflight || (!already && !m.cr.Spec.Rollout.SkipPreflight && !m.contains(destination.target(), &m.applied))
	}
	if !m.contains(destination.target(), &m.applied) {
		m.awaitRender(mc, destination)
		return false
	}
	if mc.member {
		mc.dropLabels(m.ownLabel)
	} else {
		mc.setLabel(m.ownLabel, "")
		mc.setLabel(v1beta1.LabelOwner, m.owner)
	}
	mc.pool = destination
	return true
}

// leave takes our config, files and labels off a node that is not, or no
// longer, to have them. It returns true if the node's pool prevents that.
func (m *machineConfigs) leave(mc *machine) (retained bool) {
	if mc.member && !mc.home.isWorker() {
		mc.dropLabels(m.ownLabel)
	}
	exposed := m.isCarrier(mc) || m.takesStale(mc.pool)
	foreign := !mc.owned && mc.Labels[v1beta1.LabelOwner] != ""
	if foreign || (!mc.owned && !mc.member && !exposed) {
		if mc.blocked != nil {
			mc.tell(Blocked, *mc.blocked)
		}
		return false
	}
	if mc.abandoned {
		mc.dropLabels(m.ownLabel)
		m.release(mc.node)
		return false
	}
	mc.setLabel(v1beta1.LabelOwner, m.owner)
	if mc.blocked != nil && (len(mc.rivals) > 0 || mc.home == nil || mc.home.takesAny(m.wanted.Roles)) && !mc.member {
		m.publish(mc.node, false)
		mc.tell(Blocked, *mc.blocked)
		return false
	}
	if mc.home.takesAny(m.wanted.Roles) && !mc.member {
		m.publish(mc.node, false)
		return true
	}
	m.cleanUp(mc, exposed)
	return false
}

// cleanUp follows the order of removal: unlabel, wait for the pods, take the config away, remove the files.
func (m *machineConfigs) cleanUp(mc *machine, exposed bool) {
	if m.isCarrier(mc) {
		mc.state.Disruption = Reboot
	}
	if nodepod.ActionOf(mc.task) == result.Remove {
		m.absorb(mc.node)
	}
	// A node that lost the label to someone's edit must be marked again before its config goes.
	if free := m.withdraw(mc.node); !free || !mc.owned {
		mc.holds = true
		if free {
			mc.set(Removing, v1beta1.ReasonRemoving, "closing it to new pods")
		}
		return
	}
	_, known := m.cluster.Rendered[mc.currentConfig]
	pending := m.carries(mc.pool.target())
	switch {
	case mc.member:
		mc.dropLabels(m.ownLabel)
		mc.set(Removing, v1beta1.ReasonRemoving, "leaving pool %s", m.ownRole)
	case mc.pool.takesAny(m.applied.Roles):
		mc.set(Removing, v1beta1.ReasonWaiting, "waiting until the change is safe for the other nodes")
	case exposed || pending || (mc.report != nil && (!known || !mc.settled())):
		if nodepod.ActionOf(mc.task) == result.Remove {
			mc.dropLabels(v1beta1.LabelTask)
		}
		m.awaitMCO(mc, !pending && !m.takesStale(mc.pool))
	case mc.cleaned(), !mc.online && mc.report == nil && mc.settled():
		m.release(mc.node)
	case !mc.online:
		m.awaitMCO(mc, true)
	case mc.task == m.remove.id && m.failure(mc.node) != nil:
		mc.tell(Failed, *m.failure(mc.node))
	default:
		m.start(mc.node, m.remove)
	}
}

func (m *machineConfigs) takesStale(p *pool) bool {
	return slices.ContainsFunc(m.stale, func(config *mcfgv1.MachineConfig) bool { return p.takes(config.Labels[names.RoleLabel]) })
}

// awaitMCO says what the MCO is doing with a node, or what keeps it from doing it.
// rendered is true if the pool's target is already what the node should get.
func (m *machineConfigs) awaitMCO(mc *machine, rendered bool) {
	state := mc.Annotations[snapshot.MCOState]
	updating := mc.currentConfig != mc.desiredConfig || state == "Working"
	stuck, poolDegraded := mc.pool.trouble(mcfgv1.MachineConfigPoolNodeDegraded)
	switch {
	case state == "Degraded" || state == "Unreconcilable":
		mc.set(Failed, v1beta1.ReasonNodeDegraded, "the MCO reports it %s in pool %s: %s; once that is mended the rollout goes on by itself",
			state, m.poolName(mc.pool), mc.Annotations[snapshot.MCOReason])
	case !mc.online && (state != "Working" || m.awayFor(mc.node, rebootLimit)):
		mc.setOffline(Offline, "")
	case mc.pool == nil && !mc.member:
		mc.set(Blocked, v1beta1.ReasonPlacementBlocked, "is in no MachineConfigPool, or in two custom ones, so the MCO will not change it; put it in one")
	case !rendered:
		m.awaitRender(mc, mc.pool)
	case poolDegraded:
		mc.set(Blocked, v1beta1.ReasonPoolDegraded, "pool %s is degraded: %s; see `oc describe machineconfigpool %[1]s`", mc.pool.Name, stuck)
	case updating:
		mc.set(mc.busy(), v1beta1.ReasonRebooting, "the MCO is draining and rebooting it")
	case mc.pool == m.pools.own && m.awaitsWorkerConfig():
		mc.set(mc.busy(), v1beta1.ReasonRendering, "pool %s waits until the worker pool's MachineConfig has gone", m.ownRole)
	case mc.pool == m.pools.own && m.workersPaused():
		m.setPaused(mc, names.Worker)
	case mc.pool != nil && mc.pool.Spec.Paused && mc.pool.Annotations[v1beta1.AnnotationPaused] == "":
		m.setPaused(mc, mc.pool.Name)
	default:
		mc.set(mc.busy(), v1beta1.ReasonRebooting, "queued for a reboot in pool %s", m.poolName(mc.pool))
	}
}

func (m *machineConfigs) setPaused(mc *machine, pool string) {
	mc.set(Blocked, v1beta1.ReasonPoolPaused,
		"pool %s is paused; when its nodes may reboot, run `oc patch machineconfigpool %[1]s --type merge -p '{\"spec\":{\"paused\":false}}'`", pool)
}

func (m *machineConfigs) awaitRender(mc *machine, in *pool) {
	target := m.cluster.Rendered[in.target()]
	if message, degraded := in.trouble(mcfgv1.MachineConfigPoolRenderDegraded); degraded {
		mc.set(Blocked, v1beta1.ReasonPoolDegraded, "the MCO cannot render pool %s: %s; mend or delete the MachineConfig at fault", in.Name, message)
	} else if overridden := m.overridden(mc, target); len(overridden) > 0 {
		mc.set(Blocked, v1beta1.ReasonConfigOverridden, "another MachineConfig of pool %s replaces our %s; take that out of it", in.Name, phrase.Some(overridden))
	} else {
		mc.set(mc.busy(), v1beta1.ReasonRendering, "waiting for the MCO to render pool %s", m.poolName(in))
	}
}

// overridden names our files and units that a render of our present MachineConfig has otherwise.
func (m *machineConfigs) overridden(mc *machine, target snapshot.Content) []string {
	outdated := target.Revision != m.applied.content.Revision && (target.Revision == "" || slices.Contains(m.applied.History, target.Revision))
	if mc.state.Leaving || outdated {
		return nil
	}
	// An accepted update or a repair keeps the revision, so an older render looks the same for a while.
	if !m.elapsed(m.configWrittenAt(mc).Add(renderGrace)) {
		return nil
	}
	return target.Lacks(m.applied.content)
}

// configWrittenAt is when the node's MachineConfig last changed, or is about to.
func (m *machineConfigs) configWrittenAt(mc *machine) time.Time {
	config := find(m.cluster.MachineConfigs, names.MachineConfig(m.roleFor(mc, m.applied.Roles)))
	if config == nil || len(m.configWrites) > 0 {
		return m.cluster.Now
	}
	written := config.CreationTimestamp.Time
	for _, entry := range config.ManagedFields {
		if entry.Time != nil && entry.Time.After(written) {
			written = entry.Time.Time
		}
	}
	return written
}

// poolName allows for our pool not existing yet.
func (m *machineConfigs) poolName(p *pool) string {
	if p == nil {
		return m.ownRole
	}
	return p.Name
}
