package installer

import (
	"context"
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
	criostandin "github.com/ccruntime/ccruntime/test/standin/crio"
	standin "github.com/ccruntime/ccruntime/test/standin/payload"
)

const (
	crioProgram = "/usr/bin/crio"
	shmSize     = "io.kubernetes.cri-o.ShmSize"
	adminsFile  = "/etc/crio/crio.conf.d/90-admin"
)

// runCRIO plays `crio FLAGS config`.
func (n *node) runCRIO(_ context.Context, _ distro.Root, _ string, args ...string) (int, string, error) {
	options, flags := criostandin.Options{Root: n.root, LacksAnnotation: n.lacksAnnotation}, flag.NewFlagSet("crio", flag.ContinueOnError)
	options.AddConfigFlags(flags)
	if err := flags.Parse(args); err != nil || flags.Arg(0) != "config" {
		n.t.Errorf("CRI-O would do more than check its files with %q", args)
	}
	var stderr strings.Builder
	if _, err := criostandin.Check(options); err != nil {
		criostandin.LogFatal(&stderr, err)
		return 1, stderr.String(), nil
	}
	return 0, "", nil
}

func nodeWithCRIOProgram(t *testing.T) *node {
	n := bootedNode(t, onCRIO)
	n.write(crioProgram, "")
	return n
}

func withWorkload(t *testing.T) func(*Options) {
	spec := specOf("qemu")
	spec.Workloads = []nodespec.Workload{{Name: "big", ActivationAnnotation: "example.com/big", AllowedAnnotations: []string{shmSize}}}
	return given(t, spec, miniature(standin.Options{}))
}

func TestADropInThatTheNodesCRIORefusesNeverReachesIt(t *testing.T) {
	for name, hasMachineConfig := range map[string]bool{"by DaemonSet": false, "by MachineConfig": true} {
		t.Run(name, func(t *testing.T) {
			n := nodeWithCRIOProgram(t)
			actions := []result.Action{result.Preflight, result.Stage}
			if hasMachineConfig {
				n.giveMachineConfig(specOf("qemu"))
			} else {
				actions = append(actions, result.Apply)
			}
			n.ok(result.Apply, stock(t, "qemu"))
			n.ok(result.Preflight, withWorkload(t))

			n.lacksAnnotation = shmSize
			before, dropIn := n.snapshot(hostpath.StateDir), n.read(hostpath.CRIODropIn)
			for _, action := range actions {
				r := n.refused(result.BadRuntimeConfig, []string{`invalid allowed_annotation "` + shmSize}, action, withWorkload(t))
				wantSame(t, "that the host refused", true, r.HostRefused)
			}
			wantSame(t, "the drop-in", dropIn, n.read(hostpath.CRIODropIn))
			n.wantSnapshot(before, hostpath.StateDir)
			n.wantRestarts(1)
			if left := distro.Root(n.root).Glob("/run/ccruntime-check-*"); len(left) > 0 {
				t.Errorf("the check left %q", left)
			}
		})
	}
}

func TestCRIOLoadsOurDropInTogetherWithTheNodesOtherFiles(t *testing.T) {
	const (
		idleWorkload  = "[crio.runtime.workloads.idle]\n"
		wrongType     = "[crio.runtime.runtimes.other]\nruntime_pull_image = 'yes'\n"
		kataByDefault = "[crio.runtime]\ndefault_runtime = 'kata-qemu'\n"
		ownMainFile   = "[Service]\nExecStart=/usr/bin/crio --config /etc/own.conf\n"
	)
	for name, test := range map[string]struct {
		files map[string]string
		// refusal is empty if the node passes.
		refusal string
	}{
		"a fault that CRI-O has not read yet": {map[string]string{adminsFile: idleWorkload}, "activation_annotation"},
		"a file in a subdirectory":            {map[string]string{adminsFile + "/notes.txt": wrongType}, " " + adminsFile + "/notes.txt"},
		"the main file":                       {map[string]string{"/etc/crio/crio.conf": wrongType}, " /etc/crio/crio.conf"},
		"the main file that the unit names":   {map[string]string{"/etc/own.conf": wrongType, "/etc/systemd/system/crio.service": ownMainFile}, " /etc/own.conf"},
		"a main file that is not read":        {map[string]string{"/etc/crio/crio.conf": wrongType, "/etc/own.conf": "", "/etc/systemd/system/crio.service": ownMainFile}, ""},
		"a setting that needs our drop-in":    {map[string]string{adminsFile: kataByDefault}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			n := nodeWithCRIOProgram(t)
			for name, content := range test.files {
				n.write(name, content)
			}
			if test.refusal == "" {
				n.ok(result.Preflight, stock(t, "qemu"))
			} else {
				n.refused(result.BadRuntimeConfig, []string{test.refusal}, result.Preflight, stock(t, "qemu"))
			}
		})
	}
}

func TestALinkToNothingAmongTheDropInsIsRefused(t *testing.T) {
	n := bootedNode(t, onCRIO)
	n.link(adminsFile, "/gone")
	n.refused(result.BadRuntimeConfig, []string{adminsFile}, result.Preflight, stock(t, "qemu"))
}

func TestATrialOnAMachineConfigNodeKeepsTheDefaultHandler(t *testing.T) {
	n := bootedNode(t, onCRIO)
	n.giveMachineConfig(specOf("clh", "qemu"))
	n.ok(result.Apply, stock(t, "clh", "qemu"))
	n.write(adminsFile, "[crio.runtime]\ndefault_runtime = 'kata-clh'\n")
	n.refused(result.BadRuntimeConfig, []string{adminsFile, "default_runtime"}, result.Stage, stock(t, "qemu"))
}

func TestAFaultOfTheAdminsStopsOnlyWhatWouldRestartCRIO(t *testing.T) {
	n := nodeWithCRIOProgram(t)
	n.ok(result.Apply, stock(t, "qemu"))
	n.write(adminsFile, "[crio.runtime.workloads.idle]\n")
	n.ok(result.Apply, stock(t, "qemu"))
	n.refused(result.BadRuntimeConfig, []string{"activation_annotation"}, result.Remove)
	n.wantRestarts(1)
}

func TestACRIOThatCannotJudgeOnlyWarns(t *testing.T) {
	for name, run := range map[string]programRunner{
		"it cannot be run": func(context.Context, distro.Root, string, ...string) (int, string, error) {
			return 0, "", os.ErrPermission
		},
		"it crashes": func(context.Context, distro.Root, string, ...string) (int, string, error) { return 2, "panic", nil },
		"it refuses anything": func(context.Context, distro.Root, string, ...string) (int, string, error) {
			return 1, `level=fatal msg="open /proc/self/status: no such file"`, nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := nodeWithCRIOProgram(t).ok(result.Preflight, stock(t, "qemu"), func(o *Options) { o.runProgram = run })
			wantWords(t, strings.Join(r.Warnings, ""), "without `crio config`")
		})
	}
}
