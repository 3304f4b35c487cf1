package integration

import (
	"fmt"
	"testing"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/cluster"
	"github.com/ccruntime/ccruntime/test/controlplane"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

// Each test here lets the manager come to rest before a change, so that only the watch of that kind can wake it.

// expectRepair does some damage, and waits until the state is as it was.
func (s *scene) expectRepair(what string, damage func(), state func() string) {
	s.Helper()
	s.rest()
	want := state()
	damage()
	s.await(func() error { return unless(state() == want, "%s is not repaired", what) })
}

// ourState is all that a repair must bring back.
func (s *scene) ourState() string {
	config, pool, class := &mcfgv1.MachineConfig{}, &mcfgv1.MachineConfigPool{}, &nodev1.RuntimeClass{}
	if !s.exists(config, ownConfig) || !s.exists(pool, ownPool) || !s.exists(class, qemu) {
		return "incomplete"
	}
	var templates []corev1.PodTemplateSpec
	for _, ds := range list(s, &appsv1.DaemonSetList{}).Items {
		templates = append(templates, ds.Spec.Template)
	}
	return s.toJSON([]any{
		config.Spec, pool.Spec.MachineConfigSelector, class.Overhead, class.Scheduling, s.schedulable(qemu),
		templates, s.namesOf(&corev1.ConfigMapList{}, "", client.InNamespace(controlplane.Namespace)),
	})
}

func TestDamageToAnyKindOfOurObjectsIsRepairedBeforeItCostsAReboot(t *testing.T) {
	s := onOpenShift(t, subset(1, 2)...)
	s.install(kata(selecting(chosen)), "worker-0")
	// The real MCO waits 5 s before it renders.
	release := s.MCO.HoldRendering()
	for what, damage := range map[string]func(){
		"the MachineConfig": func() { s.patch(&mcfgv1.MachineConfig{}, ownConfig, `{"spec":{"config":{"storage":null}}}`) },
		"the pool": func() {
			s.patch(&mcfgv1.MachineConfigPool{}, ownPool, `{"spec":{"machineConfigSelector":{"matchLabels":{"a":"b"}}}}`)
		},
		"the RuntimeClass": func() { s.patch(&nodev1.RuntimeClass{}, qemu, `{"scheduling":null,"overhead":null}`) },
		"the class label":  func() { s.label("worker-0", v1beta1.LabelPrefixClass+qemu+"-") },
		// This leaves its pod alone. A deletion would wake the manager through the pod.
		"the DaemonSet": func() {
			ds := &list(s, &appsv1.DaemonSetList{}).Items[0]
			s.patch(ds, ds.Name, `{"spec":{"template":{"spec":{"priorityClassName":"other"}}}}`)
		},
		"the record": func() {
			s.must(s.Client.DeleteAllOf(s.Context(), &corev1.ConfigMap{}, client.InNamespace(controlplane.Namespace)))
		},
	} {
		s.expectRepair(what, damage, s.ourState)
	}
	release()
	s.awaitInstalled("worker-0")
	s.expectNoDisruption()
}

func TestANodeThatJoinsOrLeavesWakesTheManager(t *testing.T) {
	s := onKubernetes(t)
	s.apply(kata())
	s.awaitEvent(corev1.EventTypeWarning, v1beta1.ReasonNoMatchingNodes)
	s.rest()
	s.join(cluster.Workers(2)...)
	s.awaitInstalled("worker-0", "worker-1")
	s.rest()
	s.must(s.Fleet.Remove(s.Context(), "worker-1"))
	s.awaitInstalled("worker-0")
}

func TestTheEndOfOneRuntimeWakesAnother(t *testing.T) {
	s := onKubernetes(t, cluster.Workers(1)...)
	s.install(kata(), "worker-0")
	s.apply(kata(named("successor"), payload(payloadV2)))
	s.awaitReasonOf("successor", v1beta1.ConditionStalled, v1beta1.ReasonConflict)
	s.deleteRuntime()
	s.awaitGone(runtimeName)
	s.awaitReasonOf("successor", v1beta1.ConditionReady, v1beta1.ReasonInstalled)
	s.awaitSchedulable(qemu, "worker-0")
}

// forgeMissingHandler writes the Event that a kubelet would, as any user can in a namespace of their own.
func (s *scene) forgeMissingHandler(node string) {
	s.Helper()
	s.create(&corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "forged-" + node},
		InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: metav1.NamespaceDefault, Name: "app"},
		Source:         corev1.EventSource{Component: "kubelet", Host: node},
		Type:           corev1.EventTypeWarning, Reason: "FailedCreatePodSandBox", Count: 1, LastTimestamp: metav1.Now(),
		Message: fmt.Sprintf("Failed to create pod sandbox: rpc error: code = Unknown desc = no runtime for %q is configured", qemu),
	})
}

func TestAnEventInAnotherNamespaceHasTheNodeChecked(t *testing.T) {
	s := onKubernetes(t, cluster.Workers(1)...)
	s.install(kata(), "worker-0")
	s.rest()
	s.forbidLabelLoss(qemu)
	machine := s.machine("worker-0")
	canaries, runs := machine.Count(nodehost.Sandbox), machine.Count(nodehost.Apply)
	s.forgeMissingHandler(machine.Name)
	s.await(func() error {
		isChecked := machine.Count(nodehost.Apply) > runs && machine.Count(nodehost.Sandbox) > canaries
		return unless(isChecked, "the node has not had its installer and its canary again: %v", machine.Journal())
	})
	s.awaitInstalled("worker-0")
	s.expectNoDisruption()
	s.expectNeverStalled()
}
