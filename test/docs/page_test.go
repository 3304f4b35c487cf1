// Package docs holds the manual to the product. Every command is checked
// against the real programs' flags and the Makefile's targets, and every
// `ccruntime render` and `ccruntime mirror` is run. The blocks that follow a line
//
//	<!-- test: run -->
//
// are run in order on a simulated cluster, a new one for each page. In a console
// block the output must match too; a line "..." stands for any lines. The form
// "test: run after COMMAND" first sets up what the page takes for granted.
// The numbered steps of attestation.md and upgrade.md have a test of their own.
package docs

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ccruntime/ccruntime/test/controlplane"
)

var (
	root     = must(controlplane.Root())
	marker   = regexp.MustCompile(`^<!-- test: run(?: after (.+))? -->$`)
	heredoc  = regexp.MustCompile(`<<-?\s*['"]?(\w+)`)
	codeSpan = regexp.MustCompile("`([^`]+)`")
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type page struct {
	// path is from the repository's root, and prose is all but the blocks.
	path, prose string
	blocks      []block
}

type block struct {
	where, language, setUp string
	// heading is the title of the section that holds the block.
	heading string
	marked  bool
	lines   []string
}

// command is one entry of a shell block: its first line, joined up, and all its text.
type command struct {
	line, script, stdin string
	output              []string
}

func pages(t *testing.T) []page {
	t.Helper()
	var all []page
	for _, pattern := range []string{"README.md", "CHANGELOG.md", "SECURITY.md", "docs/*.md", "machineconfigs/*.md"} {
		for _, file := range must(filepath.Glob(filepath.Join(root, pattern))) {
			all = append(all, parsePage(must(filepath.Rel(root, file)), string(must(os.ReadFile(file)))))
		}
	}
	if len(all) == 0 {
		t.Fatal("found no manual")
	}
	return all
}

func parsePage(path, text string) page {
	p := page{path: path}
	var open *block
	var indent, previous, section string
	for i, line := range strings.Split(text, "\n") {
		trimmed := strings.TrimSpace(line)
		language, isFence := strings.CutPrefix(trimmed, "```")
		switch {
		case isFence && open == nil:
			open = &block{where: path + ":" + strconv.Itoa(i+1), language: language, heading: section}
			if match := marker.FindStringSubmatch(previous); match != nil {
				open.marked, open.setUp = true, match[1]
			}
			indent, _, _ = strings.Cut(line, "`")
		case isFence:
			p.blocks, open = append(p.blocks, *open), nil
		case open != nil:
			open.lines = append(open.lines, strings.TrimPrefix(line, indent))
		default:
			p.prose += line + "\n"
			if title := heading.FindStringSubmatch(line); title != nil {
				section = title[1]
			}
		}
		if trimmed != "" {
			previous = trimmed
		}
	}
	return p
}

func (b block) commands() []command {
	if !slices.Contains([]string{"sh", "bash", "shell", "console"}, b.language) {
		return nil
	}
	var all []command
	for i := 0; i < len(b.lines); i++ {
		line, prompted := strings.CutPrefix(b.lines[i], "$ ")
		if b.language == "console" && !prompted {
			if len(all) > 0 {
				all[len(all)-1].output = append(all[len(all)-1].output, line)
			}
			continue
		}
		for (strings.HasSuffix(line, `\`) || strings.HasSuffix(line, "|")) && i+1 < len(b.lines) {
			i++
			line = strings.TrimSuffix(line, `\`) + b.lines[i]
		}
		c := command{line: line, script: line}
		if end := heredoc.FindStringSubmatch(line); end != nil {
			for i++; i < len(b.lines) && b.lines[i] != end[1]; i++ {
				c.stdin += b.lines[i] + "\n"
			}
			c.script += "\n" + c.stdin + end[1]
		}
		if len(calls(line)) > 0 {
			all = append(all, c)
		}
	}
	return all
}

var (
	token       = regexp.MustCompile(`#.*|\d?[<>]+&?\s*[^\s|;]+|[|&;]+|(?:'[^']*'|"[^"]*"|\$\([^)]*\)|[^\s|&;<>'"])+`)
	assignment  = regexp.MustCompile(`^\w+=`)
	cliSpelling = regexp.MustCompile(`^(?:go run \./cmd/|(?:\./)?bin/|oc |kubectl )(ccruntime(?:-node)?)( |$)`)
)

// calls splits a line into each program's words, without redirections and variables.
func calls(line string) [][]string {
	all := [][]string{nil}
	for _, word := range token.FindAllString(line, -1) {
		last := &all[len(all)-1]
		switch {
		case strings.ContainsAny(word[:1], "|&;"):
			all = append(all, nil)
		case strings.ContainsAny(word[:1], "#<>"), strings.HasPrefix(word, "2>"):
		case len(*last) == 0 && (assignment.MatchString(word) || word == "sudo" || word == "do"):
		default:
			*last = append(*last, strings.NewReplacer(`'`, "", `"`, "").Replace(word))
		}
	}
	for i, words := range all {
		if match := cliSpelling.FindStringSubmatch(strings.Join(words, " ")); match != nil {
			all[i] = append([]string{match[1]}, words[len(strings.Fields(match[0])):]...)
		}
	}
	return slices.DeleteFunc(all, func(words []string) bool { return len(words) == 0 })
}

func TestCallsFindsEachProgram(t *testing.T) {
	got := calls(`A=1 go run ./cmd/ccruntime render -f 'a b' 2>/dev/null | oc apply -f - >log && make x # make y`)
	want := [][]string{{"ccruntime", "render", "-f", "a b"}, {"oc", "apply", "-f", "-"}, {"make", "x"}}
	if !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("got %q", got)
	}
}
