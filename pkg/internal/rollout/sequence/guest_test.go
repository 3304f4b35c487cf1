package sequence

import (
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/standin/memory"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

const (
	rightBroker, wrongBroker = "https://kbs.example.com", "https://kbs.example.org"
	canaryResource           = "default/canary/ping"
)

func (m method) confidential() method { return m.with("a confidential class", classes(qemu, cocoDev)) }

func (m method) attested() method {
	return m.confidential().with("a key broker", attesting(rightBroker, canaryResource))
}

// breakGuest keeps containers from starting in the confidential class of a payload, on every node.
func (s *scene) breakGuest(image string) {
	for _, node := range s.nodes() {
		s.world.Host(node.Name).Model.BreakGuest(image, cocoDev)
	}
}

func (s *scene) expectBroker(url string, nodes ...string) {
	s.Helper()
	for _, node := range nodes {
		got := s.world.BrokerOf(node)
		s.must(unless(got == url, "the guests of %s ask %q, want %s", node, got, url))
	}
}

func TestAContainerThatNeverStartsInTheGuestProvesNothingAndShowsItsError(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.cluster(t, m.teams...)
		s.breakGuest(payloadV1)
		s.install(m.confidential().spec...)
		s.expectSchedulable(cocoDev, bothWorkers...)
		status := s.runtime("kata").Status
		notProvedOn := map[string]int{}
		for _, class := range status.Classes {
			notProvedOn[class.Name] = class.NotProved
		}
		s.must(unless(notProvedOn[cocoDev] == 2 && notProvedOn[qemu] == 0, "the classes are %+v", status.Classes))
		s.expectWords(fmt.Sprint(status.Classes, status.Warnings), []string{nodehost.GuestFailure})

		// This check has never passed, so it holds no update.
		s.breakGuest(payloadV2)
		s.edit("kata", "upgrade", payload(payloadV2))
		s.converge()
		s.expectNeverStalled()
	})
}

func TestAnUpdateWhoseGuestStartsNoContainerIsHeld(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.on(4).confidential().installed(t)
		s.breakGuest(payloadV2)
		s.edit("kata", "a payload whose guest starts no container", payload(payloadV2), untriable)
		s.playOut()
		s.expectHeld(m, cocoDev, nodehost.GuestFailure)
	})
}

func TestAnUpdateToAWrongKeyBrokerIsHeld(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.on(4).attested().installed(t)
		s.expectAttested(metav1.ConditionTrue)
		s.world.RefusingBrokers = []string{wrongBroker}
		s.edit("kata", "a wrong URL", attesting(wrongBroker, canaryResource), untriable)
		s.playOut()
		s.expectHeld(m, cocoDev, memory.BrokerRefusal)
		s.expectBroker(rightBroker, m.spared()...)

		s.edit("kata", "the right URL again", attesting(rightBroker, canaryResource), triable)
		s.converge()
		s.expectBroker(rightBroker, fourWorkers...)
		s.expectAttested(metav1.ConditionTrue)
		s.expectUnchanged("worker-3")
	})
}

func TestAnUpdateToANewKeyBrokerGoesOnOnceThatAnswers(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		const newBroker = "https://new.example.com"
		s := m.attested().installed(t)
		s.world.RefusingBrokers = []string{newBroker}
		s.edit("kata", "a broker that is not set up yet", attesting(newBroker, canaryResource))
		s.playOut()
		s.expectStatus(stalled, v1beta1.ReasonUpdateHeld, memory.BrokerRefusal)

		s.admin("set the broker up", func() { s.world.RefusingBrokers = nil })
		s.converge()
		s.expectBroker(newBroker, bothWorkers...)
		s.expectAttested(metav1.ConditionTrue)
		s.expectOutcomes(good, good)
	})
}
