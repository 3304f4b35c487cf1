package installer

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/host"
	"github.com/ccruntime/ccruntime/pkg/internal/node/transaction"
	standin "github.com/ccruntime/ccruntime/test/standin/payload"
)

// version is a spec, with a payload whose every file tells its number.
type version struct {
	spec nodespec.Spec
	// input names the spec and the payload, and specAlone only the spec.
	input, specAlone func(*Options)
}

func versionOf(t *testing.T, number string, spec nodespec.Spec) version {
	spec.PayloadImage = "example.com/payload:" + number
	input := given(t, spec, miniature(standin.Options{Layout: standin.Tarballs, Version: number, Nydus: true}))
	return version{spec, input, func(o *Options) {
		input(o)
		o.Payload = ""
	}}
}

// edited is the same payload under a changed spec.
func (v version) edited(t *testing.T, edit func(*nodespec.Spec)) version {
	v.spec.Classes = slices.Clone(v.spec.Classes)
	edit(&v.spec)
	file := writeTemp(t, string(v.spec.Encode()))
	input := v.input
	v.input = func(o *Options) {
		input(o)
		o.Spec = file
	}
	v.specAlone = func(o *Options) { o.Spec = file }
	return v
}

func (v version) tree() string { return hostpath.Tree(v.spec.Revision()) }

// wantRunning checks the programs and guest files that a new pod of a handler would get.
func (n *node) wantRunning(handler, number string) {
	n.t.Helper()
	got := n.served()[handler]
	files := []string{got.Shim}
	for _, match := range regexp.MustCompile(`(?m)^(?:path|kernel|image) = "(.*)"`).FindAllStringSubmatch(n.configOf(handler), -1) {
		files = append(files, n.read(match[1]))
	}
	if len(files) != 4 || slices.ContainsFunc(files, func(content string) bool { return !strings.Contains(content, number) }) {
		n.t.Fatalf("a pod of %s would get %q, want a shim, a VMM, a kernel and an image of version %s", handler, files, number)
	}
}

func (n *node) configOf(handler string) string {
	link := hostpath.Current
	class, isNext := strings.CutSuffix(handler, "-next")
	if isNext {
		link = hostpath.Next
	}
	return n.read(hostpath.In(link, hostpath.ClassConfig(class)))
}

func (n *node) wantTrees(want ...version) {
	n.t.Helper()
	var wanted, got []string
	for _, v := range want {
		wanted = append(wanted, v.spec.Revision())
	}
	entries, err := os.ReadDir(n.root + hostpath.Revisions)
	must(n.t, err)
	for _, entry := range entries {
		got = append(got, entry.Name())
	}
	wantSame(n.t, "the trees", slices.Sorted(slices.Values(wanted)), got)
}

// runProcess has /proc show a process whose link, such as exe or fd/3, leads to a file. As on RHCOS, /opt is a link.
func (n *node) runProcess(link, file string) (end func()) {
	n.link("/proc/4242/"+link, "/var"+file)
	return func() { must(n.t, os.RemoveAll(n.root+"/proc/4242")) }
}

func TestAStagedRevisionIsBehindTheNextHandlersAlone(t *testing.T) {
	eachRuntime(t, func(t *testing.T, runtime string) {
		n := bootedNode(t, runtime)
		first, second := versionOf(t, "1.0.0", specOf("qemu", "qemu-coco-dev")), versionOf(t, "2.0.0", specOf("qemu", "qemu-coco-dev"))
		n.ok(result.Apply, first.input)
		n.wantRunning("kata-qemu-next", "1.0.0")
		before := n.snapshot(hostpath.StateDir)

		r := n.ok(result.Stage, second.input)
		wantClasses(t, r, classes{"kata-qemu": "", "kata-qemu-coco-dev": ""})
		n.wantRunning("kata-qemu", "1.0.0")
		n.wantRunning("kata-qemu-next", "2.0.0")
		for name, now := range n.snapshot(hostpath.StateDir) {
			mayChange := isUnder([]string{second.tree(), hostpath.Next, transaction.WorkDir}, strings.TrimPrefix(name, "/var"))
			if now != before[name] && !mayChange {
				t.Errorf("stage has changed %s", name)
			}
		}
		if r.Restarted || n.restartsOf(nydusService) > 1 || n.read(hostpath.InstalledRevision) != first.spec.Revision()+"\n" {
			t.Errorf("stage gave %+v", r)
		}
		n.wantRestarts(1)

		n.fault = func(op, name string) error { t.Errorf("a rerun did %s %s", op, name); return nil }
		n.ok(result.Stage, second.specAlone)
		n.ok(result.Apply, first.input)
		verified := n.ok(result.Verify)
		wantSame(t, "what verify finds", []string{first.spec.Revision(), second.spec.Revision()}, []string{verified.Revision, verified.Staged})
	})
}

func TestStagingTheCurrentRevisionDropsTheStagedOne(t *testing.T) {
	n, first := bootedNode(t, onCRIO), versionOf(t, "1.0.0", specOf("qemu"))
	n.ok(result.Apply, first.input)
	before := n.snapshot()
	n.ok(result.Stage, versionOf(t, "2.0.0", specOf("qemu")).input)
	wantSame(t, "the staged revision", "", n.ok(result.Stage, first.specAlone).Staged)
	n.wantSnapshot(before)
}

func TestStageSaysWhatCannotBeTried(t *testing.T) {
	n := bootedNode(t, onCRIO)
	n.refused(result.NotInstalled, []string{"run apply"}, result.Stage, stock(t, "qemu"))
	spec := specOf("qemu")
	spec.Classes = append(spec.Classes, nodespec.Class{Name: "kata-qemu-next", ShimName: "qemu"})
	n.ok(result.Apply, versionOf(t, "1.0.0", spec).input)
	spec.Classes = append(specOf("clh").Classes, spec.Classes...)
	r := n.ok(result.Stage, versionOf(t, "2.0.0", spec).input)
	wantWords(t, strings.Join(r.Warnings, "\n"), "kata-clh is new", "kata-qemu has no next handler")
	wantWords(t, n.served()["kata-qemu-next"].Shim, "1.0.0")
}

func TestASwitchAndARollbackNeedNoPayloadAndNoRestart(t *testing.T) {
	eachRuntime(t, func(t *testing.T, runtime string) {
		n := bootedNode(t, runtime)
		first := versionOf(t, "1.0.0", specOf("qemu"))
		onRust := specOf("qemu")
		onRust.Classes[0].ShimName = "qemu-runtime-rs"
		second := versionOf(t, "2.0.0", onRust)
		n.ok(result.Apply, first.input)
		n.ok(result.Stage, second.input)
		for _, step := range []struct {
			to     version
			number string
		}{{second, "2.0.0"}, {first, "1.0.0"}} {
			r := n.ok(result.Apply, step.to.specAlone)
			n.wantRunning("kata-qemu", step.number)
			n.wantRunning("kata-qemu-next", step.number)
			if slices.ContainsFunc(r.Changes, func(name string) bool { return strings.HasPrefix(name, hostpath.Revisions) }) {
				t.Errorf("the switch changed a tree: %q", r.Changes)
			}
		}
		n.wantRestarts(1)
		n.refused(result.NoPayload, []string{"--payload", "payload:3.0.0"}, result.Apply, versionOf(t, "3.0.0", onRust).specAlone)
	})
}

func TestAPodThatStartsAtAnyMomentOfAnUpdateGetsOneWholeRevision(t *testing.T) {
	n := bootedNode(t, onContainerd2)
	n.ok(result.Apply, versionOf(t, "1.0.0", specOf("qemu")).input)
	number, second := "1.0.0", versionOf(t, "2.0.0", specOf("qemu"))
	var mutex sync.Mutex
	n.fault = func(op, name string) error {
		mutex.Lock()
		defer mutex.Unlock()
		n.wantRunning("kata-qemu", number)
		if op == "replace" && name == hostpath.Current {
			number = "2.0.0"
		}
		return nil
	}
	n.ok(result.Apply, second.input)
	wantSame(t, "the version at the end", "2.0.0", number)
}

func TestATreeIsDurableBeforeTheSwitch(t *testing.T) {
	n := bootedNode(t, onCRIO)
	n.ok(result.Apply, versionOf(t, "1.0.0", specOf("qemu")).input)
	second := versionOf(t, "2.0.0", specOf("qemu"))
	var ops []string
	n.fault = func(op, name string) error {
		n.mutex.Lock()
		defer n.mutex.Unlock()
		ops = append(ops, op+" "+name)
		return nil
	}
	changes := n.ok(result.Apply, second.input).Changes
	switched := slices.Index(ops, "replace "+hostpath.Current)
	for _, name := range slices.DeleteFunc(changes, func(name string) bool { return !isUnder([]string{second.tree()}, name) }) {
		if placed := slices.Index(ops, "replace "+name); placed > switched || !slices.Contains(ops[placed:switched], host.OpSync+" "+path.Dir(name)) {
			t.Errorf("%s is not on the disk before the switch", name)
		}
	}
}

func TestAChangedSettingNeedsNoPayloadAndSharesEveryFile(t *testing.T) {
	n, first := bootedNode(t, onContainerd2), versionOf(t, "1.0.0", specOf("qemu", "qemu-coco-dev", "qemu-tdx", "fc"))
	n.ok(result.Apply, first.input)
	nydusStarts := n.restartsOf(nydusService)
	second := first.edited(t, func(spec *nodespec.Spec) { spec.Classes[0].KataConfig = "hypervisor.qemu.default_vcpus = 4" })
	wantClasses(t, n.ok(result.Apply, second.specAlone), classes{"kata-qemu": "", "kata-qemu-coco-dev": "", "kata-qemu-tdx": result.NoTEE, "kata-fc": result.NotInPayload})
	wantWords(t, n.dropInsOf("kata-qemu"), "default_vcpus = 4")
	must(t, filepath.Walk(n.root+second.tree(), func(name string, info fs.FileInfo, err error) error {
		isOurOwn := path.Ext(name) == ".toml" || path.Ext(name) == ".json"
		if err == nil && info.Mode().IsRegular() && !isOurOwn && inode(t, name) != inode(t, strings.Replace(name, second.tree(), first.tree(), 1)) {
			t.Errorf("%s is a copy", name)
		}
		return err
	}))
	wantSame(t, "the starts of nydus", nydusStarts, n.restartsOf(nydusService))
	n.wantRestarts(1)

	// A payload that is at hand is not read either.
	var log strings.Builder
	third := second.edited(t, func(spec *nodespec.Spec) { spec.Debug = true })
	n.ok(result.Apply, third.input, func(o *Options) { o.Log = &log })
	if strings.Contains(log.String(), "reading the payload") {
		t.Error("the payload was read")
	}
}

func TestWhatATreeLacksComesFromThePayload(t *testing.T) {
	const debugKernel = "/opt/kata/share/kata-containers/vmlinux-debug.container"
	for name, edit := range map[string]func(*nodespec.Spec){
		"another shim": func(spec *nodespec.Spec) { spec.Classes[0].ShimName = "clh" },
		"another kernel": func(spec *nodespec.Spec) {
			spec.Classes[0].KataConfig = "hypervisor.qemu.kernel = '" + debugKernel + "'"
		},
		"a file that pods may choose": func(spec *nodespec.Spec) {
			spec.Classes[0].KataConfig = "hypervisor.qemu.valid_virtio_fs_daemon_paths = ['/opt/kata/libexec/nydusd']"
		},
		"nydus": func(spec *nodespec.Spec) { spec.Classes[0].Snapshotter = "nydus" },
	} {
		t.Run(name, func(t *testing.T) {
			n, fresh, first := bootedNode(t, onContainerd2), bootedNode(t, onContainerd2), versionOf(t, "1.0.0", specOf("qemu"))
			n.ok(result.Apply, first.input)
			if n.has(debugKernel) || n.has("/opt/kata/libexec/nydusd") {
				t.Error("files that no configuration names are installed")
			}
			second := first.edited(t, edit)
			n.refused(result.NoPayload, []string{"--payload"}, result.Apply, second.specAlone)
			n.ok(result.Apply, second.input)
			fresh.ok(result.Apply, second.input)
			wantSame(t, "the tree", fresh.snapshotOf(second.tree()), n.snapshotOf(second.tree()))
		})
	}
}

func (n *node) snapshotOf(dir string) map[string]string {
	all := n.snapshot()
	for name := range all {
		if !strings.Contains(name, dir) {
			delete(all, name)
		}
	}
	return all
}

func TestAnotherPayloadUnderTheSameNameIsReadForANewRevision(t *testing.T) {
	n, spec := bootedNode(t, onCRIO), specOf("qemu")
	n.ok(result.Apply, given(t, spec, miniature(standin.Options{Version: "1.0.0"})))
	spec.Debug = true
	n.ok(result.Apply, given(t, spec, miniature(standin.Options{Version: "2.0.0"})))
	n.wantRunning("kata-qemu", "2.0.0")
}

func TestATreeNamesItsOwnFilesAndLeavesTheAdminsPathsAlone(t *testing.T) {
	n, spec := bootedNode(t, onCRIO), specOf("qemu")
	n.write("/opt/kata/share/site/OVMF.fd", "the admin's")
	spec.Classes[0].KataConfig = "# /opt/kata/bin/qemu-system-x86_64\r\n[hypervisor.qemu]\r\n" +
		"kernel = '/opt/kata/share/kata-containers/vmlinuz.container'\r\nfirmware = '/opt/kata/share/site/OVMF.fd'\r\n"
	v := versionOf(t, "1.0.0", spec)
	n.ok(result.Apply, v.input)
	wantWords(t, n.dropInsOf("kata-qemu"), "# /opt/kata/bin/qemu-system-x86_64\r\n",
		`kernel = "`+v.tree()+`/share/kata-containers/vmlinuz.container"`+"\r\n", "firmware = '/opt/kata/share/site/OVMF.fd'")
	wantWords(t, n.configOf("kata-qemu"), `valid_virtio_fs_daemon_paths = ["`+v.tree()+`/libexec/virtiofsd", "/opt/kata/libexec/virtiofsd"]`)

	// QEMU looks beside its program before it tries the directory that it was built for.
	n.ok(result.Apply, versionOf(t, "2.0.0", spec).input)
	wantWords(t, n.read(v.tree()+"/bin/qemu-bundle/opt/kata/share/kata-qemu/qemu/bios.bin"), "1.0.0")
	for _, usual := range []string{"/opt/kata/bin/kata-runtime", "/opt/kata/share/kata-containers/vmlinuz.container", kata.Shim{}.Binary()} {
		wantWords(t, n.read(usual), "2.0.0")
	}
}

func TestAnOlderTreeGoesOnceNoProcessUsesIt(t *testing.T) {
	for link, file := range map[string]string{"exe": "/bin/containerd-shim-kata-v2", "fd/7": "/share/kata-containers/kata-ubuntu-noble.image"} {
		t.Run(link, func(t *testing.T) {
			n := bootedNode(t, onContainerd2)
			var v []version
			for _, number := range []string{"1.0.0", "2.0.0", "3.0.0", "4.0.0", "5.0.0"} {
				v = append(v, versionOf(t, number, specOf("qemu")))
			}
			n.ok(result.Apply, v[0].input)
			endPod := n.runProcess(link, v[0].tree()+file)
			for _, later := range v[1:4] {
				n.ok(result.Apply, later.input)
			}
			n.wantTrees(v[0], v[2], v[3])
			endPod()
			n.ok(result.Stage, v[4].input)
			n.wantTrees(v[2], v[3], v[4])
		})
	}
}

func TestADamagedTreeThatNoClassRunsIsNoFaultUntilItIsNeeded(t *testing.T) {
	n := bootedNode(t, onCRIO)
	first, second := versionOf(t, "1.0.0", specOf("qemu")), versionOf(t, "2.0.0", specOf("qemu"))
	n.ok(result.Apply, first.input)
	n.ok(result.Apply, second.input)
	must(t, os.Remove(n.root+first.tree()+"/share/kata-qemu/qemu/kvmvapic.bin"))
	n.ok(result.Verify)
	n.refused(result.NoPayload, []string{"--payload"}, result.Apply, first.specAlone)
	n.ok(result.Apply, first.input)
	wantWords(t, n.read("/opt/kata/share/kata-qemu/qemu/kvmvapic.bin"), "1.0.0")
}

func TestAChangeThatWouldBreakAWorkingClassLeavesTheNodeAsItIs(t *testing.T) {
	for name, hasMachineConfig := range map[string]bool{"by a DaemonSet": false, "at a boot": true} {
		t.Run(name, func(t *testing.T) {
			n, first := stoppedNode(t, onCRIO), versionOf(t, "1.0.0", specOf("clh", "qemu"))
			mistyped := first.edited(t, func(spec *nodespec.Spec) { spec.Classes[1].KataConfig = "hypervisor.qemu.kernel = '/opt/kata/vmlinxu'" })
			if hasMachineConfig {
				n.giveMachineConfig(first.spec)
			}
			n.ok(result.Apply, first.input, noRestart)
			if hasMachineConfig {
				n.giveMachineConfig(mistyped.spec)
			}
			before := n.snapshot(hostpath.StateDir)
			for _, action := range []result.Action{result.Preflight, result.Stage, result.Apply} {
				r := n.refused(result.BadSpec, []string{"break class kata-qemu", "/opt/kata/vmlinxu"}, action, mistyped.input, noRestart)
				wantClasses(t, r, classes{"kata-clh": "", "kata-qemu": ""})
			}
			n.wantSnapshot(before, hostpath.StateDir)
			n.boot()
			n.wantRunning("kata-qemu", "1.0.0")
		})
	}
}

func TestARollbackMayReturnToARevisionWithoutAClass(t *testing.T) {
	n, fixed := bootedNode(t, onCRIO), versionOf(t, "1.0.0", specOf("clh", "qemu"))
	mistyped := fixed.edited(t, func(spec *nodespec.Spec) { spec.Classes[0].KataConfig = "hypervisor.clh.kernel = '/opt/kata/vmlinxu'" })
	n.ok(result.Apply, mistyped.input)
	n.ok(result.Apply, fixed.input)
	wantClasses(t, n.ok(result.Apply, mistyped.specAlone), classes{"kata-clh": result.NotInPayload, "kata-qemu": ""})
}

func TestAReleasedHostMovesToTreesWithItsNextUpdateAndKeepsItsPodsShim(t *testing.T) {
	for release, atRest := range map[string]string{"a662d4f": "at-rest", "3dd39c2": "installed"} {
		t.Run(release, func(t *testing.T) {
			saved := loadHost(t, release, atRest)
			n, goShim := saved.restore(t), kata.Shim{}.Binary()
			n.ok(result.Apply, saved.run.input(t))
			if n.has(hostpath.Revisions) {
				t.Fatal("the host has moved with no update")
			}
			onRust := specOf("qemu")
			onRust.Classes[0].ShimName = "qemu-runtime-rs"
			n.refused(result.NotInstalled, []string{"run apply"}, result.Stage, versionOf(t, "7.0.0", onRust).input)

			endPod := n.runProcess("exe", goShim)
			for _, number := range []string{"7.0.0", "8.0.0"} {
				n.ok(result.Apply, versionOf(t, number, onRust).input)
				n.wantRunning("kata-qemu", number)
				if n.read(goShim) == "" {
					t.Fatal("containerd would forget the pod, because the path that it was started by has gone")
				}
			}
			endPod()
			n.ok(result.Apply, versionOf(t, "9.0.0", onRust).input)
			if n.has(goShim) {
				t.Error("the old shim stays, although no pod runs it")
			}
			must(t, os.Remove(n.root+"/proc"))
			n.ok(result.Remove)
			n.wantSnapshot(saved.run.start(t, saved.run.Removed).snapshot())
		})
	}
}
