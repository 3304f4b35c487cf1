package installer

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/payload"
	"github.com/ccruntime/ccruntime/pkg/internal/node/refusal"
	"github.com/ccruntime/ccruntime/pkg/internal/node/transaction"
	standin "github.com/ccruntime/ccruntime/test/standin/payload"
)

func TestBadPayloadLeavesThePreviousInstallWhole(t *testing.T) {
	pack := func(entries ...standin.Entry) func([]byte) []byte {
		return func([]byte) []byte {
			data, err := standin.Tarball(entries)
			must(t, err)
			return data
		}
	}
	for name, test := range map[string]struct {
		spoil func([]byte) []byte
		words string
	}{
		"truncated":               {func(data []byte) []byte { return data[:len(data)/2] }, "kata-static-kernel.tar.zst"},
		"cut before its checksum": {func(data []byte) []byte { return data[:len(data)-2] }, "truncated"},
		"empty":                   {func([]byte) []byte { return nil }, "holds nothing"},
		"not zstd":                {func([]byte) []byte { return []byte("<html>not found</html>") }, "damaged"},
		"member leaves":           {pack(standin.File("./opt/kata/../../etc/passwd", "x")), "leaves /opt/kata"},
		"link leaves":             {pack(standin.Symlink("./opt/kata/etc", "/etc")), "outside /opt/kata"},
		"hard link leaves":        {pack(standin.Entry{Name: "./opt/kata/x", HardLink: "etc/passwd"}), "hard link"},
		"name is not UTF-8":       {pack(standin.File("./opt/kata/caf\xe9", "")), `"/opt/kata/caf\xe9", which is not UTF-8`},
		"target is not UTF-8":     {pack(standin.Symlink("./opt/kata/x", "caf\xe9")), "not UTF-8"},
		"member below a link":     {pack(standin.Symlink("./opt/kata/x", "bin"), standin.File("./opt/kata/x/y", "")), "not a directory"},
	} {
		t.Run(name, func(t *testing.T) {
			n := bootedNode(t, onCRIO)
			n.ok(result.Apply, small(t, standin.Tree, "1", "qemu"))
			before, spec := n.snapshot(), specOf("qemu")
			input := given(t, spec, miniature(standin.Options{Layout: standin.Tarballs, Shims: []string{"qemu"}}))
			tarball := filepath.Join(n.options(input).Payload, standin.TarballPath("kernel"))
			data, err := os.ReadFile(tarball)
			must(t, err)
			must(t, os.WriteFile(tarball, test.spoil(data), 0o644))
			n.refused(result.BadPayload, []string{test.words}, result.Preflight, input)
			wantClasses(t, n.refused(result.BadPayload, []string{test.words}, result.Apply, input), classes{"kata-qemu": ""})
			n.wantSnapshot(before)
		})
	}
}

func TestAPayloadMayNotHaveTheInstallersOwnPaths(t *testing.T) {
	for _, name := range []string{transaction.StagingDir + "/0", hostpath.Current, hostpath.Tree("a") + "/b", hostpath.ClassShim("kata-qemu")} {
		p, spec := miniature(standin.Options{Layout: standin.Tarballs}), specOf("qemu")
		p.Components["kernel"] = append(p.Components["kernel"], standin.File(strings.TrimPrefix(name, hostpath.Kata+"/"), ""))
		spec.Classes[0].KataConfig = "hypervisor.qemu.firmware = '" + name + "'"
		emptyNode(t, onCRIO).refused(result.BadPayload, []string{name, "the installer's own"}, result.Apply, noRestart, given(t, spec, p))
	}
}

func TestFileThatDoesNotFitIsRefusedUnwritten(t *testing.T) {
	n := stoppedNode(t, onCRIO)
	s, err := newSession(n.options())
	must(t, err)
	stage, err := (&draft{session: s, previous: &transaction.Install{}, tx: &transaction.Transaction{}}).newStager()
	must(t, err)
	n.fault = func(op, name string) error { t.Errorf("did %s %s", op, name); return nil }
	for _, name := range []string{"/opt/kata/image", "/opt/kata/kernel"} {
		must(t, stage.put(&payload.File{Path: name, Size: 1 << 50}, strings.NewReader("")))
	}
	err = stage.checkRoom()
	if err == nil || refusal.From(err).Reason != result.NoSpace {
		t.Fatalf("got %v", err)
	}
	wantWords(t, err.Error(), "/opt/kata", fmt.Sprint(2<<30+1, " MiB are needed"))
}

func TestComponentThatTheManifestForgetsIsFound(t *testing.T) {
	p := miniature(standin.Options{Layout: standin.Tarballs})
	p.Shims["qemu-tdx"] = []string{"shim-v2-go"}
	n := emptyNode(t, onCRIO)
	wantClasses(t, n.ok(result.Apply, noRestart, given(t, specOf("qemu-tdx"), p)), classes{"kata-qemu-tdx": ""})
	if !n.has("/opt/kata/share/kata-qemu/qemu") || !n.has("/opt/kata/share/ovmf/OVMF.inteltdx.fd") {
		t.Error("QEMU or the firmware is missing")
	}
}

func TestTDXPlaceholdersComeFromTheHost(t *testing.T) {
	input := given(t, specOf("qemu-tdx"), miniature(standin.Options{TDXPlaceholders: true}))
	n := emptyNode(t, onCRIO)
	n.write("/etc/os-release", "ID=debian\nVERSION_ID=\"12\"\n")
	n.refused(result.NoUsableClass, []string{"debian 12", "3.27"}, result.Apply, noRestart, input)
	n.write("/etc/os-release", "ID=ubuntu\nVERSION_ID=\"24.04\"\n")
	n.refused(result.NoUsableClass, []string{"/usr/bin/qemu-system-x86_64"}, result.Apply, noRestart, input)
	n.write("/usr/bin/qemu-system-x86_64", "")
	n.write("/usr/share/ovmf/OVMF.fd", "")
	n.ok(result.Apply, noRestart, input)
	wantWords(t, n.read(configOf("qemu-tdx")), `path = "/usr/bin/qemu-system-x86_64"`, `firmware = "/usr/share/ovmf/OVMF.fd"`)
}

func TestOverrideImagesReplaceThePayloadsFiles(t *testing.T) {
	eachLayout(t, func(t *testing.T, layout standin.Layout) {
		image, exported, spec := t.TempDir(), t.TempDir(), specOf("qemu")
		must(t, standin.WriteEntries(image, []standin.Entry{
			standin.File("opt/kata/bin/containerd-shim-kata-v2", "my shim"), standin.File("boot/vmlinux", "my kernel"),
			standin.Symlink("kernel", "/boot/vmlinux"), standin.File("initrd", "my initrd"),
		}))
		spec.RuntimeImage, spec.GuestKernelImage, spec.GuestInitrdImage = "runtime", "kernel", "initrd"
		n, input := emptyNode(t, onCRIO), given(t, spec, miniature(standin.Options{Layout: layout}))
		overrides := func(o *Options) { o.Overrides = exported }
		n.refused(result.BadPayload, []string{"--overrides"}, result.Apply, noRestart, input)
		n.refused(result.BadPayload, []string{"guestInitrdImage has no file /initrd"}, result.Apply, noRestart, input, overrides)
		for _, kind := range []payload.Kind{payload.Runtime, payload.Kernel, payload.Initrd} {
			must(t, payload.Export(kind, image, exported))
		}
		n.ok(result.Apply, noRestart, input, overrides)
		qemu := kata.Lookup("qemu")
		if got := n.read(qemu.Binary()) + n.read(kata.GuestKernel) + n.read(kata.GuestInitrd); got != "my shimmy kernelmy initrd" {
			t.Errorf("installed %q", got)
		}
		// The overrides' files stay through a change that is made without their images.
		spec.Debug = true
		n.ok(result.Apply, noRestart, given(t, spec, nil), func(o *Options) { o.Payload = "" })
		wantWords(t, n.served()["kata-qemu"].Config, "kernel = my kernel", "initrd = my initrd", "image = ''")
	})
}

func TestBadSpecAndUnknownHostAreRefused(t *testing.T) {
	n := emptyNode(t, onCRIO)
	n.refused(result.BadSpec, []string{"classes[0].name"}, result.Apply, given(t, specOf("../../etc"), nil))
	n.refused(result.BadSpec, []string{"--spec"}, result.Apply, func(o *Options) { o.Spec = filepath.Join(t.TempDir(), "absent") })
	n.runtime = ""
	n.refused(result.UnsupportedHost, []string{"--runtime"}, result.Apply, stock(t, "qemu"))
	n.refused(result.NotInstalled, nil, result.Verify)
	n.wantSnapshot(map[string]string{})
}

func TestWorkloadsNeedCRIO(t *testing.T) {
	spec := specOf("qemu")
	spec.Workloads = []nodespec.Workload{{Name: "userns", ActivationAnnotation: "example.com/userns",
		AllowedAnnotations: []string{"io.kubernetes.cri-o.userns-mode"}}}
	input := given(t, spec, miniature(standin.Options{}))
	wantWords(t, strings.Join(bootedNode(t, onContainerd2).ok(result.Apply, input).Warnings, ""), "crio.workloads")
	if r := bootedNode(t, onCRIO).ok(result.Apply, input); len(r.Workloads) != 2 || len(r.Warnings) > 0 {
		t.Errorf("got %+v", r)
	}
}
