package sequence

import (
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"

	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
	"github.com/ccruntime/ccruntime/test/standin/memory"
)

// withNewDefaults is a later release's resolver. It gives each class a timeout on the node, and a label in its RuntimeClass.
func withNewDefaults(cr *v1beta1.CcRuntime) (resolve.Resolved, resolve.Findings) {
	resolved, findings := resolve.Resolve(cr)
	for i := range resolved.Classes {
		resolved.Spec.Classes[i].KataCreateTimeout = 120
		resolved.Classes[i].GPUSelector = map[string]string{"kubernetes.io/os": "linux"}
	}
	return resolved, findings
}

func (s *scene) upgradeToNewDefaults() {
	s.Helper()
	s.admin("upgrade to an operator with new defaults", func() {
		s.manager = newManager(s.world, installerV2)
		s.manager.resolve = withNewDefaults
	})
	s.converge()
}

// updateID is the value that accepts the update, and is empty if there is none.
func (s *scene) updateID() string {
	offer := meta.FindStatusCondition(s.runtime("kata").Status.Conditions, v1beta1.ConditionUpdateAvailable)
	if offer == nil {
		return ""
	}
	return regexp.MustCompile(`/update=(\w+)`).FindStringSubmatch(offer.Message)[1]
}

func (s *scene) acceptUpdate() {
	s.Helper()
	s.must(unless(s.updateID() != "", "no update is offered"))
	s.edit("kata", "accept the update", annotated(v1beta1.AnnotationUpdate, s.updateID()))
}

func (s *scene) revisionsOnHosts() (revisions []string) {
	for _, node := range s.nodes() {
		revisions = append(revisions, s.world.Host(node.Name).Model.Revision())
	}
	return revisions
}

func (s *scene) expectUnmoved(before []string) {
	s.Helper()
	s.must(unless(slices.Equal(s.revisionsOnHosts(), before), "the hosts have gone from %v to %v", before, s.revisionsOnHosts()))
	s.expectSet("disrupted nodes", s.touched())
}

func (s *scene) hasNewClassDefault() bool {
	return memory.Find[*nodev1.RuntimeClass](s.world, qemu).Scheduling.NodeSelector["kubernetes.io/os"] != ""
}

func TestANewDefaultMovesNoNodeUntilItIsAccepted(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		starts := map[string]func(*testing.T) *scene{"this release": m.installed}
		for _, state := range []string{"a662d4f/" + m.name + "-at-rest", "3dd39c2/" + m.name + "-at-rest", "3dd39c2/" + m.name + "-attesting"} {
			starts[state] = func(t *testing.T) *scene {
				s, _ := restoreReleased(t, state)
				return s
			}
		}
		for name, start := range starts {
			t.Run(name, func(t *testing.T) {
				s := start(t)
				before := s.revisionsOnHosts()
				s.upgradeToNewDefaults()
				s.expectStatus(v1beta1.ConditionUpdateAvailable, v1beta1.ReasonOperatorUpdated, "new defaults for "+qemu)

				s.edit("kata", "what changes no node", atOnce("2"), allowing("agent.policy"), annotated(v1beta1.AnnotationUpdate, "an-earlier-one"))
				s.delete(s.record())
				s.converge()
				s.expectUnmoved(before)

				s.acceptUpdate()
				s.converge()
				s.must(unless(s.revisionsOnHosts()[1] != before[1] && s.hasNewClassDefault(), "the accepted defaults have not arrived"))
				s.must(unless(s.updateID() == "", "the update is still offered"))
			})
		}
	})
}

func TestANewDefaultOfARuntimeClassWaitsToo(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.installed(t)
		s.upgradeToNewDefaults()
		s.delete(memory.Find[*nodev1.RuntimeClass](s.world, qemu))
		s.must(unless(!s.hasNewClassDefault(), "the RuntimeClass has changed unasked"))
		s.edit("kata", "accept from Git", func(cr *v1beta1.CcRuntime) { cr.Spec.Rollout.AcceptUpdate = s.updateID() })
		s.converge()
		s.must(unless(s.hasNewClassDefault(), "the RuntimeClass lacks the accepted default"))
	})
}

func TestANewDefaultComesWithTheNextEditThatChangesTheNodes(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.installed(t)
		before := s.revisionsOnHosts()
		s.upgradeToNewDefaults()
		for what, edit := range map[string]change{
			"spell out a default": func(cr *v1beta1.CcRuntime) { cr.Spec.Config.InstallType = v1beta1.InstallBundle },
			"add the alias":       aliasOf(qemu),
		} {
			s.edit("kata", what, edit)
			s.converge()
		}
		s.edit("kata", "a mistyped image", payload(payloadTypo))
		s.settle()
		s.edit("kata", "undo that", payload(payloadV1))
		s.converge()
		s.expectUnmoved(before)
		s.must(unless(s.updateID() != "", "the update is no longer offered"))

		s.edit("kata", "upgrade", payload(payloadV2))
		s.converge()
		wanted, _ := withNewDefaults(s.runtime("kata"))
		s.must(unless(s.revisionsOnHosts()[1] == wanted.Spec.Revision() && s.updateID() == "", "the defaults did not come with the edit"))
	})
}

func TestANewerOperatorDoesNotTryAFailedRevisionAgain(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.installed(t)
		s.edit("kata", "a payload whose shim fails", payload(payloadBroken), untriable)
		s.linger(2 * time.Minute)
		before := s.revisionsOnHosts()
		s.forgetDisruptions()
		s.admin("upgrade to an operator with new defaults", func() {
			s.manager = newManager(s.world, installerV2)
			s.manager.resolve = withNewDefaults
		})
		s.linger(2 * time.Minute)
		s.expectStatus(stalled, v1beta1.ReasonRolledBack, "is back")
		s.expectUnmoved(before)
	})
}

func TestTheGuestsOfAReleasedInstallAreLockedOnlyOnceTheUpdateIsAccepted(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s, _ := restoreReleased(t, "3dd39c2/"+m.name+"-attesting")
		before := s.revisionsOnHosts()
		s.restartManager(installerV2)
		s.converge()
		s.expectUnmoved(before)

		s.acceptUpdate()
		s.converge()
		resolved, _ := resolve.Resolve(s.runtime("kata"))
		isLocked := slices.ContainsFunc(resolved.Spec.Classes, func(class nodespec.Class) bool { return class.Locked })
		s.must(unless(isLocked && s.revisionsOnHosts()[1] == resolved.Spec.Revision(), "the hosts have %v, for %+v", s.revisionsOnHosts(), resolved.Spec))
	})
}
