package installer

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"text/template"
	"time"

	introspection "github.com/containerd/containerd/api/services/introspection/v1"
	"github.com/pelletier/go-toml/v2"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
	"github.com/ccruntime/ccruntime/pkg/internal/node/host"
	criostandin "github.com/ccruntime/ccruntime/test/standin/crio"
)

// runtimeConfig returns all that the runtime would read, or why it would not start.
func (n *node) runtimeConfig() (string, error) {
	if n.isCRIO() {
		config, _, err := criostandin.Load(n.root)
		return strings.Join(config.Handlers(), " "), err
	}
	texts, err := n.containerdTexts()
	return strings.Join(texts, ""), err
}

// containerdTexts returns the content of each file that containerd would read, in order.
func (n *node) containerdTexts() (texts []string, err error) {
	root, main := distro.Root(n.root), containerdConfig
	if n.isK3s() {
		main = k3sConfig
	}
	for files := []string{main}; len(files) > 0; files = files[1:] {
		var parsed struct{ Imports []string }
		data, err := root.ReadFile(files[0])
		if err == nil {
			err = toml.Unmarshal(data, &parsed)
		}
		if err != nil {
			return nil, err
		}
		texts = append(texts, string(data))
		for _, entry := range parsed.Imports {
			if strings.Contains(entry, "*") {
				files = append(files, root.Glob(entry)...)
			} else {
				files = append(files, entry)
			}
		}
	}
	return texts, nil
}

// k3sBase is the built-in template of a k3s that imports no drop-ins by itself.
const k3sBase = `version = 3
[plugins.'io.containerd.cri.v1.images']
  disable_snapshot_annotations = true
[plugins.'io.containerd.cri.v1.runtime'.containerd.runtimes.runc]
  runtime_type = "io.containerd.runc.v2"
`

// renderK3sConfig does what k3s does at each start, before it runs containerd.
func (n *node) renderK3sConfig() error {
	templates := template.New("user")
	template.Must(templates.New("base").Parse(k3sBase))
	if _, err := templates.Parse(cmp.Or(n.read(k3sTemplate), k3sBase)); err != nil {
		return err
	}
	var rendered bytes.Buffer
	if err := templates.Execute(&rendered, nil); err != nil {
		return err
	}
	return os.WriteFile(n.root+k3sConfig, rendered.Bytes(), 0o644)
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
	if name == otherService {
		return otherSocket, n.serve(name, otherSocket, nil)
	}
	if n.isK3s() {
		if err := n.renderK3sConfig(); err != nil {
			return "", err
		}
	}
	config, err := n.runtimeConfig()
	if err == nil && n.breaks != nil {
		err = n.breaks(config)
	}
	if err != nil {
		return "", err
	}
	n.loadedConfig = config
	if n.isCRIO() {
		server, err := criostandin.Start(criostandin.Options{Root: n.root, Version: strings.TrimPrefix(n.runtime, "cri-o://"), Storage: &n.sandboxes})
		if err == nil {
			n.stop[name] = server.Stop
		}
		return n.socket(), err
	}
	answers := &containerdStandIn{lists: strings.HasPrefix(n.runtime, "containerd://2."), plugins: pluginsOf(config, n.hasPool)}
	for _, match := range handlerTable.FindAllStringSubmatch(config, -1) {
		if match[1] != n.hides {
			answers.handlers = append(answers.handlers, match[1])
		}
	}
	return n.socket(), n.serve(name, n.socket(), answers)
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
		introspection.RegisterIntrospectionServer(server, answers.plugins)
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
	plugins  snapshotterPlugins
}

// snapshotterPlugins lists containerd's snapshotters. One that cannot start is listed with its error.
type snapshotterPlugins struct {
	introspection.UnimplementedIntrospectionServer
	list []*introspection.Plugin
}

var proxyTable = regexp.MustCompile(`\[proxy_plugins\.([a-z-]+)\]`)

func pluginsOf(config string, hasPool bool) (plugins snapshotterPlugins) {
	plugins.list = []*introspection.Plugin{{ID: "devmapper"}, {ID: "overlayfs"}, {ID: "erofs"}, {ID: "other"}}
	if !hasPool || !strings.Contains(config, "pool_name") {
		plugins.list[0].InitErr = status.New(codes.Unknown, "devmapper not configured").Proto()
	}
	for _, match := range proxyTable.FindAllStringSubmatch(config, -1) {
		plugins.list = append(plugins.list, &introspection.Plugin{ID: match[1]})
	}
	return plugins
}

func (p snapshotterPlugins) Plugins(context.Context, *introspection.PluginsRequest) (*introspection.PluginsResponse, error) {
	return &introspection.PluginsResponse{Plugins: p.list}, nil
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
		o := Options{Root: m.root, intercept: m.options.intercept, connect: m.node.options().connect,
			timeouts: m.options.timeouts, snapshotters: m.options.snapshotters}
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
