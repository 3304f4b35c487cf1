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
	// mayBlockCanaries is true of only some runs, because the invariants about canaries end with the first block.
	mayBlockCanaries bool
	// serial numbers new nodes and pods.
	serial int
}

func pick[T any](c *chaos, choices ...T) T { return choices[c.random.IntN(len(choices))] }

func TestRandomMovesKeepTheInvariantsAndConverge(t *testing.T) {
	forSeeds(t, *seedCount, func(t *testing.T, seed uint64) string { return runChaos(t, seed, randomMoves) })
}

// forSeeds takes a run that returns its log.
func forSeeds(t *testing.T, count uint64, run func(*testing.T, uint64) string) {
	t.Parallel()
	first, last := uint64(1), count
	if *onlySeed != 0 {
		first, last = *onlySeed, *onlySeed
	}
	for seed := first; seed <= last; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			if log := run(t, seed); *onlySeed != 0 {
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

// newChaos has no scene yet.
func newChaos(t *testing.T, seed uint64, grounds []method) *chaos {
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("to replay: go test ./pkg/internal/rollout/sequence -run Random -seed %d", seed)
		}
	})
	return &chaos{random: rand.New(rand.NewPCG(seed, 0)), method: grounds[seed%uint64(len(grounds))], mayBlockCanaries: seed%3 == 0}
}

// runChaos returns the log.
func runChaos(t *testing.T, seed uint64, moves int) string {
	c := newChaos(t, seed, grounds)
	c.scene = c.method.cluster(t, "a", "a", "a", "b")
	c.giveTDX("worker-1", "worker-2")
	c.manual = true
	if c.method.name == takeover.name {
		c.layOutArchivedOperator()
		c.takingOver = true
	} else {
		c.create("kata", append(slices.Clone(c.method.spec), liftingTaint)...)
	}
	for range moves {
		c.move(c.adminMove)
	}
	c.repair()
	if c.invariants.service.awaitsRestoring(c.runtime("kata")) {
		c.settleFailedUpdate()
	}
	if c.takingOver {
		c.editKata("resume, with "+payloadV1, func(cr *v1beta1.CcRuntime) {
			cr.Spec.Suspend, cr.Spec.Rollout.Windows, cr.Spec.Config.PayloadImage = false, nil, payloadV1
		})
		c.insist()
	}
	// One run in three is deleted as it stands.
	if c.random.IntN(3) > 0 {
		c.makeSpecsSound()
		c.giveUpOnShieldedNodes()
		c.insist()
	}
	if cr := c.runtime("kata"); cr != nil && cr.DeletionTimestamp == nil {
		c.delete(cr)
	}
	c.giveUpOnShieldedNodes()
	c.deleteAll()
	return c.log.String()
}

// move is the cluster's, the manager's or the admin's.
func (c *chaos) move(adminMove func()) {
	roll := c.random.IntN(100)
	moves := slices.Collect(c.world.Moves())
	switch {
	case roll < 60 && len(moves) > 0:
		c.play(pick(c, moves...))
	case roll < 90 && roll >= 55 && len(c.runtimes()) > 0:
		c.passOnce()
	case roll >= 90, roll < 10:
		adminMove()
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
	c.takingOver = c.takingOver && !isReady(c.runtime("kata"))
	if c.takingOver {
		pick(c, otherMoves...)(c)
	} else {
		pick(c, slices.Concat(removingMoves, otherMoves)...)(c)
	}
}

// removingMoves may take a class off a node. A move is listed twice to make it more likely.
var removingMoves = []func(*chaos){(*chaos).editClasses, (*chaos).editSelector, (*chaos).createOrDelete, (*chaos).relabel, (*chaos).relabel}

var otherMoves = []func(*chaos){
	(*chaos).editPayload, (*chaos).editPayload, (*chaos).editPace, (*chaos).editSuspend,
	(*chaos).addOrRemoveNode, (*chaos).scaleInABurst, (*chaos).switchPower, (*chaos).cordonNode, (*chaos).runUserPod, (*chaos).runUserPod,
	(*chaos).repair, (*chaos).repair, (*chaos).retireArchivedOperator, (*chaos).retireArchivedOperator, (*chaos).settle,
	(*chaos).editWindows, (*chaos).editApproval, (*chaos).followAdvice, (*chaos).loseRecord, (*chaos).forgeEvent, (*chaos).obstruct,
	func(c *chaos) { c.wait(pick(c, 30*time.Second, 10*time.Minute)) },
}

func (c *chaos) worker() string {
	return pick(c, slices.DeleteFunc(c.nodes(), func(node *corev1.Node) bool { return node.Name == "master-0" })...).Name
}

func (c *chaos) editKata(what string, changes ...change) {
	if c.runtime("kata") != nil {
		c.edit("kata", what, changes...)
	}
}

func (c *chaos) editPayload() {
	image := pick[v1beta1.ImageReference](c, payloadV1, payloadV2, payloadV1, payloadV2, payloadTypo, payloadBroken, payloadBroken, payloadBreaksTDX)
	if c.method.class == enclave {
		image = pick[v1beta1.ImageReference](c, enclaveV1, enclaveV2, enclaveV1, enclaveV2, enclaveTypo)
	}
	c.editKata(string(image), payload(image), c.eitherWay())
}

// eitherWay makes one update in three one that cannot be tried beside the last.
func (c *chaos) eitherWay() change {
	if c.method.class == enclave {
		return triable
	}
	return pick[change](c, triable, triable, untriable)
}

func (c *chaos) editApproval() {
	approval := pick(c, v1beta1.ApprovalAutomatic, v1beta1.ApprovalAutomatic, v1beta1.ApprovalManual)
	c.editKata("approval "+string(approval), func(cr *v1beta1.CcRuntime) { cr.Spec.Rollout.Approval = approval })
}

func (c *chaos) editClasses() {
	if c.method.class != enclave {
		c.setClasses(pick(c, [][]v1beta1.ClassName{{qemu}, {qemu, "kata-fc"}, {"kata-fc"}, {qemu, tdx}, {"kata-fc", tdx}, {qemuTypo}}...)...)
	}
}

// setClasses gives the alias to the first class, or to none.
func (c *chaos) setClasses(names ...v1beta1.ClassName) {
	aliased := pick(c, "", string(names[0]))
	c.editKata(fmt.Sprintf("classes %v, with the alias for %q", names, aliased), classes(names...), withAlias(aliased))
}

func (c *chaos) obstruct() {
	if c.mayBlockCanaries {
		c.blockCanaries(pick(c, obstacles...))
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
		for _, reason := range []string{v1beta1.ReasonRemovalUnconfirmed, v1beta1.ReasonRolledBack, v1beta1.ReasonTrialFailed, v1beta1.ReasonNodeLost} {
			if c.checkStalled(cr.Name, reason) == nil && annotateCommand.MatchString(c.message(cr.Name)) {
				c.follow(cr.Name)
			}
		}
	}
}

// approveIfAsked approves the first revision that a CcRuntime's message names, if it asks for that.
func (c *chaos) approveIfAsked(cr *v1beta1.CcRuntime) {
	message := c.message(cr.Name)
	if !strings.Contains(message, approveField) {
		return
	}
	for word := range strings.FieldsSeq(message) {
		for _, revision := range cr.Status.History {
			if strings.Contains(word, revision.Revision) {
				c.edit(cr.Name, "approve "+revision.Revision, approving(revision.Revision))
				return
			}
		}
	}
}

// doAsAsked does all that the status asks of the admin. The specs must be sound.
func (c *chaos) doAsAsked() {
	for range 2 {
		c.settle()
		for _, cr := range c.runtimes() {
			c.approveIfAsked(cr)
		}
		c.followAdvice()
	}
}

func (c *chaos) insist() {
	c.doAsAsked()
	c.converge()
}

func (c *chaos) loseRecord() {
	if record := c.record(); record != nil {
		c.delete(record)
		// With no stored good revision a failure halts, and nothing is restored.
		c.invariants.service.owed = nil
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
	name := fmt.Sprint("joined-", c.serial)
	c.join(name, pick(c, "a", "b", ""))
	if c.random.IntN(2) == 0 {
		c.giveTDX(name)
	}
}

// mostNodes keeps a run quick.
const mostNodes = 7

// scaleInABurst has an autoscaler launch several nodes at once, or take several away.
func (c *chaos) scaleInABurst() {
	size := 2 + c.random.IntN(2)
	if len(c.nodes())+size > mostNodes+1 {
		for range size {
			c.scrap(c.worker())
		}
		c.beatTheMCO()
		return
	}
	template := teamA()
	cr := c.runtime("kata")
	if cr != nil && len(cr.Spec.StartupTaints) > 0 && c.random.IntN(2) == 0 {
		template = promising()
	}
	if isCustom(newRuntime("kata", c.method.spec...)) {
		delete(template.Labels, classLabel)
	}
	var names []string
	for range size {
		c.serial++
		names = append(names, fmt.Sprint("joined-", c.serial))
	}
	c.launch(template, names...)
}

// giveUpOnShieldedNodes scraps the nodes that nothing will serve, as their autoscaler would in the end.
func (c *chaos) giveUpOnShieldedNodes() {
	cr := c.runtime("kata")
	liftsTaints := cr != nil && cr.DeletionTimestamp == nil && len(cr.Spec.StartupTaints) > 0
	for _, node := range c.nodes() {
		if isShielded(node) && (!liftsTaints || !selects(cr, node.Labels)) {
			c.scrap(node.Name)
			c.join(node.Name, node.Labels[teamLabel])
		}
	}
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
	offered := slices.DeleteFunc([]string{"kata-fc", qemu, qemuNext, clh, tdx, alias, enclave}, func(class string) bool { return !c.canSchedule(class, node) })
	if len(offered) > 0 {
		c.serial++
		c.runPod(fmt.Sprint("app-", c.serial), pick(c, offered...), node.Name)
	}
}

// repair takes away all that a rollout may rightly wait for, outside the specs.
func (c *chaos) repair() {
	c.retireArchivedOperator()
	if c.invariants.exposure.canariesBlocked {
		c.unblockCanaries()
	}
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

// makeSpecsSound leaves each CcRuntime with an image that works, with classes that any node can run, and with nodes of its own.
func (c *chaos) makeSpecsSound() {
	if cr := c.runtime("kata"); cr != nil {
		if slices.Contains([]v1beta1.ImageReference{payloadTypo, payloadBroken, payloadBreaksTDX}, cr.Spec.Config.PayloadImage) {
			c.editKata(payloadV2, payload(payloadV2))
		}
		if listsClass(cr, tdx) || listsClass(cr, qemuTypo) {
			c.setClasses(qemu)
		}
	}
	c.releaseBrakes()
	workers := slices.DeleteFunc(c.nodes(), func(node *corev1.Node) bool { return node.Name == "master-0" })
	c.assign(workers[0].Name, "a")
	c.assign(workers[1].Name, "b")
}

// releaseBrakes takes away all that a rollout may rightly wait for, inside the spec.
func (c *chaos) releaseBrakes() {
	c.editKata("resume", suspended(false), func(cr *v1beta1.CcRuntime) { cr.Spec.Rollout.Approval = "" })
	c.editKata("no windows", anyTime)
	if c.runtime("other") != nil {
		c.editKata("select team a", forTeam("a"))
	}
}
