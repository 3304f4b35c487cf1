package integration

import (
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/cluster"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

func TestAnOutdatedCRDStopsTheManagerWithTheFix(t *testing.T) {
	s := onKubernetes(t)
	crd := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: "ccruntimes." + v1beta1.GroupVersion.Group}}
	rename := func(from, to string) {
		const fields = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/"
		s.must(s.Client.Patch(s.Context(), crd, client.RawPatch(types.JSONPatchType, fmt.Appendf(nil, `[{"op":"move","from":%q,"path":%q}]`, fields+from, fields+to))))
	}
	rename("suspend", "somethingOlder")
	manager, err := s.StartManager(s.Context(), s.options)
	rename("somethingOlder", "suspend")
	if err == nil {
		manager.Kill()
		t.Fatal("the manager started")
	}
	s.must(mentions("the manager's error", err.Error(), "exit status 1", "spec.suspend", "apply"))
	s.await(func() error {
		cr := kata(func(cr *v1beta1.CcRuntime) { cr.Spec.Suspend = true })
		return s.Client.Create(s.Context(), cr, client.DryRunAll, client.FieldValidation(metav1.FieldValidationStrict))
	})
}

// layOutArchivedOperator leaves a CcRuntime and its objects as that operator does after an install.
// It ran in a namespace that is not ours, as it does under OLM.
func (s *scene) layOutArchivedOperator() (account *corev1.ServiceAccount) {
	s.Helper()
	namespace := s.namespaceEnforcing("privileged", "default")
	cr := kata(classes(qemu))
	cr.Finalizers = []string{"runtimeconfig.confidentialcontainers.org/finalizer"}
	account = &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "cc-operator-controller-manager"}}
	s.create(cr, account, &nodev1.RuntimeClass{
		ObjectMeta: metav1.ObjectMeta{Name: qemu}, Handler: qemu, Scheduling: &nodev1.Scheduling{NodeSelector: map[string]string{doneLabel: "true"}},
	})
	const name = "cc-operator-daemon-install"
	labels := map[string]string{"name": name}
	s.create(&appsv1.DaemonSet{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: namespace, Name: name,
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(cr, v1beta1.GroupVersion.WithKind(v1beta1.Kind))},
		},
		Spec: appsv1.DaemonSetSpec{Selector: &metav1.LabelSelector{MatchLabels: labels}, Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels},
			Spec: corev1.PodSpec{ServiceAccountName: account.Name, Containers: []corev1.Container{{
				Name: "cc-runtime-install-pod", Image: payloadV1,
				Lifecycle: &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: []string{"kata-deploy.sh", "reset"}}}},
			}}},
		}},
	})
	for _, node := range s.everyNode() {
		s.machine(node).AddForeignHandler(qemu)
		s.label(node, doneLabel+"=true")
		s.label(node, "confidentialcontainers.org/preinstall=done")
	}
	s.await(func() error {
		running := s.namesOf(&corev1.PodList{}, name, client.MatchingFields{"status.phase": string(corev1.PodRunning)})
		return unless(len(running) == len(s.everyNode()), "the archived pods that run are %v", running)
	})
	return account
}

func TestATakeoverWaitsForTheOldAccountToGoAndKeepsTheClassUsable(t *testing.T) {
	s := onKubernetes(t, cluster.Workers(2)...)
	account := s.layOutArchivedOperator()
	s.runPod("survivor", qemu, "worker-1")
	s.startManager()
	s.awaitStalled(v1beta1.ReasonArchivedOperatorPresent, account.Name)
	s.rest()
	s.expectJournal("worker-0")

	endReset, endApply := s.holdAll(nodehost.Reset), s.holdAll(nodehost.Apply)
	s.delete(account, account.Name)
	s.awaitReason(v1beta1.ReasonTakingOver)
	s.rest()
	s.expectSet("nodes installed while the old pods were there", s.begun(nodehost.Apply, 1))
	endReset()
	s.awaitBegun(nodehost.Apply, 1)
	s.rest()
	s.expectSet("nodes for "+qemu+" in mid-takeover", s.schedulable(qemu), s.everyNode()...)
	endApply()
	s.awaitInstalled(s.everyNode()...)
	s.expectSet("finalizers", s.runtime().Finalizers, v1beta1.Finalizer)

	s.delete(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault}}, "survivor")
	s.uninstall()
}
