package result

import (
	"encoding/json"
	"fmt"
)

// TrialVersion is the format of a TrialReport.
const TrialVersion = 1

// TrialReport is what the controller keeps in a second annotation of a node, while a revision is staged there.
type TrialReport struct {
	Version int `json:"version"`
	// Beside is the revision that the node's classes ran when the other was staged.
	Beside string `json:"beside"`
	// BootID is the node's at that time.
	BootID string `json:"bootID,omitempty"`
	// SwitchRestarts is true if the switch changes the runtime's configuration, which no trial can try.
	SwitchRestarts bool `json:"switchRestarts,omitempty"`
	// Staged has the result of stage, and the verdicts of the canaries on the next handlers.
	Staged Report `json:"staged"`
}

// IsOf reports whether a report, which may be nil, is about a revision.
func (t *TrialReport) IsOf(revision string) bool { return t != nil && t.Staged.Revision == revision }

// Encode returns the annotation's value.
func (t TrialReport) Encode() string {
	data, err := json.Marshal(t)
	if err != nil {
		panic(fmt.Sprintf("a report holds only strings, numbers and lists: %v", err))
	}
	return string(data)
}

// DecodeTrialReport returns nil if it cannot read the annotation. The node then stages the revision again.
func DecodeTrialReport(annotation string) *TrialReport {
	var t TrialReport
	if json.Unmarshal([]byte(annotation), &t) != nil || t.Version != TrialVersion || t.Staged.Proofs == nil {
		return nil
	}
	t.Staged.Proofs = migrated(t.Staged)
	return &t
}
