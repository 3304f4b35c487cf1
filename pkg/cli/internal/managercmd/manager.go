// Package managercmd is `ccruntime manager`.
package managercmd

import (
	"cmp"
	"fmt"
	"log/slog"
	"os"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/model/version"
	"github.com/ccruntime/ccruntime/pkg/internal/operator/controller"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
)

const namespaceEnv = "CCRUNTIME_NAMESPACE"

// New returns the command.
func New() *cobra.Command {
	var options controller.Options
	loading := clientcmd.NewDefaultClientConfigLoadingRules()
	cmd := &cobra.Command{
		Use:   "manager",
		Short: "Run the controller",
		Long: "Run the controller. It works in the namespace $" + namespaceEnv + " (default " + names.DefaultNamespace +
			"),\nand gives nodes the installer image $" + names.InstallerImageEnv + ".",
		Example: "  ccruntime manager --leader-elect\n  ccruntime manager --metrics-bind-address 0 --health-probe-bind-address 0",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options.Namespace = cmp.Or(os.Getenv(namespaceEnv), names.DefaultNamespace)
			options.InstallerImage = cmp.Or(os.Getenv(names.InstallerImageEnv), names.DefaultImage)
			if err := resolve.CheckImage(options.InstallerImage); err != nil {
				return fmt.Errorf("$%s: %w", names.InstallerImageEnv, err)
			}
			config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(loading, nil).ClientConfig()
			if err != nil {
				return fmt.Errorf("finding the cluster (set KUBECONFIG, or run in a pod): %w", err)
			}
			// The API server's own fairness sets the pace.
			config.QPS, config.UserAgent = -1, "ccruntime/"+version.String()
			logger := logr.FromSlogHandler(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
			log.SetLogger(logger)
			klog.SetLogger(logger)
			return controller.Run(cmd.Context(), config, options)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&loading.ExplicitPath, "kubeconfig", "", "kubeconfig file; by default $KUBECONFIG, or the pod's account")
	flags.StringVar(&options.MetricsAddress, "metrics-bind-address", ":8443", "address of the metrics; 0 turns them off")
	flags.BoolVar(&options.SecureMetrics, "metrics-secure", true, "serve the metrics over TLS, to authorised clients only")
	flags.StringVar(&options.ProbeAddress, "health-probe-bind-address", ":8081", "address of /healthz and /readyz; 0 turns them off")
	flags.BoolVar(&options.LeaderElect, "leader-elect", false, "work only while holding the lease, so that several managers may run")
	return cmd
}
