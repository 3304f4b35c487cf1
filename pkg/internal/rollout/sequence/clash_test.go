package sequence

import (
	"testing"

	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/standin/mco"
	"github.com/ccruntime/ccruntime/test/standin/memory"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

// younger sorts first, so that only its age can make it lose.
const younger = "a-younger"

func TestTheYoungerOfTwoRuntimesStallsAndTakesNothingWithIt(t *testing.T) {
	each(t, paced, func(t *testing.T, m method) {
		for shared, spec := range map[string]change{qemu: forTeam("b"), "worker-0": classes(clh)} {
			s := m.onOneOfTwo().installed(t)
			s.create(younger, spec)
			s.settle()
			s.expectStatusOf(younger, stalled, v1beta1.ReasonConflict, "kata", shared)
			s.deleteOnly(younger)
			s.expectStatus(ready, v1beta1.ReasonInstalled)
			s.converge()
			s.expectBegun(nodehost.Remove)
			s.expectNoDisruption()
		}
	})
}

func TestTheYoungerRuntimeProceedsOnceTheOlderIsGone(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.onOne().installed(t)
		s.create("successor", payload(payloadV2))
		s.expectStalled("successor", v1beta1.ReasonConflict)
		s.deleteOnly("kata")
		s.converge()
	})
}

func TestTwoRuntimesInstallAtOnceAndOneGoesWithoutTheOther(t *testing.T) {
	each(t, paced, func(t *testing.T, m method) {
		s := m.onOneOfTwo().start(t)
		s.create("second", forTeam("b"), classes(clh))
		s.converge()
		s.expectDisrupted(m.disruption, bothWorkers...)
		s.deleteOnly("second")
		s.converge()
		s.expectDisrupted(m.disruption, "worker-1")
	})
}

func TestAnOlderRuntimeThatWidensDoesNotBreakTheYoungersNodes(t *testing.T) {
	t.Parallel()
	s := ownPool.onOneOfTwo().installed(t)
	s.create("second", forTeam("b"), classes(clh))
	s.converge()
	s.expectDisrupted(memory.Reboot, "worker-1")
	s.edit("kata", "select all workers", forAllWorkers)
	s.expectNoDisruption()
	s.expectStatusOf("second", stalled, v1beta1.ReasonConflict, "kata")
	s.expectSchedulable(clh, "worker-1")
}

func TestForeignObjectsWithOurNamesAreNeitherOverwrittenNorDeleted(t *testing.T) {
	t.Parallel()
	for _, foreign := range []client.Object{
		&nodev1.RuntimeClass{ObjectMeta: metav1.ObjectMeta{Name: qemu}, Handler: qemu},
		mco.NewConfig(ourPoolsConfig, ourPool, map[string]string{"/etc/motd": "mine"}),
		mco.NewPool(ourPool),
	} {
		t.Run(memory.KindOf(foreign), func(t *testing.T) {
			s := onOpenShift(t, "a", "")
			s.add(foreign)
			s.world.Writes = nil
			s.create("kata", forTeam("a"))
			s.settle()
			s.expectStatus(stalled, v1beta1.ReasonConflict, foreign.GetName())
			s.deleteOnly("kata")
			s.expectNoDisruption()
			s.expectNoWritesTo(foreign)
		})
	}
}

func TestTheKataClassOfSandboxedContainersIsReportedAndLeftAlone(t *testing.T) {
	t.Parallel()
	s := workerRole.onOne().installed(t)
	foreign := &nodev1.RuntimeClass{ObjectMeta: metav1.ObjectMeta{Name: "kata"}, Handler: "kata"}
	s.add(foreign)
	s.world.Writes = nil
	s.edit("kata", "ask for the alias", withAlias(qemu))
	s.converge()
	s.expectWarning("RuntimeClass kata")
	s.deleteOnly("kata")
	s.expectNoWritesTo(foreign)
}

func TestAHostWithKataDeployIsReportedAndKeepsItsLabel(t *testing.T) {
	t.Parallel()
	s := onKubernetes(t, "")
	s.addNode("a-taken", asWorker, kataDoneLabel+"=true")
	s.world.Host("a-taken").Model.Fail(nodehost.Apply, "ForeignInstall", "kata-deploy has configured this node")
	s.create("kata")
	s.settle()
	s.expectCompleted("worker-0")
	s.expectFailed("a-taken", "kata-deploy")
	s.expectSchedulable(qemu, "worker-0")
	s.deleteOnly("kata")
	s.must(unless(s.node("a-taken").Labels[kataDoneLabel] == "true", "kata-deploy's label was taken away"))
}
