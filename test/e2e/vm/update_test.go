//go:build e2e && linux

package vm_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	operatorv1 "github.com/openshift/api/operator/v1"
	"sigs.k8s.io/yaml"

	"github.com/ccruntime/ccruntime/test/standin/mco"
	"github.com/ccruntime/ccruntime/test/standin/payload"
)

const (
	bootID     = "cat /proc/sys/kernel/random/boot_id"
	retryIsOff = `[ "$(systemctl is-active ccruntime-retry.timer ccruntime-retry.service | uniq)" = inactive ]`
)

func restarting(r release) string {
	return strings.Replace(r.ccRuntime(), "spec:\n", "spec:\n  openshift: {updateStrategy: RestartRuntime}\n", 1)
}

func TestThePolicyChangesKataWithNoReboot(t *testing.T) {
	t.Parallel()
	r, n := startRegistry(t), startNode(t)
	n.trust(r)
	first := publish(r, payload.Tarballs, "1.0.0", "kata-qemu")
	n.expectABootSurvivesCRIOsRefusal(first)
	boot := n.Run(bootID)
	n.update(restarting(first))
	n.expectHandlers(first.classes...)
	n.expectCRIOStarts(2)
	// Like a running VMM, this holds on to a file of the first payload.
	kernel := n.Run("find /opt/kata/ -type f -name 'vmlinu*1.0.0*' | head -n 1")
	content := n.Run("cat " + kernel)
	n.Run("systemd-run --unit pod sh -c 'exec sleep infinity <" + kernel + "'")

	second := publish(r, payload.Tarballs, "2.0.0", "kata-qemu", "kata-qemu-tdx")
	n.update(restarting(second))
	n.expectInstalled(second)
	n.expectCRIOStarts(3)
	n.expectRunning("crio", "kubelet", "pod")
	if held := n.Run("cat /proc/" + n.property("pod", "MainPID") + "/fd/0"); held != content {
		t.Errorf("the running pod's kernel now reads %q, not %q", held, content)
	}

	// A pull that fails must neither fail the action, which would degrade the node, nor touch CRI-O.
	third := publish(r, payload.Tarballs, "3.0.0", "kata-qemu")
	r.Stop()
	n.update(restarting(third))
	n.expectHandlers(second.classes...)
	n.expectCRIOStarts(3)
	n.expectRunning("crio", "kubelet", "pod")
	if cause := n.Run("cat /var/lib/ccruntime/boot-error"); !strings.Contains(cause, "PullFailed\nmessage: cannot pull "+third.payload) {
		t.Errorf("the recorded cause does not name the image: %s", cause)
	}

	r.Restart()
	n.Await(retryIsOff)
	n.expectHandlers(third.classes...)
	n.expectCRIOStarts(4)
	n.expectRunning("crio", "kubelet", "pod")

	n.expectAnUpdateSurvivesCRIOsRefusal(third)
	if now := n.Run(bootID); now != boot {
		t.Error("the node rebooted")
	}
}

// update exports a CcRuntime, puts its MachineConfig in place of the last, and runs the actions of its policy.
func (n *node) update(ccRuntime string) {
	n.t.Helper()
	actions := n.exportUpdate(ccRuntime)
	n.writeFiles(n.Ignite(n.config.Spec.Config.Raw))
	n.Run(actions)
	n.step("ran the policy's actions")
}

func (n *node) writeFiles(archive []byte) {
	n.t.Helper()
	n.Feed("tar -x -m -C /; restorecon -R /etc/ccruntime /etc/crio /etc/systemd", archive)
}

// exportUpdate exports a CcRuntime, and returns as a script what the MCO would run for it.
func (n *node) exportUpdate(ccRuntime string) (actions string) {
	n.t.Helper()
	before := n.config
	dir := n.export(ccRuntime)
	var policy operatorv1.MachineConfiguration
	if err := yaml.UnmarshalStrict(must(os.ReadFile(filepath.Join(dir, "disruption-policy.apply"))), &policy); err != nil {
		n.t.Fatal(err)
	}
	policy.Status = mco.PolicyStatus(&policy)
	update := must(mco.PlanUpdate(before, n.config, &policy))
	if update.Reboots || len(update.Restarts) == 0 {
		n.t.Fatalf("under the policy the MCO would do %+v", update)
	}
	for _, unit := range update.Restarts {
		actions += "systemctl restart " + unit + "\n"
	}
	return actions
}

func (n *node) expectRunning(units ...string) {
	n.t.Helper()
	for _, unit := range units {
		if state := n.property(unit, "ActiveState"); state != "active" {
			n.t.Fatalf("%s is %s", unit, state)
		}
	}
}
