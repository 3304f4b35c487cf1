package integration

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
)

// planTogether runs `ccruntime plan` on a directory with a file for each CcRuntime. It returns
// the names of those that a conflict blocks, and checks that the exit code agrees.
func (s *scene) planTogether(runtimes ...*v1beta1.CcRuntime) (conflicting []string) {
	s.Helper()
	dir := s.TempDir()
	for _, cr := range runtimes {
		s.must(os.WriteFile(filepath.Join(dir, cr.Name+".json"), []byte(s.toJSON(cr)), 0o600))
	}
	out, failure := s.Ccruntime(s.Context(), "", "plan", "-f", dir, "-o", "json")
	var answer struct {
		Plans []struct {
			Name    string
			Blocked []struct{ Reason string }
		}
	}
	s.must(json.Unmarshal([]byte(out), &answer))
	s.expect(len(answer.Plans) == len(runtimes), "want a plan for each CcRuntime, got %s", out)
	for _, plan := range answer.Plans {
		if len(plan.Blocked) > 0 && plan.Blocked[0].Reason == v1beta1.ReasonConflict {
			conflicting = append(conflicting, plan.Name)
		}
	}
	s.expect((failure != nil) == (len(conflicting) > 0), "plan ended with %v, and the conflicts are %v", failure, conflicting)
	return conflicting
}

func TestPlanChecksSeveralRuntimesAgainstEachOther(t *testing.T) {
	s := onOpenShift(t, subset(1, 2)...)
	first := kata(selecting(chosen))
	apart := kata(named("second"), selecting("!kata"), classes(clh))
	s.expectSet("conflicts on separate nodes", s.planTogether(first, apart))
	s.expectSet("conflicts over a class", s.planTogether(first, kata(named("second"), selecting("!kata"))), "second")
	s.expectSet("conflicts over a node", s.planTogether(first, kata(named("second"), classes(clh))), "second")

	// The cluster's CcRuntime does not conflict with the new one, but its edit does.
	s.install(first, "worker-0")
	s.rest()
	newcomer := kata(named(younger), selecting("!kata"), classes(clh))
	s.expectSet("conflicts before the edit", s.planTogether(kata(selecting(chosen)), newcomer))
	s.expectSet("conflicts with the edit", s.planTogether(kata(selecting(chosen), classes(qemu, clh)), newcomer), younger)
}
