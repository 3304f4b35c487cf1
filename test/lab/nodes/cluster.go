//go:build linux

// Package nodes runs Kubernetes clusters whose nodes are directories, booted
// with their own systemd, kubelet and containerd. It works only under run.sh.
package nodes

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/test/controlplane"
	"github.com/ccruntime/ccruntime/test/standin/registry"
)

const (
	bridgeAddress = "10.77.0.1"
	patience      = 3 * time.Minute
	pollInterval  = 250 * time.Millisecond
)

// Cluster is a control plane, a registry and nodes. All end with the test that started them.
type Cluster struct {
	Client client.Client
	// Registry is RegistryHost to the nodes.
	Registry *registry.Registry
	Nodes    []*Node

	t *testing.T
	// number keeps the addresses of clusters that run side by side apart.
	number int32
	dir    string
}

var clusters atomic.Int32

// Asset is the path of a file that prepare.sh made.
func Asset(name string) string { return filepath.Join(os.Getenv("CCRUNTIME_LAB_ASSETS"), name) }

// Start returns a cluster with no nodes.
func Start(t *testing.T) *Cluster {
	work := os.Getenv("CCRUNTIME_LAB_WORK")
	if work == "" || os.Getenv("CCRUNTIME_LAB_NETNS") == "" {
		t.Fatal("nodes start only under test/lab/nodes/run.sh: run `make e2e-nodes`")
	}
	c := &Cluster{t: t, number: clusters.Add(1)}
	c.dir = filepath.Join(work, fmt.Sprint("cluster-", c.number))
	c.must(os.Mkdir(c.dir, 0o755))
	c.Registry = registry.StartAt(t, bridgeAddress+":0")
	c.startControlPlane()
	c.Push("busybox:1", c.BusyboxImage())
	return c
}

// startControlPlane binds the API server to the kubernetes Service's own address, so no kube-proxy is needed.
func (c *Cluster) startControlPlane() {
	address, token := fmt.Sprintf("10.96.%d.1", c.number), rand.Text()
	c.run(exec.Command("ip", "address", "add", address+"/32", "dev", "br0"))
	certificate, key, err := cert.GenerateSelfSignedCertKey(address, nil, nil)
	c.must(err)
	signer, err := keyutil.MakeEllipticPrivateKeyPEM()
	c.must(err)
	for name, content := range map[string][]byte{"tls.crt": certificate, "tls.key": key, "signer.key": signer, "tokens.csv": []byte(token + ",admin,admin,system:masters\n")} {
		c.must(os.WriteFile(c.path(name), content, 0o600))
	}
	c.must(clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"lab": {Server: "https://" + address, CertificateAuthorityData: certificate}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"lab": {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{"lab": {Cluster: "lab", AuthInfo: "lab"}},
		CurrentContext: "lab",
	}, c.path("kubeconfig")))

	etcd := fmt.Sprintf("http://127.0.1.%d", c.number)
	c.serve("etcd", "--data-dir", c.path("etcd"), "--unsafe-no-fsync",
		"--listen-client-urls", etcd+":2379", "--advertise-client-urls", etcd+":2379", "--listen-peer-urls", etcd+":2380")
	c.serve("kube-apiserver", "--etcd-servers="+etcd+":2379", "--bind-address="+address, "--secure-port=443",
		"--advertise-address="+address, "--endpoint-reconciler-type=none", fmt.Sprintf("--service-cluster-ip-range=10.96.%d.0/24", c.number),
		"--tls-cert-file="+c.path("tls.crt"), "--tls-private-key-file="+c.path("tls.key"),
		"--token-auth-file="+c.path("tokens.csv"), "--authorization-mode=RBAC", "--service-account-issuer=https://"+address,
		"--service-account-key-file="+c.path("signer.key"), "--service-account-signing-key-file="+c.path("signer.key"),
		"--allow-privileged", "--kubelet-preferred-address-types=InternalIP", "--enable-priority-and-fairness=false")

	config := &rest.Config{Host: "https://" + address, BearerToken: token, QPS: -1, TLSClientConfig: rest.TLSClientConfig{CAData: certificate}}
	c.Client, err = client.New(config, client.Options{Scheme: controlplane.Scheme})
	c.must(err)
	health, err := discovery.NewDiscoveryClientForConfig(config)
	c.must(err)
	c.Await("the API server", func() error { return health.RESTClient().Get().AbsPath("/readyz").Do(c.t.Context()).Error() })
	common := []string{"--kubeconfig=" + c.path("kubeconfig"), "--leader-elect=false", "--secure-port=0"}
	c.serve("kube-scheduler", common...)
	c.serve("kube-controller-manager", append(common, "--root-ca-file="+c.path("tls.crt"), "--service-account-private-key-file="+c.path("signer.key"),
		"--controllers=daemonset,deployment,replicaset,garbagecollector,podgc,nodelifecycle,resourcequota,serviceaccount,serviceaccount-token,root-ca-cert-publisher",
		"--node-monitor-period=2s", "--node-monitor-grace-period=40s")...)
}

func (c *Cluster) serve(program string, args ...string) {
	log, err := os.Create(c.path(program + ".log"))
	c.must(err)
	defer log.Close()
	cmd := exec.Command(Asset("kubernetes/"+program), args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = []string{"GOGC=300"}, log, log
	c.must(cmd.Start())
	c.t.Cleanup(func() {
		_ = cmd.Process.Kill() // It may have exited already.
		_ = cmd.Wait()
		if cmd.ProcessState.Exited() {
			text, _ := os.ReadFile(log.Name())
			c.t.Errorf("%s exited by itself:\n%s", program, text[max(0, len(text)-4096):])
		}
	})
}

// Await polls until check passes, and fails the test with its last error if it never does.
func (c *Cluster) Await(what string, check func() error) {
	c.t.Helper()
	start := time.Now()
	for err := check(); err != nil; err = check() {
		if time.Since(start) > patience {
			c.t.Fatalf("gave up waiting for %s: %v", what, err)
		}
		time.Sleep(pollInterval)
	}
	c.t.Logf("%5.1f s for %s", time.Since(start).Seconds(), what)
}

// Kubeconfig is the path of the admin's kubeconfig.
func (c *Cluster) Kubeconfig() string { return c.path("kubeconfig") }

// Kubectl runs kubectl as the admin, and returns its stdout.
func (c *Cluster) Kubectl(stdin string, args ...string) string {
	c.t.Helper()
	stdout, err := c.TryKubectl(stdin, args...)
	c.must(err)
	return stdout
}

// TryKubectl is Kubectl for a command that may fail.
func (c *Cluster) TryKubectl(stdin string, args ...string) (string, error) {
	return c.asAdmin(Asset("kubernetes/kubectl"), stdin, args)
}

// Ccruntime runs the built CLI as the admin, and returns its stdout even if it fails.
func (c *Cluster) Ccruntime(stdin string, args ...string) (string, error) {
	program, err := controlplane.CLI()
	c.must(err)
	return c.asAdmin(program, stdin, args)
}

func (c *Cluster) asAdmin(program, stdin string, args []string) (string, error) {
	cmd := exec.Command(program, args...)
	cmd.Env = []string{"KUBECONFIG=" + c.Kubeconfig(), "HOME=" + c.dir}
	cmd.Stdin = strings.NewReader(stdin)
	return output(cmd)
}

// Diagnose writes what a person needs to understand a failure.
func (c *Cluster) Diagnose(w io.Writer) {
	for _, args := range [][]string{
		{"get", "ccruntimes", "--output=jsonpath={.items[*].status}"},
		{"get", "nodes", `--output=jsonpath={range .items[*]}{.metadata.name} {.metadata.labels} {.metadata.annotations} {.spec.taints}{"\n"}{end}`},
		{"get", "nodes,pods,daemonsets,runtimeclasses", "--all-namespaces", "--output=wide"},
		{"get", "events", "--all-namespaces", "--field-selector=type=Warning"},
		{"logs", "--namespace", controlplane.Namespace, "--selector=!lab", "--all-containers", "--prefix", "--ignore-errors", "--tail=25"},
	} {
		stdout, err := c.TryKubectl("", append(args, "--request-timeout=20s")...)
		fmt.Fprintf(w, "$ kubectl %s\n%s\n", strings.Join(args, " "), stdout)
		if err != nil {
			fmt.Fprintln(w, err)
		}
	}
	for _, n := range c.Nodes {
		journal, _ := n.TryShell(`journalctl --output=short-precise | grep -vE ': I[0-9]{4} |level=info|Deactivated' | tail -n 40; tail -n 40 /var/log/k3s-agent.log || true`) // A node that is off has none.
		fmt.Fprintf(w, "$ journalctl # on %s\n%s\n", n.Name, journal)
	}
}

func (c *Cluster) path(name string) string { return filepath.Join(c.dir, name) }

func (c *Cluster) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *Cluster) run(cmd *exec.Cmd) {
	c.t.Helper()
	_, err := output(cmd)
	c.must(err)
}

func output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w: %s", strings.Join(cmd.Args, " "), err, &stderr)
	}
	return string(stdout), err
}
