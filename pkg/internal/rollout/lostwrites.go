package rollout

import (
	"fmt"
	"slices"

	nodev1 "k8s.io/api/node/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/podpolicy"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/podrules"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

const (
	// lostWritesUpdate is the ID of the update that has the API server refuse a pod whose writes would be lost.
	lostWritesUpdate = "refuseLostWrites"
	// offeredWithAnnotation holds, on a policy, the ID of the update of the nodes that was offered together with that one, and so accepts both.
	offeredWithAnnotation = "ccruntime.confidentialcontainers.org/offered-with"
)

// refusesLostWrites is true from the start of a class that no workload can be using yet. Any other waits for the admin.
func refusesLostWrites(f *fleet.Fleet, class string, inForce podpolicy.Classes) bool {
	published, isCovered := inForce[class]
	if published.RefusesLostWrites || acceptsLostWritesUpdate(f) {
		return true
	}
	hasRuntimeClass := slices.ContainsFunc(f.RuntimeClasses, func(c nodev1.RuntimeClass) bool { return c.Handler == class })
	mayBeInUse := isCovered || hasRuntimeClass || f.Any(func(m *fleet.Member) bool { return m.Offers(class) })
	return !mayBeInUse
}

func acceptsLostWritesUpdate(f *fleet.Fleet) bool {
	if policy := fleet.Find(f.AdmissionPolicies, podpolicy.Name(f.Runtime.Name)); policy != nil {
		if both := policy.Annotations[offeredWithAnnotation]; both != "" && f.AcceptsUpdate(both) {
			return true
		}
	}
	return f.AcceptsUpdate(lostWritesUpdate)
}

// onlyWarnedOfLostWrites names the classes that lose a pod's writes, and still let it start.
func onlyWarnedOfLostWrites(target resolve.Resolved, covered podpolicy.Classes) (classes []string) {
	for _, class := range target.Classes {
		if facts := covered[class.Name]; facts.SharesFiles == podrules.No && !facts.RefusesLostWrites {
			classes = append(classes, class.Name)
		}
	}
	return classes
}

// lostWritesOffer adds to the offer of an update of the nodes, which may be nil.
func lostWritesOffer(f *fleet.Fleet, ofNodes *fleet.Notice, classes []string) *fleet.Notice {
	rule := fmt.Sprintf("refuse a new pod of %s whose writes to a persistent volume would be lost", phrase.Some(classes))
	howTo := fmt.Sprintf("It changes no node. `ccruntime check` finds such workloads; once they are fixed, accept it with %s",
		f.Command(fleet.UpdateRequest, lostWritesUpdate))
	if ofNodes == nil {
		return fleet.Noticef(v1beta1.ReasonOperatorUpdated, "this operator can %s, and so far only warns. %s", rule, howTo)
	}
	return fleet.Noticef(ofNodes.Reason, "%s. That command also has the API server %s. You can have that rule alone. %s", ofNodes.Message, rule, howTo)
}
