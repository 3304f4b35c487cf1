package containerd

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

// document is a TOML file or a Go template of one, changed only by splicing.
type document struct {
	text     string
	template bool
}

func (d *document) statements() []statement { return scan(d.text, d.template) }

func (d *document) find(match func(statement) bool) (statement, bool) {
	statements := d.statements()
	if i := slices.IndexFunc(statements, match); i >= 0 {
		return statements[i], true
	}
	return statement{}, false
}

func (d *document) slice(s span) string { return d.text[s.start:s.end] }

func (d *document) replace(s span, text string) { d.text = d.text[:s.start] + text + d.text[s.end:] }

func (d *document) insert(at int, text string) { d.replace(span{at, at}, text) }

func (d *document) lineEnd() string {
	if line, _, _ := strings.Cut(d.text, "\n"); strings.HasSuffix(line, "\r") {
		return "\r\n"
	}
	return "\n"
}

func (d *document) marked(line string) string { return line + lineMark + d.lineEnd() }

func (d *document) endLastLine() {
	if d.text != "" && !strings.HasSuffix(d.text, "\n") {
		end := d.lineEnd()
		d.text += end + lineEndNote + end
	}
}

func (d *document) prepend(line string) {
	d.insert(len(d.text)-len(strings.TrimPrefix(d.text, byteOrderMark)), d.marked(line))
}

// declares reports whether the document has a table that a second header would repeat.
func (d *document) declares(table key) bool {
	_, ok := d.find(func(s statement) bool { return s.declares(table) })
	return ok
}

// sets reports whether the document gives a key a value.
func (d *document) sets(k key) bool {
	_, ok := d.find(func(s statement) bool { return !s.header && s.key.equal(k) })
	return ok
}

func (s statement) declares(table key) bool {
	if s.header {
		return s.key.equal(table)
	}
	return len(s.table) < len(table) && s.key.parent().under(table)
}

// set gives each key its value: in place, in the table that the document has, or in a new table at its end.
func (d *document) set(settings []setting) {
	if len(settings) == 0 {
		return
	}
	d.endLastLine()
	var appended []setting
	for _, want := range settings {
		if !d.setInPlace(want) {
			appended = append(appended, want)
		}
	}
	if len(appended) == 0 {
		return
	}
	d.text += blockNote + d.lineEnd()
	for _, line := range tableLines(appended) {
		d.text += d.marked(line)
	}
}

func (d *document) setInPlace(want setting) bool {
	if d.sets(want.key) {
		// A template may have the key in several branches.
		for _, old := range slices.Backward(d.statements()) {
			if !old.header && old.key.equal(want.key) {
				d.replace(old.lines, d.commentedOut(old)+d.marked(want.line(old.table)))
			}
		}
		return true
	}
	anchor, ok := d.find(func(s statement) bool { return s.declares(want.key.parent()) })
	if ok {
		d.insert(anchor.lines.end, d.marked(want.line(anchor.table)))
	}
	return ok
}

func (d *document) commentedOut(s statement) string {
	var kept strings.Builder
	for line := range strings.Lines(d.slice(s.lines)) {
		kept.WriteString(setAside + line)
	}
	return kept.String()
}

func asideNote(entry string) string { return "# " + entry + " above is set aside until removal." }

// setEntryAside comments a handler out. A marked line ends each run of its lines, so that strip restores them.
func (d *document) setEntryAside(entry string) {
	d.endLastLine()
	nextStart := -1
	for _, s := range slices.Backward(d.statements()) {
		if entryOf(s.key) != entry {
			continue
		}
		text := d.commentedOut(s)
		if s.lines.end != nextStart {
			text += d.marked(asideNote(entry))
		}
		d.replace(s.lines, text)
		nextStart = s.lines.start
	}
}

// addImport adds an entry to the imports. It needs no mark, because only we use that name.
func (d *document) addImport(entry string) {
	imports, ok := d.find(statement.isImports)
	switch {
	case !ok:
		d.prepend("imports = [" + quote(entry) + "]")
	case len(imports.items) > 0:
		d.insert(imports.items[len(imports.items)-1].end, ", "+quote(entry))
	default:
		d.insert(imports.lines.start+strings.IndexByte(d.slice(imports.lines), '[')+1, quote(entry))
	}
}

// dropImports takes entries out of the imports, each with one comma.
func (d *document) dropImports(unwanted func(entry string) bool) {
	matches := func(i item) bool { return unwanted(i.value) }
	for {
		imports, ok := d.find(func(s statement) bool { return s.isImports() && slices.ContainsFunc(s.items, matches) })
		if !ok {
			return
		}
		gone := imports.items[slices.IndexFunc(imports.items, matches)].span
		if strings.HasSuffix(d.text[:gone.start], ", ") {
			gone.start -= len(", ")
		} else if comma := nextToken(d.text, gone.end); d.text[comma] == ',' {
			d.replace(span{comma, comma + 1}, "")
		}
		d.replace(gone, "")
	}
}

// nextToken skips white space and comments within an array.
func nextToken(text string, at int) int {
	for inComment := false; ; at++ {
		switch c := text[at]; {
		case c == '#', c == '\n':
			inComment = c == '#'
		case !inComment && c != ' ' && c != '\t' && c != '\r':
			return at
		}
	}
}

// drop removes the lines of the statements that match.
func (d *document) drop(match func(statement) bool) {
	for _, s := range slices.Backward(d.statements()) {
		if match(s) {
			d.replace(s.lines, "")
		}
	}
}
