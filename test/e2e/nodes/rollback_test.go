//go:build e2e

package nodes_test

import (
	"slices"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/lab/nodes"
	"github.com/ccruntime/ccruntime/test/standin/payload"
	"github.com/ccruntime/ccruntime/test/standin/payload/payloadimage"
)

const (
	shimFailure = "this shim starts no VM"
	trees       = "/opt/kata/revisions"
	spareRecord = "/opt/kata/.ccruntime"
)

func (l *lab) pushKataWithABrokenShim(version string) string {
	options := l.payloadOptions(payload.Tarballs, version)
	options.ShimBinary = []byte("#!/bin/sh\necho '" + shimFailure + "' >&2\nexit 1\n")
	image, err := payloadimage.New(payload.New(options))
	l.must(err)
	return l.Push("kata:"+version, image)
}

// rollBackABrokenShim lets all three nodes change at once. The first to pass preflight tries the payload.
func (l *lifecycle) rollBackABrokenShim() {
	files := map[*nodes.Node]map[string]string{}
	for _, n := range l.Nodes {
		files[n] = n.Files(stateDir, nydusData, trees, spareRecord)
	}
	var tried string
	l.expectStarts(nil, func() {
		l.apply(ccRuntime(l.pushKataWithABrokenShim("3.0.0"), "rollout: {maxUnavailable: 3}", qemuClass, clhClass, nydusClass))
		cr := l.awaitCondition(v1beta1.ConditionStalled, v1beta1.ReasonRolledBack, "Failed to create pod sandbox", shimFailure, "is back")
		i := slices.IndexFunc(cr.Status.History, func(revision v1beta1.RevisionStatus) bool { return revision.Failure != nil })
		if i < 0 {
			l.t.Fatalf("the history is %+v", cr.Status.History)
		}
		tried = cr.Status.History[i].Failure.Node
		fresh := l.startPods("after-rollback", "kata-qemu", l.Nodes...)
		l.expectKernel("2.0.0", fresh...)
		l.deletePods(fresh...)
	})
	for _, n := range l.Nodes {
		l.expectFiles(n, files[n], stateDir, nydusData, trees, spareRecord)
		_, err := n.TryShell("grep -rq '" + shimFailure + "' " + trees)
		if wasReached := err == nil; wasReached != (n.Name == tried) {
			l.t.Errorf("the payload has reached %s: %t; it failed on %s", n.Name, wasReached, tried)
		}
	}
	l.expectUndisturbed(l.kata...)
}

// changeShimUnderPods moves a class to runtime-rs, which takes the Go shim out of what the class runs.
func (l *lifecycle) changeShimUnderPods() {
	image := l.pushKata(payload.Tarballs, "4.0.0")
	const onRust = "{name: kata-qemu, shim: qemu-runtime-rs}"
	l.expectStarts(nil, func() {
		l.apply(ccRuntime(image, "rollout: {maxUnavailable: 3}", onRust, clhClass, nydusClass))
		l.awaitCondition(v1beta1.ConditionReady)
	})
	fresh := l.startPods("rust", "kata-qemu", l.current)
	l.expectKernel("4.0.0", fresh...)
	l.must(mentions(l.current.Shell("ps -e -o args"), "/runtime-rs/bin/containerd-shim-kata-v2"))
	l.kata = append(l.kata, fresh...)

	// containerd drops each pod whose shim's path has gone.
	for _, n := range []*nodes.Node{l.old, l.current} {
		n.Shell("systemctl restart containerd")
	}
	l.expectUndisturbed(l.kata...)
}
