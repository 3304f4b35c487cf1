package integration

import (
	"net/http"
	"strings"
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/cluster"
	"github.com/ccruntime/ccruntime/test/controlplane"
	"github.com/ccruntime/ccruntime/test/standin/kubelet"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

// disruptiveStep is where the carrier takes a node's runtime down.
func (s *scene) disruptiveStep() nodehost.Step {
	if s.MCO != nil {
		return nodehost.Boot
	}
	return nodehost.Apply
}

// expectOneDisruptionEach checks the cost of a first install on two workers.
func (s *scene) expectOneDisruptionEach() {
	s.Helper()
	s.awaitInstalled("worker-0", "worker-1")
	s.expectDisrupted("worker-0", "worker-1")
}

func twoOfThree() []kubelet.Node { return subset(2, 3) }

func TestTheAPIServerIsLostInMidRollout(t *testing.T) {
	onBothCarriers(t, twoOfThree, func(s *scene) {
		s.apiRestarted = true
		release := s.holdAll(s.disruptiveStep())
		s.apply(kata(selecting(chosen)))
		s.awaitBegun(s.disruptiveStep(), 1)
		s.KillAPIServer()
		release()
		s.must(s.StartAPIServer(s.Context()))
		s.expectOneDisruptionEach()
	})
}

func TestTwoManagersWithNoElectionDoNoHarm(t *testing.T) {
	onBothCarriers(t, twoOfThree, func(s *scene) {
		rival, err := s.StartManager(s.Context(), s.options)
		s.must(err)
		defer rival.Kill()
		s.expectWave(s.disruptiveStep(), 1, func() { s.apply(kata(selecting(chosen))) })
		s.expectOneDisruptionEach()
		s.uninstall()
		s.expectDisrupted("worker-0", "worker-1")
	})
}

func TestAStandbyManagerWaitsAndThenFinishesTheRollout(t *testing.T) {
	s := onOpenShift(t, twoOfThree()...)
	s.options.Args = []string{"--leader-elect"}
	leader, err := s.StartManager(s.Context(), s.options)
	s.must(err)
	defer leader.Kill()
	s.await(func() error {
		return unless(len(s.namesOf(&coordinationv1.LeaseList{}, "", client.InNamespace(controlplane.Namespace))) == 1, "there is no lease")
	})
	proxy := s.behindProxy()
	proxy.Inject(func(r *http.Request) controlplane.Fault {
		s.expect(!isWrite(r), "the standby asked to %s %s", r.Method, r.URL)
		return controlplane.Pass
	})
	release := s.holdAll(nodehost.Boot)
	s.apply(kata(selecting(chosen)))
	s.awaitBegun(nodehost.Boot, 1)

	proxy.Inject(nil)
	s.must(leader.Stop())
	release()
	s.expectOneDisruptionEach()
}

func isWrite(r *http.Request) bool {
	return r.Method != http.MethodGet && !strings.Contains(r.URL.Path, "/leases")
}

func TestEverySecondWriteMayFail(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]controlplane.Fault{"refused": controlplane.Refuse, "reply lost": controlplane.LoseReply} {
		t.Run(name, func(t *testing.T) {
			onBothCarriers(t, twoOfThree, func(s *scene) {
				tries := map[string]int{}
				s.behindProxy().Inject(func(r *http.Request) controlplane.Fault {
					tries[r.Method+r.URL.Path]++
					if isWrite(r) && tries[r.Method+r.URL.Path]%2 == 1 {
						return fault
					}
					return controlplane.Pass
				})
				s.apply(kata(selecting(chosen)))
				s.expectOneDisruptionEach()
				s.uninstall()
				s.expectDisrupted("worker-0", "worker-1")
			})
		})
	}
}

func TestAWriteThatKeepsFailingShowsInTheStatus(t *testing.T) {
	s := onOpenShift(t, cluster.Workers(1)...)
	proxy := s.behindProxy()
	proxy.Inject(func(r *http.Request) controlplane.Fault {
		if isWrite(r) && strings.Contains(r.URL.Path, "/machineconfigs") {
			return controlplane.Refuse
		}
		return controlplane.Pass
	})
	s.apply(kata())
	s.awaitReason(v1beta1.ReasonAPIError, workerConfig, "injected fault")
	proxy.Inject(nil)
	s.awaitInstalled("worker-0")
}
