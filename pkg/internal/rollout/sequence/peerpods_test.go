package sequence

import (
	"fmt"
	"testing"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/standin/memory"
)

func TestPeerPodsAreOfferedOnlyWhereTheAdaptorRuns(t *testing.T) {
	t.Parallel()
	const remote = "kata-remote"
	for _, m := range []method{daemonSet, ownPool} {
		t.Run(m.name, func(t *testing.T) {
			t.Parallel()
			s := m.start(t, classes(remote))
			s.invariants.exposure.canariesBlocked = true
			s.settle()
			s.expectStatus(stalled, v1beta1.ReasonNoAdaptor, "worker-0", "worker-1", "kata-deploy.enabled=false")
			s.expectOffered(remote)
			s.runAdaptor("worker-0", true)
			s.runAdaptor("worker-1", true)
			s.converge()
			s.runAdaptor("worker-0", false)
			s.settle()
			s.expectOffered(remote, "worker-1")
			class := s.runtime("kata").Status.Classes[0]
			s.must(unless(class.Ready == 1 && class.Unavailable == 1, "the status has %+v", class))
			s.expectCounts(m.disruption, 1, 1, 0)
		})
	}
}

func TestTheRemoteClassFollowsItsAdaptorBesideAnotherClass(t *testing.T) {
	t.Parallel()
	const remote = "kata-remote"
	s := onKubernetes(t, "", "")
	s.runAdaptor("worker-0", true)
	s.create("kata", classes(qemu, remote))
	s.settle()
	s.expectSchedulable(qemu, bothWorkers...)
	s.expectSchedulable(remote, "worker-0")

	s.runAdaptor("worker-0", false)
	s.runAdaptor("worker-1", true)
	s.settle()
	s.expectSchedulable(remote, "worker-1")
	s.expectWords(fmt.Sprint(s.runtime("kata").Status.Classes), []string{"worker-0: NoAdaptor", "peerpods"})
	s.expectDisrupted(memory.Restart, bothWorkers...)
}
