//go:build e2e

package nodes_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/lab/nodes"
	"github.com/ccruntime/ccruntime/test/standin/payload"
)

const (
	qemuClass  = "{name: kata-qemu}"
	clhClass   = "{name: kata-clh}"
	tdxClass   = "{name: kata-qemu-tdx}"
	nydusClass = "{name: kata-qemu-coco-dev, snapshotter: nydus, pulltype: guest-pull}"
)

// lifecycle takes one CcRuntime through its whole life on a mixed cluster.
type lifecycle struct {
	*lab
	old, current, k3s *nodes.Node
	original          map[*nodes.Node]map[string]string
	ordinary, kata    []workload
	// second is the payload of the first upgrade.
	second string
}

func TestLifecycleOnAMixedCluster(t *testing.T) {
	l := &lifecycle{lab: newLab(t), original: map[*nodes.Node]map[string]string{}}
	l.run(l.start, l.install, l.serveNydus, l.checkPods, l.deleteInstallerPods, l.upgrade,
		l.stopABrokenShim, l.changeShimUnderPods, l.goBackWithNoRegistry, l.remove)
}

func (l *lifecycle) start() {
	l.old, l.current, l.k3s = l.AddNode("old", nodes.Containerd1), l.AddNode("current", nodes.Containerd2), l.AddNode("k3s", nodes.K3s)
	l.boot(l.Nodes...)
	if found, err := l.k3s.TryShell("command -v systemctl"); err == nil {
		l.t.Fatalf("the k3s node has %s", found)
	}
	l.DeployOperator()
	l.ordinary = l.startPods("ordinary", "", l.Nodes...)
	for _, n := range l.Nodes {
		l.original[n] = n.Files(stateDir, nydusData)
	}
}

func (l *lifecycle) install() {
	l.expectStarts(l.onceEach(), func() {
		l.apply(ccRuntime(l.pushKata(payload.Tree, "1.0.0"), "", qemuClass, tdxClass, nydusClass))
		l.awaitCondition(v1beta1.ConditionReady)
		l.kata = l.startPods("kata", "kata-qemu", l.Nodes...)
	})
	l.expectKernel("1.0.0", l.kata...)
	l.expectUndisturbed(l.ordinary...)
	for _, n := range l.Nodes {
		if l.offers(n, "kata-qemu-tdx") {
			l.t.Errorf("%s has no TDX, and offers the class", n.Name)
		}
	}
	if got, want := l.k3s.Files()[configFile], l.original[l.k3s][configFile]; got != want {
		l.t.Error("on the k3s node, the configuration of the unused containerd was changed")
	}
}

func (l *lifecycle) serveNydus() {
	pods := l.startPods("nydus", "kata-qemu-coco-dev", l.current, l.k3s)
	for _, w := range pods {
		l.must(mentions(w.node.Shell("grep rootfs /proc/1/mounts"), nydusData))
	}
	l.kata = append(l.kata, pods...)

	cr, err := l.ccRuntime()
	l.must(err)
	i := slices.IndexFunc(cr.Status.Classes, func(class v1beta1.ClassStatus) bool { return class.Name == "kata-qemu-coco-dev" })
	if i < 0 || l.offers(l.old, "kata-qemu-coco-dev") {
		l.t.Fatalf("containerd 1.6 has no snapshotter per handler, but the classes are %+v", cr.Status.Classes)
	}
	l.must(mentions(cr.Status.Classes[i].Message, "1.7 or newer"))
}

func (l *lifecycle) deleteInstallerPods() {
	l.expectStarts(nil, func() {
		files, deleted := map[*nodes.Node]map[string]string{}, map[*nodes.Node]types.UID{}
		for _, n := range l.Nodes {
			pod, err := l.installerPod(n)
			l.must(err)
			files[n], deleted[n] = n.Files(nydusData), pod.UID
			l.must(l.Client.Delete(l.t.Context(), pod))
		}
		for _, n := range l.Nodes {
			l.Await("a new installer pod on "+n.Name, func() error {
				pod, err := l.installerPod(n)
				if err == nil && (pod.UID == deleted[n] || pod.Status.Phase != corev1.PodRunning) {
					err = fmt.Errorf("%s is %s", pod.Name, pod.Status.Phase)
				}
				return err
			})
			l.expectFiles(n, files[n], nydusData)
		}
	})
	l.awaitCondition(v1beta1.ConditionReady)
}

func (l *lifecycle) upgrade() {
	l.second = l.pushKata(payload.Tarballs, "2.0.0")
	// New files alone need no restart, and the new class needs one.
	l.expectStarts(nil, func() {
		l.apply(ccRuntime(l.second, "rollout: {maxUnavailable: 3}", qemuClass, tdxClass, nydusClass))
		l.awaitCondition(v1beta1.ConditionReady)
	})
	l.expectStarts(l.onceEach(), func() {
		l.apply(ccRuntime(l.second, "rollout: {maxUnavailable: 3}", qemuClass, clhClass, nydusClass))
		l.awaitCondition(v1beta1.ConditionReady)
	})
	fresh := l.startPods("clh", "kata-clh", l.Nodes...)
	l.expectKernel("2.0.0", fresh...)
	l.expectUndisturbed(l.kata...)
	l.kata = append(l.kata, fresh...)
}

func (l *lifecycle) remove() {
	l.expectStarts(l.onceEach(), func() {
		l.Kubectl("", "delete", resource, "--wait=false")
		l.awaitCondition(v1beta1.ConditionStalled, v1beta1.ReasonPodsInUse, "default/")
		l.expectUndisturbed(l.kata[0])
		l.deletePods(l.kata...)
		l.awaitGone()
	})
	l.expectUndisturbed(l.ordinary...)
	l.expectNoTrace(l.Nodes...)
	for _, n := range l.Nodes {
		l.expectFiles(n, l.original[n], stateDir, nydusData)
		if processes := n.Shell("ps -e -o args"); strings.Contains(processes, "nydus") {
			l.t.Errorf("nydus still runs on %s:\n%s", n.Name, processes)
		}
	}
	if _, err := l.current.TryShell("test -s " + nydusData + "/metadata.db"); err != nil {
		l.t.Error(errors.Join(errors.New("nydus's data is gone"), err))
	}
}
