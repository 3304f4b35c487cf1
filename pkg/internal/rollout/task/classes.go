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

// ReadyClasses are the spec's classes that the report and the kubelet agree on, less those that lack their peer-pods adaptor.
func (r Run) ReadyClasses(f *fleet.Fleet, m *fleet.Member) (classes []string) {
	if r.Report == nil {
		return nil
	}
	awaiting := f.AwaitingAdaptor(m, r.Report)
	for i := range r.Report.Classes {
		if class := &r.Report.Classes[i]; class.Ready && f.WantsClass(class.Name) && !m.LacksHandler(class.Name) && !slices.Contains(awaiting, class.Name) {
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
		if f.Owns(class) || (f.Adopting && fleet.OwnerOf(class) == "" && strings.HasPrefix(class.Handler, "kata-")) {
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
	// Condition is that of the node if it has the revision that it should have, and Sign is what it then shows.
	Condition fleet.Condition
	Sign      revision.Sign
}

// Offer has the canaries try some of the node's ready classes.
func (r Run) Offer(prover *canary.Prover, m *fleet.Member, ready []string) Offer {
	offer := Offer{Report: r.Report, Condition: fleet.Condition{State: fleet.Installed}, Sign: revision.Proven}
	if r.Report == nil {
		return offer
	}
	var succeeded time.Time
	if r.Answered() && r.Report.OK {
		succeeded = r.Outcome.FinishedAt
	}
	trial := prover.Try(m, r.Report, ready, succeeded)
	if offer.Canaries = trial.Pods; trial.Proofs != r.Report.Proofs {
		proved := *r.Report
		proved.Proofs, offer.Report = trial.Proofs, &proved
	}
	var awaited []string
	var failed *result.Proof
	for _, class := range ready {
		proof := trial.Proofs.Of(class)
		switch proof.Verdict {
		case "", result.Pending:
			awaited = append(awaited, class)
		case result.Disproved:
			failed = new(proof)
		case result.NotProved:
			offer.Sign = revision.Unproven
		}
		if proof.Verdict.EarnsLabel() || (proof.Verdict == result.Pending && m.Offers(class)) {
			offer.Classes = append(offer.Classes, class)
		}
	}
	if failed != nil {
		offer.Sign, offer.Condition = revision.Broken, fleet.Failed.Because(v1beta1.ReasonCanaryFailed,
			"a pod of "+failed.Class+" does not start: "+failed.Message+RetryAdvice(prover.Fleet))
	} else if len(awaited) > 0 {
		offer.Sign, offer.Condition = revision.Trying, fleet.Working.Because(v1beta1.ReasonCanary, "starting a canary pod of "+phrase.Some(awaited))
	}
	offer.Condition.Until = fleet.Earliest(trial.Until, r.Until)
	return offer
}

// Withholding puts no label on for a class that a change under way may take off the node. The change
// would not wait for the label to come off again. A node that this concerns has the condition meanwhile.
func (o Offer) Withholding(m *fleet.Member, mayLose func(class string) bool, meanwhile func() fleet.Condition) Offer {
	isWithheld := func(class string) bool { return !m.Offers(class) && mayLose(class) }
	if !slices.ContainsFunc(o.Classes, isWithheld) {
		return o
	}
	if o.Classes = slices.DeleteFunc(slices.Clone(o.Classes), isWithheld); o.Condition.State == fleet.Installed {
		o.Condition = meanwhile().Lasting(o.Condition.Until)
	}
	return o
}

// ProvesItsRevision reports whether a stored report shows that the node's revision works.
func ProvesItsRevision(report *result.Report) bool {
	if report == nil || !report.OK || report.Action == result.Remove || report.Proofs.Revision != report.Revision {
		return false
	}
	return !slices.ContainsFunc(report.Classes, func(class result.Class) bool {
		verdict := report.Proofs.Of(class.Name).Verdict
		return class.Ready && !class.IsRemote() && (!verdict.EarnsLabel() || verdict == result.NotProved)
	})
}
