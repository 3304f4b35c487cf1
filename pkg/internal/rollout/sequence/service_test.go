package sequence

import (
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/standin/memory"
)

// A node serves a class if a pod of that class can be scheduled on it, and then starts there.

func isSchedulable(class *nodev1.RuntimeClass, node *corev1.Node) bool {
	if class == nil || len(node.Spec.Taints) > 0 {
		return false
	}
	return class.Scheduling == nil || labels.SelectorFromValidatedSet(class.Scheduling.NodeSelector).Matches(labels.Set(node.Labels))
}

// offer is one RuntimeClass on one node.
type offer struct{ node, class string }

// whyNotServed is empty if the node serves the class.
func (o offer) whyNotServed(world *memory.Cluster) string {
	class, host := memory.Find[*nodev1.RuntimeClass](world, o.class), world.Host(o.node)
	switch {
	case class == nil:
		return "there is no such RuntimeClass"
	case !isSchedulable(class, memory.Find[*corev1.Node](world, o.node)):
		return "its pods cannot be scheduled there"
	case !slices.Contains(host.Handlers(), class.Handler):
		return "the runtime lacks the handler " + class.Handler
	}
	return host.Model.ShimError(class.Handler) + host.Model.GuestError(class.Handler)
}

// service follows what the nodes of CcRuntime kata serve.
type service struct {
	// promised must be served after every move.
	promised []offer
	// owed must be served again once a failed update has settled. It is what was served
	// when a sound spec was last rolled out, less what the admin has given up since.
	owed []offer
}

// isDoomed reports whether the spec asks for an update that must not succeed.
func (s service) isDoomed(cr *v1beta1.CcRuntime) bool {
	switch image := cr.Spec.Config.PayloadImage; {
	case image == payloadBroken, image == payloadTypo, listsClass(cr, qemuTypo):
		return true
	case image == payloadBreaksTDX:
		return listsClass(cr, tdx) && slices.ContainsFunc(s.owed, func(o offer) bool { return o.class == tdx })
	}
	return false
}

// awaitsRestoring reports whether there is a failed update to judge.
func (s service) awaitsRestoring(cr *v1beta1.CcRuntime) bool {
	return len(s.owed) > 0 && s.isDoomed(cr)
}

// noteService is called at rest.
func (v *invariants) noteService() {
	cr := memory.Find[*v1beta1.CcRuntime](v.world, "kata")
	isRolledOut := cr != nil && !isCustom(cr) && isReady(cr)
	if !isRolledOut || v.service.isDoomed(cr) {
		return
	}
	v.service.owed = nil
	for _, node := range memory.All[*corev1.Node](v.world) {
		for _, class := range memory.All[*nodev1.RuntimeClass](v.world) {
			if o := (offer{node.Name, class.Name}); isAskedFor(cr, o.class) && o.whyNotServed(v.world) == "" {
				v.service.owed = append(v.service.owed, o)
			}
		}
	}
}

func isAskedFor(cr *v1beta1.CcRuntime, class string) bool {
	return listsClass(cr, class) || class == alias && cr.Spec.Config.DefaultRuntimeClassName != ""
}

// checkService is called after every move.
func (v *invariants) checkService() {
	for _, o := range v.service.promised {
		if why := o.whyNotServed(v.world); why != "" {
			v.violate(serviceInterrupted, "%s on %s: %s", o.class, o.node, why)
		}
	}
	v.forgiveService()
}

// forgiveService drops what the admin has given up: the CcRuntime, a node, or a class that a sound
// spec leaves out. A pool has one config, so a rollback may take any of its nodes to that spec.
func (v *invariants) forgiveService() {
	cr := memory.Find[*v1beta1.CcRuntime](v.world, "kata")
	if cr == nil || cr.DeletionTimestamp != nil {
		v.service.owed = nil
		return
	}
	v.service.owed = slices.DeleteFunc(v.service.owed, func(o offer) bool {
		node := memory.Find[*corev1.Node](v.world, o.node)
		return node == nil || !selects(cr, node.Labels)
	})
	if v.service.isDoomed(cr) {
		return
	}
	v.service.owed = slices.DeleteFunc(v.service.owed, func(o offer) bool {
		if class := memory.Find[*nodev1.RuntimeClass](v.world, o.class); o.class == alias {
			return class == nil || class.Handler != cr.Spec.Config.DefaultRuntimeClassName
		}
		return !listsClass(cr, o.class)
	})
}

// expectServiceRestored wants each node to serve what it served before the update. It is for a failure that
// has settled: no node is off or cordoned, and no window, suspend, halt or pod keeps the rollback waiting.
func (s *scene) expectServiceRestored() {
	s.Helper()
	for _, o := range s.invariants.service.owed {
		if why := o.whyNotServed(s.world); why != "" {
			s.invariants.violate(serviceNotRestored, "%s on %s: %s", o.class, o.node, why)
		}
	}
	s.must(s.invariants.afterMove())
}

func (s *scene) expectServing(class string, nodes ...string) {
	s.Helper()
	for _, node := range nodes {
		why := offer{node, class}.whyNotServed(s.world)
		s.must(unless(why == "", "%s does not serve %s: %s", node, class, why))
	}
}

// keepServing wants some nodes to serve a class after every move, until endPromises.
func (s *scene) keepServing(class string, nodes ...string) {
	for _, node := range nodes {
		s.invariants.service.promised = append(s.invariants.service.promised, offer{node, class})
	}
}

func (s *scene) endPromises() { s.invariants.service.promised = nil }

// forgetChanges starts the counts for expectUnchanged again.
func (s *scene) forgetChanges() {
	s.forgetDisruptions()
	clear(s.invariants.exposure.changed)
}

// expectUnchanged wants some nodes to have had no other revision, no reboot and no restart.
func (s *scene) expectUnchanged(nodes ...string) {
	s.Helper()
	for _, node := range nodes {
		s.must(unless(!s.invariants.exposure.changed[node], "%s was given another revision", node))
		s.must(unless(!slices.Contains(s.touched(), node), "%s was disrupted", node))
	}
}

// playOut lets time pass until no node has changed for a minute. As on a real
// cluster, a reboot takes longer than a canary needs in order to fail.
func (s *scene) playOut() {
	s.Helper()
	const mostMinutes = 60
	for range mostMinutes {
		before := s.invariants.exposure.has
		release := s.hold(endOfReboot)
		for range 3 {
			s.settle()
			s.wait(20 * time.Second)
		}
		s.settle()
		release()
		if reboot, isDue := s.nextMove(); isDue {
			s.play(reboot)
		} else if maps.Equal(before, s.invariants.exposure.has) {
			return
		}
	}
	s.Fatalf("nodes still change after %d minutes", mostMinutes)
}

// playOutLater first waits until canaries that gave no answer are due again.
func (s *scene) playOutLater() {
	s.Helper()
	s.wait(time.Hour)
	s.playOut()
}

// expectRolledBack wants the status to tell of a finished rollback, and the hosts to bear that out.
func (s *scene) expectRolledBack(words ...string) {
	s.Helper()
	s.expectServiceRestored()
	s.expectStatus(stalled, v1beta1.ReasonRolledBack, append(words, "is back")...)
}

// expectAnyStall is for stories in which the reason does not matter.
func (s *scene) expectAnyStall() {
	s.Helper()
	s.must(unless(meta.IsStatusConditionTrue(s.runtime("kata").Status.Conditions, stalled), "kata is not Stalled: %s", s.message("kata")))
}

// expectOutcomeOf checks the history of the one revision that has a payload.
func (s *scene) expectOutcomeOf(image string, want v1beta1.Outcome) {
	s.Helper()
	var got []v1beta1.Outcome
	for _, revision := range s.runtime("kata").Status.History {
		if strings.HasPrefix(revision.Payload, image) {
			got = append(got, revision.Outcome)
		}
	}
	s.must(unless(slices.Equal(got, []v1beta1.Outcome{want}), "the outcomes of %s are %v, want %s", image, got, want))
}
