package task

import (
	"bytes"
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/config/crio"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/revision"
)

// This file guesses what a revision will cost a node that has a tree of another.

// MayHaveFiles reports whether a node is likely to install a revision with no payload image. If it cannot, its installer says so.
func MayHaveFiles(f *fleet.Fleet, history revision.History, m *fleet.Member, r revision.Revision) bool {
	if !CanRunFromTree(*r.Spec) {
		return false
	}
	if m.Report == nil {
		return mayBeBaked(f, m, r)
	}
	if m.Report.Reason == result.NoPayload {
		return false
	}
	// A retry may be for an image that was loaded again under the same tag.
	mayHaveMoved := r.PinnedPayload == "" && !strings.Contains(r.Payload, "@")
	if m.Report.Proofs.Revision == r.Name && mayHaveMoved && f.Retry() != "" {
		return false
	}
	if m.Trial.IsOf(r.Name) || m.Report.Proofs.Before.Revision == r.Name {
		return true
	}
	installed := history.SpecOn(f, m)
	return installed != nil && r.Spec.SharesFilesWith(*installed)
}

// mayBeBaked reports whether a node's image may have come with the revision. Only our installer makes the
// next handlers. Where the kubelet lists no handlers, a try without the payload is far cheaper than a pull.
func mayBeBaked(f *fleet.Fleet, m *fleet.Member, r revision.Revision) bool {
	mayHaveNextHandler := func(class nodespec.Class) bool { return !m.LacksHandler(class.Name + nodespec.NextSuffix) }
	return !f.Adopting && slices.ContainsFunc(r.Spec.Classes, mayHaveNextHandler)
}

// CanRunFromTree reports whether a task for a spec has a form that does without the payload image.
func CanRunFromTree(spec nodespec.Spec) bool { return spec.HasTree() && spec.PayloadImage != "" }

// SwitchRestarts reports whether going from one spec to another changes the configuration of a node's runtime. from may be nil.
func SwitchRestarts(n *fleet.Node, from, to *nodespec.Spec) bool {
	if from == nil || to == nil || !from.HasTree() || !to.HasTree() {
		return true
	}
	if strings.HasPrefix(n.Runtime, "cri-o") {
		return !bytes.Equal(crio.DropIn(*from, from.Handlers(), crio.Overlay), crio.DropIn(*to, to.Handlers(), crio.Overlay))
	}
	sameHandler := func(a, b nodespec.Class) bool { return a.Name == b.Name && a.Snapshotter == b.Snapshotter }
	return from.Debug != to.Debug || from.SkipNydus != to.SkipNydus || !slices.EqualFunc(from.Classes, to.Classes, sameHandler)
}
