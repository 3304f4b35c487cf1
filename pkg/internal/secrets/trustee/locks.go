package trustee

import (
	"fmt"
	"slices"

	"github.com/ccruntime/ccruntime/pkg/internal/config/kataconfig"
)

// A grant to one workload holds only if every guest that the reference values cover is locked:
// if it refuses each request until it has its initdata.

func (t Trust) grantsToOneWorkload() bool {
	return slices.ContainsFunc(t.Grants, func(g Grant) bool { return len(g.Resources) > 0 && g.whyAnyWorkload() == "" })
}

func (t Trust) lockRisks() (risks []risk) {
	if !t.grantsToOneWorkload() {
		return nil
	}
	add := func(subject, why string) {
		risks = append(risks, risk{
			cause: fmt.Sprintf("%s: its guests are not locked, so no secret can be kept to one workload: %s", subject, why),
			fix:   "Trust only classes whose guests boot an image, with spec.attestation; in trust.yaml, list them in the runtime's classes",
			flag:  "--any-workload", isTaken: t.Waivers.AnyWorkload,
		})
	}
	for _, measurement := range t.Measurements {
		if measurement.CommandLine != "" && !kataconfig.IsLocked(measurement.CommandLine) {
			add(measurement.Source, "the kernel command line that was measured lacks the words that lock them")
		}
	}
	for _, grant := range t.Grants {
		if grant.Runtime == nil || t.IsComputed {
			continue
		}
		for _, class := range grant.Runtime.Classes {
			if why := grant.Runtime.WhyNotLocked(class.Name); why != "" && t.hasValuesFor(class.Shim.TEE) {
				add(grant.Source+": the class "+class.Name, why)
			}
		}
	}
	return risks
}

// lockWarnings tell of values that came with no command line.
func (t Trust) lockWarnings() []string {
	isBare := func(m Measurement) bool { return m.CommandLine == "" }
	if t.IsComputed || !t.grantsToOneWorkload() || len(t.TDX) == 0 && !slices.ContainsFunc(t.Measurements, isBare) {
		return nil
	}
	return []string{"cannot tell whether the guests with these reference values are locked, which a grant to one workload needs: " +
		"have the values computed from a trust.yaml"}
}
