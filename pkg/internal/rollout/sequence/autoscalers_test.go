package sequence

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout"
	"github.com/ccruntime/ccruntime/test/standin/memory"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

func (s *scene) expectTaints(node string, want ...corev1.Taint) {
	s.Helper()
	got := s.node(node).Spec.Taints
	s.must(unless(slices.Equal(got, want), "the taints of %s are %v, want %v", node, got, want))
}

// writesTo counts the manager's writes to a node.
func (s *scene) writesTo(node string) (count int) {
	for _, write := range s.world.Writes {
		if memory.KindOf(write.Object()) == "Node" && write.Object().GetName() == node {
			count++
		}
	}
	return count
}

func TestATemplatesClassLabelStaysWhileItsStartupTaintKeepsPodsOff(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.with("a startup taint", liftingTaint).onOne().installed(t)
		s.launch(promising(), "worker-1")
		s.converge()
		s.expectNeverUnlabelled(qemu, "worker-1")
		s.expectServing(qemu, "worker-1")
		if !s.world.HasMCO() {
			s.expectJournal("worker-1", nodehost.Apply, nodehost.Sandbox, nodehost.Apply)
		}
	})
}

func TestAPromisedClassThatTheNodeCannotRunGoesWithTheTaint(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.cluster(t, "a")
		s.giveTDX("worker-0")
		s.install(slices.Concat(m.spec, []change{liftingTaint, classes(qemu, tdx)})...)
		template := promising()
		template.Labels[v1beta1.LabelPrefixClass+tdx] = "true"
		s.launch(template, "worker-1")
		s.settle()
		s.expectServing(qemu, "worker-1")
		s.expectOffered(tdx, "worker-0")
	})
}

func TestANodeWhoseCanaryFailsKeepsItsStartupTaint(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.with("a startup taint", liftingTaint).onOne().installed(t)
		s.launch(promising(), "worker-1")
		s.world.Host("worker-1").Model.BreakShim(payloadV1, "")
		s.linger(time.Minute)
		s.expectFailed("worker-1", v1beta1.ReasonCanaryFailed)
		s.expectTaints("worker-1", startupTaint)
	})
}

func TestAnotherProgramsPassingTaintIsWaitedOut(t *testing.T) {
	t.Parallel()
	for key, age := range map[string]time.Duration{
		"node.cilium.io/agent-not-ready":                     time.Hour,
		"ebs.csi.aws.com/agent-not-ready":                    time.Hour,
		"node.cloudprovider.kubernetes.io/uninitialized":     time.Hour,
		"startup-taint.cluster-autoscaler.kubernetes.io/cni": time.Hour,
		"karpenter.sh/unregistered":                          time.Hour,
		"example.com/warming-up":                             10 * time.Minute,
	} {
		t.Run(key, func(t *testing.T) {
			t.Parallel()
			s := daemonSet.onOne().installed(t)
			template := teamA()
			template.Taints = []corev1.Taint{{Key: key, Effect: corev1.TaintEffectNoExecute}}
			s.launch(template, "worker-1")
			s.wait(age)
			s.expectNoDisruption()
			s.expectStatus(v1beta1.ConditionReconciling, v1beta1.ReasonWaitingForTaint, "worker-1", key)
			s.must(unless(!strings.Contains(s.message("kata"), "startupTaints"), "the advice is to lift another program's taint"))
			s.admin("its program lifts the taint", func() { s.setTaints("worker-1") })
			s.converge()
			s.expectNeverStalled()
		})
	}
}

func TestATaintThatDoesNotPassIsPointedOut(t *testing.T) {
	t.Parallel()
	s := daemonSet.onOne().installed(t)
	template := teamA()
	template.Taints = []corev1.Taint{{Key: "dedicated", Effect: corev1.TaintEffectNoSchedule}}
	s.launch(template, "worker-1")
	plan, _ := s.manager.preview(s, s.runtime("kata"), rollout.Next)
	s.must(unless(plan.Recheck > 0, "the manager would not look again"))
	s.wait(plan.Recheck)
	s.expectStatus(stalled, v1beta1.ReasonUntoleratedTaint, "dedicated", "spec.ccTolerations")
}

func TestWeBackOffFromWhatTheMachineAPIPutsBackAndNameTheFix(t *testing.T) {
	machines := map[string]memory.Machine{
		startupTaint.Key:               {Taints: []corev1.Taint{startupTaint}},
		v1beta1.LabelPrefixClass + tdx: {Labels: map[string]string{v1beta1.LabelPrefixClass + tdx: "true"}},
	}
	each(t, native, func(t *testing.T, m method) {
		for what, machine := range machines {
			t.Run(what, func(t *testing.T) {
				s := m.with("a startup taint", liftingTaint).onOne().installed(t)
				// The Machine's label is false, and it is the admin who has put it there.
				s.tolerate(labelWithoutHandler)
				template := teamA()
				template.Machine = &machine
				s.launch(template, "worker-1")
				s.settle()
				s.expectStatus(stalled, v1beta1.ReasonKeepsComingBack, "worker-1", what, "MachineSet")
				before := s.writesTo("worker-1")
				for range 60 {
					s.wait(time.Minute)
					s.settle()
				}
				inAnHour := s.writesTo("worker-1") - before
				s.must(unless(inAnHour <= 6, "worker-1 cost %d writes in an hour", inAnHour))

				s.admin("correct the Machine", func() { s.world.Host("worker-1").Machine = nil })
				s.wait(time.Hour)
				s.converge()
				s.expectOffered(tdx)
				s.deleteAll()
			})
		}
	})
}

func TestARemovalThatAMachinesLabelHoldsUpNamesTheFix(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.onOne().installed(t)
		s.world.Host("worker-0").Machine = &memory.Machine{Labels: map[string]string{classLabel: "true"}}
		// The Machine's label comes back on a node that is losing its handler.
		s.tolerate(labelWithoutHandler)
		s.manual = true
		s.delete(s.runtime("kata"))
		for range 6 {
			s.playAll()
			s.pass("kata", nil)
		}
		s.expectStatus(stalled, v1beta1.ReasonKeepsComingBack, "worker-0", classLabel)
	})
}
