package fleet

import (
	"fmt"
	"time"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
)

// State is the one state that a node is in. docs/architecture.md draws the moves between them.
type State int

// The states.
const (
	// Untouched is a node that is neither to have the runtime nor to lose it.
	Untouched State = iota
	// Waiting is a node whose turn has not come, or whose next step is someone else's.
	Waiting
	// Working is a node on which a change is under way.
	Working
	// Installed is a node that has what it should have.
	Installed
	// Refreshing is an installed node on which the installer runs again, as after an operator upgrade.
	Refreshing
	// Blocked is a node on which nothing was tried, and that needs a person.
	Blocked
	// Offline is a node that was not Ready when its turn came.
	Offline
	// Stranded is an offline node on which a change had begun.
	Stranded
	// Failed is a node on which a change went wrong.
	Failed
	// Recovering is a failed node on which a change is still under way.
	Recovering
)

// TakesPlaceInWave reports whether a node in this state counts against maxUnavailable.
func (s State) TakesPlaceInWave() bool {
	switch s {
	case Working, Refreshing, Stranded, Recovering:
		return true
	default:
		return false
	}
}

// IsInProgress reports whether a node in this state is on its way, and needs nobody.
func (s State) IsInProgress() bool { return s == Waiting || s == Working }

// Phase is a node's state as users see it.
type Phase string

// The phases.
const (
	PhaseInstalled  Phase = "Installed"
	PhaseInProgress Phase = "InProgress"
	PhaseFailed     Phase = "Failed"
	PhaseBlocked    Phase = "Blocked"
	PhaseOffline    Phase = "Offline"
	PhaseRemoving   Phase = "Removing"
)

// Phases lists every phase.
var Phases = []Phase{PhaseInstalled, PhaseInProgress, PhaseFailed, PhaseBlocked, PhaseOffline, PhaseRemoving}

// NeedsPerson reports whether a node in this phase may never move on by itself.
func (p Phase) NeedsPerson() bool { return p == PhaseFailed || p == PhaseBlocked || p == PhaseOffline }

// Disruption is what a node has yet to go through.
type Disruption string

// The disruptions.
const (
	NoDisruption Disruption = ""
	Reboot       Disruption = "reboot"
	// Restart is of the container runtime, and happens only if its configuration changes.
	Restart Disruption = "restart"
	// Switch is a change of revision that is expected to restart nothing.
	Switch Disruption = "switch"
)

// Notice is a reason, with a message that gives the cause and the next step.
type Notice struct{ Reason, Message string }

// Noticef formats a notice.
func Noticef(reason, format string, args ...any) *Notice {
	return &Notice{reason, fmt.Sprintf(format, args...)}
}

// NotReady is the notice of an offline node. The planner adds how to stop waiting for it.
var NotReady = Notice{v1beta1.ReasonNodeOffline, "not Ready"}

// Condition is a node's state, and why it is in it.
type Condition struct {
	State State
	// Notice is empty for an installed node. Its message does not name the node,
	// so that nodes with one problem can be listed together.
	Notice
	// Until is when the condition would change with time alone; zero for never.
	Until time.Time
}

// Because gives the state its reason.
func (s State) Because(reason, message string) Condition {
	return Condition{State: s, Notice: Notice{reason, message}}
}

// With gives the state its reason as a notice.
func (s State) With(notice Notice) Condition { return Condition{State: s, Notice: notice} }

// Lasting returns the condition with the time at which it ends.
func (c Condition) Lasting(until time.Time) Condition {
	c.Until = Earliest(c.Until, until)
	return c
}

// IfBlocked returns the notice of a condition, which may be nil, if it is one that needs a person.
func (c *Condition) IfBlocked() *Notice {
	if c == nil || c.State != Blocked {
		return nil
	}
	return &c.Notice
}

// IsInstalled reports whether the node has what it should have.
func (c Condition) IsInstalled() bool { return c.State == Installed || c.State == Refreshing }

// HasFailed reports whether a change went wrong on the node.
func (c Condition) HasFailed() bool { return c.State == Failed || c.State == Recovering }
