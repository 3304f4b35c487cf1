package sequence

import (
	"testing"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/standin/mco"
	"github.com/ccruntime/ccruntime/test/standin/memory"
)

func (s *scene) pause(pool string, paused bool) {
	s.admin("set paused on pool "+pool, func() { memory.Edit(s.world, pool, func(pool *mcfgv1.MachineConfigPool) { pool.Spec.Paused = paused }) })
}

func (s *scene) setLabel(node, key, value string) {
	s.admin("label "+node+" with "+key, func() { memory.Edit(s.world, node, func(node *corev1.Node) { node.Labels[key] = value }) })
}

func TestALabelThatIsMissingForAMomentCostsNothing(t *testing.T) {
	each(t, paced, func(t *testing.T, m method) {
		s := m.installed(t)
		for range 2 {
			s.assign("worker-0", "")
			s.wait(4 * time.Minute)
			s.settle()
			s.expectStatus(reconciling, v1beta1.ReasonRemovalDelayed, "worker-0")
			s.assign("worker-0", "a")
			s.converge()
		}
		s.expectNeverUnlabelled(qemu, "worker-0")
		s.expectCounts(m.disruption)
	})
}

func TestACustomPayloadIsNotUninstalledBeforeTheDelay(t *testing.T) {
	t.Parallel()
	s := custom.installed(t)
	s.assign("worker-0", "")
	s.wait(4 * time.Minute)
	s.settle()
	s.expectStatus(reconciling, v1beta1.ReasonRemovalDelayed, "worker-0")
	s.expectCounts(memory.Restart)
}

func TestARemovalWaitsForAWindow(t *testing.T) {
	each(t, paced, func(t *testing.T, m method) {
		s := m.installed(t)
		s.edit("kata", "only at night", nightly)
		s.assign("worker-0", "")
		s.wait(time.Hour)
		s.settle()
		s.expectStatus(reconciling, v1beta1.ReasonWaitingForWindow, "worker-0")
		s.expectNeverUnlabelled(qemu, "worker-0")
		s.waitForWindow()
		s.converge()
		s.expectCounts(m.disruption, 1)
	})
}

func TestARemovalWaitsWhileItsPoolIsPaused(t *testing.T) {
	t.Parallel()
	for _, pool := range []string{mco.Worker, "ccruntime-kata"} {
		s := ownPool.installed(t)
		s.pause(pool, true)
		s.assign("worker-0", "")
		s.wait(time.Hour)
		s.settle()
		s.expectStatus(stalled, v1beta1.ReasonPoolPaused, "pool "+pool)
		s.expectNeverUnlabelled(qemu, "worker-0")
		s.expectCounts(memory.Reboot)
		s.pause(pool, false)
		s.converge()
		s.expectCounts(memory.Reboot, 1)
	}
}

func TestAnEditThatDeselectsEveryInstalledNodeWaitsForItsConfirmation(t *testing.T) {
	each(t, methods, func(t *testing.T, m method) {
		s := m.installed(t)
		s.edit("kata", "a selector with a typing error", forTeam("A"))
		s.wait(time.Hour)
		s.settle()
		s.expectStatus(stalled, v1beta1.ReasonRemovalUnconfirmed, "worker-0, worker-1", `team: "a"`)
		s.expectCounts(m.disruption)

		s.follow("kata")
		s.await(func() error {
			return unless(len(s.touched()) == 2 && len(s.world.Host("worker-1").Handlers()) == 0, "the nodes still have the runtime")
		})
		s.expectStatus(stalled, v1beta1.ReasonNoMatchingNodes)
	})
}

// withoutWorkerLabels is a cluster like k3s's, whose nodes have no role.
func withoutWorkerLabels(t *testing.T) *scene {
	world := memory.New()
	world.Join("worker-0", nil)
	world.Join("worker-1", nil)
	return newScene(t, world)
}

func TestLabellingOneNodeAsAWorkerTakesKataOffNoOther(t *testing.T) {
	t.Parallel()
	s := withoutWorkerLabels(t)
	s.create("kata")
	s.settle()
	s.setLabel("worker-0", workerLabel, "")
	for range 2 {
		s.wait(time.Hour)
		s.settle()
		s.expectStatus(ready, v1beta1.ReasonInstalled, "2 of 2")
		s.edit("kata", "lose the status", func(cr *v1beta1.CcRuntime) { cr.Status = v1beta1.CcRuntimeStatus{} })
	}
	s.expectCounts(memory.Restart, 1, 1)
}

func TestScalingTheWorkersToZeroInstallsOnNoOtherNode(t *testing.T) {
	each(t, []method{workerRole, {name: "daemonset", cluster: onKubernetes, teams: []string{"", ""}}}, func(t *testing.T, m method) {
		s := m.installed(t)
		s.admin("scale the workers to zero", func() {
			s.world.Leave("worker-0")
			s.world.Leave("worker-1")
		})
		s.wait(time.Hour)
		s.settle()
		s.expectStatus(v1beta1.ConditionReady, v1beta1.ReasonScaledToZero)
		s.must(unless(len(s.touched()) == 0, "%v were touched", s.touched()))
	})
}
