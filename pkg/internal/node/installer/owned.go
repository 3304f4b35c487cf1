package installer

import (
	"slices"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/node/transaction"
)

// wantedFile is a small file that is entirely ours. With no content, the path is kept empty.
type wantedFile struct {
	path    string
	content *transaction.Content
	restart bool
}

// planOwnedEdits plans the edits from the previous install's small files to the wanted
// ones. New files come before the runtime's configuration, and old ones go after it.
func (d *draft) planOwnedEdits(wanted []wantedFile) error {
	var first []transaction.Edit
	d.next.Owned = nil
	for _, w := range wanted {
		entry := transaction.OwnedFile{Path: w.path, SetAside: w.content == nil, Restart: w.restart}
		if i := slices.IndexFunc(d.previous.Owned, func(o transaction.OwnedFile) bool { return o.Path == w.path }); i >= 0 {
			entry.Replaced = d.previous.Owned[i].Replaced
		} else if !slices.Contains(d.next.Adopted, w.path) {
			var err error
			entry.Replaced, err = transaction.ReadContent(d.host, w.path)
			if err != nil {
				return err
			}
		}
		edits, err := transaction.EditFor(d.host, w.path, w.content, w.restart)
		if err != nil {
			return err
		}
		first, d.next.Owned = append(first, edits...), append(d.next.Owned, entry)
	}
	last, err := d.restoreEdits(slices.DeleteFunc(slices.Clone(d.previous.Owned), func(o transaction.OwnedFile) bool {
		return slices.ContainsFunc(wanted, func(w wantedFile) bool { return w.path == o.Path })
	}))
	d.tx.Edits = slices.Concat(first, d.tx.Edits, last)
	return err
}

// restoreEdits returns the edits that delete our small files, and put back what they replaced.
func (s *session) restoreEdits(files []transaction.OwnedFile) ([]transaction.Edit, error) {
	var all []transaction.Edit
	for _, owned := range slices.Backward(files) {
		if s.belongsToMachineConfig(owned.Path) {
			continue
		}
		edits, err := transaction.EditFor(s.host, owned.Path, owned.Replaced, owned.Restart)
		if err != nil {
			return nil, err
		}
		if len(edits) > 0 {
			edits[0].After = owned.Replaced // It gets its own mode back.
		}
		all = append(all, edits...)
	}
	return all, nil
}

func (s *session) belongsToMachineConfig(name string) bool {
	return (name == hostpath.CRIODropIn || name == hostpath.FileContexts) && s.hasMachineConfig()
}
