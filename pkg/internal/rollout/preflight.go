package rollout

import (
	"slices"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
)

// mayApply reports whether the wanted record can be written without rebooting
// a node that failed, or has yet to pass, its preflight.
func (m *machineConfigs) mayApply() bool {
	if len(m.wanted.Roles) == 0 {
		return m.applied.digest != ""
	}
	newContent := m.wanted.digest != m.applied.digest
	safe, affected, passed := true, false, false
	for _, mc := range m.machines {
		if mc.abandoned {
			continue
		}
		if !mc.wanted {
			// It would reboot once for the new content, and again to leave.
			if newContent && mc.member && slices.Contains(m.wanted.Roles, m.ownRole) {
				safe = false
			}
			continue
		}
		role := m.roleFor(mc, m.wanted.Roles)
		if !newContent && slices.Contains(m.applied.Roles, role) {
			continue
		}
		affected, passed = true, m.check(mc) || passed
		// The drain would evict pods that have no class to come back to.
		if newContent && mc.passed && !m.unused(mc.node, m.dropped(mc.node)) {
			mc.passed, mc.checked = false, &Node{Phase: mc.state.Phase, Notice: mc.state.Notice}
		}
		// A node that is yet to join our pool is let in on its own.
		joinsAlone := role == m.ownRole && !mc.member && !m.isCarrier(mc)
		safe = safe && (mc.passed || joinsAlone || !mc.online)
	}
	return safe && (passed || !affected)
}

// check reports whether a node has passed preflight for the wanted record. If
// not, mc.checked says why.
func (m *machineConfigs) check(mc *machine) bool {
	if m.cr.Spec.Rollout.SkipPreflight || m.contains(mc.currentConfig, &m.wanted) || m.contains(mc.desiredConfig, &m.wanted) {
		mc.passed = true
		return true
	}
	daemonSet := nodepod.DaemonSetName(m.owner, m.preflight.id)
	pod := m.pods.live(mc.Name, daemonSet)
	outcome := m.pods.read(pod, mc.node)
	trouble := m.podTrouble(daemonSet, pod, outcome)
	const advice = ". No node reboots for this; mend it, or leave the node out of spec.ccNodeSelector"
	switch {
	case outcome.Result != nil && outcome.Result.OK:
		mc.passed = true
	case !mc.online:
	case outcome.Result != nil:
		mc.checked = &Node{Phase: Failed, Notice: *notice(v1beta1.ReasonPreflightFailed, "%s: %s%s", outcome.Result.Reason, outcome.Result.Message, advice)}
	case trouble != nil:
		mc.checked = &Node{Phase: Failed, Notice: Notice{trouble.Reason, "preflight: " + trouble.Message + ". No node reboots for this"}}
	default:
		mc.checked = &Node{Phase: InProgress, Notice: Notice{v1beta1.ReasonPreflight, "checking the host and pulling the images"}}
	}
	return mc.passed
}

// awaitPreflight sets the state of a node that cannot yet be given the wanted record.
func (m *machineConfigs) awaitPreflight(mc *machine) {
	m.needsPreflight = true
	switch {
	case mc.checked != nil:
		mc.tell(mc.checked.Phase, mc.checked.Notice)
	case !mc.online:
		mc.setOffline(Offline, "")
	default:
		mc.set(InProgress, v1beta1.ReasonWaiting, "waiting until the change is safe for the other nodes")
	}
}
