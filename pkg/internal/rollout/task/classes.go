package task

import (
	"slices"
	"strings"
	"time"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/canary"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/revision"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

// ReadyClasses are the target's classes that the report and the kubelet agree on, less those that lack their peer-pods adaptor.
func (r Run) ReadyClasses(f *fleet.Fleet, m *fleet.Member) (classes []string) {
	if r.Report == nil {
		return nil
	}
	awaiting := f.AwaitingAdaptor(m, r.Report)
	for i := range r.Report.Classes {
		class := &r.Report.Classes[i]
		isLoaded := class.Ready && !m.LacksHandler(class.Name)
		if isLoaded && f.WantsClass(class.Name) && !slices.Contains(awaiting, class.Name) {
			classes = append(classes, class.Name)
		}
	}
	return classes
}

// DroppedClasses are those that the node offers, and that a revision lacks. They keep their labels until the gate admits the node.
func (r Run) DroppedClasses(m *fleet.Member, next revision.Revision) (classes []string) {
	if r.Report == nil {
		return nil
	}
	for i := range r.Report.Classes {
		class := &r.Report.Classes[i]
		isOffered := class.Ready && m.Offers(class.Name) && !m.LacksHandler(class.Name)
		if isOffered && next.Lacks(class.Name) && r.Report.Proofs.Of(class.Name).Verdict.EarnsLabel() {
			classes = append(classes, class.Name)
		}
	}
	return classes
}

// Handlers are those that pods on the node may be using. With no report, that is any that we know of.
func (r Run) Handlers(f *fleet.Fleet) (handlers []string) {
	if r.Report != nil {
		for i := range r.Report.Classes {
			handlers = append(handlers, r.Report.Classes[i].Name)
		}
		return handlers
	}
	for i := range f.RuntimeClasses {
		class := &f.RuntimeClasses[i]
		if f.Owns(class) || (f.MayAdopt(class) && strings.HasPrefix(class.Handler, "kata-")) {
			handlers = append(handlers, class.Handler)
		}
	}
	return handlers
}

// Offer is what a node can offer to pods, once its canaries have had their say.
type Offer struct {
	// Report is the run's, with any new verdicts.
	Report *result.Report
	// Classes get their label.
	Classes  []string
	Canaries []nodepod.Canary
	// Condition is that of the node if it has the revision that it should have, and Standing is what it then shows.
	Condition fleet.Condition
	Standing  revision.Standing
}

// Offer has the canaries try some of the node's ready classes.
func (r Run) Offer(canaries *canary.Canaries, m *fleet.Member, ready []string) Offer {
	offer := Offer{Report: r.Report, Condition: fleet.Condition{State: fleet.Installed}, Standing: revision.Concluded(result.Proved)}
	if r.Report == nil {
		return offer
	}
	var succeeded time.Time
	if r.Answered() && r.Report.OK {
		succeeded = r.Outcome.FinishedAt
	}
	round := canaries.Try(m, r.Report, ready, succeeded)
	offer.Canaries = round.Pods
	if round.Proofs != r.Report.Proofs {
		proved := *r.Report
		proved.Proofs, offer.Report = round.Proofs, &proved
	}
	byVerdict := map[result.Verdict]result.Proof{}
	for _, class := range ready {
		proof := round.Proofs.Of(class)
		byVerdict[proof.Verdict] = proof
		// A class that has yet to be tried keeps a label that it has, and gets no new one.
		if proof.Verdict.EarnsLabel() && (m.Offers(class) || !slices.Contains(round.Untried, class)) {
			offer.Classes = append(offer.Classes, class)
		}
	}
	if m.IsShielded && len(round.Untried) > 0 {
		// Its taint goes with its first label, so all its classes open together.
		offer.Classes = nil
	}

	switch failed := byVerdict[result.Disproved]; {
	case failed.Class != "":
		offer.Standing = revision.Concluded(result.Disproved)
		offer.Condition = fleet.Failed.Because(v1beta1.ReasonCanaryFailed,
			"a pod of "+failed.Class+" does not start: "+failed.Message+RetryAdvice(canaries.Fleet))
	case len(round.Untried) > 0 && !m.Online && len(offer.Classes) == len(ready):
		// It went offline before it was asked for a canary, so the change is not the cause.
		offer.Standing = revision.Standing{}
	case len(round.Untried) > 0:
		offer.Standing = revision.Trying
		offer.Condition = fleet.Working.Because(v1beta1.ReasonCanary, "starting a canary pod of "+phrase.Some(round.Untried))
	case byVerdict[result.NotProved].Class != "" && byVerdict[result.Proved].Class == "":
		offer.Standing = revision.Concluded(result.NotProved)
	}
	offer.Condition.Until = fleet.Earliest(round.Until, r.Until)
	return offer
}

// Withholding puts no label on for a class that a change under way may take off the node. The change
// would not wait for the label to come off again. A node that this concerns has the condition meanwhile.
func (o Offer) Withholding(m *fleet.Member, mayLose func(class string) bool, meanwhile func() fleet.Condition) Offer {
	isWithheld := func(class string) bool { return !m.Offers(class) && mayLose(class) }
	if !slices.ContainsFunc(o.Classes, isWithheld) {
		return o
	}
	o.Classes = slices.DeleteFunc(slices.Clone(o.Classes), isWithheld)
	if o.Condition.State == fleet.Installed {
		o.Condition = meanwhile().Lasting(o.Condition.Until)
	}
	return o
}
