package result

import "slices"

// Baseline is what a node had shown before its present revision. What passed then must pass again.
type Baseline struct {
	// Revision is the one that the node last served.
	Revision string `json:"revision"`
	// Offered are the classes that had their label. Of those, Started had a canary whose
	// container started, and Fetched one that got the canary's resource.
	Offered []string `json:"offered,omitempty"`
	Started []string `json:"started,omitempty"`
	Fetched []string `json:"fetched,omitempty"`
}

// BaselineOf returns what a revision has to match on this node, whether or not the node has it yet.
// It is the zero value if the node has served no other.
func (p *Proofs) BaselineOf(revision string) Baseline {
	if p.Revision == revision {
		return p.Before
	}
	return p.asBaseline()
}

// asBaseline keeps a check that has stopped passing, so that a second bad update cannot lower the bar.
func (p *Proofs) asBaseline() Baseline {
	if !slices.ContainsFunc(p.Classes, func(proof Proof) bool { return proof.Verdict.EarnsLabel() }) {
		return p.Before
	}
	baseline := Baseline{Revision: p.Revision}
	for _, proof := range p.Classes {
		class := proof.Class
		if proof.Verdict.EarnsLabel() || slices.Contains(p.Before.Offered, class) {
			baseline.Offered = append(baseline.Offered, class)
		}
		if hasPassed(proof.Verdict, slices.Contains(p.Before.Started, class)) {
			baseline.Started = append(baseline.Started, class)
		}
		if hasPassed(proof.Fetch.Verdict, slices.Contains(p.Before.Fetched, class)) {
			baseline.Fetched = append(baseline.Fetched, class)
		}
	}
	slices.Sort(baseline.Offered)
	return baseline
}

// hasPassed is false of a check that is no longer made.
func hasPassed(latest Verdict, passedBefore bool) bool {
	isStillMade := latest == NotProved || latest == Disproved
	return latest == Proved || (isStillMade && passedBefore)
}
