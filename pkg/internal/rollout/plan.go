// Package rollout decides what to do next for a CcRuntime. It is pure: a plan
// follows from the CcRuntime and a snapshot alone, and any of its steps may be
// lost or repeated.
package rollout

import (
	"fmt"
	"reflect"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
)

// Plan is the next move, and the state of things once it is made.
type Plan struct {
	// Steps are applied in order; a failed one stops the rest. Adjacent node
	// patches do not depend on each other.
	Steps []Step
	// Problem stops the whole CcRuntime, and needs a person.
	Problem *Notice
	// Waiting is work under way that belongs to no one node.
	Waiting *Notice
	// Update is set while a newer operator would write another MachineConfig.
	Update *Notice
	// Frozen is true if a Problem came up before the nodes were looked at, so
	// that the fields below are unknown.
	Frozen   bool
	Warnings []string
	// Suspended is true while nothing is changed or repaired.
	Suspended bool

	Resolved resolve.Resolved
	Method   v1beta1.InstallMethod
	// Nodes are the selected ones and those under removal, sorted by name.
	Nodes      []Node
	Placement  *v1beta1.Placement
	PayloadPin *v1beta1.ImagePin
	// Outlook is what becomes of MachineConfigs, pools and RuntimeClasses by the
	// end of the rollout, if nothing fails.
	Outlook []Step

	// NeedsClassPods asks for the snapshot's ClassPods, for as long as it is set.
	NeedsClassPods bool
	// Recheck is when the plan would change with time alone; zero for never.
	Recheck time.Duration
	// Finished is true if the last step lets the CcRuntime go.
	Finished bool
}

// Notice is a reason, with a message that gives the cause and the next step.
type Notice struct{ Reason, Message string }

func notice(reason, format string, args ...any) *Notice {
	return &Notice{reason, fmt.Sprintf(format, args...)}
}

// Object is a Kubernetes object.
type Object interface {
	metav1.Object
	runtime.Object
}

// Step creates an object (no Before), deletes it (no After) or patches it.
type Step struct{ Before, After Object }

// Object is the object that the step is about.
func (s Step) Object() Object {
	if s.After != nil {
		return s.After
	}
	return s.Before
}

// Verb is "create", "update" or "delete".
func (s Step) Verb() string {
	switch {
	case s.Before == nil:
		return "create"
	case s.After == nil:
		return "delete"
	default:
		return "update"
	}
}

// Kind is the object's kind. Typed objects do not carry it.
func (s Step) Kind() string { return reflect.TypeOf(s.Object()).Elem().Name() }

func (s Step) String() string { return s.Verb() + " " + s.Kind() + " " + s.Object().GetName() }

// Phase sums up a node's state.
type Phase string

// The phases. Failed means that something went wrong on the node; Blocked, that nothing was tried.
const (
	Installed  Phase = "Installed"
	InProgress Phase = "InProgress"
	Failed     Phase = "Failed"
	Blocked    Phase = "Blocked"
	Offline    Phase = "Offline"
	Removing   Phase = "Removing"
)

// Phases lists every phase.
var Phases = []Phase{Installed, InProgress, Failed, Blocked, Offline, Removing}

// Disruption is what a node has yet to go through.
type Disruption string

// The disruptions.
const (
	NoDisruption Disruption = ""
	Reboot       Disruption = "reboot"
	// Restart is of the container runtime, and happens only if its configuration changes.
	Restart Disruption = "restart"
)

// Node is the state of one node.
type Node struct {
	Name  string
	Phase Phase
	// Notice is empty for an installed node. Its message does not name the node,
	// so that nodes with one problem can be told of together.
	Notice
	// Leaving is true if the runtime is being removed from the node.
	Leaving bool
	// Pool is where the node is or will be; empty for the DaemonSet method.
	Pool       string
	Disruption Disruption
	// Classes are those that the node is labelled for.
	Classes []string
	// Report is the installer's last result, if any.
	Report *result.Report
}
