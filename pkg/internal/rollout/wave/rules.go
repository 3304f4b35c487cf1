package wave

import (
	"slices"
	"time"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

// gate is the demand, together with what has been admitted so far.
type gate struct {
	*fleet.Fleet
	Demand
	window windowState
	// notices holds each reason to wait once, however many nodes share it.
	notices map[string]*fleet.Notice
}

func newGate(f *fleet.Fleet, demand Demand) *gate {
	g := &gate{Fleet: f, Demand: demand, window: windowState{open: true}, notices: map[string]*fleet.Notice{}}
	g.Running, g.Trying = slices.Clone(demand.Running), slices.Clone(demand.Trying)
	if !f.Deleting {
		g.window = windowStateAt(f.Resolved.Windows, f.Now)
	}
	return g
}

// rules are asked in this order, and the first that objects gives the node its message.
var rules = []func(*gate, Request) *fleet.Notice{(*gate).suspension, (*gate).halt, (*gate).maintenanceWindow, (*gate).oneNodeFirst, (*gate).budget}

func (g *gate) objection(request Request) *fleet.Notice {
	for _, rule := range rules {
		if why := rule(g, request); why != nil {
			return why
		}
	}
	return nil
}

func (g *gate) admit(request Request) {
	if !request.Unpaced && !request.IsNew && !request.HasPlace {
		g.Running = append(g.Running, request.Subject)
	}
	if request.Untested {
		g.Trying = append(g.Trying, request.Subject)
	}
}

// notice words a rule's objection the first time that it is made.
func (g *gate) notice(rule, reason string, message func() string) *fleet.Notice {
	if g.notices[rule] == nil {
		g.notices[rule] = &fleet.Notice{Reason: reason, Message: message()}
	}
	return g.notices[rule]
}

func (g *gate) suspension(Request) *fleet.Notice {
	if !g.Suspended() {
		return nil
	}
	return g.notice("suspension", v1beta1.ReasonWaiting, func() string { return "waiting until spec.suspend is unset" })
}

func (g *gate) halt(request Request) *fleet.Notice {
	node := g.failedOn[request.Change]
	if node == "" {
		return nil
	}
	return g.notice(request.Change, v1beta1.ReasonWaiting, func() string { return "held back, because " + node + " failed" })
}

func (g *gate) maintenanceWindow(request Request) *fleet.Notice {
	if g.window.open || request.StopsHarm || request.IsNew {
		return nil
	}
	return g.notice("window", v1beta1.ReasonWaitingForWindow, func() string {
		return "waiting for the maintenance window that opens at " + g.window.until.Format(time.RFC3339)
	})
}

func (g *gate) oneNodeFirst(request Request) *fleet.Notice {
	if !request.Untested || len(g.Trying) == 0 {
		return nil
	}
	return g.notice("one node first", v1beta1.ReasonWaiting, func() string { return "waiting for " + phrase.Some(g.Trying) + " to test the new revision" })
}

func (g *gate) budget(request Request) *fleet.Notice {
	hasRoom := len(g.Running) < g.Limit
	keepsItsPlace := request.HasPlace && len(g.Running) == g.Limit
	if request.Unpaced || request.IsNew || hasRoom || keepsItsPlace {
		return nil
	}
	return g.notice("budget", v1beta1.ReasonWaiting, func() string { return "waiting for its turn, after " + phrase.Some(g.Running) })
}

// canaryNode is the node that tries an untested change or, while none may start, the one that is first in line.
func (g *gate) canaryNode(requests []Request) string {
	if len(g.Trying) > 0 {
		return g.Trying[0]
	}
	for _, request := range inTurn(g.Fleet, requests) {
		if request.Untested {
			return request.Subject
		}
	}
	return ""
}
