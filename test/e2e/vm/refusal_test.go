//go:build e2e && linux

package vm_test

import (
	"strings"
)

// These steps share the machine of the policy's test, so that they cost no boot.

const (
	unknownAnnotation = "io.kubernetes.cri-o.ShmSize"
	verifyCommand     = "/var/lib/ccruntime/bin/ccruntime-node verify"
	// pickyCRIO also restarts as upstream's unit does: too slowly ever to reach systemd's limit.
	pickyCRIO = "[Service]\nExecStart=\nExecStart=/usr/local/bin/crio -root / -lacks-annotation " + unknownAnnotation + "\nRestartSec=3\n"
)

// refusedByCRIO is a CcRuntime with a workload that is fatal to the machine's CRI-O.
func refusedByCRIO(r release) string {
	return restarting(r) + "  crio:\n    workloads: [{name: big, activationAnnotation: example.com/big, allowedAnnotations: [" + unknownAnnotation + "]}]\n"
}

func (n *node) expectABootSurvivesCRIOsRefusal(r release) {
	n.t.Helper()
	n.Feed("install -D -m 644 /dev/stdin /etc/systemd/system/crio.service.d/picky.conf", []byte(pickyCRIO))
	n.apply(refusedByCRIO(r))
	n.expectHealed()
	n.expectHandlers()
	n.expectCRIOStarts(1)
	n.step("survived a boot that CRI-O refused")
}

// expectAnUpdateSurvivesCRIOsRefusal plays the Machine Config Daemon: after a failed action, that puts the old files back and later tries again.
func (n *node) expectAnUpdateSurvivesCRIOsRefusal(running release) {
	n.t.Helper()
	oldRevision, oldFiles := n.Run("cat /var/lib/ccruntime/revision"), n.Ignite(n.config.Spec.Config.Raw)
	actions := n.exportUpdate(refusedByCRIO(running))
	newFiles := n.Ignite(n.config.Spec.Config.Raw)
	expectTheActionsFail := func() {
		n.t.Helper()
		n.writeFiles(newFiles)
		if _, err := n.Try(actions, nil); err == nil {
			n.t.Fatal("the policy's actions succeeded, so the MCO would go on to the next node")
		}
	}

	expectTheActionsFail()
	refused := n.expectHealed()
	n.expectHandlers(running.classes...)
	healed := n.property("crio", "InvocationID")
	n.writeFiles(oldFiles)

	expectTheActionsFail()
	if n.property("crio", "InvocationID") != healed {
		n.t.Error("the MCO's second try restarted CRI-O")
	}
	n.writeFiles(oldFiles)

	n.Await(retryIsOff)
	n.expectRunning("crio", "kubelet", "pod")
	n.expectHandlers(running.classes...)
	if got := n.Run("cat /var/lib/ccruntime/revision; systemctl show --value -p Environment crio"); got != oldRevision {
		n.t.Errorf("the node should have revision %s and CRI-O's own configuration: %s", oldRevision, got)
	}
	// The VM has no KVM, so no class is usable.
	if verified := n.result(verifyCommand); verified.Reason != "NoUsableClass" || verified.Undone.Revision != refused {
		n.t.Errorf("verify gave %+v", verified)
	}
	n.step("survived an update that CRI-O refused")
}

// expectHealed returns the revision that the node blames.
func (n *node) expectHealed() string {
	n.t.Helper()
	n.expectRunning("crio", "kubelet")
	// The MCO takes no further update while a file of its own has been changed.
	n.Run("grep " + unknownAnnotation + " " + dropIn)
	verified := n.result(verifyCommand)
	given := n.Run("sha256sum </etc/ccruntime/nodespec.json | cut -c 1-16")
	if verified.Reason != "RolledBack" || verified.Undone.Revision != given || !strings.Contains(verified.Message, "invalid allowed_annotation") {
		n.t.Errorf("with revision %s, verify gave %+v", given, verified)
	}
	return given
}
