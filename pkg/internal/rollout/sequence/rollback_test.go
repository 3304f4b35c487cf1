package sequence

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/standin/mco"
	"github.com/ccruntime/ccruntime/test/standin/memory"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

func (s *scene) expectPayload(image string, nodes ...string) {
	s.Helper()
	pinned, err := s.world.Registry.Resolve(image)
	s.must(err)
	for _, node := range nodes {
		s.must(unless(s.world.Host(node).Model.Image() == pinned, "%s has %s, not %s", node, s.world.Host(node).Model.Image(), image))
	}
}

var threeWorkers = []string{"worker-0", "worker-1", "worker-2"}

func TestAnUpdateWhoseShimFailsIsRolledBackWithOneNodeTouched(t *testing.T) {
	forEach(t, paced, "rollback", func(t *testing.T, m method) *scene {
		s := m.onThree().installed(t)
		s.edit("kata", "a payload whose shim fails, three nodes at once", payload(payloadBroken), classes(qemu, clh), atOnce("3"))
		s.linger(time.Minute)
		s.expectStatus(stalled, v1beta1.ReasonRolledBack, "failed on worker-0", nodehost.ShimFailure, "is back")
		s.expectCounts(m.disruption, 2)
		s.expectPayload(payloadV1, threeWorkers...)
		s.expectOffered(qemu, threeWorkers...)
		s.expectNeverUnlabelled(qemu, "worker-1", "worker-2")
		s.expectOutcomes(good, failed)
		return s
	})
}

func TestARetryTriesOneNodeAgainAndRemovingTheAnnotationDoesNot(t *testing.T) {
	each(t, paced, func(t *testing.T, m method) {
		s := m.installed(t)
		s.edit("kata", "a payload whose shim fails", payload(payloadBroken), classes(qemu, clh))
		s.linger(time.Minute)
		s.follow("kata")
		s.linger(time.Minute)
		s.expectStatus(stalled, v1beta1.ReasonRolledBack)
		s.expectCounts(m.disruption, 4)

		s.world.Writes = nil
		s.edit("kata", "remove the annotation", func(cr *v1beta1.CcRuntime) { delete(cr.Annotations, v1beta1.AnnotationRetry) })
		s.linger(time.Minute)
		s.must(unless(len(s.world.Writes) == 0, "the manager made %d writes", len(s.world.Writes)))

		for _, node := range s.nodes() {
			s.world.Host(node.Name).Model.Heal()
		}
		s.follow("kata")
		s.converge()
		s.expectCounts(m.disruption, 5, 1)
	})
}

func TestHaltLeavesTheNodeAsItIs(t *testing.T) {
	each(t, paced, func(t *testing.T, m method) {
		s := m.installed(t)
		s.edit("kata", "a payload whose shim fails", payload(payloadBroken), classes(qemu, clh), halting)
		s.linger(time.Minute)
		s.wait(time.Hour)
		s.linger(time.Minute)
		s.expectStatus(stalled, v1beta1.ReasonCanaryFailed, "worker-0", "held back")
		s.expectPayload(payloadBroken, "worker-0")
		s.expectOffered(qemu, "worker-1")
		s.expectCounts(m.disruption, 1)

		s.edit("kata", "a fix", payload(payloadV2), classes(qemu, "kata-fc"))
		s.converge()
		s.expectCounts(m.disruption, 2, 1)
	})
}

func TestAnUpgradeThatFailsAtBootKeepsTheOldClassesAndIsRolledBack(t *testing.T) {
	t.Parallel()
	s := ownPool.installed(t)
	s.world.Host("worker-0").Model.RejectPayload(payloadV2, "BadPayload", "the tarball is damaged")
	s.edit("kata", "upgrade", payload(payloadV2), untriable, halting)
	s.settle()
	s.expectStatus(stalled, "NotInstalled", "the tarball is damaged")
	s.expectOffered(qemu, "worker-0", "worker-1")

	s.edit("kata", "roll back after all", func(cr *v1beta1.CcRuntime) { cr.Spec.Rollout.OnFailure = v1beta1.FailureRollback })
	s.expectStalled("kata", v1beta1.ReasonRolledBack)
	s.expectOffered(qemu, "worker-0", "worker-1")
	s.expectCounts(memory.Reboot, 2)
}

func TestARegistryThatIsAwayAtBootFailsNoRevision(t *testing.T) {
	t.Parallel()
	s := ownPool.installed(t)
	s.edit("kata", "upgrade", payload(payloadV2), untriable)
	s.playUntil("worker-0", "goes down")
	serveAgain := s.withhold(payloadV2)
	s.linger(2 * time.Minute)
	s.expectStatus(stalled, "NotInstalled", "cannot pull")
	s.expectOutcomes(v1beta1.OutcomeUntested, good)
	serveAgain()
	s.converge()
	s.expectCounts(memory.Reboot, 1, 1)
}

func TestAProvedRevisionIsNotRolledBackForOneBadNode(t *testing.T) {
	each(t, paced, func(t *testing.T, m method) {
		s := m.onThree().installed(t)
		s.world.Host("worker-1").Model.BreakShim(payloadV2, "")
		s.edit("kata", "upgrade", m.upgrade...)
		s.linger(2 * time.Minute)
		s.expectStatus(stalled, v1beta1.ReasonCanaryFailed, "worker-1", "worker-2: held back")
		s.expectOutcomes(good, good)
		s.expectCounts(m.disruption, 1, 1)

		s.edit("kata", "give up on worker-1", annotated(v1beta1.AnnotationAbandon, "worker-1"))
		s.settle()
		s.expectCounts(m.disruption, 1, 1, 1)
	})
}

// playWithQuickCanaries plays the cluster's moves at random, but lets no reboot end while anything else can happen within a minute.
func (s *scene) playWithQuickCanaries(random *rand.Rand) {
	for waited := 0; ; {
		moves := slices.Collect(s.world.Moves())
		quick := slices.DeleteFunc(slices.Clone(moves), func(move memory.Move) bool { return strings.HasSuffix(move.Name, endOfReboot) })
		switch {
		case len(quick) > 0:
			s.play(quick[random.IntN(len(quick))])
		case waited < 3:
			waited++
			s.wait(20 * time.Second)
		case len(moves) > 0:
			waited = 0
			s.play(moves[random.IntN(len(moves))])
		default:
			return
		}
	}
}

func TestInASharedPoolABadRevisionReachesAtMostTwiceItsMaxUnavailable(t *testing.T) {
	t.Parallel()
	m := workerRole
	m.teams = slices.Repeat([]string{"a"}, 5)
	for seed := range 4 {
		limit, first := 1+seed%2, seed >= 2
		t.Run(fmt.Sprintf("maxUnavailable %d, first install %t", limit, first), func(t *testing.T) {
			t.Parallel()
			var s *scene
			if first {
				s = m.start(t, payload(payloadBroken), untriable)
			} else {
				s = m.installed(t)
				s.edit("kata", "a payload whose shim fails", payload(payloadBroken), untriable)
			}
			memory.Edit(s.world, mco.Worker, func(pool *mcfgv1.MachineConfigPool) { pool.Spec.MaxUnavailable = new(intstr.FromInt(limit)) })
			s.playWithQuickCanaries(rand.New(rand.NewPCG(uint64(seed), 0)))
			s.must(unless(len(s.touched()) >= limit && len(s.touched()) <= 2*limit, "%v were rebooted", s.touched()))
			if !first {
				s.expectStatus(stalled, v1beta1.ReasonRolledBack, "is back")
				s.expectOffered(qemu, "worker-0", "worker-1", "worker-2", "worker-3", "worker-4")
				return
			}
			s.expectStatus(stalled, v1beta1.ReasonRolledBack, "It was withdrawn")
			s.must(unless(len(namesOf[*mcfgv1.MachineConfig](s, "-ccruntime-")) == 0, "the MachineConfig is still there"))
			s.edit("kata", "a fix", payload(payloadV1))
			s.converge()
		})
	}
}

func TestASharedPoolThatGoesOnAfterAFailureIsNamedWithTheCommandThatPausesIt(t *testing.T) {
	t.Parallel()
	m := workerRole
	m.teams = slices.Repeat([]string{"a"}, 5)
	s := m.installed(t)
	s.world.Host("worker-1").Model.RejectPayload(payloadV2, "BadPayload", "the tarball is damaged")
	s.edit("kata", "upgrade", payload(payloadV2), untriable)
	s.playUntil("worker-1 finishes", "verify")
	s.expectStatus(stalled, "NotInstalled", "worker-1", `oc patch machineconfigpool worker --type merge -p '{"spec":{"paused":true}}'`)
	s.expectOutcomes(good, good)
}

func TestANodeThatDiesUnderTheChangeAndIsDeletedStillCounts(t *testing.T) {
	each(t, paced, func(t *testing.T, m method) {
		for name, update := range map[string]bool{"a first install": false, "an update": true} {
			t.Run(name, func(t *testing.T) {
				var s *scene
				if m := m.onThree(); update {
					s = m.installed(t)
					s.edit("kata", "upgrade", m.upgrade...)
				} else {
					s = m.start(t)
				}
				s.playUntil("worker-0", m.begins)
				s.powerOff("worker-0")
				s.admin("auto-repair replaces worker-0", func() {
					s.world.Leave("worker-0")
					s.world.Join("worker-3", workerLabels("a"))
				})
				s.settle()
				s.expectStatus(stalled, map[bool]string{false: v1beta1.ReasonNodeLost, true: v1beta1.ReasonRolledBack}[update], "worker-0", "deleted")
				s.must(unless(!slices.Contains(s.touched(), "worker-1") && !slices.Contains(s.touched(), "worker-2"), "%v were touched", s.touched()))
				s.follow("kata")
				s.converge()
			})
		}
	})
}

func TestANodeThatIsLostUnderAProvedRevisionHaltsIt(t *testing.T) {
	t.Parallel()
	s := daemonSet.onThree().installed(t)
	s.edit("kata", "upgrade", daemonSet.upgrade...)
	s.playUntil("worker-1", daemonSet.begins)
	s.powerOff("worker-1")
	s.admin("auto-repair deletes worker-1", func() { s.world.Leave("worker-1") })
	s.expectStalled("kata", v1beta1.ReasonNodeLost)
	s.expectOutcomes(good, good)
	s.expectCounts(memory.Restart, 1)
}

func TestAnEditThatWouldTakeAWorkingClassAwayIsHeldAtPreflight(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.start(t, classes(qemu, clh))
		s.converge()
		for _, node := range s.nodes() {
			s.world.Host(node.Name).Model.LoseClass(payloadV2, clh, "the payload has no /opt/kata/share/vmlinzu")
		}
		before := len(s.world.Disruptions)
		s.edit("kata", "a misspelt kernel", payload(payloadV2))
		s.settle()
		s.expectStatus(stalled, v1beta1.ReasonPreflightFailed, clh, "vmlinzu")
		s.expectOffered(clh, "worker-0", "worker-1")
		s.must(unless(len(s.world.Disruptions) == before, "nodes were disrupted: %v", s.world.Disruptions[before:]))

		s.edit("kata", "give the class up", classes(qemu))
		s.converge()
	})
}
