package installer

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/pelletier/go-toml/v2"
	"google.golang.org/grpc"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/ccruntime/ccruntime/pkg/internal/distro"
	"github.com/ccruntime/ccruntime/pkg/internal/host"
	"github.com/ccruntime/ccruntime/pkg/internal/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/result"
	"github.com/ccruntime/ccruntime/pkg/internal/service"
	criostandin "github.com/ccruntime/ccruntime/test/standin/crio"
	standin "github.com/ccruntime/ccruntime/test/standin/payload"
)

const (
	onCRIO        = "cri-o://1.33.0"
	onOldCRIO     = "cri-o://1.29.0"
	onContainerd1 = "containerd://1.7.27"
	onContainerd2 = "containerd://2.2.1"

	containerdConfig = "/etc/containerd/config.toml"
	containerdSocket = "/run/containerd/containerd.sock"
	adminsConfig     = "version = 2\n# the admin's\n[plugins.\"io.containerd.grpc.v1.cri\".containerd.runtimes.runc]\n  runtime_type = 'io.containerd.runc.v2'\n"
	stockCRIO        = "[crio.runtime]\ndefault_runtime = \"runc\"\nselinux = true\n[crio.runtime.runtimes.runc]\nallowed_annotations = [\"io.containers.trace-syscall\"]\n" +
		"[crio.runtime.workloads.openshift-builder]\nactivation_annotation = \"io.openshift.builder\"\nallowed_annotations = [\"io.kubernetes.cri-o.userns-mode\"]\n"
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
	// breaks says why the runtime does not start with a configuration; hangs makes it do so silently.
	breaks func(config string) error
	hangs  bool
	// hides is a handler that the runtime does not load.
	hides string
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
	if n.isCRIO() {
		n.write("/etc/crio/crio.conf.d/00-default", stockCRIO)
	} else {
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

func (n *node) service() string {
	if n.isCRIO() {
		return "crio"
	}
	return "containerd"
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
		timeouts: &timeouts{lock: time.Minute, restart: time.Minute, recovery: time.Minute, daemon: time.Minute},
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
		if got[class.Name] = class.Reason; class.Ready != (class.Reason == "") || !class.Ready && class.Message == "" {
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
	o.timeouts.restart, o.timeouts.daemon = 300*time.Millisecond, 100*time.Millisecond
}

func retry(token string) func(*Options) { return func(o *Options) { o.Retry = token } }

func specOf(shims ...string) nodespec.Spec {
	spec := nodespec.Spec{Version: nodespec.Version, PayloadImage: "example.com/payload:1"}
	for _, shim := range shims {
		class := nodespec.Class{Name: "kata-" + shim}
		if shim == "qemu-coco-dev" {
			class.Snapshotter, class.GuestPull = "nydus", true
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

// runtimeConfig returns all that the runtime would read, or why it would not start.
func (n *node) runtimeConfig() (string, error) {
	if n.isCRIO() {
		config, _, err := criostandin.Load(n.root)
		return strings.Join(config.Handlers(), " "), err
	}
	var all strings.Builder
	for files := []string{n.root + containerdConfig}; len(files) > 0; files = files[1:] {
		var parsed struct{ Imports []string }
		data, err := os.ReadFile(files[0])
		if err == nil {
			err = toml.Unmarshal(data, &parsed)
		}
		if err != nil {
			return "", err
		}
		all.Write(data)
		for _, entry := range parsed.Imports {
			matches := []string{n.root + entry}
			if strings.Contains(entry, "*") {
				matches, _ = filepath.Glob(n.root + entry)
			}
			files = append(files, matches...)
		}
	}
	return all.String(), nil
}

var (
	handlerTable = regexp.MustCompile(`\.runtimes\."?([a-z0-9-]+)"?\]`)
	// starts gives each socket a time of its own, which a coarse clock would not.
	starts atomic.Int64
)

// start restarts a daemon.
func (n *node) start(name string) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	n.halt(name)
	socket, err := n.launch(name)
	if err != nil {
		n.log = "starting\n" + name + ": " + err.Error() + "\n"
		return
	}
	_ = os.Chtimes(n.root+socket, time.Time{}, time.Unix(starts.Add(1), 0))
}

func (n *node) halt(name string) {
	if stop := n.stop[name]; stop != nil {
		stop()
		delete(n.stop, name)
	}
}

func (n *node) launch(name string) (socket string, err error) {
	if name == nydusService {
		if !n.has(nydusUnit) || n.hides == name {
			return "", errors.New("cannot start")
		}
		return nydusSocket, n.serve(name, nydusSocket, nil)
	}
	config, err := n.runtimeConfig()
	if err == nil && n.breaks != nil {
		err = n.breaks(config)
	}
	if err != nil {
		return "", err
	}
	if n.isCRIO() {
		server, err := criostandin.Start(criostandin.Options{Root: n.root, Version: strings.TrimPrefix(n.runtime, "cri-o://")})
		if err == nil {
			n.stop[name] = server.Stop
		}
		return "/run/crio/crio.sock", err
	}
	answers := &containerdStandIn{lists: n.runtime == onContainerd2}
	for _, match := range handlerTable.FindAllStringSubmatch(config, -1) {
		if match[1] != n.hides {
			answers.handlers = append(answers.handlers, match[1])
		}
	}
	return containerdSocket, n.serve(name, containerdSocket, answers)
}

func (n *node) serve(name, socket string, answers *containerdStandIn) error {
	if err := os.MkdirAll(filepath.Dir(n.root+socket), 0o755); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(n.root + socket))
	if err != nil {
		return err
	}
	defer dir.Close()
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), filepath.Base(socket))})
	if err != nil {
		return err
	}
	listener.SetUnlinkOnClose(false)
	server := grpc.NewServer()
	if answers != nil {
		runtimeapi.RegisterRuntimeServiceServer(server, answers)
	}
	go func() { _ = server.Serve(listener) }()
	n.stop[name] = func() {
		server.Stop()
		_, _ = listener.Close(), os.Remove(n.root+socket)
	}
	return nil
}

// containerdStandIn lists its handlers only from 2.0, as containerd does.
type containerdStandIn struct {
	runtimeapi.UnimplementedRuntimeServiceServer
	handlers []string
	lists    bool
}

func (c *containerdStandIn) Version(context.Context, *runtimeapi.VersionRequest) (*runtimeapi.VersionResponse, error) {
	return &runtimeapi.VersionResponse{RuntimeName: "containerd"}, nil
}

func (c *containerdStandIn) Status(context.Context, *runtimeapi.StatusRequest) (*runtimeapi.StatusResponse, error) {
	config := `{"enableSelinux":false,"containerd":{"runtimes":{"` + strings.Join(c.handlers, `":{},"`) + `":{}}}}`
	response := &runtimeapi.StatusResponse{Info: map[string]string{"config": config}}
	for _, name := range append([]string{""}, c.handlers...) {
		if c.lists {
			features := &runtimeapi.RuntimeHandlerFeatures{UserNamespaces: !strings.HasPrefix(name, "kata")}
			response.RuntimeHandlers = append(response.RuntimeHandlers, &runtimeapi.RuntimeHandler{Name: name, Features: features})
		}
	}
	return response, nil
}

// manager is the node's service manager. What it does for the installer can fail like any other change.
type manager struct {
	*node
	host    *host.Host
	options Options
}

func (m manager) Launch(_ context.Context, argv ...string) error {
	return m.host.Do("launch", argv[0], func() error {
		if !m.has(argv[0]) {
			return fs.ErrNotExist
		}
		o := Options{Root: m.root, intercept: m.options.intercept, connect: m.node.options().connect, timeouts: m.options.timeouts}
		m.working.Add(1)
		m.workers.Go(func() {
			defer m.working.Add(-1)
			_ = Finish(context.Background(), o) // as under systemd, the outcome is in the record
		})
		return nil
	})
}

func (m manager) Launched(context.Context) bool { return m.working.Load() > 0 }

func (m manager) locked(op, name string, do func()) error {
	return m.host.Do(op, name, func() error {
		m.mutex.Lock()
		defer m.mutex.Unlock()
		do()
		return nil
	})
}

func (m manager) Restart(_ context.Context, name string) error {
	err := m.locked("restart", name, func() { m.restarts[name]++ })
	if err == nil {
		m.start(name)
	}
	return err
}

func (m manager) Failed(_ context.Context, name string) bool {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.stop[name] == nil && !m.hangs
}

func (m manager) Dependents(context.Context, string) []string { return []string{"kubelet"} }

func (m manager) Start(_ context.Context, name string) error {
	return m.locked("start", name, func() { m.started = append(m.started, name) })
}

func (m manager) Stop(_ context.Context, name string) error {
	return m.locked("stop", name, func() { m.halt(name) })
}

func (m manager) Reload(context.Context) error { return m.locked("reload", "systemd", func() {}) }

func (m manager) Log(context.Context, string, time.Time) string { return m.log }

func (m manager) Close() {}
