//go:build e2e

package nodes_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/lab/nodes"
	"github.com/ccruntime/ccruntime/test/standin/payload"
)

// Kata's real shim and the real nydus fail in these two ways on a node that is otherwise fit.
func TestANodeWithNoSyslogOrFUSEHelperSaysSoAndRecoversOnceFixed(t *testing.T) {
	const class = "kata-qemu-coco-dev"
	l := newLab(t)
	n := l.AddNode("minimal", nodes.Containerd2)
	var image string
	attempt := func(name string) { l.apply(ccRuntime(image, "rollout: {retry: "+name+"}", nydusClass)) }
	expectFailure := func(kubeletError, warning string) {
		cr := l.awaitCondition(v1beta1.ConditionStalled, n.Name, "CanaryFailed", kubeletError)
		l.must(mentions(strings.Join(cr.Status.Warnings, "\n"), warning))
		if l.offers(n, class) {
			t.Fatalf("the node offers %s, though its canary failed with %q", class, kubeletError)
		}
	}
	l.run(func() {
		l.boot(n)
		l.DeployOperator()
		image = l.pushKata(payload.Tree, "1.0.0")
		n.Shell("mv /dev/log /dev/log.away; mv /usr/sbin/mount.fuse /usr/sbin/mount.fuse.away")

		attempt("first")
		expectFailure("Unix syslog delivery error", "has no /dev/log")

		n.Shell("mv /dev/log.away /dev/log")
		attempt("with-syslog")
		expectFailure("failed to mount", "has no mount.fuse")

		n.Shell("mv /usr/sbin/mount.fuse.away /usr/sbin/mount.fuse")
		attempt("with-both")
		cr := l.awaitCondition(v1beta1.ConditionReady)
		if warnings := fmt.Sprint(cr.Status.Warnings); strings.Contains(warnings, "the node has no") {
			t.Errorf("the node is fixed, but the warnings are %s", warnings)
		}
		l.startPods("fixed", class, n)
	})
}
