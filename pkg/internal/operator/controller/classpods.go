package controller

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/ccruntime/ccruntime/pkg/internal/operator/observe"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

// classPods follows the pods that name a RuntimeClass, for as long as some
// CcRuntime is waiting for them to go. No field selector can pick them, so
// every pod passes through, and only those are kept.
type classPods struct {
	pods    corev1client.PodInterface
	changed func()

	mutex    sync.Mutex
	users    map[string]bool
	informer toolscache.SharedIndexInformer
	stop     context.CancelFunc
}

// need starts or stops following on a CcRuntime's behalf.
func (c *classPods) need(ctx context.Context, user string, needed bool) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if needed {
		c.users[user] = true
	} else {
		delete(c.users, user)
	}
	switch {
	case len(c.users) > 0 && c.informer == nil:
		return c.start(ctx)
	case len(c.users) == 0 && c.informer != nil:
		c.stop()
		c.informer = nil
	}
	return nil
}

func (c *classPods) start(ctx context.Context) error {
	informer := toolscache.NewSharedIndexInformer(&toolscache.ListWatch{ListWithContextFunc: c.list, WatchFuncWithContext: c.watch}, &corev1.Pod{}, 0, nil)
	if _, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc: func(any) { c.changed() }, DeleteFunc: func(any) { c.changed() },
	}); err != nil {
		return err
	}
	// It outlives the pass that starts it.
	ctx, c.stop = context.WithCancel(context.WithoutCancel(ctx))
	c.informer = informer
	go informer.RunWithContext(ctx)
	go func() {
		if toolscache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
			c.changed()
		}
	}()
	return nil
}

// byNode is nil until the pods are known.
func (c *classPods) byNode() map[string][]fleet.ClassPod {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.informer == nil || !c.informer.HasSynced() {
		return nil
	}
	byNode := map[string][]fleet.ClassPod{}
	for _, item := range c.informer.GetStore().List() {
		if pod, ok := item.(*corev1.Pod); ok {
			observe.AddClassPod(byNode, pod)
		}
	}
	return byNode
}

func (c *classPods) list(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	page, err := c.pods.List(ctx, paged(options))
	if err != nil {
		return nil, err
	}
	kept := &corev1.PodList{ListMeta: page.ListMeta}
	for i := range page.Items {
		if pod := &page.Items[i]; observe.UsesClass(pod) {
			kept.Items = append(kept.Items, *classPod(pod))
		}
	}
	return kept, nil
}

func (c *classPods) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	all, err := c.pods.Watch(ctx, options)
	if err != nil {
		return nil, err
	}
	return watch.Filter(all, func(event watch.Event) (watch.Event, bool) {
		pod, isPod := event.Object.(*corev1.Pod)
		if !isPod || event.Type == watch.Bookmark {
			return event, true
		}
		if !observe.UsesClass(pod) {
			event.Type = watch.Deleted
		}
		event.Object = classPod(pod)
		return event, pod.Spec.RuntimeClassName != nil && pod.Spec.NodeName != ""
	}), nil
}

func classPod(pod *corev1.Pod) *corev1.Pod {
	kept := observe.Identity(pod)
	kept.CreationTimestamp = pod.CreationTimestamp
	return &corev1.Pod{
		ObjectMeta: kept,
		Spec:       corev1.PodSpec{NodeName: pod.Spec.NodeName, RuntimeClassName: pod.Spec.RuntimeClassName},
	}
}
