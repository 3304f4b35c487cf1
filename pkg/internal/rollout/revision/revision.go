// Package revision keeps the history of what a CcRuntime has rolled out.
package revision

import (
	"slices"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
)

const (
	maxRevisions = 10
	maxWritten   = 200
)

// Revision is one version of what the nodes should have.
type Revision struct {
	// ID tells revisions apart. It is the digest of the MachineConfig, or else the Name.
	ID string `json:"id"`
	// Name is the hash of the node spec, which is what users see.
	Name string `json:"name"`
	// Payload is the image as the spec names it, and PinnedPayload the digest that its tag is held to.
	Payload        string `json:"payload,omitempty"`
	PinnedPayload  string `json:"pinnedPayload,omitempty"`
	InstallerImage string `json:"installerImage,omitempty"`
	// Time is when its rollout began.
	Time    time.Time                `json:"time,omitzero"`
	Outcome v1beta1.Outcome          `json:"outcome"`
	Failure *v1beta1.RevisionFailure `json:"failure,omitempty"`

	// Spec and Config are the content. Only the current and the last good
	// revision keep theirs, because a ConfigMap holds 1 MiB at most.
	Spec   *nodespec.Spec            `json:"spec,omitempty"`
	Config *mcfgv1.MachineConfigSpec `json:"config,omitempty"`
}

// OfSpec returns the untested revision that the DaemonSet method makes of a node spec.
func OfSpec(spec nodespec.Spec) Revision {
	name := spec.Revision()
	return Revision{ID: name, Name: name, Payload: spec.PayloadImage, Outcome: v1beta1.OutcomeUntested, Spec: &spec}
}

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

	// Roles get a MachineConfig each. Basis hashes the spec fields that chose them.
	Roles []string `json:"roles,omitempty"`
	Basis string   `json:"basis,omitempty"`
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
	if i := h.index(id); i >= 0 {
		return h.Revisions[i]
	}
	return Revision{}
}

func (h History) index(id string) int {
	return slices.IndexFunc(h.Revisions, func(r Revision) bool { return r.ID == id })
}

// LastGood returns the newest revision that is still whole and fit to return to, or the zero revision.
func (h History) LastGood() Revision {
	for _, r := range slices.Backward(h.Revisions) {
		if !r.IsUntested() && r.Spec != nil {
			return r
		}
	}
	return Revision{}
}

// Begin makes a revision the current one. One that is known already keeps its outcome.
func (h History) Begin(r Revision, now time.Time) History {
	known := h.Find(r.ID)
	if known.ID != "" {
		r.Outcome, r.Failure, r.PinnedPayload = known.Outcome, known.Failure, known.PinnedPayload
	}
	if r.Time = now.UTC().Truncate(time.Second); (h.Current == r.ID || h.Current == "") && !known.Time.IsZero() {
		r.Time = known.Time
	}
	h.Revisions = append(slices.DeleteFunc(slices.Clone(h.Revisions), func(other Revision) bool { return other.ID == r.ID }), r)
	h.Current = r.ID
	if r.Config != nil {
		h = h.WithWritten(r.Name)
	}
	return h
}

// WithEarlier adds a revision as the oldest.
func (h History) WithEarlier(r Revision) History {
	h.Revisions = slices.Concat([]Revision{r}, h.Revisions)
	return h
}

// WithFound adds a good revision that some node still runs, or gives a known one its content back.
func (h History) WithFound(r Revision) History {
	if h.index(r.ID) < 0 {
		h = h.WithEarlier(r)
	}
	return h.Amend(r.ID, func(known *Revision) {
		known.Spec, known.Config, known.InstallerImage = r.Spec, r.Config, r.InstallerImage
		if known.Outcome == v1beta1.OutcomeUntested {
			known.Outcome = v1beta1.OutcomeGood
		}
	})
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
func (h History) trimmed() History {
	lastGood := h.LastGood().ID
	var kept []Revision
	for i, r := range h.Revisions {
		if r.ID != h.Current && r.ID != lastGood {
			if i < len(h.Revisions)-maxRevisions {
				continue
			}
			r.Spec, r.Config = nil, nil
		}
		kept = append(kept, r)
	}
	h.Revisions = kept
	return h
}
