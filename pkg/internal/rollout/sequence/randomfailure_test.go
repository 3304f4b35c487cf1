package sequence

import (
	"testing"
	"time"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
)

// The runs of random_test.go seldom finish an install before they break it, so these start from one.

var failureGrounds = []method{daemonSet, ownPool, workerRole, ownPool.byRestart(), workerRole.byRestart()}

func TestRandomFailedUpdatesLeaveEveryNodeServingWhatItServedBefore(t *testing.T) {
	forSeeds(t, *seedCount/3, func(t *testing.T, seed uint64) string {
		c := newChaos(t, seed, failureGrounds)
		c.scene = c.method.installedWithTDX(t, withAlias(qemu))
		c.manual = true
		if c.random.IntN(3) == 0 {
			c.editKata("a sound update, which may get halfway", payload(payloadV2))
			c.stir(40)
		}
		for range 2 {
			c.obstruct()
			c.editBadly()
			c.stir(60)
			c.must(unless(c.invariants.service.awaitsRestoring(c.runtime("kata")), "there is no failed update to judge"))
			c.settleFailedUpdate()
		}
		return c.log.String()
	})
}

// editBadly asks for an update that must not succeed.
func (c *chaos) editBadly() {
	switch c.random.IntN(5) {
	case 0:
		c.editKata("a payload whose shim fails", payload(payloadBroken), classes(qemu, tdx), withAlias(qemu), c.eitherWay())
	case 1:
		c.editKata("a mistyped class", payload(payloadV1), classes(qemuTypo, tdx), withAlias(qemuTypo))
	case 2:
		c.editKata("a swap, with a payload whose shim fails", payload(payloadBroken), classes(clh), withAlias(clh))
	case 3:
		c.editKata("a swap, with a payload that breaks TDX", payload(payloadBreaksTDX), classes(clh, tdx), withAlias(clh))
	default:
		c.editKata("a payload that breaks TDX", payload(payloadBreaksTDX), classes(qemu, tdx), withAlias(qemu), c.eitherWay())
	}
}

// distractions give up no node and no class, so all that was served is still owed.
var distractions = []func(*chaos){
	(*chaos).editPace, (*chaos).editSuspend, (*chaos).editWindows, (*chaos).switchPower, (*chaos).cordonNode,
	(*chaos).runUserPod, (*chaos).obstruct, (*chaos).followAdvice, (*chaos).repair, (*chaos).settle, (*chaos).scaleUpAndDown,
	func(c *chaos) { c.wait(pick(c, 30*time.Second, 10*time.Minute)) },
}

// scaleUpAndDown launches a burst of nodes, or takes the last burst away.
func (c *chaos) scaleUpAndDown() {
	burst := []string{"joined-1", "joined-2", "joined-3"}
	if c.node(burst[0]) == nil {
		c.launch(teamA(), burst...)
		return
	}
	for _, node := range burst {
		c.scrap(node)
	}
	c.beatTheMCO()
}

func (c *chaos) stir(moves int) {
	for range moves {
		c.move(func() { pick(c, distractions...)(c) })
	}
}

// settleFailedUpdate takes away all that a rollback may rightly wait for, gives it time, and judges the hosts.
func (c *chaos) settleFailedUpdate() {
	c.repair()
	c.releaseBrakes()
	c.playOut()
	// A node that was rebooting could not be uncordoned before.
	c.repair()
	c.playOutLater()
	c.expectServiceRestored()
}

// No node is off here, and so each must serve after every move.
func TestRandomUpdatesThatFailTheirTrialCostNoClassAndNoReboot(t *testing.T) {
	forSeeds(t, *seedCount/3, func(t *testing.T, seed uint64) string {
		c := newChaos(t, seed, failureGrounds)
		c.scene = c.method.installedWithTDX(t, withAlias(qemu))
		c.manual = true
		c.keepServing(qemu, fourWorkers...)
		c.keepServing(alias, fourWorkers...)
		c.keepServing(tdx, fourWorkers[1:]...)
		harmless := []func(*chaos){
			(*chaos).editPace, (*chaos).editSuspend, (*chaos).editWindows, (*chaos).editApproval, (*chaos).runUserPod, (*chaos).obstruct,
			(*chaos).followAdvice, (*chaos).repair, (*chaos).settle, (*chaos).loseRecord,
			func(c *chaos) { c.wait(pick(c, 30*time.Second, 10*time.Minute)) },
		}
		for range 3 {
			image := pick[v1beta1.ImageReference](c, payloadBroken, payloadBreaksTDX, payloadTypo)
			c.editKata(string(image), payload(image))
			for range 80 {
				c.move(func() { pick(c, harmless...)(c) })
			}
		}
		c.settleFailedUpdate()
		c.expectUnchanged(fourWorkers...)
		return c.log.String()
	})
}
