package fleet

import (
	"cmp"
	"slices"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
)

// Status is all that a plan says of one node.
type Status struct {
	Name string
	Condition
	// Leaving is true if the runtime is being removed from the node.
	Leaving bool
	// Pool is where the node is or will be; empty for the DaemonSet method.
	Pool       string
	Disruption Disruption
	// RebootCause says why the node reboots, where the admin might expect less.
	RebootCause string
	// InTheWay names the pods that will hold up a removal that has yet to start.
	InTheWay *Notice
	// Classes are those that the node is labelled for.
	Classes []string
	// Withheld are classes that are installed, and that wait for something of the cluster's.
	Withheld []WithheldClass
	// Report is the installer's last result, if any.
	Report *result.Report
	// Staged is the node's report of the revision that it has behind its next handlers, if any.
	Staged *result.Report
}

// WithheldClass is a class, and why a node does not offer it.
type WithheldClass struct {
	Name string
	Notice
}

// These say why the scheduler passes over a node that has a class.
const (
	ReasonNotSelected      = "NotSelected"
	ReasonOverheadTooLarge = "OverheadTooLarge"
)

// Phase sums up the status.
func (s *Status) Phase() Phase {
	switch {
	case s.IsInstalled():
		return PhaseInstalled
	case s.HasFailed():
		return PhaseFailed
	case s.State == Blocked:
		return PhaseBlocked
	case s.State == Offline, s.State == Stranded:
		return PhaseOffline
	case s.Leaving:
		return PhaseRemoving
	default:
		return PhaseInProgress
	}
}

// TakesPods reports whether pods of a class can be scheduled to the node.
func (s *Status) TakesPods(class string) bool {
	isWithheld := slices.ContainsFunc(s.Withheld, func(withheld WithheldClass) bool { return withheld.Name == class })
	return slices.Contains(s.Classes, class) && !isWithheld
}

// ProofOf returns the zero proof for a class that has had no canary on the node.
func (s *Status) ProofOf(class string) result.Proof {
	if s.Report == nil || s.Report.Proofs == nil {
		return result.Proof{}
	}
	return s.Report.Proofs.Of(class)
}

// WhyUnavailable returns nil unless the node has tried the class, and cannot serve it.
func (s *Status) WhyUnavailable(class string) *Notice {
	if s.Leaving {
		return nil
	}
	for i := range s.Withheld {
		if s.Withheld[i].Name == class {
			return &s.Withheld[i].Notice
		}
	}
	if s.Report == nil {
		return nil
	}
	if c := s.Report.Class(class); c.Name != "" && !c.Ready {
		return &Notice{Reason: cmp.Or(string(c.Reason), "Unavailable"), Message: c.Message}
	}
	if proof := s.ProofOf(class); proof.Verdict == result.Disproved {
		return &Notice{Reason: v1beta1.ReasonCanaryFailed, Message: proof.Message}
	}
	return nil
}
