package installer

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/service"
	"github.com/ccruntime/ccruntime/pkg/internal/node/transaction"
	standin "github.com/ccruntime/ccruntime/test/standin/payload"
)

func breaksOn(word string) func(string) error {
	return func(config string) error {
		if strings.Contains(config, word) {
			return errors.New("no such plugin")
		}
		return nil
	}
}

func TestFailedRestartIsRolledBackAndNotRepeated(t *testing.T) {
	eachRuntime(t, func(t *testing.T, runtime string) {
		n := bootedNode(t, runtime)
		n.ok(result.Apply, stock(t, "qemu"))
		before, bad := n.snapshot(hostpath.StateDir), given(t, specOf("clh", "qemu"), miniature(standin.Options{Version: "2.0.0"}))
		n.breaks, n.started = breaksOn("kata-clh"), nil
		for range 2 {
			r := n.refused(result.RolledBack, []string{n.service() + ": no such plugin", "rolled back"}, result.Apply, bad)
			wantClasses(t, r, classes{"kata-qemu": ""})
			n.wantSnapshot(before, hostpath.StateDir)
			n.wantRestarts(3)
		}
		if !slices.Contains(n.started, "kubelet") || n.read(hostpath.InstalledRevision) != specOf("qemu").Revision()+"\n" {
			t.Error("the kubelet, which went down with the runtime, and the old revision must be back")
		}
		n.refused(result.RolledBack, nil, result.Apply, bad, retry("1"))
		n.refused(result.RolledBack, nil, result.Apply, bad, retry("1"))
		n.wantRestarts(5)
		n.breaks = nil
		wantClasses(t, n.ok(result.Apply, bad, retry("2")), classes{"kata-clh": "", "kata-qemu": ""})
	})
}

func TestFailedFirstInstallLeavesOnlyItsReason(t *testing.T) {
	for name, test := range map[string]struct {
		arrange func(*node)
		words   string
	}{
		"the runtime hangs":    {func(n *node) { n.breaks, n.hangs = breaksOn("kata"), true }, "more than 300ms, raise spec.rollout.restartTimeoutSeconds"},
		"a handler is skipped": {func(n *node) { n.hides = "kata-clh" }, "does not offer kata-clh"},
	} {
		t.Run(name, func(t *testing.T) {
			n := bootedNode(t, onContainerd2)
			before := n.snapshot()
			test.arrange(n)
			r := n.refused(result.RolledBack, []string{test.words}, result.Apply, stock(t, "clh", "qemu-coco-dev"), func(o *Options) {
				if n.hangs {
					impatient(o)
				}
			})
			wantClasses(t, r, classes{})
			n.wantSnapshot(before, hostpath.StateDir)
			if n.stop[nydusService] != nil || n.stop["containerd"] == nil {
				t.Error("only the runtime should be running")
			}
			n.refused(result.NotInstalled, []string{test.words}, result.Verify)
			n.ok(result.Remove)
			n.wantSnapshot(before)
		})
	}
}

func TestTransactionOutlivesItsPod(t *testing.T) {
	n, input := bootedNode(t, onContainerd1), stock(t, "clh")
	before := n.snapshot(hostpath.StateDir)
	pod, kill := context.WithCancel(t.Context())
	n.breaks = breaksOn("kata-clh")
	podEnded := make(chan struct{})
	n.fault = func(op, _ string) error {
		if op == "restart" {
			kill()
			<-podEnded
		}
		return nil
	}
	if r := Run(pod, result.Apply, n.options(input)); r.OK {
		t.Errorf("the pod that was stopped gave %+v", r)
	}
	close(podEnded)
	n.refused(result.RolledBack, []string{"no such plugin"}, result.Apply, input)
	n.wantSnapshot(before, hostpath.StateDir)
	n.wantRestarts(2)
}

func TestStoppingThePodWhileItStagesChangesNothing(t *testing.T) {
	n := bootedNode(t, onCRIO)
	before := n.snapshot()
	pod, stop := context.WithCancel(t.Context())
	defer stop()
	n.fault = func(_, name string) error {
		if strings.HasPrefix(name, transaction.StagingDir+"/") {
			stop()
		}
		return nil
	}
	wantWords(t, Run(pod, result.Apply, n.options(stock(t, "qemu"))).Message, "stopped")
	n.wantSnapshot(before)
	n.wantRestarts(0)
}

func TestFailedRemovalIsTriedAgainOnlyAfterAChange(t *testing.T) {
	n := bootedNode(t, onContainerd1)
	n.ok(result.Apply, stock(t, "qemu"))
	installed := n.snapshot(hostpath.StateDir)
	n.breaks = func(config string) error {
		if !strings.Contains(config, "kata") && !strings.Contains(config, "fixed") {
			return errors.New("no default runtime")
		}
		return nil
	}
	for range 2 {
		wantClasses(t, n.refused(result.RolledBack, []string{"no default runtime"}, result.Remove), classes{"kata-qemu": ""})
	}
	n.wantRestarts(3)
	n.wantSnapshot(installed, hostpath.StateDir)
	n.write(containerdConfig, "# fixed\n"+n.read(containerdConfig))
	n.ok(result.Remove)
}

func TestWithoutAServiceManagerTheAdminRestarts(t *testing.T) {
	n, input := bootedNode(t, onContainerd1), stock(t, "qemu")
	must(t, os.Remove(n.root+service.SystemdSocket))
	n.write("/proc/1/comm", "docker-init\n")
	for range 2 {
		wantClasses(t, n.refused(result.RestartRequired, []string{"docker restart"}, result.Apply, input), classes{"kata-qemu": result.HandlerMissing})
	}
	n.start("containerd")
	if r := n.ok(result.Apply, input); r.Changed {
		t.Errorf("got %+v", r)
	}

	// The handlers stay the same, so only the record knows of the restart that is still needed.
	spec := specOf("qemu")
	spec.Debug = true
	debug := given(t, spec, miniature(standin.Options{}))
	wantClasses(t, n.refused(result.RestartRequired, nil, result.Apply, debug), classes{"kata-qemu": ""})
	n.refused(result.RestartRequired, nil, result.Verify)
	n.write(service.SystemdSocket, "")
	n.ok(result.Apply, debug)
	n.ok(result.Apply, debug)
	n.wantRestarts(1)
}

func TestRuntimeThatIsAlreadyDownIsLeftAlone(t *testing.T) {
	n := bootedNode(t, onCRIO)
	before := n.snapshot()
	n.halt("crio")
	n.refused(result.HostError, []string{"does not answer", "--no-restart"}, result.Apply, stock(t, "qemu"), impatient)
	n.wantSnapshot(before)
	n.wantRestarts(0)
}

func TestDeniedWriteFailsBeforeAnyEdit(t *testing.T) {
	n := bootedNode(t, onContainerd2)
	before := n.snapshot()
	n.fault = func(op, name string) error {
		if strings.HasPrefix(name, "/etc/containerd") {
			t.Errorf("did %s %s", op, name)
		}
		if op == "create" && strings.HasPrefix(name, hostpath.Kata) {
			return syscall.EACCES
		}
		return nil
	}
	n.refused(result.HostError, []string{"permission denied", "SELinux"}, result.Apply, stock(t, "qemu"))
	n.wantSnapshot(before)
}
