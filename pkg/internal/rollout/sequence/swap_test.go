package sequence

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/standin/memory"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

func TestAMistypedClassIsStoppedAtPreflightAndCostsNoNode(t *testing.T) {
	t.Parallel()
	for name, typo := range map[string][]change{
		"alone":                  {classes(qemuTypo)},
		"beside a working class": {classes(qemuTypo, clh)},
		"outside the window":     {classes(qemuTypo, clh), nightly},
	} {
		t.Run(name, func(t *testing.T) {
			each(t, native, func(t *testing.T, m method) {
				s := m.installed(t)
				s.keepServing(qemu, bothWorkers...)
				s.edit("kata", "mistype the class", typo...)
				s.playOut()
				s.expectStatus(stalled, v1beta1.ReasonPreflightFailed, qemuTypo)

				s.edit("kata", "correct it", classes(qemu))
				s.converge()
				s.expectUnchanged(bothWorkers...)
			})
		})
	}
}

func TestASwappedClassStaysOnEachNodeUntilItsTurn(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.on(4).installed(t)
		s.keepServing(qemu, "worker-2", "worker-3")
		s.edit("kata", "swap the class", classes(clh))
		s.playUntil("worker-1", m.begins)
		s.endPromises()
		s.converge()
		s.expectServing(clh, fourWorkers...)
		s.expectDisrupted(m.disruption, fourWorkers...)
	})
}

func TestASwapClosesNoClassOutsideTheWindow(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.installed(t)
		s.keepServing(qemu, bothWorkers...)
		s.edit("kata", "swap the class, at night", classes(clh), nightly)
		s.playOutLater()
		s.expectStatus(reconciling, v1beta1.ReasonWaitingForWindow)
		s.expectUnchanged(bothWorkers...)

		s.endPromises()
		s.waitForWindow()
		s.converge()
		s.expectServing(clh, bothWorkers...)
	})
}

// breakShim spoils a class of a payload on every node.
func (s *scene) breakShim(image, class string) {
	for _, node := range s.nodes() {
		s.world.Host(node.Name).Model.BreakShim(image, class)
	}
}

func TestASwapForABrokenClassBringsTheOldClassBack(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.on(4).installed(t)
		s.breakShim(payloadV1, clh)
		s.edit("kata", "swap the class for a broken one", classes(clh))
		s.playOut()
		s.expectServing(qemu, fourWorkers...)
		s.expectRolledBack(nodehost.ShimFailure)
		s.expectUnchanged(m.spared()...)
		s.expectNeverUnlabelled(qemu, m.spared()...)
	})
}

func (s *scene) expectRunning(pod *corev1.Pod) {
	s.Helper()
	now := memory.Find[*corev1.Pod](s.world, pod.Name)
	s.must(unless(now != nil && now.Status.Phase == corev1.PodRunning, "pod %s no longer runs", pod.Name))
}

func TestANodeWhosePodsBlockAnUnprovedSwapKeepsTheClass(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.onOne().installed(t)
		pod := s.runPod("app", qemu, "worker-0")
		s.settle()
		s.keepServing(qemu, "worker-0")
		s.edit("kata", "swap the class", classes(clh))
		s.playOut()
		s.expectRunning(pod)
		s.expectStatus(stalled, v1beta1.ReasonPodsInUse, "default/app")

		s.endPromises()
		s.delete(pod)
		s.converge()
	})
}

func TestAnEditThatIsHeldBackCostsAnUpdateInMidRolloutNoClass(t *testing.T) {
	each(t, machineConfig, func(t *testing.T, m method) {
		s := m.installed(t)
		s.edit("kata", "upgrade", m.upgrade...)
		s.playUntil("worker-0", m.begins)
		s.edit("kata", "mistype the class", classes(qemuTypo, clh))
		s.playOut()
		s.expectStatus(stalled, v1beta1.ReasonPreflightFailed, qemuTypo)
		s.expectServing(qemu, bothWorkers...)
	})
}
