// Package selinux holds the rules that let a confined VM run Kata's files, and applies them to a host.
package selinux

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
)

// Rule gives an SELinux type to the paths that a regular expression matches whole.
type Rule struct{ Pattern, Type string }

// vmmType may be run and mapped by container_kvm_t, the domain of a pod's VM.
const vmmType = "qemu_exec_t"

// Rules returns the built-in rules, then the spec's. The last rule that matches
// a path wins, and no pattern is repeated.
func Rules(spec nodespec.Spec) []Rule {
	rules := []Rule{
		{below("/bin"), vmmType},
		{below("/libexec"), vmmType},
		{below("/runtime-rs/bin"), vmmType},
		{below("/share/aavmf"), vmmType},
		{below("/share/kata-.*"), vmmType},
		{below("/share/ovmf"), vmmType},
		{below("/share/tdvf"), vmmType},
		// systemd runs the snapshotter, and leaves it unconfined only as bin_t.
		{below("/nydus-snapshotter"), "bin_t"},
	}
	for _, context := range spec.FileContexts {
		pattern := below(regexp.QuoteMeta(strings.TrimPrefix(context.Path, hostpath.Kata)))
		rules = slices.DeleteFunc(rules, func(r Rule) bool { return r.Pattern == pattern })
		rules = append(rules, Rule{pattern, context.Type})
	}
	return rules
}

// below matches a path within /opt/kata or within any revision's tree, and all below it. On RHCOS /opt
// is a link to /var/opt, which only some policies treat as equal, so it matches both spellings.
func below(pathPattern string) string {
	return "/(var/)?opt/kata(/revisions/[^/]+)?" + pathPattern + "(/.*)?"
}

// FileContexts returns the rules in libselinux's file_contexts format.
func FileContexts(rules []Rule) []byte {
	out := bytes.NewBufferString("# Managed by ccruntime, which registers these rules and applies them.\n")
	for _, rule := range rules {
		fmt.Fprintf(out, "%s\tsystem_u:object_r:%s:s0\n", rule.Pattern, rule.Type)
	}
	return out.Bytes()
}

// Matcher returns a function that gives the type that the rules have for a path, or "".
func Matcher(rules []Rule) func(name string) string {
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
