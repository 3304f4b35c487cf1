package result

import "slices"

// migrated returns a stored report's proofs as this release knows them. It leaves out
// those that it cannot read, so that their classes are tried again.
func migrated(r Report) *Proofs {
	if r.Proofs == nil {
		return proofsOfUntriedClasses(r.Result)
	}
	kept := &Proofs{Version: ProofsVersion, Revision: r.Proofs.Revision}
	if r.Proofs.Version != ProofsVersion {
		return kept
	}
	kept.Before, kept.SilentInTrial = r.Proofs.Before, r.Proofs.SilentInTrial
	for _, proof := range r.Proofs.Classes {
		// Earlier releases had two more verdicts, for a class that was installed before there were canaries.
		if proof.Verdict == "inherited" || proof.Verdict == "pending" {
			proof.Verdict = Exempt
		}
		if slices.Contains(verdicts, proof.Verdict) {
			kept.Classes = append(kept.Classes, proof)
		}
	}
	return kept
}

// proofsOfUntriedClasses stand in for those that a report from before the canaries lacks.
func proofsOfUntriedClasses(r Result) *Proofs {
	proofs := &Proofs{Version: ProofsVersion}
	if r.OK || r.Action == Verify {
		proofs.Revision = r.Revision
	}
	for _, class := range r.Classes {
		if class.Ready {
			proofs.Classes = append(proofs.Classes, Proof{Class: class.Name, Verdict: Exempt})
		}
	}
	return proofs
}
