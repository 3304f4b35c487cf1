package installer

import (
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/host"
	"github.com/ccruntime/ccruntime/pkg/internal/node/transaction"
	standin "github.com/ccruntime/ccruntime/test/standin/payload"
)

type classes = map[string]result.Reason

func eachLayout(t *testing.T, test func(*testing.T, standin.Layout)) {
	for _, layout := range standin.Layouts {
		t.Run(string(layout), func(t *testing.T) { test(t, layout) })
	}
}

func eachRuntime(t *testing.T, test func(*testing.T, string)) {
	for _, runtime := range []string{onOldCRIO, onCRIO, onContainerd1, onContainerd2} {
		t.Run(strings.Replace(runtime, "://", "-", 1), func(t *testing.T) { test(t, runtime) })
	}
}

func TestEmptyDirectoryIsInstalledAndGivenBack(t *testing.T) {
	eachRuntime(t, func(t *testing.T, runtime string) {
		eachLayout(t, func(t *testing.T, layout standin.Layout) {
			n := emptyNode(t, runtime)
			spec := specOf("qemu", "qemu-coco-dev", "qemu-runtime-rs")
			r := n.ok(result.Apply, noRestart, given(t, spec, miniature(standin.Options{Layout: layout, Nydus: true})))
			wantClasses(t, r, classes{"kata-qemu": "", "kata-qemu-coco-dev": "", "kata-qemu-runtime-rs": ""})
			wantWords(t, strings.Join(r.Warnings, "\n"), "/dev/kvm")
			if !r.Changed || r.Restarted || n.read(hostpath.InstalledRevision) != spec.Revision()+"\n" {
				t.Errorf("got %+v and revision %q", r, n.read(hostpath.InstalledRevision))
			}
			for name, content := range n.snapshot() {
				if strings.Contains(content, n.root) {
					t.Errorf("%s mentions the root", name)
				}
			}
			for _, name := range []string{configOf("qemu"), kata.Lookup("qemu-runtime-rs").Binary(), hostpath.FileContexts, hostpath.Installer,
				"/opt/kata/share/kata-containers/vmlinux.container", "/opt/kata/share/kata-qemu/qemu", "/opt/kata/libexec/virtiofsd",
				"/opt/kata/share/defaults/kata-containers/configuration.toml"} {
				if _, err := os.Stat(n.root + name); err != nil {
					t.Error(err)
				}
			}
			if n.has("/opt/kata/bin/cloud-hypervisor") || n.has("/opt/kata/share/ovmf") || n.has(transaction.StagingDir) {
				t.Errorf("files that no class needs are installed: %q", r.Changes)
			}
			n.runtime = "" // the record recalls it
			n.ok(result.Verify, noRestart)
			n.ok(result.Remove)
			n.wantSnapshot(map[string]string{})
			if n.ok(result.Remove).Changed {
				t.Error("a second removal claims a change")
			}
		})
	})
}

func TestOneRestartPerChangeAndNoneOtherwise(t *testing.T) {
	eachRuntime(t, func(t *testing.T, runtime string) {
		n := bootedNode(t, runtime)
		n.write("/opt/kata/configuration-remote.toml", "another operator's")
		before := n.snapshot()
		r := n.ok(result.Apply, stock(t, "qemu", "qemu-coco-dev"))
		wantClasses(t, r, classes{"kata-qemu": "", "kata-qemu-coco-dev": ""})
		if !r.Restarted || !slices.Contains(n.started, "kubelet") {
			t.Errorf("restarted = %t, and started %q", r.Restarted, n.started)
		}
		n.wantRestarts(1)

		// The same spec, though the tag now names another payload.
		n.fault = func(op, name string) error { t.Errorf("a rerun did %s %s", op, name); return nil }
		moved := given(t, specOf("qemu", "qemu-coco-dev"), miniature(standin.Options{Version: "2.0.0"}))
		if r := n.ok(result.Apply, moved); r.Changed || r.Restarted {
			t.Errorf("a rerun gave %+v", r)
		}
		wantClasses(t, n.ok(result.Verify), classes{"kata-qemu": "", "kata-qemu-coco-dev": ""})
		n.fault = nil

		var order []string
		n.fault = func(op, name string) error {
			if op == "restart" || name == kata.Lookup("qemu").Binary() {
				order = append(order, op)
			}
			return nil
		}
		n.ok(result.Remove)
		if want := []string{"restart", "remove"}; !slices.Equal(order, want) {
			t.Errorf("removal went %q, want the restart before the shim goes", order)
		}
		n.wantRestarts(2)
		n.wantSnapshot(before)
		if len(n.stop) != 1 {
			t.Error("the snapshotter still runs")
		}
	})
}

func TestTurningOptionsOffEqualsAFreshInstall(t *testing.T) {
	eachRuntime(t, func(t *testing.T, runtime string) {
		fresh, used := bootedNode(t, runtime), bootedNode(t, runtime)
		rich := specOf("clh", "qemu", "qemu-coco-dev")
		rich.Debug, rich.Classes[1].KataConfig = true, "[hypervisor.qemu]\ndefault_vcpus = 4\n"
		used.ok(result.Apply, given(t, rich, miniature(standin.Options{Version: "0.9.0", Nydus: true})))
		plain := stock(t, "qemu")
		fresh.ok(result.Apply, plain)
		used.ok(result.Apply, plain)
		wantSame(t, "the host", fresh.inService(), used.inService())
	})
}

// inService describes a host, less the installer's records and the trees that no class runs.
func (n *node) inService() map[string]string {
	current, err := filepath.EvalSymlinks(n.root + hostpath.Current)
	must(n.t, err)
	files := n.filesInUse()
	maps.DeleteFunc(files, func(name, _ string) bool {
		return strings.Contains(name, hostpath.Revisions+"/") && !strings.HasPrefix(n.root+name, current)
	})
	return files
}

func inode(t *testing.T, name string) uint64 {
	info, err := os.Stat(name)
	must(t, err)
	return info.Sys().(*syscall.Stat_t).Ino
}

func TestUpgradeRewritesOnlyWhatChanged(t *testing.T) {
	eachLayout(t, func(t *testing.T, layout standin.Layout) {
		// The shims differ only near their end, and are longer than a chunk.
		shim := func(version string) []byte { return []byte(strings.Repeat("shim", 256<<10) + version) }
		build := func(version string) *standin.Payload {
			p := miniature(standin.Options{Layout: layout, ShimBinary: shim(version), Shims: []string{"qemu"}})
			p.Components["qemu"] = append(p.Components["qemu"], standin.File("share/kata-qemu/qemu/a.rom", "rom"),
				standin.Entry{Name: "share/kata-qemu/qemu/b.rom", Mode: 0o644, HardLink: "share/kata-qemu/qemu/a.rom"})
			return p
		}
		n, spec, binary := bootedNode(t, onContainerd2), specOf("qemu"), kata.Lookup("qemu").Binary()
		inodes := map[string]uint64{}
		for _, name := range n.ok(result.Apply, given(t, spec, build("1"))).Changes {
			// A configuration names its own tree, so it differs in each.
			if tree, usual := hostpath.SplitTree(name); tree != "" && !isUnder(treeOnly, usual) && path.Ext(name) != ".toml" {
				inodes[usual] = inode(t, n.root+usual)
			}
		}
		running, err := os.Open(n.root + binary)
		must(t, err)
		defer running.Close()

		spec.PayloadImage += "-next"
		r := n.ok(result.Apply, given(t, spec, build("2")))
		outsideTrees := slices.DeleteFunc(r.Changes, func(name string) bool { return strings.HasPrefix(name, hostpath.Revisions) })
		wantSame(t, "the changes outside the trees", []string{hostpath.Current, hostpath.Next, binary}, outsideTrees)
		for name, before := range inodes {
			if rewritten := inode(t, n.root+name) != before; rewritten != (name == binary) {
				t.Errorf("%s: rewritten = %t", name, rewritten)
			}
		}
		if old, _ := io.ReadAll(running); string(old) != string(shim("1")) || n.read(binary) != string(shim("2")) {
			t.Error("a running shim must keep the old file, and a new one get the new")
		}
		if n.read("/opt/kata/share/kata-qemu/qemu/b.rom") != "rom" {
			t.Error("the hard link is lost")
		}
		n.wantRestarts(1)
	})
}

func TestRerunRepairs(t *testing.T) {
	qemu := kata.Lookup("qemu")
	for name, test := range map[string]struct {
		harm     func(*node)
		verify   result.Reason
		restarts int
	}{
		"a deleted shim":      {func(n *node) { must(t, os.Remove(n.root+qemu.Binary())) }, result.NotInstalled, 0},
		"a deleted /opt/kata": {func(n *node) { must(t, os.RemoveAll(n.root+hostpath.Kata)) }, result.NotInstalled, 0},
		"a deleted shim link": {func(n *node) { must(t, os.Remove(n.root+"/usr/local/bin/containerd-shim-kata-qemu-v2")) }, result.NotInstalled, 0},
		"an edit of the same size": {func(n *node) {
			n.write(configOf("qemu"), strings.Replace(n.read(configOf("qemu")), "default_vcpus = 1", "default_vcpus = 2", 1))
		}, "", 0},
		"a reset configuration": {func(n *node) { n.write(containerdConfig, adminsConfig); n.start("containerd") }, result.HandlerMissing, 1},
		"a runtime that lost the handler": {func(n *node) {
			n.hides = "kata-qemu"
			n.start("containerd")
			n.hides = ""
		}, result.HandlerMissing, 1},
	} {
		t.Run(name, func(t *testing.T) {
			n, input := bootedNode(t, onContainerd1), stock(t, "qemu")
			n.ok(result.Apply, input)
			installed := n.snapshot()
			test.harm(n)
			r := n.run(result.Verify)
			isSilent := r.OK && len(r.Warnings) == 0
			if r.Reason != test.verify || r.Classes[0].Ready != r.OK || isSilent {
				t.Errorf("verify gave %+v, want reason %q", r, test.verify)
			}
			if n.has(hostpath.InstalledRevision) != (test.verify != result.NotInstalled) {
				t.Error("the revision must be marked as installed exactly while the files are there")
			}
			if !n.ok(result.Apply, input).Changed {
				t.Error("the repair claims no change")
			}
			n.wantSnapshot(installed)
			n.wantRestarts(1 + test.restarts)
		})
	}
}

func TestClassesThatCannotRunAreReportedAndTheRestInstall(t *testing.T) {
	eachLayout(t, func(t *testing.T, layout standin.Layout) {
		n, spec := bootedNode(t, onContainerd2), specOf("clh", "fc", "qemu", "qemu-coco-dev", "qemu-tdx")
		spec.Classes[0].KataConfig = "[hypervisor.clh]\nkernel = '/opt/kata/no-such-kernel'\n"
		input := given(t, spec, miniature(standin.Options{Layout: layout}))
		want := classes{"kata-clh": result.NotInPayload, "kata-fc": result.NotInPayload,
			"kata-qemu": "", "kata-qemu-coco-dev": result.NoSnapshotter, "kata-qemu-tdx": result.NoTEE}
		wantClasses(t, n.ok(result.Preflight, input), want)
		r := n.ok(result.Apply, input)
		wantClasses(t, r, want)
		wantWords(t, r.Classes[0].Message, "/opt/kata/no-such-kernel")
		wantWords(t, r.Classes[1].Message, "no shim fc", "qemu-runtime-rs")
		wantWords(t, r.Classes[3].Message, "3.22", "INSTALL_NYDUS_SNAPSHOTTER")
		if config, _ := n.runtimeConfig(); strings.Contains(config, "clh") || n.has("/opt/kata/bin/cloud-hypervisor") || n.has(nydusUnit) {
			t.Errorf("an unavailable class left something behind:\n%s", config)
		}

		n.write("/sys/module/kvm_intel/parameters/tdx", "Y\n")
		want["kata-qemu-tdx"] = ""
		wantClasses(t, n.ok(result.Apply, input), want)
	})
}

func TestWithoutKVMOnlyPeerPodsInstall(t *testing.T) {
	n := bootedNode(t, onCRIO)
	must(t, os.Remove(n.root+"/dev/kvm"))
	n.fault = func(op, name string) error { t.Errorf("did %s %s", op, name); return nil }
	wantClasses(t, n.refused(result.NoUsableClass, []string{"/dev/kvm"}, result.Apply, stock(t, "qemu")), classes{"kata-qemu": result.NoKVM})
	n.fault = nil
	wantClasses(t, n.ok(result.Apply, stock(t, "qemu", "remote")), classes{"kata-qemu": result.NoKVM, "kata-remote": ""})
}

func TestPreflightAndDryRunsChangeNothing(t *testing.T) {
	n, input := bootedNode(t, onContainerd2), stock(t, "qemu", "qemu-coco-dev")
	forbid := func(op, name string) error { t.Errorf("did %s %s", op, name); return nil }
	n.fault = forbid
	preflight, dry := n.ok(result.Preflight, input), n.ok(result.Apply, input, dryRun)
	n.fault = nil
	applied := n.ok(result.Apply, input)
	n.fault = forbid
	dryRemoval := n.ok(result.Remove, dryRun)
	n.fault = nil
	made := [][]string{applied.Changes, applied.Changes, n.ok(result.Remove).Changes}
	diff := cmp.Diff(made, [][]string{preflight.Changes, dry.Changes, dryRemoval.Changes})
	if diff != "" || dry.Changed || !dry.DryRun {
		t.Errorf("a dry run must list the real run's changes, and claim none: %+v\n%s", dry, diff)
	}
}

func TestPreflightAllowsForTheReboot(t *testing.T) {
	n, spec := bootedNode(t, onCRIO), specOf("qemu-tdx")
	n.refused(result.NoUsableClass, []string{"tdx"}, result.Preflight, given(t, spec, miniature(standin.Options{})))
	spec.KernelArguments = []string{"kvm_intel.tdx=1"}
	r := n.ok(result.Preflight, given(t, spec, miniature(standin.Options{})))
	wantWords(t, strings.Join(r.Warnings, ""), "kernel arguments")

	native := specOf("qemu")
	native.OSNative = true
	wantClasses(t, n.ok(result.Preflight, given(t, native, nil)), classes{"kata-qemu": ""})
	n.refused(result.NoUsableClass, []string{kata.OSNativeConfig}, result.Apply, given(t, native, nil))
}

func TestOthersFilesComeBack(t *testing.T) {
	n := bootedNode(t, onContainerd1)
	n.write("/opt/kata/libexec/virtiofsd", "the admin's")
	n.write("/opt/kata/bin/tool", "the admin's")
	n.write("/usr/local/bin/containerd-shim-kata-qemu-v2", "#!/bin/sh\n")
	must(t, os.Chmod(n.root+containerdConfig, 0o600))
	before := n.snapshot()
	wantWords(t, strings.Join(n.ok(result.Apply, stock(t, "qemu")).Warnings, ""), "/opt/kata/libexec/virtiofsd", "set aside")
	if n.read("/opt/kata/libexec/virtiofsd") == "the admin's" {
		t.Error("the payload's file is not in place")
	}
	spec := specOf("clh", "qemu")
	n.ok(result.Apply, given(t, spec, miniature(standin.Options{Version: "2.0.0"})))
	n.write(containerdConfig, "# added since\n"+n.read(containerdConfig))
	n.ok(result.Remove)
	before[containerdConfig] = "-rw------- # added since\n" + adminsConfig
	n.wantSnapshot(before)
}

func TestLinksResolveInsideTheRoot(t *testing.T) {
	outside := t.TempDir()
	n := emptyNode(t, onCRIO)
	n.link("/opt", outside)
	n.link("/etc", "../../../../../../../.."+outside+"/etc")
	before := n.snapshot()
	n.ok(result.Apply, noRestart, stock(t, "qemu"))
	if entries, _ := os.ReadDir(outside); len(entries) > 0 || !n.has(outside+"/kata/bin") || !n.has(outside+hostpath.CRIODropIn) {
		t.Errorf("outside the root there is %v", entries)
	}
	n.ok(result.Remove)
	n.wantSnapshot(before)
}

func TestFilesAreDurableBeforeTheyCount(t *testing.T) {
	n := stoppedNode(t, onCRIO)
	var ops []string
	n.fault = func(op, name string) error {
		n.mutex.Lock()
		defer n.mutex.Unlock()
		ops = append(ops, op+" "+name)
		return nil
	}
	r := n.ok(result.Apply, noRestart, stock(t, "qemu"))
	for i, op := range ops {
		if name, created := strings.CutPrefix(op, "create "); created && !slices.Contains(ops[i:], host.OpSync+" "+name) {
			t.Errorf("%s is never synced", name)
		}
	}
	marked := slices.Index(ops, "replace "+hostpath.InstalledRevision)
	if marked != len(ops)-2 {
		t.Fatalf("the revision is not written last: %q", ops[marked+1:])
	}
	for _, name := range r.Changes {
		if !slices.Contains(ops[slices.Index(ops, "replace "+name):marked], host.OpSync+" "+path.Dir(name)) {
			t.Errorf("the directory of %s is not synced after the rename", name)
		}
	}
}

func TestResultDescribesTheNode(t *testing.T) {
	n := bootedNode(t, onCRIO)
	n.write("/proc/sys/kernel/random/boot_id", "boot-1\n")
	r := n.ok(result.Apply, stock(t, "qemu"))
	want := result.Result{
		Version: 1, Action: result.Apply, OK: true, Revision: specOf("qemu").Revision(), BootID: "boot-1", Runtime: onCRIO, Distro: "cri-o",
		Changed: true, Restarted: true, Changes: r.Changes, Features: r.Features,
		Classes: []result.Class{{
			Name: "kata-qemu", Ready: true, RootFS: result.SharedFS, Annotations: []string{"enable_iommu", "virtio_fs_extra_args", "kernel_params"},
			Features: result.Features{result.UserNamespaces: result.Unsupported, result.RecursiveReadOnly: result.Unsupported},
		}},
		Workloads: []result.Workload{{Name: "openshift-builder", ActivationAnnotation: "io.openshift.builder",
			AllowedAnnotations: []string{"io.kubernetes.cri-o.userns-mode"}}},
		RuntimeAnnotations: []string{"io.containers.trace-syscall"},
	}
	if diff := cmp.Diff(want, r); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	for runtime, want := range map[string]result.Support{onCRIO: result.Supported,
		onOldCRIO: result.Unknown, onContainerd1: result.Unknown, onContainerd2: result.Supported} {
		if got := bootedNode(t, runtime).run(result.Verify).Features.Of(result.UserNamespaces); got != want {
			t.Errorf("%s: user namespaces are %s, want %s", runtime, got, want)
		}
	}
}
