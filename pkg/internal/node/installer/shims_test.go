package installer

import (
	"path"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
	"github.com/ccruntime/ccruntime/pkg/internal/node/probe"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
	criostandin "github.com/ccruntime/ccruntime/test/standin/crio"
	standin "github.com/ccruntime/ccruntime/test/standin/payload"
)

// equippedNode has all the hardware that any shim needs.
func equippedNode(t *testing.T, runtime string) *node {
	n := bootedNode(t, runtime)
	for _, name := range probe.Switches {
		n.write(name, "1\n")
	}
	n.write("/sys/kernel/iommu_groups/0/type", "DMA\n")
	n.write("/dev/iommu", "")
	// Payloads up to 3.26 take these from the host.
	n.write("/etc/os-release", "ID=rhcos\n")
	n.write("/usr/libexec/qemu-kvm", "")
	n.write("/usr/share/edk2/ovmf/OVMF.inteltdx.fd", "")
	return n
}

// resolved is the node spec of a CcRuntime with these classes. Its image's tag names no release.
func resolved(t *testing.T, classes ...v1beta1.RuntimeClass) nodespec.Spec {
	t.Helper()
	cr := &v1beta1.CcRuntime{Spec: v1beta1.CcRuntimeSpec{Config: v1beta1.InstallConfig{PayloadImage: "example.com/payload:1", RuntimeClasses: classes}}}
	r, findings := resolve.Resolve(cr)
	if len(findings.Errors) > 0 {
		t.Fatal(findings.Errors)
	}
	return r.Spec
}

func named(shims ...string) (classes []v1beta1.RuntimeClass) {
	for _, shim := range shims {
		classes = append(classes, v1beta1.RuntimeClass{Name: v1beta1.ClassName("kata-" + shim)})
	}
	return classes
}

// fate is what becomes of a class that has only its name: a way to get its root filesystem, or a reason and a word of the fix.
type fate struct {
	way    result.RootFS
	reason result.Reason
	fix    string
}

var (
	shares         = fate{way: result.SharedFS}
	pulls          = fate{way: result.GuestPull}
	needsNewerCRIO = fate{reason: result.NoRootFS, fix: "1.28.4"}
)

// fates holds a shim's fate on containerd 2.2, CRI-O 1.33 and CRI-O 1.28.3.
type fates [3]fate

var (
	plain        = fates{shares, shares, shares}
	confidential = fates{pulls, pulls, needsNewerCRIO}
	firecracker  = fates{{reason: result.NoSnapshotter, fix: "pool_name"},
		{reason: result.NoRootFS, fix: "devmapper"}, {reason: result.NoRootFS, fix: "devmapper"}}
)

// checkFates installs all the shims together on each runtime, and holds every class that is ready against the node's files.
func checkFates(t *testing.T, payloadDir string, want map[string]fates) {
	var shims []string
	for shim := range want {
		shims = append(shims, shim)
	}
	spec := resolved(t, named(shims...)...)
	for i, runtime := range []string{onContainerd2, onCRIO, "cri-o://1.28.3"} {
		t.Run(runtime, func(t *testing.T) {
			n := equippedNode(t, runtime)
			r := n.ok(result.Apply, given(t, spec, nil), func(o *Options) { o.Payload = payloadDir })
			if len(r.Classes) != len(want) {
				t.Fatalf("got %d classes, want %d", len(r.Classes), len(want))
			}
			for _, class := range r.Classes {
				fate := want[strings.TrimPrefix(class.Name, "kata-")][i]
				isExplained := class.Reason == fate.reason && strings.Contains(class.Message, fate.fix)
				if class.Ready != (fate.way != "") || class.RootFS != fate.way || !isExplained {
					t.Errorf("%s: got %q, %s: %s; want %+v", class.Name, class.RootFS, class.Reason, class.Message, fate)
				} else if class.Ready {
					n.checkWay(class)
				}
			}
		})
	}
}

// handler returns a handler's Kata configuration, and whether the runtime leaves its pulls to the guest.
func (n *node) handler(name string) (config string, pullsInGuest bool) {
	n.t.Helper()
	if n.isCRIO() {
		loaded, _, err := criostandin.Load(n.root)
		must(n.t, err)
		return loaded.Runtimes[name].ConfigPath, loaded.Runtimes[name].PullImage
	}
	table := n.containerdTable(name)
	return regexp.MustCompile(`ConfigPath = "(.*)"`).FindStringSubmatch(table)[1], strings.Contains(table, `snapshotter = "nydus"`)
}

// containerdTable is a handler's table, with its options.
func (n *node) containerdTable(name string) string {
	n.t.Helper()
	all, err := n.runtimeConfig()
	must(n.t, err)
	return regexp.MustCompile(`(?s)\.runtimes\.` + name + `\].*?ConfigPath = "[^"]*"`).FindString(all)
}

var sharesFiles = regexp.MustCompile(`(?m)^shared_fs = "(inline-)?virtio-fs"`)

func (n *node) checkWay(class result.Class) {
	n.t.Helper()
	config, pullsInGuest := n.handler(class.Name)
	if pullsInGuest != (class.RootFS == result.GuestPull) || !pullsInGuest && !sharesFiles.MatchString(n.read(config)) {
		n.t.Errorf("%s is said to have %s, but neither the runtime nor %s gives it that", class.Name, class.RootFS, config)
	}
	if isRust := strings.Contains(n.read(config), "hypervisor_name"); isRust && len(config) >= 128 {
		n.t.Errorf("runtime-rs before 3.27 misreads the path %s", config)
	}
}

func TestEveryShimOfTheMiniatureHasAFate(t *testing.T) {
	want := map[string]fates{}
	for _, shim := range standin.Shims(runtime.GOARCH) {
		want[shim] = plain
		switch {
		case shim == "fc":
			want[shim] = firecracker
		case regexp.MustCompile(`coco|sev|snp|tdx|-se|remote`).MatchString(shim):
			want[shim] = confidential
		}
	}
	dir := t.TempDir()
	must(t, standin.Write(dir, standin.Options{Nydus: true}))
	checkFates(t, dir, want)
}

// dropInsOf returns all that is in a handler's config.d.
func (n *node) dropInsOf(handler string) string {
	config, _ := n.handler(handler)
	root := distro.Root(n.root)
	resolved, err := root.Resolve(config)
	must(n.t, err)
	var texts []string
	for _, name := range root.Glob(path.Dir(resolved) + "/config.d/*") {
		texts = append(texts, path.Base(name)+" "+n.follow(name))
	}
	slices.Sort(texts)
	return strings.Join(texts, "\n")
}
