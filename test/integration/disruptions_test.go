package integration

import (
	"slices"

	"github.com/ccruntime/ccruntime/test/standin/kubelet"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

// disruptions counts what has interrupted the pods of one machine.
type disruptions struct {
	// reboots includes those that the test itself causes.
	reboots int
	// restarts are the installer's restarts of the container runtime.
	restarts int
}

func disruptionsOf(machine *kubelet.Machine) disruptions {
	count := disruptions{reboots: machine.Count(nodehost.Boot)}
	// The other kind of host has no service manager, so the installer cannot restart its runtime.
	if model, isModel := machine.Host.(*nodehost.Model); isModel {
		count.restarts = model.Restarts()
	}
	return count
}

// takeDisruptions returns the reboots and restarts since the last call. Each
// list names a node once for each time. Nodes that have since left are included.
func (s *scene) takeDisruptions() (reboots, restarts []string) {
	for machine, before := range s.counted {
		now := disruptionsOf(machine)
		reboots = append(reboots, slices.Repeat([]string{machine.Name}, now.reboots-before.reboots)...)
		restarts = append(restarts, slices.Repeat([]string{machine.Name}, now.restarts-before.restarts)...)
		s.counted[machine] = now
	}
	return reboots, restarts
}

// expectExactly checks the reboots and the restarts since the last check.
func (s *scene) expectExactly(wantReboots, wantRestarts []string) {
	s.Helper()
	s.awaitMCO()
	reboots, restarts := s.takeDisruptions()
	s.expectSet("reboots", reboots, wantReboots...)
	s.expectSet("runtime restarts", restarts, wantRestarts...)
}

// expectReboots wants one reboot for each time that a node is named, and no runtime restart.
func (s *scene) expectReboots(nodes ...string) {
	s.Helper()
	s.expectExactly(nodes, nil)
}

// expectDisrupted wants the cluster's usual disruption, once for each time that
// a node is named: a reboot on OpenShift, and a runtime restart elsewhere.
func (s *scene) expectDisrupted(nodes ...string) {
	s.Helper()
	if s.MCO != nil {
		s.expectExactly(nodes, nil)
	} else {
		s.expectExactly(nil, nodes)
	}
}

// expectNoDisruption gives the manager time to cause a reboot or a restart, and wants neither.
func (s *scene) expectNoDisruption() {
	s.Helper()
	s.rest()
	s.expectExactly(nil, nil)
}
