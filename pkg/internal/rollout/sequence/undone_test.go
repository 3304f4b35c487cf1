package sequence

import (
	"testing"
	"time"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/standin/memory"
)

func TestAnUpdateThatTheNodeUndoesFailsItsRevisionAndReachesNoOtherNode(t *testing.T) {
	each(t, machineConfig, func(t *testing.T, m method) {
		s := m.on(4).withPolicies(t)
		for _, worker := range fourWorkers {
			s.world.Host(worker).Model.RejectChanges("invalid allowed_annotation")
		}
		s.edit("kata", "add a class with which CRI-O does not start", restarting, classes(qemu, clh))
		s.linger(2 * time.Minute)
		s.expectStalled("kata", v1beta1.ReasonRolledBack)
		s.expectWords(s.message("kata"), []string{"worker-0", "invalid allowed_annotation"})
		s.expectCounts(memory.Reboot)
		s.expectCounts(memory.Restart, 1)
		s.expectOffered(qemu, fourWorkers...)

		for _, worker := range fourWorkers {
			s.world.Host(worker).Model.Heal()
		}
		s.edit("kata", "try again", annotated(v1beta1.AnnotationRetry, "1"))
		s.converge()
		s.expectOffered(clh, fourWorkers...)
	})
}
