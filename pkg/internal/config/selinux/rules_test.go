package selinux

import (
	"regexp"
	"strings"
	"testing"

	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
)

func TestTheLastMatchingRuleGivesEachFileItsType(t *testing.T) {
	spec := nodespec.Spec{FileContexts: []nodespec.FileContext{
		{Path: "/opt/kata/libexec", Type: "bin_t"},
		{Path: "/opt/kata/bin/a.b+c", Type: "own_t"},
	}}
	rules := string(FileContexts(Rules(spec)))
	typeOf := func(path string) (found string) {
		for line := range strings.Lines(rules) {
			if fields := strings.Fields(line); fields[0] != "#" && regexp.MustCompile("^"+fields[0]+"$").MatchString(path) {
				found = strings.Split(fields[1], ":")[2]
			}
		}
		return found
	}
	for path, want := range map[string]string{
		"/opt/kata/bin/containerd-shim-kata-v2":                "qemu_exec_t",
		"/var/opt/kata/runtime-rs/bin/containerd-shim-kata-v2": "qemu_exec_t",
		"/var/opt/kata/share/ovmf/OVMF.fd":                     "qemu_exec_t",
		"/opt/kata/share/kata-containers/vmlinux":              "qemu_exec_t",
		"/var/opt/kata/libexec/virtiofsd":                      "bin_t",
		"/opt/kata/bin/a.b+c":                                  "own_t",
		"/opt/kata/bin/axbc":                                   "qemu_exec_t",
		"/opt/kata/binary":                                     "",
		"/var/lib/containers/storage/diff/opt/kata/bin/qemu":   "",
	} {
		if got := typeOf(path); got != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
	if n := strings.Count(rules, "libexec"); n != 1 {
		t.Errorf("libselinux refuses a pattern that is repeated, and libexec has %d rules", n)
	}
}
