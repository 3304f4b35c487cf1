package controller

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	nodev1 "k8s.io/api/node/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics/filters"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/ccruntime/ccruntime/pkg/internal/objects/featurerule"
	"github.com/ccruntime/ccruntime/pkg/internal/operator/observe"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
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
	builder := runtime.NewSchemeBuilder(observe.AddStoredRuntimes, corev1.AddToScheme, appsv1.AddToScheme, nodev1.AddToScheme,
		rbacv1.AddToScheme, coordinationv1.AddToScheme, apiextensionsv1.AddToScheme, admissionv1.AddToScheme, eventsv1.AddToScheme,
		observe.AddOpenShiftKinds, featurerule.AddToScheme)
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
	operator := fleet.Operator{Namespace: options.Namespace, InstallerImage: options.InstallerImage}
	operator.MachineConfigAPI, err = observe.ServesMachineConfigs(mgr.GetRESTMapper())
	if err != nil {
		return fmt.Errorf("looking for the MachineConfig API: %w", err)
	}
	mgr.GetLogger().Info("starting", "namespace", operator.Namespace, "installerImage", operator.InstallerImage, "machineConfigAPI", operator.MachineConfigAPI)

	if err := errors.Join(addController(ctx, mgr, operator), mgr.AddHealthzCheck("ping", healthz.Ping)); err != nil {
		return err
	}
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
