//go:build e2e

package nodes_test

import (
	"testing"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/lab/nodes"
	"github.com/ccruntime/ccruntime/test/standin/payload"
)

// A writable block layer would take a loop device of the machine that the nodes share, so the admin turns it off here.
const noBlockLayer = "\n[plugins.'io.containerd.snapshotter.v1.erofs']\n  default_size = '0'\n"

func TestEROFSIsSetUpWhereTheNodeHasItsTools(t *testing.T) {
	const class = "kata-layers"
	l := newLab(t)
	equipped, bare := l.AddNode("equipped", nodes.Containerd2), l.AddNode("bare", nodes.Containerd2)
	equipped.AddEROFSTools()
	equipped.WriteFile(configFile, equipped.ReadFile(configFile)+noBlockLayer)
	l.run(func() {
		l.boot(l.Nodes...)
		l.DeployOperator()
		ordinary, original := l.startPods("ordinary", "", equipped), equipped.Files(stateDir)

		l.apply(ccRuntime(l.pushKata(payload.Tree, "1.0.0"), "rollout: {maxUnavailable: 2}", qemuClass, "{name: "+class+", shim: qemu, snapshotter: erofs}"))
		cr := l.awaitCondition(v1beta1.ConditionReady)
		l.must(mentions(cr.Status.Classes[0].Message, "bare: NoSnapshotter", "erofs-utils"))
		if l.offers(bare, class) {
			t.Fatal("a node with no mkfs.erofs offers the class")
		}
		layered := l.startPods("layered", class, equipped)
		l.must(mentions(l.environment(layered[0]), "KATA_CONFIG=/opt/kata/current/classes/"+class+"/"))
		l.must(mentions(equipped.Shell("grep -w erofs /proc/1/mounts; grep rootfs /proc/1/mounts"), "layer.erofs", "io.containerd.snapshotter.v1.erofs"))
		afterAPull := func(prefix, class string) []workload {
			equipped.Shell("ctr --namespace k8s.io images remove --sync " + nodes.Busybox)
			return l.startPods(prefix, class, equipped)
		}
		layered = append(layered, afterAPull("pulled", class)...)
		// The erofs differ now sees every pull, and must pass this one on.
		later := afterAPull("later", "")

		l.deletePods(layered...)
		l.Kubectl("", "delete", resource, "--wait=false")
		l.awaitGone()
		l.expectUndisturbed(ordinary[0], later[0])
		l.expectFiles(equipped, original, stateDir)
	})
}
