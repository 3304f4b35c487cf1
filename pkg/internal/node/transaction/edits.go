package transaction

import (
	"bytes"
	"io/fs"
	"path"
	"slices"

	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/containerd"
	"github.com/ccruntime/ccruntime/pkg/internal/node/host"
	"github.com/ccruntime/ccruntime/pkg/internal/node/refusal"
)

// Content is a small file or a link. Nil means that the path is empty.
type Content struct {
	Data []byte      `json:"data,omitempty"`
	Mode fs.FileMode `json:"mode,omitempty"`
	Link string      `json:"link,omitempty"`
}

// Text returns the content of an ordinary file.
func Text(data []byte) *Content { return &Content{Data: data, Mode: 0o644} }

// equal ignores the mode, which is the admin's to choose.
func (c *Content) equal(other *Content) bool {
	if c == nil || other == nil {
		return c == other
	}
	return c.Link == other.Link && bytes.Equal(c.Data, other.Data)
}

// Edit changes a small file or a link that is not one of the payload's.
type Edit struct {
	Path   string   `json:"path"`
	Before *Content `json:"before,omitempty"`
	After  *Content `json:"after,omitempty"`
	// Restart is set if the runtime reads the file when it starts.
	Restart bool `json:"restart,omitempty"`
}

// maxContent keeps the record small. Only a program that stands where we need a link comes near this size.
const maxContent = 4 << 20

// ReadContent returns what the host has at a path.
func ReadContent(h *host.Host, name string) (*Content, error) {
	info, err := h.Lstat(name)
	switch {
	case host.IsAbsent(err):
		return nil, nil
	case err != nil:
		return nil, err
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := h.Readlink(name)
		return &Content{Link: target}, err
	case !info.Mode().IsRegular() || info.Size() > maxContent:
		return nil, refusal.New(result.ForeignInstall, "%s is in the way, and is not a small file that could be set aside: move it away", name)
	}
	data, err := h.ReadFile(name)
	return &Content{Data: data, Mode: info.Mode().Perm()}, err
}

// EditFor returns the edit that gives a path the wanted content, or none if it has that content. A file keeps its mode.
func EditFor(h *host.Host, name string, wanted *Content, restart bool) ([]Edit, error) {
	current, err := ReadContent(h, name)
	if err != nil || current.equal(wanted) {
		return nil, err
	}
	isFile := func(c *Content) bool { return c != nil && c.Link == "" }
	if isFile(current) && isFile(wanted) {
		wanted = &Content{Data: wanted.Data, Mode: current.Mode}
	}
	return []Edit{{Path: name, Before: current, After: wanted, Restart: restart}}, nil
}

// ContainerdEdits returns the edits that carry out a plan for containerd.
func ContainerdEdits(h *host.Host, plan containerd.Plan) (all []Edit, err error) {
	for _, planned := range plan.Edits {
		wanted := Text(planned.Content)
		if planned.Delete {
			wanted = nil
		}
		edits, err := EditFor(h, planned.Path, wanted, true)
		if err != nil {
			return nil, err
		}
		all = append(all, edits...)
	}
	return all, nil
}

func (r *Runner) write(name string, c *Content) error {
	switch {
	case c == nil:
		if err := r.host.Remove(name); err != nil {
			return err
		}
		return r.host.Sync(path.Dir(name))
	case c.Link != "":
		return r.host.WriteLink(name, c.Link)
	}
	return r.host.WriteFile(name, c.Mode, bytes.NewReader(c.Data))
}

// MakeEdits stops at a file that someone has changed since the edits were planned.
func (r *Runner) MakeEdits(edits []Edit) error {
	for _, e := range edits {
		current, err := ReadContent(r.host, e.Path)
		switch {
		case err != nil:
		case current.equal(e.After):
			err = r.host.Sync(path.Dir(e.Path)) // An earlier run may have been killed before its sync.
		case current.equal(e.Before):
			err = r.write(e.Path, e.After)
		default:
			err = refusal.New(result.HostError, "%s was changed by something else during the install: run it again", e.Path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// UndoEdits leaves alone a file that someone has changed since.
func (r *Runner) UndoEdits(edits []Edit) error {
	for _, e := range slices.Backward(edits) {
		current, err := ReadContent(r.host, e.Path)
		if err == nil && current.equal(e.After) {
			err = r.write(e.Path, e.Before)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
