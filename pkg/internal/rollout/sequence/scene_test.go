package sequence

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/test/standin/mco"
	"github.com/ccruntime/ccruntime/test/standin/memory"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
	"github.com/ccruntime/ccruntime/test/standin/sim"
)

// These limits turn a loop without end into a failure.
const (
	mostPasses = 50
	mostMoves  = 5000
)

// scene is one test's cluster and manager. Every change to it is logged, and followed by a check of the invariants.
type scene struct {
	*testing.T
	world      *memory.Cluster
	manager    *manager
	log        *log
	invariants *invariants
	// manual keeps the manager from running by itself after each move.
	manual bool
	// held holds parts of the names of moves that may not be played for now.
	held []string
}

// restore starts a scene from a saved cluster.
func restore(t *testing.T, saved []byte) *scene {
	t.Helper()
	world := memory.New()
	if err := json.Unmarshal(saved, world); err != nil {
		t.Fatal(err)
	}
	s := newScene(t, world)
	// The log starts here, so it does not tell of the status that was saved.
	s.log.statusChanges()
	return s
}

func newScene(t *testing.T, world *memory.Cluster) *scene {
	world.Registry.Withhold(payloadTypo)
	world.Registry.Withhold(enclaveTypo)
	for _, node := range memory.All[*corev1.Node](world) {
		world.Host(node.Name).Model.BreakShim(payloadBroken, "")
	}
	s := &scene{T: t, world: world, manager: newManager(world, installerV1), log: newLog(world), invariants: newInvariants(world)}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the log:\n%s", s.log)
		}
	})
	return s
}

// onKubernetes has a control-plane node, and a worker for each team given. An empty team is none.
func onKubernetes(t *testing.T, teams ...string) *scene { return populate(t, memory.New(), teams) }

// onOpenShift is onKubernetes with an MCO.
func onOpenShift(t *testing.T, teams ...string) *scene {
	return populate(t, memory.NewOpenShift(), teams)
}

func populate(t *testing.T, world *memory.Cluster, teams []string) *scene {
	world.Join("master-0", map[string]string{mco.NodeRole + mco.Master: ""})
	for i, team := range teams {
		world.Join(fmt.Sprint("worker-", i), workerLabels(team))
	}
	for move, ok := world.NextMove(); ok; move, ok = world.NextMove() {
		world.Play(move)
	}
	s := newScene(t, world)
	s.must(world.Create(&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: names.PayloadAccount}}))
	return s
}

func workerLabels(team string) map[string]string {
	if team == "" {
		return map[string]string{workerLabel: ""}
	}
	return map[string]string{workerLabel: "", teamLabel: team}
}

func (s *scene) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *scene) runtime(name string) *v1beta1.CcRuntime {
	return memory.Find[*v1beta1.CcRuntime](s.world, name)
}

func (s *scene) runtimes() []*v1beta1.CcRuntime { return memory.All[*v1beta1.CcRuntime](s.world) }

func (s *scene) nodes() []*corev1.Node { return memory.All[*corev1.Node](s.world) }

func (s *scene) node(name string) *corev1.Node { return memory.Find[*corev1.Node](s.world, name) }

func (s *scene) pool(name string) *mcfgv1.MachineConfigPool {
	return memory.Find[*mcfgv1.MachineConfigPool](s.world, name)
}

// do makes a move that is not the manager's.
func (s *scene) do(title string, move func()) {
	s.Helper()
	s.log.begin(title)
	move()
	s.must(s.invariants.afterMove())
	if !s.manual {
		s.rest()
	}
}

func (s *scene) play(move memory.Move) {
	s.Helper()
	// Holding our pool to one node relies on this: a pass takes a moment, and a reboot or an install takes far longer.
	if s.manual && (strings.HasSuffix(move.Name, endOfReboot) || strings.HasSuffix(move.Name, endOfRestart)) {
		s.catchUp()
	}
	s.do(move.Name, func() { s.world.Play(move) })
}

// pass runs the manager once for one CcRuntime, and reports whether another pass may do more.
func (s *scene) pass(name string, interrupt interruption) bool {
	s.Helper()
	cr, written := s.runtime(name), len(s.world.Writes)
	pools := s.invariants.pools()
	again, err := s.manager.pass(name, interrupt)
	writes := s.world.Writes[written:]
	s.log.addWrites(writes)
	s.must(err)
	s.must(s.invariants.afterPass(cr, writes, pools))
	return again || len(writes) > 0 || !reflect.DeepEqual(remembered(cr), remembered(s.runtime(name)))
}

// remembered is the part of a status that the next pass may build on.
func remembered(cr *v1beta1.CcRuntime) v1beta1.CcRuntimeStatus {
	status := cr.Status
	status.Conditions = nil
	return status
}

// rest runs the manager until it has nothing to write.
func (s *scene) rest() {
	s.Helper()
	for range mostPasses {
		busy := false
		for _, cr := range s.runtimes() {
			busy = s.pass(cr.Name, nil) || busy
		}
		if !busy {
			return
		}
	}
	s.Fatalf("the manager still writes after %d passes", mostPasses)
}

const (
	endOfReboot  = "is back from its reboot"
	endOfRestart = "has run the policy's actions"
)

func (s *scene) catchUp() {
	s.Helper()
	s.log.begin("the manager catches up")
	s.rest()
}

// hold keeps back each move whose name has a text, until the returned function is called.
func (s *scene) hold(text string) (release func()) {
	s.held = append(s.held, text)
	return func() {
		i := slices.Index(s.held, text)
		s.held = slices.Delete(s.held, i, i+1)
	}
}

// These are parts of the names of moves, for hold and playUntil.
const (
	rendering     = "the MCO renders"
	startOfCanary = "starts ccruntime-kata-canary"
)

// endOf is part of the name of the move with which a pod of CcRuntime kata ends a step.
func endOf(step nodehost.Step) string { return "finishes ccruntime-kata-" + string(step) }

func (s *scene) nextMove() (memory.Move, bool) {
	for move := range s.world.Moves() {
		if !slices.ContainsFunc(s.held, func(text string) bool { return strings.Contains(move.Name, text) }) {
			return move, true
		}
	}
	return memory.Move{}, false
}

// tolerate excuses harm that the test itself does, in the role of an admin.
func (s *scene) tolerate(rules ...sim.Rule) {
	s.invariants.tolerated = append(s.invariants.tolerated, rules...)
}

// playUntil plays the cluster's moves in their own order, up to and including the
// first whose name has all the words. It fails if the cluster comes to rest first.
func (s *scene) playUntil(words ...string) {
	s.Helper()
	if !s.playMoves(func(name string) bool {
		return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(name, word) })
	}) {
		s.Fatalf("the cluster came to rest before a move with %q", words)
	}
}

// playAll plays the cluster's moves until there is none.
func (s *scene) playAll() {
	s.Helper()
	s.playMoves(func(string) bool { return false })
}

func (s *scene) playMoves(isLast func(name string) bool) bool {
	s.Helper()
	for range mostMoves {
		move, ok := s.nextMove()
		if !ok {
			return false
		}
		s.play(move)
		if isLast(move.Name) {
			return true
		}
	}
	s.Fatalf("the cluster still moves after %d moves", mostMoves)
	return false
}

// settle brings both the cluster and the manager to rest, without waiting for any timer.
func (s *scene) settle() {
	s.Helper()
	for range mostMoves {
		if s.manual {
			s.catchUp()
		}
		if _, ok := s.nextMove(); !ok {
			s.invariants.atRest()
			return
		}
		s.playAll()
	}
	s.Fatal("the cluster and the manager never come to rest")
}

func (s *scene) wait(d time.Duration) {
	s.Helper()
	s.do(fmt.Sprint("> ", d, " pass"), func() { s.world.Wait(d) })
}

// linger settles, and lets some time pass in steps that are as short as the kubelet's first back-off.
func (s *scene) linger(d time.Duration) {
	s.Helper()
	for end := s.world.Now().Add(d); s.world.Now().Before(end); s.wait(10 * time.Second) {
		s.settle()
	}
	s.settle()
}

// await settles, and lets time pass if need be, until check returns nil.
func (s *scene) await(check func() error) {
	s.Helper()
	for range 8 {
		s.settle()
		if check() == nil {
			return
		}
		s.wait(5 * time.Minute)
	}
	s.settle()
	s.must(check())
}

// forgetDisruptions starts the counts again.
func (s *scene) forgetDisruptions() {
	s.world.Disruptions, s.invariants.seenDisruptions, s.log.toldDisruptions = nil, 0, 0
}
