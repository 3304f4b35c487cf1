package sequence

import (
	"testing"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout"
	"github.com/ccruntime/ccruntime/pkg/internal/tools/view"
)

func TestManualApprovalStopsAfterTheTrialAndLetsPeopleTryTheirPods(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.on(4).installed(t)
		s.keepServing(qemu, fourWorkers...)
		s.expectPreview([]change{payload(payloadV2), manualApproval}, "No node gets it before `ccruntime approve kata ")
		s.edit("kata", "upgrade", payload(payloadV2), manualApproval)
		s.playOutLater()
		s.expectStatus(stalled, v1beta1.ReasonAwaitingApproval, "tried on 4 nodes", qemuNext, approveField)
		s.expectStatusText("is staged on 4 of 4 nodes, and tried on 4")
		s.expectNothingSwitched()

		s.expectSchedulable(qemuNext, fourWorkers...)
		s.expectCovered(qemu, qemuNext)
		pod := s.runPod("mine", qemuNext, "worker-2")
		s.settle()
		s.expectRunning(pod)
		s.expectStaged(payloadV2, "worker-2")

		s.endPromises()
		s.edit("kata", "approve", annotated(v1beta1.AnnotationApprove, s.runtime("kata").Status.Trial.Revision))
		s.converge()

		// An approval is for one revision.
		s.edit("kata", "upgrade again", payload("registry.example/kata:3"))
		s.expectStalled("kata", v1beta1.ReasonAwaitingApproval)
		s.approveUpdate()
		s.converge()
	})
}

func TestManualApprovalAlsoStopsAnUpdateThatCannotBeTried(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.on(4).installed(t)
		s.expectPreview(m.upgrade, "it cannot be tried beside the running Kata, because it adds the class "+clh)
		s.edit("kata", "a mistyped payload, with a new class", payload(payloadTypo), classes(qemu, clh), manualApproval)
		s.expectStalled("kata", v1beta1.ReasonImagePullFailed)

		s.edit("kata", "correct it", payload(payloadV2))
		s.settle()
		s.expectStatus(stalled, v1beta1.ReasonAwaitingApproval, "cannot be tried", "adds the class "+clh)
		s.expectNothingSwitched()
		s.expectRuntimeClass(clh, false)

		s.edit("kata", "approve", approving(s.runtime("kata").Status.Trial.Revision))
		s.converge()
	})
}

func TestAFirstInstallAndAReturnToAGoodRevisionNeedNoApproval(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.start(t, manualApproval)
		s.converge()
		s.edit("kata", "upgrade", payload(payloadV2))
		s.expectStalled("kata", v1beta1.ReasonAwaitingApproval)
		s.approveUpdate()
		s.converge()
		s.edit("kata", "go back", payload(payloadV1))
		s.converge()
	})
}

func TestANewNodeNeverGetsARevisionThatAwaitsApproval(t *testing.T) {
	each(t, []method{daemonSet, workerRole}, func(t *testing.T, m method) {
		s := m.installed(t)
		s.edit("kata", "upgrade", payload(payloadV2), manualApproval)
		s.settle()
		s.join("new", "a")
		s.playOut()
		s.expectPayload(payloadV1, "new")
		s.expectServing(qemu, "new")
		s.expectStaged(payloadV2, "new")

		s.approveUpdate()
		s.converge()
	})
}

func TestWaitingAfterARequestByAnnotationIgnoresTheStatusFromBeforeIt(t *testing.T) {
	t.Parallel()
	s := daemonSet.installed(t)
	outcome := func() (bool, error) {
		cr := s.runtime("kata")
		plan, _ := s.manager.preview(s, cr, rollout.Next)
		return view.Statuses{CcRuntimes: []view.Status{view.NewStatus(cr, plan)}}.Outcome()
	}
	s.edit("kata", "upgrade once approved", payload(payloadV2), func(cr *v1beta1.CcRuntime) { cr.Spec.Rollout.Approval = v1beta1.ApprovalManual })
	s.expectStalled("kata", v1beta1.ReasonAwaitingApproval)
	over, err := outcome()
	s.must(unless(over && err != nil, "the wait goes on before the approval"))

	s.manual = true
	s.edit("kata", "approve", annotated(v1beta1.AnnotationApprove, s.runtime("kata").Status.Trial.Revision))
	over, err = outcome()
	s.must(unless(!over, "the wait ends before the manager has seen the approval: %v", err))
	s.converge()
	over, err = outcome()
	s.must(unless(over && err == nil, "the wait does not end well: %v", err))
}
