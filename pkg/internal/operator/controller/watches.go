package controller

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/ccruntime/ccruntime/pkg/internal/operator/observe"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

// caches hold all that the planner reads.
type caches struct {
	client.Reader
	nodes store[fleet.Node]
	pods  store[fleet.Pod]
}

func addController(ctx context.Context, mgr manager.Manager, operator fleet.Operator) error {
	config := rest.CopyConfig(mgr.GetConfig())
	config.ContentType = runtime.ContentTypeProtobuf
	core, err := corev1client.NewForConfigAndClient(config, mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	cached, err := addCaches(ctx, mgr, operator.Namespace)
	if err != nil {
		return err
	}
	changes := &changes{runtimes: map[string]*followed{}}
	observer := &observe.Observer{
		Operator: operator, Reader: cached, Runtimes: cached, Live: mgr.GetAPIReader(),
		Nodes: cached.nodes.list, Pods: cached.pods.list,
	}
	loop, err := controller.New("ccruntime", mgr, controller.Options{
		Reconciler: &reconciler{
			client:     mgr.GetClient(),
			observer:   observer,
			writer:     &writer{client: mgr.GetClient(), lag: &cacheLag{caches: cached}},
			changes:    changes,
			classPods:  &classPods{pods: core.Pods(corev1.NamespaceAll), changed: changes.inBatches, users: map[string]bool{}},
			recorder:   mgr.GetEventRecorder(eventSource),
			nodeEvents: newNodeEvents(mgr.GetClient()),
			metrics:    newMetrics(ctrlmetrics.Registry),
			memory:     map[string]*memory{},
		},
		RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](100*time.Millisecond, 15*time.Second),
	})
	if err != nil {
		return err
	}
	sources, err := watches(ctx, mgr, observer, changes)
	sources = append(sources, changes,
		&source.Informer{Informer: cached.nodes, Handler: calling(changes.inBatches), Predicates: []predicate.Predicate{nodeChanged}},
		&source.Informer{Informer: cached.pods, Handler: calling(changes.inBatches), Predicates: []predicate.Predicate{podChanged}})
	for _, next := range sources {
		err = errors.Join(err, loop.Watch(next))
	}
	return err
}

func addCaches(ctx context.Context, mgr manager.Manager, namespace string) (caches, error) {
	reader, err := leanClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return caches{}, err
	}
	shared := newSharer()
	everything := func(resource, namespace string) *toolscache.ListWatch {
		return toolscache.NewListWatchFromClient(reader, resource, namespace, fields.Everything())
	}
	nodes, nodesErr := newStore(everything("nodes", ""), &leanNode{}, shared.node)
	pods, podsErr := newStore(everything("pods", namespace), &leanPod{}, shared.pod)
	filled := func(request *http.Request) error {
		ctx, cancel := context.WithTimeout(request.Context(), 500*time.Millisecond)
		defer cancel()
		if !mgr.GetCache().WaitForCacheSync(ctx) || !nodes.HasSynced() || !pods.HasSynced() {
			return errors.New("the cache is not filled yet; if this lasts, the log names the missing right")
		}
		return nil
	}
	return caches{mgr.GetCache(), nodes, pods}, errors.Join(nodesErr, podsErr, mgr.Add(nodes), mgr.Add(pods), mgr.AddReadyzCheck("cache", filled),
		mgr.GetFieldIndexer().IndexField(ctx, &corev1.Event{}, observe.EventReasonField, func(object client.Object) []string {
			return []string{object.(*corev1.Event).Reason}
		}))
}

// watches returns a source for each kind in the manager's cache, and tells the observer which kinds are not in it.
func watches(ctx context.Context, mgr manager.Manager, observer *observe.Observer, changes *changes) (sources []source.Source, err error) {
	watch := func(example client.Object, handle handler.EventHandler, filters ...predicate.Predicate) {
		// Asking for the informer now has a standby manager fill its cache too.
		if _, failure := mgr.GetCache().GetInformer(ctx, example); failure != nil {
			err = errors.Join(err, fmt.Errorf("watching %T: %w", example, failure))
		}
		sources = append(sources, source.Kind(mgr.GetCache(), example, handle, filters...))
	}
	promptly, inBatches := calling(changes.promptly), calling(changes.inBatches)
	watch(&observe.StoredRuntime{}, &handler.EnqueueRequestForObject{}, edited)
	watch(&observe.StoredRuntime{}, promptly, edited)
	watch(&observe.StoredRuntime{}, inBatches)
	// A pull matters only when a canary's time is up, and a pass runs then anyway.
	watch(&corev1.Event{}, inBatches, predicate.NewPredicateFuncs(func(event client.Object) bool {
		return event.(*corev1.Event).Type != corev1.EventTypeNormal
	}))
	watch(&appsv1.DaemonSet{}, promptly, edited)
	for _, example := range []client.Object{&nodev1.RuntimeClass{}, &rbacv1.ClusterRoleBinding{}, &corev1.ConfigMap{}} {
		watch(example, promptly)
	}
	optional := observe.AdmissionKinds()
	if observer.MachineConfigAPI {
		watch(&mcfgv1.MachineConfigPool{}, promptly, predicate.Or[client.Object](edited, poolConditionsChanged))
		watch(observe.MachineConfigMetadata(), promptly)
		optional = append(optional, observe.MCOSettingKinds()...)
	}
	for _, kind := range optional {
		if _, failure := mgr.GetCache().GetInformer(ctx, kind.Object); meta.IsNoMatchError(failure) {
			observer.Unserved = append(observer.Unserved, kind)
		} else {
			watch(kind.Object, promptly)
		}
	}
	return sources, err
}
