//go:build e2e

package upstream

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
)

const (
	goShim, rustShim = "/opt/kata/bin/containerd-shim-kata-v2", "/opt/kata/runtime-rs/bin/containerd-shim-kata-v2"
	onCRIO           = "cri-o://1.36.3"
	onContainerd     = "containerd://2.2.10"
	// overrides holds the files of guestKernelImage and guestInitrdImage.
	overrides = "/tmp/overrides"
	// nullDevice is the number of /dev/null, which every placeholder device has.
	nullDevice = 1<<8 | 3

	// recorder takes the place of each hypervisor. It keeps what the shim gave it, and starts no guest.
	recorder = `#!/bin/bash
for word; do [[ $word =~ (/run/kata-containers/shared/initdata/[^,]*) ]] && cp "${BASH_REMATCH[1]}" /tmp/initdata; done
printf '%s\n' "$0" "$@" >/tmp/launching
mv /tmp/launching /tmp/launched
exec sleep infinity
`
	// idleDaemon takes the place of virtiofsd, which the shims start first. runtime-rs waits for this line.
	idleDaemon = "#!/bin/sh\necho 'Waiting for vhost-user socket connection' >&2\nexec sleep infinity\n"
)

// kataHost is a root directory on which the installer and upstream's programs run. The configurations are those
// of Kata's payload, the shims are upstream's, and the hypervisors, guest files and devices are placeholders.
type kataHost struct {
	t             *testing.T
	root, payload string
}

func newKataHost(t *testing.T) *kataHost {
	for _, name := range []string{"kata-static" + goShim, "kata-static" + rustShim, "cri-o/bin"} {
		need(t, name)
	}
	h := &kataHost{t: t, root: t.TempDir(), payload: t.TempDir()}
	archive := filepath.Join(os.Getenv("CCRUNTIME_PAYLOADS"), "kata-deploy-4.1.0.tar.gz")
	if out, err := exec.Command("tar", "-xzf", archive, "-C", h.payload).CombinedOutput(); err != nil {
		t.Fatalf("set CCRUNTIME_PAYLOADS to a directory that holds kata-deploy-4.1.0.tar.gz: %v: %s", err, out)
	}
	for dir := range strings.FieldsSeq("dev/shm dev/pts dev/net etc mnt opt proc run sys tmp usr var/lib var/tmp") {
		check(t, os.MkdirAll(filepath.Join(h.root, dir), 0o755))
	}
	for link, target := range map[string]string{"bin": "usr/bin", "sbin": "usr/sbin", "lib": "usr/lib", "lib64": "usr/lib64", "var/run": "../run", "dev/ptmx": "pts/ptmx"} {
		check(t, os.Symlink(target, filepath.Join(h.root, link)))
	}
	for device := range strings.FieldsSeq("kvm vhost-vsock vhost-net net/tun") {
		check(t, syscall.Mknod(h.root+"/dev/"+device, syscall.S_IFCHR|0o600, nullDevice))
	}
	h.write("/etc/passwd", "root:x:0:0::/:/bin/sh\n")
	h.write("/etc/resolv.conf", "")
	h.write(overrides+"/kernel/kernel", "our own kernel")
	h.write(overrides+"/initrd/initrd", "our own initrd")
	h.serveSyslog()
	t.Cleanup(h.removeCgroups)
	return h
}

func (h *kataHost) write(name, text string) {
	check(h.t, os.MkdirAll(filepath.Dir(h.root+name), 0o755))
	check(h.t, os.WriteFile(h.root+name, []byte(text), 0o755))
}

// read returns "" for a file that is absent.
func (h *kataHost) read(name string) string {
	data, _ := os.ReadFile(h.root + name)
	return string(data)
}

// socket gives a name for one of the host's sockets that fits in an address.
func (h *kataHost) socket(name string) string {
	dir := must(os.Open(filepath.Dir(h.root + name)))
	h.t.Cleanup(func() { dir.Close() })
	return fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), filepath.Base(name))
}

// serveSyslog discards messages. Without the socket, the Go shim stops halfway through its configuration.
func (h *kataHost) serveSyslog() {
	listener := must(net.ListenUnixgram("unixgram", &net.UnixAddr{Name: h.socket("/dev/log")}))
	h.t.Cleanup(func() { listener.Close() })
	go io.Copy(io.Discard, listener) //nolint:errcheck // It returns only when the socket is closed.
}

// start runs a script on the host, with its output in /tmp/output. stop ends all that it started.
func (h *kataHost) start(script string) (stop func()) {
	output := must(os.Create(h.root + "/tmp/output"))
	defer output.Close()
	cmd := exec.Command("testdata/enter.sh", h.root, need(h.t, "."), script)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = output, output, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	check(h.t, cmd.Start())
	return func() {
		// It may have ended by itself, and its status is that of the signal.
		_, _ = cmd.Process.Kill(), cmd.Wait()
		h.removeCgroups()
	}
}

// removeCgroups also waits for the host's processes, since a cgroup is busy until its last one has ended.
func (h *kataHost) removeCgroups() {
	h.await("the host's processes to end", func() bool {
		var left []string
		for dir := range strings.FieldsSeq(h.read("/cgroups")) {
			if _, err := os.Stat(dir); err == nil {
				left = append(left, dir)
			}
		}
		return len(left) == 0 || exec.Command("find", append(left, "-depth", "-type", "d", "-delete")...).Run() == nil
	})
	h.write("/cgroups", "")
}

func (h *kataHost) await(what string, done func() bool) {
	h.t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			h.t.Fatalf("waited a minute for %s; the host printed:\n%s", what, h.read("/tmp/output"))
		}
	}
}

// hostReport is part of the installer's result.
type hostReport struct {
	OK                       bool
	Reason, Message, Runtime string
	Warnings                 []string
	Workloads                []v1beta1.Workload
	Classes                  []struct {
		Name, Reason, Message, InitData string
		Ready                           bool
		CRIOAnnotations                 []string
	}
}

func (h *kataHost) installer(args ...string) (report hostReport) {
	out, failed := exec.Command(filepath.Join(os.Getenv("CCRUNTIME_BIN"), "ccruntime-node"), append(args, "--root", h.root)...).Output()
	if err := json.Unmarshal(out, &report); err != nil {
		h.t.Fatalf("%q ended with %v, and printed: %s", args, failed, out)
	}
	return report
}

// withSpec runs preflight or apply, on files only.
func (h *kataHost) withSpec(action, runtime, nodeSpec string) hostReport {
	h.write("/tmp/spec.json", nodeSpec)
	return h.installer(action, "--no-restart", "--runtime", runtime, "--spec", h.root+"/tmp/spec.json", "--payload", h.payload, "--overrides", h.root+overrides)
}

// cli runs ccruntime on a CcRuntime that has Kata 4.1.0 as its payload.
func (h *kataHost) cli(spec v1beta1.CcRuntimeSpec, args ...string) string {
	spec.Config.PayloadImage = "quay.io/kata-containers/kata-deploy:4.1.0"
	object := v1beta1.CcRuntime{Spec: spec}
	object.APIVersion, object.Kind, object.Name = "confidentialcontainers.org/v1beta1", "CcRuntime", "kata"
	h.write("/tmp/ccruntime.yaml", string(must(yaml.Marshal(object))))
	var stderr bytes.Buffer
	cmd := exec.Command(filepath.Join(os.Getenv("CCRUNTIME_BIN"), "ccruntime"), append(args, "-f", h.root+"/tmp/ccruntime.yaml")...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		h.t.Fatalf("ccruntime %q: %v: %s", args, err, &stderr)
	}
	return string(out)
}

func (h *kataHost) install(runtime string, spec v1beta1.CcRuntimeSpec) hostReport {
	h.t.Helper()
	report := h.withSpec("apply", runtime, h.cli(spec, "render", "-o", "nodespec"))
	if !report.OK {
		h.t.Fatalf("apply failed: %+v", report)
	}
	return report
}

// plantRecorders replaces the placeholders that the installer put on the host, and adds none.
func (h *kataHost) plantRecorders() {
	for pattern, script := range map[string]string{
		"bin/qemu-system-*": recorder, "bin/cloud-hypervisor": recorder, "bin/firecracker": recorder, "bin/jailer": recorder, "bin/openvmm": recorder,
		"libexec/virtiofsd": idleDaemon,
	} {
		for _, name := range must(filepath.Glob(h.root + "/opt/kata/" + pattern)) {
			check(h.t, os.WriteFile(name, []byte(script), 0o755))
		}
	}
}

// launch is what a shim gave its hypervisor. It is empty if the shim started none.
type launch struct {
	command, initData string
	arguments         []string
}

func (l launch) valueOf(flag string) string { return l.arguments[slices.Index(l.arguments, flag)+1] }

// takeLaunch returns the recorder's notes, and removes them.
func (h *kataHost) takeLaunch() launch {
	arguments := strings.Split(h.read("/tmp/launched"), "\n")
	got := launch{command: strings.Join(arguments, " "), arguments: arguments}
	// The disk has a magic word and a length, of 8 bytes each, before the compressed document.
	if disk := h.read("/tmp/initdata"); disk != "" {
		document := must(gzip.NewReader(strings.NewReader(disk[16:])))
		document.Multistream(false)
		got.initData = string(must(io.ReadAll(document)))
	}
	check(h.t, os.RemoveAll(h.root+"/tmp/launched"))
	check(h.t, os.RemoveAll(h.root+"/tmp/initdata"))
	return got
}
