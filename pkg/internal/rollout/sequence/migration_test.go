package sequence

import (
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/standin/memory"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

func TestATakeoverSeesTheArchivedOperatorInAnotherNamespace(t *testing.T) {
	t.Parallel()
	// The archived operator added its finalizer only once every node was done.
	for name, finalizers := range map[string]change{"finished": func(*v1beta1.CcRuntime) {}, "unfinished": func(cr *v1beta1.CcRuntime) { cr.Finalizers = nil }} {
		t.Run(name, func(t *testing.T) {
			s := onKubernetes(t, "", "")
			s.layOutArchivedOperatorIn("openshift-operators", finalizers)
			s.runPod("app", qemu, "worker-1")
			s.expectStatus(stalled, v1beta1.ReasonArchivedOperatorPresent, "-n openshift-operators")
			s.retireArchivedOperator()
			s.converge()
			if left := append(namesOf[*appsv1.DaemonSet](s, "cc-operator"), namesOf[*corev1.Pod](s, "cc-operator")...); len(left) > 0 {
				t.Errorf("the archived operator's %v are left", left)
			}
			// The installer restarts each runtime once. The archived operator's hook would do so again.
			s.expectCounts(memory.Restart, 1, 1)
		})
	}
}

func TestATakeoverFromOLMSaysToDeleteTheClusterServiceVersion(t *testing.T) {
	t.Parallel()
	s := onOpenShift(t, "")
	s.layOutArchivedOperatorIn("openshift-operators")
	s.admin("OLM owns the archived operator's account", func() {
		memory.Edit(s.world, archivedAccount, func(account *corev1.ServiceAccount) {
			account.OwnerReferences = []metav1.OwnerReference{{APIVersion: "operators.coreos.com/v1alpha1", Kind: "ClusterServiceVersion", Name: "cc-operator.v0.17.0"}}
		})
	})
	s.linger(time.Minute)
	s.expectStatus(stalled, v1beta1.ReasonArchivedOperatorPresent,
		"delete its Subscription", "`oc -n openshift-operators delete clusterserviceversion cc-operator.v0.17.0`")
}

func TestATakeoverOnOpenShiftRebootsOnlyWhenAsked(t *testing.T) {
	t.Parallel()
	t.Run("Auto", func(t *testing.T) {
		s := onOpenShift(t, "", "")
		s.layOutArchivedOperator()
		s.retireArchivedOperator()
		s.converge()
		s.edit("kata", "upgrade", payload(payloadV2))
		s.converge()
		s.expectCounts(memory.Reboot)
	})
	t.Run("a field that needs a MachineConfig", func(t *testing.T) {
		s := onOpenShift(t, "", "")
		s.layOutArchivedOperatorIn(namespace, kernelArguments("quiet"))
		s.retireArchivedOperator()
		s.linger(time.Minute)
		s.expectStatus(stalled, v1beta1.ReasonMethodUnavailable, "spec.openshift.kernelArguments", "spec.installMethod to MachineConfig")
		s.expectCounts(memory.Reboot)

		s.edit("kata", "accept the reboots", func(cr *v1beta1.CcRuntime) { cr.Spec.InstallMethod = v1beta1.MethodMachineConfig })
		s.converge()
		s.expectCounts(memory.Reboot, 1, 1)
	})
}

func TestThePayloadsBindingFollowsTheOperatorToAnotherNamespace(t *testing.T) {
	t.Parallel()
	s := custom.installed(t)
	s.admin("the binding is one from an install in another namespace", func() {
		memory.Edit(s.world, "ccruntime-payload", func(binding *rbacv1.ClusterRoleBinding) { binding.Subjects[0].Namespace = "former" })
	})
	s.edit("kata", "upgrade", custom.upgrade...)
	s.converge()
	s.deleteAll()
}

func TestACustomPayloadThatKeepsFailingOnAnInstalledNodeIsNotReady(t *testing.T) {
	t.Parallel()
	s := custom.installed(t)
	s.world.Host("worker-0").Crashes = map[nodehost.Step]string{nodehost.Install: "cannot patch nodes"}
	for _, pod := range s.world.PodsOn("worker-0") {
		s.delete(pod)
	}
	s.linger(time.Minute)
	s.expectStatus(stalled, v1beta1.ReasonPodFailed, "worker-0", "cannot patch nodes")
	s.must(unless(s.canSchedule(enclave, memory.Find[*corev1.Node](s.world, "worker-0")), "worker-0 has lost its class"))

	s.world.Host("worker-0").Crashes = nil
	s.converge()
}
