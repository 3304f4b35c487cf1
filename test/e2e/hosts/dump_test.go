//go:build e2e

package hosts_test

import (
	"maps"
	"os/exec"
	"slices"
	"syscall"

	"github.com/pelletier/go-toml/v2"
)

// cri is part of the CRI's settings. containerd 2 shares them out between two plugins.
type cri struct {
	SandboxImage string                   `toml:"sandbox_image"`
	Pinned       struct{ Sandbox string } `toml:"pinned_images"`
	imageOptions
	Containerd struct {
		imageOptions
		Runtimes map[string]handler
	}
}

type imageOptions struct {
	DisableAnnotations bool `toml:"disable_snapshot_annotations"`
	DiscardLayers      bool `toml:"discard_unpacked_layers"`
}

type handler struct {
	Type        string `toml:"runtime_type"`
	Snapshotter string
	Options     struct{ SystemdCgroup bool }
}

// loaded is what containerd makes of its files.
type loaded struct {
	handlers map[string]handler
	pause    string
	imageOptions
}

func (h *host) dumpText(config string) []byte {
	h.t.Helper()
	cmd := exec.Command("/usr/bin/containerd", "--config", config, "config", "dump")
	cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Chroot: h.root}
	text, err := cmd.Output()
	if exit, failed := err.(*exec.ExitError); failed { //nolint:errorlint // Output does not wrap it.
		h.t.Fatalf("containerd refuses %s: %s", config, exit.Stderr)
	}
	h.must(err)
	return text
}

func (h *host) dump(config string) loaded {
	h.t.Helper()
	var dump struct {
		Version int
		Plugins struct {
			Old     cri `toml:"io.containerd.grpc.v1.cri"`
			Runtime cri `toml:"io.containerd.cri.v1.runtime"`
			Images  cri `toml:"io.containerd.cri.v1.images"`
		}
	}
	h.must(toml.Unmarshal(h.dumpText(config), &dump))
	if old := dump.Plugins.Old; dump.Version < 3 {
		return loaded{old.Containerd.Runtimes, old.SandboxImage, old.Containerd.imageOptions}
	}
	return loaded{dump.Plugins.Runtime.Containerd.Runtimes, dump.Plugins.Images.Pinned.Sandbox, dump.Plugins.Images.imageOptions}
}

// expectHandlers takes the handlers beside runc. Each that is a class of ours must also have its next handler.
func (h *host) expectHandlers(config string, handlers ...string) loaded {
	h.t.Helper()
	want := append([]string{"runc"}, handlers...)
	for _, name := range handlers {
		if name != "nvidia" && name != "kata-cc" {
			want = append(want, name+"-next")
		}
	}
	slices.Sort(want)
	got := h.dump(config)
	if names := slices.Sorted(maps.Keys(got.handlers)); !slices.Equal(names, want) {
		h.t.Fatalf("containerd has the handlers %q, want %q", names, want)
	}
	return got
}

// expectHostsSettings checks the two settings that every host in testdata has, but for k3s and RKE2.
func (h *host) expectHostsSettings(got loaded) {
	h.t.Helper()
	if !got.handlers["runc"].Options.SystemdCgroup || got.pause != "registry.example.com/pause:1" {
		h.t.Fatalf("containerd has lost a setting: %+v", got)
	}
}

func (h *host) expectGuestPull(got loaded) {
	h.t.Helper()
	if got.DisableAnnotations || got.DiscardLayers || got.handlers["kata-qemu-coco-dev"].Snapshotter != "nydus" {
		h.t.Fatalf("containerd is not set up for guest pull: %+v", got)
	}
}
