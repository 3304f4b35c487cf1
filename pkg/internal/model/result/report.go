package result

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
)

// Report is what the controller keeps in a node's annotation, so that a result
// outlives its pod. The result's version is the report's.
type Report struct {
	Result
	// Owner is the value of the node's owner label.
	Owner string `json:"owner"`
	// Task names the DaemonSet whose pod gave the result.
	Task string `json:"task"`
	// DoneLabel is the key of the done label that the controller set.
	DoneLabel string `json:"doneLabel,omitempty"`
	// ContradictedRun is the finish time, in Unix seconds, of a run that reported a handler that the kubelet lacks.
	ContradictedRun int64 `json:"doubted,omitempty"`
	// MachineID is the node's when the result came. A reimaged node has another.
	MachineID string `json:"machineID,omitempty"`
	// Payload is the image that the revision's files came from, as the runtime names it. It is empty if that is not known.
	Payload string `json:"payload,omitempty"`
	// Proofs is never nil in a decoded report.
	Proofs *Proofs `json:"proofs,omitempty"`
}

// Lasting returns the result without what differs from run to run. Keeping that
// in a report would cost a write at every reboot.
func (r Result) Lasting() Result {
	r.BootID, r.Staged = "", ""
	r.Changed, r.Restarted, r.Changes = false, false, nil
	return r
}

// Fingerprint is the same for two results that would give the same report.
func (r Result) Fingerprint() string { return names.Digest(r.Lasting()) }

// ProvesItsRevision reports whether a report, which may be nil, shows that each class of the node's revision works.
func (r *Report) ProvesItsRevision() bool {
	if r == nil || !r.OK || r.Action == Remove {
		return false
	}
	lacksProof := func(class Class) bool {
		verdict := r.Proofs.Of(class.Name).Verdict
		isProved := verdict == Proved || verdict == Exempt
		return class.Ready && !class.IsRemote() && !isProved
	}
	return r.Proofs.Revision == r.Revision && !slices.ContainsFunc(r.Classes, lacksProof)
}

// Encode returns the annotation's value.
func (r Report) Encode() string {
	data, err := json.Marshal(r)
	if err != nil {
		panic(fmt.Sprintf("a report holds only strings, numbers and lists: %v", err))
	}
	return string(data)
}

// DecodeReport reads the annotation. It returns false if there is no readable report.
func DecodeReport(annotation string) (Report, bool) {
	var r Report
	if annotation == "" || json.Unmarshal([]byte(annotation), &r) != nil {
		return Report{}, false
	}
	if r.Version < 1 || r.Version > Version {
		return Report{}, false
	}
	r.Proofs = migrated(r)
	return r, true
}
