package revision

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

// check is one thing that a class's canary can show: that its container starts, or that it gets the canary's resource.
type check struct {
	class   string
	isFetch bool
}

// silences tells of each finished node of one kind that gives no answer to a check which used to pass on that kind.
// A check that another of the nodes has passed again does not count.
func silences(f *fleet.Fleet, r Revision, nodes []Witness) (silent []v1beta1.RevisionFailure) {
	finished := slices.DeleteFunc(slices.Clone(nodes), func(w Witness) bool { return !w.Standing.hasFinished() || w.Latest.Proofs.SilentInTrial })
	if len(finished) == 0 {
		return nil
	}
	unmet := slices.DeleteFunc(checksThatPassed(f, r, nodes), func(c check) bool {
		return slices.ContainsFunc(finished, func(w Witness) bool { return c.isMetBy(w.Latest) })
	})
	if len(unmet) == 0 {
		return nil
	}
	for _, w := range finished {
		silent = append(silent, v1beta1.RevisionFailure{Node: w.Name, Reason: v1beta1.ReasonUpdateHeld, Message: unmet[0].silenceIn(w.Latest)})
	}
	return silent
}

// checksThatPassed are those that some node passed before it got the revision, and that are still made.
func checksThatPassed(f *fleet.Fleet, r Revision, nodes []Witness) (checks []check) {
	add := func(classes []string, isFetch bool) {
		for _, class := range classes {
			if c := (check{class, isFetch}); !r.Lacks(class) && !slices.Contains(checks, c) {
				checks = append(checks, c)
			}
		}
	}
	fetches := f.Resolved.Attestation != nil && f.Resolved.Attestation.CanaryResource != ""
	for _, w := range nodes {
		baseline := w.Latest.Proofs.BaselineOf(r.Name)
		add(baseline.Started, false)
		if fetches {
			add(baseline.Fetched, true)
		}
	}
	return checks
}

// isMetBy is also true where the spec now asks for no canary.
func (c check) isMetBy(report *result.Report) bool {
	proof := report.Proofs.Of(c.class)
	if c.isFetch && proof.Verdict != result.Exempt {
		return proof.Fetch.Verdict == result.Proved
	}
	return proof.Verdict == result.Proved || proof.Verdict == result.Exempt
}

func (c check) silenceIn(report *result.Report) string {
	proof := report.Proofs.Of(c.class)
	if c.isFetch {
		return fmt.Sprintf("the canary of %s used to get its resource from the key broker, and does not now: %s",
			c.class, cmp.Or(proof.Fetch.Message, "its guest was given no initdata"))
	}
	return fmt.Sprintf("a canary of %s used to start, and gives no answer now: %s",
		c.class, cmp.Or(proof.Message, report.Class(c.class).Message, "the node does not offer the class"))
}
