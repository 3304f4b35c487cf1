package controller

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/metrics/filters"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/operator/observe"
	"github.com/ccruntime/ccruntime/pkg/internal/snapshot"
)

// Options configure the manager. An address of "0" turns its listener off.
type Options struct {
	Namespace, InstallerImage    string
	MetricsAddress, ProbeAddress string
	SecureMetrics, LeaderElect   bool
}

// Run runs the manager until the context ends.
func Run(ctx context.Context, config *rest.Config, options Options) error {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(v1beta1.AddToScheme, corev1.AddToScheme, appsv1.AddToScheme, nodev1.AddToScheme,
		rbacv1.AddToScheme, coordinationv1.AddToScheme, apiextensionsv1.AddToScheme, mcfgv1.Install)
	if err := builder.AddToScheme(scheme); err != nil {
		return err
	}
	mgr, err := manager.New(config, manager.Options{
		Scheme:                        scheme,
		Cache:                         cacheOptions(options.Namespace),
		Metrics:                       metricsOptions(options),
		HealthProbeBindAddress:        options.ProbeAddress,
		LeaderElection:                options.LeaderElect,
		LeaderElectionID:              "ccruntime-manager",
		LeaderElectionNamespace:       options.Namespace,
		LeaderElectionReleaseOnCancel: true,
		// A single node's API server is away for up to a minute at each of its own rollouts.
		LeaseDuration: new(90 * time.Second),
		RenewDeadline: new(75 * time.Second),
		RetryPeriod:   new(3 * time.Second),
	})
	if err != nil {
		return fmt.Errorf("connecting to %s: %w", config.Host, err)
	}
	if err := checkCRD(ctx, mgr.GetAPIReader()); err != nil {
		return err
	}
	operator := snapshot.Operator{Namespace: options.Namespace, InstallerImage: options.InstallerImage}
	if operator.MachineConfigAPI, err = observe.ServesMachineConfigs(mgr.GetRESTMapper()); err != nil {
		return fmt.Errorf("looking for the MachineConfig API: %w", err)
	}
	mgr.GetLogger().Info("starting", "namespace", operator.Namespace, "installerImage", operator.InstallerImage, "machineConfigAPI", operator.MachineConfigAPI)

	if err := errors.Join(addController(ctx, mgr, operator), mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("cache", cacheSynced(mgr))); err != nil {
		return err
	}
	shedStartupMemory()
	return mgr.Start(ctx)
}

func metricsOptions(options Options) metricsserver.Options {
	server := metricsserver.Options{BindAddress: options.MetricsAddress, SecureServing: options.SecureMetrics}
	if options.SecureMetrics {
		server.FilterProvider = filters.WithAuthenticationAndAuthorization
		server.TLSOpts = []func(*tls.Config){func(c *tls.Config) { c.NextProtos = []string{"http/1.1"} }}
	}
	return server
}

func cacheSynced(mgr manager.Manager) healthz.Checker {
	return func(request *http.Request) error {
		ctx, cancel := context.WithTimeout(request.Context(), 500*time.Millisecond)
		defer cancel()
		if !mgr.GetCache().WaitForCacheSync(ctx) {
			return errors.New("the cache is not filled yet; if this lasts, the log names the missing right")
		}
		return nil
	}
}

func addController(ctx context.Context, mgr manager.Manager, operator snapshot.Operator) error {
	if err := mgr.GetFieldIndexer().IndexField(ctx, &corev1.Event{}, observe.EventReasonField, func(object client.Object) []string {
		return []string{object.(*corev1.Event).Reason}
	}); err != nil {
		return err
	}
	podConfig := rest.CopyConfig(mgr.GetConfig())
	podConfig.ContentType = runtime.ContentTypeProtobuf
	core, err := corev1client.NewForConfigAndClient(podConfig, mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	changes := &changes{cache: mgr.GetCache(), runtimes: map[string]bool{}}
	for _, object := range watched(operator) {
		if err := changes.follow(ctx, object); err != nil {
			return fmt.Errorf("watching %T: %w", object, err)
		}
	}
	loop, err := controller.New("ccruntime", mgr, controller.Options{
		Reconciler: &reconciler{
			client:    mgr.GetClient(),
			observer:  &observe.Observer{Operator: operator, Reader: mgr.GetCache(), Live: mgr.GetAPIReader()},
			writer:    &writer{client: mgr.GetClient()},
			classPods: &classPods{pods: core.Pods(corev1.NamespaceAll), changed: changes.notify, users: map[string]bool{}},
			recorder:  mgr.GetEventRecorder("ccruntime"),
			metrics:   newMetrics(ctrlmetrics.Registry),
			reported:  map[string]time.Time{},
		},
		RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](100*time.Millisecond, 15*time.Second),
	})
	if err != nil {
		return err
	}
	return loop.Watch(changes)
}
