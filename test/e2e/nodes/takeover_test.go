//go:build e2e

package nodes_test

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/controlplane"
	"github.com/ccruntime/ccruntime/test/lab/nodes"
	"github.com/ccruntime/ccruntime/test/standin/payload"
)

const (
	archivedAccount = "cc-operator-controller-manager"
	archivedDropIn  = "/opt/kata/containerd/config.d/kata-deploy.toml"
	archivedProxy   = "/etc/containerd/config.toml.d/nydus-snapshotter.toml"
	archivedNydus   = "/opt/confidential-containers/bin/containerd-nydus-grpc"
	archivedConfig  = "/opt/confidential-containers/share/nydus-snapshotter/config-coco-guest-pulling.toml"
	nydusSocket     = "/run/containerd-nydus/containerd-nydus-grpc.sock"
)

type takeover struct {
	*lab
	old, current *nodes.Node
	running      []workload
}

func TestTakeoverFromTheArchivedOperator(t *testing.T) {
	l := &takeover{lab: newLab(t)}
	l.run(l.start, l.waitForTheAdmin, l.takeOver, l.remove)
}

func archivedHandler(shim, more string) string {
	return fmt.Sprintf(`
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.kata-%[1]s]
runtime_type = "io.containerd.kata-%[1]s.v2"
runtime_path = "/opt/kata/bin/containerd-shim-kata-v2"
privileged_without_host_devices = true
pod_annotations = [ "io.katacontainers.*",]
%[2]s
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.kata-%[1]s.options]
ConfigPath = "/opt/kata/share/defaults/kata-containers/configuration-%[1]s.toml"
`, shim, more)
}

// layOut gives a node what kata-deploy 3.23 and reqs-payload leave. kata-deploy
// edits the main file on containerd 1, and imports one of its own on 2.
func (l *takeover) layOut(n *nodes.Node, kata string) {
	l.must(exec.Command("cp", "-a", filepath.Join(kata, payload.TreeDir), filepath.Join(n.Root, "opt")).Run())
	handlers := archivedHandler("qemu", "") + archivedHandler("qemu-coco-dev", `snapshotter = "nydus"`)
	config := n.ReadFile(configFile) + "\n[plugins.\"io.containerd.grpc.v1.cri\".containerd]\ndisable_snapshot_annotations = false\n"
	if n == l.old {
		n.WriteFile(configFile, fmt.Sprintf("imports = [%q]\n", archivedProxy)+config+handlers)
	} else {
		n.WriteFile(configFile, fmt.Sprintf("imports = [%q, %q]\n", archivedProxy, archivedDropIn)+config)
		n.WriteFile(archivedDropIn, handlers)
	}
	n.Put(
		payload.Symlink("/usr/local/bin/containerd-shim-kata-qemu-v2", "/opt/kata/bin/containerd-shim-kata-v2"),
		payload.Symlink("/usr/local/bin/containerd-shim-kata-qemu-coco-dev-v2", "/opt/kata/bin/containerd-shim-kata-v2"),
		payload.File(archivedProxy, fmt.Sprintf("[proxy_plugins]\n  [proxy_plugins.nydus]\n\ttype = \"snapshot\"\n\taddress = %q\n", nydusSocket)),
		payload.Program(archivedNydus, l.Program("programs/nydus")),
		payload.File(archivedConfig, fmt.Sprintf("root = %q\naddress = %q\n", nydusData, nydusSocket)),
		payload.File("/etc/systemd/system/nydus-snapshotter.service", "[Unit]\nBefore=containerd.service\n[Service]\nExecStart="+archivedNydus+
			" --config "+archivedConfig+" --log-to-stdout\n[Install]\nRequiredBy=containerd.service\n"),
		payload.Symlink("/etc/systemd/system/containerd.service.requires/nydus-snapshotter.service", "/etc/systemd/system/nydus-snapshotter.service"),
	)
}

func (l *takeover) start() {
	kata := l.t.TempDir()
	l.must(payload.Write(kata, l.payloadOptions(payload.Tree, "1.0.0")))
	l.old, l.current = l.AddNode("old", nodes.Containerd1), l.AddNode("current", nodes.Containerd2)
	for _, n := range l.Nodes {
		l.layOut(n, kata)
	}
	l.boot(l.Nodes...)
	l.pushKata(payload.Tree, "1.0.0")
	l.pushScript("archived:1", "archived.sh", "deploy.sh")

	l.Kubectl("", "apply", "--server-side", "--filename=../../../deploy/crd/confidentialcontainers.org_ccruntimes.yaml", "--filename=../../../deploy/namespace.yaml")
	l.Await("the CRD", func() error {
		_, err := l.TryKubectl("", "get", "ccruntimes")
		return err
	})
	l.Kubectl("", "label", "nodes", "--all", "node.kubernetes.io/worker=", "katacontainers.io/kata-runtime=true", "confidentialcontainers.org/preinstall=done")
	uid := l.Kubectl(string(l.testdata("archived-ccruntime.yaml")), "apply", "--filename=-", "--output=jsonpath={.metadata.uid}")
	l.apply(strings.ReplaceAll(string(l.testdata("archived-cluster.yaml")), "OWNER", uid))
	l.running = append(l.startPods("kata", "kata-qemu", l.Nodes...), l.startPods("nydus", "kata-qemu-coco-dev", l.current)...)
	l.Kubectl("", "rollout", "status", "--namespace", controlplane.Namespace, "daemonset/cc-operator-daemon-install", "--timeout=3m")
}

func (l *takeover) waitForTheAdmin() {
	l.expectStarts(nil, func() {
		l.DeployOperator()
		l.awaitCondition(v1beta1.ConditionStalled, v1beta1.ReasonArchivedOperatorPresent, archivedAccount)
	})
}

func (l *takeover) takeOver() {
	l.expectStarts(l.onceEach(), func() {
		l.Kubectl("", "delete", "serviceaccount", "--namespace", controlplane.Namespace, archivedAccount)
		cr := l.awaitCondition(v1beta1.ConditionReady)
		if len(cr.Finalizers) != 1 || cr.Finalizers[0] != v1beta1.Finalizer {
			l.t.Errorf("the finalizers are %v", cr.Finalizers)
		}
	})
	l.expectUndisturbed(l.running...)
	status, err := l.Ccruntime("", "status", "lab")
	l.must(errors.Join(err, mentions(status, "nydus-snapshotter.service is left running")))
	for _, n := range l.Nodes {
		if n.ReadFile("/var/log/archived-reset") == "" {
			l.t.Errorf("the old preStop hook never ran on %s, so this test proves nothing about it", n.Name)
		}
	}
	if sets := l.Kubectl("", "get", "daemonsets", "--all-namespaces", "--output=name"); strings.Contains(sets, "cc-operator") {
		l.t.Errorf("the DaemonSets are:\n%s", sets)
	}
	fresh := append(l.startPods("fresh", "kata-qemu", l.Nodes...), l.startPods("fresh-nydus", "kata-qemu-coco-dev", l.current)...)
	l.expectKernel("1.0.0", fresh...)
	l.running = append(l.running, fresh...)
}

func (l *takeover) remove() {
	l.deletePods(l.running...)
	l.expectStarts(l.onceEach(), func() {
		l.Kubectl("", "delete", resource, "--wait=false")
		l.awaitGone()
	})
	l.expectNoTrace(l.Nodes...)
	// No class could use nydus on containerd 1.6, so there it never became ours.
	for n, words := range map[*nodes.Node]string{l.old: "kata", l.current: "kata|nydus"} {
		if left := n.Shell("(containerd config dump; find /opt /usr/local/bin /etc/systemd) | grep -E '" + words + "' || true"); left != "" {
			l.t.Errorf("%s still has:\n%s", n.Name, left)
		}
	}
	l.startPods("ordinary", "", l.Nodes...)
}
