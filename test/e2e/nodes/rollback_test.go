//go:build e2e

package nodes_test

import (
	"errors"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/controlplane"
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

// stopABrokenShim sees a payload fail behind the next handlers, and its tree go again.
func (l *lifecycle) stopABrokenShim() {
	files := map[*nodes.Node]map[string]string{}
	for _, n := range l.Nodes {
		files[n] = n.Files(stateDir, nydusData, trees, spareRecord)
		n.Shell(`logger -t kata -p user.err 'no such machine type'; logger -t kata -p user.notice 'qemu stderr: "no such device"'; logger -t kata -p user.debug 'PASSWORD=1'`)
	}
	l.expectStarts(nil, func() {
		l.apply(ccRuntime(l.pushKataWithABrokenShim("3.0.0"), "rollout: {maxUnavailable: 3}", qemuClass, clhClass, nydusClass))
		l.awaitCondition(v1beta1.ConditionStalled, v1beta1.ReasonTrialFailed, "Failed to create pod sandbox", shimFailure)
		l.expectKatasLog()
		fresh := l.startPods("after-trial", "kata-qemu", l.Nodes...)
		l.expectKernel("2.0.0", fresh...)
		l.deletePods(fresh...)
	})
	for _, n := range l.Nodes {
		l.Await("the broken revision to leave "+n.Name, func() error {
			_, err := n.TryShell("test $(readlink /opt/kata/next) = $(readlink /opt/kata/current) && ! grep -rq '" + shimFailure + "' " + trees)
			return err
		})
		l.expectFiles(n, files[n], stateDir, nydusData, trees, spareRecord)
	}
	l.expectUndisturbed(l.kata...)
}

// expectKatasLog reads what a logs pod has taken from the journal of the node that failed.
func (l *lifecycle) expectKatasLog() {
	l.Await("a pod that has printed Kata's log", func() error {
		log, err := l.TryKubectl("", "logs", "--namespace", controlplane.Namespace, "--selector", v1beta1.LabelTask+"=logs", "--tail", "-1")
		if strings.Contains(log, "PASSWORD") {
			l.t.Fatalf("the log has a debug line:\n%s", log)
		}
		return errors.Join(err, mentions(log, "no such machine type", "no such device"))
	})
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

// goBackWithNoRegistry returns to the revision before, whose image no pod has held since.
func (l *lifecycle) goBackWithNoRegistry() {
	l.Registry.Stop()
	defer l.Registry.Restart()
	for _, n := range []*nodes.Node{l.old, l.current} {
		n.Shell("ctr -n k8s.io images ls -q | grep /kata[:@] | xargs ctr -n k8s.io images rm")
	}
	l.expectStarts(nil, func() {
		l.apply(ccRuntime(l.second, "rollout: {maxUnavailable: 3}", qemuClass, clhClass, nydusClass))
		l.awaitCondition(v1beta1.ConditionReady)
	})
	fresh := l.startPods("back", "kata-qemu", l.Nodes...)
	l.expectKernel("2.0.0", fresh...)
	l.expectUndisturbed(l.kata...)
	l.kata = append(l.kata, fresh...)
}
