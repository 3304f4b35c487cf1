package trustee

import (
	"errors"
	"fmt"
	"slices"
)

// Waivers are the risks that the user has chosen to take.
type Waivers struct{ AnyWorkload, VulnerableKata, DebugGuests bool }

// risk is a way for someone other than the workload to get its secrets.
type risk struct {
	cause, fix string
	// flag is what takes the risk, and isTaken says whether it was given.
	flag    string
	isTaken bool
}

// checkRisks refuses each risk that was not taken, and warns of the others. A trial has no secret to lose.
func (t Trust) checkRisks() (warnings []string, err error) {
	if t.Trial {
		return nil, nil
	}
	var refusals []error
	for _, r := range slices.Concat(t.workloadRisks(), t.lockRisks(), t.releaseRisks(), t.debugRisks()) {
		if r.isTaken {
			warnings = append(warnings, r.cause)
		} else {
			refusals = append(refusals, fmt.Errorf("%s.\n  %s.\n  To take that risk, pass %s", r.cause, r.fix, r.flag))
		}
	}
	return slices.Concat(warnings, t.imageWarnings(), t.lockWarnings(), t.releaseWarnings()), errors.Join(refusals...)
}
