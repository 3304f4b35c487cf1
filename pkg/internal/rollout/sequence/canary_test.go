package sequence

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/standin/kubelet"
	"github.com/ccruntime/ccruntime/test/standin/memory"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

const (
	ready, reconciling, stalled = v1beta1.ConditionReady, v1beta1.ConditionReconciling, v1beta1.ConditionStalled
	good, failed, notProved     = v1beta1.OutcomeGood, v1beta1.OutcomeFailed, v1beta1.OutcomeNotProved
)

var (
	// native are the methods that use our installer, and paced those of them whose pace we set.
	native = []method{daemonSet, ownPool, workerRole}
	paced  = []method{daemonSet, ownPool}
)

// each runs a script for some methods, and keeps no log.
func each(t *testing.T, methods []method, script func(*testing.T, method)) {
	t.Parallel()
	for _, m := range methods {
		t.Run(m.name, func(t *testing.T) {
			t.Parallel()
			script(t, m)
		})
	}
}

// onThree has the method install on three workers.
func (m method) onThree() method {
	m.teams = []string{"a", "a", "a"}
	return m
}

func isCanary(write memory.Write) bool {
	_, isPod := write.Object().(*corev1.Pod)
	return isPod && write.Object().GetLabels()[v1beta1.LabelTask] == "canary"
}

func (s *scene) canariesMade() (count int) {
	for _, write := range s.world.Writes {
		if isCanary(write) && write.Verb() == "create" {
			count++
		}
	}
	return count
}

func TestTheLabelAndTheNextNodeWaitForTheCanary(t *testing.T) {
	each(t, paced, func(t *testing.T, m method) {
		s := m.start(t)
		release := s.hold(startOfCanary)
		s.settle()
		s.expectStatus(reconciling, v1beta1.ReasonCanary, "worker-0")
		s.expectSchedulable(qemu)
		s.expectOutcomes(v1beta1.OutcomeUntested)
		// A first install by DaemonSet starts with a whole wave, so it names no single node.
		if named := s.runtime("kata").Status.CanaryNode; s.world.HasMCO() && named != "worker-0" {
			t.Errorf("the canary node is %q", named)
		}
		release()
		s.playUntil("worker-0 starts", "canary")
		s.must(unless(slices.Equal(s.touched(), []string{"worker-0"}), "%v were touched", s.touched()))
		for _, write := range s.world.Writes {
			if isCanary(write) {
				break
			}
			s.must(unless(write.Object().GetLabels()[v1beta1.LabelPrefixClass+qemu] == "", "the label came before the canary"))
		}
		s.converge()
		s.expectOutcomes(good)
		s.must(unless(s.canariesMade() == 2 && len(namesOf[*nodev1.RuntimeClass](s, "canary"))+len(namesOf[*corev1.Pod](s, "canary")) == 0,
			"%d canaries were made, and these are left: %v", s.canariesMade(), namesOf[*corev1.Pod](s, "canary")))
		s.expectDisrupted(m.disruption, bothWorkers...)
		s.expectNeverStalled()
	})
}

func TestACanaryCostsThreeWrites(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		writes := func(disabled bool) (count int) {
			s := m.start(t, func(cr *v1beta1.CcRuntime) { cr.Spec.Rollout.Canary.Disabled = disabled })
			s.invariants.exposure.canariesBlocked = disabled
			s.converge()
			for _, write := range s.world.Writes {
				if kind := memory.KindOf(write.Object()); kind == "Node" || kind == "Pod" {
					count++
				}
			}
			return count
		}
		if cost := writes(false) - writes(true); cost != 2*3 {
			t.Errorf("two canaries cost %d writes", cost)
		}
	})
}

func TestAFailedCanaryShowsTheKubeletsErrorAndTheOtherClassIsOffered(t *testing.T) {
	each(t, paced, func(t *testing.T, m method) {
		s := m.cluster(t, m.teams...)
		s.world.Host("worker-0").Model.BreakShim(payloadV1, clh)
		s.create("kata", append(slices.Clone(m.spec), classes(qemu, clh))...)
		s.linger(time.Minute)
		s.expectStatus(stalled, v1beta1.ReasonCanaryFailed, "worker-0", clh, nodehost.ShimFailure, "retry")
		s.expectOffered(qemu, "worker-0")
		s.expectOffered(clh)
		s.expectOutcomes(failed)
		s.expectCounts(m.disruption, 1)

		s.admin("fix worker-0", s.world.Host("worker-0").Model.Heal)
		s.converge()
		s.expectOutcomes(good)
		s.expectCounts(m.disruption, 1, 1)
	})
}

func TestAnApprovedUpdateWithNoCanaryKeepsNoClassOffAndIsProvedLater(t *testing.T) {
	t.Parallel()
	for cause, block := range map[string]func(*scene, bool){
		"OutOfmemory": func(s *scene, on bool) { s.world.Host("worker-0").Full, s.world.Host("worker-1").Full = on, on },
		"no CNI configuration": func(s *scene, on bool) {
			s.world.Host("worker-0").NoPodNetwork, s.world.Host("worker-1").NoPodNetwork = on, on
		},
		"exceeded quota": func(s *scene, on bool) {
			s.world.Policy = func(write memory.Write) error {
				if on && isCanary(write) && write.Verb() == "create" {
					return errors.New("exceeded quota")
				}
				return nil
			}
		},
	} {
		t.Run(cause, func(t *testing.T) {
			each(t, paced, func(t *testing.T, m method) {
				s := m.installed(t)
				s.invariants.exposure.canariesBlocked = true
				block(s, true)
				s.edit("kata", "upgrade", m.upgrade...)
				s.approveOnceHeld()
				s.converge()
				s.expectStatus(ready, v1beta1.ReasonInstalled, "not proved")
				s.expectOutcomes(notProved, good)
				status := s.runtime("kata").Status
				s.must(unless(status.Classes[0].NotProved == 2 && strings.Contains(strings.Join(status.Warnings, "\n"), cause), "the status is %+v", status))

				block(s, false)
				s.await(func() error { return unless(s.runtime("kata").Status.Classes[0].NotProved == 0, "not proved") })
				s.expectOutcomes(good, good)
				s.expectCounts(m.disruption, 1, 1)
			})
		})
	}
}

func TestARollbackReturnsToARevisionThatNoCanaryCouldTry(t *testing.T) {
	t.Parallel()
	s := daemonSet.installed(t)
	s.invariants.exposure.canariesBlocked = true
	for _, node := range []string{"worker-0", "worker-1"} {
		s.world.Host(node).Full = true
		s.world.Host(node).Model.RejectPayload(payloadBroken, "BadPayload", "the tarball is damaged")
	}
	s.edit("kata", "upgrade", payload(payloadV2))
	s.approveOnceHeld()
	s.converge()
	s.edit("kata", "a bad payload", payload(payloadBroken), untriable)
	s.expectStalled("kata", v1beta1.ReasonRolledBack)
	s.expectOutcomes(notProved, failed, good)
}

func TestAnImageThatTheNodeCannotPullStillProvesTheSandbox(t *testing.T) {
	t.Parallel()
	s := daemonSet.start(t, func(cr *v1beta1.CcRuntime) { cr.Spec.Rollout.Canary.Image = payloadTypo })
	s.invariants.exposure.canariesBlocked = true
	s.converge()
	s.expectOutcomes(good)
}

func TestACommandThatFailsFailsTheCanaryAndChangingItIsARetry(t *testing.T) {
	t.Parallel()
	command := func(words ...string) change {
		return func(cr *v1beta1.CcRuntime) { cr.Spec.Rollout.Canary.Command = words }
	}
	s := daemonSet.installed(t)
	s.world.Host("worker-0").Crashes = map[nodehost.Step]string{"": "no GPU found"}
	s.edit("kata", "upgrade", payload(payloadV2), command("/check"))
	s.settle()
	s.expectStatus(stalled, v1beta1.ReasonTrialFailed, "exited with code 2", "no GPU found")
	s.world.Host("worker-0").Crashes = nil
	s.edit("kata", "another command", command("/check", "--lenient"))
	s.converge()
}

func TestCostlyClassesGetACanaryOnlyIfAsked(t *testing.T) {
	t.Parallel()
	s := daemonSet.start(t, classes("kata-qemu-nvidia-gpu", "kata-remote"))
	s.invariants.exposure.canariesBlocked = true
	for _, node := range []string{"worker-0", "worker-1"} {
		s.runAdaptor(node, true)
		s.admin("the GPU operator labels "+node, func() {
			memory.Edit(s.world, node, func(node *corev1.Node) { node.Labels["nvidia.com/cc.ready.state"] = "false" })
		})
	}
	s.converge()
	s.must(unless(s.canariesMade() == 0, "%d canaries were made", s.canariesMade()))
	s.world.Writes = nil
	s.edit("kata", "ask for one", func(cr *v1beta1.CcRuntime) {
		cr.Spec.Rollout.Canary.ExtraClasses = []v1beta1.CanaryClass{{Name: "kata-remote"}}
	})
	s.converge()
	s.expectNeverUnlabelled("kata-remote", "worker-0", "worker-1")
	s.must(unless(s.canariesMade() == 2, "%d canaries were made", s.canariesMade()))
}

func TestACanaryThatIsLeftOverDoesNotStallASuspendedRuntime(t *testing.T) {
	t.Parallel()
	s := daemonSet.onOne().start(t)
	s.world.Policy = func(write memory.Write) error { return unless(write.Verb() != "delete", "no deletions") }
	s.settle()
	s.expectSchedulable(qemu, "worker-0")
	s.must(unless(len(namesOf[*corev1.Pod](s, "canary")) == 1, "no canary is left over"))

	s.admin("suspend kata while the manager is down, and allow deletions", func() {
		memory.Edit[*v1beta1.CcRuntime](s.world, "kata", suspended(true))
		s.world.Policy, s.manager = nil, newManager(s.world, installerV1)
	})
	s.converge()
	s.expectSet("canaries", namesOf[*corev1.Pod](s, "canary"))
}

// This also shows that the invariants notice a label that no pod has earned.
func TestWithCanariesOffNoPodIsTried(t *testing.T) {
	t.Parallel()
	s := daemonSet.onOne().start(t, func(cr *v1beta1.CcRuntime) { cr.Spec.Rollout.Canary.Disabled = true })
	s.tolerate(kubelet.LabelUnverified)
	s.converge()
	s.must(unless(s.canariesMade() == 0, "%d canaries were made", s.canariesMade()))
	s.must(unless(slices.Contains(s.invariants.excused, kubelet.LabelUnverified), "the invariants have not noticed the label"))
}

func TestAFirstInstallWhoseCanariesCannotBeTriedKeepsNoClassOff(t *testing.T) {
	each(t, []method{daemonSet, workerRole}, func(t *testing.T, m method) {
		s := m.cluster(t, "", "", "")
		s.invariants.exposure.canariesBlocked = true
		s.world.Host("worker-0").Full = true
		s.world.Host("worker-1").NoPodNetwork = true
		networkFailure := "no CNI configuration"
		if !s.world.HasMCO() {
			s.switchRuntime("worker-1", "containerd://2.2.1")
			networkFailure = "no IP addresses"
		}
		s.world.Policy = func(write memory.Write) error {
			isRefused := isCanary(write) && write.Object().(*corev1.Pod).Spec.NodeName == "worker-2"
			return unless(!isRefused, "denied by a policy")
		}
		s.create("kata")
		s.converge()
		s.expectDisrupted(m.disruption, threeWorkers...)
		s.expectOutcomes(notProved)
		class := s.runtime("kata").Status.Classes[0]
		s.must(unless(class.Ready == 3 && class.NotProved == 3, "the class is %+v", class))
		s.expectWarning("enough resource: memory", networkFailure, "denied by a policy")
		s.expectNeverStalled()
	})
}
