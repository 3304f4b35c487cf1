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
	// qemuOutput marks the lines in which runtime-rs passes on QEMU's errors, at an ordinary level.
	qemuOutput = "qemu stderr: "
)

// syslogFiles are where a host with no journal keeps its log.
var syslogFiles = []string{"/var/log/messages", "/var/log/syslog"}

// syslogProblem matches a shim's line of level warning or worse.
var syslogProblem = regexp.MustCompile(` ` + tag + `(\[\d+\])?: .*\blevel=(warning|error|fatal|panic)\b`)

// Recent returns the last warnings and errors. Lower levels are left out, because with debug on they hold each pod's settings.
func Recent(ctx context.Context, h *host.Host) (string, error) {
	if _, hasJournal := h.LookPath("journalctl"); hasJournal {
		return fromJournal(ctx, h)
	}
	at := slices.IndexFunc(syslogFiles, h.Exists)
	if at < 0 {
		return "", fmt.Errorf("the host has no journalctl, and neither %s", strings.Join(syslogFiles, " nor "))
	}
	return lastProblems(h, syslogFiles[at])
}

func fromJournal(ctx context.Context, h *host.Host) (string, error) {
	read := func(priorities string, lines int) (string, error) {
		return h.Output(ctx, "", "journalctl", "--identifier="+tag, "--priority="+priorities, "--lines="+strconv.Itoa(lines),
			"--output=short-iso", "--all", "--no-pager")
	}
	problems, problemsErr := read("emerg..warning", mostLines)
	ordinary, ordinaryErr := read("notice..info", 10*mostLines)
	var fromQEMU []string
	for line := range strings.Lines(ordinary) {
		if strings.Contains(line, qemuOutput) {
			fromQEMU = append(fromQEMU, line)
		}
	}
	return problems + strings.Join(fromQEMU[max(0, len(fromQEMU)-mostLines):], ""), errors.Join(problemsErr, ordinaryErr)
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
