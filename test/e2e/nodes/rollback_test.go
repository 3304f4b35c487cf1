//go:build e2e

package nodes_test

import (
	"slices"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/lab/nodes"
	"github.com/ccruntime/ccruntime/test/standin/payload"
	"github.com/ccruntime/ccruntime/test/standin/payload/payloadimage"
)

const shimFailure = "this shim starts no VM"

func (l *lab) pushKataWithABrokenShim(version string) string {
	options := l.payloadOptions(payload.Tarballs, version)
	options.ShimBinary = []byte("#!/bin/sh\necho '" + shimFailure + "' >&2\nexit 1\n")
	image, err := payloadimage.New(payload.New(options))
	l.must(err)
	return l.Push("kata:"+version, image)
}

// rollBackABrokenShim lets all three nodes change at once. The first to pass preflight tries the payload.
func (l *lifecycle) rollBackABrokenShim() {
	files, shims := map[*nodes.Node]map[string]string{}, map[*nodes.Node]string{}
	// A shim that was replaced and then put back has a new change time.
	const shimIdentity = "stat --dereference --format='%i %z' /opt/kata/bin/containerd-shim-kata-v2"
	for _, n := range l.Nodes {
		files[n], shims[n] = n.Files(stateDir, nydusData), n.Shell(shimIdentity)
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
		l.expectFiles(n, files[n], stateDir, nydusData)
		if touched := n.Shell(shimIdentity) != shims[n]; touched != (n.Name == tried) {
			l.t.Errorf("the shim of %s was replaced: %t; the payload failed on %s", n.Name, touched, tried)
		}
	}
	l.expectUndisturbed(l.kata...)
}
