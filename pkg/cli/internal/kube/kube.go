// Package kube connects a verb to the cluster that kubectl's flags name.
package kube

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // for a kubeconfig's auth-provider, as in kubectl
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/model/version"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/featurerule"
	"github.com/ccruntime/ccruntime/pkg/internal/operator/observe"
)

// ManagerLabels are those that deploy/manager gives the manager's Deployment and pods.
var ManagerLabels = client.MatchingLabels{"app.kubernetes.io/name": "ccruntime", "app.kubernetes.io/component": "manager"}

// Flags are kubectl's flags for reaching a cluster.
type Flags struct {
	rules     *clientcmd.ClientConfigLoadingRules
	overrides clientcmd.ConfigOverrides
	// kubeconfig reads its files only once, since one may be a pipe.
	kubeconfig clientcmd.ClientConfig
}

// AddFlags gives a command --kubeconfig, --context, --namespace and the rest.
func AddFlags(cmd *cobra.Command) *Flags {
	k := &Flags{rules: clientcmd.NewDefaultClientConfigLoadingRules()}
	k.kubeconfig = clientcmd.NewNonInteractiveDeferredLoadingClientConfig(k.rules, &k.overrides)
	cmd.Flags().StringVar(&k.rules.ExplicitPath, clientcmd.RecommendedConfigPathFlag, "", "Path to the kubeconfig file")
	flags := clientcmd.RecommendedConfigOverrideFlags("")
	flags.ClusterOverrideFlags.APIServer.ShortName = "s"
	flags.ContextOverrideFlags.Namespace.Description = "The operator's namespace (default: where its manager runs)"
	// A flag with no name is not bound. Kubernetes dropped passwords in 1.19.
	flags.AuthOverrideFlags.Username, flags.AuthOverrideFlags.Password = clientcmd.FlagInfo{}, clientcmd.FlagInfo{}
	clientcmd.BindOverrideFlags(&k.overrides, cmd.Flags(), flags)
	return k
}

// RESTConfig loads the kubeconfig that the flags and KUBECONFIG name.
func (k *Flags) RESTConfig() (*rest.Config, error) {
	config, err := k.kubeconfig.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured: log in with oc, set KUBECONFIG, or give --kubeconfig; k3s has its own in /etc/rancher/k3s/k3s.yaml")
	}
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	config.UserAgent = "ccruntime/" + version.String()
	config.QPS = -1 // The API server's own fairness paces us.
	return config, nil
}

// Client returns an uncached client that knows CcRuntimes and MachineConfigs.
func (k *Flags) Client() (client.WithWatch, error) {
	config, err := k.RESTConfig()
	if err != nil {
		return nil, err
	}
	scheme := runtime.NewScheme()
	kinds := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, v1beta1.AddToScheme, observe.AddOpenShiftKinds, featurerule.AddToScheme)
	if err := kinds.AddToScheme(scheme); err != nil {
		return nil, err
	}
	// Left without a logger, controller-runtime prints a stack trace after 30 s.
	ctrllog.SetLogger(logr.Discard())
	return client.NewWithWatch(config, client.Options{Scheme: scheme})
}

// Operator is what the CLI knows of the installed operator.
type Operator struct{ Namespace, InstallerImage string }

// FindOperator finds the manager's Deployment. The kubeconfig's namespace is not used,
// because it is the user's project and seldom the operator's. Where none can
// be seen, the answer is the one that a manager started from this shell has.
func (k *Flags) FindOperator(ctx context.Context, c client.Reader) Operator {
	found := Operator{Namespace: k.overrides.Context.Namespace, InstallerImage: os.Getenv(names.InstallerImageEnv)}
	if found.Namespace == "" {
		found.Namespace = os.Getenv("CCRUNTIME_NAMESPACE")
	}
	var managers appsv1.DeploymentList
	if err := c.List(ctx, &managers, ManagerLabels, client.InNamespace(found.Namespace)); err == nil && len(managers.Items) > 0 {
		found.Namespace = managers.Items[0].Namespace
		for _, variable := range managers.Items[0].Spec.Template.Spec.Containers[0].Env {
			if variable.Name == names.InstallerImageEnv {
				found.InstallerImage = variable.Value
			}
		}
	}
	if found.Namespace == "" {
		found.Namespace = names.DefaultNamespace
	}
	if found.InstallerImage == "" {
		found.InstallerImage = names.DefaultImage
	}
	return found
}
