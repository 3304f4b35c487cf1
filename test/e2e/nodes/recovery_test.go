//go:build e2e

package nodes_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/lab/nodes"
	"github.com/ccruntime/ccruntime/test/standin/payload"
	"github.com/ccruntime/ccruntime/test/standin/payload/payloadimage"
)

// recovery interrupts a bad change under both service managers. With no preflight, waves go by name.
type recovery struct {
	*lab
	openRC, systemd *nodes.Node
	original        map[string]string
	manifest        func(classes ...string) string
}

func TestRecoveryUnderOpenRCAndAfterAPowerCut(t *testing.T) {
	r := &recovery{lab: newLab(t)}
	r.run(r.start, r.installWithOverrides, r.killThePodUnderOpenRC, r.cutPowerUnderOpenRC, r.cutPowerUnderSystemd, r.remove)
}

func (r *recovery) start() {
	r.openRC, r.systemd = r.AddNode("a-openrc", nodes.K3sOpenRC), r.AddNode("b-systemd", nodes.Containerd2)
	sabotage(r.openRC, k3sTemplate, k3sSocket)
	sabotage(r.systemd, "/etc/containerd/conf.d/99-ccruntime.toml", containerdSocket)
	// The manager gets a node that keeps its power, or the test would wait for its lease to end.
	r.boot(r.AddNode("c-manager", nodes.Containerd1))
	r.DeployOperator()
	r.boot(r.openRC, r.systemd)
	r.original = r.openRC.Files(stateDir)
}

// installWithOverrides gives the pod six containers, among which the kubelet shares out the room for a result.
func (r *recovery) installWithOverrides() {
	var overrides string
	for field, file := range map[string]string{"guestKernelImage": "kernel", "guestInitrdImage": "initrd", "runtimeImage": "opt/kata/bin/extra"} {
		image, err := payloadimage.FromLayers(runtime.GOARCH, []payload.Entry{payload.File(file, "the user's own")})
		r.must(err)
		overrides += fmt.Sprintf("    %s: %s\n", field, r.Push(strings.ToLower(field)+":1", image))
	}
	annotations := make([]string, 32)
	for i := range annotations {
		annotations[i] = fmt.Sprintf("%s_%d", strings.Repeat("long", 14), i)
	}
	wordy, image := "{name: kata-qemu, allowedAnnotations: ["+strings.Join(annotations, ",")+"]}", r.pushKata(payload.Tarballs, "1.0.0")
	r.manifest = func(more ...string) string {
		return ccRuntime(image, "rollout: {restartTimeoutSeconds: 120, skipPreflight: true}", append(more, wordy)...) + overrides
	}
	r.expectStarts(r.onceEach(), func() {
		r.apply(r.manifest())
		r.awaitCondition(v1beta1.ConditionReady)
	})
	pods := r.startPods("kata", "kata-qemu", r.Nodes...)
	for _, w := range pods {
		r.must(mentions(r.environment(w), "KATA_KERNEL=the user's own"))
	}
	r.deletePods(pods...)
}

func (r *recovery) killThePodUnderOpenRC() {
	files, ordinary := r.openRC.Files(stateDir), r.startPods("ordinary", "", r.openRC)
	// One restart for the change, and one for the rollback.
	r.expectStarts(map[*nodes.Node]int{r.openRC: 2}, func() {
		r.apply(r.manifest(clhClass))
		r.killInstaller(r.openRC)
		r.awaitCondition(v1beta1.ConditionStalled, "RolledBack", r.openRC.Name, "it exited", "failed to get listener", "`kubectl annotate")
	})
	r.expectFiles(r.openRC, files, stateDir)
	r.expectUndisturbed(ordinary...)
	r.deletePods(ordinary...)
}

func (r *recovery) cutPowerUnderOpenRC() {
	rearm(r.openRC)
	r.expectRecoveryFromAPowerCut(r.openRC)
}

func (r *recovery) cutPowerUnderSystemd() {
	r.openRC.WriteFile(mendedMark, "")
	r.expectRecoveryFromAPowerCut(r.systemd)
}

// expectRecoveryFromAPowerCut retries the bad change. Nothing but the boot's own guard can undo it.
func (r *recovery) expectRecoveryFromAPowerCut(n *nodes.Node) {
	files := n.Files(stateDir)
	r.Kubectl("", "annotate", "--overwrite", resource, v1beta1.AnnotationRetry+"="+n.Name)
	r.cutPower(n)
	r.awaitCondition(v1beta1.ConditionStalled, "RolledBack", n.Name+": "+n.Service+" did not come back")
	r.deletePods(r.startPods("recovered", "kata-qemu", n)...)
	r.expectFiles(n, files, stateDir)
}

func (r *recovery) remove() {
	r.Kubectl("", "delete", resource, "--wait=false")
	r.awaitGone()
	r.expectFiles(r.openRC, r.original, stateDir)
	r.expectNoTrace(r.Nodes...)
}
