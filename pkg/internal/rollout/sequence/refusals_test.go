package sequence

import (
	"testing"

	"github.com/ccruntime/ccruntime/test/standin/memory"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

// The refused node is the first by name, so it is the one that is asked first.
func TestARefusedHostHoldsNoOtherNodeBack(t *testing.T) {
	for _, reason := range []string{"UnsupportedHost", "BadRuntimeConfig", "NoSpace", "HostError"} {
		for title, refusedAt := range map[string]nodehost.Step{"install": nodehost.Apply, "upgrade": nodehost.Apply, "preflight": nodehost.Preflight} {
			t.Run(reason+"/"+title, func(t *testing.T) {
				t.Parallel()
				m := daemonSet.onThree()
				var s *scene
				if title == "install" {
					s = m.cluster(t, m.teams...)
				} else {
					s = m.installed(t)
				}
				s.world.Host("worker-0").Model.Refuse(refusedAt, reason, "this host will not do")
				if title == "install" {
					s.create("kata", m.spec...)
				} else {
					s.edit("kata", "upgrade", m.upgrade...)
				}
				s.settle()
				s.expectCounts(memory.Restart, 0, 1, 1)
				s.expectStatusText("worker-0", "this host will not do")
			})
		}
	}
}
