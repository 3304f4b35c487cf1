package installer

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/ccruntime/ccruntime/pkg/internal/config/crio"
	"github.com/ccruntime/ccruntime/pkg/internal/config/selinux"
	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/refusal"
	"github.com/ccruntime/ccruntime/pkg/internal/node/transaction"
	standin "github.com/ccruntime/ccruntime/test/standin/payload"
)

// giveMachineConfig writes the MCO's files, and fails the test if the installer touches one.
func (n *node) giveMachineConfig(spec nodespec.Spec) {
	n.write(hostpath.NodeSpec, string(spec.Encode()))
	n.write(hostpath.FileContexts, "# from another release\n"+string(selinux.FileContexts(selinux.Rules(spec))))
	n.write(hostpath.CRIODropIn, "# from another release\n"+string(crio.DropIn(spec, spec.Handlers(), crio.Overlay)))
	n.fault = func(op, name string) error {
		if name == hostpath.CRIODropIn || strings.HasPrefix(name, "/etc/ccruntime") {
			n.t.Errorf("did %s %s, which is the MCO's", op, name)
		}
		return nil
	}
}

func (n *node) takeMachineConfig() {
	must(n.t, os.RemoveAll(n.root+"/etc/ccruntime"))
	must(n.t, os.Remove(n.root+hostpath.CRIODropIn))
	n.fault = nil
}

func TestMachineConfigFromBootToRemoval(t *testing.T) {
	n, spec := stoppedNode(t, onCRIO), specOf("qemu", "qemu-tdx")
	before := n.snapshot()
	n.giveMachineConfig(spec)
	wantClasses(t, n.ok(result.Apply, noRestart, stock(t, "qemu", "qemu-tdx")), classes{"kata-qemu": "", "kata-qemu-tdx": ""})
	n.boot()
	wantClasses(t, n.ok(result.Verify), classes{"kata-qemu": "", "kata-qemu-tdx": result.NoTEE})
	n.refused(result.ForeignInstall, []string{hostpath.NodeSpec}, result.Apply, stock(t, "clh"))
	n.ok(result.Preflight, stock(t, "clh"))

	n.takeMachineConfig()
	n.ok(result.Remove)
	n.wantRestarts(0)
	n.wantSnapshot(before)
}

func TestSandboxedContainersKeepTheirFilesBesideOurs(t *testing.T) {
	n := stoppedNode(t, onCRIO)
	const theirConfig = "/opt/kata/configuration-remote.toml"
	n.write(theirConfig, "[hypervisor.remote]\n")
	n.write("/usr/bin/containerd-shim-kata-v2", "their shim")
	for _, handler := range []string{"kata", "kata-remote"} {
		n.write("/etc/crio/crio.conf.d/50-"+handler, "[crio.runtime.runtimes."+handler+"]\nruntime_path = \"/usr/bin/containerd-shim-kata-v2\"\nruntime_type = \"vm\"\n")
	}
	before := n.snapshot()
	n.boot()
	n.ok(result.Preflight, stock(t, "qemu"))
	n.giveMachineConfig(specOf("qemu"))
	n.ok(result.Apply, noRestart, stock(t, "qemu"))
	n.boot()
	wantClasses(t, n.ok(result.Verify), classes{"kata-qemu": ""})

	n.takeMachineConfig()
	n.ok(result.Remove)
	n.wantSnapshot(before)
}

func TestVerifyPassesOnWhyTheBootFailed(t *testing.T) {
	n := stoppedNode(t, onCRIO)
	before := n.snapshot()
	n.giveMachineConfig(specOf("qemu"))
	n.write(hostpath.BootError, "cannot pull example.com/payload:1\n")
	n.boot()
	n.refused(result.NotInstalled, []string{"cannot pull example.com/payload:1"}, result.Verify)

	n.refused(result.BadPayload, nil, result.Apply, noRestart, given(t, specOf("qemu"), nil))
	n.refused(result.NotInstalled, []string{"must be a kata-deploy image", "cannot pull"}, result.Verify)

	// The timer installs, and CRI-O has yet to restart.
	n.ok(result.Apply, noRestart, stock(t, "qemu"))
	wantClasses(t, n.refused(result.RestartRequired, nil, result.Verify), classes{"kata-qemu": result.HandlerMissing})
	n.start("crio")
	n.ok(result.Verify)

	n.giveMachineConfig(specOf("clh", "qemu"))
	r := n.refused(result.NotInstalled, []string{specOf("clh", "qemu").Revision()}, result.Verify)
	wantClasses(t, r, classes{"kata-qemu": ""})

	wantWords(t, strings.Join(n.ok(result.Remove).Warnings, ""), "next boot")
	n.takeMachineConfig()
	n.wantSnapshot(before)
}

// The boot unit's timer restarts CRI-O whether or not verify is running. HandlerMissing would fail the revision.
func TestVerifyDoesNotTakeARestartForAMissingHandler(t *testing.T) {
	n := stoppedNode(t, onCRIO)
	n.giveMachineConfig(specOf("qemu"))
	n.boot()
	n.ok(result.Apply, noRestart, stock(t, "qemu"))

	s, err := newSession(n.options())
	must(t, err)
	must(t, s.detect(t.Context()))
	answerBeforeRestart := s.runtimeStatus(t.Context())
	n.start("crio")
	must(t, s.runner.Lock(t.Context()))
	if got := refusal.From(s.reportClasses(t.Context(), answerBeforeRestart)); got.Reason != result.RestartRequired {
		t.Errorf("an answer from before the restart gave %s: %s", got.Reason, got.Message)
	}
	s.runner.Unlock()

	n.halt("crio")
	must(t, os.RemoveAll(n.root+s.node.Socket))
	n.refused(result.HostError, []string{"cri-o does not answer", "crio.sock"}, result.Verify, func(o *Options) { o.timeouts.Daemon = time.Second })
}

func TestMachineConfigTakesOverTheDropIn(t *testing.T) {
	n := bootedNode(t, onCRIO)
	n.ok(result.Apply, stock(t, "qemu"))
	n.giveMachineConfig(specOf("clh"))
	n.ok(result.Apply, noRestart, stock(t, "clh"))
	n.ok(result.Remove)
	if !n.has(hostpath.CRIODropIn) {
		t.Error("the MCO's drop-in is gone")
	}
}

func TestOSNativeUsesTheHostsKata(t *testing.T) {
	n, spec := bootedNode(t, onCRIO), specOf("clh", "qemu")
	spec.OSNative, spec.Debug, spec.PayloadImage = true, true, ""
	const shipped = "[hypervisor.qemu]\npath = '/usr/libexec/qemu-kvm'\ninitrd = '/var/cache/kata-containers/built-at-boot.img'\n"
	n.write(kata.OSNativeConfig, shipped)
	n.write(kata.OSNativeBinary, "shim")
	n.write("/usr/libexec/qemu-kvm", "qemu")
	before := n.snapshot()
	r := n.ok(result.Apply, given(t, spec, nil), func(o *Options) { o.Payload = "" })
	wantClasses(t, r, classes{"kata-clh": result.NotInPayload, "kata-qemu": ""})
	wantSame(t, "the handler's shim", "shim", n.served()["kata-qemu"].Shim)
	if n.read(configOf("qemu")) != shipped || !strings.Contains(strings.Join(r.Changes, " "), "config.d/20-debug.toml") {
		t.Errorf("got %q", r.Changes)
	}
	n.ok(result.Remove)
	n.wantSnapshot(before)
}

func TestSELinuxRulesAndLabelsComeBeforeTheRestart(t *testing.T) {
	steps := func(t *testing.T, programs ...string) string {
		n := bootedNode(t, onCRIO)
		n.write("/sys/fs/selinux/enforce", "1")
		for _, program := range programs {
			n.write("/usr/sbin/"+program, "")
			must(t, os.Chmod(n.root+"/usr/sbin/"+program, 0o755))
		}
		var done strings.Builder
		n.ok(result.Apply, given(t, specOf("qemu"), miniature(standin.Options{})), func(o *Options) {
			inner := o.intercept
			o.intercept = func(op, name string, do func() error) error {
				runsProgram := op == "run" || op == "restart" || op == "launch"
				if runsProgram || op == "label" && !strings.HasPrefix(name, transaction.StagingDir) {
					done.WriteString(op + " " + name + "\n")
				}
				if op == "replace" && name == hostpath.Current {
					done.WriteString("switch\n")
				}
				if op == "run" || op == "label" { // these need root, and a policy
					return nil
				}
				return inner(op, name, do)
			}
		})
		return done.String()
	}
	wantWords(t, steps(t, "semanage", "restorecon"),
		"label "+hostpath.Installer+"\nlaunch "+hostpath.Installer+"\nrun semanage\nrun restorecon\nswitch\nrun restorecon\nrestart crio\n")
	direct, _, _ := strings.Cut(steps(t), "restart crio")
	wantWords(t, direct, "label "+kata.Lookup("qemu").Binary()+"\n", "label /opt/kata/libexec/virtiofsd\n", "label /opt/kata/libexec\n")
	beforeSwitch, _, _ := strings.Cut(direct, "switch\n")
	wantWords(t, beforeSwitch, "label "+hostpath.Tree(specOf("qemu").Revision())+"/libexec\n")
	if strings.Contains(direct, "run ") || strings.Contains(direct, "label /opt/kata/share/defaults") {
		t.Errorf("without semanage only the files that a rule names are labelled:\n%s", direct)
	}
}
