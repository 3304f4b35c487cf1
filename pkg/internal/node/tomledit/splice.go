// Package tomledit changes a TOML file, or a Go template of one, and leaves every other byte as it is.
//
// It marks the lines that it adds, so that Strip can restore the original and keep what people have changed since.
// Only syntax.go uses go-toml's parser, whose API is not stable.
package tomledit

import (
	"slices"
	"strings"
)

// The marks that we leave in someone else's file.
const (
	// lineMark ends each line of TOML that we add, and notePrefix begins each comment.
	lineMark   = " # ccruntime"
	notePrefix = "# ccruntime: "
	// setAside begins a line of the admin's that the marked line after it replaces.
	setAside    = "#ccruntime-was# "
	blockNote   = notePrefix + "the marked lines are rewritten or removed by the installer; edit the CcRuntime instead."
	lineEndNote = notePrefix + "the line above had no line end."
)

// Document is a TOML file or a Go template of one, changed only by splicing.
type Document struct {
	Text       string
	IsTemplate bool
}

// Statements lists them up to the first that is not TOML. In a template it skips the lines that hold only actions.
func (d *Document) Statements() []Statement { return scan(d.Text, d.IsTemplate) }

// Find returns the first statement that matches.
func (d *Document) Find(match func(Statement) bool) (Statement, bool) {
	statements := d.Statements()
	if i := slices.IndexFunc(statements, match); i >= 0 {
		return statements[i], true
	}
	return Statement{}, false
}

func (d *Document) slice(s span) string { return d.Text[s.start:s.end] }

func (d *Document) replace(s span, text string) { d.Text = d.Text[:s.start] + text + d.Text[s.end:] }

func (d *Document) insert(at int, text string) { d.replace(span{at, at}, text) }

func (d *Document) lineEnd() string {
	if line, _, _ := strings.Cut(d.Text, "\n"); strings.HasSuffix(line, "\r") {
		return "\r\n"
	}
	return "\n"
}

func (d *Document) marked(line string) string { return line + lineMark + d.lineEnd() }

func (d *Document) endLastLine() {
	if d.Text != "" && !strings.HasSuffix(d.Text, "\n") {
		end := d.lineEnd()
		d.Text += end + lineEndNote + end
	}
}

// Prepend puts a marked line first.
func (d *Document) Prepend(line string) {
	d.insert(len(d.Text)-len(strings.TrimPrefix(d.Text, ByteOrderMark)), d.marked(line))
}

// Declares reports whether the document has a table that a second header would repeat.
func (d *Document) Declares(table Key) bool {
	_, ok := d.Find(func(s Statement) bool { return s.declares(table) })
	return ok
}

// Sets reports whether the document gives a key a value.
func (d *Document) Sets(k Key) bool {
	_, ok := d.Find(func(s Statement) bool { return !s.IsHeader && s.Key.Equal(k) })
	return ok
}

func (s Statement) declares(table Key) bool {
	if s.IsHeader {
		return s.Key.Equal(table)
	}
	return len(s.Table) < len(table) && s.Key.Parent().Under(table)
}

// Set gives each key its value: in place, in the table that the document has, or in a new table at its end.
func (d *Document) Set(settings []Setting) {
	if len(settings) == 0 {
		return
	}
	d.endLastLine()
	var appended []Setting
	for _, want := range settings {
		if !d.setInPlace(want) {
			appended = append(appended, want)
		}
	}
	if len(appended) == 0 {
		return
	}
	d.Text += blockNote + d.lineEnd()
	for _, line := range TableLines(appended) {
		d.Text += d.marked(line)
	}
}

func (d *Document) setInPlace(want Setting) bool {
	if d.Sets(want.Key) {
		// A template may have the key in several branches.
		for _, old := range slices.Backward(d.Statements()) {
			if !old.IsHeader && old.Key.Equal(want.Key) {
				d.replace(old.lines, d.commentedOut(old)+d.marked(want.line(old.Table)))
			}
		}
		return true
	}
	anchor, ok := d.Find(func(s Statement) bool { return s.declares(want.Key.Parent()) })
	if ok {
		d.insert(anchor.lines.end, d.marked(want.line(anchor.Table)))
	}
	return ok
}

func (d *Document) commentedOut(s Statement) string {
	var kept strings.Builder
	for line := range strings.Lines(d.slice(s.lines)) {
		kept.WriteString(setAside + line)
	}
	return kept.String()
}

// SetAside comments out the statements that match. The note, a comment, ends each run of their lines, so that Strip restores them.
func (d *Document) SetAside(match func(Statement) bool, note string) {
	d.endLastLine()
	nextStart := -1
	for _, s := range slices.Backward(d.Statements()) {
		if !match(s) {
			continue
		}
		text := d.commentedOut(s)
		if s.lines.end != nextStart {
			text += d.marked(note)
		}
		d.replace(s.lines, text)
		nextStart = s.lines.start
	}
}

// AddItem adds a string to the end of an array, with no mark. The statement must be from the text as it is now.
func (d *Document) AddItem(array Statement, value string) {
	if len(array.Items) > 0 {
		d.insert(array.Items[len(array.Items)-1].end, ", "+Quote(value))
		return
	}
	d.insert(array.lines.start+strings.IndexByte(d.slice(array.lines), '[')+1, Quote(value))
}

// ReplaceItems rewrites each string of the arrays that match.
func (d *Document) ReplaceItems(match func(Statement) bool, rewrite func(value string) string) {
	for _, array := range slices.Backward(d.Statements()) {
		if !match(array) {
			continue
		}
		for _, old := range slices.Backward(array.Items) {
			d.replace(old.span, Quote(rewrite(old.Value)))
		}
	}
}

// DropItems takes strings out of the arrays that match, each with one comma.
func (d *Document) DropItems(match func(Statement) bool, unwanted func(value string) bool) {
	isUnwanted := func(i Item) bool { return unwanted(i.Value) }
	for {
		array, ok := d.Find(func(s Statement) bool { return match(s) && slices.ContainsFunc(s.Items, isUnwanted) })
		if !ok {
			return
		}
		gone := array.Items[slices.IndexFunc(array.Items, isUnwanted)].span
		if strings.HasSuffix(d.Text[:gone.start], ", ") {
			gone.start -= len(", ")
		} else if comma := nextToken(d.Text, gone.end); d.Text[comma] == ',' {
			d.replace(span{comma, comma + 1}, "")
		}
		d.replace(gone, "")
	}
}

// nextToken skips white space and comments within an array.
func nextToken(text string, at int) int {
	for inComment := false; ; at++ {
		switch text[at] {
		case '#':
			inComment = true
		case '\n':
			inComment = false
		case ' ', '\t', '\r':
		default:
			if !inComment {
				return at
			}
		}
	}
}

// Drop removes the lines of the statements that match.
func (d *Document) Drop(match func(Statement) bool) {
	for _, s := range slices.Backward(d.Statements()) {
		if match(s) {
			d.replace(s.lines, "")
		}
	}
}
