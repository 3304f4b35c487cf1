package integration

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/cluster"
	"github.com/ccruntime/ccruntime/test/controlplane"
	"github.com/ccruntime/ccruntime/test/standin/kubelet"
	"github.com/ccruntime/ccruntime/test/standin/mco"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the property test's first seed")
	seedCount = flag.Uint64("seeds", 2, "how many seeds the property test runs on each carrier")
)

const (
	chaosSteps   = 30
	longestPause = 600 * time.Millisecond
	// One request in faultOdds fails in each of the two ways.
	faultOdds  = 12
	drainFault = `error when evicting pods/"db-0": Cannot evict pod as it would violate the pod's disruption budget`
)

// chaos mistreats a scene. A seed fixes its moves, though not how they interleave with the manager's.
type chaos struct {
	*scene
	random, faults *rand.Rand
	proxy          *controlplane.Proxy
	workers        []string
	joined         int
}

func pick[T any](c *chaos, choices ...T) T { return choices[c.random.IntN(len(choices))] }

var moves = map[string]func(*chaos){
	"payload": func(c *chaos) { c.edit(payload(pick[v1beta1.ImageReference](c, payloadV1, payloadV2, payloadTypo))) },
	"classes": func(c *chaos) { c.edit(pick(c, classes(qemu), classes(qemu, clh), classes(clh, tdx))) },
	"selector": func(c *chaos) {
		c.edit(pick(c, defaultSelector, selecting(chosen), selecting("!kata,"+mco.NodeRole+"worker")))
	},
	"confirm": (*chaos).confirmIfAsked,
	"retry":   func(c *chaos) { c.edit(annotated(v1beta1.AnnotationRetry, fmt.Sprint(c.random.Uint64()))) },
	"pace":    func(c *chaos) { c.edit(pick(c, atOnce("1"), atOnce("50%"), suspended(true), suspended(false))) },
	"relabel": func(c *chaos) { c.label(pick(c, c.workers...), pick(c, chosen, "kata-")) },
	"join": func(c *chaos) {
		c.joined++
		name := fmt.Sprintf("joined-%d", c.joined)
		c.join(node(name, "worker", pick(c, chosen, "spare=true")))
		c.workers = append(c.workers, name)
	},
	"leave": func(c *chaos) {
		if i := c.random.IntN(len(c.workers)); len(c.workers) > 2 {
			c.must(c.Fleet.Remove(c.Context(), c.workers[i]))
			c.workers = slices.Delete(c.workers, i, i+1)
		}
	},
	"degrade": func(c *chaos) {
		if name := pick(c, c.workers...); c.MCO != nil {
			c.MCO.FailDrain(name, drainFault)
		} else {
			c.machine(name).Model().Fail(nodehost.Apply, "HostError", "I/O error")
		}
	},
	"power off": func(c *chaos) { c.must(c.machine(pick(c, c.workers...)).PowerOff(c.Context())) },
	"heal":      (*chaos).healNodes,
	"heal too":  (*chaos).healNodes,
	"pods":      func(c *chaos) { c.deleteOurPods() },
	"watches":   func(c *chaos) { c.proxy.Disconnect() },
	"restart": func(c *chaos) {
		c.proxy.Inject(nil)
		c.restartManager()
		c.proxy.Inject(c.fault)
	},
}

func (c *chaos) fault(r *http.Request) controlplane.Fault {
	if roll := c.faults.IntN(faultOdds); roll < 2 && !r.URL.Query().Has("watch") {
		return []controlplane.Fault{controlplane.Refuse, controlplane.LoseReply}[roll]
	}
	return controlplane.Pass
}

func (c *chaos) confirmIfAsked() {
	if cr := c.runtime(); hasReason(cr, v1beta1.ReasonRemovalUnconfirmed) == nil {
		c.follow(meta.FindStatusCondition(cr.Status.Conditions, v1beta1.ConditionReady).Message, "annotate")
	}
}

func (c *chaos) healNodes() {
	for _, name := range c.workers {
		c.machine(name).Model().Heal()
		c.must(c.machine(name).PowerOn(c.Context()))
		if c.MCO != nil {
			c.MCO.FailDrain(name, "")
		}
	}
}

// The stand-ins check all along that no node is in two custom pools, that no
// pool is deleted under a node, and that no unverified node is labelled.
func TestAnyMixOfEditsChurnAndFaultsConverges(t *testing.T) {
	t.Parallel()
	for seed := *firstSeed; seed < *firstSeed+*seedCount; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			nodes := func() []kubelet.Node {
				return append(subset(2, 3), node("infra-0", "worker", "infra"), cluster.Master("master-0"))
			}
			onBothCarriers(t, nodes, func(s *scene) { runChaos(s, seed) })
		})
	}
}

func runChaos(s *scene, seed uint64) {
	c := &chaos{
		scene: s, proxy: s.behindProxy(), workers: []string{"worker-0", "worker-1", "worker-2", "infra-0"},
		random: rand.New(rand.NewPCG(seed, 0)), faults: rand.New(rand.NewPCG(seed, 1)),
	}
	if s.MCO != nil {
		s.addPool("infra")
		// Here a reboot takes milliseconds, and the injected faults can keep the manager from a node for seconds.
		// The random sequences in memory hold this rule at every move.
		s.tolerated = kubelet.LabelOutlived
	}
	s.Fleet.Registry.Withhold(payloadTypo)
	s.apply(kata(pick(c, defaultSelector, selecting(chosen))))
	c.proxy.Inject(c.fault)
	var played []string
	defer func() { s.Log("moves:", strings.Join(played, ", ")) }()
	for range chaosSteps {
		time.Sleep(time.Duration(c.random.Int64N(int64(longestPause))))
		name := pick(c, slices.Sorted(maps.Keys(moves))...)
		played = append(played, time.Now().Format("05.0 ")+name)
		moves[name](c)
	}

	c.healNodes()
	c.proxy.Inject(nil)
	// Half the runs are deleted as they stand.
	if seed%2 == 1 {
		s.label(c.workers[0], chosen)
		// A node that left under the installer may have failed the revision.
		s.edit(suspended(false), payload(payloadV2), selecting(chosen), annotated(v1beta1.AnnotationRetry, "last"))
		s.await(func() error {
			c.confirmIfAsked()
			return s.isInstalled(s.namesOf(&corev1.NodeList{}, "", client.HasLabels{"kata"}))
		})
	}
	s.uninstall()
	s.expect(disruptionsOf(s.machine("master-0")) == disruptions{}, "the master was disrupted")
}
