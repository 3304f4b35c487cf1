// Package memory is a cluster that lives in one value: it has no API server, no
// goroutines and no real clock. It holds real API objects, and changes only when
// a test writes to it or plays one of its moves, so equal steps give equal results.
//
// The rules for DaemonSets, hosts and pools are those of the kubelet and mco stand-ins.
package memory

import (
	"fmt"
	"iter"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/test/standin/kubelet"
	"github.com/ccruntime/ccruntime/test/standin/sim"
)

// Cluster is the API objects, the nodes' hosts and the clock.
type Cluster struct {
	// Registry serves the images of pods and boots. Each use of an image needs it.
	Registry *kubelet.Registry
	// NeedKubeletLogin lists the images that only a kubelet has credentials for.
	NeedKubeletLogin []string
	// RefusingBrokers lists the URLs at which a guest gets no resource.
	RefusingBrokers []string
	// Policy, if set, sees each request to write, and refuses it by returning an error.
	Policy func(Write) error
	// PredatesAdmissionPolicies is true of a cluster before Kubernetes 1.30.
	PredatesAdmissionPolicies bool
	// Writes lists the requests that changed something. What moves change is not listed.
	Writes []Write
	// Disruptions lists the reboots and runtime restarts, in order.
	Disruptions []Disruption
	// Violations lists the harm that hosts and the MCO have seen.
	Violations []sim.Violation

	now time.Time
	// serial is the last number used for a resource version, a UID or a boot ID.
	serial int
	// objects holds each kind's objects, sorted by name. A stored object is replaced, never changed.
	objects map[string][]client.Object
	hosts   map[string]*Host
	memo    memo
}

// New returns a plain Kubernetes cluster with no nodes.
func New() *Cluster {
	return &Cluster{
		Registry: kubelet.NewRegistry(), now: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC),
		objects: map[string][]client.Object{}, hosts: map[string]*Host{}, memo: newMemo(),
	}
}

// Now is the cluster's time.
func (c *Cluster) Now() time.Time { return c.now }

// Wait moves the clock on. Nothing else happens until a move is played.
func (c *Cluster) Wait(d time.Duration) { c.now = c.now.Add(d) }

func (c *Cluster) timestamp() metav1.Time { return metav1.NewTime(c.now) }

// Move is one small thing that a controller, a kubelet or a host is ready to do.
// It is valid only until the cluster changes.
type Move struct {
	Name string
	do   func()
}

// Moves yields the moves that are possible now, in a fixed order that puts slow
// work last. There are none once the cluster is at rest.
func (c *Cluster) Moves() iter.Seq[Move] {
	return func(yield func(Move) bool) {
		for _, source := range []func() []Move{
			c.garbageMoves, c.sandboxedMoves, c.machineMoves, c.daemonSetMoves, c.podStopMoves, c.handlerListMoves, c.podStartMoves,
			c.renderMoves, c.roundMoves, c.updateMoves, c.podFinishMoves, c.bootMoves, c.policyMoves,
		} {
			for _, move := range source() {
				if !yield(move) {
					return
				}
			}
		}
	}
}

// NextMove returns the first possible move, or false if the cluster is at rest.
func (c *Cluster) NextMove() (Move, bool) {
	for move := range c.Moves() {
		return move, true
	}
	return Move{}, false
}

// Play makes a move, which takes one second.
func (c *Cluster) Play(move Move) {
	c.Wait(time.Second)
	move.do()
}

// DisruptionKind says how a node was disrupted.
type DisruptionKind string

// A Reboot is one that the MCO began. A Restart is of the container runtime alone.
const (
	Reboot  DisruptionKind = "reboot"
	Restart DisruptionKind = "restart"
)

// Disruption is one reboot or runtime restart.
type Disruption struct {
	Kind DisruptionKind
	Node string
}

// Count says how often each node was disrupted in one way. It leaves out nodes that never were.
func (c *Cluster) Count(kind DisruptionKind) map[string]int {
	counts := map[string]int{}
	for _, disruption := range c.Disruptions {
		if disruption.Kind == kind {
			counts[disruption.Node]++
		}
	}
	return counts
}

func (c *Cluster) violate(rule sim.Rule, format string, args ...any) {
	if violation := (sim.Violation{Rule: rule, Detail: fmt.Sprintf(format, args...)}); !slices.Contains(c.Violations, violation) {
		c.Violations = append(c.Violations, violation)
	}
}

func (c *Cluster) check(err error) {
	if err != nil {
		c.violate(sim.StandInFailed, "%v", err)
	}
}
