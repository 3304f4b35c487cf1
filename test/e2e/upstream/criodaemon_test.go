//go:build e2e

package upstream

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/crane"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/pelletier/go-toml/v2"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/standin/crio"
	"github.com/ccruntime/ccruntime/test/standin/registry"
)

const (
	crioSocket = "/run/crio/crio.sock"
	// hostsOwnCRIOConfig suits a host with no systemd and no firewall.
	hostsOwnCRIOConfig = `[crio]
storage_driver = "overlay"
[crio.image]
pause_image = %q
[crio.runtime]
cgroup_manager = "cgroupfs"
default_runtime = "runc"
disable_hostport_mapping = true
[crio.runtime.runtimes.runc]
monitor_cgroup = "pod"
`
	// emptyNetwork is a CNI plugin that reports an address and makes no interface.
	emptyNetwork = `#!/bin/sh
cat >/dev/null
case $CNI_COMMAND in
VERSION) echo '{"cniVersion": "1.0.0", "supportedVersions": ["1.0.0"]}' ;;
ADD) echo '{"cniVersion": "1.0.0", "ips": [{"address": "192.0.2.1/24"}]}' ;;
esac
`
)

// crioDaemon is upstream's CRI-O, running on a kataHost.
type crioDaemon struct {
	*kataHost
	client cri.RuntimeServiceClient
	stop   func()
}

// setUpCRIO gives the host what CRI-O needs before our installer has been there.
func (h *kataHost) setUpCRIO() {
	for program := range strings.FieldsSeq("crio pinns conmon runc") {
		need(h.t, "cri-o/bin/"+program)
	}
	images := registry.Start(h.t)
	pause := must(mutate.Config(must(crane.Image(map[string][]byte{"pause": nil})), v1.Config{Entrypoint: []string{"/pause"}}))
	h.write("/etc/crio/crio.conf.d/10-host.conf", fmt.Sprintf(hostsOwnCRIOConfig, images.Push("pause:1", pause)))
	h.write("/etc/containers/policy.json", `{"default": [{"type": "insecureAcceptAnything"}]}`)
	h.write("/etc/containers/registries.conf", fmt.Sprintf("[[registry]]\nlocation = %q\ninsecure = true\n", images.Host))
	h.write("/etc/cni/net.d/pods.conflist", `{"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "empty"}]}`)
	h.write("/opt/cni/bin/empty", emptyNetwork)
}

// copyInstaller puts the installer and its inputs inside the host, where it finds CRI-O's program and mounts.
func (h *kataHost) copyInstaller(spec v1beta1.CcRuntimeSpec) {
	h.write("/tmp/spec.json", h.cli(spec, "render", "-o", "nodespec"))
	check(h.t, exec.Command("cp", "-a", h.payload, h.root+"/tmp/payload").Run())
	h.write("/usr/bin/ccruntime-node", string(must(os.ReadFile(filepath.Join(os.Getenv("CCRUNTIME_BIN"), "ccruntime-node")))))
}

// runToEnd runs a script on the host, and fails if that does.
func (h *kataHost) runToEnd(script string) {
	h.t.Helper()
	h.write("/tmp/status", "")
	defer h.start("trap 'echo $? >/tmp/status' EXIT\n" + script)()
	h.await("the script to end", func() bool { return h.read("/tmp/status") != "" })
	if h.read("/tmp/status") != "0\n" {
		h.t.Fatalf("the script failed:\n%s", h.read("/tmp/output"))
	}
}

func (h *kataHost) runInstaller(arguments string) (report hostReport) {
	h.t.Helper()
	h.runToEnd("ccruntime-node " + arguments + " >/tmp/result || true")
	check(h.t, json.Unmarshal([]byte(h.read("/tmp/result")), &report))
	return report
}

// listFiles covers the places where CRI-O writes.
func (h *kataHost) listFiles() string {
	return string(must(exec.Command("find", h.root+"/etc", h.root+"/opt", h.root+"/run", h.root+"/var", "-printf", "%p %s\n").Output()))
}

func (h *kataHost) startCRIO() *crioDaemon { return h.startCRIOBy("crio") }

func (h *kataHost) startCRIOBy(command string) *crioDaemon {
	check(h.t, os.RemoveAll(h.root+crioSocket))
	c := &crioDaemon{kataHost: h, stop: h.start(command)}
	h.t.Cleanup(c.stop)
	h.await("CRI-O's socket", func() bool { _, err := os.Stat(h.root + crioSocket); return err == nil })
	connection := must(grpc.NewClient("unix://"+h.socket(crioSocket), grpc.WithTransportCredentials(insecure.NewCredentials())))
	h.t.Cleanup(func() { connection.Close() })
	c.client = cri.NewRuntimeServiceClient(connection)
	h.await("CRI-O to answer", func() bool { _, err := c.client.Version(h.t.Context(), &cri.VersionRequest{}); return err == nil })
	return c
}

// config returns what the daemon says that it loaded.
func (c *crioDaemon) config() crio.Config {
	client := http.Client{Transport: &http.Transport{
		DialContext: func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", c.socket(crioSocket)) },
	}}
	response, err := client.Get("http://crio/config")
	check(c.t, err)
	defer response.Body.Close()
	var loaded struct {
		CRIO struct{ Runtime crio.Config }
	}
	check(c.t, toml.NewDecoder(response.Body).Decode(&loaded))
	return loaded.CRIO.Runtime
}

// runPod asks for a sandbox as the kubelet does. It returns what the real shim gave its hypervisor,
// and the annotations in the bundle that CRI-O gave the shim.
func (c *crioDaemon) runPod(class string, annotations map[string]string) (launch, map[string]string) {
	c.t.Helper()
	uid := strings.ToLower(rand.Text())
	pod := &cri.PodSandboxConfig{
		Metadata: &cri.PodSandboxMetadata{Name: uid, Namespace: "default", Uid: uid}, Annotations: annotations, LogDirectory: "/tmp",
		Linux: &cri.LinuxPodSandboxConfig{CgroupParent: "/pod", SecurityContext: &cri.LinuxSandboxSecurityContext{NamespaceOptions: &cri.NamespaceOption{}}},
	}
	got, err := c.untilLaunch(func(context.Context) error {
		// CRI-O deletes the bundle of a request that is given up, so this one lasts as long as the test.
		_, err := c.client.RunPodSandbox(c.t.Context(), &cri.RunPodSandboxRequest{RuntimeHandler: class, Config: pod})
		return err
	})
	if err != nil {
		c.t.Fatalf("%s: %v\n%s", class, err, c.read("/tmp/output"))
	}
	for _, name := range must(filepath.Glob(c.root + "/run/containers/storage/overlay-containers/*/userdata/config.json")) {
		var bundle struct {
			Annotations map[string]string
		}
		check(c.t, json.Unmarshal(must(os.ReadFile(name)), &bundle))
		if bundle.Annotations["io.kubernetes.cri-o.KubeName"] == uid {
			return got, bundle.Annotations
		}
	}
	c.t.Fatalf("CRI-O has no bundle for the pod of %s", class)
	return launch{}, nil
}
