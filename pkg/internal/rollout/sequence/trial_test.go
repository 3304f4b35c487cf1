package sequence

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/standin/memory"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

// These tests are about updates that nodes try beside what they serve.

const qemuNext = qemu + nodehost.NextSuffix

// everyWay has the methods that use our installer, with and without reboots.
var everyWay = []method{daemonSet, ownPool, workerRole, ownPool.byRestart(), workerRole.byRestart()}

func manualApproval(cr *v1beta1.CcRuntime) { cr.Spec.Rollout.Approval = v1beta1.ApprovalManual }

// reboots is true if the MCO reboots a node for any change.
func (m method) reboots() bool {
	return m.disruption == memory.Reboot && !strings.Contains(m.name, "by restart")
}

func (s *scene) expectStaged(image string, nodes ...string) {
	s.Helper()
	pinned, err := s.world.Registry.Resolve(image)
	s.must(err)
	for _, node := range nodes {
		got := s.world.Host(node).Model.ImageRunBy(qemuNext)
		s.must(unless(got == pinned, "the next handler of %s runs %s, not %s", node, got, image))
	}
}

// expectNothingSwitched wants four workers to be as they were installed, and no MachineConfig to have been written.
func (s *scene) expectNothingSwitched() {
	s.Helper()
	s.expectUnchanged(fourWorkers...)
	s.expectPayload(payloadV1, fourWorkers...)
	for _, write := range s.world.Writes {
		s.must(unless(memory.KindOf(write.Object()) != "MachineConfig", "MachineConfig %s was written", write.Object().GetName()))
	}
}

func (s *scene) expectRuntimeClass(name string, exists bool) {
	s.Helper()
	s.must(unless((memory.Find[*nodev1.RuntimeClass](s.world, name) != nil) == exists, "RuntimeClass %s exists: %t", name, !exists))
}

func TestAnUpdateThatFailsItsTrialCostsNoNodeAndNoReboot(t *testing.T) {
	forEach(t, native, "failed-trial", func(t *testing.T, m method) *scene {
		s := m.on(4).installed(t)
		s.keepServing(qemu, fourWorkers...)
		s.edit("kata", "a payload whose shim fails", payload(payloadBroken))
		s.playOut()
		s.expectStatus(stalled, v1beta1.ReasonTrialFailed, "worker-0", nodehost.ShimFailure, "No node was switched")
		s.expectNothingSwitched()
		s.expectCompleted(fourWorkers...)
		s.expectOutcomes(failed, good)
		s.expectStaged(payloadV1, fourWorkers...)
		s.expectRuntimeClass(qemuNext, false)
		return s
	})
}

func TestATrialThatFailsOnOneKindOfNodeSwitchesNoOther(t *testing.T) {
	each(t, everyWay, func(t *testing.T, m method) {
		s := m.installedWithTDX(t)
		s.world.Writes = nil
		s.keepServing(qemu, fourWorkers...)
		s.keepServing(tdx, fourWorkers[1:]...)
		s.edit("kata", "a payload that breaks TDX", payload(payloadBreaksTDX), atOnce("4"))
		s.playOut()
		s.expectStatus(stalled, v1beta1.ReasonTrialFailed, tdx)
		s.expectNothingSwitched()
	})
}

func TestATrialThatFailsOnTheLastNodeSwitchesNoOther(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.on(4).installed(t)
		s.world.Host("worker-3").Model.BreakShim(payloadV2, "")
		s.keepServing(qemu, fourWorkers...)
		s.edit("kata", "upgrade", payload(payloadV2))
		s.playOut()
		s.expectStatus(stalled, v1beta1.ReasonTrialFailed, "worker-3")
		s.expectNothingSwitched()

		s.endPromises()
		s.admin("fix worker-3", s.world.Host("worker-3").Model.Heal)
		s.follow("kata")
		s.converge()
	})
}

func TestAKindOfNodeThatRefusesToStageHoldsTheOthers(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.installedWithTDX(t)
		s.world.Writes = nil
		for _, node := range fourWorkers {
			s.world.Host(node).Model.LoseClass(payloadV2, tdx, "the payload has no /opt/kata/share/ovmf/OVMF.inteltdx.fd")
		}
		s.edit("kata", "a payload with no firmware for TDX", payload(payloadV2))
		s.linger(time.Minute)
		s.expectStatus(stalled, v1beta1.ReasonPreflightFailed, "worker-1", "inteltdx")
		s.expectNothingSwitched()
	})
}

func TestANodeWithNoRoomToStageSaysSoAndKeepsServing(t *testing.T) {
	t.Parallel()
	s := daemonSet.on(4).installed(t)
	s.keepServing(qemu, fourWorkers...)
	s.world.Host("worker-0").Model.Refuse(nodehost.Stage, "NoSpace", "600 MiB are needed")
	s.edit("kata", "upgrade", payload(payloadV2))
	s.linger(time.Minute)
	s.expectStatus(stalled, v1beta1.ReasonPreflightFailed, "worker-0", "600 MiB")
	s.expectPayload(payloadV1, "worker-0")
	s.expectPayload(payloadV2, fourWorkers[1:]...)

	s.admin("free some space", s.world.Host("worker-0").Model.Heal)
	s.converge()
}

func TestASwitchThatNeedsNoRestartKeepsEveryLabel(t *testing.T) {
	quiet := slices.DeleteFunc(slices.Clone(everyWay), method.reboots)
	each(t, quiet, func(t *testing.T, m method) {
		s := m.on(4).installed(t)
		pod := s.runPod("app", qemu, "worker-0")
		s.settle()
		s.keepServing(qemu, fourWorkers...)
		s.expectPreview([]change{payload(payloadV2)}, "tried beside the running Kata on 4 nodes", "switch worker-0")
		s.edit("kata", "upgrade", payload(payloadV2))
		s.converge()
		s.expectNoDisruption()
		s.expectRunning(pod)
		s.expectOutcomes(good, good)
		s.expectNeverStalled()
		s.expectRuntimeClass(qemuNext, false)
	})
}

func TestAGoodUpdateIsTriedAndThenSwitched(t *testing.T) {
	forEach(t, native, "trial", func(t *testing.T, m method) *scene {
		s := m.installed(t)
		s.edit("kata", "upgrade", payload(payloadV2))
		s.converge()
		return s
	})
}

func TestACanaryFollowsASwitchThatRebootsOrRestarts(t *testing.T) {
	each(t, everyWay, func(t *testing.T, m method) {
		s := m.on(4).attested().installed(t)
		// On CRI-O, the default initdata is a setting of the handler.
		s.edit("kata", "another broker", attesting("https://new.example.com", canaryResource))
		s.playUntil("worker-3", endOf("canary"))
		s.world.Host("worker-0").Crashes = map[nodehost.Step]string{"": "no vsock"}
		s.playOut()
		s.world.Host("worker-0").Crashes = nil
		s.expectStatus(stalled, v1beta1.ReasonRolledBack, "worker-0", "no vsock")
	})
}

func TestTheBootAfterATrialNeedsNoRegistry(t *testing.T) {
	each(t, machineConfig, func(t *testing.T, m method) {
		s := m.installed(t)
		s.edit("kata", "upgrade", payload(payloadV2))
		s.playUntil(rendering)
		serveAgain := s.withhold(payloadV2)
		s.playOut()
		serveAgain()
		s.expectPayload(payloadV2, bothWorkers...)
		s.expectNeverStalled()
	})
}

func TestGoingBackAndChangingASettingNeedNoPayload(t *testing.T) {
	each(t, everyWay, func(t *testing.T, m method) {
		s := m.installed(t)
		s.edit("kata", "upgrade", payload(payloadV2))
		s.converge()
		serveV1, serveV2 := s.withhold(payloadV1), s.withhold(payloadV2)
		for what, edit := range []change{payload(payloadV1), func(cr *v1beta1.CcRuntime) { cr.Spec.Config.Debug = true }} {
			s.edit("kata", fmt.Sprint("edit ", what), edit)
			s.await(func() error { return unless(isReady(s.runtime("kata")), "kata is not Ready") })
		}
		serveV1()
		serveV2()
		s.converge()
		s.expectOutcomes(good, good, good)
		s.expectNeverStalled()
	})
}

func TestARollbackAfterASwitchNeedsNoPayload(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.on(4).installed(t)
		serveAgain := s.withhold(payloadV1)
		s.edit("kata", "a payload whose shim fails", payload(payloadBroken), untriable)
		s.playOut()
		serveAgain()
		s.expectRolledBack()
	})
}

// payloadHolders lists the pods that keep a payload image from the kubelet's garbage collection.
func (s *scene) payloadHolders() (names []string) {
	for _, pod := range memory.All[*corev1.Pod](s.world) {
		isPayload := func(c corev1.Container) bool { return strings.HasPrefix(c.Image, strings.TrimSuffix(payloadV1, ":1")) }
		if slices.ContainsFunc(pod.Spec.InitContainers, isPayload) {
			names = append(names, pod.Name)
		}
	}
	return names
}

func TestAnInstalledNodeHoldsNoPayloadImageAndPullsItAgainForARepair(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.installed(t)
		s.expectSet("pods with the payload", s.payloadHolders())
		s.edit("kata", "upgrade", payload(payloadV2))
		s.converge()
		s.expectSet("pods with the payload", s.payloadHolders())

		s.manual = true
		s.tolerate(labelWithoutHandler)
		s.admin("reimage worker-0", func() { s.world.Reimage("worker-0") })
		s.converge()
		s.expectSet("pods with the payload", s.payloadHolders())
	})
}

func TestAnImageThatIsNeverPulledStaysOnTheNode(t *testing.T) {
	t.Parallel()
	s := daemonSet.onOne().start(t, func(cr *v1beta1.CcRuntime) { cr.Spec.Config.ImagePullPolicy = corev1.PullNever })
	s.converge()
	s.must(unless(len(s.payloadHolders()) == 1, "the pods with the payload are %v", s.payloadHolders()))
}

func TestAnUpdateCostsAtMostSixWritesANodeAndThreeForEachCanary(t *testing.T) {
	each(t, everyWay, func(t *testing.T, m method) {
		s := m.on(4).installed(t)
		s.edit("kata", "upgrade", payload(payloadV2))
		s.converge()
		for _, node := range fourWorkers {
			writes, canaries := 0, 0
			for _, write := range s.world.Writes {
				pod, isPod := write.Object().(*corev1.Pod)
				isOnNode := isPod && pod.Spec.NodeName == node
				if isOnNode || write.Object().GetName() == node {
					writes++
				}
				if isOnNode && isCanary(write) && write.Verb() == "create" {
					canaries++
				}
			}
			t.Logf("%s: %d writes with %d canaries", node, writes, canaries)
			s.must(unless(canaries > 0 && writes <= 6+3*canaries, "%s cost %d writes with %d canaries", node, writes, canaries))
		}
	})
}

func TestOnlyAFewNodesStageAtOnceAndOneGoesFirst(t *testing.T) {
	t.Parallel()
	s := daemonSet.on(6).installed(t)
	release := s.hold(endOf(nodehost.Stage))
	s.edit("kata", "upgrade", payload(payloadV2))
	s.settle()
	s.expectBegun(nodehost.Stage, "worker-0")
	release()
	s.playUntil("worker-0", endOf(nodehost.Stage))

	release = s.hold(endOf(nodehost.Stage))
	s.admin("move the tag", func() { s.world.Registry.Push(payloadV2) })
	s.settle()
	s.expectBegun(nodehost.Stage, fourWorkers...)
	release()
	s.playOut()
	first := s.world.Host("worker-0").Model.Image()
	s.expectPayload(first, "worker-3", "worker-5")
}

func TestATrialWaitsForSuspendAndNotForAWindow(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.on(4).installed(t)
		s.edit("kata", "upgrade at night, under suspend", payload(payloadV2), nightly, suspended(true))
		s.settle()
		s.expectBegun(nodehost.Stage)
		s.expectBegun(nodehost.Preflight, fourWorkers...)

		s.edit("kata", "resume", suspended(false))
		s.settle()
		s.expectStaged(payloadV2, fourWorkers...)
		s.expectStatus(reconciling, v1beta1.ReasonWaitingForWindow)
		s.expectNothingSwitched()
		s.waitForWindow()
		s.converge()
	})
}

func TestANodeThatWasOfflineHasItsOwnTrial(t *testing.T) {
	t.Parallel()
	s := daemonSet.on(4).installed(t)
	s.world.Host("worker-3").Model.BreakShim(payloadV2, "")
	s.powerOff("worker-3")
	s.edit("kata", "upgrade", payload(payloadV2))
	s.playOut()
	s.expectPayload(payloadV2, threeWorkers...)

	s.powerOn("worker-3")
	s.settle()
	s.keepServing(qemu, fourWorkers...)
	s.playOut()
	s.expectStatus(stalled, v1beta1.ReasonTrialFailed, "worker-3")
	s.expectPayload(payloadV1, "worker-3")
	s.expectOutcomes(good, good)
}

func TestAnUpdateWaitsInItsTrialUntilTheBrokerAcceptsItsGuests(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		const newBroker = "https://new.example.com"
		s := m.on(4).attested().installed(t)
		s.world.RefusingBrokers = []string{newBroker}
		s.keepServing(cocoDev, fourWorkers...)
		s.edit("kata", "another payload and another broker", payload(payloadV2), attesting(newBroker, canaryResource))
		s.playOut()
		s.expectStatus(stalled, v1beta1.ReasonUpdateHeld, memory.BrokerRefusal, "No node is switched")
		s.expectNothingSwitched()
		s.expectBroker(rightBroker, fourWorkers...)

		// The admin can measure the new guest while the nodes serve the old one.
		pinned, err := s.world.Registry.Resolve(payloadV2)
		s.must(err)
		_, digest, _ := strings.Cut(pinned, "@")
		reported := s.runtime("kata").Status.Attestation.Classes[0].ReportedKernelCommandLine
		s.must(unless(reported == memory.CommandLine(digest), "the status has the command line %q", reported))

		s.endPromises()
		s.admin("set the broker up", func() { s.world.RefusingBrokers = nil })
		s.converge()
		s.expectBroker(newBroker, fourWorkers...)
	})
}

func TestATrialWhoseCanariesCannotRunHoldsEvenASharedPool(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.on(4).installed(t)
		s.blockCanaries(quota)
		s.keepServing(qemu, fourWorkers...)
		s.edit("kata", "a payload whose shim fails", payload(payloadBroken))
		s.playOutLater()
		s.expectStatus(stalled, v1beta1.ReasonUpdateHeld, quota.cause, approveField)
		s.unblockCanaries()
		s.playOutLater()
		s.expectStatus(stalled, v1beta1.ReasonTrialFailed)
		s.expectNothingSwitched()
	})
}

func TestOneFullNodeHoldsNoTrialAndNoSwitch(t *testing.T) {
	each(t, everyWay, func(t *testing.T, m method) {
		s := m.on(4).installed(t)
		s.invariants.exposure.canariesBlocked = true
		s.world.Host("worker-0").Full = true
		s.edit("kata", "upgrade", payload(payloadV2))
		s.playOut()
		s.converge()
		s.expectOutcomeOf(payloadV2, good)
	})
}

func TestHaltKeepsAFailedRevisionStagedForDebugging(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.on(4).installed(t)
		s.edit("kata", "a payload whose shim fails", payload(payloadBroken), halting)
		s.playOut()
		s.playOutLater()
		s.expectStatus(stalled, v1beta1.ReasonTrialFailed)
		s.expectStaged(payloadBroken, "worker-0")
		s.expectRuntimeClass(qemuNext, true)
		s.expectNothingSwitched()

		s.edit("kata", "give up", payload(payloadV1))
		s.converge()
		s.expectNothingSwitched()
	})
}

func TestAFailedTrialOverAHalfRolledUpdateMovesNoNode(t *testing.T) {
	each(t, paced, func(t *testing.T, m method) {
		s := m.on(4).installed(t)
		s.edit("kata", "upgrade", m.upgrade...)
		s.playUntil("worker-1", m.begins)
		s.edit("kata", "suspend", suspended(true))
		s.settle()
		s.forgetChanges()

		s.edit("kata", "resume, with a payload whose shim fails", payload(payloadBroken), suspended(false))
		s.playOut()
		s.expectStatus(stalled, v1beta1.ReasonTrialFailed)
		s.expectUnchanged(fourWorkers...)
		s.expectServing(qemu, fourWorkers...)
		s.expectServing(clh, bothWorkers...)
	})
}

func TestAFailedTrialIsRememberedWithoutTheRecord(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.on(4).installed(t)
		s.keepServing(qemu, fourWorkers...)
		s.edit("kata", "a payload whose shim fails", payload(payloadBroken))
		s.playOut()
		for _, lose := range []func(){func() { s.delete(s.record()) }, s.loseMemory} {
			lose()
			s.playOut()
			s.expectStatus(stalled, v1beta1.ReasonTrialFailed)
			s.expectUnchanged(fourWorkers...)
		}
	})
}

func TestDeletionDuringATrialLeavesNothing(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.installed(t)
		s.edit("kata", "upgrade", payload(payloadV2), manualApproval)
		s.settle()
		pod := s.runPod("mine", qemuNext, "worker-0")
		s.settle()
		s.delete(s.runtime("kata"))
		s.expectStalled("kata", v1beta1.ReasonPodsInUse)
		s.delete(pod)
		s.deleteAll()
	})
}
