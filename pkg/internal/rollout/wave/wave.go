// Package wave is the one gate that every reboot and runtime restart passes,
// whichever the install method. A method says what is under way and what it
// would like to start, and starts only what Admit allows.
package wave

import (
	"cmp"
	"slices"
	"time"

	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

// Request asks to start one disruption.
type Request struct {
	// Subject is the node, or a name of the method's choice for a request that concerns whole pools.
	Subject string
	// Change names what is being rolled out. A node's failure halts the requests
	// for the same change. A request with no change is never halted.
	Change string
	Rank   Rank
	// Unpaced is true if the request takes no place in the wave, as when the MCO sets the pace.
	Unpaced bool
	// HasPlace is true if the node is among those running, and would only change what it runs.
	HasPlace bool
	// Untested is true if no node has proved the change, which then goes to one node at a time.
	Untested bool
	// IsNew is true of a node that serves nothing yet. It waits for no window, and takes no place in the wave.
	IsNew bool
	// StopsHarm is true if the request keeps more nodes from rebooting, and so waits for no window.
	StopsHarm bool
}

// Rank orders the requests that compete for places in the wave.
type Rank int

// The ranks, first to last.
const (
	// First is for a node that has failed, so that a fix is proved where it is needed, and for one that is half way in.
	First Rank = iota - 2
	// Early and Late put an untested change on the nodes that have the most to tell of it first.
	Early
	Normal
	Late
	// Last is for a check that must not hold up a rollout.
	Last
	// refused is for a node that we could not write to. Any earlier, it would be given the same place in every pass and never use it.
	refused
)

// Demand is what a method has under way, and what it asks for.
type Demand struct {
	// Limit is how many nodes may change at once.
	Limit    int
	Requests []Request
	// Running names the nodes that have a place in the wave.
	Running []string
	// Trying names the nodes that have an untested change, and have yet to show whether it works.
	Trying []string

	// failedOn holds, by change, the first node on which it failed.
	failedOn map[string]string
}

// Count notes a node's state, and the change that brought it there.
func (d *Demand) Count(node string, isNew bool, condition fleet.Condition, change string) {
	if condition.State.TakesPlaceInWave() && !isNew {
		d.Running = append(d.Running, node)
	}
	if condition.HasFailed() {
		d.Halt(change, node)
	}
}

// Halt notes that a change has failed on a node.
func (d *Demand) Halt(change, node string) {
	if d.failedOn == nil {
		d.failedOn = map[string]string{}
	}
	if change != "" && d.failedOn[change] == "" {
		d.failedOn[change] = node
	}
}

// Ask adds a request.
func (d *Demand) Ask(request Request) { d.Requests = append(d.Requests, request) }

// Decision is the gate's answer to each request.
type Decision struct {
	// answers has nil for an admitted request.
	answers map[string]*fleet.Notice
	// NextWindow is when the next maintenance window opens. It is zero unless the windows are closed.
	NextWindow time.Time
	// Until is when a window opens or closes; zero for never.
	Until time.Time
	// CanaryNode is the node that tries an untested change, if any.
	CanaryNode string
}

// Admits reports whether a subject asked, and may start.
func (d Decision) Admits(subject string) bool {
	why, asked := d.answers[subject]
	return asked && why == nil
}

// Holds says why a subject must wait. It returns nil if it need not, or did not ask.
func (d Decision) Holds(subject string) *fleet.Notice { return d.answers[subject] }

// Admit decides which requests may start now.
func Admit(f *fleet.Fleet, demand Demand) Decision {
	g := newGate(f, demand)
	decision := Decision{answers: make(map[string]*fleet.Notice, len(demand.Requests)), Until: g.window.until}
	for _, request := range inTurn(f, demand.Requests) {
		why := g.objection(request)
		decision.answers[request.Subject] = why
		if why == nil {
			g.admit(request)
		}
	}
	if !g.window.open {
		decision.NextWindow = g.window.until
	}
	decision.CanaryNode = g.canaryNode(demand.Requests)
	return decision
}

func inTurn(f *fleet.Fleet, requests []Request) []Request {
	sorted := slices.Clone(requests)
	for i := range sorted {
		if _, failed := f.FailedWrites[fleet.NodeKey(sorted[i].Subject)]; failed {
			sorted[i].Rank = refused
		}
	}
	slices.SortStableFunc(sorted, func(a, b Request) int { return cmp.Compare(a.Rank, b.Rank) })
	return sorted
}
