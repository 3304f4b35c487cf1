// Package rollout decides what to do next for a CcRuntime. It is pure: a plan
// follows from the CcRuntime and the observed cluster alone.
//
// The caller observes the cluster. The package revision chooses what the nodes should have, and the package
// trial has them try it. An install method classifies each node. The package wave admits some of the
// disruptions that the method asks for. The method then says which writes carry that out.
package rollout

import (
	"time"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
)

// Plan is the next move, and the state of things once it is made. Its Steps
// include the guards. Any of its steps and patches may be lost, refused or
// repeated, and the others are still safe to make.
type Plan struct {
	fleet.Proposal
	// Resolved is the spec, but with the node spec and the classes of the revision that the nodes should have.
	Resolved resolve.Resolved
	Method   v1beta1.InstallMethod
	Decided  Decided
	// CanaryNode is the node that tries a revision that no node has proved, if any.
	CanaryNode string
	// NextWindow is when the next maintenance window opens. It is zero unless the windows are closed.
	NextWindow time.Time

	// PoolPause is nil unless we keep our pool paused.
	PoolPause *fleet.Notice

	// AwaitsApproval is true in a preview of an update that would stop for the admin.
	AwaitsApproval bool
	// IsScaledToZero is true if no node is selected, and that is no mistake.
	IsScaledToZero bool
	// Template is nil unless the CcRuntime seems to be for an autoscaled group.
	Template *NodeTemplate

	// Frozen is true if the nodes were not looked at, so that nothing is known of them.
	Frozen bool
	// Suspended is true while nothing is changed or repaired.
	Suspended bool
	// Finished is true if the only step lets the CcRuntime go.
	Finished bool
	// FailedWrites are those of the cluster's that still stand in the plan's way.
	FailedWrites map[fleet.ObjectKey]fleet.FailedWrite
	// Recheck is when the plan would change with time alone; zero for never.
	Recheck time.Duration

	// updateID accepts the update of the nodes, if one is offered.
	updateID string
}
