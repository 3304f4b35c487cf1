// Package revision chooses what each node should have, and keeps the history of what a CcRuntime has rolled out.
package revision

import (
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
)

// Revision is one version of all that a CcRuntime puts on the nodes and offers to pods.
type Revision struct {
	// ID tells revisions apart. It is the digest of the MachineConfig before its payload is pinned, or else the Name.
	ID string `json:"id"`
	// Name is the hash of the node spec, which is what users see.
	Name string `json:"name"`
	// Inputs are those of the spec that last asked for the revision. They are empty if that is not known.
	Inputs resolve.Inputs `json:"inputs,omitzero"`
	// Offered is the ID of the revision that a newer operator makes of the same inputs, while that waits to be accepted.
	Offered string `json:"offered,omitempty"`
	// Payload is the image as the spec names it, and PinnedPayload the digest that its tag is held to.
	Payload        string `json:"payload,omitempty"`
	PinnedPayload  string `json:"pinnedPayload,omitempty"`
	InstallerImage string `json:"installerImage,omitempty"`
	// Time is when its rollout began.
	Time    time.Time                `json:"time,omitzero"`
	Outcome v1beta1.Outcome          `json:"outcome"`
	Failure *v1beta1.RevisionFailure `json:"failure,omitempty"`

	// PassedTrial is the attempt in which the nodes tried it beside the running revision, with none failing.
	PassedTrial string `json:"passedTrial,omitempty"`

	// The rest is the content. Only a revision that a node has, or may return to, keeps it, because a ConfigMap holds 1 MiB at most.

	Spec   *nodespec.Spec            `json:"spec,omitempty"`
	Config *mcfgv1.MachineConfigSpec `json:"config,omitempty"`
	// PinnedID is the digest of a stored Config that a pin has made differ from the ID.
	PinnedID string          `json:"pinnedID,omitempty"`
	Classes  []resolve.Class `json:"classes,omitempty"`
	// Alias is the class that is also offered as "kata", if any.
	Alias string `json:"alias,omitempty"`
}

// OfSpec returns the untested revision that the DaemonSet method makes of a node spec.
func OfSpec(spec nodespec.Spec, installerImage string) Revision {
	name := spec.Revision()
	return Revision{ID: name, Name: name, Payload: spec.PayloadImage, InstallerImage: installerImage, Outcome: v1beta1.OutcomeUntested, Spec: &spec}
}

// IsUntested reports whether the revision may still turn out to be a bad one, or has.
func (r Revision) IsUntested() bool {
	return r.Outcome != v1beta1.OutcomeGood && r.Outcome != v1beta1.OutcomeNotProved
}

// Pin is nil unless the payload's tag is held to a digest.
func (r Revision) Pin() *v1beta1.ImagePin {
	if r.PinnedPayload == "" {
		return nil
	}
	return &v1beta1.ImagePin{Image: r.Payload, Pinned: r.PinnedPayload}
}

// Lacks reports whether the revision would take a class off a node.
func (r Revision) Lacks(class string) bool { return r.Spec == nil || !r.Spec.HasClass(class) }

func (r Revision) hasContent() bool { return r.Spec != nil }

func (r Revision) isFitToReturnTo() bool { return !r.IsUntested() && r.hasContent() }

// Serving returns the fleet with the revision's node spec and classes, in place of the spec's.
func (r Revision) Serving(f *fleet.Fleet) *fleet.Fleet {
	serving := *f
	serving.Resolved.Spec, serving.Resolved.Classes, serving.Resolved.Alias = *r.Spec, r.Classes, r.Alias
	return &serving
}

// WithNodeFilesOf returns the revision with what another one puts on the nodes.
func (r Revision) WithNodeFilesOf(other Revision) Revision {
	r.ID, r.Name = other.ID, other.Name
	r.Spec, r.Config = other.Spec, other.Config
	r.Payload, r.PinnedPayload, r.InstallerImage = other.Payload, other.PinnedPayload, other.InstallerImage
	return r
}

func (r Revision) withoutContent() Revision {
	r.Spec, r.Config = nil, nil
	r.Classes, r.Alias = nil, ""
	return r
}

// activeFailure is nil unless the revision has failed, and nobody has asked to try it again since.
func (r Revision) activeFailure(f *fleet.Fleet) *v1beta1.RevisionFailure {
	if r.Outcome != v1beta1.OutcomeFailed || r.Failure == nil || r.Failure.Attempt != f.Attempt() {
		return nil
	}
	if r.Failure.Reason == v1beta1.ReasonUpdateHeld && f.Approves(r.Name) {
		return nil
	}
	return r.Failure
}

// mustBeUndone reports whether the revision has failed, and the spec asks for a rollback in that case.
func (r Revision) mustBeUndone(f *fleet.Fleet) bool {
	return r.activeFailure(f) != nil && f.Runtime.Spec.Rollout.OnFailure != v1beta1.FailureHalt
}
