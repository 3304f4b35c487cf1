// Package katalog reads what Kata's shims have logged on a host. They also pass on what the hypervisor prints.
package katalog

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/node/host"
)

const (
	// tag is the syslog identifier of both shims.
	tag       = "kata"
	mostLines = 500
)

// syslogFiles are where a host with no journal keeps its log.
var syslogFiles = []string{"/var/log/messages", "/var/log/syslog"}

// syslogProblem matches a shim's line of level warning or worse.
var syslogProblem = regexp.MustCompile(` ` + tag + `(\[\d+\])?: .*\blevel=(warning|error|fatal|panic)\b`)

// Recent returns the last warnings and errors. Lower levels are left out, because with debug on they hold each pod's settings.
func Recent(ctx context.Context, h *host.Host) (string, error) {
	if _, hasJournal := h.LookPath("journalctl"); hasJournal {
		return h.Output(ctx, "", "journalctl", "--identifier="+tag, "--priority=warning", "--lines="+strconv.Itoa(mostLines),
			"--output=short-iso", "--all", "--no-pager")
	}
	at := slices.IndexFunc(syslogFiles, h.Exists)
	if at < 0 {
		return "", fmt.Errorf("the host has no journalctl, and neither %s", strings.Join(syslogFiles, " nor "))
	}
	return lastProblems(h, syslogFiles[at])
}

func lastProblems(h *host.Host, name string) (string, error) {
	file, err := h.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	var kept []string
	for lines := bufio.NewReader(file); ; {
		line, err := lines.ReadString('\n')
		if syslogProblem.MatchString(line) {
			kept = append(kept[max(0, len(kept)-mostLines+1):], line)
		}
		if errors.Is(err, io.EOF) {
			return strings.Join(kept, ""), nil
		}
		if err != nil {
			return "", err
		}
	}
}
