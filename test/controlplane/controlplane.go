// Package controlplane runs a real kube-apiserver and etcd on loopback, with no
// root, and the built programs against them.
package controlplane

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/go-logr/logr"
	configv1 "github.com/openshift/api/config/v1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	"golang.org/x/sys/unix"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/discovery"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
)

// Scheme has Kubernetes' types, OpenShift's, CRDs and CcRuntime.
var Scheme = runtime.NewScheme()

func init() {
	builder := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, apiextensionsv1.AddToScheme, mcfgv1.Install, operatorv1.Install, configv1.Install, v1beta1.AddToScheme)
	utilruntime.Must(builder.AddToScheme(Scheme))
	log.SetLogger(logr.Discard())
	// client-go logs each request that a stand-in calls off.
	klog.SetLogger(logr.Discard())
}

// Options chooses the kind of cluster.
type Options struct {
	// OpenShift adds the real CRDs of the MCO's that the product reads.
	OpenShift bool
	// PredatesAdmissionPolicies turns off an API that Kubernetes has from 1.30.
	PredatesAdmissionPolicies bool
}

// ControlPlane is a running API server that serves the CcRuntime CRD.
type ControlPlane struct {
	Options
	// Config, Client and Kubeconfig, a path, are the cluster admin's.
	Config     *rest.Config
	Client     client.WithWatch
	Kubeconfig string
	// Dir holds the logs and credentials until Stop.
	Dir string

	assets, etcdData, etcdURL string
	etcd, apiserver           *Process
}

// Start returns once the CRDs are served.
func Start(ctx context.Context, o Options) (*ControlPlane, error) {
	assets, err := Assets()
	if err != nil {
		return nil, err
	}
	// Another process may take a port between our choice and the server's bind.
	const attempts = 3
	for attempt := 1; ; attempt++ {
		c := &ControlPlane{Options: o, assets: assets}
		err := c.start(ctx)
		if err == nil {
			return c, nil
		}
		c.Stop()
		if attempt == attempts || !isPortTaken(err) {
			return nil, err
		}
	}
}

func isPortTaken(err error) bool { return strings.Contains(err.Error(), "address already in use") }

func (c *ControlPlane) start(ctx context.Context) (err error) {
	if c.Dir, err = os.MkdirTemp("", "ccruntime-controlplane-"); err != nil {
		return err
	}
	if err := c.startEtcd(ctx); err != nil {
		return err
	}
	if err := c.writeCredentials(); err != nil {
		return err
	}
	if err := c.StartAPIServer(ctx); err != nil {
		return err
	}
	if err := c.installCRDs(); err != nil {
		return err
	}
	c.Client, err = client.NewWithWatch(c.Config, client.Options{Scheme: Scheme})
	return err
}

// Stop ends the servers and deletes their files.
func (c *ControlPlane) Stop() {
	for _, server := range []*Process{c.apiserver, c.etcd} {
		if server != nil {
			server.Kill()
		}
	}
	_ = os.RemoveAll(c.etcdData) // Both are temporary directories.
	_ = os.RemoveAll(c.Dir)
}

func (c *ControlPlane) startEtcd(ctx context.Context) (err error) {
	// etcd syncs every write, which costs nothing in memory.
	if c.etcdData, err = os.MkdirTemp(roomyMemoryDir(c.Dir), "ccruntime-etcd-"); err != nil {
		return err
	}
	address, clientErr := FreeAddress()
	peer, peerErr := FreeAddress()
	if err := errors.Join(clientErr, peerErr); err != nil {
		return err
	}
	c.etcdURL = "http://" + address
	c.etcd, err = startProcess(c.path("etcd.log"), nil, filepath.Join(c.assets, "etcd"),
		"--data-dir", c.etcdData, "--listen-client-urls", c.etcdURL, "--advertise-client-urls", c.etcdURL,
		"--listen-peer-urls", "http://"+peer, "--election-timeout=500")
	if err != nil {
		return err
	}
	return c.etcd.await(ctx, func(ctx context.Context) bool { return answers(ctx, c.etcdURL+"/health") })
}

// roomyMemoryDir avoids /dev/shm where it is as small as in a container.
func roomyMemoryDir(fallback string) string {
	const dir, needed = "/dev/shm", 2 << 30
	var stat unix.Statfs_t
	if unix.Statfs(dir, &stat) != nil || float64(stat.Bavail)*float64(stat.Bsize) < needed {
		return fallback
	}
	return dir
}

func (c *ControlPlane) writeCredentials() error {
	address, addressErr := FreeAddress()
	certificate, key, certErr := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	signer, signerErr := keyutil.MakeEllipticPrivateKeyPEM()
	if err := errors.Join(addressErr, certErr, signerErr); err != nil {
		return err
	}
	c.Config = &rest.Config{
		Host: "https://" + address, BearerToken: rand.Text(), QPS: -1,
		TLSClientConfig: rest.TLSClientConfig{CAData: certificate},
		WarningHandler:  rest.NoWarnings{},
	}
	for name, content := range map[string][]byte{
		"tls.crt": certificate, "tls.key": key, "signer.key": signer,
		"tokens.csv":        []byte(c.Config.BearerToken + ",admin,admin,system:masters\n"),
		"audit-policy.yaml": []byte(auditPolicy),
	} {
		if err := os.WriteFile(c.path(name), content, 0o600); err != nil {
			return err
		}
	}
	var err error
	c.Kubeconfig, err = c.WriteKubeconfig(c.Config)
	return err
}

// StartAPIServer brings the API server back after KillAPIServer, with its data and address.
func (c *ControlPlane) StartAPIServer(ctx context.Context) error {
	host, port, err := net.SplitHostPort(strings.TrimPrefix(c.Config.Host, "https://"))
	if err != nil {
		return err
	}
	health, err := discovery.NewDiscoveryClientForConfig(c.Config)
	if err != nil {
		return err
	}
	disabledAPIs, disabledPlugins := "", "TaintNodesByCondition"
	if c.PredatesAdmissionPolicies {
		const group = "admissionregistration.k8s.io/v1/"
		disabledAPIs = group + "validatingadmissionpolicies=false," + group + "validatingadmissionpolicybindings=false"
		disabledPlugins += ",ValidatingAdmissionPolicy"
	}
	c.apiserver, err = startProcess(c.path("kube-apiserver.log"), []string{"GOGC=300"}, filepath.Join(c.assets, "kube-apiserver"),
		"--etcd-servers="+c.etcdURL, "--bind-address="+host, "--secure-port="+port,
		"--advertise-address="+host, "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24",
		"--tls-cert-file="+c.path("tls.crt"), "--tls-private-key-file="+c.path("tls.key"),
		"--token-auth-file="+c.path("tokens.csv"), "--authorization-mode=RBAC",
		"--service-account-issuer="+c.Config.Host,
		"--service-account-key-file="+c.path("signer.key"), "--service-account-signing-key-file="+c.path("signer.key"),
		"--allow-privileged", "--enable-priority-and-fairness=false", "--profiling=false",
		// OpenShift enforces the first plugin. The taint of TaintNodesByCondition needs a controller manager to lift it.
		"--enable-admission-plugins=OwnerReferencesPermissionEnforcement", "--disable-admission-plugins="+disabledPlugins,
		"--runtime-config="+disabledAPIs,
		"--audit-policy-file="+c.path("audit-policy.yaml"), "--audit-log-path="+c.path(auditLog), "--audit-log-maxsize=100000")
	if err != nil {
		return err
	}
	return c.apiserver.await(ctx, func(ctx context.Context) bool {
		return health.RESTClient().Get().AbsPath("/readyz").Do(ctx).Error() == nil
	})
}

// KillAPIServer ends the API server as a crash would.
func (c *ControlPlane) KillAPIServer() { c.apiserver.Kill() }

func (c *ControlPlane) installCRDs() error {
	root, err := Root()
	if err != nil {
		return err
	}
	paths := []string{filepath.Join(root, "deploy", "crd", "confidentialcontainers.org_ccruntimes.yaml")}
	if c.OpenShift {
		module, err := output(root, "go", "list", "-m", "-f", "{{.Dir}}", "github.com/openshift/api")
		if err != nil {
			return err
		}
		prefix := filepath.Join(module, "machineconfiguration", "v1", "zz_generated.crd-manifests", "0000_80_machine-config_01_")
		paths = append(paths, prefix+"machineconfigs.crd.yaml", prefix+"machineconfigpools-SelfManagedHA.crd.yaml",
			prefix+"kubeletconfigs-Default.crd.yaml", prefix+"containerruntimeconfigs.crd.yaml",
			filepath.Join(module, "operator", "v1", "zz_generated.crd-manifests", "0000_80_machine-config_01_machineconfigurations.crd.yaml"),
			filepath.Join(module, "config", "v1", "zz_generated.crd-manifests", "0000_10_config-operator_01_nodes-Default.crd.yaml"))
	}
	if _, err := envtest.InstallCRDs(c.Config, envtest.CRDInstallOptions{Paths: paths, ErrorIfPathMissing: true, MaxTime: startTimeout}); err != nil {
		return fmt.Errorf("installing the CRDs: %w", err)
	}
	return nil
}

func (c *ControlPlane) path(name string) string { return filepath.Join(c.Dir, name) }

// Kubectl runs kubectl as the admin, and returns its stdout. An error holds its stderr.
func (c *ControlPlane) Kubectl(ctx context.Context, stdin string, args ...string) (string, error) {
	return c.runAsAdmin(ctx, filepath.Join(c.assets, "kubectl"), stdin, args)
}

// Ccruntime does the same with the built ccruntime.
func (c *ControlPlane) Ccruntime(ctx context.Context, stdin string, args ...string) (string, error) {
	program, err := CLI()
	if err != nil {
		return "", err
	}
	return c.runAsAdmin(ctx, program, stdin, args)
}

func (c *ControlPlane) runAsAdmin(ctx context.Context, program, stdin string, args []string) (string, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+c.Kubeconfig, "KUBECACHEDIR="+c.path("kubectl-cache"))
	cmd.Stdin = strings.NewReader(stdin)
	return run(cmd)
}
