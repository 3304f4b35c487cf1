//go:build e2e

// Package hosts_test runs the installer on directories that are laid out as real hosts are.
// A real containerd judges each configuration, and the mounts are real too.
package hosts_test

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ccruntime/ccruntime/test/standin/payload"
)

const (
	configFile = "/etc/containerd/config.toml"
	unitFile   = "/usr/lib/systemd/system/containerd.service"

	qemu  = `{"name": "kata-qemu"}`
	clh   = `{"name": "kata-clh"}`
	nydus = `{"name": "kata-qemu-coco-dev", "snapshotter": "nydus", "guestPull": true}`
)

// containerds are the lab's releases, by their place among its assets.
var containerds = map[string]string{"1.6": "root/usr/bin/containerd", "2.2": "programs/containerd"}

func eachContainerd(t *testing.T, test func(t *testing.T, version string)) {
	for version := range containerds {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			test(t, version)
		})
	}
}

type host struct {
	t    *testing.T
	root string
	// payload is written anew for each action, so a test may change it.
	payload payload.Options
}

// newHost copies a host from testdata, and gives it a real containerd.
func newHost(t *testing.T, name, version string) *host {
	h := &host{t: t, root: t.TempDir(), payload: payload.Options{Shims: []string{"qemu", "clh", "qemu-coco-dev"}, Nydus: true}}
	h.must(os.CopyFS(h.root, os.DirFS(filepath.Join("testdata", name))))
	const install = `mkdir -p run dev opt var/lib etc/systemd/system usr/bin usr/local/bin; cp "$1" usr/bin/; cp --parents -L $(ldd /bin/sh | grep -o '/[^ ]*') .
		for dir in var/lib/rancher/k3s/data/current var/lib/rancher/rke2; do
			if [ -d "${dir%/data/current}" ]; then mkdir -p $dir; ln -s /usr/bin $dir/bin; fi
		done`
	cmd := exec.Command("sh", "-ec", install, "sh", filepath.Join(h.env("CCRUNTIME_LAB_ASSETS"), containerds[version]))
	cmd.Dir = h.root
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return h
}

// plainHost has an ordinary version 2 configuration.
func plainHost(t *testing.T, version string) *host {
	h := newHost(t, "copied-handlers", version)
	h.write(unitFile, "[Service]\nExecStart=/usr/bin/containerd\n")
	return h
}

func (h *host) env(name string) string {
	if os.Getenv(name) == "" {
		h.t.Fatal("run this with `make e2e-hosts`")
	}
	return os.Getenv(name)
}

func (h *host) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h *host) write(name, text string) {
	h.t.Helper()
	h.must(os.MkdirAll(filepath.Dir(h.root+name), 0o755))
	h.must(os.WriteFile(h.root+name, []byte(text), 0o644))
}

func (h *host) read(name string) string {
	data, _ := os.ReadFile(h.root + name)
	return string(data)
}

// restrict mounts a directory onto itself with a flag such as MS_RDONLY.
func (h *host) restrict(dir string, flag uintptr) {
	h.must(os.MkdirAll(h.root+dir, 0o755))
	h.mount(h.root+dir, dir, "", syscall.MS_BIND, "")
	h.must(syscall.Mount("", h.root+dir, "", syscall.MS_BIND|syscall.MS_REMOUNT|flag, ""))
}

func (h *host) mount(source, dir, kind string, flags uintptr, options string) {
	h.must(syscall.Mount(source, h.root+dir, kind, flags, options))
	h.t.Cleanup(func() { h.must(syscall.Unmount(h.root+dir, syscall.MNT_DETACH)) })
}

// files describes every file and link but the real containerd.
func (h *host) files() map[string]string {
	all := map[string]string{}
	h.must(filepath.WalkDir(h.root, func(local string, entry fs.DirEntry, err error) error {
		name := strings.TrimPrefix(local, h.root)
		if err != nil || entry.IsDir() || name == "/usr/bin/containerd" {
			return err
		}
		if all[name], err = os.Readlink(local); err != nil {
			all[name] = h.read(name)
		}
		if len(all[name]) > 1<<16 {
			all[name] = fmt.Sprint("CRC ", crc32.ChecksumIEEE([]byte(all[name])))
		}
		return nil
	}))
	return all
}

func (h *host) expectFiles(want map[string]string) {
	h.t.Helper()
	if diff := cmp.Diff(want, h.files()); diff != "" {
		h.t.Fatalf("the host's files (-want +got):\n%s", diff)
	}
}

// outcome is part of the installer's result.
type outcome struct {
	OK, Changed     bool
	Reason, Message string
	Changes         []string
	Classes         []struct {
		Name, Message string
		Ready         bool
	}
}

func (o outcome) ready() (names []string) {
	for _, class := range o.Classes {
		if class.Ready {
			names = append(names, class.Name)
		}
	}
	return names
}

func (h *host) installer(args ...string) *exec.Cmd {
	return exec.Command(filepath.Join(h.env("CCRUNTIME_BIN"), "ccruntime-node"), append(args, "--root", h.root)...)
}

// run takes an action with its flags, such as "apply --adopt", and the classes of its spec.
func (h *host) run(action string, classes ...string) outcome {
	h.t.Helper()
	args := append(strings.Fields(action), "--no-restart")
	if len(classes) > 0 {
		dir := h.t.TempDir()
		spec := fmt.Sprintf(`{"version": 1, "payloadImage": "example.com/kata:v%s", "classes": [%s]}`, h.payload.Version, strings.Join(classes, ","))
		h.must(os.WriteFile(dir+"/spec.json", []byte(spec), 0o644))
		h.must(payload.New(h.payload).WriteDir(dir))
		args = append(args, "--spec", dir+"/spec.json", "--payload", dir)
	}
	stdout, failed := h.installer(args...).Output()
	var got outcome
	// On a full disk, a removal has no room for the files that the dump reads.
	skippedDump := len(classes) > 0 && strings.Contains(string(stdout), "without `containerd config dump`")
	if err := json.Unmarshal(stdout, &got); err != nil || skippedDump {
		h.t.Fatalf("%s ended with %v, and printed: %s", action, failed, stdout)
	}
	return got
}

func (h *host) ok(action string, classes ...string) outcome {
	h.t.Helper()
	got := h.run(action, classes...)
	if !got.OK {
		h.t.Fatalf("%s failed: %s: %s", action, got.Reason, got.Message)
	}
	return got
}

// install also requires that preflight agrees, that every class is ready, and that a second run has nothing to do.
func (h *host) install(classes ...string) {
	h.t.Helper()
	for _, action := range []string{"preflight", "apply"} {
		if got := h.ok(action, classes...); len(got.ready()) != len(classes) {
			h.t.Fatalf("%s gave %+v", action, got.Classes)
		}
	}
	if again := h.ok("apply", classes...); again.Changed {
		h.t.Fatalf("a second run changed %q", again.Changes)
	}
}

// refused requires one answer of preflight and apply, and that nothing is written.
func (h *host) refused(reason string, words []string, classes ...string) {
	h.t.Helper()
	before := h.files()
	for _, action := range []string{"preflight", "apply"} {
		got := h.run(action, classes...)
		if got.Reason != reason || slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(got.Message, word) }) {
			h.t.Fatalf("%s gave ok=%t, %s: %s; want %s with %q", action, got.OK, got.Reason, got.Message, reason, words)
		}
	}
	h.expectFiles(before)
}
