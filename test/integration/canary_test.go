package integration

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/cluster"
	"github.com/ccruntime/ccruntime/test/controlplane"
	"github.com/ccruntime/ccruntime/test/standin/kubelet"
	"github.com/ccruntime/ccruntime/test/standin/sim"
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

func TestACanaryComesBeforeTheLabelAndTheNextNodeAndCostsThreeWrites(t *testing.T) {
	onBothCarriers(t, twoOfThree, func(s *scene) {
		release := s.holdAll(kubelet.Sandbox)
		s.apply(kata(selecting(chosen)))
		first := s.awaitBegun(kubelet.Sandbox, 1)[0]
		s.awaitReasonOf(runtimeName, v1beta1.ConditionReconciling, v1beta1.ReasonCanary, first)
		s.rest()
		s.expectSet("nodes for "+qemu, s.schedulable(qemu))
		s.expectDisrupted(first)
		s.expectOutcomes(v1beta1.OutcomeUntested)
		// A first install by DaemonSet starts with a whole wave, so it names no single node.
		if s.MCO != nil {
			s.expect(s.runtime().Status.CanaryNode == first, "the canary node is %q, want %s", s.runtime().Status.CanaryNode, first)
		}
		s.expectOneUnprivilegedCanary()

		_, held := s.requestsSince(s.opening)
		release()
		s.awaitInstalled("worker-0", "worker-1")
		s.expectDisrupted(otherWorker[first])
		s.expectOutcomes(v1beta1.OutcomeGood)
		s.await(func() error { return sameSet("canaries", s.namesOf(&corev1.PodList{}, "", canaryLabels), nil) })
		s.await(func() error {
			return sameSet("RuntimeClasses", s.namesOf(&nodev1.RuntimeClassList{}, ""), []string{qemu})
		})
		s.rest()
		all, _ := s.requestsSince(s.opening)
		later, _ := s.requestsSince(held)
		s.expectSet("writes to the two canaries", writesTo(all, "pods", "canary"), "create", "delete", "create", "delete")
		s.expectSet("writes to "+first+" once its canary had started", writesTo(later, "nodes", first), "patch")
		s.expectNeverStalled()
	})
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

func TestACanaryThatIsLeftOverDoesNotStallASuspendedRuntime(t *testing.T) {
	s := onKubernetes(t, cluster.Workers(1)...)
	proxy := s.behindProxy()
	proxy.Inject(func(r *http.Request) controlplane.Fault {
		if r.Method == http.MethodDelete {
			return controlplane.Refuse
		}
		return controlplane.Pass
	})
	s.apply(kata())
	s.awaitSchedulable(qemu, "worker-0")
	s.crashManager()
	s.expect(len(s.namesOf(&corev1.PodList{}, "", canaryLabels)) == 1, "no canary is left over")

	s.edit(suspended(true))
	proxy.Inject(nil)
	s.startManager()
	s.await(func() error { return sameSet("canaries", s.namesOf(&corev1.PodList{}, "", canaryLabels), nil) })
	s.awaitInstalled("worker-0")
}

// This also shows that the stand-in notices a label that no pod has earned.
func TestWithCanariesOffNoPodIsTried(t *testing.T) {
	s := onKubernetes(t, cluster.Workers(1)...)
	s.tolerate(kubelet.LabelUnverified)
	s.install(kata(func(cr *v1beta1.CcRuntime) { cr.Spec.Rollout.Canary.Disabled = true }), "worker-0")
	s.expectSet("nodes for "+qemu, s.schedulable(qemu), "worker-0")
	s.expectSet("nodes that tried a pod", s.begun(kubelet.Sandbox, 1))
	s.await(func() error {
		noticed := slices.ContainsFunc(s.World.Violations(), func(v sim.Violation) bool { return v.Rule == kubelet.LabelUnverified })
		return unless(noticed, "the stand-in has not noticed the label")
	})
}

func TestACanaryThatCannotBeTriedKeepsNoClassOff(t *testing.T) {
	nodes := func() []kubelet.Node {
		return []kubelet.Node{node("full", "worker"), node("no-addresses", "worker"), node("refused", "worker")}
	}
	onBothCarriers(t, nodes, func(s *scene) {
		s.machine("full").SetFull(true)
		s.must(s.machine("no-addresses").SetNetwork(s.Context(), kubelet.NetworkFailing))
		s.forbidCanariesOn("refused")
		s.Fleet.AllowUntriedLabels()

		// A pod network may yet come up, so that canary is given all its time.
		s.apply(kata(func(cr *v1beta1.CcRuntime) { cr.Spec.Rollout.Canary.TimeoutSeconds = 15 }))
		s.awaitInstalled(s.everyNode()...)
		s.expectDisrupted(s.everyNode()...)
		s.expectSet("nodes for "+qemu, s.schedulable(qemu), s.everyNode()...)
		s.expectOutcomes(v1beta1.OutcomeNotProved)
		status := s.runtime().Status
		s.expect(status.Classes[0].Ready == 3 && status.Classes[0].NotProved == 3, "the class is %+v", status.Classes[0])
		s.must(mentions("the warnings", strings.Join(status.Warnings, "\n"), "enough resource: memory", kubelet.NetworkFailure, policyMessage))
		s.expectNeverStalled()
	})
}

// forgeMissingHandler writes the Event that a kubelet would, as any user can in a namespace of their own.
func (s *scene) forgeMissingHandler(node string, at time.Time) {
	s.Helper()
	s.create(&corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "forged-" + node},
		InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: metav1.NamespaceDefault, Name: "app"},
		Source:         corev1.EventSource{Component: "kubelet", Host: node},
		Type:           corev1.EventTypeWarning, Reason: "FailedCreatePodSandBox", Count: 1, LastTimestamp: metav1.NewTime(at),
		Message: fmt.Sprintf("Failed to create pod sandbox: rpc error: code = Unknown desc = no runtime for %q is configured", qemu),
	})
}

func TestAForgedEventCostsACheckAtMostAndAFutureOneNothing(t *testing.T) {
	onBothCarriers(t, workers(2), func(s *scene) {
		s.install(kata(), "worker-0", "worker-1")
		s.rest()
		s.forbidLabelLoss(qemu)
		// worker-0 was installed first, so a check of it would be due no later than that of worker-1.
		ignored, checked := s.machine("worker-0"), s.machine("worker-1")
		journal, canaries, runs := ignored.Journal(), checked.Count(kubelet.Command), checked.Count(s.proofStep())
		s.forgeMissingHandler(ignored.Name, time.Now().Add(time.Hour))
		s.forgeMissingHandler(checked.Name, time.Now())

		s.await(func() error {
			return unless(checked.Count(s.proofStep()) > runs && checked.Count(kubelet.Command) > canaries,
				"%s has not had its installer and its canary again: %v", checked.Name, checked.Journal())
		})
		s.awaitInstalled("worker-0", "worker-1")
		s.expectNoDisruption()
		s.expect(slices.Equal(ignored.Journal(), journal), "after %v, the future Event led to %v", journal, ignored.Journal())
		s.expectNeverStalled()
	})
}

// proofStep is the installer's run whose result calls a class ready.
func (s *scene) proofStep() kubelet.Step {
	if s.MCO != nil {
		return kubelet.Verify
	}
	return kubelet.Apply
}

func TestAReimagedNodeIsNotInstalledUntilItsCanaryHasRunAgain(t *testing.T) {
	onBothCarriers(t, workers(1), func(s *scene) {
		s.install(kata(), "worker-0")
		machine := s.machine("worker-0")
		// With no list of handlers, only the machine ID tells.
		machine.FreezeHandlerList(true)
		s.Fleet.Registry.Withhold(payloadV1)
		s.must(machine.Reimage(s.Context()))
		s.awaitSchedulable(qemu)
		s.awaitCompleted()

		s.Fleet.Registry.Push(payloadV1)
		s.awaitInstalled("worker-0")
		s.expect(machine.Count(kubelet.Command) == 2, "the node saw %v", machine.Journal())
	})
}
