// Package labeller applies SELinux rules to a host.
package labeller

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/config/selinux"
	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/node/host"
)

// ProgramType is the type of a program that systemd may run unconfined.
const ProgramType = "bin_t"

// Active reports whether the host's kernel has a policy loaded.
func Active(h *host.Host) bool { return h.Exists("/sys/fs/selinux/enforce") }

func setting(h *host.Host, key string) string {
	for line := range strings.Lines(h.Text("/etc/selinux/config")) {
		if value, found := strings.CutPrefix(strings.TrimSpace(line), key+"="); found {
			return strings.Trim(value, `"' `)
		}
	}
	return ""
}

// CanRegister reports whether rules can be added to the host's policy, as on a
// live host or in an image that will boot with SELinux.
func CanRegister(h *host.Host) bool {
	mode := setting(h, "SELINUX")
	_, found := h.LookPath("semanage")
	return found && (Active(h) || mode == "enforcing" || mode == "permissive")
}

// Local returns the rules that have been added to the host's policy, by anyone, in order.
func Local(h *host.Host) []selinux.Rule {
	var rules []selinux.Rule
	file := path.Join("/etc/selinux", setting(h, "SELINUXTYPE"), "contexts/files/file_contexts.local")
	for line := range strings.Lines(h.Text(file)) {
		// A third field would limit the rule to one kind of file; none of ours has it.
		if fields := strings.Fields(line); len(fields) == 2 {
			if context := strings.Split(fields[1], ":"); len(context) >= 3 {
				rules = append(rules, selinux.Rule{Pattern: fields[0], Type: context[2]})
			}
		}
	}
	return rules
}

// Covers reports whether one of the rules has the pattern.
func Covers(rules []selinux.Rule, pattern string) bool {
	return slices.ContainsFunc(rules, func(r selinux.Rule) bool { return r.Pattern == pattern })
}

// Register replaces the rules old by wanted in one semanage transaction. Safe
// to repeat, and free when there is nothing to do.
func Register(ctx context.Context, h *host.Host, old, wanted []selinux.Rule) error {
	script := importScript(Local(h), old, wanted)
	if script == "" || !CanRegister(h) {
		return nil
	}
	// File contexts are not the kernel's business, so the policy needs no reload.
	return h.Run(ctx, script, "semanage", "import", "-N")
}

func importScript(local, old, wanted []selinux.Rule) string {
	present := slices.DeleteFunc(local, func(r selinux.Rule) bool { return !Covers(old, r.Pattern) && !Covers(wanted, r.Pattern) })
	if slices.Equal(present, wanted) {
		return ""
	}
	// Later rules win, so all are added afresh, in order.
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
func Restore(ctx context.Context, h *host.Host) (bool, error) {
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
func Label(h *host.Host, name, fileType string) error {
	if fileType == "" || !Active(h) {
		return nil
	}
	return h.SetLabel(name, "system_u:object_r:"+fileType+":s0")
}

// Matcher returns a function that gives the type that the rules have for a path, or "".
func Matcher(rules []selinux.Rule) func(name string) string {
	patterns := make([]*regexp.Regexp, len(rules))
	for i, rule := range rules {
		// A pattern that does not compile matches nothing.
		patterns[i], _ = regexp.Compile("^(?:" + rule.Pattern + ")$")
	}
	return func(name string) string {
		for i, pattern := range slices.Backward(patterns) {
			if pattern != nil && pattern.MatchString(name) {
				return rules[i].Type
			}
		}
		return ""
	}
}
