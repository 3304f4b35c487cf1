package result

import "slices"

// ProofsVersion is the format of a report's proofs.
const ProofsVersion = 1

// Verdict is what a canary has shown about a class on a node.
type Verdict string

// The verdicts.
const (
	// Proved means that a pod of the class started.
	Proved Verdict = "proved"
	// NotProved means that the canary gave no answer: it could not be tried, or its container did not start in a guest that pulls its own images.
	NotProved Verdict = "notProved"
	// Disproved means that a pod was tried, and did not start.
	Disproved Verdict = "failed"
	// Exempt means that no canary was asked for.
	Exempt Verdict = "exempt"
)

var verdicts = []Verdict{Proved, NotProved, Disproved, Exempt}

// Proofs are the canaries' verdicts on a node.
type Proofs struct {
	Version int `json:"version"`
	// Revision is the one that the node had when they were tried.
	Revision string  `json:"revision,omitempty"`
	Classes  []Proof `json:"classes,omitempty"`
	// Before is zero unless the node has served another revision.
	Before Baseline `json:"before,omitzero"`
	// SilentInTrial is true if a canary gave no answer here even before the switch. The switch is then not to blame for that.
	SilentInTrial bool `json:"silentInTrial,omitempty"`
}

// Proof is the verdict on one class.
type Proof struct {
	Class   string  `json:"class"`
	Verdict Verdict `json:"verdict"`
	// Message gives the cause, unless the class is proved.
	Message string `json:"message,omitempty"`
	// At is when the verdict was reached, in Unix seconds.
	At int64 `json:"at,omitempty"`
	// Tries counts the canaries in a row that have not proved the class.
	Tries int `json:"tries,omitempty"`
	// Run names the installer's run and the canary's settings, unless the class is proved. If either changes, it is tried again.
	Run string `json:"run,omitempty"`
	// Rechecks counts the canaries in a row that other pods' failures have caused, and that have passed.
	Rechecks int `json:"rechecks,omitempty"`
	// CommandLine is the kernel's, as a canary saw it in a confidential guest.
	CommandLine string `json:"commandLine,omitempty"`
	Fetch       Fetch  `json:"fetch,omitzero"`
}

// Fetch says whether a canary got the spec's canaryResource. It is zero if none was asked to.
type Fetch struct {
	Verdict Verdict `json:"verdict"`
	Message string  `json:"message,omitempty"`
	// Attempt names the resource and the retry annotation. Tries counts the canaries in a row that did not get it.
	Attempt string `json:"attempt"`
	Tries   int    `json:"tries,omitempty"`
}

// Of returns the zero proof for a class that has none.
func (p *Proofs) Of(class string) Proof {
	for i := range p.Classes {
		if p.Classes[i].Class == class {
			return p.Classes[i]
		}
	}
	return Proof{}
}

// HasFailure reports whether the canary of some class has failed.
func (p *Proofs) HasFailure() bool {
	return slices.ContainsFunc(p.Classes, func(proof Proof) bool { return proof.Verdict == Disproved })
}

// With returns a copy in which a proof replaces the one for its class.
func (p *Proofs) With(proof Proof) *Proofs {
	next := *p
	next.Version = ProofsVersion
	next.Classes = slices.DeleteFunc(slices.Clone(p.Classes), func(other Proof) bool { return other.Class == proof.Class })
	next.Classes = append(next.Classes, proof)
	return &next
}

// ForNewRevision returns the proofs that a node starts with after an update.
// A class that was offered with no canary keeps its label until a canary says otherwise.
func (p *Proofs) ForNewRevision(updated *Result) *Proofs {
	next := &Proofs{Version: ProofsVersion, Revision: updated.Revision, Before: p.asBaseline()}
	for _, proof := range p.Classes {
		if proof.Verdict == Exempt && updated.Class(proof.Class).Ready {
			next.Classes = append(next.Classes, proof)
		}
	}
	return next
}

// EarnsLabel reports whether a class with this verdict is offered to pods.
func (v Verdict) EarnsLabel() bool { return v == Proved || v == NotProved || v == Exempt }
