// Package sim is what the stand-ins for cluster components share: one cache of
// the API, work queues, and the record of what should never have happened.
package sim

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	byNode     = "spec.nodeName"
	retryDelay = 100 * time.Millisecond
)

// World is the cluster as the stand-ins see it. Objects from Cache are shared: copy before changing one.
type World struct {
	Client client.Client
	Cache  cache.Cache

	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu         sync.Mutex
	violations []Violation
}

// Start fills the cache. The world runs until Stop.
func Start(config *rest.Config, admin client.Client) (*World, error) {
	objects, err := cache.New(config, cache.Options{
		Scheme: admin.Scheme(), Mapper: admin.RESTMapper(),
		DefaultTransform: cache.TransformStripManagedFields(), DefaultUnsafeDisableDeepCopy: new(true),
	})
	if err != nil {
		return nil, err
	}
	w := &World{Client: admin, Cache: objects}
	w.ctx, w.cancel = context.WithCancel(context.Background())
	err = objects.IndexField(w.ctx, &corev1.Pod{}, byNode, func(pod client.Object) []string {
		return []string{pod.(*corev1.Pod).Spec.NodeName}
	})
	if err != nil {
		w.cancel()
		return nil, err
	}
	w.Go(func(ctx context.Context) { w.Check(objects.Start(ctx)) })
	objects.WaitForCacheSync(w.ctx)
	return w, nil
}

// Stop returns once all the world's work has ended.
func (w *World) Stop() {
	w.cancel()
	w.running.Wait()
}

// Go starts work that ends with the world, or when the returned function is called.
func (w *World) Go(work func(context.Context)) context.CancelFunc {
	ctx, cancel := context.WithCancel(w.ctx)
	w.running.Go(func() {
		defer cancel()
		work(ctx)
	})
	return cancel
}

// PodsOn lists the pods that are bound to a node.
func (w *World) PodsOn(ctx context.Context, node string) ([]corev1.Pod, error) {
	var pods corev1.PodList
	err := w.Cache.List(ctx, &pods, client.MatchingFields{byNode: node})
	return pods.Items, err
}

// Watch calls changed for each event, in order. Before is nil for a new object, after for a deleted one.
func Watch[T client.Object](w *World, kind T, changed func(before, after T)) error {
	informer, err := w.Cache.GetInformer(w.ctx, kind, cache.BlockUntilSynced(false))
	if err != nil {
		return err
	}
	var none T
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { changed(none, object.(T)) },
		UpdateFunc: func(before, after any) { changed(before.(T), after.(T)) },
		DeleteFunc: func(object any) {
			if missed, ok := object.(toolscache.DeletedFinalStateUnknown); ok {
				object = missed.Obj
			}
			changed(object.(T), none)
		},
	})
	return err
}

// Queue holds the keys that await a sync.
type Queue = workqueue.TypedDelayingInterface[string]

// NewQueue syncs each key that is added, never twice at once, and again after a passing error.
func (w *World) NewQueue(workers int, sync func(ctx context.Context, key string) error) Queue {
	queue := workqueue.NewTypedDelayingQueue[string]()
	context.AfterFunc(w.ctx, queue.ShutDown)
	for range workers {
		w.Go(func(ctx context.Context) {
			for key, closed := queue.Get(); !closed && ctx.Err() == nil; key, closed = queue.Get() {
				if err := sync(ctx, key); isFinal(err) {
					w.Check(err)
				} else {
					queue.AddAfter(key, retryDelay)
				}
				queue.Done(key)
			}
		})
	}
	return queue
}

// Persist repeats a request while the API server is away.
func Persist(ctx context.Context, request func() error) error {
	for {
		if err := request(); isFinal(err) {
			return err
		}
		if err := Sleep(ctx, retryDelay); err != nil {
			return err
		}
	}
}

// A restarting API server forbids requests until its own caches fill, so Forbidden is not final.
func isFinal(err error) bool {
	return err == nil || apierrors.IsNotFound(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)
}

// Sleep lets simulated work take time. It fails if ctx ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err()
}

// Rule is something that must always hold.
type Rule string

// StandInFailed is broken when a stand-in could not do its own work.
const StandInFailed Rule = "a stand-in failed"

// Violation is one breach of a rule.
type Violation struct {
	Rule   Rule
	Detail string
}

func (v Violation) String() string { return string(v.Rule) + ": " + v.Detail }

// Violate records a breach, once however often it is seen.
func (w *World) Violate(rule Rule, format string, args ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if violation := (Violation{rule, fmt.Sprintf(format, args...)}); !slices.Contains(w.violations, violation) {
		w.violations = append(w.violations, violation)
	}
}

// Check records a stand-in's error, unless its object went away or its work was called off.
func (w *World) Check(err error) {
	if client.IgnoreNotFound(err) != nil && !errors.Is(err, context.Canceled) && w.ctx.Err() == nil {
		w.Violate(StandInFailed, "%v", err)
	}
}

// Violations returns the breaches so far.
func (w *World) Violations() []Violation {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.violations)
}
