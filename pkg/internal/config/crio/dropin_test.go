package crio

import (
	"maps"
	"slices"
	"strings"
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
	if err := toml.Unmarshal(DropIn(spec, spec.Handlers(), Overlay), &file); err != nil {
		t.Fatalf("%v in:\n%s", err, DropIn(spec, spec.Handlers(), Overlay))
	}
	return file.CRIO.Runtime
}

func TestEachClassHasAHandlerForTheCurrentRevisionAndOneForTheNext(t *testing.T) {
	got := load(t, nodespec.Spec{Classes: []nodespec.Class{{Name: "kata-qemu-tdx", GuestPull: true}, {Name: "kata-dragonball", Snapshotter: "nydus"}}})
	in := func(dir string, pullsInGuest bool) handler {
		return handler{"vm", dir + "/containerd-shim-kata-v2", dir + "/configuration.toml", "/run/vc", true, pullsInGuest}
	}
	want := map[string]handler{
		"kata-qemu-tdx":        in("/opt/kata/current/classes/kata-qemu-tdx", true),
		"kata-qemu-tdx-next":   in("/opt/kata/next/classes/kata-qemu-tdx", true),
		"kata-dragonball":      in("/opt/kata/current/classes/kata-dragonball", false),
		"kata-dragonball-next": in("/opt/kata/next/classes/kata-dragonball", false),
	}
	if diff := cmp.Diff(want, got.Runtimes); diff != "" {
		t.Error(diff)
	}
}

func TestAClassWhoseNextHandlerCannotBeNamedHasNone(t *testing.T) {
	long := "kata-" + strings.Repeat("a", 54)
	got := load(t, nodespec.Spec{Classes: []nodespec.Class{{Name: long}, {Name: "kata-qemu"}, {Name: "kata-qemu-next"}}})
	want := []string{long, "kata-qemu", "kata-qemu-next", "kata-qemu-next-next"}
	if diff := cmp.Diff(want, slices.Sorted(maps.Keys(got.Runtimes))); diff != "" {
		t.Error(diff)
	}
	if path := got.Runtimes["kata-qemu-next"].Path; !strings.HasPrefix(path, "/opt/kata/current/") {
		t.Errorf("the class kata-qemu-next runs %s", path)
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
