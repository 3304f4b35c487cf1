package sequence

import (
	"testing"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
)

// moveTag pushes payloadV1 again, with a shim that fails. It returns the image that the tag named before, by digest.
func (s *scene) moveTag() (original string) {
	s.Helper()
	original, err := s.world.Registry.Resolve(payloadV1)
	s.must(err)
	s.admin("push a broken image to "+payloadV1, func() { s.world.Registry.Push(payloadV1) })
	broken, err := s.world.Registry.Resolve(payloadV1)
	s.must(err)
	s.breakShim(broken, "")
	return original
}

func TestARollbackReturnsToTheImageThatWorkedThoughItsTagHasMoved(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.installed(t)
		original := s.moveTag()
		s.edit("kata", "a payload whose shim fails", payload(payloadBroken), untriable)
		s.playOut()
		s.expectRolledBack()
		s.expectPayload(original, bothWorkers...)
	})
}

func TestAnEditThatKeepsTheTagKeepsTheImage(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.installed(t)
		original := s.moveTag()
		s.edit("kata", "add a class", classes(qemu, clh))
		s.playOut()
		s.expectPayload(original, bothWorkers...)
		s.expectServing(qemu, bothWorkers...)
		s.expectServing(clh, bothWorkers...)
		pin := s.runtime("kata").Status.PayloadPin
		s.must(unless(pin != nil && *pin == v1beta1.ImagePin{Image: payloadV1, Pinned: original}, "the pin is %v", pin))
	})
}

func TestANewNodeGetsTheImageThatTheOthersHaveThoughItsTagHasMoved(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.installed(t)
		original := s.moveTag()
		s.join("new", "a")
		s.playOut()
		s.expectPayload(original, "new")
		s.expectServing(qemu, "new")
		s.expectUnchanged(bothWorkers...)
	})
}

// withhold has the registry serve neither a tag nor the digest that it stands for.
func (s *scene) withhold(tag string) (serveAgain func()) {
	digest, err := s.world.Registry.Resolve(tag)
	s.must(err)
	s.world.Registry.Withhold(tag)
	s.world.Registry.Withhold(digest)
	return func() {
		s.world.Registry.ServeAgain(tag)
		s.world.Registry.ServeAgain(digest)
	}
}
