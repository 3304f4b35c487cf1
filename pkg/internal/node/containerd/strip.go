package containerd

import (
	"slices"
	"strings"
)

func content(line string) string { return strings.TrimRight(line, "\r\n") }

func isMarked(line string) bool { return strings.HasSuffix(content(line), lineMark) }

func (d *document) isOurs(s statement) bool { return isMarked(d.slice(s.lines)) }

// strip undoes our changes. owned names entries of ours that may have lost their marks.
func (d *document) strip(owned []string) {
	d.dropImports(isOurImport)
	statements := d.statements()
	for _, s := range statements {
		if name := entryOf(s.key); s.header && name != "" && name != runcEntry && d.isOurs(s) {
			owned = append(slices.Clip(owned), name)
		}
	}
	// Also remove keys that others added to our handler. If they stayed, they would join another table.
	d.drop(func(s statement) bool { return !d.isOurs(s) && slices.Contains(owned, entryOf(s.key)) })
	d.unmarkShared()
	d.dropMarkedLines()
}

// unmarkShared unmarks the lines of ours that the admin has since built on.
func (d *document) unmarkShared() {
	statements := d.statements()
	var theirs []statement
	for _, s := range statements {
		if !d.isOurs(s) {
			theirs = append(theirs, s)
		}
	}
	for _, s := range slices.Backward(statements) {
		shared := s.header && slices.ContainsFunc(theirs, func(other statement) bool { return other.table.equal(s.table) })
		// On containerd 1.x any runtime in the file hides the built-in runc.
		neededRunc := entryOf(s.key) == runcEntry && hasRuntime(theirs, s.key[:4])
		if d.isOurs(s) && (shared || neededRunc || s.isImports() && len(s.items) > 0) {
			end := s.lines.start + len(content(d.slice(s.lines)))
			d.replace(span{end - len(lineMark), end}, "")
		}
	}
}

func hasRuntime(statements []statement, runtimes key) bool {
	return slices.ContainsFunc(statements, func(s statement) bool { return s.key.parent().under(runtimes) })
}

func (d *document) dropMarkedLines() {
	body := strings.TrimPrefix(d.text, byteOrderMark)
	var kept []string
	unended, addedEnd := -1, ""
	for line := range strings.Lines(body) {
		switch {
		case content(line) == lineEndNote:
			unended, addedEnd = len(kept), line[len(lineEndNote):]
		case strings.HasPrefix(line, notePrefix):
		case isMarked(line):
			// Restore the lines that our line replaced. If the admin has replaced our line, they stay commented out.
			for i := len(kept) - 1; i >= 0 && strings.HasPrefix(kept[i], setAside); i-- {
				kept[i] = kept[i][len(setAside):]
			}
		default:
			kept = append(kept, line)
		}
	}
	text := strings.Join(kept, "")
	if unended == len(kept) {
		text = strings.TrimSuffix(text, addedEnd)
	}
	d.text = d.text[:len(d.text)-len(body)] + text
}
