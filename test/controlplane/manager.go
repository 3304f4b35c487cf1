package controlplane

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// What deploy/ calls the operator's namespace and the manager's account.
const (
	Namespace      = "confidential-containers-system"
	ManagerAccount = "ccruntime-manager"
)

// Deploy applies deploy/. Nothing runs its Deployment: StartManager takes that place.
func (c *ControlPlane) Deploy(ctx context.Context) error {
	root, err := Root()
	if err != nil {
		return err
	}
	_, err = c.Kubectl(ctx, "", "apply", "--validate=false", "--server-side", "--force-conflicts", "-k", filepath.Join(root, "deploy"))
	return err
}

// ManagerOptions configures a manager. The zero value is what deploy/ ships.
type ManagerOptions struct {
	// Namespace and Account name the service account whose rights it holds.
	Namespace, Account string
	// InstallerImage is passed as RELATED_IMAGE_INSTALLER.
	InstallerImage string
	// Via is a proxy to reach the API server through.
	Via *Proxy
	// Args and Env come last, and so win. Metrics are off unless Args turns them on.
	Args, Env []string
}

// StartManager runs `ccruntime manager` with a service account's token and
// nothing more, and returns once its readiness probe passes.
func (c *ControlPlane) StartManager(ctx context.Context, o ManagerOptions) (*Process, error) {
	program, err := CLI()
	if err != nil {
		return nil, err
	}
	namespace := cmp.Or(o.Namespace, Namespace)
	config, err := c.AccountConfig(ctx, namespace, cmp.Or(o.Account, ManagerAccount))
	if err != nil {
		return nil, err
	}
	if o.Via != nil {
		o.Via.redirect(config)
	}
	kubeconfig, err := c.WriteKubeconfig(config)
	if err != nil {
		return nil, err
	}
	env := append([]string{"KUBECONFIG=" + kubeconfig, "CCRUNTIME_NAMESPACE=" + namespace, "RELATED_IMAGE_INSTALLER=" + o.InstallerImage}, o.Env...)
	for {
		probes, err := FreeAddress()
		if err != nil {
			return nil, err
		}
		args := append([]string{"manager", "--metrics-bind-address=0", "--health-probe-bind-address=" + probes}, o.Args...)
		manager, err := startProcess(c.path("manager-"+rand.Text()+".log"), env, program, args...)
		if err != nil {
			return nil, err
		}
		err = manager.await(ctx, func(ctx context.Context) bool { return answers(ctx, "http://"+probes+"/readyz") })
		if err == nil {
			return manager, nil
		}
		if !strings.Contains(err.Error(), probes) || !isPortTaken(err) {
			return nil, err
		}
	}
}

// AccountConfig returns a client configuration with a service account's token.
func (c *ControlPlane) AccountConfig(ctx context.Context, namespace, name string) (*rest.Config, error) {
	const day = 24 * 60 * 60
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(day))}}
	if err := c.Client.SubResource("token").Create(ctx, account, request); err != nil {
		return nil, fmt.Errorf("getting a token for %s/%s: %w", namespace, name, err)
	}
	config := rest.CopyConfig(c.Config)
	config.BearerToken = request.Status.Token
	return config, nil
}

// WriteKubeconfig saves a client configuration, and returns the file's path.
func (c *ControlPlane) WriteKubeconfig(config *rest.Config) (string, error) {
	const name = "test"
	path := c.path("kubeconfig-" + rand.Text())
	return path, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: config.BearerToken}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}, path)
}

func answers(ctx context.Context, url string) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return false
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}
