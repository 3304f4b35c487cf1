package integration

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ccruntime/ccruntime/test/cluster"
	"github.com/ccruntime/ccruntime/test/controlplane"
	"github.com/ccruntime/ccruntime/test/standin/kubelet"
	"github.com/ccruntime/ccruntime/test/standin/sim"
)

const (
	shortestPoll, longestPoll = 50 * time.Millisecond, time.Second
	// lull is longer than any pause that the manager takes between two writes.
	lull = 1300 * time.Millisecond
)

// scene is one test's cluster. When the test ends, it fails if a stand-in saw
// harm, a status broke the conventions, or the manager was denied a right.
type scene struct {
	*testing.T
	*cluster.Cluster
	// options apply to the manager's next start, which the first CcRuntime brings about.
	options controlplane.ManagerOptions
	manager *controlplane.Process
	opening controlplane.Mark
	history *history

	// apiRestarted excuses denials: a new API server denies all until its caches fill.
	apiRestarted bool
	// tolerated is a rule that the test's own conditions can break.
	tolerated sim.Rule
	// counted holds the disruptions already checked, for every machine that has ever joined.
	counted map[*kubelet.Machine]disruptions
}

func onOpenShift(t *testing.T, nodes ...kubelet.Node) *scene {
	t.Helper()
	return newScene(t, openShiftPlanes, nodes)
}

func onKubernetes(t *testing.T, nodes ...kubelet.Node) *scene {
	t.Helper()
	return newScene(t, plainPlanes, nodes)
}

// onBothCarriers runs a test once for each install method.
func onBothCarriers(t *testing.T, nodes func() []kubelet.Node, test func(*scene)) {
	t.Parallel()
	t.Run("MachineConfig", func(t *testing.T) { test(onOpenShift(t, nodes()...)) })
	t.Run("DaemonSet", func(t *testing.T) { test(onKubernetes(t, nodes()...)) })
}

func workers(count int) func() []kubelet.Node {
	return func() []kubelet.Node { return cluster.Workers(count) }
}

func newScene(t *testing.T, from planes, nodes []kubelet.Node) *scene {
	t.Helper()
	t.Parallel()
	plane := from.borrow(t)
	s := &scene{T: t, options: controlplane.ManagerOptions{InstallerImage: installerV1}, counted: map[*kubelet.Machine]disruptions{}}
	var err error
	_, s.opening, err = plane.Requests(0)
	s.must(err)
	s.Cluster, err = cluster.Simulate(t.Context(), plane, cluster.Options{})
	s.must(err)
	t.Cleanup(s.close)
	s.history, err = watchHistory(s.World)
	s.must(err)
	s.join(nodes...)
	s.awaitMCO()
	return s
}

func (s *scene) close() {
	for _, violation := range s.World.Violations() {
		if violation.Rule != s.tolerated {
			s.Error(violation)
		}
	}
	requests, _ := s.requestsSince(s.opening)
	denied := func(r controlplane.Request) bool {
		return r.Response.Code == http.StatusForbidden && !strings.Contains(r.Response.Message, policyMessage)
	}
	if i := slices.IndexFunc(requests, denied); i >= 0 && !s.apiRestarted {
		s.Errorf("the shipped RBAC lacks a right: %s", requests[i])
	}
	if s.Failed() {
		s.Log(s.describe(context.Background(), requests))
	}
	if s.manager != nil {
		if err := s.manager.Stop(); err != nil {
			s.Errorf("%v\n%s", err, tail(s.manager.Log(), 20))
		}
	}
	if s.options.Via != nil {
		s.options.Via.Close()
	}
	s.StopStandIns()
}

func (s *scene) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *scene) startManager() {
	s.Helper()
	var err error
	s.manager, err = s.StartManager(s.Context(), s.options)
	s.must(err)
}

func (s *scene) crashManager() {
	s.manager.Kill()
	s.manager = nil
}

func (s *scene) restartManager() {
	s.Helper()
	s.crashManager()
	s.startManager()
}

// behindProxy has the manager, from its next start, go through a proxy.
func (s *scene) behindProxy() *controlplane.Proxy {
	s.Helper()
	var err error
	s.options.Via, err = s.NewProxy()
	s.must(err)
	return s.options.Via
}

// await polls until check returns nil, and otherwise fails with its last error.
func (s *scene) await(check func() error) {
	s.Helper()
	// Polls thin out, so that waiting does not slow a busy machine further.
	for began := time.Now(); ; time.Sleep(min(longestPoll, shortestPoll+time.Since(began)/10)) {
		err := check()
		switch {
		case err == nil:
			return
		case s.manager != nil && !s.manager.Running():
			s.Fatalf("the manager has exited, and %v", err)
		case time.Since(began) > *patience:
			s.Fatalf("after %s, still %v", *patience, err)
		}
	}
}

func unless(holds bool, format string, args ...any) error {
	if holds {
		return nil
	}
	return fmt.Errorf(format, args...)
}

func (s *scene) expect(holds bool, format string, args ...any) {
	s.Helper()
	if !holds {
		s.Errorf(format, args...)
	}
}

func (s *scene) awaitMCO() {
	s.Helper()
	s.await(s.isMCOIdle)
}

func (s *scene) requestsSince(mark controlplane.Mark) ([]controlplane.Request, controlplane.Mark) {
	s.Helper()
	requests, end, err := s.Requests(mark)
	s.must(err)
	return requests, end
}

// rest waits for a lull in the manager's writes, and returns those before it.
// It precedes checks that something did not happen, which no event can announce.
func (s *scene) rest() (writes []controlplane.Request) {
	s.Helper()
	_, mark := s.requestsSince(s.opening)
	since := time.Now()
	s.await(func() error {
		var requests []controlplane.Request
		requests, mark = s.requestsSince(mark)
		if fresh := controlplane.Writes(requests); len(fresh) > 0 {
			since, writes = time.Now(), append(writes, fresh...)
		}
		return unless(time.Since(since) > lull, "the manager writes, %d times so far", len(writes))
	})
	return writes
}

// expectNoWritesAfter tries a few times, because on a busy machine a write of
// earlier work can come late. A write that the stimulus causes comes each time.
func (s *scene) expectNoWritesAfter(stimulus func()) {
	s.Helper()
	s.rest()
	var writes []controlplane.Request
	for range 3 {
		_, mark := s.requestsSince(s.opening)
		stimulus()
		s.rest()
		requests, _ := s.requestsSince(mark)
		writes = controlplane.Writes(requests)
		if len(writes) == 0 {
			return
		}
	}
	s.Errorf("the manager wrote at rest: %v", writes)
}
