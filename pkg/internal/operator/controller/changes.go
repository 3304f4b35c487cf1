package controller

import (
	"context"
	"reflect"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
	nodes    int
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
		AddFunc: func(object any) { c.changed(object, +1) },
		UpdateFunc: func(before, after any) {
			if statusAlone(before, after) {
				c.notify()
			} else if differs(before, after) {
				c.changed(after, 0)
			}
		},
		DeleteFunc: func(object any) {
			if unknown, ok := object.(toolscache.DeletedFinalStateUnknown); ok {
				object = unknown.Obj
			}
			c.changed(object, -1)
		},
	})
	return err
}

// changed takes a growth of 1 for a new object, and -1 for one that has gone.
func (c *changes) changed(object any, growth int) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	switch o := object.(type) {
	case *corev1.Node:
		c.nodes += growth
	case *v1beta1.CcRuntime:
		c.runtimes[o.Name] = true
		if growth < 0 {
			// One more pass lets the reconciler forget it.
			defer delete(c.runtimes, o.Name)
		}
	}
	c.enqueue(object)
}

func (c *changes) notify() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.enqueue(nil)
}

func (c *changes) enqueue(cause any) {
	if c.queue == nil {
		return
	}
	// A pass costs time for each node, so a larger fleet's noise is gathered for
	// longer. Repairs do not wait: they must come before the MCO's next render.
	delay := debounce
	switch cause.(type) {
	case nil, *corev1.Node, *corev1.Pod, *corev1.Event:
		delay = max(debounce, time.Duration(c.nodes)*debouncePerNode)
	}
	for name := range c.runtimes {
		c.queue.AddAfter(reconcile.Request{NamespacedName: types.NamespacedName{Name: name}}, delay)
	}
}

// differs reports whether an update changes anything that slim has kept.
func differs(before, after any) bool {
	if _, bodiless := after.(*metav1.PartialObjectMetadata); bodiless {
		return true
	}
	// A shallow copy, as the cache's objects must not change.
	next := reflect.New(reflect.TypeOf(after).Elem())
	next.Elem().Set(reflect.ValueOf(after).Elem())
	next.Interface().(client.Object).SetResourceVersion(before.(client.Object).GetResourceVersion())
	return !reflect.DeepEqual(before, next.Interface())
}

// statusAlone reports whether an update to a CcRuntime left its spec and metadata as they were.
func statusAlone(before, after any) bool {
	old, isRuntime := before.(*v1beta1.CcRuntime)
	return isRuntime && !differs(&v1beta1.CcRuntime{ObjectMeta: old.ObjectMeta}, &v1beta1.CcRuntime{ObjectMeta: after.(*v1beta1.CcRuntime).ObjectMeta})
}
