package installer

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	standin "github.com/ccruntime/ccruntime/test/standin/payload"
)

const (
	kataDeployFile   = "/opt/kata/containerd/config.d/kata-deploy.toml"
	containerdDropIn = "/etc/containerd/conf.d/99-ccruntime.toml"
	// pathlessHandler has no runtime_path, so containerd finds its shim on the PATH.
	pathlessHandler = "[plugins.\"io.containerd.grpc.v1.cri\".containerd.runtimes.kata-qemu]\nruntime_type = \"io.containerd.kata-qemu.v2\"\n"
	adminsSetting   = "version = 2\noom_score = -999\n"
)

func importsLine(name string) string { return "imports = [\"" + name + "\"]\n" }

// runKataDeploy leaves kata-deploy's shim, and its file among containerd's imports.
func (n *node) runKataDeploy(content string) {
	n.write(kata.Lookup("qemu").Binary(), "the old shim")
	n.write(kataDeployFile, content)
	if n.isK3s() {
		n.write(k3sTemplate, importsLine(kataDeployFile)+"{{ template \"base\" . }}\n")
	} else {
		n.write(containerdConfig, importsLine(kataDeployFile)+adminsConfig)
	}
}

func deployedNode(t *testing.T, runtime, content string) *node {
	n := stoppedNode(t, runtime)
	n.runKataDeploy(content)
	n.boot()
	return n
}

// wantRuntimeToStart starts the runtime again, as the next boot does, and returns its configuration.
func (n *node) wantRuntimeToStart() string {
	n.t.Helper()
	n.start(n.service())
	if n.stop[n.service()] == nil {
		n.t.Fatalf("the runtime does not start: %s", n.log)
	}
	return n.loadedConfig
}

func (n *node) wantNoKata() {
	n.t.Helper()
	if config := n.wantRuntimeToStart(); strings.Contains(config, "kata") || n.has(hostpath.Kata) {
		n.t.Errorf("Kata's files are left, or the runtime has:\n%s", config)
	}
}

func TestRemovalTakesKataDeploysFileOutOfTheImports(t *testing.T) {
	for _, runtime := range []string{onContainerd1, onContainerd2, onK3s} {
		for name, content := range map[string]string{
			"a handler with no runtime_path": pathlessHandler,
			"a handler of another name":      strings.ReplaceAll(pathlessHandler, "qemu", "clh"),
			"no handler":                     "[debug]\nlevel = 'debug'\n",
			"an empty file":                  "",
		} {
			t.Run(runtime+"/"+name, func(t *testing.T) {
				n := deployedNode(t, runtime, content)
				n.ok(result.Apply, small(t, standin.Tree, "1", "qemu"), adopt)
				n.ok(result.Remove)
				n.wantRestarts(2)
				restartedWith := n.loadedConfig
				n.wantNoKata()
				wantSame(t, "the configuration that the removal's restart tried", n.loadedConfig, restartedWith)
			})
		}
	}
}

// releasedTakeover is a host that 3dd39c2 took over, and whose containerd that release's removal would break.
func releasedTakeover(t *testing.T, runtime, before, name string) *node {
	saved := loadHost(t, "3dd39c2", name)
	saved.run = savedRun{Runtime: runtime, Before: before, release: "3dd39c2"}
	return saved.restore(t)
}

func TestAReleasedTakeoverIsKeptAsItIsAndThenRemoved(t *testing.T) {
	input := loadHost(t, "3dd39c2", "crio-installed").run.input(t) // The takeover had the same spec.
	for runtime, name := range map[string]string{onContainerd1: "imports-kata-deploy-1.7", onContainerd2: "imports-kata-deploy-2.2"} {
		t.Run(name, func(t *testing.T) {
			n := releasedTakeover(t, runtime, name, name)
			if r := n.ok(result.Apply, input); r.Changed {
				t.Errorf("a newer installer changed %q", r.Changes)
			}
			n.ok(result.Remove)
			n.wantRestarts(1)
			n.wantNoKata()
		})
	}
}

func TestARemovalThatTheReleasePlannedLeavesTheImportedFile(t *testing.T) {
	n := releasedTakeover(t, onContainerd2, "imports-kata-deploy-2.2", "imports-kata-deploy-removing")
	must(t, Finish(t.Context(), n.options(func(o *Options) { o.Runtime = "" })))
	n.wantRestarts(1)
	n.wantRuntimeToStart()
	if n.has(hostpath.StateDir) || n.has(kata.Lookup("qemu").Binary()) {
		t.Error("the removal was not finished")
	}
}

func TestAFailedRemovalGivesKataDeploysFileBack(t *testing.T) {
	n := deployedNode(t, onContainerd2, pathlessHandler)
	n.ok(result.Apply, small(t, standin.Tree, "1", "qemu"), adopt)
	installed := n.snapshot(hostpath.StateDir)
	n.breaks = func(config string) error {
		if strings.Contains(config, kataDeployFile) {
			return nil
		}
		return errors.New("it needs that file")
	}
	wantClasses(t, n.refused(result.RolledBack, []string{"it needs that file"}, result.Remove), classes{"kata-qemu": ""})
	n.wantSnapshot(installed, hostpath.StateDir)
	n.wantRuntimeToStart()
}

func TestRemovalLeavesTheAdminsImportedFile(t *testing.T) {
	const admins = "/opt/kata/containerd/config.d/mine.toml"
	for _, entry := range []string{admins, "/opt/kata/containerd/config.d/*.toml", "/var" + admins, "/opt/kata/containerd/link.toml"} {
		t.Run(entry, func(t *testing.T) {
			n := deployedNode(t, onContainerd2, pathlessHandler)
			n.write(admins, adminsSetting)
			n.link("/opt/kata/containerd/link.toml", "config.d/mine.toml")
			n.write(containerdConfig, importsLine(entry)+adminsConfig)
			n.ok(result.Apply, small(t, standin.Tree, "1", "qemu"), adopt)
			if changes := strings.Join(n.ok(result.Remove, dryRun).Changes, " "); strings.Contains(changes, admins) {
				t.Errorf("a dry run lists %s", changes)
			}
			warnings := n.ok(result.Remove).Warnings
			wantWords(t, n.wantRuntimeToStart(), adminsSetting)
			wantWords(t, strings.Join(warnings, "\n"), admins)
			if n.has(kataDeployFile) {
				t.Error("kata-deploy's file is left")
			}
		})
	}
}

func TestAnUpgradeDoesNotChangeAFileThatContainerdImports(t *testing.T) {
	const imported = "/opt/kata/share/containerd.toml"
	shipping := func(version, name, content string) func(*Options) {
		spec, overrides := specOf("qemu"), t.TempDir()
		spec.RuntimeImage = "example.com/runtime:" + version
		must(t, standin.WriteEntries(overrides, []standin.Entry{standin.File("runtime"+name, content)}))
		input := given(t, spec, miniature(standin.Options{}))
		return func(o *Options) {
			input(o)
			o.Overrides = overrides
		}
	}
	n := bootedNode(t, onContainerd1)
	n.ok(result.Apply, shipping("1", imported, adminsSetting))
	n.write(containerdConfig, importsLine(imported)+n.read(containerdConfig))
	before := n.snapshot()
	for _, next := range []func(*Options){shipping("2", imported, "not TOML"), shipping("3", "/opt/kata/share/another", "")} {
		for _, action := range []result.Action{result.Preflight, result.Apply} {
			n.refused(result.BadRuntimeConfig, []string{hostpath.Current, "import a copy"}, action, next)
		}
	}
	n.wantSnapshot(before)
}

// `containerd config dump` lists each loaded file among the imports, and people save its output as their configuration.
func (n *node) importDropInByName() {
	n.write(containerdConfig, importsLine(containerdDropIn)+adminsConfig)
}

func TestOurDropInMayBeImportedByName(t *testing.T) {
	for _, action := range []result.Action{result.Apply, result.Remove} {
		t.Run(string(action), func(t *testing.T) {
			n := bootedNode(t, onContainerd2)
			n.ok(result.Apply, small(t, standin.Tree, "1", "qemu"))
			n.importDropInByName()
			n.ok(action, small(t, standin.Tree, "2", "clh"))
			n.ok(result.Remove)
			n.wantNoKata()
		})
	}
}

func TestARollbackLeavesNoImportWithoutItsFile(t *testing.T) {
	n := bootedNode(t, onContainerd2)
	n.breaks = breaksOn("kata-qemu")
	n.fault = func(op, _ string) error {
		if op == "restart" {
			n.importDropInByName()
		}
		return nil
	}
	n.refused(result.RolledBack, []string{"no such plugin"}, result.Apply, small(t, standin.Tree, "1", "qemu"), func(o *Options) {
		o.timeouts.Recovery = 5 * time.Second
	})
	if n.stop["containerd"] == nil {
		t.Fatalf("containerd is down: %s", n.log)
	}
	n.wantNoKata()
}

func TestALinkToNothingAmongTheImportsIsRefused(t *testing.T) {
	n := bootedNode(t, onContainerd1)
	n.write(containerdConfig, importsLine("/etc/containerd/conf.d/*.toml")+adminsConfig)
	n.link("/etc/containerd/conf.d/old.toml", "/opt/gone.toml")
	n.refused(result.BadRuntimeConfig, []string{"conf.d/old.toml"}, result.Preflight, small(t, standin.Tree, "1", "qemu"))
}

func TestTheRuntimesDefaultIsNotTakenAway(t *testing.T) {
	const criTable = "[plugins.\"io.containerd.grpc.v1.cri\".containerd]\n"
	for key, test := range map[string]struct{ runtime, file, text string }{
		"default_runtime_name": {onContainerd2, containerdConfig, criTable + "default_runtime_name = 'kata-qemu-coco-dev'\n"},
		"snapshotter":          {onContainerd2, containerdConfig, criTable + "snapshotter = 'nydus'\n"},
		"default_runtime":      {onCRIO, "/etc/crio/crio.conf.d/90-mine", "[crio.runtime]\ndefault_runtime = 'kata-qemu-coco-dev'\n"},
	} {
		t.Run(key, func(t *testing.T) {
			n := bootedNode(t, test.runtime)
			n.ok(result.Apply, small(t, standin.Tarballs, "1", "qemu-coco-dev"))
			n.write(test.file, n.read(test.file)+test.text)
			before := n.snapshot()
			for _, action := range []result.Action{result.Apply, result.Remove} {
				n.refused(result.BadRuntimeConfig, []string{test.file, key}, action, small(t, standin.Tarballs, "2", "qemu"), noRestart)
			}
			n.wantSnapshot(before)
			n.ok(result.Apply, small(t, standin.Tarballs, "2", "qemu-coco-dev"))

			n.write(test.file, strings.TrimSuffix(n.read(test.file), test.text))
			n.ok(result.Remove)
			n.wantNoKata()
		})
	}
}

func TestRemovalDoesNotRestartARuntimeThatWouldNotComeBack(t *testing.T) {
	for runtime, files := range map[string]struct{ broken, ours string }{
		onContainerd2: {containerdConfig, containerdDropIn},
		onCRIO:        {"/etc/crio/crio.conf.d/90-mine", hostpath.CRIODropIn},
	} {
		t.Run(runtime, func(t *testing.T) {
			n := bootedNode(t, runtime)
			n.ok(result.Apply, small(t, standin.Tree, "1", "qemu"))
			n.write(files.broken, "[broken\n")
			soon := func(o *Options) { o.timeouts.Recovery = time.Second }
			n.refused(result.BadRuntimeConfig, []string{files.broken}, result.Remove, soon)

			// With nothing of ours in the configuration, the removal needs no restart to succeed.
			must(t, os.Remove(n.root+files.ours))
			wantWords(t, strings.Join(n.ok(result.Remove, soon).Warnings, "\n"), files.broken)
			n.wantRestarts(1)
			if n.has(hostpath.Kata) {
				t.Error("Kata's files are left")
			}
		})
	}
}
