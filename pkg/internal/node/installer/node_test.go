package installer

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
	"github.com/ccruntime/ccruntime/pkg/internal/node/host"
	"github.com/ccruntime/ccruntime/pkg/internal/node/service"
	"github.com/ccruntime/ccruntime/pkg/internal/node/transaction"
	criostandin "github.com/ccruntime/ccruntime/test/standin/crio"
	standin "github.com/ccruntime/ccruntime/test/standin/payload"
)

const (
	onCRIO        = "cri-o://1.33.0"
	onOldCRIO     = "cri-o://1.29.0"
	onContainerd1 = "containerd://1.7.27"
	onContainerd2 = "containerd://2.2.1"
	onK3s         = "containerd://2.1.4-k3s1"

	recoveryUnit = "/etc/systemd/system/ccruntime-recover.service"

	nydusService = "nydus-snapshotter"
	nydusUnit    = "/etc/systemd/system/nydus-snapshotter.service"
	nydusConfig  = "/opt/kata/nydus-snapshotter/config.toml"
	nydusRoot    = "/var/lib/containerd-nydus"
	nydusSocket  = "/run/containerd-nydus/containerd-nydus-grpc.sock"

	k3sConfig   = "/var/lib/rancher/k3s/agent/etc/containerd/config.toml"
	k3sTemplate = "/var/lib/rancher/k3s/agent/etc/containerd/config-v3.toml.tmpl"

	containerdConfig = "/etc/containerd/config.toml"
	containerdSocket = "/run/containerd/containerd.sock"
	adminsConfig     = "version = 2\n# the admin's\n" +
		"[plugins.\"io.containerd.grpc.v1.cri\".containerd.runtimes.runc]\n  runtime_type = 'io.containerd.runc.v2'\n"
	stockCRIO = "[crio.runtime]\ndefault_runtime = \"runc\"\nselinux = true\n" +
		"[crio.runtime.runtimes.runc]\nallowed_annotations = [\"io.containers.trace-syscall\"]\n" +
		"[crio.runtime.workloads.openshift-builder]\nactivation_annotation = \"io.openshift.builder\"\n" +
		"allowed_annotations = [\"io.kubernetes.cri-o.userns-mode\"]\n"
)

// node is a host in a directory. Once booted it has a service manager and a
// runtime, which are stand-ins that serve real sockets.
type node struct {
	t             *testing.T
	root, runtime string
	self          string

	// fault, if set, is asked before each change.
	fault func(op, name string) error
	// workers are the transactions that the service manager runs.
	workers sync.WaitGroup
	working atomic.Int32

	mutex sync.Mutex
	// stop ends each running daemon.
	stop     map[string]func()
	log      string
	restarts map[string]int
	started  []string
	// loadedConfig is what the runtime read when it last started.
	loadedConfig string
	// breaks says why the runtime does not start with a configuration; hangs makes it do so silently.
	breaks func(config string) error
	hangs  bool
	// hides is a handler that the runtime does not load.
	hides string
	// lacksAnnotation is one that the node's CRI-O does not know.
	lacksAnnotation string
	// hasPool is true if devmapper finds the thin pool that containerd's configuration names.
	hasPool   bool
	sandboxes criostandin.Storage
}

// emptyNode is an empty directory.
func emptyNode(t *testing.T, runtime string) *node {
	n := &node{t: t, root: t.TempDir(), runtime: runtime, stop: map[string]func(){}, restarts: map[string]int{}}
	n.self = writeTemp(t, "the installer")
	t.Cleanup(func() {
		n.workers.Wait()
		for _, stop := range n.stop {
			stop()
		}
	})
	return n
}

// stoppedNode has the files of a host with KVM, on which /opt is a link, as on RHCOS.
func stoppedNode(t *testing.T, runtime string) *node {
	n := emptyNode(t, runtime)
	for _, dir := range []string{"/var/lib", "/var/opt", "/run", "/etc/systemd/system", "/sys/module"} {
		must(t, os.MkdirAll(n.root+dir, 0o755))
	}
	must(t, os.Symlink("var/opt", n.root+"/opt"))
	must(t, os.Symlink("../run", n.root+"/var/run"))
	n.write("/dev/kvm", "")
	switch {
	case n.isCRIO():
		n.write("/etc/crio/crio.conf.d/00-default", stockCRIO)
	case n.isK3s():
		n.write("/etc/systemd/system/k3s.service", "[Service]\nExecStart=/usr/local/bin/k3s server\n")
		n.write(k3sConfig, k3sBase)
	default:
		n.write(containerdConfig, adminsConfig)
	}
	return n
}

func bootedNode(t *testing.T, runtime string) *node {
	n := stoppedNode(t, runtime)
	n.boot()
	return n
}

func (n *node) boot() {
	n.write(service.SystemdSocket, "")
	n.start(n.service())
}

func (n *node) isCRIO() bool { return strings.HasPrefix(n.runtime, "cri-o") }

func (n *node) isK3s() bool { return n.runtime == onK3s }

func (n *node) service() string {
	switch {
	case n.isCRIO():
		return "crio"
	case n.isK3s():
		return "k3s"
	}
	return "containerd"
}

func (n *node) socket() string {
	switch {
	case n.isCRIO():
		return "/run/crio/crio.sock"
	case n.isK3s():
		return "/run/k3s/containerd/containerd.sock"
	}
	return containerdSocket
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writeTemp(t *testing.T, content string) string {
	name := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(name, []byte(content), 0o644))
	return name
}

func (n *node) write(name, content string) {
	n.t.Helper()
	must(n.t, os.MkdirAll(filepath.Dir(n.root+name), 0o755))
	must(n.t, os.WriteFile(n.root+name, []byte(content), 0o644))
}

func (n *node) link(name, target string) {
	n.t.Helper()
	must(n.t, os.MkdirAll(filepath.Dir(n.root+name), 0o755))
	must(n.t, os.Symlink(target, n.root+name))
}

func (n *node) read(name string) string {
	data, _ := os.ReadFile(n.root + name)
	return string(data)
}

func (n *node) has(name string) bool {
	_, err := os.Lstat(n.root + name)
	return err == nil
}

// snapshot describes every path but those under /run and the given ones.
func (n *node) snapshot(except ...string) map[string]string {
	n.t.Helper()
	all := map[string]string{}
	must(n.t, filepath.Walk(n.root, func(located string, info fs.FileInfo, err error) error {
		name := strings.TrimPrefix(located, n.root)
		if err != nil || name == "" {
			return err
		}
		if name == "/run" || slices.Contains(except, name) {
			return filepath.SkipDir
		}
		all[name], _ = os.Readlink(located)
		if data, _ := os.ReadFile(located); info.Mode().IsRegular() && len(data) > 1<<16 {
			all[name] = fmt.Sprintf("%x", sha256.Sum256(data))
		} else if info.Mode().IsRegular() {
			all[name] = string(data)
		}
		all[name] = info.Mode().String() + " " + all[name]
		return nil
	}))
	return all
}

func (n *node) wantSnapshot(want map[string]string, except ...string) {
	n.t.Helper()
	if diff := cmp.Diff(want, n.snapshot(except...)); diff != "" {
		n.t.Fatalf("the host differs (-want +got):\n%s", diff)
	}
}

func (n *node) options(more ...func(*Options)) Options {
	o := Options{
		Root: n.root, Runtime: n.runtime, Self: n.self,
		RestartTimeout: time.Minute,
		runProgram:     n.runCRIO,
		timeouts:       &transaction.Timeouts{Lock: time.Minute, Recovery: time.Minute, Daemon: time.Minute},
		intercept: func(op, name string, do func() error) error {
			if n.fault != nil {
				if err := n.fault(op, name); err != nil {
					return err
				}
			}
			if op == host.OpSync {
				return nil // no test cuts the power, and syncing is most of their time
			}
			return do()
		},
	}
	for _, change := range more {
		change(&o)
	}
	o.connect = func(_ context.Context, h *host.Host, _ distro.Init) (service.Manager, error) {
		return manager{n, h, o}, nil
	}
	return o
}

func (n *node) run(action result.Action, more ...func(*Options)) result.Result {
	return Run(n.t.Context(), action, n.options(more...))
}

// ok runs an action that must succeed.
func (n *node) ok(action result.Action, more ...func(*Options)) result.Result {
	n.t.Helper()
	r := n.run(action, more...)
	if !r.OK {
		n.t.Fatalf("%s failed: %s: %s", action, r.Reason, r.Message)
	}
	return r
}

// refused runs an action that must fail, with a message that has all the words.
func (n *node) refused(reason result.Reason, words []string, action result.Action, more ...func(*Options)) result.Result {
	n.t.Helper()
	r := n.run(action, more...)
	if r.OK || r.Reason != reason {
		n.t.Fatalf("%s gave ok=%t, %s: %s; want %s", action, r.OK, r.Reason, r.Message, reason)
	}
	wantWords(n.t, r.Message, words...)
	if strings.Contains(r.Message, n.root) {
		n.t.Errorf("the message has this process's path to the host: %s", r.Message)
	}
	return r
}

func wantWords(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q is not in:\n%s", word, text)
		}
	}
}

// wantClasses takes each class's reason, or "" if it is ready.
func wantClasses(t *testing.T, r result.Result, want map[string]result.Reason) {
	t.Helper()
	got := map[string]result.Reason{}
	for _, class := range r.Classes {
		got[class.Name] = class.Reason
		if class.Ready != (class.Reason == "") || !class.Ready && class.Message == "" {
			t.Errorf("class %+v must be ready, or say why not", class)
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("classes (-want +got):\n%s%+v", diff, r)
	}
}

func (n *node) wantRestarts(want int) {
	n.t.Helper()
	if got := n.restartsOf(n.service()); got != want {
		n.t.Fatalf("the runtime was restarted %d times, want %d", got, want)
	}
}

func (n *node) restartsOf(name string) int {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	return n.restarts[name]
}

func noRestart(o *Options) { o.NoRestart = true }
func adopt(o *Options)     { o.Adopt = true }
func dryRun(o *Options)    { o.DryRun = true }
func impatient(o *Options) {
	o.RestartTimeout, o.timeouts.Daemon = 300*time.Millisecond, 100*time.Millisecond
}

func retry(token string) func(*Options) { return func(o *Options) { o.Retry = token } }

func specOf(shims ...string) nodespec.Spec {
	spec := nodespec.Spec{Version: 1, PayloadImage: "example.com/payload:1"}
	for _, shim := range shims {
		class := nodespec.Class{Name: "kata-" + shim}
		if shim == "qemu-coco-dev" {
			class.Snapshotter, class.GuestPull = "nydus", true
		} else {
			class.ForceGuestPull = class.Shim().PullsInGuestByDefault()
		}
		spec.Classes = append(spec.Classes, class)
	}
	return spec
}

func miniature(o standin.Options) *standin.Payload {
	if o.Shims == nil {
		o.Shims = []string{"qemu", "qemu-runtime-rs", "clh", "qemu-coco-dev", "qemu-tdx", "remote"}
	}
	return standin.New(o)
}

// given writes a spec and a payload, and returns the option that names them.
func given(t *testing.T, spec nodespec.Spec, p *standin.Payload) func(*Options) {
	specFile, dir := writeTemp(t, string(spec.Encode())), t.TempDir()
	if p != nil {
		must(t, p.WriteDir(dir))
	}
	return func(o *Options) { o.Spec, o.Payload = specFile, dir }
}

func stock(t *testing.T, shims ...string) func(*Options) {
	return given(t, specOf(shims...), miniature(standin.Options{Nydus: true}))
}

func configOf(shim string) string { return nodespec.Class{Name: "kata-" + shim}.UsualConfigPath() }
