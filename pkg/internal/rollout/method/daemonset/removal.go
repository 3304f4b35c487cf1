package daemonset

import (
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/task"
)

// classifyLeaving follows the order of a removal: wait out the delay, take the labels off, wait for the pods, and run the installer.
func (c classifier) classifyLeaving(m *fleet.Member) node {
	run := task.Stored(c.Fleet, m)
	neverTouched := run.Report == nil && run.Outcome.InstallerMissing
	if m.Abandoned || neverTouched || run.HasCleaned() {
		return node{member: m, marks: task.Marks{Claim: task.Release}}
	}
	if run.Removes() {
		run = task.Latest(c.Fleet, m)
	}
	n := newNode(m, run)
	n.status.Leaving, n.status.Disruption = true, fleet.Restart
	n.losesHandlers, n.marks.Unselected = true, true
	if run.Task == c.remove.ID {
		n = follow(c.Fleet, n, run, task.Removing)
		if n.status.State == fleet.Blocked {
			n.status.Disruption = fleet.NoDisruption
		}
		return n
	}
	users := c.PodsInTheWay(m.Node, run.Handlers(c.Fleet))
	delay := c.RemovalDelay(m)
	if run.Removes() || (delay == nil && !m.OffersAny()) {
		return moveOn(n, run, c.remove, users)
	}

	// Nothing has been taken away yet.
	n.status.Classes, n.marks.Features, n.status.InTheWay = m.Offered(), true, users.IfBlocked()
	if delay != nil {
		n.status.Condition = *delay
	} else {
		n.status.Condition, n.action = fleet.Closing, closeToPods
	}
	if m.Online {
		n = holdingItsPlace(n, run)
	}
	return n
}
