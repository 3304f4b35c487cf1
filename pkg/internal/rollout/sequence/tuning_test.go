package sequence

import (
	"fmt"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/standin/mco"
	"github.com/ccruntime/ccruntime/test/standin/memory"
)

func (s *scene) addFast(object client.Object, spec string) {
	s.Helper()
	s.must(yaml.Unmarshal([]byte("{metadata: {name: fast}, spec: "+spec+"}"), object))
	s.add(object)
}

func (s *scene) addTunedFor(role string) {
	s.Helper()
	s.addFast(&memory.Tuned{}, "{recommend: [{}, {machineConfigLabels: {"+mco.RoleLabel+": "+role+"}}]}")
}

func TestNoPoolIsMadeThatWouldDegradeTheNodeTuningOperator(t *testing.T) {
	for name, c := range map[string]struct {
		tune  func(*scene)
		named string
	}{
		"a Tuned": {func(s *scene) { s.addTunedFor(mco.Worker) }, "Tuned fast"},
		"a profile for the workers": {func(s *scene) {
			s.addFast(&memory.PerformanceProfile{}, `{nodeSelector: {`+workerLabel+`: ""}}`)
		}, "PerformanceProfile fast"},
		"a profile with the worker's label": {func(s *scene) {
			s.addFast(&memory.PerformanceProfile{}, `{nodeSelector: {example.com/fast: ""}, machineConfigLabel: {`+mco.RoleLabel+`: worker}}`)
		}, "PerformanceProfile fast"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := onOpenShift(t, ownPool.teams...)
			c.tune(s)
			s.expectWords(fmt.Sprint(s.previewFile(newRuntime("kata", forTeam("a")), false).Blocked), []string{c.named})
			s.create("kata", forTeam("a"))
			s.expectNoDisruption()
			s.expectStatus(stalled, v1beta1.ReasonPlacementBlocked, c.named, "DaemonSet", "spec.ccNodeSelector")
			s.expectNothingForTheMCO()
			s.edit("kata", "use DaemonSets", byDaemonSets)
			s.converge()
		})
	}
}

func TestTunedWorkersKeepKataWhenANarrowerSelectorWouldNeedAPool(t *testing.T) {
	t.Parallel()
	s := onOpenShift(t, ownPool.teams...)
	s.addTunedFor(mco.Worker)
	s.install()
	s.expectNoWarning("Tuned")
	s.edit("kata", "select a team", forTeam("a"))
	s.expectNoDisruption()
	s.expectStatus(stalled, v1beta1.ReasonPlacementBlocked, "Tuned fast")
	s.expectOffered(qemu, "worker-0", "worker-1", "worker-2")
}

func TestATunedForAnotherPoolIsNoObstacle(t *testing.T) {
	t.Parallel()
	s := onOpenShift(t, ownPool.teams...)
	s.addPool("realtime")
	s.addTunedFor("realtime")
	s.addFast(&memory.PerformanceProfile{}, `{nodeSelector: {`+mco.NodeRole+`realtime: ""}}`)
	s.install(forTeam("a"))
	s.expectNoWarning("fast")
}

func TestATunedThatComesAfterOurPoolIsNamed(t *testing.T) {
	t.Parallel()
	s := ownPool.installed(t)
	s.addTunedFor(mco.Worker)
	s.expectNoDisruption()
	s.expectWarning("Tuned fast", ourPool)
}

func TestOurPoolIsMadeWhereAnotherAlreadySharesTheTunedRole(t *testing.T) {
	t.Parallel()
	s := onOpenShift(t, ownPool.teams...)
	s.addPool("infra")
	s.addTunedFor(mco.Worker)
	s.tolerate(memory.TuningDegraded)
	s.install(forTeam("a"))
	s.expectWarning("Tuned fast")
}
