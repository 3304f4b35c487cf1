package installer

import (
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	standin "github.com/ccruntime/ccruntime/test/standin/payload"
)

var qemuDropIns = path.Dir(configOf("qemu")) + "/config.d/"

// withKataDeploysDropIns gives a node a kata-deploy that had debugging on, and a file of the admin's.
func withKataDeploysDropIns(n *node) *node {
	n.write(hostpath.Kata+"/bin/containerd-shim-kata-v2", "theirs")
	n.write(qemuDropIns+"20-debug.toml", "[agent.kata]\ndebug_console_enabled = true\n")
	n.write(qemuDropIns+"30-kernel-params.toml", "[hypervisor.qemu]\nkernel_params = 'agent.log=debug'\n")
	n.write(qemuDropIns+"99-site.toml", "\uFEFF[hypervisor.qemu]\r\nenable_annotations = ['path']\r\n")
	return n
}

func (n *node) wantOnlyTheAdminsDropIn(r result.Result) {
	n.t.Helper()
	loaded := n.dropInsOf("kata-qemu")
	if strings.Contains(loaded, "debug_console") || strings.Contains(loaded, "agent.log") || !strings.Contains(loaded, "99-site.toml") {
		n.t.Errorf("the shim will load:\n%s", loaded)
	}
	wantWords(n.t, strings.Join(r.Warnings, "\n"), "also loads "+qemuDropIns+"99-site.toml,")
	if !slices.Equal(r.Classes[0].Annotations, []string{"path"}) {
		n.t.Errorf("the report has the annotations %q, and the shim others", r.Classes[0].Annotations)
	}
}

func TestATakeoverReplacesKataDeploysDropInsAndNamesOthers(t *testing.T) {
	n := withKataDeploysDropIns(bootedNode(t, onContainerd2))
	wantWords(t, strings.Join(n.ok(result.Preflight, stock(t, "qemu"), adopt).Warnings, "\n"), "also loads "+qemuDropIns+"99-site.toml,")
	n.wantOnlyTheAdminsDropIn(n.ok(result.Apply, stock(t, "qemu"), adopt))
	n.wantOnlyTheAdminsDropIn(n.ok(result.Verify))
}

func TestAMachineConfigSetsKataDeploysDropInsAsideUntilRemoval(t *testing.T) {
	n := withKataDeploysDropIns(stoppedNode(t, onCRIO))
	before := n.snapshot()
	for _, version := range []string{"1", "2"} {
		spec := specOf("qemu")
		spec.PayloadImage += version
		n.giveMachineConfig(spec)
		n.wantOnlyTheAdminsDropIn(n.ok(result.Apply, given(t, spec, miniature(standin.Options{Version: version})), noRestart))
	}
	must(t, os.RemoveAll(n.root+path.Dir(hostpath.NodeSpec)))
	must(t, os.Remove(n.root+hostpath.CRIODropIn))
	n.ok(result.Remove, noRestart)
	n.wantSnapshot(before)
}

func TestADropInThatTheShimCannotReadTakesItsClassAway(t *testing.T) {
	n := bootedNode(t, onCRIO)
	n.ok(result.Apply, stock(t, "clh", "qemu"))
	n.write(hostpath.In(hostpath.Current, qemuDropIns)+".notes.swp", "\x00not TOML")
	r := n.ok(result.Verify)
	wantClasses(t, r, classes{"kata-clh": "", "kata-qemu": result.BadKataConfig})
	wantWords(t, r.Classes[1].Message, ".notes.swp", "runtimes/qemu/config.d")
}

func TestADropInAtTheUsualPathComesWithTheNextRevision(t *testing.T) {
	n, first := bootedNode(t, onCRIO), versionOf(t, "1.0.0", specOf("clh", "qemu"))
	n.ok(result.Apply, first.input)
	n.write(qemuDropIns+"99-site.toml", "not TOML")
	wantWords(t, strings.Join(n.ok(result.Verify).Warnings, "\n"), "99-site.toml is loaded only from the next revision on")
	second := first.edited(t, func(spec *nodespec.Spec) { spec.Classes[0].Debug = true })
	n.refused(result.BadSpec, []string{"break class kata-qemu", "99-site.toml"}, result.Apply, second.input)

	n.write(qemuDropIns+"99-site.toml", "hypervisor.qemu.default_vcpus = 3")
	n.ok(result.Apply, second.input)
	wantWords(t, n.dropInsOf("kata-qemu"), "default_vcpus = 3")
	n.ok(result.Remove)
	wantWords(t, n.read(qemuDropIns+"99-site.toml"), "default_vcpus = 3")
}
