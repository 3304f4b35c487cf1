//go:build e2e

package hosts_test

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
)

const toolkitFile = "/etc/containerd/conf.d/99-nvidia.toml"

// runToolkit does as a GPU toolkit does. It copies the whole CRI section to a file of its
// own, adds its handler there, and writes the main file anew, without comments.
func (h *host) runToolkit() {
	type table = map[string]any
	var dump, main table
	h.must(toml.Unmarshal(h.dumpText(configFile), &dump))
	h.must(toml.Unmarshal([]byte(h.read(configFile)), &main))
	plugins := dump["plugins"].(table)
	maps.DeleteFunc(plugins, func(name string, _ any) bool { return !strings.Contains(name, ".cri") })
	for _, plugin := range plugins {
		if settings, found := plugin.(table)["containerd"].(table); found {
			settings["runtimes"].(table)["nvidia"] = table{"runtime_type": "io.containerd.runc.v2"}
		}
	}
	imports, _ := main["imports"].([]any)
	main["imports"] = append(imports, "/etc/containerd/conf.d/*.toml")
	for name, content := range map[string]table{toolkitFile: {"version": dump["version"], "plugins": plugins}, configFile: main} {
		text, err := toml.Marshal(content)
		h.must(err)
		h.write(name, string(text))
	}
}

func TestCopiesOfOurHandlersAreOurs(t *testing.T) {
	eachContainerd(t, func(t *testing.T, version string) {
		for _, upgrades := range []bool{false, true} {
			h, classes, handlers := plainHost(t, version), []string{qemu}, []string{"kata-qemu"}
			if version != "1.6" {
				classes, handlers = append(classes, nydus), append(handlers, "kata-qemu-coco-dev")
			}
			h.install(classes...)
			h.runToolkit()
			h.expectHandlers(configFile, append(handlers, "nvidia")...)
			if got := h.ok("apply", classes...); got.Changed {
				t.Errorf("containerd would restart for nothing, after a change to %q", got.Changes)
			}
			if upgrades {
				h.payload.Version = "2.0.0"
				h.install(classes...)
				h.install(clh)
				h.expectHostsSettings(h.expectHandlers(configFile, "kata-clh", "nvidia"))
			}
			h.ok("remove")
			h.expectHostsSettings(h.expectHandlers(configFile, "nvidia"))
			if dump := string(h.dumpText(configFile)); strings.Contains(dump, "kata") {
				t.Errorf("removal left:\n%s", dump)
			}
		}
	})
}

// platformsHandler has its own shim, and keeps its configuration where the archived operator once did.
func platformsHandler(name string) string {
	return fmt.Sprintf(`[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.%[1]s] # the platform's
runtime_type = "io.containerd.kata-platform.v2"

[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.%[1]s.options]
ConfigPath = "/opt/confidential-containers/share/defaults/kata-containers/configuration.toml"
`, name)
}

func TestAPlatformsOwnHandlerStays(t *testing.T) {
	eachContainerd(t, func(t *testing.T, version string) {
		for _, action := range []string{"apply", "apply --adopt"} {
			h := plainHost(t, version)
			h.write(configFile, h.read(configFile)+platformsHandler("kata-cc"))
			before := h.files()
			h.ok(action, qemu)
			h.expectHandlers(configFile, "kata-cc", "kata-qemu")
			h.ok("remove")
			h.expectFiles(before)
		}
	})
}

func TestAPlatformsHandlerOfOurNameComesBack(t *testing.T) {
	eachContainerd(t, func(t *testing.T, version string) {
		h := plainHost(t, version)
		h.write(configFile, h.read(configFile)+strings.TrimSpace(platformsHandler("kata-qemu")))
		before := h.files()
		h.refused("ForeignInstall", []string{"kata-qemu"}, qemu)
		h.ok("apply --adopt", qemu)
		h.install(qemu, clh)
		if got := h.expectHandlers(configFile, "kata-clh", "kata-qemu").handlers["kata-qemu"].Type; got != "io.containerd.kata-qemu.v2" {
			t.Errorf("the handler has the type %s", got)
		}
		h.ok("remove")
		h.expectFiles(before)
	})
}

// reboot deletes all that is not under one of the persistent paths.
func (h *host) reboot(persistent []string) {
	for name := range h.files() {
		if !slices.ContainsFunc(persistent, func(dir string) bool { return strings.HasPrefix(name+"/", "/"+dir+"/") }) {
			h.must(os.Remove(h.root + name))
		}
	}
}

func TestAnInstallOutlivesItsRecord(t *testing.T) {
	const config = "/var/lib/rancher/rke2/agent/etc/containerd/config.toml"
	list, err := os.ReadFile("testdata/volatile-state.persistent")
	if err != nil {
		t.Fatal(err)
	}
	// The real containerd needs its libraries.
	persistent := append(strings.Fields(string(list)), "lib", "lib64")
	for _, next := range []string{"apply", "upgrade", "remove"} {
		for _, released := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s, installed by the first release: %t", next, released), func(t *testing.T) {
				t.Parallel()
				h := newHost(t, "volatile-state", "2.2")
				h.write("/opt/kata/share/kata-containers/vmlinux.container", "the admin's, which ours displaces")
				h.write("/opt/kata/notes", "the admin's")
				before := h.files()
				h.install(qemu, nydus)
				h.reboot(persistent)
				if released {
					h.must(os.RemoveAll(h.root + "/opt/kata/.ccruntime/record.json"))
				}
				switch next {
				case "apply":
					changes := h.ok("apply", qemu, nydus).Changes
					if slices.ContainsFunc(changes, func(name string) bool { return name != "/etc/ccruntime/file_contexts" }) {
						t.Errorf("it changed %q", changes)
					}
					h.ok("verify")
				case "upgrade":
					h.payload.Version = "2.0.0"
					h.install(clh)
				}
				h.ok("remove")
				h.expectFiles(before)
				h.expectHandlers(config)
			})
		}
	}
}
