package containerd

import (
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/node/tomledit"
)

// This file has the edits that depend on what containerd's keys mean.

// Short names for the editor's types, which the whole package uses.
type (
	key       = tomledit.Key
	setting   = tomledit.Setting
	statement = tomledit.Statement
)

// isImports ignores case, as containerd does.
func isImports(s statement) bool {
	return !s.IsHeader && len(s.Key) == 1 && strings.EqualFold(s.Key[0], "imports")
}

// addImport adds an entry to the imports. It needs no mark, because only we use that name.
func (f *file) addImport(entry string) {
	if imports, ok := f.Find(isImports); ok {
		f.AddItem(imports, entry)
		return
	}
	f.Prepend("imports = [" + tomledit.Quote(entry) + "]")
}

func (f *file) dropImports(unwanted func(entry string) bool) { f.DropItems(isImports, unwanted) }

func asideNote(entry string) string { return "# " + entry + " above is set aside until removal." }

// setEntryAside comments a handler out, until strip restores it.
func (f *file) setEntryAside(entry string) {
	f.SetAside(func(s statement) bool { return entryOf(s.Key) == entry }, asideNote(entry))
}

// strip undoes our changes. owned names entries of ours that may have lost their marks.
func (f *file) strip(owned []string) {
	f.dropImports(isOurImport)
	for _, s := range f.Statements() {
		entry := entryOf(s.Key)
		isOurHeader := s.IsHeader && f.IsMarked(s)
		if isOurHeader && entry != "" && entry != runcEntry {
			owned = append(slices.Clip(owned), entry)
		}
	}
	// Also remove keys that others added to our handler. If they stayed, they would join another table.
	f.Drop(func(s statement) bool { return !f.IsMarked(s) && slices.Contains(owned, entryOf(s.Key)) })
	theirs := f.Unmarked()
	f.Strip(func(s statement) bool {
		// On containerd 1.x any runtime in the file hides the built-in runc.
		isNeededRunc := entryOf(s.Key) == runcEntry && hasRuntime(theirs, s.Key[:4])
		return isNeededRunc || isImports(s) && len(s.Items) > 0
	})
}

func hasRuntime(statements []statement, runtimes key) bool {
	return slices.ContainsFunc(statements, func(s statement) bool { return s.Key.Parent().Under(runtimes) })
}
