package controller

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	metainternal "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/internal/operator/observe"
)

// store caches a numerous kind in the planner's own form T, which is a fraction of the API object's size.
type store[T any] struct{ toolscache.SharedIndexInformer }

// stored is one entry. Its metadata is what an informer needs to file it.
type stored[T any] struct {
	metav1.PartialObjectMetadata
	value *T
}

// lean is the form in which a watch decodes an Object.
type lean[Object any] interface {
	runtime.Object
	whole() Object
}

func newStore[Object client.Object, T any](source *toolscache.ListWatch, example lean[Object], trim func(Object) *T) (store[T], error) {
	convert := func(object Object) *stored[T] {
		return &stored[T]{metav1.PartialObjectMetadata{ObjectMeta: observe.Identity(object)}, trim(object)}
	}
	informer := toolscache.NewSharedIndexInformer(&toolscache.ListWatch{
		WatchFuncWithContext: source.WatchWithContext,
		// Each page is converted before the next is read. An informer would hold the whole list first.
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			page, err := source.ListWithContext(ctx, paged(options))
			if err != nil {
				return nil, err
			}
			position := page.(metav1.ListInterface)
			converted := &metainternal.List{ListMeta: metav1.ListMeta{ResourceVersion: position.GetResourceVersion(), Continue: position.GetContinue()}}
			return converted, meta.EachListItem(page, func(item runtime.Object) error {
				converted.Items = append(converted.Items, convert(item.(Object)))
				return nil
			})
		},
	}, example, 0, nil)
	return store[T]{informer}, informer.SetTransform(func(item any) (any, error) {
		if object, isFromWatch := item.(lean[Object]); isFromWatch {
			return convert(object.whole()), nil
		}
		return item, nil
	})
}

// paged asks for the newest state, because the API server ignores the limit for a cached one.
func paged(options metav1.ListOptions) metav1.ListOptions {
	options.ResourceVersion, options.ResourceVersionMatch, options.Limit = "", "", observe.PageSize
	return options
}

// Start implements manager.Runnable.
func (s store[T]) Start(ctx context.Context) error {
	s.RunWithContext(ctx)
	return nil
}

// NeedLeaderElection is false, so that a standby manager is ready to take over.
func (store[T]) NeedLeaderElection() bool { return false }

// list waits for the store to fill, and returns its entries in no order.
func (s store[T]) list(ctx context.Context) ([]*T, error) {
	if !toolscache.WaitForCacheSync(ctx.Done(), s.HasSynced) {
		return nil, ctx.Err()
	}
	items := s.GetStore().List()
	values := make([]*T, len(items))
	for i, item := range items {
		values[i] = item.(*stored[T]).value
	}
	return values, nil
}

// get returns the metadata and the value of an object, or nil for both.
func (s store[T]) get(key client.ObjectKey) (metav1.Object, *T) {
	item, found, err := s.GetStore().GetByKey(toolscache.NewObjectName(key.Namespace, key.Name).String())
	if err != nil || !found {
		return nil, nil
	}
	return item.(*stored[T]), item.(*stored[T]).value
}
