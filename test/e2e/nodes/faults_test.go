//go:build e2e

package nodes_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/lab/nodes"
	"github.com/ccruntime/ccruntime/test/standin/payload"
)

// With Halt the manager leaves a failed node alone, so the rollbacks here are the installer's own.
const faultsSpec = "startupTaints: [lab/kata-pending]\n  rollout: {onFailure: Halt, skipPreflight: true}"

// faults has things go wrong. With no preflight, waves go by name, so first is always changed first.
type faults struct {
	*lab
	first, second, late *nodes.Node
	image               string
	ordinary            []workload
}

func TestFaults(t *testing.T) {
	f := &faults{lab: newLab(t)}
	f.run(f.start, f.rollBack, f.retry, f.repair, f.rebootWithNoRegistry, f.joinWithTaints, f.removeWithANodeOffline)
}

func (f *faults) start() {
	f.first, f.second = f.AddNode("a-first", nodes.Containerd1), f.AddNode("b-second", nodes.Containerd2)
	sabotage(f.first, configFile, containerdSocket)
	// The manager lands on the node that is neither rebooted nor switched off.
	f.boot(f.first)
	f.DeployOperator()
	f.boot(f.second)
	f.image = f.pushKata(payload.Tarballs, "1.0.0")
	f.apply(ccRuntime(f.image, faultsSpec, qemuClass))
	f.ordinary = f.startPods("ordinary", "", f.first)
	f.awaitCondition(v1beta1.ConditionReady)
}

func (f *faults) rollBack() {
	files, untouched := f.first.Files(stateDir), f.second.Files()
	secondStarts := f.second.RuntimeStarts()
	f.apply(ccRuntime(f.image, faultsSpec, qemuClass, clhClass))
	f.killInstaller(f.first)
	stopped := time.Now()

	// A pod that starts proves more than a Ready condition, which may be stale.
	f.ordinary = append(f.ordinary, f.startPods("after-rollback", "", f.first)...)
	f.Await("the node to be Ready", f.first.CheckReady)
	if took := time.Since(stopped); took > time.Minute {
		f.t.Errorf("the node took %s to recover", took)
	}

	f.expectStarts(nil, func() {
		cr := f.awaitCondition(v1beta1.ConditionStalled, "RolledBack", f.first.Name, "failed to get listener")
		if failed := cr.Status.InstallationStatus.Failed.FailedNodesList; len(failed) != 1 || failed[0].Name != f.first.Name {
			f.t.Errorf("the failed nodes are %+v", failed)
		}
		f.awaitInstallerRuns(f.first, 2)
	})
	if f.second.RuntimeStarts() != secondStarts || f.offers(f.first, "kata-clh") || !f.offers(f.first, "kata-qemu") {
		f.t.Errorf("the wave went on, or the labels are wrong: %v", f.labels(f.first))
	}
	f.expectFiles(f.first, files, stateDir)
	f.expectFiles(f.second, untouched)
	f.expectUndisturbed(f.ordinary...)
}

// awaitInstallerRuns waits for the kubelet to have run a failing installer so many more times.
func (f *faults) awaitInstallerRuns(n *nodes.Node, more int32) {
	target := int32(-1)
	f.Await("the installer to run again", func() error {
		pod, err := f.installerPod(n)
		if err != nil {
			return err
		}
		statuses := pod.Status.InitContainerStatuses
		runs := statuses[len(statuses)-1].RestartCount
		if target < 0 {
			target = runs + more
		}
		if runs < target {
			return fmt.Errorf("it has been restarted %d times", runs)
		}
		return nil
	})
}

func (f *faults) retry() {
	f.first.WriteFile(mendedMark, "")
	f.expectStarts(f.onceEach(), func() {
		f.Kubectl("", "annotate", resource, v1beta1.AnnotationRetry+"=1")
		f.awaitCondition(v1beta1.ConditionReady)
	})
}

// repair has a configuration manager put the admin's files back, and restart containerd. With our drop-in
// for its unit gone too, only the operator can bring the handlers back.
func (f *faults) repair() {
	f.expectStarts(map[*nodes.Node]int{f.first: 2, f.second: 2}, func() {
		for _, n := range f.Nodes {
			n.WriteFile(configFile, string(f.Program("root"+configFile)))
			n.Shell("rm /etc/systemd/system/containerd.service.d/zz-ccruntime.conf; systemctl daemon-reload; systemctl restart containerd")
		}
		f.Await("the handler to be back", func() error { return mentions(f.second.ReadFile(configFile), "ccruntime") })
		// containerd 1.6 tells the kubelet nothing of its handlers: there the first pod to fail sets the repair off.
		repaired := f.startPods("repaired", "kata-qemu", f.Nodes...)
		f.awaitCondition(v1beta1.ConditionReady)
		f.deletePods(repaired...)
	})
}

func (f *faults) rebootWithNoRegistry() {
	files := f.second.Files()
	before := f.idleInstallerPod(f.second)
	f.Registry.Stop()
	defer f.Registry.Restart()
	// The one start is the boot's own.
	f.expectStarts(map[*nodes.Node]int{f.second: 1}, func() {
		f.second.PowerOff()
		f.boot(f.second)
		f.awaitInstallerRerun(f.second, before)
		f.deletePods(f.startPods("rebooted", "kata-qemu", f.second)...)
	})
	f.expectFiles(f.second, files)
	f.awaitCondition(v1beta1.ConditionReady)
}

// joinWithTaints adds a k3s node, whose kubelet goes down with its containerd. Its first install is rolled back.
func (f *faults) joinWithTaints() {
	const kubelet = "/etc/kubernetes/kubelet.yaml"
	f.late = f.AddNode("c-late", nodes.K3s)
	f.late.WriteFile(kubelet, f.late.ReadFile(kubelet)+"registerWithTaints: [{key: lab/kata-pending, effect: NoSchedule}, {key: lab/other, effect: PreferNoSchedule}]\n")
	sabotage(f.late, k3sTemplate, k3sSocket)
	f.boot(f.late)
	f.killInstaller(f.late)
	f.awaitCondition(v1beta1.ConditionStalled, "RolledBack", f.late.Name, "failed to get listener")
	if left := f.late.ReadFile(k3sTemplate); left != "" || !f.tainted(f.late, "lab/kata-pending") {
		f.t.Fatalf("the taint is gone, or the template is not:\n%s", left)
	}

	f.late.WriteFile(mendedMark, "")
	f.expectStarts(map[*nodes.Node]int{f.late: 1}, func() {
		f.Kubectl("", "annotate", "--overwrite", resource, v1beta1.AnnotationRetry+"=2")
		f.Await("the startup taint to go", func() error {
			if f.tainted(f.late, "lab/kata-pending") {
				return errors.New("it is there")
			}
			return nil
		})
		if !f.tainted(f.late, "lab/other") || !f.offers(f.late, "kata-qemu") {
			f.t.Errorf("the taint went before the install, or not alone: %v", f.labels(f.late))
		}
		f.awaitCondition(v1beta1.ConditionReady)
	})
}

func (f *faults) tainted(n *nodes.Node, key string) bool {
	node, err := n.Object()
	f.must(err)
	return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == key })
}

func (f *faults) removeWithANodeOffline() {
	f.second.PowerOff()
	f.Kubectl("", "delete", resource, "--wait=false")
	f.Await("the other nodes to be clean", func() error {
		cr, err := f.ccRuntime()
		f.must(err)
		for _, n := range []*nodes.Node{f.first, f.late} {
			if _, err := n.TryShell("test ! -e /opt/kata"); err != nil || f.labels(n)[v1beta1.LabelOwner] != "" {
				return fmt.Errorf("%s is not clean: %+v", n.Name, cr.Status.Conditions)
			}
		}
		return mentions(fmt.Sprint(cr.Status.Conditions), v1beta1.ReasonNodeOffline, f.second.Name, v1beta1.AnnotationAbandon)
	})
	f.Kubectl("", "annotate", resource, v1beta1.AnnotationAbandon+"="+f.second.Name)
	f.awaitGone()
	if config := f.first.ReadFile(configFile); strings.Contains(config, "kata") {
		f.t.Errorf("the first node's configuration is:\n%s", config)
	}
}
