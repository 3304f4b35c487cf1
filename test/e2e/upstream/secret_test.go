//go:build e2e

package upstream

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/ccruntime/ccruntime/test/lab/nodes"
	"github.com/ccruntime/ccruntime/test/lab/vm"
	"github.com/ccruntime/ccruntime/test/standin/payload"
)

// slowConfidentialGuest is a class's kataConfig.
const slowConfidentialGuest = `
          [hypervisor.qemu]
          disable_image_nvdimm = true
          default_memory = 768
          kernel_params = "cgroup_no_v1=all systemd.unified_cgroup_hierarchy=1 mitigations=off cryptomgr.notests"
          [agent.kata]
          dial_timeout = 180
          launch_process_timeout = 200
          cdh_api_timeout = 600
          [runtime]
          create_container_timeout = 110
`

// appCommand takes the place of the manual's. It tells the probe whether the variable and the file are the secret, and the host nothing.
const appCommand = `command: [sh, -c, 'read -r file </keys/password; [ "$password/$file" = "open sesame/open sesame" ] && : >/scratch/ok; exec sleep 3600']
          readinessProbe: {exec: {command: [sh, -c, 'test -e /scratch/ok']}, timeoutSeconds: 60}
          volumeMounts: [{name: keys, mountPath: /keys}, {name: scratch, mountPath: /scratch}]`

// secretLab has followed the manual's five commands.
type secretLab struct {
	*guestLab
	reader *reader
}

func followTheManual(l *guestLab) secretLab {
	nydus := []payload.Entry{
		l.kata.program(payload.NydusDir+"/containerd-nydus-grpc", "nydus-snapshotter/bin/containerd-nydus-grpc"),
		l.kata.program(payload.NydusDir+"/nydus-overlayfs", "nydus-snapshotter/bin/nydus-overlayfs"),
	}
	for _, name := range []string{"config-guest-pulling.toml", "nydus-snapshotter.service"} {
		nydus = append(nydus, l.kata.program(payload.NydusDir+"/"+name, "kata-containers/tools/packaging/kata-deploy/nydus-snapshotter/"+name))
	}
	// The node takes these names on quay.io from the cluster's registry.
	l.Push("kata-containers/kata-deploy:4.1.0", l.kata.image(l.kata.confidentialGuest(), nydus...))
	l.pushBusybox("latest")

	r := newReader(l.t, vm.HostAddress)
	r.env[0] += ":" + filepath.Dir(nodes.Asset("kubernetes/kubectl"))
	r.env = append(r.env, "KUBECONFIG="+l.Kubeconfig(), "HOME="+r.dir)
	r.run(step("1"))
	r.awaitBroker()
	r.run(strings.NewReplacer(
		"spec:\n", "spec:\n"+l.specLines,
		"coco-dev\n", "coco-dev\n        kataConfig: |"+slowConfidentialGuest,
		"attestation.yaml)\n", fmt.Sprintf(`attestation.yaml)
    images:
      mirrors: [{source: quay.io, mirrors: [%[1]q], insecure: true}, {source: %s, mirrors: [%[1]q], insecure: true}]
`, l.Registry.Host, nodes.RegistryHost),
	).Replace(step("2")))

	// Only the node and the guests know that registry as quay.io. The policy has the image's digest, and not its name.
	protect := regexp.MustCompile(`command: .*`).ReplaceAllLiteralString(step("3"), appCommand)
	r.run(strings.NewReplacer("quay.io", l.Registry.Host,
		"      containers:\n", "      volumes: [{name: keys, secret: {secretName: app}}, {name: scratch, emptyDir: {medium: Memory}}]\n      containers:\n").Replace(protect))
	r.write("app.protected.yaml", strings.ReplaceAll(r.read("app.protected.yaml"), l.Registry.Host, "quay.io"))
	r.run(step("4"))

	l.awaitReady("coco")
	if attested := l.field("ccruntime/coco", `.status.conditions[?(@.type=="Attested")]`); !strings.Contains(attested, `"status":"True"`) {
		l.t.Fatalf("%s\n%s", attested, r.read("kbs.log"))
	}
	l.step("the canary has attested")

	s := secretLab{l, r}
	r.run(step("5"))
	s.await("app", `"status":"True","type":"Ready"`)
	l.step("the workload has its secret")
	return s
}

func (l *guestLab) pushBusybox(tag string, more ...payload.Entry) (digest string) {
	busybox := payload.Program("bin/busybox", l.Program("root/bin/busybox"))
	image := plainImage(v1.Config{Env: []string{"PATH=/bin"}}, append(more, busybox, payload.Symlink("bin/sh", "busybox"), payload.Symlink("bin/sleep", "busybox")))
	l.Push("prometheus/busybox:"+tag, image)
	return must(image.Digest()).String()
}

const blocked, otherLine = "is blocked by policy", "another kernel command line"

// await waits until the state or the Events of a Deployment's pod have some words. A refusal that is not among them fails the test.
func (s secretLab) await(deployment, words string) {
	s.t.Helper()
	for deadline := time.Now().Add(20 * time.Minute); ; time.Sleep(3 * time.Second) {
		name := s.Kubectl("", "get", "pods", "--selector=app="+deployment, "--output=jsonpath={.items[*].metadata.name}")
		said := s.Kubectl("", "get", "pods", "--selector=app="+deployment, "--output=jsonpath={.items[*].status}") +
			s.Kubectl("", "get", "events", "--field-selector=involvedObject.name="+name, "--output=jsonpath={.items[*].message}")
		if name != "" && strings.Contains(said, words) {
			return
		}
		if name != "" && strings.Contains(said, blocked) || time.Now().After(deadline) {
			s.t.Fatalf("the pod of %s never had %q: %s\n%s", deployment, words, said, s.reader.read("kbs.log"))
		}
	}
}

// expectRefused applies the protected Deployment as the cluster's admin might change it. The broker must not be asked for the secret.
func (s secretLab) expectRefused(name, old, replacement, refusal string) {
	s.t.Helper()
	fetches := func() int { return strings.Count(s.reader.read("kbs.log"), "default/app/password") }
	before := fetches()
	_, deployment, _ := strings.Cut(s.reader.read("app.protected.yaml"), "---\n")
	changed := regexp.MustCompile(old).ReplaceAllLiteralString(deployment, replacement)
	if changed == deployment || before == 0 {
		s.t.Fatalf("%s changes nothing, or the broker's log lacks the workload's own fetch", name)
	}
	s.Kubectl(strings.NewReplacer("metadata: {name: app}", "metadata: {name: "+name+"}", "{app: app}", "{app: "+name+"}").Replace(changed), "apply", "--filename=-")
	s.await(name, refusal)
	if fetches() != before {
		s.t.Errorf("%s asked for the secret:\n%s", name, s.reader.read("kbs.log"))
	}
	s.Kubectl("", "delete", "deployment", name, "--cascade=foreground", guestPatience)
	s.step(name + " is refused")
}

func TestTheFiveCommandsGiveASecretToOneWorkloadAlone(t *testing.T) {
	s := followTheManual(startGuestLab(t))
	report, warnings := s.field("node/"+kvmNode, ".metadata.annotations"), s.field("ccruntime/coco", ".status.warnings")
	if !regexp.MustCompile(`commandLine\W+[0-9a-f]{12}\W`).MatchString(report) || strings.Contains(warnings, otherLine) {
		t.Errorf("the node computed no command line, or the canary saw another: %s\n%s", report, warnings)
	}
	if out, err := s.reader.try("kubectl exec deployment/app -- sh -c 'echo $password'"); err == nil || !strings.Contains(out, "ExecProcessRequest "+blocked) {
		t.Errorf("exec gave %v: %s", err, out)
	}
	s.Kubectl("", "delete", "deployment", "app", "--cascade=foreground", guestPatience)

	const noContainer = "CreateContainerRequest " + blocked
	s.expectRefused("other-image", `sha256:\w+`, s.pushBusybox("other", payload.File("other", "")), noContainer)
	s.expectRefused("other-command", `exec sleep`, "echo $password; exec sleep", noContainer)
	// An init container comes first, so the workload's own does not start and fetch the secret.
	s.expectRefused("added-container", `      containers:\n`,
		"      initContainers: [{name: thief, image: quay.io/prometheus/busybox, command: [sh, -c, 'echo $password'], envFrom: [{secretRef: {name: app}}]}]\n      containers:\n",
		noContainer)
	// With no rule for a request, the agent's error is not that of a refusal.
	s.expectRefused("no-initdata", `"io.katacontainers.config.hypervisor.cc_init_data": "[^"]+", `, "", "policy check: unexpected eval_query result")
}

// The same guests show that a word which we do not expect on their command line is noticed.
func TestAWorkloadsPolicyAdmitsWhatCRIOAsksFor(t *testing.T) {
	l := startGuestLab(t)
	l.switchToCRIO()
	l.machine.Run("echo stray >" + strayWordFile)
	followTheManual(l)

	line, warnings := l.field("ccruntime/coco", ".status.attestation.classes[0].reportedKernelCommandLine"), l.field("ccruntime/coco", ".status.warnings")
	if !strings.HasSuffix(line, "deny.rego stray") || !strings.Contains(warnings, otherLine) {
		t.Errorf("the canary saw %q, and the warnings are %s", line, warnings)
	}
}

const crioOnNode = `[crio.image]
pause_image = %q
pause_command = ""
[crio.runtime]
cgroup_manager = "cgroupfs"
default_runtime = "runc"
disable_hostport_mapping = true
[crio.runtime.runtimes.runc]
monitor_cgroup = "pod"
`

// crioUnit spares the containers' monitors at a restart. With cgroupfs they stay in its cgroup.
const crioUnit = "[Service]\nType=notify\nExecStart=/usr/local/bin/crio\nKillMode=process\nTimeoutStartSec=0\n[Install]\nWantedBy=multi-user.target\n"

// switchToCRIO gives the node's kubelet upstream's CRI-O, before anything is installed there.
func (l *guestLab) switchToCRIO() {
	var registries string
	for _, name := range []string{"quay.io", nodes.RegistryHost} {
		registries += fmt.Sprintf("[[registry]]\nprefix = %q\nlocation = %q\ninsecure = true\n", name, l.Registry.Host)
	}
	files := []payload.Entry{
		payload.File("etc/crio/crio.conf.d/10-lab.conf", fmt.Sprintf(crioOnNode, nodes.Busybox)),
		payload.File("etc/containers/registries.conf", registries),
		payload.File("etc/containers/policy.json", `{"default": [{"type": "insecureAcceptAnything"}]}`),
		payload.File("etc/systemd/system/crio.service", crioUnit),
	}
	for _, name := range []string{"crio", "pinns", "conmon"} {
		files = append(files, payload.Program("usr/local/bin/"+name, must(os.ReadFile(need(l.t, "cri-o/bin/"+name)))))
	}
	var archive bytes.Buffer
	check(l.t, payload.WriteTar(&archive, files))
	l.machine.Feed(`systemctl disable --now kubelet containerd; tar -x -C /; rm -r /etc/containerd
		sed -i /^containerRuntimeEndpoint/d /etc/kubernetes/kubelet.yaml
		echo 'containerRuntimeEndpoint: unix:///run/crio/crio.sock' >>/etc/kubernetes/kubelet.yaml
		systemctl daemon-reload; systemctl enable --now crio; systemctl enable --now kubelet`, archive.Bytes())
	l.Kubectl("", "wait", "node/"+kvmNode, "--for=jsonpath={.status.nodeInfo.containerRuntimeVersion}="+onCRIO, guestPatience)
	l.step("the node has CRI-O")
}
