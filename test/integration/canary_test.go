package integration

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/cluster"
	"github.com/ccruntime/ccruntime/test/controlplane"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

var canaryLabels = client.MatchingLabels{v1beta1.LabelTask: "canary"}

// writesTo lists the verbs of the writes to the objects of a resource whose names hold a text.
func writesTo(requests []controlplane.Request, resource, text string) (verbs []string) {
	for _, write := range controlplane.Writes(requests) {
		if write.ObjectRef.Resource == resource && strings.Contains(write.ObjectRef.Name, text) {
			verbs = append(verbs, write.Verb)
		}
	}
	return verbs
}

// expectOutcomes checks the history, newest revision first.
func (s *scene) expectOutcomes(want ...v1beta1.Outcome) {
	s.Helper()
	var got []v1beta1.Outcome
	for _, revision := range s.runtime().Status.History {
		got = append(got, revision.Outcome)
	}
	s.expect(slices.Equal(got, want), "the history's outcomes are %v, want %v", got, want)
}

func TestACanaryFitsTheBaselineProfileAndCostsThreeRequests(t *testing.T) {
	s := onKubernetes(t, cluster.Workers(1)...)
	release := s.holdAll(nodehost.Sandbox)
	s.apply(kata())
	s.awaitReasonOf(runtimeName, v1beta1.ConditionReconciling, v1beta1.ReasonCanary, "worker-0")
	s.rest()
	s.expectOneUnprivilegedCanary()

	_, held := s.requestsSince(s.opening)
	release()
	s.awaitInstalled("worker-0")
	s.await(func() error { return sameSet("canaries", s.namesOf(&corev1.PodList{}, "", canaryLabels), nil) })
	s.rest()
	all, _ := s.requestsSince(s.opening)
	later, _ := s.requestsSince(held)
	s.expectSet("writes to the canary", writesTo(all, "pods", "canary"), "create", "delete")
	s.expectSet("writes to the node once its canary had started", writesTo(later, "nodes", "worker-0"), "patch")
}

// expectOneUnprivilegedCanary has the API server judge the canary by the baseline Pod Security profile.
func (s *scene) expectOneUnprivilegedCanary() {
	s.Helper()
	var canaries corev1.PodList
	s.must(s.Client.List(s.Context(), &canaries, canaryLabels))
	if len(canaries.Items) != 1 {
		s.Fatalf("there are %d canaries", len(canaries.Items))
	}
	spec := canaries.Items[0].Spec
	s.expect(len(spec.Volumes) == 0, "the canary mounts %v", spec.Volumes)
	twin := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespaceEnforcing("baseline", spec.ServiceAccountName), Name: "canary"}, Spec: spec}
	s.must(s.Client.Create(s.Context(), twin, client.DryRunAll))
}

func TestACanaryThatTheAPIServerRefusesKeepsNoClassOff(t *testing.T) {
	s := onKubernetes(t, node("refused", "worker"))
	s.forbidCanariesOn("refused")
	s.Fleet.AllowUntriedLabels()
	s.install(kata(), "refused")
	s.expectSet("nodes for "+qemu, s.schedulable(qemu), "refused")
	s.expectOutcomes(v1beta1.OutcomeNotProved)
	s.must(mentions("the warnings", strings.Join(s.runtime().Status.Warnings, "\n"), policyMessage))
	s.expectNeverStalled()
}
