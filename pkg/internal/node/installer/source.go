package installer

import (
	"cmp"
	"slices"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/payload"
	"github.com/ccruntime/ccruntime/pkg/internal/node/refusal"
	"github.com/ccruntime/ccruntime/pkg/internal/node/transaction"
)

// A revision's files come from a tree that the node has, if one will do, and otherwise from the payload.

// keptPayload returns nil unless the node has a whole tree that was made from the spec's images.
func (d *draft) keptPayload() *payload.Payload {
	isRetry := d.Retry != d.previous.Retry
	if isRetry && d.Payload != "" {
		return nil
	}
	// The revision's own tree holds what was staged or has run, even if the tag has moved since.
	if origin, isWhole := d.originOf(d.tx.Key); isWhole {
		return d.openKept(d.tx.Key, origin)
	}
	for _, tree := range []string{d.previous.CurrentTree(), d.previous.NextTree(), d.previous.Previous} {
		origin, isWhole := d.originOf(tree)
		if !isWhole || !slices.Equal(origin.Images, d.spec.Images()) {
			continue
		}
		// With no payload to compare, only the running tree is sure to be what its tag stands for on this node.
		isRunning := d.Payload == "" && tree == d.previous.CurrentTree()
		if isRunning || (d.Payload != "" && origin.Stamp == payload.Stamp(d.Payload, d.Overrides)) {
			return d.openKept(tree, origin)
		}
	}
	return nil
}

// originOf returns false unless the node has a revision's tree, and each file of it is as it was installed.
func (d *draft) originOf(revision string) (payload.Origin, bool) {
	name := hostpath.In(hostpath.Tree(revision), originFile)
	if _, hasTree := d.previous.File(name); !hasTree || !d.areIntact(d.previous.FilesOf(revision)) {
		return payload.Origin{}, false
	}
	return payload.DecodeOrigin([]byte(d.host.Text(name)))
}

func (s *session) areIntact(files []transaction.File) bool {
	return !slices.ContainsFunc(files, func(f transaction.File) bool { return f.Condition(s.host) != transaction.Intact })
}

func (d *draft) openKept(revision string, origin payload.Origin) *payload.Payload {
	var files []*payload.File
	for _, f := range d.previous.FilesOf(revision) {
		_, usual := hostpath.SplitTree(f.Path)
		if !isUnder(treeOnly, usual) {
			files = append(files, &payload.File{Path: usual, Mode: f.Mode, Size: f.Size, Link: f.Link, Kept: f.Path})
		}
	}
	return payload.OpenKept(origin, files)
}

func (d *draft) openPayload(sink payload.Sink) (*payload.Payload, error) {
	d.logf("reading the payload")
	overrides := payload.Overrides{Dir: d.Overrides, HasHook: d.spec.NydusImage != ""}
	images := map[payload.Kind]string{payload.Runtime: d.spec.RuntimeImage, payload.Kernel: d.spec.GuestKernelImage, payload.Initrd: d.spec.GuestInitrdImage}
	for kind, image := range images {
		if image != "" {
			overrides.Kinds = append(overrides.Kinds, kind)
		}
	}
	slices.Sort(overrides.Kinds)
	if d.spec.OSNative {
		return payload.Open(d.spec.Images(), "", overrides, sink)
	}
	if d.Payload == "" {
		return nil, refusal.New(result.NoPayload, "the node lacks some of this spec's files, so it needs a payload: "+
			"pass --payload with the root filesystem of %s", cmp.Or(d.spec.PayloadImage, "its image"))
	}
	return payload.Open(d.spec.Images(), d.Payload, overrides, sink)
}
