package distro

// kind is one way to run a container runtime. In its paths, {data} is the data directory.
type kind struct {
	name    string
	runtime Runtime
	layout  Layout
	config  string
	source  string
	socket  string
	// binaries are the places of the runtime's program.
	binaries []string
	// program is the process that runs the runtime: a supervisor, or the runtime itself.
	program string
	// roles maps a supervisor's first argument to its service.
	roles map[string]string
	// services is in order of preference.
	services []string
	// settings is a YAML file of the supervisor's flags.
	settings    string
	dataDir     string
	kubeletRoot string
	imageRoot   string
	// traces are files that show that it is, or was, installed.
	traces []string
}

const (
	defaultKubeletRoot = "/var/lib/kubelet"
	rancherSocket      = "/run/k3s/containerd/containerd.sock"
	rancherConfig      = "{data}/agent/etc/containerd/config.toml"
)

var (
	plainContainerd = kind{
		name: "containerd", runtime: Containerd, layout: PlainFile,
		config: "/etc/containerd/config.toml", socket: "/run/containerd/containerd.sock",
		binaries: []string{"/usr/local/bin/containerd", "/usr/bin/containerd", "/opt/bin/containerd", "/bin/containerd"},
		program:  "containerd", services: []string{"containerd"},
		traces: []string{"/etc/containerd"}, imageRoot: "/var/lib/containerd",
	}
	plainCRIO = kind{
		name: "cri-o", runtime: CRIO, layout: DropInDirectory,
		config: "/etc/crio/crio.conf.d", socket: "/run/crio/crio.sock",
		binaries: []string{"/usr/local/bin/crio", "/usr/bin/crio"},
		program:  "crio", services: []string{"crio"},
		traces: []string{"/etc/crio"}, imageRoot: "/var/lib/containers/storage",
	}
	k3s = kind{
		name: "k3s", runtime: Containerd, layout: GoTemplate,
		config: rancherConfig, socket: rancherSocket,
		binaries: []string{"{data}/data/current/bin/containerd"},
		program:  "k3s", roles: map[string]string{"server": "k3s", "agent": "k3s-agent"},
		services: []string{"k3s", "k3s-agent"},
		settings: "/etc/rancher/k3s/config.yaml", dataDir: "/var/lib/rancher/k3s",
		traces: []string{"{data}/agent"}, imageRoot: "{data}/agent/containerd",
	}
	rke2 = kind{
		name: "rke2", runtime: Containerd, layout: GoTemplate,
		config: rancherConfig, socket: rancherSocket,
		binaries: []string{"{data}/bin/containerd"},
		program:  "rke2", roles: map[string]string{"server": "rke2-server", "agent": "rke2-agent"},
		services: []string{"rke2-server", "rke2-agent"},
		settings: "/etc/rancher/rke2/config.yaml", dataDir: "/var/lib/rancher/rke2",
		traces: []string{"{data}/agent"}, imageRoot: "{data}/agent/containerd",
	}
	k0s = kind{
		name: "k0s", runtime: Containerd, layout: MergedSnippets,
		config: "/etc/k0s/containerd.toml", source: "/etc/k0s/containerd.d", socket: "/run/k0s/containerd.sock",
		binaries: []string{"{data}/bin/containerd"},
		program:  "k0s", roles: map[string]string{"controller": "k0scontroller", "worker": "k0sworker"},
		services: []string{"k0sworker", "k0scontroller"},
		dataDir:  "/var/lib/k0s", kubeletRoot: "{data}/kubelet", imageRoot: "{data}/containerd",
		traces: []string{"/etc/k0s/containerd.toml", "/etc/k0s/containerd.d"},
	}
	microK8s = kind{
		name: "microk8s", runtime: Containerd, layout: VariableTemplate,
		config:   "/var/snap/microk8s/current/args/containerd.toml",
		source:   "/var/snap/microk8s/current/args/containerd-template.toml",
		socket:   "/var/snap/microk8s/common/run/containerd.sock",
		binaries: []string{"/snap/microk8s/current/bin/containerd"},
		program:  "kubelite", services: []string{"snap.microk8s.daemon-containerd"},
		kubeletRoot: "/var/snap/microk8s/common/var/lib/kubelet",
		imageRoot:   "/var/snap/microk8s/common/var/lib/containerd",
		traces:      []string{"/var/snap/microk8s/current/args"},
	}

	// distributions bring their own kubelet; runtimes serve a kubelet of the admin's.
	distributions = []kind{k3s, rke2, k0s, microK8s}
	runtimes      = []kind{plainContainerd, plainCRIO}
)

// kindMarker is a directory that only kind's node image has. Its containerd is a plain one.
const kindMarker = "/kind"

const leaveOut = "leave the node out with spec.ccNodeSelector"

// refusedSystems is keyed by the ID in os-release.
var refusedSystems = map[string]UnsupportedError{
	"talos":        {"Talos Linux", "its root is immutable; use Talos's kata-containers system extension, and " + leaveOut},
	"bottlerocket": {"Bottlerocket", "its root is immutable and its containerd configuration is generated; use another node image, or " + leaveOut},
	"cos":          {"Container-Optimized OS", "its /opt is read-only; use an Ubuntu node pool with nested virtualisation, or " + leaveOut},
	"nixos":        {"NixOS", "its runtime configuration is generated and read-only; install Kata in the system configuration, and " + leaveOut},
}

var refusedDocker = UnsupportedError{"Docker Engine (cri-dockerd)", "it has no runtime handlers; move the kubelet to containerd or CRI-O, or " + leaveOut}

// microK8sSnap describes the installed snap.
const microK8sSnap = "/snap/microk8s/current/meta/snap.yaml"

var strictMicroK8s = UnsupportedError{"strictly confined MicroK8s",
	"its containerd may not run programs from /opt/kata; install MicroK8s with --classic, or " + leaveOut}
