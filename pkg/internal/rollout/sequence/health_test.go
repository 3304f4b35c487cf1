package sequence

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout"
	"github.com/ccruntime/ccruntime/test/standin/memory"
)

// canariesSince lists the node of each canary that the manager has made since so many writes.
func (s *scene) canariesSince(writes int) (nodes []string) {
	for _, write := range s.world.Writes[writes:] {
		if pod, isPod := write.After.(*corev1.Pod); isPod && isCanary(write) {
			nodes = append(nodes, pod.Spec.NodeName)
		}
	}
	return nodes
}

// failSandbox writes the Event of a pod whose sandbox has just failed for the tenth time.
func (s *scene) failSandbox(pod, node, message string) {
	s.Helper()
	s.admin("the sandbox of "+pod+" fails again", func() {
		s.must(s.world.Create(&corev1.Event{
			ObjectMeta:     metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: fmt.Sprint(pod, ".", s.world.Now().Unix())},
			InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: metav1.NamespaceDefault, Name: pod},
			Type:           corev1.EventTypeWarning, Reason: "FailedCreatePodSandBox", Message: message, Count: 10,
			Source: corev1.EventSource{Host: node}, LastTimestamp: metav1.NewTime(s.world.Now()),
		}))
	})
}

const shimError = "Failed to create pod sandbox: rpc error: code = Unknown desc = failed to create shim task: timed out connecting to vsock"

func TestAShimThatBreaksAfterTheInstallCostsItsNodeTheLabelUntilItWorksAgain(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.installed(t)
		s.wait(24 * time.Hour)
		s.world.Host("worker-1").Model.BreakShim(payloadV1, "")
		s.runPod("app", qemu, "worker-1")
		s.linger(2 * time.Minute)
		s.expectStatus(stalled, v1beta1.ReasonCanaryFailed, "worker-1")
		s.expectOffered(qemu, "worker-0")
		s.expectOutcomes(v1beta1.OutcomeGood)

		s.world.Host("worker-1").Model.Heal()
		s.converge()
		s.expectNoDisruption()
	})
}

func TestOnePodsOwnFailuresCostNoLabelAndFewCanaries(t *testing.T) {
	t.Parallel()
	s := daemonSet.with("two classes", classes(qemu, clh)).installed(t)
	s.runPod("app", qemu, "worker-1")
	for range 3 * 60 {
		s.failSandbox("app", "worker-1", shimError)
		s.settle()
		s.wait(time.Minute)
	}
	canaries := s.canariesSince(0)
	s.must(unless(len(canaries) > 0 && len(canaries) <= 12, "three hours of failures cost %d canaries", len(canaries)))
	s.expectSet("nodes with canaries", slices.Compact(canaries), "worker-1")
	for _, write := range s.world.Writes {
		s.must(unless(!isCanary(write) || !strings.Contains(write.Object().GetName(), clh), "a class that no pod asked for was tried"))
	}
	s.expectNeverUnlabelled(qemu, bothWorkers...)
	s.expectNeverStalled()
	s.expectNoDisruption()
}

func TestFailuresThatSayNothingOfOurClassesCostNoCanary(t *testing.T) {
	t.Parallel()
	s := daemonSet.installed(t)
	s.wait(time.Hour)
	s.add(&corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "plain"},
		Spec:       corev1.PodSpec{NodeName: "worker-0", Containers: []corev1.Container{{Name: "app", Image: "registry.example/app:1"}}},
	})
	s.runPod("app", qemu, "worker-1")
	s.failSandbox("plain", "worker-0", shimError)
	s.failSandbox("app", "worker-1", `failed to setup network for sandbox "1": no IP addresses available`)
	s.linger(time.Minute)
	s.expectSet("nodes with canaries", s.canariesSince(0))

	// A Job's pod may be gone before anyone can ask for its class.
	s.failSandbox("gone", "worker-0", shimError)
	s.settle()
	s.expectSet("nodes with canaries", s.canariesSince(0), "worker-0")
}

func TestTheResourceIsFetchedAgainEachHourOnOneNodeHoweverManyThereAre(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		writesInAnHour := map[int]int{}
		for _, size := range []int{2, 5} {
			s := m.with("a broker", withBroker...).on(size).installed(t)
			for range 3 * 6 {
				s.wait(10 * time.Minute)
				s.settle()
				s.expectAttested(metav1.ConditionTrue)
			}
			s.wait(10 * time.Minute)
			s.settle()
			canaries := s.canariesSince(0)
			s.must(unless(len(canaries) == 3 && canaries[0] != canaries[1], "three hours had canaries on %v", canaries))
			s.expectNeverStalled()
			writesInAnHour[size] = len(s.world.Writes) / 3
		}
		if writesInAnHour[2] != writesInAnHour[5] {
			t.Errorf("the writes of an hour at rest, by the number of nodes, are %v", writesInAnHour)
		}
	})
}

func TestABrokerThatStopsAnsweringShowsWithinTheHourAndCostsNoLabel(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.with("a broker", withBroker...).on(3).installed(t)
		s.world.RefusingBrokers = []string{s.world.BrokerOf("worker-0")}
		plan, _ := s.manager.preview(s, s.runtime("kata"), rollout.Next)
		s.must(unless(plan.Recheck > 0 && plan.Recheck <= time.Hour, "the manager looks again after %s", plan.Recheck))
		for range 4 {
			s.wait(time.Hour)
			s.settle()
			s.expectAttested(metav1.ConditionFalse)
		}
		s.must(unless(len(slices.Compact(s.canariesSince(0))) == 1, "the refused fetch spread to %v", s.canariesSince(0)))
		s.expectNeverUnlabelled(cocoDev, threeWorkers...)

		s.world.RefusingBrokers = nil
		s.wait(time.Hour)
		s.settle()
		s.expectAttested(metav1.ConditionTrue)
	})
}

func TestASuspendedCcRuntimeFetchesNothingAgain(t *testing.T) {
	t.Parallel()
	s := daemonSet.with("a broker", withBroker...).on(2).installed(t)
	s.edit("kata", "suspend", suspended(true))
	s.wait(2 * time.Hour)
	s.settle()
	s.expectNeverStalled()
}

// logPods lists the nodes that have a pod which prints Kata's log.
func (s *scene) logPods() (nodes []string) {
	for _, pod := range memory.All[*corev1.Pod](s.world) {
		if slices.Contains(pod.Spec.Containers[0].Command, "logs") {
			nodes = append(nodes, pod.Spec.NodeName)
		}
	}
	return nodes
}

func TestKatasLogIsKeptForAsLongAsAnUpdateHasFailed(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.installed(t)
		for _, way := range []change{triable, untriable} {
			s.edit("kata", "a bad update", payload(payloadBroken), way)
			s.playOut()
			s.expectSet("nodes with a log pod", s.logPods(), s.runtime("kata").Status.History[slices.IndexFunc(s.runtime("kata").Status.History, hasFailed)].Failure.Node)
			s.edit("kata", "undo it", payload(payloadV1), triable)
			s.converge()
			s.expectSet("nodes with a log pod", s.logPods())
		}
	})
}

func hasFailed(r v1beta1.RevisionStatus) bool { return r.Failure != nil }

func TestAFaultThatManyNodesShareCostsOnlyAFewLogPods(t *testing.T) {
	t.Parallel()
	s := daemonSet.onOne().installed(t)
	s.admin("launch broken nodes", func() {
		for i := range 8 {
			s.world.Launch(fmt.Sprint("broken-", i), teamA())
			s.world.Host(fmt.Sprint("broken-", i)).Model.BreakShim(payloadV1, "")
		}
	})
	s.linger(time.Minute)
	s.must(unless(len(s.logPods()) == 5, "there are log pods on %v", s.logPods()))
	s.deleteAll()
}
