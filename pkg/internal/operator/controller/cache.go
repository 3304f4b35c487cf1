package controller

import (
	"context"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/operator/observe"
	"github.com/ccruntime/ccruntime/pkg/internal/snapshot"
)

// watched lists what the planner reads.
func watched(operator snapshot.Operator) []client.Object {
	objects := []client.Object{
		&v1beta1.CcRuntime{}, &corev1.Node{}, &nodev1.RuntimeClass{}, &rbacv1.ClusterRoleBinding{},
		&appsv1.DaemonSet{}, &corev1.ConfigMap{}, &corev1.Pod{}, &corev1.ServiceAccount{}, &corev1.Event{},
	}
	if operator.MachineConfigAPI {
		objects = append(objects, &mcfgv1.MachineConfigPool{}, observe.MachineConfigMetadata())
	}
	return objects
}

func cacheOptions(namespace string) cache.Options {
	reason := func(reason string) cache.Config {
		return cache.Config{FieldSelector: fields.OneTermEqualSelector(observe.EventReasonField, reason)}
	}
	return cache.Options{
		DefaultNamespaces:           map[string]cache.Config{namespace: {}},
		DefaultTransform:            slim,
		ReaderFailOnMissingInformer: true,
		NewInformer: func(source toolscache.ListerWatcher, example runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
			return toolscache.NewSharedIndexInformer(inSlimPages(source), example, resync, indexers)
		},
		ByObject: map[client.Object]cache.ByObject{
			&rbacv1.ClusterRoleBinding{}: {Field: fields.OneTermEqualSelector(metav1.ObjectNameField, names.PayloadAccount)},
			&corev1.Event{}: {Namespaces: map[string]cache.Config{
				namespace:           reason(observe.EventPodRefused),
				cache.AllNamespaces: reason(observe.EventSandboxFailed),
			}},
		},
	}
}

// inSlimPages lists a page at a time, and slims each before it reads the next.
// An informer would hold the whole list of whole objects first.
func inSlimPages(source toolscache.ListerWatcher) toolscache.ListerWatcher {
	inner := toolscache.ToListerWatcherWithContext(source)
	return &toolscache.ListWatch{
		WatchFuncWithContext: inner.WatchWithContext,
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			page, err := inner.ListWithContext(ctx, paged(options))
			if err != nil {
				return nil, err
			}
			return page, meta.EachListItem(page, func(item runtime.Object) error {
				_, err := slim(item)
				return err
			})
		},
	}
}

// paged asks for the newest state, because the API server ignores the limit for a cached one.
func paged(options metav1.ListOptions) metav1.ListOptions {
	options.ResourceVersion, options.ResourceVersionMatch, options.Limit = "", "", observe.PageSize
	return options
}
