package probe

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/node/host"
)

// KataInUse returns the paths under /opt/kata that a process runs, has open, or names in its arguments.
func KataInUse(h *host.Host) map[string]bool {
	used := map[string]bool{}
	note := func(text string) {
		// An argument may be a list, as in QEMU's "id=mem0,mem-path=/opt/kata/…,size=1G". /opt may be a link to /var/opt.
		for part := range strings.SplitSeq(text, ",") {
			if _, rest, found := strings.Cut(part, hostpath.Kata+"/"); found {
				used[hostpath.Kata+"/"+strings.TrimSuffix(rest, " (deleted)")] = true
			}
		}
	}
	for _, process := range processesOf(h) {
		// A process may end at any moment, and then uses nothing.
		arguments, _ := os.ReadFile(process + "/cmdline")
		for argument := range strings.SplitSeq(string(arguments), "\x00") {
			note(argument)
		}
		open, _ := filepath.Glob(process + "/fd/*")
		for _, link := range append(open, process+"/exe") {
			target, _ := os.Readlink(link)
			note(target)
		}
	}
	return used
}

func processesOf(h *host.Host) []string {
	processes, _ := filepath.Glob(filepath.Join(h.Root(), "proc", "[0-9]*"))
	return processes
}
