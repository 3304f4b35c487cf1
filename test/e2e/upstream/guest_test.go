//go:build e2e

package upstream

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/ccruntime/ccruntime/hack/oci"
	"github.com/ccruntime/ccruntime/test/controlplane"
	"github.com/ccruntime/ccruntime/test/lab/nodes"
	"github.com/ccruntime/ccruntime/test/lab/vm"
	"github.com/ccruntime/ccruntime/test/standin/payload"
)

const (
	kvmNode = "kvm"
	// guestPatience is for anything that boots a guest under two layers of emulation.
	guestPatience = "--timeout=20m"
	// slowGuest is a class's kataConfig. The image would need a driver that Debian's kernel loads only later.
	slowGuest = `
          [hypervisor.qemu]
          image = ""
          initrd = "/opt/kata/share/kata-containers/kata-containers-initrd.img"
          default_memory = 768
          kernel_params = "cgroup_no_v1=all systemd.unified_cgroup_hierarchy=1 mitigations=off cryptomgr.notests"
          [agent.kata]
          dial_timeout = 150
`
)

// guestLab is a real cluster with one node on which Kata starts real guests. The manager has another node, which is quicker.
type guestLab struct {
	*nodes.Cluster
	t       *testing.T
	machine *vm.VM
	kata    kataMaker
	// lines of a CcRuntime's spec that choose that node, and allow for its speed.
	specLines string
}

func startGuestLab(t *testing.T) *guestLab {
	need(t, "kata-static/usr/bin/kata-agent")
	l := &guestLab{Cluster: nodes.Start(t), t: t}
	l.kata = kataMaker{t, l.Cluster}
	l.AddNode("control", nodes.Containerd2).Boot()
	l.DeployOperator()
	l.Kubectl("", "cordon", "control")
	l.machine = l.BootKVMNode(kvmNode)
	t.Cleanup(func() {
		if t.Failed() {
			l.Diagnose(t.Output())
			journal, _ := l.machine.Try("journalctl -t kata -t containerd -t crio -t virtiofsd -t containerd-nydus-grpc -n 120 --no-pager -o cat | cut -c -600", nil)
			t.Log(journal)
		}
	})
	for _, state := range []string{"create", "condition=Ready"} {
		l.Kubectl("", "wait", "node/"+kvmNode, "--for="+state, guestPatience)
	}
	// The operator's image has the manager too, which a guest would take minutes to pull.
	installer := plainImage(v1.Config{}, []payload.Entry{payload.Program(oci.InstallerPath[1:], must(os.ReadFile(must(controlplane.Installer()))))})
	l.specLines = fmt.Sprintf(`  ccNodeSelector: {matchLabels: {kubernetes.io/hostname: %s}}
  installerImage: %s
  rollout: {restartTimeoutSeconds: 200, canary: {timeoutSeconds: 900}}
`, kvmNode, l.Push("installer:1", installer))
	l.step("the node is Ready")
	return l
}

func (l *guestLab) step(title string) {
	l.t.Helper()
	l.t.Log(time.Now().Format(time.TimeOnly), title)
}

func (l *guestLab) awaitReady(name string) {
	l.t.Helper()
	if out, err := l.Ccruntime("", "status", name, "--wait", guestPatience); err != nil {
		l.t.Fatalf("%v\n%s", err, out)
	}
	l.step(name + " is Ready")
}

func (l *guestLab) field(object, path string) string {
	return l.Kubectl("", "get", object, "--output=jsonpath={"+path+"}")
}

func TestAPodRunsInARealGuestThroughAFailedTrialAndAGoodSwitch(t *testing.T) {
	l := startGuestLab(t)
	apply := func(image string) {
		l.Kubectl(fmt.Sprintf(`apiVersion: confidentialcontainers.org/v1beta1
kind: CcRuntime
metadata: {name: kata}
spec:
%s  config:
    payloadImage: %s
    runtimeClasses:
      - name: kata-qemu
        kataConfig: |`+slowGuest, l.specLines, image), "apply", "--filename=-")
	}
	apply(l.Push("kata-deploy:4.1.0", l.kata.image(l.kata.initrd())))
	l.awaitReady("kata")
	// A canary that could not be tried leaves a revision untested, and the CcRuntime Ready.
	if outcomes := l.field("ccruntime/kata", ".status.history[*].outcome"); outcomes != "Good" {
		t.Fatalf("the revisions are %s, so no canary has run", outcomes)
	}

	l.Kubectl("", "run", "app", "--image="+nodes.Busybox, `--overrides={"spec":{"runtimeClassName":"kata-qemu"}}`)
	l.Kubectl("", "wait", "pod/app", "--for=condition=Ready", guestPatience)
	inPod := func(script string) string {
		return strings.TrimSpace(l.Kubectl("", "exec", "app", "--", "sh", "-c", script))
	}
	guestKernel, nodeKernel := inPod("busybox uname -r"), l.machine.Run("uname -r")
	if guestKernel == "" || guestKernel == nodeKernel {
		t.Fatalf("the pod's kernel is %q, and the node's %s", guestKernel, nodeKernel)
	}
	l.step("a pod runs on Linux " + guestKernel + ", and its node on " + nodeKernel)
	const bootID = "busybox cat /proc/sys/kernel/random/boot_id"
	before := inPod(bootID)
	const currentTree = "readlink /opt/kata/current"
	installed := l.machine.Run(currentTree)

	apply(l.Push("broken/kata-deploy:4.1.0", l.kata.image([]payload.Entry{payload.File(initrdPath, "not an initrd")})))
	l.Kubectl("", "wait", "ccruntime/kata", `--for=jsonpath={.status.conditions[?(@.type=="Stalled")].reason}=TrialFailed`, guestPatience)
	l.step(l.field("ccruntime/kata", `.status.conditions[?(@.type=="Stalled")].message`))
	if now := l.machine.Run(currentTree); now != installed {
		t.Errorf("the node had %s, and after the failed trial it has %s", installed, now)
	}

	const runtimeStart = "systemctl show containerd --property=InvocationID"
	started := l.machine.Run(runtimeStart)
	apply(l.Push("good/kata-deploy:4.1.0", l.kata.image(l.kata.initrd(payload.File("etc/another-release", "")))))
	l.awaitReady("kata")
	if outcomes := l.field("ccruntime/kata", ".status.history[*].outcome"); outcomes != "Good Failed Good" {
		t.Errorf("the revisions are %s", outcomes)
	}
	if l.machine.Run(currentTree) == installed || l.machine.Run(runtimeStart) != started {
		t.Error("the node was not switched, or containerd was restarted")
	}
	l.Kubectl("", "run", "later", "--image="+nodes.Busybox, `--overrides={"spec":{"runtimeClassName":"kata-qemu"}}`)
	l.Kubectl("", "wait", "pod/later", "--for=condition=Ready", guestPatience)
	// Each QEMU names the guest files of the tree that its pod was started from.
	if trees := l.machine.Run(`ps -e -ww -o args | grep -o '[-]initrd /opt/kata/revisions/[0-9a-f]*' | sort -u | wc -l`); trees != "2" {
		t.Errorf("the two pods' guests run from %s trees", trees)
	}
	if after, restarts := inPod(bootID), l.field("pod/app", ".status.containerStatuses[0].restartCount"); after != before || restarts != "0" {
		t.Errorf("the first pod's guest was %s and is %s, after %s restarts", before, after, restarts)
	}
}
