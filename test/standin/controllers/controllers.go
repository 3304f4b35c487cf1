// Package controllers stands in for the controllers that put pods on nodes and
// take them off: the DaemonSet controller, the garbage collector for pods, the
// node lifecycle controller and the quota controller.
package controllers

import (
	"errors"

	"github.com/ccruntime/ccruntime/test/standin/sim"
)

// PodRefused is broken by a DaemonSet whose pods its own namespace forbids.
const PodRefused sim.Rule = "a node pod is refused by its namespace"

const queueWorkers = 8

// Start runs the controllers until the world stops.
func Start(world *sim.World) error {
	return errors.Join(startDaemonSetController(world), startLifecycleController(world), startQuotaController(world))
}
