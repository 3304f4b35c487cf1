package distro_test

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
)

// files maps host paths to contents. "-> x" is a symbolic link, and a path that ends in / a directory.
type files map[string]string

func host(t *testing.T, parts ...files) string {
	t.Helper()
	root, all := t.TempDir(), files{}
	for _, part := range parts {
		maps.Copy(all, part)
	}
	for name, content := range all {
		local := filepath.Join(root, name)
		err := os.MkdirAll(filepath.Dir(local), 0o755)
		target, isLink := strings.CutPrefix(content, "-> ")
		switch {
		case err != nil:
		case isLink:
			err = os.Symlink(target, local)
		case strings.HasSuffix(name, "/"):
			err = os.MkdirAll(local, 0o755)
		default:
			err = os.WriteFile(local, []byte(content), 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func running(pid, service string, args ...string) files {
	return files{
		"/proc/" + pid + "/cmdline": strings.Join(args, "\x00") + "\x00",
		"/proc/" + pid + "/status":  "Name:\tx\nNSpid:\t" + pid + "\n",
		"/proc/" + pid + "/cgroup":  "0::/../../system.slice/" + service + "\n",
	}
}

func installed(service, start string) files {
	return files{"/usr/lib/systemd/system/" + service + ".service": "[Service]\nExecStart=" + start + "\n"}
}

func enabled(service, start string) files {
	unit := installed(service, start)
	unit["/etc/systemd/system/multi-user.target.wants/"+service+".service"] = "-> /usr/lib/systemd/system/" + service + ".service"
	return unit
}

var (
	systemd    = files{"/run/systemd/system/": ""}
	containerd = running("20", "containerd.service", "/usr/bin/containerd")
)

const (
	plainContainerd = " /run/containerd/containerd.sock /etc/containerd/config.toml"
	plainCRIO       = " /run/crio/crio.sock /etc/crio/crio.conf.d"
	k3sSocket       = " /run/k3s/containerd/containerd.sock "
	k3sDefaults     = k3sSocket + "/var/lib/rancher/k3s/agent/etc/containerd/config.toml"
)

func TestDetectFindsTheRuntimeThatTheKubeletUses(t *testing.T) {
	for _, c := range []struct {
		name, override string
		host           []files
		// want is the name, init system, service, socket and configuration.
		want string
	}{
		{name: "a kubelet with no endpoint uses containerd", want: "containerd systemd containerd" + plainContainerd,
			host: []files{systemd, containerd, running("30", "kubelet.service", "kubelet"), enabled("crio", "/usr/bin/crio")}},
		{name: "CRI-O beside Docker's containerd", want: "cri-o systemd crio" + plainCRIO,
			host: []files{systemd, containerd, running("30", "kubelet.service", "kubelet", "--container-runtime-endpoint=unix:///var/run/crio/crio.sock")}},
		{name: "the endpoint in the kubelet's file, then its drop-in", want: "cri-o systemd crio" + plainCRIO,
			host: []files{systemd, containerd, running("30", "kubelet.service", "kubelet", "--config", "/k.yaml", "--config-dir=/k.d"),
				{"/k.yaml": "containerRuntimeEndpoint: unix:///run/containerd/containerd.sock",
					"/k.d/1.conf": "containerRuntimeEndpoint: /run/crio/crio.sock"}}},
		{name: "the second of two containerds", want: "containerd systemd kube-containerd /run/kube/cri.sock /etc/kube/c.toml",
			host: []files{systemd, containerd, running("25", "kube-containerd.service", "containerd", "-c", "/etc/kube/c.toml"),
				running("30", "kubelet.service", "kubelet", "--container-runtime-endpoint", "/run/kube/cri.sock"),
				{"/etc/kube/c.toml": "[grpc]\naddress = '/run/kube/cri.sock'"}}},
		{name: "a configuration named in a unit's drop-in and variable", want: "containerd systemd containerd /run/containerd/containerd.sock /etc/other.toml",
			host: []files{enabled("containerd", "/usr/bin/containerd"),
				{"/etc/systemd/system/containerd.service.d/1.conf": "[Service]\n" +
					"Environment=C=/etc/other.toml\nExecStart=\nExecStart=/usr/bin/containerd --config ${C}\n"}}},
		{name: "kind", want: "kind systemd containerd" + plainContainerd, host: []files{systemd, containerd, {"/kind/version": "v1.34.0"}}},
		{name: "RHCOS at boot", want: "cri-o systemd crio" + plainCRIO,
			host: []files{systemd, installed("crio", "/usr/bin/crio $OPTIONS"), {"/etc/containerd/": "", "/proc/1/comm": "systemd\n"}}},
		{name: "kubeadm's flags at boot", want: "cri-o systemd crio" + plainCRIO,
			host: []files{enabled("containerd", "containerd"),
				{"/var/lib/kubelet/kubeadm-flags.env": `KUBELET_KUBEADM_ARGS="--v=1 --container-runtime-endpoint=unix:///run/crio/crio.sock"`}}},
		{name: "an empty directory that a pod's mount left", want: "containerd none containerd" + plainContainerd,
			host: []files{{"/etc/crio/": "", "/etc/containerd/config.toml": "version = 2"}}},

		{name: "a k3s server that hides its arguments, beside Docker", want: "k3s systemd k3s" + k3sDefaults,
			host: []files{systemd, containerd, running("10", "k3s.service", "/usr/local/bin/k3s server")}},
		{name: "a k3s agent under another service name", want: "k3s systemd k3s-edge" + k3sSocket + "/srv/my data/agent/etc/containerd/config.toml",
			host: []files{systemd, running("10", "k3s-edge.service", "/usr/local/bin/k3s agent"),
				enabled("k3s-edge", "/usr/local/bin/k3s \\\n\tagent \\\n\t'--data-dir' \\\n\t'/srv/my data' \\\n")}},
		{name: "k3s's data directory in a settings drop-in", want: "k3s systemd k3s-agent" + k3sSocket + "/b/agent/etc/containerd/config.toml",
			host: []files{enabled("k3s-agent", "k3s agent"),
				{"/etc/rancher/k3s/config.yaml": "data-dir: /a", "/etc/rancher/k3s/config.yaml.d/1.yaml": "data-dir: /b"}}},
		{name: "k3s's data directory in its environment file", want: "k3s systemd k3s" + k3sSocket + "/e/agent/etc/containerd/config.toml",
			host: []files{{"/etc/systemd/system/k3s.service": "[Service]\nEnvironmentFile=-/etc/default/%N\nExecStart=k3s server\n",
				"/etc/default/k3s": "K3S_DATA_DIR='/e'\n"}}},
		{name: "k3s under OpenRC", want: "k3s openrc k3s-agent" + k3sSocket + "/o/agent/etc/containerd/config.toml",
			host: []files{running("10", "openrc.k3s-agent", "k3s agent"), {"/run/openrc/": "", "/proc/1/comm": "init\n",
				"/etc/init.d/k3s-agent": "#!/sbin/openrc-run\ncommand=\"/usr/local/bin/k3s\"\n" +
					"command_args=\"agent \\\n\t'-d' \\\n\t'/o' \\\n    >>/var/log/k3s.log 2>&1\"\n"}}},
		{name: "k3d", want: "k3s none k3s" + k3sDefaults,
			host: []files{running("10", "init", "/bin/k3s", "server"), {"/proc/1/comm": "docker-init\n", "/etc/systemd/system/": ""}}},
		{name: "k3s with an external containerd", override: "containerd://1.7.27-k3s1", want: "containerd systemd containerd" + plainContainerd,
			host: []files{systemd, containerd, running("10", "k3s.service", "k3s server"),
				{"/etc/rancher/k3s/config.yaml": "container-runtime-endpoint: unix:///run/containerd/containerd.sock"}}},
		{name: "k3s with an external CRI-O", want: "cri-o systemd crio" + plainCRIO,
			host: []files{enabled("k3s", "k3s server --container-runtime-endpoint /var/run/crio/crio.sock")}},
		{name: "a k3s in a pod, a k3s command and k3s's leftovers", want: "containerd systemd containerd" + plainContainerd,
			host: []files{systemd, containerd, running("30", "kubelet.service", "kubelet"),
				enabled("k3s", "k3s server"), running("41", "session.scope", "k3s", "kubectl", "get"),
				running("40", "pod.scope", "k3s", "server"), {"/proc/40/status": "NSpid:\t40\t1\n", "/var/lib/rancher/k3s/agent/x": ""}}},
		{name: "an RKE2 agent, with both units installed",
			want: "rke2 systemd rke2-agent" + k3sSocket + "/var/lib/rancher/rke2/agent/etc/containerd/config.toml",
			host: []files{systemd, installed("rke2-server", "rke2 server"), enabled("rke2-agent", "rke2 agent"),
				running("30", "rke2-agent.service", "kubelet", "--container-runtime-endpoint=unix:///run/k3s/containerd/containerd.sock")}},
		{name: "a k0s controller that is a worker too", want: "k0s systemd k0scontroller /run/k0s/containerd.sock /etc/k0s/containerd.toml",
			host: []files{systemd, running("10", "k0scontroller.service", "/usr/local/bin/k0s", "controller", "-d", "--enable-worker")}},
		{name: "k0s with an external containerd", want: "containerd systemd containerd" + plainContainerd,
			host: []files{enabled("k0sworker", "k0s worker --cri-socket=remote:unix:///run/containerd/containerd.sock")}},
		{name: "MicroK8s",
			want: "microk8s systemd snap.microk8s.daemon-containerd /var/snap/microk8s/common/run/containerd.sock " +
				"/var/snap/microk8s/current/args/containerd.toml",
			host: []files{systemd, containerd, running("10", "snap.microk8s.daemon-kubelite.service", "/snap/microk8s/1/kubelite")}},

		{name: "an empty directory as containerd", override: "containerd://1.7.27", want: "containerd none containerd" + plainContainerd},
		{name: "an empty directory as k3s", override: "containerd://2.0.4-k3s2", want: "k3s none k3s" + k3sDefaults},
		{name: "an empty directory as CRI-O", override: "cri-o://1.29.1", want: "cri-o none crio" + plainCRIO},
		{name: "RKE2's containerd has k3s's suffix", override: "containerd://2.0.4-k3s2", host: []files{{"/var/lib/rancher/rke2/agent/etc/x": ""}},
			want: "rke2 none rke2-server" + k3sSocket + "/var/lib/rancher/rke2/agent/etc/containerd/config.toml"},
		{name: "k3s's files with no suffix", override: "containerd://2.0.4",
			host: []files{{"/var/lib/rancher/k3s/agent/etc/x": ""}}, want: "k3s none k3s" + k3sDefaults},
		{name: "the override wins over the kubelet", override: "cri-o://1.30.0", want: "cri-o systemd crio" + plainCRIO,
			host: []files{systemd, containerd, running("30", "kubelet.service", "kubelet")}},
	} {
		t.Run(c.name, func(t *testing.T) {
			h, err := distro.Detect(t.Context(), host(t, c.host...), c.override)
			if err != nil {
				t.Fatal(err)
			}
			if got := strings.Join([]string{h.Name, string(h.Init), h.Service, h.Socket, h.Config}, " "); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
			if c.override != "" && h.RuntimeVersion() != c.override {
				t.Errorf("the runtime is %s", h.RuntimeVersion())
			}
		})
	}
}

func TestDetectRefusesByName(t *testing.T) {
	for _, c := range []struct {
		want, override string
		host           files
	}{
		{want: "Talos", host: files{"/etc/os-release": "NAME=\"Talos\"\nID=talos\n"}, override: "containerd://2.0.0"},
		{want: "Bottlerocket", host: files{"/etc/os-release": "-> ../usr/lib/os-release", "/usr/lib/os-release": "ID=\"bottlerocket\"\n"}},
		{want: "Container-Optimized OS", host: files{"/etc/os-release": "ID=cos\n"}},
		{want: "NixOS", host: files{"/etc/os-release": "ID=nixos\n"}},
		{want: "Docker", override: "docker://28.1.0"},
		{want: "Docker", host: running("30", "kubelet.service", "kubelet", "--container-runtime-endpoint=unix:///run/cri-dockerd.sock")},
		{want: "Docker", host: enabled("k3s", "k3s server --docker")},
		{want: "Docker", host: files{"/var/lib/rancher/k3s/agent/x": "", "/etc/rancher/k3s/config.yaml": "docker: true"}},
		{want: "isulad", override: "isulad://2.1.0"},
		{want: "/run/other.sock", host: running("30", "kubelet.service", "kubelet", "--container-runtime-endpoint=/run/other.sock")},
		{want: "containerd 1.5.13", override: "containerd://1.5.13"},
		{want: "no container runtime"},
		{want: "two runtimes", host: files{"/etc/crio/crio.conf": "", "/etc/containerd/config.toml": ""}},
	} {
		t.Run(c.want, func(t *testing.T) {
			_, err := distro.Detect(t.Context(), host(t, c.host), c.override)
			if refusal, ok := errors.AsType[*distro.UnsupportedError](err); !ok || !strings.Contains(refusal.Name, c.want) || refusal.Advice == "" {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestDetectReadsTheKubeletsFlags(t *testing.T) {
	for _, c := range []struct {
		name, root string
		host       files
		args       []string
	}{
		{"unknown", "/var/lib/kubelet", containerd, nil},
		{"running", "/k", running("30", "kubelet.service", "kubelet", "--root-dir=/k"), []string{"--root-dir=/k"}},
		{"k3s", "/k", files{"/var/lib/rancher/k3s/agent/x": "", "/etc/rancher/k3s/config.yaml": "kubelet-arg: [root-dir=/k]\nkubelet-arg+: v=2"},
			[]string{"--root-dir=/k", "--v=2"}},
		{"k0s", "/d/kubelet", enabled("k0sworker", "k0s worker --data-dir=/d"), []string{}},
		{"MicroK8s", "/var/snap/microk8s/common/var/lib/kubelet",
			files{"/var/snap/microk8s/current/args/kubelet": "--root-dir=${SNAP_COMMON}/x\n"}, []string{"--root-dir=${SNAP_COMMON}/x"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			h, err := distro.Detect(t.Context(), host(t, c.host), "")
			if diff := cmp.Diff(c.args, h.KubeletArgs); err != nil || diff != "" || h.KubeletRoot != c.root {
				t.Errorf("error %v, root %s, flags: %s", err, h.KubeletRoot, diff)
			}
		})
	}
}

func TestK0sMergesSnippetsOnlyIntoAFileThatItManages(t *testing.T) {
	for config, want := range map[string]distro.Layout{
		"# k0s_managed=true\n":                distro.MergedSnippets,
		"\n# k0s_managed=true\r\n":            distro.MergedSnippets,
		"version = 2\n":                       distro.PlainFile,
		"# Our own.\n# k0s_managed=true\n":    distro.PlainFile,
		"# k0s_managed=true was taken out.\n": distro.PlainFile,
	} {
		h, err := distro.Detect(t.Context(), host(t, files{"/etc/k0s/containerd.toml": config}), "")
		if err != nil || h.Layout != want || h.WatchesConfig != (want == distro.MergedSnippets) {
			t.Errorf("%q: %+v, %v", config, h, err)
		}
	}
}

func TestParseRuntime(t *testing.T) {
	for text, want := range map[string]distro.Version{
		"containerd://1.6.20~ds1":          {Major: 1, Minor: 6, Patch: 20, Text: "1.6.20~ds1"},
		"containerd://v2.0.4-k3s2":         {Major: 2, Minor: 0, Patch: 4, Text: "2.0.4-k3s2"},
		"cri-o://1.29.1-3.rhaos4.16.git59": {Major: 1, Minor: 29, Patch: 1, Text: "1.29.1-3.rhaos4.16.git59"},
		"containerd://2.4":                 {Major: 2, Minor: 4, Patch: 0, Text: "2.4"},
	} {
		if _, got, err := distro.ParseRuntime(text); err != nil || got != want {
			t.Errorf("%s: %+v, %v", text, got, err)
		}
	}
	for _, text := range []string{"containerd", "containerd://", "containerd://new", "1.7.27", "containerd://1.7.27 "} {
		if _, err := distro.Detect(t.Context(), t.TempDir(), text); !errors.Is(err, distro.ErrBadOverride) {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestLinksNeverLeadOutOfTheRoot(t *testing.T) {
	outside := host(t, files{"/conf/a.toml": "outside"})
	root := distro.Root(host(t,
		files{"/absolute": "-> " + outside + "/conf", "/relative": "-> ../../../../.." + outside + "/conf", outside + "/conf/b.toml": "inside"}))
	for _, link := range []string{"/absolute", "/relative"} {
		if got := root.Glob(link + "/*.toml"); !slices.Equal(got, []string{link + "/b.toml"}) {
			t.Errorf("%s holds %v", link, got)
		}
		if _, err := root.ReadFile(link + "/a.toml"); err == nil || strings.Contains(err.Error(), string(root)) {
			t.Errorf("reading through %s gave %v, not an error with the host's path", link, err)
		}
	}
}
