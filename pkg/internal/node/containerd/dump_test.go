//go:build e2e

package containerd

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
	"github.com/ccruntime/ccruntime/pkg/internal/node/tomledit"
)

// realNode has a real containerd, whose version is left to detection.
func realNode(t *testing.T, major string, content files) *node {
	assets := os.Getenv("CCRUNTIME_LAB_ASSETS")
	if assets == "" {
		t.Fatal("run this with `make e2e-nodes`")
	}
	n := newNode(t, "", content)
	n.runtime = ""
	binary := map[string]string{"1": "root/usr/bin/containerd", "2": "programs/containerd"}[major]
	const install = `mkdir -p run usr/bin var/lib/rancher/k3s/data/current && cp "$1" usr/bin/ && cp --parents -L $(ldd /bin/sh | grep -o '/[^ ]*') .`
	cmd := exec.Command("sh", "-ec", install, "sh", filepath.Join(assets, binary))
	cmd.Dir = n.root
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	if _, isK3s := content[k3sDir+"config.toml"]; isK3s {
		n.write("/var/lib/rancher/k3s/data/current/bin", "-> /usr/bin")
	}
	if version := n.host().Version; !strings.HasPrefix(version.Text, major+".") {
		t.Fatalf("detected the version %q", version.Text)
	}
	return n
}

func (n *node) expectDump(want map[string]any) {
	n.t.Helper()
	host := n.host()
	output, err := distro.Root(n.root).Command(n.t.Context(), host.Binary, "--config", host.Config, "config", "dump").Output()
	n.must(err)
	got, err := decode(string(output))
	n.must(err)
	for name, value := range want {
		if tomledit.Literal(got[name].Value) != tomledit.Literal(value) {
			n.t.Errorf("containerd has %s = %v, not %v", name, got[name].Value, value)
		}
	}
}

func TestRealContainerdSeesOurHandlersAndAllThatItHad(t *testing.T) {
	const cgroup, runc = ".containerd.runtimes.runc.options.SystemdCgroup", ".containerd.runtimes.runc.runtime_type"
	version1 := "[plugins.cri.containerd.runtimes.runc]\nruntime_type = 'io.containerd.runc.v2'\noptions = { SystemdCgroup = true }\n"
	version3 := "version = 3\n" + strings.ReplaceAll(version1, "plugins.cri", cri3)
	for name, c := range map[string]struct {
		majors  string
		content files
	}{
		"no file":                {"12", files{"/etc/containerd/certs.d/x": ""}},
		"an empty file":          {"12", files{configFile: ""}},
		"no version":             {"12", files{configFile: version1}},
		"version 2":              {"12", files{configFile: adminConfig}},
		"CRLF":                   {"12", files{configFile: strings.ReplaceAll(strings.TrimSpace(adminConfig), "\n", "\r\n")}},
		"the CRI in an import":   {"12", files{configFile: "version = 2\nimports = ['/etc/cri/*.toml']\n", "/etc/cri/a.toml": adminConfig}},
		"version 3":              {"2", files{configFile: version3}},
		"a newer import":         {"2", files{configFile: "version = 2\nimports = ['conf.d/*.toml']\n", "/etc/containerd/conf.d/1.toml": version3}},
		"a versionless importer": {"2", files{configFile: "imports = ['a.toml']\n", "/etc/containerd/a.toml": adminConfig}},
	} {
		for major := range strings.SplitSeq(c.majors, "") {
			t.Run(name+" on "+major, func(t *testing.T) {
				n := realNode(t, major, c.content)
				before := n.files()
				if plan := n.configure(full); strings.Contains(strings.Join(plan.Warnings, ""), "config dump") {
					t.Errorf("warnings: %v", plan.Warnings)
				}
				table := map[string]string{"1": cri2, "2": cri3}[major]
				want := map[string]any{table + qemuKey: qemuV2, table + runc: "io.containerd.runc.v2",
					table + ".containerd.default_runtime_name": "runc", "debug.level": "debug"}
				for _, text := range c.content {
					// containerd 2.2 ignores a version 1 file's CRI section, with us or without.
					if strings.Contains(text, "SystemdCgroup") && (major == "1" || text != version1) {
						want[table+cgroup] = true
					}
					if strings.Contains(text, "mirror.example") {
						want[map[string]string{"1": cri2, "2": images3}[major]+`.registry.mirrors."docker.io".endpoint`] = []any{"https://mirror.example"}
					}
				}
				if major == "2" {
					want[images3+"."+disableAnnotations], want[images3+"."+discardLayers] = false, false
					want[images3+".runtime_platforms.kata-qemu-tdx.snapshotter"] = "nydus"
				}
				n.expectDump(want)
				n.remove()
				n.expectFiles(before)
			})
		}
	}
}

func TestRealContainerdReadsTheImportInOurK3sTemplate(t *testing.T) {
	n := realNode(t, "2", files{k3sDir + "config.toml": k3sBase3})
	n.configure(full)
	for _, base := range []string{k3sBase3, "version = 3\n" + k3sImport + k3sTables} {
		n.startK3s("config-v3.toml.tmpl", base)
		n.expectDump(map[string]any{cri3 + qemuKey: qemuV2, images3 + "." + disableAnnotations: false})
	}
}

func TestWhatRealContainerdRefusesIsNotWritten(t *testing.T) {
	for _, major := range []string{"1", "2"} {
		_, err := realNode(t, major, files{configFile: "version = 2\noom_score = 'high'\n"}).plan(qemu)
		refusal, ok := errors.AsType[*ConfigError](err)
		if !ok || !strings.Contains(refusal.Problem, "containerd refuses") || strings.Contains(refusal.Problem, "ccruntime-check") {
			t.Errorf("containerd %s: got %v", major, err)
		}
	}
}

// The planner is told of 2.x, so it writes the drop-in with which 1.6 forgets the CRI section.
func TestTheDumpCatchesALostSetting(t *testing.T) {
	n := realNode(t, "1", files{configFile: adminConfig})
	n.runtime = "containerd://2.0.0"
	_, err := n.plan(qemu)
	if refusal, ok := errors.AsType[*ConfigError](err); !ok || !strings.Contains(refusal.Problem, "would lose") {
		t.Errorf("got %v", err)
	}
}
