//go:build !unit

package docs

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ccruntime/ccruntime/test/controlplane"
)

// onlyOC are the verbs that kubectl, which stands in for oc, does not have.
var onlyOC = []string{"adm", "extract", "image", "login", "mirror", "new-project", "process", "project", "registry", "whoami"}

var (
	repositoryPath = regexp.MustCompile(`^(?:\./)?((?:bundle|cmd|deploy|docs|hack|machineconfigs|make|pkg|test)/[\w./-]*)$`)
	plainWord      = regexp.MustCompile(`^[a-z][a-z-]*$`)
)

// usage knows what the programs and the Makefile accept.
type usage struct {
	programs map[string]string
	makefile string
	helps    map[string]string
}

func newUsage() *usage {
	kubectl := filepath.Join(must(controlplane.Assets()), "kubectl")
	u := &usage{
		programs: map[string]string{"ccruntime": must(controlplane.CLI()), "ccruntime-node": must(controlplane.Installer()), "kubectl": kubectl, "oc": kubectl},
		helps:    map[string]string{},
	}
	for _, file := range append(must(filepath.Glob(filepath.Join(root, "make/*.mk"))), filepath.Join(root, "Makefile")) {
		u.makefile += string(must(os.ReadFile(file)))
	}
	return u
}

func (u *usage) help(program string, args ...string) string {
	key := fmt.Sprint(program, args)
	if _, known := u.helps[key]; !known {
		out, _ := exec.Command(u.programs[program], args...).CombinedOutput() // An error's text lists no flags, which fails the check.
		u.helps[key] = string(out)
	}
	return u.helps[key]
}

// faults says what is wrong with one program's words.
func (u *usage) faults(words []string) []string {
	var found []string
	for _, word := range words {
		if match := repositoryPath.FindStringSubmatch(word); match != nil {
			if _, err := os.Stat(filepath.Join(root, strings.TrimSuffix(match[1], "..."))); err != nil {
				found = append(found, "there is no "+match[1])
			}
		}
	}
	switch program := words[0]; {
	case program == "make":
		return append(found, u.makeFaults(words[1:])...)
	case u.programs[program] != "":
		return append(found, u.programFaults(program, words[1:])...)
	}
	return found
}

func (u *usage) makeFaults(args []string) (found []string) {
	for _, arg := range args {
		name, _, isVariable := strings.Cut(arg, "=")
		if isVariable && !strings.Contains(u.makefile, "$("+name) || !isVariable && !strings.HasPrefix(arg, "-") && !strings.Contains(u.makefile, "\n"+arg+":") {
			found = append(found, "the Makefile has no "+name)
		}
	}
	return found
}

func (u *usage) programFaults(program string, args []string) (found []string) {
	if end := slices.Index(args, "--"); end >= 0 {
		args = args[:end]
	}
	if len(args) > 2 && (args[0] == "-n" || args[0] == "--namespace") {
		args = args[2:]
	}
	if len(args) == 0 || !plainWord.MatchString(args[0]) || program == "oc" && slices.Contains(onlyOC, args[0]) {
		return nil
	}
	if !strings.Contains(u.help(program, "--help"), "\n  "+args[0]+" ") {
		return []string{program + " has no command " + args[0]}
	}
	path := args[:1]
	// The deepest is `kubectl create secret tls`.
	for len(path) < min(len(args), 3) && plainWord.MatchString(args[len(path)]) {
		path = args[:len(path)+1]
	}
	help := u.help(program, append(slices.Clone(path), "--help")...)
	if program == "kubectl" || program == "oc" {
		help += u.help(program, "options")
	}
	for _, arg := range args {
		flag, _, _ := strings.Cut(arg, "=")
		if !strings.HasPrefix(flag, "--") {
			flag = flag[:min(len(flag), 2)]
		}
		if len(flag) > 1 && flag[0] == '-' && !regexp.MustCompile(`(?m)^ +(-\w, )?`+regexp.QuoteMeta(flag)+`[ ,=]`).MatchString(help) {
			found = append(found, fmt.Sprintf("%s %s has no flag %s", program, args[0], flag))
		}
	}
	return found
}

func TestCommandsUseRealFlagsTargetsAndPaths(t *testing.T) {
	u := newUsage()
	check := func(where, line string) {
		for _, words := range calls(line) {
			for _, fault := range u.faults(words) {
				t.Errorf("%s: %s: %s", where, line, fault)
			}
		}
	}
	for _, p := range pages(t) {
		for _, span := range codeSpan.FindAllStringSubmatch(p.prose, -1) {
			check(p.path, strings.ReplaceAll(span[1], "\n", " "))
		}
		for _, b := range p.blocks {
			for _, c := range b.commands() {
				check(b.where, c.line)
			}
		}
	}
	for _, name := range commandNames(u) {
		_, examples, _ := strings.Cut(u.help("ccruntime", name, "--help"), "\nExamples:\n")
		examples, _, _ = strings.Cut(examples, "\nFlags:\n")
		if strings.TrimSpace(examples) == "" {
			t.Errorf("ccruntime %s --help has no example", name)
		}
		for _, c := range (block{language: "sh", lines: strings.Split(examples, "\n")}).commands() {
			check("ccruntime "+name+" --help", c.line)
		}
	}
}

// commandNames lists the CLI's own commands.
func commandNames(u *usage) (names []string) {
	_, list, _ := strings.Cut(u.help("ccruntime", "--help"), "Available Commands:\n")
	list, _, _ = strings.Cut(list, "\n\n")
	for line := range strings.Lines(list) {
		if name := strings.Fields(line)[0]; name != "help" && name != "completion" {
			names = append(names, name)
		}
	}
	return names
}

func TestTheCLIPageNamesEveryCommand(t *testing.T) {
	text, names := string(must(os.ReadFile(filepath.Join(root, "docs/cli.md")))), commandNames(newUsage())
	if len(names) == 0 {
		t.Fatal("the CLI lists no commands")
	}
	for _, name := range names {
		if !strings.Contains(text, "`ccruntime "+name) {
			t.Errorf("docs/cli.md lacks %s", name)
		}
	}
}

func TestAWrongCommandIsCaught(t *testing.T) {
	u := newUsage()
	for _, line := range []string{
		"ccruntime rendr", "ccruntime render --out x", "ccruntime-node apply -z", "oc get nodes --wach",
		"make imag", "make image IMAGE_NAME=x", "cat deploy/none.yaml",
	} {
		if len(u.faults(calls(line)[0])) == 0 {
			t.Errorf("%s passes", line)
		}
	}
}
