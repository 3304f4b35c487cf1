package distro

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"
)

// Detect finds the runtime that the kubelet uses, or would use once started.
// override is empty, or reads like a Node's containerRuntimeVersion.
func Detect(ctx context.Context, root, override string) (Host, error) {
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return Host{}, fmt.Errorf("the host's root %s is not a directory: check --root", root)
	}
	s := survey{root: Root(root)}
	if override != "" {
		var err error
		s.runtime, s.version, err = ParseRuntime(override)
		if err != nil {
			return Host{}, err
		}
	}
	if err := s.refusal(); err != nil {
		return Host{}, err
	}
	s.processes = s.root.processes()
	host, err := s.find()
	if err != nil {
		return Host{}, err
	}
	host.Init = s.root.initOf(host.Service)
	s.root.avoidReadOnlyConfig(&host)
	host.Version = s.version
	if !host.Version.Known() {
		host.Version = s.root.versionOf(ctx, host.Binary)
	}
	if host.Runtime == Containerd && host.Version.Before(1, 6) {
		return Host{}, &UnsupportedError{"containerd " + host.Version.Text, "upgrade it to 1.6 or newer, or " + leaveOut}
	}
	return host, nil
}

// DetectOrRecall is Detect for a host that once had a runtime. If it shows none now, as a plain directory may, that one is used.
func DetectOrRecall(ctx context.Context, root, recorded string) (Host, error) {
	host, err := Detect(ctx, root, "")
	if recorded != "" && (err != nil || !host.Version.Known()) {
		if recalled, failed := Detect(ctx, root, recorded); failed == nil {
			return recalled, nil
		}
	}
	return host, err
}

// survey is what we have found out about a host. runtime and version come from the override.
type survey struct {
	root      Root
	processes []process
	runtime   Runtime
	version   Version
}

func (s survey) refusal() error {
	if refusal, ok := refusedSystems[s.root.System().ID]; ok {
		return &refusal
	}
	switch s.runtime {
	case "", Containerd, CRIO:
		return nil
	case "docker":
		return &refusedDocker
	}
	return &UnsupportedError{"the runtime " + string(s.runtime), "only containerd and CRI-O can be configured; " + leaveOut}
}

// evidence ranks the signs that a kind is the one in use.
type evidence int

const (
	absent evidence = iota
	emptyDirectory
	traced
	installed
	enabled
	active
)

func (s survey) find() (Host, error) {
	kubelet, kubeletRuns := s.kubelet()
	endpoint := s.endpoint(kubelet)
	if kubeletRuns && endpoint == "" {
		endpoint = plainContainerd.socket
	}
	distribution, sign, _ := s.likeliest(distributions)
	plain, plainSign, tied := s.likeliest(runtimes)
	rancherBuild := strings.Contains(s.version.Text, "-k3s")
	isAsLikely := sign >= plainSign && s.runtime == ""
	outweighsPlain := rancherBuild || plainSign == absent || isAsLikely

	switch {
	case sign == active, sign > absent && endpoint == distribution.socket, sign == enabled && !kubeletRuns:
		return s.distribution(distribution)
	case endpoint != "":
		return s.runtimeAt(endpoint, kubelet)
	case sign > absent && s.runtime != CRIO && outweighsPlain:
		return s.distribution(distribution)
	case rancherBuild && plainSign <= emptyDirectory:
		return s.distribution(k3s)
	case s.runtime != "":
		return s.runtimeAt("", kubelet)
	case plainSign == absent:
		return Host{}, &UnsupportedError{"a host with no container runtime",
			"found no sign of containerd, CRI-O, k3s, RKE2, k0s or MicroK8s; check --root, or name the runtime with --runtime"}
	case tied:
		return Host{}, &UnsupportedError{"a host with two runtimes and no kubelet",
			"cannot tell whether to configure containerd or CRI-O; name it with --runtime"}
	}
	return s.runtimeAt(plain.socket, kubelet)
}

func (s survey) likeliest(kinds []kind) (best kind, sign evidence, tied bool) {
	for _, k := range kinds {
		found := s.evidenceOf(k)
		switch {
		case found > sign:
			best, sign, tied = k, found, false
		case found == sign:
			tied = true
		}
	}
	return best, sign, tied
}

func (s survey) evidenceOf(k kind) evidence {
	if _, ok := s.supervisor(k); ok {
		return active
	}
	switch {
	case slices.ContainsFunc(k.services, s.root.serviceEnabled):
		return enabled
	case slices.ContainsFunc(k.services, s.root.serviceInstalled):
		return installed
	}
	sign, dataDir := absent, s.dataDir(k, s.supervisorFlags(k, k.services[0]))
	for _, trace := range k.traces {
		trace = strings.ReplaceAll(trace, "{data}", dataDir)
		switch {
		case len(s.root.Glob(trace+"/*")) > 0, s.root.text(trace) != "":
			return traced
		case s.root.Exists(trace): // A pod's hostPath mount leaves these behind.
			sign = emptyDirectory
		}
	}
	return sign
}

func (s survey) running(program string) (process, bool) {
	for _, p := range s.processes {
		if p.program() == program {
			return p, true
		}
	}
	return process{}, false
}

// supervisor finds a kind's long-running process, and not, say, `k3s kubectl`.
func (s survey) supervisor(k kind) (process, bool) {
	for _, p := range s.processes {
		if p.program() == k.program && (k.roles == nil || k.roleOf(p.command) != "") {
			return p, true
		}
	}
	return process{}, false
}

func (k kind) roleOf(c command) string {
	for _, arg := range c {
		if service := k.roles[arg]; service != "" {
			return service
		}
	}
	return k.roles[strings.TrimPrefix(path.Base(c[0]), k.program+"-")]
}

func (s survey) serviceFor(k kind) string {
	if p, ok := s.supervisor(k); ok && k.roles != nil {
		if service := s.root.serviceOf(p); service != "" {
			return service
		}
		// The distributions' installers name the service after the role unless they are told otherwise.
		if service := k.roleOf(p.command); s.root.serviceInstalled(service) || !slices.ContainsFunc(k.services, s.root.serviceInstalled) {
			return service
		}
	}
	for _, holds := range []func(string) bool{s.root.serviceEnabled, s.root.serviceInstalled} {
		if i := slices.IndexFunc(k.services, holds); i >= 0 {
			return k.services[i]
		}
	}
	return k.services[0]
}

func (s survey) dataDir(k kind, flags command) string {
	if k.layout != GoTemplate { // k0s's -d is --debug.
		return cmp.Or(flags.flag("data-dir"), k.dataDir)
	}
	return cmp.Or(flags.flag("data-dir", "d"), k.dataDir)
}

var strictlyConfined = regexp.MustCompile(`(?m)^confinement:.*\bstrict\b`)

func (s survey) distribution(k kind) (Host, error) {
	service := s.serviceFor(k)
	flags := s.supervisorFlags(k, service)
	if usesDocker(flags) {
		return Host{}, &refusedDocker
	}
	kubelet := s.embeddedKubelet(k, flags)
	host := s.hostOf(k, s.dataDir(k, flags), kubelet)
	host.Service = service

	// k0s writes its endpoint as remote:unix:///path.
	external := socketPath(cmp.Or(flags.flag("container-runtime-endpoint"), strings.TrimPrefix(flags.flag("cri-socket"), "remote:")))
	if external != "" && external != k.socket || s.runtime == CRIO {
		outside, err := s.runtimeAt(external, kubelet)
		outside.KubeletRoot = host.KubeletRoot
		return outside, err
	}
	if k.name == microK8s.name && strictlyConfined.MatchString(s.root.text(microK8sSnap)) {
		host.Obstacle = &strictMicroK8s
	}
	if k.layout == MergedSnippets {
		config := s.root.text(k.config)
		// k0s looks only at the first line. Before 1.30 it wrote an empty one above its marker.
		first, _, _ := strings.Cut(strings.TrimPrefix(config, "\n"), "\n")
		host.WatchesConfig = config == "" || strings.TrimSuffix(first, "\r") == "# k0s_managed=true"
		if !host.WatchesConfig {
			host.Layout, host.Source = PlainFile, ""
		}
	}
	return host, nil
}

func (s survey) hostOf(k kind, dataDir string, kubelet command) Host {
	place := strings.NewReplacer("{data}", path.Clean(dataDir)).Replace
	host := Host{
		Name: k.name, Runtime: k.runtime, Socket: k.socket, Service: k.services[0],
		Layout: k.layout, Config: place(k.config), Source: k.source, KubeletArgs: kubelet, ImageRoot: place(k.imageRoot),
		KubeletRoot: cmp.Or(kubelet.flag("root-dir"), place(k.kubeletRoot), defaultKubeletRoot),
	}
	if dir := host.KubeletRoot; strings.Contains(dir, "$") { // MicroK8s's flags hold variables.
		host.KubeletRoot = cmp.Or(k.kubeletRoot, defaultKubeletRoot)
	}
	for _, binary := range k.binaries {
		if host.Binary == "" && s.root.Exists(place(binary)) {
			host.Binary = place(binary)
		}
	}
	return host
}

// runtimeAt describes the stand-alone runtime behind a socket. The override wins over the socket.
func (s survey) runtimeAt(socket string, kubelet command) (Host, error) {
	daemon, served := s.containerdAt(cmp.Or(socket, plainContainerd.socket))
	var found Runtime
	switch {
	case strings.Contains(path.Base(socket), "crio"):
		found = CRIO
	case served, strings.Contains(socket, "containerd"):
		found = Containerd
	case s.runtime != "":
	case strings.Contains(socket, "docker"):
		return Host{}, &refusedDocker
	default:
		return Host{}, &UnsupportedError{"the runtime at " + socket, "it is neither containerd nor CRI-O; " + leaveOut}
	}
	k := plainContainerd
	if cmp.Or(s.runtime, found) == CRIO {
		k = plainCRIO
		daemon, served = s.supervisor(k)
	}
	host := s.hostOf(k, "", kubelet)
	if found == k.runtime && socket != "" {
		host.Socket = socket
	}
	if served {
		host.Service = cmp.Or(s.root.serviceOf(daemon), host.Service)
	}
	s.followFlags(&host, daemon.command)
	if k.runtime == Containerd && s.root.Exists(kindMarker) {
		host.Name = "kind"
	}
	return host, nil
}

// followFlags takes the program and its configuration from the service, which
// is what a restart will run, or else from the running daemon.
func (s survey) followFlags(host *Host, daemon command) {
	started := s.root.launchOf(host.Service).command
	if started.program() != plainContainerd.program && started.program() != plainCRIO.program {
		started = daemon
	}
	if len(started) > 0 && path.IsAbs(started[0]) && s.root.Exists(started[0]) {
		host.Binary = started[0]
	}
	if host.Runtime == Containerd {
		// Our copy stands for the file that the service names.
		running := strings.TrimPrefix(daemon.flag("config", "c"), ConfigCopy)
		host.Config = path.Join("/", cmp.Or(started.flag("config", "c"), running, host.Config))
	} else {
		host.Config = path.Join("/", cmp.Or(started.flag("config-dir", "d"), host.Config))
		if file := started.flag("config", "c"); file != "" {
			host.Source = path.Join("/", file)
		}
	}
}

// containerdAt finds the containerd that listens on a socket. Docker may run another.
func (s survey) containerdAt(socket string) (process, bool) {
	for _, p := range s.processes {
		if p.program() != plainContainerd.program {
			continue
		}
		var config struct{ GRPC struct{ Address string } }
		_ = toml.Unmarshal([]byte(s.root.text(cmp.Or(p.flag("config", "c"), plainContainerd.config))), &config) // A broken file is reported when it is edited.
		if socketPath(cmp.Or(p.flag("address", "a"), config.GRPC.Address, plainContainerd.socket)) == socket {
			return p, true
		}
	}
	return process{}, false
}

const versionTimeout = 30 * time.Second

// versionOf asks the program on disk, which is the one that a restart will run.
func (r Root) versionOf(ctx context.Context, binary string) Version {
	if binary == "" {
		return Version{}
	}
	ctx, cancel := context.WithTimeout(ctx, versionTimeout)
	defer cancel()
	output, err := r.Command(ctx, binary, "--version").Output()
	if err != nil {
		return Version{}
	}
	for field := range strings.FieldsSeq(string(output)) {
		if version := parseVersion(field); version.Known() {
			return version
		}
	}
	return Version{}
}
