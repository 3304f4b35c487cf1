package sequence

import (
	"strings"
	"testing"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/standin/mco"
	"github.com/ccruntime/ccruntime/test/standin/memory"
)

var byDaemonSets = installedBy(v1beta1.MethodDaemonSet)

// refuseMCOWrites plays the webhook of ROSA and OpenShift Dedicated.
func (s *scene) refuseMCOWrites() {
	s.world.Policy = func(write memory.Write) error {
		return unless(!strings.HasPrefix(memory.KindOf(write.Object()), "MachineConfig"), "admission webhook denied the request")
	}
}

func (s *scene) expectNothingForTheMCO() {
	s.Helper()
	s.expectSet("our pools", namesOf[*mcfgv1.MachineConfigPool](s, "ccruntime"))
	s.expectSet("our MachineConfigs", namesOf[*mcfgv1.MachineConfig](s, "ccruntime"))
}

func TestAManagedClusterIsAdvisedToUseDaemonSetsAndMay(t *testing.T) {
	each(t, []method{workerRole, ownPool, ownPool.byRestart()}, func(t *testing.T, m method) {
		s := m.cluster(t, m.teams...)
		s.refuseMCOWrites()
		s.create("kata", m.spec...)
		s.linger(20 * time.Second)
		s.expectStatus(stalled, v1beta1.ReasonWriteRefused, "webhook", "spec.installMethod to DaemonSet")
		s.expectAsPlanned(nil, bothWorkers, byDaemonSets)
		s.converge()
		s.deleteAll()
	})
}

func TestTheMethodMayChangeWhileNoNodeHasOurMachineConfig(t *testing.T) {
	each(t, machineConfig, func(t *testing.T, m method) {
		s := m.cluster(t, m.teams...)
		s.pause(mco.Worker, true)
		s.create("kata", m.spec...)
		s.expectStalled("kata", v1beta1.ReasonPoolPaused)
		s.edit("kata", "use DaemonSets", byDaemonSets)
		s.converge()
		s.expectNothingForTheMCO()
		s.pause(mco.Worker, false)
		s.converge()
		s.expectDisrupted(memory.Restart, bothWorkers...)
	})
}

func TestTheMethodStaysOnceTheMCOHasPickedANode(t *testing.T) {
	each(t, machineConfig, func(t *testing.T, m method) {
		s := m.start(t)
		s.playUntil("the MCO picks worker-0")
		s.edit("kata", "use DaemonSets", byDaemonSets)
		s.expectStalled("kata", v1beta1.ReasonMethodChangeRefused)
		s.edit("kata", "undo", installedBy(""))
		s.converge()
		s.expectDisrupted(memory.Reboot, bothWorkers...)
	})
}

func TestARefusedUpdateOfInstalledNodesDoesNotAdviseAnotherMethod(t *testing.T) {
	t.Parallel()
	s := workerRole.installed(t)
	s.refuseMCOWrites()
	s.edit("kata", "upgrade", kataUpgrade...)
	s.linger(20 * time.Second)
	s.expectStatus(stalled, v1beta1.ReasonWriteRefused)
	s.must(unless(!strings.Contains(s.message("kata"), "installMethod"), "the message is %s", s.message("kata")))
}
