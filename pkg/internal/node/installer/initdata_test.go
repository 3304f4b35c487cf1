package installer

import (
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/ccruntime/ccruntime/pkg/internal/config/crio"
	"github.com/ccruntime/ccruntime/pkg/internal/config/initdata"
	"github.com/ccruntime/ccruntime/pkg/internal/config/kataconfig"
	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	criostandin "github.com/ccruntime/ccruntime/test/standin/crio"
	standin "github.com/ccruntime/ccruntime/test/standin/payload"
)

const goClass, rustClass = "kata-qemu-snp", "kata-qemu-snp-runtime-rs"

var testInitData = initdata.Build(initdata.Settings{URL: "https://kbs.example.com", CAs: []string{"a\nb\n"}})

func attestingSpec(t *testing.T) nodespec.Spec {
	spec := resolved(t, named("qemu", "qemu-snp", "qemu-snp-runtime-rs")...)
	spec.InitData, spec.Version = testInitData.Text, nodespec.Version
	return spec
}

// effectOf is what a class's shim makes of its files on the node.
func (n *node) effectOf(t *testing.T, spec nodespec.Spec, name string) kataconfig.Effect {
	t.Helper()
	class := spec.Classes[slices.IndexFunc(spec.Classes, func(c nodespec.Class) bool { return c.Name == name })]
	config, dropIns := spec.ConfigPath(class), map[string][]byte{}
	entries, _ := os.ReadDir(n.root + kataconfig.DropInDir(config))
	for _, entry := range entries {
		dropIns[entry.Name()] = []byte(n.read(path.Join(kataconfig.DropInDir(config), entry.Name())))
	}
	effect, err := kataconfig.Read(class.Shim(), []byte(n.read(config)), dropIns)
	must(t, err)
	return effect
}

func TestEachRuntimeCarriesInitDataOrTheNodeSaysThatItCannot(t *testing.T) {
	for runtime, want := range map[string]result.Delivery{
		"cri-o://1.30.9": result.ByPod, "cri-o://1.31.3": result.ByPod, "cri-o://1.31.4": result.ByCRIO, "cri-o://1.32.0-2.el9": result.ByPod,
		"cri-o://1.32.1": result.ByCRIO, "cri-o://1.33.0": result.ByCRIO, onContainerd2: result.ByPod,
	} {
		t.Run(runtime, func(t *testing.T) {
			n, spec := equippedNode(t, runtime), attestingSpec(t)
			input := given(t, spec, standin.New(standin.Options{Nydus: true}))
			for _, action := range []result.Action{result.Preflight, result.Apply, result.Verify} {
				r := n.ok(action, input)
				got := []result.Delivery{r.Class("kata-qemu").InitData, r.Class(goClass).InitData, r.Class(rustClass).InitData}
				warns := strings.Contains(strings.Join(r.Warnings, "\n"), "ccruntime initdata -f CCRUNTIME --add-to")
				hasDocument := r.HasInitData(testInitData.Digest()) && r.InitData.NoExec
				if !slices.Equal(got, []result.Delivery{"", want, result.ByShim}) || warns != (want == result.ByPod) || !hasDocument {
					t.Errorf("%s gave %q, %+v and the warnings %q", action, got, r.InitData, r.Warnings)
				}
			}
			if n.effectOf(t, spec, rustClass).InitData != testInitData.Text || n.dropInsOf("kata-qemu")+n.dropInsOf(goClass) != "" {
				t.Errorf("the wrong shims have initdata:\n%s", n.dropInsOf(rustClass))
			}
			if runtime == onContainerd2 {
				return
			}
			loaded, _, err := criostandin.Load(n.root)
			must(t, err)
			carried, _ := initdata.Decode(loaded.Runtimes[goClass].DefaultAnnotations[initdata.Annotation])
			leaks := strings.Contains(runtime, "1.32.0")
			if (carried.Text == testInitData.Text) == leaks || loaded.Runtimes["kata-qemu"].DefaultAnnotations != nil {
				t.Errorf("CRI-O has %+v", loaded.Runtimes)
			}
		})
	}
}

func TestAClassThatGetsInitDataAllowsItsAnnotation(t *testing.T) {
	n, spec := equippedNode(t, onCRIO), attestingSpec(t)
	spec.Classes[1].KataConfig = "hypervisor.qemu.enable_annotations = ['default_memory']"
	n.ok(result.Apply, given(t, spec, standin.New(standin.Options{})))
	if got := n.effectOf(t, spec, goClass).Annotations; !slices.Equal(got, []string{"default_memory", initdata.Setting}) {
		t.Errorf("got %q", got)
	}
}

func TestAMachineConfigsDefaultTakesItsClassOffALeakingCRIO(t *testing.T) {
	n, spec := equippedNode(t, "cri-o://1.32.0"), attestingSpec(t)
	n.write(hostpath.NodeSpec, string(spec.Encode()))
	n.write(hostpath.CRIODropIn, string(crio.DropIn(spec, spec.Handlers(), crio.Overlay)))
	r := n.ok(result.Apply, given(t, spec, standin.New(standin.Options{})), noRestart)
	wantClasses(t, r, classes{"kata-qemu": "", goClass: result.UnsupportedHost, rustClass: ""})
	wantWords(t, r.Class(goClass).Message, "1.32.1", "--add-to")
	upgraded := n.ok(result.Verify, noRestart, func(o *Options) { o.Runtime = "cri-o://1.32.1" })
	if class := upgraded.Class(goClass); !class.Ready || class.InitData != result.ByCRIO {
		t.Errorf("after an upgrade of CRI-O: %+v", class)
	}
}

func TestInitDataThatDoesNotReachTheGuestIsReported(t *testing.T) {
	n, spec := equippedNode(t, "cri-o://1.33.0"), attestingSpec(t)
	old := n.ok(result.Preflight, given(t, spec, standin.New(standin.Options{Version: "3.19.1"})))
	if old.Class(goClass).InitData != result.Undeliverable || old.Class(rustClass).InitData != result.Undeliverable {
		t.Errorf("with Kata 3.19: %+v", old.Classes)
	}
	wantWords(t, strings.Join(old.Warnings, "\n"), "older than 3.20")

	n.ok(result.Apply, given(t, spec, standin.New(standin.Options{})))
	n.write(hostpath.In(hostpath.Current, kataconfig.DropInDir(spec.ConfigPath(spec.Classes[2])))+"/90-own.toml", "hypervisor.qemu.initdata = 'other'")
	overridden := n.ok(result.Verify)
	if overridden.Class(rustClass).InitData != result.ByPod {
		t.Errorf("under another drop-in: %+v", overridden.Class(rustClass))
	}
	wantWords(t, strings.Join(overridden.Warnings, "\n"), "another file in the shim's config.d sets initdata")
}

func TestATDXNodeWithNoQuoteServiceDrawsAWarning(t *testing.T) {
	for file, warns := range map[string]bool{"/run/other": true, "/run/tdx-qgs/qgs.socket": false, "/proc/77/comm": false} {
		n := equippedNode(t, onCRIO)
		n.write(file, "qgs\n")
		warnings := strings.Join(n.ok(result.Apply, everyShim(t, named("qemu-snp", "qemu-tdx")...)).Warnings, "\n")
		if strings.Contains(warnings, "kata-qemu-tdx: the node runs no TDX quote service") != warns || strings.Contains(warnings, "kata-qemu-snp") {
			t.Errorf("with %s the warnings are %q", file, warnings)
		}
	}
}

func TestANodeWithNoSyslogDrawsAWarningForTheGoShim(t *testing.T) {
	for file, warns := range map[string]bool{"/run/other": true, "/dev/log": false, "/var/run/syslog": false} {
		n := equippedNode(t, onCRIO)
		n.write("/dev/null", "")
		n.write(file, "")
		warnings := strings.Join(n.ok(result.Apply, everyShim(t, named("qemu", "qemu-runtime-rs")...)).Warnings, "\n")
		if strings.Contains(warnings, "kata-qemu: the node has no /dev/log") != warns || strings.Contains(warnings, "kata-qemu-runtime-rs") {
			t.Errorf("with %s the warnings are %q", file, warnings)
		}
	}
}

func TestOnlyAConfidentialGuestIsLockedAndHasItsCommandLineComputed(t *testing.T) {
	n, spec := equippedNode(t, onContainerd2), attestingSpec(t)
	for i, class := range spec.Classes {
		spec.Classes[i].Locked = class.Shim().IsConfidential()
	}
	spec.PayloadImage = "example.com/kata-deploy:4.1.0"
	r := n.ok(result.Apply, given(t, spec, standin.New(standin.Options{Nydus: true})))
	for name, want := range map[string]bool{"kata-qemu": false, goClass: true, rustClass: true} {
		if params := n.effectOf(t, spec, name).KernelParams; kataconfig.IsLocked(params) != want || (len(r.Class(name).CommandLine) > len(result.UnknownCommandLine)) != want {
			t.Errorf("%s has the parameters %q, and the result %+v", name, params, r.Class(name))
		}
	}
}
