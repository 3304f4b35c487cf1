package integration

import (
	"slices"
	"testing"

	configv1 "github.com/openshift/api/config/v1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/standin/mco"
)

func restarting(cr *v1beta1.CcRuntime) { cr.Spec.OpenShift.UpdateStrategy = v1beta1.UpdateByRestart }

const adminsEntry = `{apiVersion: operator.openshift.io/v1, kind: MachineConfiguration, metadata: {name: cluster},
  spec: {nodeDisruptionPolicy: {files: [{path: /etc/motd, actions: [{type: None}]}]}}}`

// withPolicies starts a cluster whose admin has an entry of their own in the node disruption policy.
func withPolicies(t *testing.T) *scene {
	s := onOpenShift(t, twoOfThree()...)
	s.must(s.MCO.ServePolicies(s.Context()))
	s.kubectl(adminsEntry, "apply", "--server-side", "-f", "-")
	s.await(func() error {
		configuration := get(s, &operatorv1.MachineConfiguration{}, mco.ConfigurationName)
		return unless(configuration.Status.ObservedGeneration == configuration.Generation, "the MCO has not read the policy")
	})
	return s
}

func (s *scene) policyPaths() (paths []string) {
	for _, file := range get(s, &operatorv1.MachineConfiguration{}, mco.ConfigurationName).Spec.NodeDisruptionPolicy.Files {
		paths = append(paths, file.Path)
	}
	return paths
}

func TestRestartRuntimeOwnsOnlyItsEntriesAndRebootsNothing(t *testing.T) {
	s := withPolicies(t)
	s.install(kata(selecting(chosen)), "worker-0", "worker-1")
	s.expectPlanned(kata(selecting(chosen), restarting, classes(qemu, clh)))
	s.edit(restarting, classes(qemu, clh))
	s.awaitSchedulable(clh, "worker-0", "worker-1")
	s.awaitInstalled("worker-0", "worker-1")
	s.expectNoDisruption()
	s.expect(slices.Contains(s.policyPaths(), "/etc/motd"), "the admin's entry is gone: %v", s.policyPaths())
	s.uninstall()
	s.expectSet("paths in the policy", s.policyPaths(), "/etc/motd")
}

func TestAnExportedPolicyGoesInAndOutBesideTheAdmins(t *testing.T) {
	s := withPolicies(t)
	applyExport := func(changes ...change) {
		policy, err := s.Ccruntime(s.Context(), s.toJSON(kata(changes...)), "render", "-f", "-", "-o", "policy")
		s.must(err)
		s.kubectl(policy, "apply", "--server-side", "--field-manager", "ccruntime-"+runtimeName, "-f", "-")
	}
	applyExport(restarting)
	s.must(mentions("the policy", s.toJSON(s.policyPaths()), "/etc/motd", "/etc/ccruntime/nodespec.json"))
	applyExport()
	s.expectSet("paths in the policy", s.policyPaths(), "/etc/motd")
}

func TestOurPoolTakesTheWorkersTuningAndLeavesNoGeneratedConfig(t *testing.T) {
	s := onOpenShift(t, twoOfThree()...)
	s.install(kata(selecting(chosen)), "worker-0", "worker-1")
	for _, pod := range list(s, &corev1.PodList{}).Items {
		if pod.Spec.RuntimeClassName == nil {
			s.expect(pod.Spec.Priority != nil && *pod.Spec.Priority > 2e9, "%s is not critical", pod.Name)
		}
	}
	s.patch(&mcfgv1.MachineConfigPool{}, mco.Worker, `{"metadata":{"labels":{"custom-kubelet":"large"}}}`)
	s.create(&mcfgv1.KubeletConfig{ObjectMeta: metav1.ObjectMeta{Name: "large"}, Spec: mcfgv1.KubeletConfigSpec{
		MachineConfigPoolSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"custom-kubelet": "large"}},
	}})
	s.await(func() error {
		return unless(s.pool(ownPool).Labels["custom-kubelet"] == "large", "our pool lacks the label")
	})
	s.create(&configv1.Node{ObjectMeta: metav1.ObjectMeta{Name: "cluster"}, Spec: configv1.NodeSpec{WorkerLatencyProfile: configv1.LowUpdateSlowReaction}})
	s.await(func() error {
		return mentions("the warnings", s.toJSON(s.runtime().Status.Warnings), "LowUpdateSlowReaction")
	})

	s.create(mco.NewConfig("97-"+ownPool+"-generated-kubelet", ownPool, nil))
	s.uninstall()
	s.expectSet("MachineConfigs of our pool", s.ourConfigs())
}
