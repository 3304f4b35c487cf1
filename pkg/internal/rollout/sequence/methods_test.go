package sequence

import (
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/ccruntime/ccruntime/test/standin/memory"
)

// method is one way in which a runtime reaches the nodes.
type method struct {
	name    string
	cluster func(*testing.T, ...string) *scene
	// spec installs on two of the workers that teams describes.
	spec  []change
	teams []string
	// upgrade disrupts each node once.
	upgrade []change
	// class is the one that spec installs.
	class string
	// begins is a word of the move with which a node's disruption begins.
	begins     string
	disruption memory.DisruptionKind
}

var (
	kataUpgrade = []change{payload(payloadV2), classes(qemu, clh)}

	daemonSet  = method{"daemonset", onKubernetes, []change{forTeam("a")}, []string{"a", "a", ""}, kataUpgrade, qemu, "starts ccruntime-kata-apply", memory.Restart}
	workerRole = method{"worker-role", onOpenShift, nil, []string{"a", "a"}, kataUpgrade, qemu, "goes down", memory.Reboot}
	ownPool    = method{"own-pool", onOpenShift, []change{forTeam("a")}, []string{"a", "a", ""}, kataUpgrade, qemu, "goes down", memory.Reboot}
	custom     = method{
		"custom", onKubernetes, []change{customPayload, forTeam("a"), atOnce("1")}, []string{"a", "a", ""},
		[]change{payload(enclaveV2)}, enclave, "starts ccruntime-kata-install", memory.Restart,
	}
	methods = []method{daemonSet, workerRole, ownPool, custom}
)

// onOne has the method install on the only worker.
func (m method) onOne() method {
	m.teams = []string{"a"}
	return m
}

// onOneOfTwo puts worker-0 in team a, and worker-1 in team b.
func (m method) onOneOfTwo() method {
	m.teams = []string{"a", "b"}
	return m
}

// start creates CcRuntime kata in a new cluster.
func (m method) start(t *testing.T, more ...change) *scene {
	t.Helper()
	s := m.cluster(t, m.teams...)
	s.create("kata", slices.Concat(m.spec, more)...)
	return s
}

// installs holds a function that returns the saved cluster, for each method and list of teams. Many tests start from the same one.
var installs sync.Map

// installed returns a cluster in which CcRuntime kata is Ready. Its log and its counts start there.
func (m method) installed(t *testing.T) *scene {
	t.Helper()
	install, _ := installs.LoadOrStore(fmt.Sprintf("%s %q", m.name, m.teams), sync.OnceValue(func() (saved []byte) {
		t.Run("install", func(t *testing.T) {
			s := m.cluster(t, m.teams...)
			// Letting the cluster run ahead of the manager takes far fewer passes.
			s.manual = true
			s.create("kata", m.spec...)
			s.converge()
			var err error
			saved, err = json.Marshal(s.world)
			s.must(err)
		})
		return saved
	}))
	saved := install.(func() []byte)()
	if saved == nil {
		t.Fatal("the install that this test starts from has failed")
	}
	s := restore(t, saved)
	s.log.begin("> CcRuntime kata is installed")
	return s
}
