package controller

import (
	"context"
	"reflect"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
)

// changes is the controller's one source. CcRuntimes are few and bear on each
// other, so any change that the planner could see brings a pass for each.
type changes struct {
	cache cache.Cache

	mutex sync.Mutex
	// queue is nil until this manager leads.
	queue    workqueue.TypedRateLimitingInterface[reconcile.Request]
	runtimes map[string]bool
}

// Start implements source.Source.
func (c *changes) Start(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	c.mutex.Lock()
	c.queue = queue
	c.mutex.Unlock()
	c.notify()
	return nil
}

func (c *changes) String() string { return "changes to what the planner reads" }

func (c *changes) follow(ctx context.Context, example client.Object) error {
	informer, err := c.cache.GetInformer(ctx, example)
	if err != nil {
		return err
	}
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc: func(object any) { c.changed(object, true) },
		UpdateFunc: func(before, after any) {
			if differs(before, after) {
				c.changed(after, true)
			}
		},
		DeleteFunc: func(object any) {
			if unknown, ok := object.(toolscache.DeletedFinalStateUnknown); ok {
				object = unknown.Obj
			}
			c.changed(object, false)
		},
	})
	return err
}

func (c *changes) changed(object any, exists bool) {
	cr, isRuntime := object.(*v1beta1.CcRuntime)
	if !isRuntime {
		c.notify()
		return
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.runtimes[cr.Name] = true
	c.enqueue()
	if !exists {
		delete(c.runtimes, cr.Name)
	}
}

func (c *changes) notify() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.enqueue()
}

func (c *changes) enqueue() {
	if c.queue == nil {
		return
	}
	for name := range c.runtimes {
		c.queue.AddAfter(reconcile.Request{NamespacedName: types.NamespacedName{Name: name}}, debounce)
	}
}

// differs spots the updates that matter among a fleet's steady noise. Other kinds change rarely.
func differs(before, after any) bool {
	switch old := before.(type) {
	case *corev1.Node:
		next := *after.(*corev1.Node)
		next.ResourceVersion = old.ResourceVersion
		return !reflect.DeepEqual(old, &next)
	case *corev1.Pod:
		next := *after.(*corev1.Pod)
		next.ResourceVersion = old.ResourceVersion
		return !reflect.DeepEqual(old, &next)
	default:
		return true
	}
}
