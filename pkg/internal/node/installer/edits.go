package installer

import (
	"bytes"
	"io/fs"
	"path"
	"slices"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/host"
)

// content is a small file or a link. Nil stands for neither.
type content struct {
	Data []byte      `json:"data,omitempty"`
	Mode fs.FileMode `json:"mode,omitempty"`
	Link string      `json:"link,omitempty"`
}

func text(data []byte) *content { return &content{Data: data, Mode: 0o644} }

// equal ignores the mode, which is the admin's to choose.
func (c *content) equal(other *content) bool {
	if c == nil || other == nil {
		return c == other
	}
	return c.Link == other.Link && bytes.Equal(c.Data, other.Data)
}

// edit changes a path outside /opt/kata.
type edit struct {
	Path   string   `json:"path"`
	Before *content `json:"before,omitempty"`
	After  *content `json:"after,omitempty"`
	// Restart is set if the runtime reads the file when it starts.
	Restart bool `json:"restart,omitempty"`
}

// maxContent keeps the record small. Only a program in the place of a link comes near it.
const maxContent = 4 << 20

func (s *session) read(name string) (*content, error) {
	info, err := s.host.Lstat(name)
	switch {
	case host.IsAbsent(err):
		return nil, nil
	case err != nil:
		return nil, err
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := s.host.Readlink(name)
		return &content{Link: target}, err
	case !info.Mode().IsRegular() || info.Size() > maxContent:
		return nil, refuse(result.ForeignInstall, "%s is in the way, and is not a small file that could be set aside: move it away", name)
	}
	data, err := s.host.ReadFile(name)
	return &content{Data: data, Mode: info.Mode().Perm()}, err
}

func (s *session) write(name string, c *content) error {
	switch {
	case c == nil:
		if err := s.host.Remove(name); err != nil {
			return err
		}
		return s.host.Sync(path.Dir(name))
	case c.Link != "":
		return s.host.WriteLink(name, c.Link)
	}
	return s.host.WriteFile(name, c.Mode, bytes.NewReader(c.Data))
}

// editFor returns the edit that gives a path its wanted content, if it needs one.
func (s *session) editFor(name string, wanted *content, restart bool) ([]edit, error) {
	current, err := s.read(name)
	if err != nil || current.equal(wanted) {
		return nil, err
	}
	return []edit{{Path: name, Before: current, After: wanted, Restart: restart}}, nil
}

// keepMode gives a file's new content the mode of its old.
func keepMode(edits []edit) []edit {
	for i, e := range edits {
		if e.Before != nil && e.After != nil && e.Before.Link == "" && e.After.Link == "" {
			edits[i].After = &content{Data: e.After.Data, Mode: e.Before.Mode}
		}
	}
	return edits
}

func (s *session) makeEdits(edits []edit) error {
	for _, e := range edits {
		current, err := s.read(e.Path)
		switch {
		case err != nil:
		case current.equal(e.After):
			err = s.host.Sync(path.Dir(e.Path)) // an earlier run may have died before it could
		case current.equal(e.Before):
			err = s.write(e.Path, e.After)
		default:
			err = refuse(result.HostError, "%s was changed by something else during the install: run it again", e.Path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// undoEdits leaves alone a file that someone has changed since.
func (s *session) undoEdits(edits []edit) error {
	for _, e := range slices.Backward(edits) {
		current, err := s.read(e.Path)
		if err == nil && current.equal(e.After) {
			err = s.write(e.Path, e.Before)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// wantedFile is a small file that is wholly ours. With no content, the path is kept empty.
type wantedFile struct {
	path    string
	content *content
	restart bool
}

// own plans the edits from the previous install's small files to the wanted
// ones. New files come before the runtime's configuration, and old ones go after it.
func (d *draft) own(wanted []wantedFile) error {
	var first []edit
	d.next.Owned = nil
	for _, w := range wanted {
		entry := ownedFile{Path: w.path, SetAside: w.content == nil, Restart: w.restart}
		if i := slices.IndexFunc(d.previous.Owned, func(o ownedFile) bool { return o.Path == w.path }); i >= 0 {
			entry.Replaced = d.previous.Owned[i].Replaced
		} else if !slices.Contains(d.next.Adopted, w.path) {
			var err error
			if entry.Replaced, err = d.read(w.path); err != nil {
				return err
			}
		}
		edits, err := d.editFor(w.path, w.content, w.restart)
		if err != nil {
			return err
		}
		first, d.next.Owned = append(first, keepMode(edits)...), append(d.next.Owned, entry)
	}
	last, err := d.disown(slices.DeleteFunc(slices.Clone(d.previous.Owned), func(o ownedFile) bool {
		return slices.ContainsFunc(wanted, func(w wantedFile) bool { return w.path == o.Path })
	}))
	d.tx.Edits = slices.Concat(first, d.tx.Edits, last)
	return err
}

// disown returns the edits that put back what files of ours replaced.
func (s *session) disown(files []ownedFile) ([]edit, error) {
	var all []edit
	for _, owned := range slices.Backward(files) {
		if s.belongsToMachineConfig(owned.Path) {
			continue
		}
		edits, err := s.editFor(owned.Path, owned.Replaced, owned.Restart)
		if err != nil {
			return nil, err
		}
		all = append(all, edits...)
	}
	return all, nil
}

func (s *session) belongsToMachineConfig(name string) bool {
	return (name == hostpath.CRIODropIn || name == hostpath.FileContexts) && s.managed()
}
