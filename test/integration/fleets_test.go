package integration

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/cluster"
	"github.com/ccruntime/ccruntime/test/standin/kubelet"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

// joinBaked joins a worker on whose disk the real installer has applied a CcRuntime's node spec before its first boot.
func (s *scene) joinBaked(cr *v1beta1.CcRuntime) {
	s.Helper()
	spec, err := s.Ccruntime(s.Context(), s.toJSON(cr), "render", "-f", "-", "-o", "nodespec")
	s.must(err)
	worker := s.withDirectories(cluster.Workers(1))[0]
	output, code := worker.Host.RunInstaller(s.Context(), nodehost.Call{Action: nodehost.Apply, Spec: []byte(spec), Image: payloadV1, NoRestart: true})
	s.expect(code == 0, "baking failed: %s", output)
	s.join(worker)
}

func TestTheRealInstallerVerifiesABakedNodeAndLeavesItsKata(t *testing.T) {
	s := onKubernetes(t)
	external := func(cr *v1beta1.CcRuntime) { cr.Spec.InstallMethod, cr.Spec.ExpectNodes = v1beta1.MethodExternal, true }
	s.apply(kata(external))
	s.awaitReasonOf(runtimeName, v1beta1.ConditionReady, v1beta1.ReasonScaledToZero)
	s.joinBaked(kata(external))
	s.awaitSchedulable(qemu, "worker-0")
	s.awaitCompleted("worker-0")
	s.expect(len(s.runtime().Status.Warnings) == 0, "the warnings are %q", s.runtime().Status.Warnings)

	baked := s.hostFiles("worker-0")
	s.deleteRuntime()
	s.awaitGone(runtimeName)
	diff := cmp.Diff(baked, s.hostFiles("worker-0"))
	s.expect(diff == "", "the files changed:\n%s", diff)
	s.expectNoDisruption()
}

func TestTheRealInstallerTakesABakedNodeWithNoPayload(t *testing.T) {
	s := onKubernetes(t)
	s.joinBaked(kata())
	s.Fleet.Registry.Withhold(payloadV1)
	s.apply(kata())
	s.awaitSchedulable(qemu, "worker-0")
	s.expectNeverStalled()
	s.expectNoDisruption()
}

func TestANewNodeThatBreaksLaterTellsItsStory(t *testing.T) {
	s := onKubernetes(t)
	s.apply(kata(func(cr *v1beta1.CcRuntime) {
		cr.Spec.ExpectNodes, cr.Spec.StartupTaints = true, []string{kubelet.StartupTaint.Key}
	}))
	s.awaitReasonOf(runtimeName, v1beta1.ConditionReady, v1beta1.ReasonScaledToZero)
	worker := node("worker-0", "worker", kubelet.ClassLabel+qemu+"=true")
	worker.Taints = []corev1.Taint{kubelet.StartupTaint}
	s.join(worker)
	s.awaitInstalled("worker-0")
	s.expect(len(s.node("worker-0").Spec.Taints) == 0, "the startup taint is still there")

	s.breakShims(payloadV1)
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "app"},
		Spec:       corev1.PodSpec{NodeName: "worker-0", RuntimeClassName: new(qemu), Containers: []corev1.Container{{Name: "app", Image: "registry.example/app:1"}}},
	}
	s.create(pod)
	s.awaitStalled(v1beta1.ReasonCanaryFailed, "worker-0", nodehost.ShimFailure)
	s.awaitSchedulable(qemu)
	s.await(func() error {
		story, err := s.Ccruntime(s.Context(), "", "status", runtimeName, "--node", "worker-0")
		return errors.Join(err, mentions("status --node", strings.Join(strings.Fields(story), " "),
			"Revision: "+s.runtime().Status.Revision, "Installer: apply succeeded", qemu+" no failed",
			"FailedCreatePodSandBox default/app:", "Installed CcRuntime kata: revision", "CanaryFailed CcRuntime kata: a pod of"))
	})
	s.must(mentions("kubectl describe", s.kubectl("", "describe", "node", "worker-0"), v1beta1.ReasonCanaryFailed))
	_, err := s.Ccruntime(s.Context(), "", "status", "--node", "worker-9")
	s.must(mentions("the error", fmt.Sprint(err), `no node "worker-9"`))
}
