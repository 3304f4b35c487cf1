package integration

import (
	"fmt"
	"testing"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

func TestAnUpdateIsTriedBesideTheOldOneAndApprovedWithTheCLI(t *testing.T) {
	onBothCarriers(t, workers(2), func(s *scene) {
		s.install(kata(classes(qemu)), s.everyNode()...)
		s.takeDisruptions()
		s.edit(payload(payloadV2), func(cr *v1beta1.CcRuntime) { cr.Spec.Rollout.Approval = v1beta1.ApprovalManual })
		s.awaitStalled(v1beta1.ReasonAwaitingApproval, "tried on 2 nodes")
		s.awaitSchedulable(qemu+nodehost.NextSuffix, s.everyNode()...)
		s.expectNoDisruption()
		s.runPod("mine", qemu+nodehost.NextSuffix, "worker-0")()

		revision := s.runtime().Status.Trial.Revision
		_, err := s.Ccruntime(s.Context(), "", "approve", runtimeName, "0123456789abcdef")
		s.must(mentions("the error of ccruntime approve", fmt.Sprint(err), "has no revision", revision))
		_, err = s.Ccruntime(s.Context(), "", "approve", runtimeName, revision)
		s.must(err)
		s.awaitInstalled(s.everyNode()...)
		s.expectSet("nodes that the update reached", s.reachedBy(revision), s.everyNode()...)
	})
}
