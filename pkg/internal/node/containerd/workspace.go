package containerd

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
	"github.com/ccruntime/ccruntime/pkg/internal/node/tomledit"
)

// workspace is the host's files with our changes laid over them, in memory.
type workspace struct {
	root distro.Root
	// files is keyed by resolved path, so that two links to one file share its changes.
	files map[string]*file
}

// file is one configuration file.
type file struct {
	tomledit.Document
	path             string
	original         string
	existed, present bool
	// generated is set where the distribution writes the file: we predict it, and never edit it.
	generated bool
	// cleaned is set once our lines are out. A second cleaning would take restored lines for copies of ours.
	cleaned bool
}

func (w *workspace) open(hostPath string) (*file, error) {
	resolved, err := w.root.Resolve(hostPath)
	if err != nil {
		return nil, &ConfigError{hostPath, "cannot be resolved: " + err.Error()}
	}
	if f := w.files[resolved]; f != nil {
		return f, nil
	}
	data, err := w.root.ReadFile(resolved)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, &ConfigError{hostPath, "cannot be read: " + err.Error()}
	}
	f := &file{
		Document: tomledit.Document{Text: string(data), IsTemplate: strings.HasSuffix(hostPath, ".tmpl")},
		path:     resolved, original: string(data), existed: err == nil, present: err == nil,
	}
	w.files[resolved] = f
	return f, nil
}

func (f *file) write(text string) { f.Text, f.present = text, true }

func (f *file) delete() { f.Text, f.present = "", false }

// glob matches the files on the host and those that we are about to make.
func (w *workspace) glob(pattern string) []string {
	matches := w.root.Glob(pattern)
	dirs := []string{path.Dir(pattern)}
	if strings.Contains(dirs[0], "*") {
		dirs = w.root.Glob(dirs[0])
	}
	for _, dir := range dirs {
		name := path.Join(dir, dropInName)
		if matched, _ := path.Match(pattern, name); matched && !slices.Contains(matches, name) {
			matches = append(matches, name)
		}
	}
	slices.Sort(matches)
	return slices.DeleteFunc(matches, func(name string) bool {
		f, err := w.open(name)
		return err == nil && !f.present
	})
}

// edits puts new files first and deletions last, so that no import ever names a missing file.
func (w *workspace) edits() []Edit {
	rank := func(f *file) int {
		switch {
		case !f.existed:
			return 0
		case f.present:
			return 1
		}
		return 2
	}
	files := slices.SortedFunc(maps.Values(w.files), func(a, b *file) int {
		return cmp.Or(rank(a)-rank(b), strings.Compare(a.path, b.path))
	})
	var edits []Edit
	for _, f := range files {
		switch {
		case f.generated || f.present == f.existed && f.Text == f.original:
		case f.present:
			edits = append(edits, Edit{Path: f.path, Content: []byte(f.Text)})
		default:
			edits = append(edits, Edit{Path: f.path, Delete: true})
		}
	}
	return edits
}

// dropCosmeticEdits drops the edits that would not change a file's meaning. Our lines move
// to the end if the admin has appended others, and that should not cause a restart.
func (w *workspace) dropCosmeticEdits() {
	for _, f := range w.files {
		isEdited := f.existed && f.present && f.Text != f.original
		if isEdited && f.sameMeaning() {
			f.Text = f.original
		}
	}
}

func (f *file) sameMeaning() bool {
	if f.IsTemplate {
		sorted := func(text string) []string { return slices.Sorted(strings.Lines(text)) }
		return slices.Equal(sorted(f.Text), sorted(f.original))
	}
	before, errBefore := decode(f.original)
	after, errAfter := decode(f.Text)
	return errBefore == nil && errAfter == nil && reflect.DeepEqual(before, after)
}
