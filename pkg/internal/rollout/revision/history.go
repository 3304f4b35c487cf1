package revision

import (
	"slices"
	"time"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

const (
	maxRevisions = 10
	maxWritten   = 200
	// maxWithContent is how many of the largest MachineConfigs fit a ConfigMap.
	maxWithContent = 3
)

// History is what a CcRuntime remembers between passes. Its methods return changed copies.
type History struct {
	Version int `json:"version"`
	// Revisions are the recent ones, oldest first.
	Revisions []Revision `json:"revisions,omitempty"`
	// Current is the ID of the revision that nodes are being given.
	Current string `json:"current,omitempty"`
	// Down lists the nodes that went down under the current revision.
	Down []DownNode `json:"down,omitempty"`
	// DeadPins are digests that a tag was held to, and that the registry no longer serves.
	DeadPins []string `json:"deadPins,omitempty"`

	// The next four fields are the MachineConfig method's.

	// Roles get a MachineConfig each. SelectorDigest hashes the spec fields that chose them.
	Roles          []string `json:"roles,omitempty"`
	SelectorDigest string   `json:"basis,omitempty"`
	// Published is when Current or Roles last changed.
	Published time.Time `json:"published,omitzero"`
	// Written names every node spec that we have put in a MachineConfig, to tell ours from other people's.
	Written []string `json:"written,omitempty"`

	// Nodes are those that a custom payload may have run on. Their labels cannot
	// tell, because the payload sets them and another payload may use the same.
	Nodes []string `json:"nodes,omitempty"`
}

// Find returns the zero revision if the history has none with that ID.
func (h History) Find(id string) Revision {
	return h.newest(func(r Revision) bool { return r.ID == id })
}

func (h History) index(id string) int {
	return slices.IndexFunc(h.Revisions, func(r Revision) bool { return r.ID == id })
}

// newest returns the zero revision if none matches.
func (h History) newest(matches func(Revision) bool) Revision {
	for _, r := range slices.Backward(h.Revisions) {
		if matches(r) {
			return r
		}
	}
	return Revision{}
}

// LastGood returns the newest revision that has worked, or the zero revision. Its content may be lost.
func (h History) LastGood() Revision {
	return h.newest(func(r Revision) bool { return !r.IsUntested() })
}

// HasContentOf reports whether the history holds the node spec with some name.
func (h History) HasContentOf(name string) bool {
	return h.newest(func(r Revision) bool { return r.Name == name && r.hasContent() }).ID != ""
}

// Begin makes a revision the current one. One that is known already keeps its outcome.
func (h History) Begin(r Revision, now time.Time) History {
	known := h.Find(r.ID)
	if known.ID != "" {
		r.Outcome, r.Failure, r.PassedTrial = known.Outcome, known.Failure, known.PassedTrial
	}
	goesOn := h.Current == r.ID || h.Current == ""
	if goesOn && !known.Time.IsZero() {
		r.Time = known.Time
	} else {
		r.Time = now.UTC().Truncate(time.Second)
	}
	if h.Current == r.ID {
		// A later revision may be on trial, and stays the newest.
		h = h.Amend(r.ID, func(stored *Revision) { *stored = r })
	} else {
		h.Revisions = append(slices.DeleteFunc(slices.Clone(h.Revisions), func(other Revision) bool { return other.ID == r.ID }), r)
	}
	h.Current = r.ID
	if r.Config != nil {
		h = h.WithWritten(r.Name)
	}
	return h
}

// WithFound gives a revision that the cluster still holds its content back. One that the history
// has never heard of is added as the oldest, and is taken to be good if some node proves it.
func (h History) WithFound(found Revision, isProved bool) History {
	if h.index(found.ID) >= 0 {
		return h.Amend(found.ID, func(known *Revision) {
			pin := known.PinnedPayload
			*known = known.WithNodeFilesOf(found)
			if found.Config == nil {
				known.PinnedPayload = pin
			}
		})
	}
	if isProved {
		found.Outcome = v1beta1.OutcomeGood
	}
	h.Revisions = slices.Concat([]Revision{found}, h.Revisions)
	return h
}

// WithWritten notes that a node spec has been in a MachineConfig of ours.
func (h History) WithWritten(name string) History {
	if name != "" && !slices.Contains(h.Written, name) {
		h.Written = slices.Concat(h.Written[max(0, len(h.Written)-maxWritten):], []string{name})
	}
	return h
}

// Amend changes the revision with an ID, if the history has it.
func (h History) Amend(id string, change func(*Revision)) History {
	if i := h.index(id); i >= 0 {
		h.Revisions = slices.Clone(h.Revisions)
		change(&h.Revisions[i])
	}
	return h
}

// trimmed drops old revisions, and the content of those that will not be needed again.
func (h History) trimmed(f *fleet.Fleet) History {
	needed := h.needingContent(f)
	var kept []Revision
	for i, r := range h.Revisions {
		switch {
		case slices.Contains(needed, r.ID):
			kept = append(kept, r)
		case i >= len(h.Revisions)-maxRevisions:
			kept = append(kept, r.withoutContent())
		}
	}
	h.Revisions = kept
	return h
}

// needingContent lists the current revision, the last good one, and those that nodes have or would return to.
func (h History) needingContent(f *fleet.Fleet) []string {
	onNodes := map[string]bool{}
	for i := range f.Members {
		if report := f.Members[i].Report; report != nil {
			onNodes[report.Proofs.Revision], onNodes[report.Proofs.Before.Revision] = true, true
		}
	}
	lastGood := h.LastGood().ID
	needed := []string{h.Current}
	for _, r := range slices.Backward(h.Revisions) {
		mayBeReturnedTo := r.ID == lastGood || (r.isFitToReturnTo() && onNodes[r.Name])
		if mayBeReturnedTo && r.ID != h.Current {
			needed = append(needed, r.ID)
		}
	}
	return needed[:min(len(needed), maxWithContent)]
}
