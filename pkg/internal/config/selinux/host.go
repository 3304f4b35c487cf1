package selinux

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
)

// Host is the machine whose policy and files get the rules. Paths are as that machine sees them.
type Host interface {
	Exists(name string) bool
	// Text returns a file's content, or "" if it cannot be read.
	Text(name string) string
	// Resolve returns a path with every link followed.
	Resolve(name string) (string, error)
	LookPath(program string) (string, bool)
	Run(ctx context.Context, stdin, program string, args ...string) error
	SetLabel(name, context string) error
}

// ProgramType is the type of a program that systemd may run unconfined.
const ProgramType = "bin_t"

// Active reports whether the host's kernel has a policy loaded.
func Active(h Host) bool { return h.Exists("/sys/fs/selinux/enforce") }

func setting(h Host, key string) string {
	for line := range strings.Lines(h.Text("/etc/selinux/config")) {
		if value, found := strings.CutPrefix(strings.TrimSpace(line), key+"="); found {
			return strings.Trim(value, `"' `)
		}
	}
	return ""
}

// CanRegister reports whether rules can be added to the host's policy, as on a
// live host or in an image that will boot with SELinux.
func CanRegister(h Host) bool {
	mode := setting(h, "SELINUX")
	_, found := h.LookPath("semanage")
	bootsWithSELinux := mode == "enforcing" || mode == "permissive"
	return found && (Active(h) || bootsWithSELinux)
}

// LocalRules returns the rules that have been added to the host's policy, by anyone, in order.
func LocalRules(h Host) []Rule {
	var rules []Rule
	file := path.Join("/etc/selinux", setting(h, "SELINUXTYPE"), "contexts/files/file_contexts.local")
	for line := range strings.Lines(h.Text(file)) {
		// A third field would limit the rule to one kind of file; none of ours has it.
		if fields := strings.Fields(line); len(fields) == 2 {
			if context := strings.Split(fields[1], ":"); len(context) >= 3 {
				rules = append(rules, Rule{Pattern: fields[0], Type: context[2]})
			}
		}
	}
	return rules
}

// HasPattern reports whether one of the rules has the pattern.
func HasPattern(rules []Rule, pattern string) bool {
	return slices.ContainsFunc(rules, func(r Rule) bool { return r.Pattern == pattern })
}

// Register replaces the old rules with the wanted ones in one semanage transaction.
// It is safe to repeat, and runs nothing if the policy already has them.
func Register(ctx context.Context, h Host, old, wanted []Rule) error {
	script := importScript(LocalRules(h), old, wanted)
	if script == "" || !CanRegister(h) {
		return nil
	}
	// The kernel does not read file contexts, so -N skips reloading the policy.
	return h.Run(ctx, script, "semanage", "import", "-N")
}

func importScript(local, old, wanted []Rule) string {
	present := slices.DeleteFunc(local, func(r Rule) bool { return !HasPattern(old, r.Pattern) && !HasPattern(wanted, r.Pattern) })
	if slices.Equal(present, wanted) {
		return ""
	}
	// Later rules win, so all are deleted and added again in order.
	var script strings.Builder
	for _, rule := range present {
		fmt.Fprintf(&script, "fcontext -d -f a '%s'\n", rule.Pattern)
	}
	for _, rule := range wanted {
		fmt.Fprintf(&script, "fcontext -a -f a -t %s '%s'\n", rule.Type, rule.Pattern)
	}
	return script.String()
}

// Restore gives everything under /opt/kata the type that the policy has for it.
// It reports false if the host cannot, and the files must be labelled one by one.
func Restore(ctx context.Context, h Host) (bool, error) {
	if _, found := h.LookPath("restorecon"); !found || !Active(h) || !CanRegister(h) {
		return false, nil
	}
	dir, err := h.Resolve(hostpath.Kata)
	if err != nil || !h.Exists(dir) {
		return true, err
	}
	return true, h.Run(ctx, "", "restorecon", "-R", "-F", dir)
}

// Label gives a type to a file, if the host has SELinux.
func Label(h Host, name, fileType string) error {
	if fileType == "" || !Active(h) {
		return nil
	}
	return h.SetLabel(name, "system_u:object_r:"+fileType+":s0")
}
