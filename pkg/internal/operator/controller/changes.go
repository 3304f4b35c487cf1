package controller

import (
	"context"
	"reflect"
	"sync"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

const (
	// debounce gathers a burst of events into one pass.
	debounce        = 200 * time.Millisecond
	debouncePerNode = 800 * time.Microsecond
	// urgentFactor shortens both while our pool must be paused before the MCO takes a second node.
	urgentFactor = 20
)

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// changes turns events into passes. CcRuntimes are few and bear on each other,
// so any change that the planner could see brings a pass for each.
type changes struct {
	mutex sync.Mutex
	// queue is nil until this manager leads.
	queue queue
	// runtimes holds those that have had a pass.
	runtimes map[string]*followed
	// nodes is how many the last pass saw.
	nodes int
}

type followed struct {
	// isUrgent is true while the MCO may start a node of the CcRuntime's pool at any moment.
	isUrgent bool
	// nextPass is zero until a change has asked for one.
	nextPass time.Time
}

// Start implements source.Source, which is how the controller hands over its queue.
func (c *changes) Start(_ context.Context, queue queue) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.queue = queue
	return nil
}

func (c *changes) String() string { return "changes to what the planner reads" }

// follow has later changes bring a pass for a CcRuntime. It comes before the pass reads anything.
func (c *changes) follow(name string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.runtimes[name] == nil {
		c.runtimes[name] = &followed{}
	}
	c.runtimes[name].nextPass = time.Time{}
}

func (c *changes) forget(name string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	delete(c.runtimes, name)
}

func (c *changes) notePass(name string, nodes int, isUrgent bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.runtimes[name].isUrgent, c.nodes = isUrgent, nodes
}

// promptly is for edits and for damage to our objects: a repair must come before the MCO's next render.
func (c *changes) promptly() { c.enqueue(0) }

// inBatches is for the steady noise of nodes and pods. A pass costs time for
// each node, so a larger fleet's events are gathered for longer.
func (c *changes) inBatches() { c.enqueue(debouncePerNode) }

func (c *changes) enqueue(perNode time.Duration) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.queue == nil {
		return
	}
	for name, runtime := range c.runtimes {
		delay := max(debounce, time.Duration(c.nodes)*perNode)
		if runtime.isUrgent {
			delay /= urgentFactor
		}
		due := time.Now().Add(delay)
		if !runtime.nextPass.IsZero() && runtime.nextPass.Before(due) {
			continue
		}
		runtime.nextPass = due
		c.queue.AddAfter(reconcile.Request{NamespacedName: types.NamespacedName{Name: name}}, delay)
	}
}

// calling is the handler that calls notify for every event.
func calling(notify func()) handler.EventHandler {
	return handler.Funcs{
		CreateFunc: func(context.Context, event.CreateEvent, queue) { notify() },
		UpdateFunc: func(context.Context, event.UpdateEvent, queue) { notify() },
		DeleteFunc: func(context.Context, event.DeleteEvent, queue) { notify() },
	}
}

// edited passes every change but one to the status alone.
var edited = predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, predicate.LabelChangedPredicate{}, predicate.AnnotationChangedPredicate{})

var poolConditionsChanged = predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
	return !reflect.DeepEqual(e.ObjectOld.(*mcfgv1.MachineConfigPool).Status, e.ObjectNew.(*mcfgv1.MachineConfigPool).Status)
}}

var podChanged = predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
	return !reflect.DeepEqual(e.ObjectOld.(*stored[fleet.Pod]).value, e.ObjectNew.(*stored[fleet.Pod]).value)
}}

var nodeChanged = predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
	before, after := *e.ObjectOld.(*stored[fleet.Node]).value, *e.ObjectNew.(*stored[fleet.Node]).value
	before.ResourceVersion = after.ResourceVersion
	return !reflect.DeepEqual(before, after)
}}
