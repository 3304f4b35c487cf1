package crio

import (
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/pelletier/go-toml/v2"

	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
)

type handler struct {
	Type       string `toml:"runtime_type"`
	Path       string `toml:"runtime_path"`
	Config     string `toml:"runtime_config_path"`
	Root       string `toml:"runtime_root"`
	Privileged bool   `toml:"privileged_without_host_devices"`
	GuestPull  bool   `toml:"runtime_pull_image"`
}

type workload struct {
	Activation string   `toml:"activation_annotation"`
	Allowed    []string `toml:"allowed_annotations"`
}

type runtimeTable struct {
	Runtimes  map[string]handler
	Workloads map[string]workload
}

func load(t *testing.T, spec nodespec.Spec) runtimeTable {
	t.Helper()
	var file struct {
		CRIO struct{ Runtime runtimeTable }
	}
	if err := toml.Unmarshal(DropIn(spec, Overlay), &file); err != nil {
		t.Fatalf("%v in:\n%s", err, DropIn(spec, Overlay))
	}
	return file.CRIO.Runtime
}

func TestHandlersNameTheirOwnShimAndConfig(t *testing.T) {
	const defaults = "/opt/kata/share/defaults/kata-containers/"
	got := load(t, nodespec.Spec{Classes: []nodespec.Class{{Name: "kata-qemu-tdx", GuestPull: true}, {Name: "kata-dragonball", Snapshotter: "nydus"}}})
	want := map[string]handler{
		"kata-qemu-tdx": {"vm", "/opt/kata/bin/containerd-shim-kata-v2", defaults + "runtimes/qemu-tdx/configuration-qemu-tdx.toml", "/run/vc", true, true},
		"kata-dragonball": {"vm", "/opt/kata/runtime-rs/bin/containerd-shim-kata-v2",
			defaults + "runtime-rs/runtimes/dragonball/configuration-dragonball.toml", "/run/vc", true, false},
	}
	if diff := cmp.Diff(want, got.Runtimes); diff != "" {
		t.Error(diff)
	}
}

func TestOSNativeUsesTheExtensionsShim(t *testing.T) {
	got := load(t, nodespec.Spec{OSNative: true, Classes: []nodespec.Class{{Name: "kata-qemu"}}})
	if path := got.Runtimes["kata-qemu"].Path; path != "/usr/bin/containerd-shim-kata-v2" {
		t.Errorf("got %q", path)
	}
}

func FuzzTextStaysText(f *testing.F) {
	for _, seed := range []string{"userns", "", "a.b", "a\"]\n[crio.runtime]\ndefault_runtime = \"x", `\`, "\x00\x7f\té'''"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			return
		}
		got := load(t, nodespec.Spec{Workloads: []nodespec.Workload{{Name: text, ActivationAnnotation: text, AllowedAnnotations: []string{text, text}}}})
		want := runtimeTable{Workloads: map[string]workload{text: {text, []string{text, text}}}}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	})
}
