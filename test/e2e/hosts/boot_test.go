//go:build e2e

package hosts_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// commands returns the values of a setting of containerd's unit, after its drop-ins.
func (h *host) commands(setting string) (commands [][]string) {
	dropIns, err := filepath.Glob(h.root + "/etc/systemd/system/containerd.service.d/*.conf")
	h.must(err)
	for _, name := range append([]string{unitFile}, dropIns...) {
		for line := range strings.Lines(h.read(strings.TrimPrefix(name, h.root))) {
			if value, found := strings.CutPrefix(line, setting+"="); found && strings.TrimSpace(value) == "" {
				commands = nil
			} else if found {
				commands = append(commands, strings.Fields(strings.TrimPrefix(value, "-")))
			}
		}
	}
	return commands
}

// runHooks runs the installer's commands among those of a setting such as ExecStartPre.
func (h *host) runHooks(setting string) {
	h.t.Helper()
	for _, command := range h.commands(setting) {
		cmd := h.installer(command[1:]...)
		cmd.Path = h.root + command[0]
		if output, err := cmd.CombinedOutput(); err != nil {
			h.t.Fatalf("%q: %v: %s", command, err, output)
		}
	}
}

// start returns the file that systemd would start containerd with.
func (h *host) start() (config string) {
	h.runHooks("ExecStartPre")
	h.runHooks("ExecStartPost")
	for _, command := range h.commands("ExecStart") {
		if at := slices.Index(command, "--config"); at >= 0 {
			return strings.ReplaceAll(command[at+1], "${CONTAINERD_CONFIG}", vendorConfig)
		}
	}
	return configFile
}

func TestARewrittenFileHasTheHandlersAtTheFirstStart(t *testing.T) {
	eachContainerd(t, func(t *testing.T, version string) {
		h := newHost(t, "rewritten-at-boot", version)
		before := h.files()
		h.install(qemu)
		for _, change := range []string{"", "# A later image writes another file.\n"} {
			before[configFile] += change
			h.write(configFile, before[configFile])
			h.expectHostsSettings(h.expectHandlers(h.start(), "kata-qemu"))
			if got := h.ok("apply", qemu); got.Changed {
				t.Errorf("the boot costs a repair of %q", got.Changes)
			}
		}
		h.ok("remove")
		h.expectFiles(before)
	})
}

func TestHandlersWithWhichContainerdDidNotStartAreTakenOutAgain(t *testing.T) {
	eachContainerd(t, func(t *testing.T, version string) {
		h := newHost(t, "rewritten-at-boot", version)
		original := h.read(configFile)
		h.install(qemu)
		h.write(configFile, original)
		h.runHooks("ExecStartPre")
		h.expectHandlers(configFile, "kata-qemu")
		// systemd runs ExecStartPost only after a start that worked.
		for range 2 {
			h.start()
			if h.read(configFile) != original {
				t.Fatalf("containerd would start with:\n%s", h.read(configFile))
			}
		}
	})
}

const vendorConfig = "/usr/share/containerd/config.toml"

func TestAReadOnlyUsrIsLeftAlone(t *testing.T) {
	eachContainerd(t, func(t *testing.T, version string) {
		for _, layout := range []string{"Flatcar", "another system", "the file in /etc"} {
			h := newHost(t, "read-only-usr", version)
			if layout != "Flatcar" {
				h.write("/usr/lib/os-release", "ID=other\n")
			}
			if layout == "the file in /etc" {
				h.write(configFile, h.read(vendorConfig))
				h.write(unitFile, "[Service]\nExecStart=/usr/bin/containerd\n")
			}
			h.restrict("/usr", syscall.MS_RDONLY)
			before := h.files()
			h.install(qemu)
			got := h.expectHandlers(h.start(), "kata-qemu")
			h.expectHostsSettings(got)
			if _, err := os.Stat(h.root + got.handlers["kata-qemu"].Type); err != nil {
				t.Errorf("with no link in /usr/local/bin, the handler's type must be its shim: %v", err)
			}
			h.ok("remove")
			h.expectFiles(before)
		}
	})
}

func TestASystemUpdateOfTheReadOnlyFileTakesEffect(t *testing.T) {
	eachContainerd(t, func(t *testing.T, version string) {
		h := newHost(t, "read-only-usr", version)
		h.install(qemu)
		if strings.Contains(h.read(vendorConfig), "ccruntime") {
			t.Fatal("the file under /usr was edited")
		}
		h.write(vendorConfig, strings.ReplaceAll(h.read(vendorConfig), "pause:1", "pause:2"))
		if got := h.expectHandlers(h.start(), "kata-qemu"); !strings.HasSuffix(got.pause, ":2") {
			t.Errorf("the pause image is %s", got.pause)
		}
	})
}
