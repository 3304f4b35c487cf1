package tomledit

import (
	"slices"
	"strings"
)

func content(line string) string { return strings.TrimRight(line, "\r\n") }

func isMarked(line string) bool { return strings.HasSuffix(content(line), lineMark) }

// IsMarked reports whether a statement has our mark.
func (d *Document) IsMarked(s Statement) bool { return isMarked(d.slice(s.lines)) }

// Strip takes out the marked lines, and restores those that they replaced.
// It leaves, unmarked, those that are still needed, and each header under which someone else has put a key.
func (d *Document) Strip(isNeeded func(Statement) bool) {
	d.unmarkShared(isNeeded)
	d.dropMarkedLines()
}

// Unmarked lists the statements that are someone else's.
func (d *Document) Unmarked() []Statement { return slices.DeleteFunc(d.Statements(), d.IsMarked) }

func (d *Document) unmarkShared(isNeeded func(Statement) bool) {
	theirs := d.Unmarked()
	for _, s := range slices.Backward(d.Statements()) {
		shared := s.IsHeader && slices.ContainsFunc(theirs, func(other Statement) bool { return other.Table.Equal(s.Table) })
		if d.IsMarked(s) && (shared || isNeeded(s)) {
			end := s.lines.start + len(content(d.slice(s.lines)))
			d.replace(span{end - len(lineMark), end}, "")
		}
	}
}

func (d *Document) dropMarkedLines() {
	body := strings.TrimPrefix(d.Text, ByteOrderMark)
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
	d.Text = d.Text[:len(d.Text)-len(body)] + text
}
