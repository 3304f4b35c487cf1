package installer

import (
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/transaction"
	standin "github.com/ccruntime/ccruntime/test/standin/payload"
)

const (
	oldKernel    = "/opt/kata/share/kata-containers/vmlinux-6.1.62"
	oldNydusUnit = "[Service]\n" +
		"ExecStart=/opt/confidential-containers/bin/containerd-nydus-grpc --config /opt/confidential-containers/share/nydus-snapshotter/config.toml\n"
	oldNydusLink = hostpath.SystemdUnits + "/containerd.service.requires/nydus-snapshotter.service"
	oldCRIO      = "/etc/crio/crio.conf.d/99-kata-deploy"
	oldTables    = `
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.kata-qemu]
runtime_type = "io.containerd.kata-qemu.v2"
runtime_path = "/opt/kata/bin/containerd-shim-kata-v2"
[proxy_plugins.nydus]
type = "snapshot"
address = "/run/containerd-nydus/containerd-nydus-grpc.sock"
`
)

// runArchivedOperator leaves what kata-deploy and reqs-payload do.
func (n *node) runArchivedOperator() {
	n.write(kata.Lookup("qemu").Binary(), "the old shim")
	n.write(kata.Lookup("qemu").ShippedConfig(), "[hypervisor.qemu]\n")
	n.write(oldKernel, "the old kernel")
	if n.isCRIO() {
		n.write(oldCRIO, "[crio.runtime.runtimes.kata-qemu]\nruntime_type = \"vm\"\nruntime_path = \"/opt/kata/bin/containerd-shim-kata-v2\"\n")
		n.write("/etc/crio/crio.conf.d/100-debug", "")
		return
	}
	n.write(containerdConfig, adminsConfig+oldTables)
	n.link("/usr/local/bin/containerd-shim-kata-qemu-v2", kata.Lookup("qemu").Binary())
	n.link("/usr/local/bin/containerd-shim-kata-clh-v2", kata.Lookup("qemu").Binary())
	n.write(hostpath.ArchivedOperator+"/bin/containerd-nydus-grpc", "the old snapshotter")
	n.write(hostpath.ArchivedOperator+"/bin/nydus-overlayfs", "its helper")
	n.write(hostpath.ArchivedOperator+"/share/nydus-snapshotter/config.toml", "root = \"/var/lib/old-nydus\"\n")
	n.link("/usr/local/bin/nydus-overlayfs", hostpath.ArchivedOperator+"/bin/nydus-overlayfs")
	n.write(nydusUnit, oldNydusUnit)
	n.link(oldNydusLink, nydusUnit)
	n.start(nydusService)
}

func TestTakeover(t *testing.T) {
	for name, test := range map[string]struct {
		runtime      string
		payloadNydus bool
	}{
		"CRI-O":                             {onCRIO, false},
		"containerd, replacing the nydus":   {onContainerd1, true},
		"containerd, keeping the old nydus": {onContainerd2, false},
	} {
		t.Run(name, func(t *testing.T) {
			n := bootedNode(t, test.runtime)
			n.write("/opt/kata/configuration-remote.toml", "another operator's")
			n.write("/usr/local/bin/tool", "the admin's")
			pristine := n.snapshot()
			n.runArchivedOperator()
			running, err := os.Open(n.root + kata.Lookup("qemu").Binary())
			must(t, err)
			defer running.Close()

			taken, spec := n.snapshot(), specOf("qemu", "qemu-coco-dev")
			p := miniature(standin.Options{Nydus: test.payloadNydus})
			n.refused(result.ForeignInstall, []string{"--adopt"}, result.Apply, given(t, spec, p))
			n.ok(result.Preflight, given(t, spec, p), adopt)
			n.wantSnapshot(taken)

			wantClasses(t, n.ok(result.Apply, given(t, spec, p), adopt), classes{"kata-qemu": "", "kata-qemu-coco-dev": ""})
			if n.ok(result.Apply, given(t, spec, p), adopt).Changed || n.ok(result.Apply, given(t, spec, p)).Changed {
				t.Error("a rerun changed the host")
			}
			spec.PayloadImage += "-next"
			n.ok(result.Apply, given(t, spec, p))
			n.wantRestarts(1)
			old, _ := io.ReadAll(running)
			filesStay := string(old) == "the old shim" && n.has(oldKernel)
			if !filesStay || n.has(oldCRIO) || n.has(oldNydusLink) {
				t.Error("a running pod's files must stay, and the old configuration go")
			}
			config, _ := n.runtimeConfig()
			if test.payloadNydus {
				wantWords(t, n.read(nydusConfig), "/var/lib/old-nydus")
			} else if !n.isCRIO() && (n.read(nydusUnit) != oldNydusUnit || !strings.Contains(config, nydusSocket)) {
				t.Errorf("the old snapshotter is not in use:\n%s", config)
			}

			n.ok(result.Remove)
			if !n.isCRIO() {
				if got := strings.TrimSpace(n.read(containerdConfig)); got != strings.TrimSpace(adminsConfig) {
					t.Errorf("containerd is left with:\n%s", got)
				}
				n.write(containerdConfig, adminsConfig)
			}
			n.wantSnapshot(pristine)
		})
	}
}

func TestTakeoverSaysWhatItLeavesRunning(t *testing.T) {
	n := stoppedNode(t, "containerd://1.6.20")
	n.runArchivedOperator()
	n.write(legacyContainerd, "[Service]\n")
	r := n.ok(result.Apply, stock(t, "qemu", "qemu-coco-dev"), adopt, noRestart)
	wantClasses(t, r, classes{"kata-qemu": "", "kata-qemu-coco-dev": result.NoSnapshotter})
	wantWords(t, strings.Join(r.Warnings, "\n"), "nydus-snapshotter.service is left running", legacyContainerd)
}

func TestFailedTakeoverGivesEverythingBack(t *testing.T) {
	n := bootedNode(t, onContainerd1)
	n.runArchivedOperator()
	before := n.snapshot()
	n.breaks = breaksOn("kata-qemu-coco-dev")
	n.refused(result.RolledBack, nil, result.Apply, stock(t, "qemu", "qemu-coco-dev"), adopt)
	n.ok(result.Remove)
	n.wantSnapshot(before)
	if n.stop[nydusService] == nil {
		t.Error("the old snapshotter is down")
	}
}

func TestBootSetsKataDeployAside(t *testing.T) {
	n := stoppedNode(t, onCRIO)
	n.runArchivedOperator()
	before := n.snapshot()
	for _, shims := range [][]string{{"qemu"}, {"clh", "qemu"}} {
		n.giveMachineConfig(specOf(shims...))
		n.ok(result.Apply, noRestart, stock(t, shims...))
		if n.has(oldCRIO) {
			t.Error("kata-deploy's drop-in would win over ours")
		}
	}
	n.takeMachineConfig()
	n.ok(result.Remove)
	n.wantSnapshot(before)
}

func TestOthersCRIOFilesAreRefusedBeforeAnyWrite(t *testing.T) {
	for content, reason := range map[string]result.Reason{
		"[crio.runtime.runtimes.kata-remote]\n": result.ForeignInstall,
		"[crio.runtime\n":                       result.BadRuntimeConfig,
	} {
		n := bootedNode(t, onCRIO)
		n.write("/etc/crio/crio.conf.d/50-kata-remote", content)
		n.fault = func(op, name string) error { t.Errorf("did %s %s", op, name); return nil }
		n.refused(reason, []string{"50-kata-remote"}, result.Apply, stock(t, "remote"), adopt)
	}
}

func TestADamagedRecordIsRebuiltOnceItIsDeleted(t *testing.T) {
	n, input := bootedNode(t, onContainerd2), stock(t, "qemu", "qemu-coco-dev")
	n.ok(result.Apply, input)
	n.write(transaction.RecordPath, "{")
	n.refused(result.HostError, []string{transaction.RecordPath, "delete it"}, result.Apply, input)
	must(t, os.Remove(n.root+transaction.RecordPath))
	n.ok(result.Apply, input)
	n.wantRestarts(1)
	n.ok(result.Remove)
	if n.has(hostpath.Kata) || n.has(nydusUnit) || n.read(containerdConfig) != adminsConfig {
		t.Errorf("removal left %q", n.snapshot())
	}
}

func TestAReleasedInstallWithNoRecordIsKnownByItsFiles(t *testing.T) {
	saved := loadHost(t, "a662d4f", "at-rest")
	for _, action := range []result.Action{result.Apply, result.Remove} {
		n := saved.restore(t)
		must(t, os.RemoveAll(n.root+hostpath.StateDir))
		n.ok(action, saved.run.input(t))
		n.ok(result.Remove)
		isUnrelated := func(name string) bool { return !strings.Contains(name, "kata") && !strings.Contains(name, "nydus") }
		files := slices.DeleteFunc(slices.Sorted(maps.Keys(n.snapshot())), isUnrelated)
		want := []string{"/var/opt/kata", "/var/opt/kata/share", "/var/opt/kata/share/kernel"}
		if !slices.Equal(files, want) || n.read(want[2]) != "another's" {
			t.Errorf("after %s, removal left %q", action, files)
		}
		if n.read(containerdConfig) != adminsConfig || n.stop[nydusService] != nil {
			t.Errorf("after %s, nydus still runs, or containerd is left with:\n%s", action, n.read(containerdConfig))
		}
	}
}
