package sequence

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/standin/memory"
)

var (
	onlySeed  = flag.Uint64("seed", 0, "replay this seed of the random test, and print its log")
	seedCount = flag.Uint64("seeds", 18, "how many seeds the random test runs")
)

const randomMoves = 200

var (
	// takeover starts from what the archived operator installed.
	takeover = method{name: "takeover", cluster: onKubernetes, class: qemu}
	// grounds are taken by the seeds in turn.
	grounds = []method{daemonSet, ownPool, custom, takeover, daemonSet, ownPool, workerRole, custom, daemonSet, ownPool.byRestart(), workerRole.byRestart()}
)

// chaos makes random moves. Its seed fixes the cluster and every move.
type chaos struct {
	*scene
	random *rand.Rand
	method method
	// takingOver holds back the removingMoves until a takeover is complete. Until then a node
	// is not ours, so one that is deselected keeps what the archived operator installed.
	takingOver bool
	// serial numbers new nodes and pods.
	serial int
}

func pick[T any](c *chaos, choices ...T) T { return choices[c.random.IntN(len(choices))] }

func TestRandomMovesKeepTheInvariantsAndConverge(t *testing.T) {
	t.Parallel()
	first, last := uint64(1), *seedCount
	if *onlySeed != 0 {
		first, last = *onlySeed, *onlySeed
	}
	for seed := first; seed <= last; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			if log := runChaos(t, seed, randomMoves); *onlySeed != 0 {
				t.Logf("the log:\n%s", log)
			}
		})
	}
}

func TestASeedAlwaysGivesTheSameLog(t *testing.T) {
	t.Parallel()
	// These are the DaemonSet method, our own pool and a custom payload.
	for _, seed := range []uint64{4, 1, 2} {
		if diff := cmp.Diff(runChaos(t, seed, randomMoves/2), runChaos(t, seed, randomMoves/2)); diff != "" {
			t.Errorf("two runs of seed %d differ:\n%s", seed, diff)
		}
	}
}

// runChaos returns the log.
func runChaos(t *testing.T, seed uint64, moves int) string {
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("to replay: go test ./pkg/internal/rollout/sequence -run Random -seed %d", seed)
		}
	})
	c := &chaos{random: rand.New(rand.NewPCG(seed, 0)), method: grounds[seed%uint64(len(grounds))]}
	c.scene = c.method.cluster(t, "a", "a", "a", "b")
	c.manual = true
	if c.method.name == takeover.name {
		c.layOutArchivedOperator()
		c.takingOver = true
	} else {
		c.create("kata", c.method.spec...)
	}
	for range moves {
		c.move()
	}
	c.repair()
	if c.takingOver {
		c.editKata("resume, with "+payloadV1, func(cr *v1beta1.CcRuntime) {
			cr.Spec.Suspend, cr.Spec.Rollout.Windows, cr.Spec.Config.PayloadImage = false, nil, payloadV1
		})
		c.insist()
	}
	// One run in three is deleted as it stands.
	if c.random.IntN(3) > 0 {
		c.makeSpecsSound()
		c.insist()
	}
	c.deleteAll()
	return c.log.String()
}

func (c *chaos) move() {
	roll := c.random.IntN(100)
	moves := slices.Collect(c.world.Moves())
	switch {
	case roll < 60 && len(moves) > 0:
		c.play(pick(c, moves...))
	case roll < 90 && roll >= 55 && len(c.runtimes()) > 0:
		c.passOnce()
	case roll >= 90, roll < 10:
		c.adminMove()
	}
}

func (c *chaos) passOnce() {
	name := pick(c, c.runtimes()...).Name
	if c.random.IntN(3) == 0 {
		c.log.begin("a pass for " + name + " is interrupted")
		c.pass(name, atRandom(c.random))
	} else {
		c.log.begin("a pass for " + name)
		c.pass(name, nil)
	}
}

func (c *chaos) adminMove() {
	if c.takingOver = c.takingOver && !isReady(c.runtime("kata")); c.takingOver {
		pick(c, otherMoves...)(c)
	} else {
		pick(c, slices.Concat(removingMoves, otherMoves)...)(c)
	}
}

// removingMoves may take a class off a node. A move is listed twice to make it more likely.
var removingMoves = []func(*chaos){(*chaos).editClasses, (*chaos).editSelector, (*chaos).createOrDelete, (*chaos).relabel, (*chaos).relabel}

var otherMoves = []func(*chaos){
	(*chaos).editPayload, (*chaos).editPayload, (*chaos).editPace, (*chaos).editSuspend,
	(*chaos).addOrRemoveNode, (*chaos).switchPower, (*chaos).cordonNode, (*chaos).runUserPod, (*chaos).runUserPod,
	(*chaos).repair, (*chaos).repair, (*chaos).retireArchivedOperator, (*chaos).retireArchivedOperator, (*chaos).settle,
	(*chaos).editWindows, (*chaos).followAdvice, (*chaos).loseRecord, (*chaos).forgeEvent,
	func(c *chaos) { c.wait(pick(c, 30*time.Second, 10*time.Minute)) },
}

func (c *chaos) worker() string {
	return pick(c, slices.DeleteFunc(c.nodes(), func(node *corev1.Node) bool { return node.Name == "master-0" })...).Name
}

func (c *chaos) editKata(what string, edit change) {
	if c.runtime("kata") != nil {
		c.edit("kata", what, edit)
	}
}

func (c *chaos) editPayload() {
	image := pick[v1beta1.ImageReference](c, payloadV1, payloadV2, payloadV1, payloadV2, payloadTypo, payloadBroken, payloadBroken)
	if c.method.class == enclave {
		image = pick[v1beta1.ImageReference](c, enclaveV1, enclaveV2, enclaveV1, enclaveV2, enclaveTypo)
	}
	c.editKata(string(image), payload(image))
}

func (c *chaos) editClasses() {
	if c.method.class != enclave {
		names := pick(c, []v1beta1.ClassName{qemu}, []v1beta1.ClassName{qemu, "kata-fc"}, []v1beta1.ClassName{"kata-fc"})
		c.editKata(fmt.Sprint("classes ", names), classes(names...))
	}
}

func (c *chaos) editSelector() {
	if c.random.IntN(2) == 0 {
		c.editKata("select team a", forTeam("a"))
	} else {
		c.editKata("select all workers", forAllWorkers)
	}
}

func (c *chaos) editPace() {
	limit := pick(c, "1", "2", "50%")
	c.editKata("maxUnavailable "+limit, atOnce(limit))
}

func (c *chaos) editSuspend() {
	if cr := c.runtime("kata"); cr != nil {
		c.editKata(fmt.Sprint("suspend ", !cr.Spec.Suspend), suspended(!cr.Spec.Suspend))
	}
}

func (c *chaos) editWindows() {
	if c.random.IntN(3) == 0 {
		c.editKata("a nightly window", nightly)
	} else {
		c.editKata("no windows", anyTime)
	}
}

// followAdvice confirms a removal, or asks for a retry, where the status offers that.
func (c *chaos) followAdvice() {
	for _, cr := range c.runtimes() {
		for _, reason := range []string{v1beta1.ReasonRemovalUnconfirmed, v1beta1.ReasonRolledBack, v1beta1.ReasonNodeLost} {
			if c.checkStalled(cr.Name, reason) == nil && annotateCommand.MatchString(c.message(cr.Name)) {
				c.follow(cr.Name)
			}
		}
	}
}

// insist converges, and first does all that the status asks of the admin.
func (c *chaos) insist() {
	for range 2 {
		c.settle()
		c.followAdvice()
	}
	c.converge()
}

func (c *chaos) loseRecord() {
	if record := c.record(); record != nil {
		c.delete(record)
	}
}

func (c *chaos) forgeEvent() {
	c.complain(c.worker(), "failed to find runtime handler "+qemu, c.world.Now().Add(pick(c, 0, time.Hour)))
}

func (c *chaos) createOrDelete() {
	switch name := pick(c, "kata", "other", "other"); {
	case c.runtime(name) != nil:
		c.delete(c.runtime(name))
	case name == "kata":
		c.create(name, c.method.spec...)
	default:
		c.create(name, classes(clh), forTeam("b"), strategy(newRuntime("kata", c.method.spec...).Spec.OpenShift.UpdateStrategy))
	}
}

func (c *chaos) relabel() { c.assign(c.worker(), pick(c, "a", "a", "b", "")) }

func (c *chaos) addOrRemoveNode() {
	if name := c.worker(); len(c.nodes()) > 4 && c.random.IntN(2) == 0 {
		c.scrap(name)
		c.beatTheMCO()
		return
	}
	c.serial++
	c.join(fmt.Sprint("joined-", c.serial), pick(c, "a", "b", ""))
}

func (c *chaos) switchPower() {
	if name := c.worker(); c.world.Host(name).Off {
		c.powerOn(name)
		c.beatTheMCO()
	} else {
		c.powerOff(name)
	}
}

// beatTheMCO has the manager see a node return before the MCO acts on it, which takes that five seconds.
func (c *chaos) beatTheMCO() {
	if c.world.HasMCO() {
		c.catchUp()
	}
}

func (c *chaos) cordonNode() {
	name := c.worker()
	c.admin("cordon "+name, func() { c.world.Cordon(name, true) })
}

func (c *chaos) runUserPod() {
	node := memory.Find[*corev1.Node](c.world, c.worker())
	for _, class := range []string{"kata-fc", qemu, clh, enclave} {
		if c.canSchedule(class, node) {
			c.serial++
			c.runPod(fmt.Sprint("app-", c.serial), class, node.Name)
			return
		}
	}
}

// repair takes away all that a rollout may rightly wait for, outside the specs.
func (c *chaos) repair() {
	c.retireArchivedOperator()
	for _, node := range c.nodes() {
		if c.world.Host(node.Name).Off {
			c.powerOn(node.Name)
		}
		if node.Spec.Unschedulable && c.world.Host(node.Name).IsUp() {
			c.admin("uncordon "+node.Name, func() { c.world.Cordon(node.Name, false) })
		}
	}
	c.beatTheMCO()
	for _, pod := range memory.All[*corev1.Pod](c.world) {
		if strings.HasPrefix(pod.Name, "app-") && pod.DeletionTimestamp == nil {
			c.delete(pod)
		}
	}
	// A custom payload removes itself, so it cannot even be deleted while its image is missing.
	if cr := c.runtime("kata"); cr != nil && cr.Spec.Config.PayloadImage == enclaveTypo {
		c.editKata(enclaveV2, payload(enclaveV2))
	}
}

// makeSpecsSound leaves each CcRuntime with an image that exists, and with nodes of its own.
func (c *chaos) makeSpecsSound() {
	if cr := c.runtime("kata"); cr != nil && (cr.Spec.Config.PayloadImage == payloadTypo || cr.Spec.Config.PayloadImage == payloadBroken) {
		c.editKata(payloadV2, payload(payloadV2))
	}
	c.editKata("resume", suspended(false))
	c.editKata("no windows", anyTime)
	if c.runtime("other") != nil {
		c.editKata("select team a", forTeam("a"))
	}
	workers := slices.DeleteFunc(c.nodes(), func(node *corev1.Node) bool { return node.Name == "master-0" })
	c.assign(workers[0].Name, "a")
	c.assign(workers[1].Name, "b")
}
