//go:build e2e

package hosts_test

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
)

const (
	kataDeployFile = "/opt/kata/containerd/config.d/kata-deploy.toml"
	oldShim        = "/opt/kata/bin/containerd-shim-kata-v2"

	pathlessHandler = `[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.kata-qemu]` + "\nruntime_type = 'io.containerd.kata-qemu.v2'\n"
	handlerWithPath = pathlessHandler + "runtime_path = '" + oldShim + "'\n"
)

// runKataDeploy writes kata-deploy's shim and its file for containerd.
func (h *host) runKataDeploy(handler string) {
	h.write(oldShim, "the old shim")
	h.write(kataDeployFile, "version = 2\n"+handler)
}

func (h *host) addImport(config, entry string) {
	h.write(config, fmt.Sprintf("imports = [%q]\n%s", entry, h.read(config)))
}

// expectNoKata also reads the file itself, because containerd 2.2 passes over an import that leads nowhere.
func (h *host) expectNoKata(config string) {
	h.t.Helper()
	if text := h.read(config); strings.Contains(text, "kata") {
		h.t.Errorf("%s is left with:\n%s", config, text)
	}
	if _, err := os.Lstat(h.root + "/opt/kata"); err == nil {
		h.t.Error("/opt/kata is left")
	}
}

func TestContainerdStartsAfterATakeoverIsRemoved(t *testing.T) {
	eachContainerd(t, func(t *testing.T, version string) {
		for name, handler := range map[string]string{"no runtime_path": pathlessHandler, "a runtime_path": handlerWithPath, "no handler": ""} {
			t.Run(name, func(t *testing.T) {
				h := plainHost(t, version)
				h.runKataDeploy(handler)
				h.addImport(configFile, kataDeployFile)
				h.ok("apply --adopt", qemu)
				h.ok("remove")
				h.expectHostsSettings(h.expectHandlers(configFile))
				h.expectNoKata(configFile)
			})
		}
	})
}

func TestK3sStartsAfterATakeoverIsRemoved(t *testing.T) {
	h := newHost(t, "templated-value", "2.2")
	h.runKataDeploy(pathlessHandler)
	h.addImport(k3sTemplate, kataDeployFile)
	h.startK3s()
	h.ok("apply --adopt", qemu)
	h.startK3s()
	h.ok("remove")
	h.startK3s()
	h.expectHandlers(k3sConfig)
	h.expectNoKata(k3sConfig)
}

func TestAnImportThatCannotBeEditedKeepsItsFile(t *testing.T) {
	for name, arrange := range map[string]func(t *testing.T, version string) *host{
		"in a read-only file": func(t *testing.T, version string) *host {
			h := newHost(t, "read-only-usr", version)
			h.addImport(vendorConfig, kataDeployFile)
			h.restrict("/usr", syscall.MS_RDONLY)
			return h
		},
		"a pattern that matches a link": func(t *testing.T, version string) *host {
			h := plainHost(t, version)
			h.addImport(configFile, "/etc/containerd/conf.d/*.toml")
			h.must(os.Mkdir(h.root+"/etc/containerd/conf.d", 0o755))
			h.must(os.Symlink(kataDeployFile, h.root+"/etc/containerd/conf.d/kata.toml"))
			return h
		},
	} {
		for title, handler := range map[string]string{"no runtime_path": pathlessHandler, "a runtime_path": handlerWithPath} {
			t.Run(name+"/"+title, func(t *testing.T) {
				eachContainerd(t, func(t *testing.T, version string) {
					h := arrange(t, version)
					h.runKataDeploy(handler)
					h.ok("apply --adopt", qemu)
					h.expectHandlers(h.start(), "kata-qemu")
					h.ok("remove")
					h.expectHostsSettings(h.expectHandlers(h.start()))
				})
			})
		}
	}
}

func TestRemovalIsRefusedIfContainerdRefusesWhatItLeaves(t *testing.T) {
	eachContainerd(t, func(t *testing.T, version string) {
		h := plainHost(t, version)
		h.install(qemu)
		h.write(configFile, "oom_score = 'high'\n"+h.read(configFile))
		before := h.files()
		if got := h.run("remove"); got.Reason != "BadRuntimeConfig" || !strings.Contains(got.Message, "containerd refuses") {
			t.Errorf("got ok=%t, %s: %s", got.OK, got.Reason, got.Message)
		}
		h.expectFiles(before)
	})
}
