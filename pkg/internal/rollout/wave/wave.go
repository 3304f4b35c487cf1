// Package wave is the one gate that every reboot and runtime restart passes,
// whichever the install method. A method says what is under way and what it
// would like to start, and starts only what Admit allows.
package wave

import (
	"cmp"
	"slices"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

// Request asks to start one disruption.
type Request struct {
	// Subject is the node, or a name of the method's choice for a request that concerns whole pools.
	Subject string
	// Change names what is being rolled out. A node's failure halts the requests
	// for the same change. A request with no change is never halted.
	Change string
	// Unpaced is true if the request takes no place in the wave, because the MCO sets the pace.
	Unpaced bool
	// Fix is true if the node has failed. It goes first, so that a fix is proved where it is needed.
	Fix bool
}

// Demand is what a method has under way, and what it asks for.
type Demand struct {
	// Limit is how many nodes may change at once.
	Limit    int
	Requests []Request

	running int
	// failedOn holds, by change, the first node on which it failed.
	failedOn map[string]string
}

// Count notes a node's state, and the change that brought it there.
func (d *Demand) Count(node string, condition fleet.Condition, change string) {
	if condition.State.TakesPlaceInWave() {
		d.running++
	}
	if condition.HasFailed() && change != "" && d.failedOn[change] == "" {
		if d.failedOn == nil {
			d.failedOn = map[string]string{}
		}
		d.failedOn[change] = node
	}
}

// Ask adds a request.
func (d *Demand) Ask(request Request) { d.Requests = append(d.Requests, request) }

// Decision is the gate's answer to each request.
type Decision struct {
	// answers has nil for an admitted request.
	answers map[string]*fleet.Notice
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
	decision := Decision{make(map[string]*fleet.Notice, len(demand.Requests))}
	gate := gate{Fleet: f, Demand: demand}
	for _, request := range inTurn(f, demand.Requests) {
		why := gate.objection(request)
		decision.answers[request.Subject] = why
		if why == nil && !request.Unpaced {
			gate.running++
		}
	}
	return decision
}

// inTurn puts fixes first. A node that we could not write to goes last, or it
// would be given the same place in every pass and never use it.
func inTurn(f *fleet.Fleet, requests []Request) []Request {
	rank := func(request Request) int {
		if _, refused := f.FailedWrites[fleet.NodeKey(request.Subject)]; refused {
			return 2
		}
		if request.Fix {
			return 0
		}
		return 1
	}
	sorted := slices.Clone(requests)
	slices.SortStableFunc(sorted, func(a, b Request) int { return cmp.Compare(rank(a), rank(b)) })
	return sorted
}

// gate is the demand, together with what has been admitted so far.
type gate struct {
	*fleet.Fleet
	Demand
}

// rules are asked in this order, and the first that objects gives the node its message.
var rules = []func(*gate, Request) *fleet.Notice{(*gate).suspension, (*gate).halt, (*gate).budget}

func (g *gate) objection(request Request) *fleet.Notice {
	for _, rule := range rules {
		if why := rule(g, request); why != nil {
			return why
		}
	}
	return nil
}

var (
	suspended = fleet.Notice{Reason: v1beta1.ReasonWaiting, Message: "waiting until spec.suspend is unset"}
	waveFull  = fleet.Notice{Reason: v1beta1.ReasonWaiting, Message: "waiting for its wave"}
)

func (g *gate) suspension(Request) *fleet.Notice {
	if g.Suspended() {
		return &suspended
	}
	return nil
}

func (g *gate) halt(request Request) *fleet.Notice {
	if node := g.failedOn[request.Change]; node != "" {
		return &fleet.Notice{Reason: v1beta1.ReasonWaiting, Message: "held back, because " + node + " failed"}
	}
	return nil
}

func (g *gate) budget(request Request) *fleet.Notice {
	if !request.Unpaced && g.running >= g.Limit {
		return &waveFull
	}
	return nil
}
