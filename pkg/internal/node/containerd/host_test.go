package containerd

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
)

// files maps host paths to contents. "-> x" is a symbolic link.
type files map[string]string

const (
	configFile = "/etc/containerd/config.toml"
	dropIn     = "/etc/containerd/conf.d/99-ccruntime.toml"
	k3sDir     = "/var/lib/rancher/k3s/agent/etc/containerd/"

	cri2    = `plugins."io.containerd.grpc.v1.cri"`
	cri3    = `plugins."io.containerd.cri.v1.runtime"`
	images3 = `plugins."io.containerd.cri.v1.images"`
	qemuKey = ".containerd.runtimes.kata-qemu.runtime_type"
	qemuV2  = "io.containerd.kata-qemu.v2"
)

func handler(name, snapshotter string) Handler {
	return Handler{
		Name: name, Binary: "/opt/kata/bin/containerd-shim-kata-v2", Config: "/opt/kata/" + name + ".toml",
		Snapshotter: snapshotter, PodAnnotations: KataAnnotations,
	}
}

var (
	qemu = Want{Handlers: []Handler{handler("kata-qemu", "")}}
	full = Want{
		Handlers: []Handler{handler("kata-qemu", ""), handler("kata-qemu-tdx", "nydus")},
		Proxies:  []Proxy{{Name: "nydus", Socket: "/run/nydus/nydus.sock", Root: "/var/lib/nydus"}}, Debug: true,
	}
)

// node is a directory that plans are applied to, as by the installer.
type node struct {
	t             *testing.T
	root, runtime string
	ours          Ours
}

func newNode(t *testing.T, version string, content files) *node {
	n := &node{t: t, root: t.TempDir(), runtime: "containerd://" + version}
	for name, text := range content {
		n.write(name, text)
	}
	return n
}

func (n *node) must(err error) {
	n.t.Helper()
	if err != nil {
		n.t.Fatal(err)
	}
}

func (n *node) write(name, text string) {
	local := filepath.Join(n.root, name)
	n.must(os.MkdirAll(filepath.Dir(local), 0o755))
	if target, ok := strings.CutPrefix(text, "-> "); ok {
		n.must(os.Symlink(target, local))
		return
	}
	n.must(os.WriteFile(local, []byte(text), 0o644))
}

func (n *node) files() files {
	found := files{}
	n.must(filepath.WalkDir(n.root, func(local string, entry fs.DirEntry, err error) error {
		name := strings.TrimPrefix(local, n.root)
		if name == "/usr" || name == "/lib" || name == "/lib64" { // A real containerd is there.
			return fs.SkipDir
		}
		if err != nil || entry.IsDir() {
			return err
		}
		if target, err := os.Readlink(local); err == nil {
			found[name] = "-> " + target
			return nil
		}
		data, err := os.ReadFile(local)
		found[name] = string(data)
		return err
	}))
	return found
}

func (n *node) host() distro.Host {
	host, err := distro.Detect(n.t.Context(), n.root, n.runtime)
	n.must(err)
	return host
}

func (n *node) plan(want Want) (Plan, error) {
	n.t.Helper()
	before := n.files()
	want.Ours = n.ours
	plan, err := Configure(n.t.Context(), n.root, n.host(), want)
	n.expectFiles(before)
	return plan, err
}

func (n *node) apply(plan Plan) {
	n.t.Helper()
	for _, edit := range plan.Edits {
		if edit.Delete {
			n.must(os.Remove(filepath.Join(n.root, edit.Path)))
			continue
		}
		if strings.Contains(string(edit.Content), n.root) {
			n.t.Errorf("%s names the place where the host is mounted", edit.Path)
		}
		n.write(edit.Path, string(edit.Content))
	}
	n.ours.Tables = plan.Owned
}

// configure also requires that a second run has nothing to do.
func (n *node) configure(want Want) Plan {
	n.t.Helper()
	plan, err := n.plan(want)
	n.must(err)
	n.apply(plan)
	again, err := n.plan(want)
	n.must(err)
	for _, edit := range again.Edits {
		n.t.Errorf("a second run edits %s:\n%s", edit.Path, cmp.Diff(n.files()[edit.Path], string(edit.Content)))
	}
	return plan
}

func (n *node) remove() {
	n.t.Helper()
	plan, err := Remove(n.t.Context(), n.root, n.host(), n.ours, nil)
	n.must(err)
	n.apply(plan)
}

func (n *node) expectFiles(want files) {
	n.t.Helper()
	if diff := cmp.Diff(map[string]string(want), map[string]string(n.files())); diff != "" && len(want)+len(n.files()) > 0 {
		n.t.Errorf("the host's files (-want +got):\n%s", diff)
	}
}

// expect checks values in one TOML file. A nil value must be absent.
func (n *node) expect(name string, want map[string]any) {
	n.t.Helper()
	expectValues(n.t, n.files()[name], want)
}

func expectValues(t *testing.T, text string, want map[string]any) {
	t.Helper()
	got, err := decode(text)
	if err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	for name, value := range want {
		if !cmp.Equal(got[name].Value, value) {
			t.Errorf("%s is %v, not %v, in:\n%s", name, got[name].Value, value, text)
		}
	}
}

func expectMention(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("no %q in: %s", word, text)
		}
	}
}
