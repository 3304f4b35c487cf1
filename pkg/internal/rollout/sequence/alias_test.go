package sequence

import (
	"testing"

	nodev1 "k8s.io/api/node/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/standin/memory"
)

func (s *scene) expectAliasFor(handler string) {
	s.Helper()
	class := memory.Find[*nodev1.RuntimeClass](s.world, alias)
	s.must(unless(class != nil && class.Handler == handler, "the alias is %v, want one for %s", class, handler))
}

func TestAPodOfTheAliasKeepsItsHandlerThroughASwap(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.with("the alias", withAlias(qemu)).installed(t)
		pod := s.runPod("app", alias, "worker-1")
		s.settle()
		s.edit("kata", "swap the class and the alias", classes(clh), withAlias(clh))
		s.playOut()
		s.expectRunning(pod)
		s.expectUnchanged("worker-1")
		s.expectStatus(stalled, v1beta1.ReasonPodsInUse, "default/app")

		s.delete(pod)
		s.converge()
		s.expectAliasFor(clh)
		s.expectServing(alias, bothWorkers...)
	})
}

func TestAPodFromBeforeTheAliasMovedKeepsItsHandler(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.with("two classes and the alias", classes(qemu, clh), withAlias(qemu)).installed(t)
		older := s.runPod("older", alias, "worker-1")
		s.settle()
		s.edit("kata", "move the alias", withAlias(clh))
		s.converge()
		s.expectAliasFor(clh)
		s.runPod("newer", alias, "worker-1")
		s.settle()

		s.edit("kata", "drop the class that the alias stood for", classes(clh))
		s.playOut()
		s.expectRunning(older)
		s.expectStatus(stalled, v1beta1.ReasonPodsInUse, "default/older")

		// The newer pod has the handler that stays, so it blocks nothing.
		s.delete(older)
		s.converge()
	})
}

func TestTheAliasDoesNotMoveToAClassThatNoNodeOffers(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.on(4).with("the alias", withAlias(qemu)).installed(t)
		s.breakShim(payloadV1, clh)
		s.keepServing(alias, m.spared()...)
		s.edit("kata", "give the alias to a new class that is broken", classes(qemu, clh), withAlias(clh))
		s.playOut()
		s.expectRolledBack()
		s.expectAliasFor(qemu)
		s.expectServing(alias, fourWorkers...)
	})
}
