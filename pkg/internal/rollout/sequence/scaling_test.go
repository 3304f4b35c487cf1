package sequence

import (
	"fmt"
	"slices"
	"testing"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/standin/kubelet"
	"github.com/ccruntime/ccruntime/test/standin/mco"
	"github.com/ccruntime/ccruntime/test/standin/memory"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

const classLabel = v1beta1.LabelPrefixClass + qemu

var startupTaint = kubelet.StartupTaint

func expectingNodes(cr *v1beta1.CcRuntime) { cr.Spec.ExpectNodes = true }

func liftingTaint(cr *v1beta1.CcRuntime) { cr.Spec.StartupTaints = []string{startupTaint.Key} }

// teamA is the template of a group with nothing but the selector's label.
func teamA() memory.Template { return memory.Template{Labels: workerLabels("a")} }

// promising is the template of a group that promises the class, behind a startup taint.
func promising() memory.Template {
	template := teamA()
	template.Labels[classLabel], template.Taints = "true", []corev1.Taint{startupTaint}
	return template
}

func (s *scene) launch(template memory.Template, nodes ...string) {
	s.Helper()
	s.admin(fmt.Sprint("launch ", nodes), func() {
		for _, node := range nodes {
			s.world.Launch(node, template)
			s.world.Host(node).Model.BreakShim(payloadBroken, "")
		}
	})
}

func TestAPodCanAskForAClassBeforeAnyNodeExists(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.cluster(t)
		s.create("kata", slices.Concat(m.spec, []change{withAlias(qemu)})...)
		s.expectStalled("kata", v1beta1.ReasonNoMatchingNodes)
		s.runPod("first", qemu, "")
		s.runPod("second", alias, "")
	})
}

func TestExpectedNodesFindEverythingReadyAndBootWithNoReboot(t *testing.T) {
	each(t, []method{ownPool, workerRole}, func(t *testing.T, m method) {
		s := m.cluster(t)
		s.create("kata", slices.Concat(m.spec, []change{expectingNodes, nightly})...)
		s.settle()
		s.expectStatus(v1beta1.ConditionReady, v1beta1.ReasonScaledToZero)
		template := teamA()
		if !m.sharesPool() {
			s.must(unless(s.pool(ourPool) != nil, "there is no pool whose Secret a MachineSet could name"))
			template.UserDataPool = ourPool
		}
		s.launch(template, threeWorkers...)
		s.expectNoDisruption()
		s.expectServing(qemu, threeWorkers...)
		s.expectNeverStalled()
	})
}

func TestWithNoNodesReadyMeansThatAPodCanAskForAClass(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.cluster(t)
		s.manual = true
		s.create("kata", slices.Concat(m.spec, []change{expectingNodes})...)
		for range mostPasses {
			if s.pass("kata", nil); isReady(s.runtime("kata")) {
				break
			}
		}
		s.expectStatus(v1beta1.ConditionReady, v1beta1.ReasonScaledToZero)
		s.runPod("first", qemu, "")
	})
}

func TestAMistypedSelectorIsPointedOutEvenIfNodesAreExpected(t *testing.T) {
	each(t, paced, func(t *testing.T, m method) {
		s := m.cluster(t, "true")
		s.create("kata", forTeam("ture"), expectingNodes)
		s.settle()
		s.expectWarning("matches no node", `The nearest label is team: "true"`)
	})
}

func TestAGroupThatScalesToZeroIsNotStalledUntilItsSelectorIsMistyped(t *testing.T) {
	each(t, paced, func(t *testing.T, m method) {
		s := m.onOneOfTwo().installed(t)
		s.scrap("worker-0")
		s.settle()
		s.expectStatus(v1beta1.ConditionReady, v1beta1.ReasonScaledToZero)
		s.expectNeverStalled()
		s.edit("kata", "mistype the selector", forTeam("aa"))
		s.expectStalled("kata", v1beta1.ReasonNoMatchingNodes)
	})
}

func TestAnEditAtZeroNodesIsTriedBesideTheLastGoodRevision(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.onOne().installed(t)
		s.scrap("worker-0")
		s.edit("kata", "a bad update", payload(payloadBroken))
		s.settle()
		s.expectStatus(v1beta1.ConditionReady, v1beta1.ReasonScaledToZero)
		s.expectWarning("first node")
		s.launch(teamA(), bothWorkers...)
		s.playOut()
		s.expectStatus(stalled, v1beta1.ReasonTrialFailed)
		s.expectServing(qemu, bothWorkers...)
		s.expectPayload(payloadV1, bothWorkers...)

		s.edit("kata", "a good update", payload(payloadV2))
		s.converge()
	})
}

func TestAClassThatIsAddedAtZeroNodesCanBeAskedForAndIsServed(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.with("a startup taint", liftingTaint).onOne().installed(t)
		s.scrap("worker-0")
		s.edit("kata", "another class", classes(qemu, clh), nightly)
		s.settle()
		s.runPod("waiting", clh, "")
		template := promising()
		template.Labels[v1beta1.LabelPrefixClass+clh] = "true"
		s.launch(template, "worker-1")
		s.settle()
		s.expectServing(clh, "worker-1")
	})
}

func TestNewNodesWaitForNoWindowAndNotForEachOther(t *testing.T) {
	each(t, paced, func(t *testing.T, m method) {
		s := m.onOne().installed(t)
		s.edit("kata", "a window", nightly)
		arrivals := fourWorkers[1:]
		release := s.hold(endOfReboot)
		releaseInstaller := s.hold(endOf(nodehost.Apply))
		s.launch(teamA(), arrivals...)
		s.settle()
		if s.world.HasMCO() {
			s.expectSet("nodes that reboot together", s.touched(), arrivals...)
		} else {
			s.expectBegun(nodehost.Apply, arrivals...)
		}
		release()
		releaseInstaller()
		s.settle()
		s.expectServing(qemu, fourWorkers...)
		s.expectDisrupted(m.disruption, arrivals...)
	})
}

func TestAnOldNodeThatIsSelectedStillWaitsUnlessItHasAStartupTaint(t *testing.T) {
	each(t, paced, func(t *testing.T, m method) {
		s := m.onOneOfTwo().installed(t)
		s.edit("kata", "a window", nightly, liftingTaint)
		s.join("worker-2", "b")
		s.wait(time.Hour)
		s.assign("worker-1", "a")
		s.assign("worker-2", "a")
		s.expectNoDisruption()
		s.assign("worker-2", "b")
		s.admin("taint worker-1", func() { s.setTaints("worker-1", startupTaint) })
		s.settle()
		s.expectServing(qemu, bothWorkers...)
		s.expectDisrupted(m.disruption, "worker-1")
	})
}

func TestANewNodeIsNotHeldBackByAnotherNodesFailure(t *testing.T) {
	each(t, paced, func(t *testing.T, m method) {
		s := m.onOne().installed(t)
		s.join("worker-1", "a")
		s.world.Host("worker-1").Model.BreakShim(payloadV1, "")
		s.linger(time.Minute)
		s.expectFailed("worker-1", v1beta1.ReasonCanaryFailed)
		s.join("worker-2", "a")
		s.settle()
		s.expectServing(qemu, "worker-2")
	})
}

func TestANewNodeGetsTheLastGoodRevisionWhileAnUpdateWaitsOrHasFailed(t *testing.T) {
	updates := map[string][]change{
		"waits for a window":        {payload(payloadV2), nightly},
		"cannot be tried and waits": {payload(payloadV2), untriable, nightly},
		"waits for approval":        {payload(payloadV2), func(cr *v1beta1.CcRuntime) { cr.Spec.Rollout.Approval = v1beta1.ApprovalManual }},
		"has failed its trial":      {payload(payloadBroken)},
		"cannot be pulled":          {payload(payloadTypo), untriable},
		"was rolled back":           {payload(payloadBroken), untriable},
	}
	each(t, native, func(t *testing.T, m method) {
		for name, update := range updates {
			t.Run(name, func(t *testing.T) {
				s := m.with("a startup taint", liftingTaint).onOne().installed(t)
				s.edit("kata", "an update that "+name, update...)
				s.playOut()
				s.launch(promising(), "worker-1")
				s.playOut()
				s.expectServing(qemu, bothWorkers...)
				s.expectPayload(payloadV1, bothWorkers...)
			})
		}
	})
}

func TestANewNodeGetsTheLastGoodRevisionWhileAFailedUpdateIsHalted(t *testing.T) {
	t.Parallel()
	s := daemonSet.installed(t)
	s.edit("kata", "a bad update", payload(payloadBroken), untriable, halting)
	s.playOut()
	s.join("worker-3", "a")
	s.settle()
	s.expectServing(qemu, "worker-3")
	s.expectPayload(payloadV1, "worker-3")
}

func TestANewNodeOnWhichTheLastGoodRevisionFailsGetsTheFix(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.with("a startup taint", liftingTaint).onOne().installed(t)
		s.scrap("worker-0")
		s.launch(promising(), "worker-1")
		s.world.Host("worker-1").Model.BreakShim(payloadV1, "")
		s.linger(time.Minute)
		s.expectFailed("worker-1", v1beta1.ReasonCanaryFailed)
		s.edit("kata", "a payload for the new hardware", payload(payloadV2))
		s.converge()
	})
}

func TestANodeThatBootsWithAnEarlierConfigServesWhileItsPoolWaits(t *testing.T) {
	t.Parallel()
	s := workerRole.installed(t)
	s.admin("pause the worker pool", func() {
		memory.Edit(s.world, mco.Worker, func(pool *mcfgv1.MachineConfigPool) { pool.Spec.Paused = true })
	})
	s.edit("kata", "upgrade", payload(payloadV2))
	s.settle()
	s.join("worker-2", "")
	s.expectNoDisruption()
	s.expectServing(qemu, threeWorkers...)
	s.expectPayload(payloadV1, "worker-2")
}

func TestANewNodeLetsNoOldNodeOfOurPoolRebootOutsideTheWindow(t *testing.T) {
	t.Parallel()
	s := ownPool.onThree().installed(t)
	s.edit("kata", "upgrade", payload(payloadV2))
	s.playUntil("worker-0", "goes down")
	s.edit("kata", "a window", nightly)
	s.join("worker-3", "a")
	s.settle()
	s.expectDisrupted(memory.Reboot, "worker-0")
}

func TestANewNodeThatIsReclaimedInMidInstallStopsNothing(t *testing.T) {
	each(t, paced, func(t *testing.T, m method) {
		s := m.onOne().installed(t)
		s.join("worker-1", "a")
		s.playUntil("worker-1", m.begins)
		s.powerOff("worker-1")
		s.wait(10 * time.Minute)
		s.scrap("worker-1")
		s.converge()
	})
}
