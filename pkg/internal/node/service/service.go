// Package service drives a host's service manager, with no shell or systemctl.
package service

import (
	"context"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
	"github.com/ccruntime/ccruntime/pkg/internal/node/host"
)

// Manager is systemd or OpenRC. Services are named without a suffix.
type Manager interface {
	// Launch runs a program of the host so that it outlives this process and its container.
	Launch(ctx context.Context, argv ...string) error
	// Launched reports whether that program still runs.
	Launched(ctx context.Context) bool
	// Restart begins a restart, also of a service that is stopped, stuck or has failed too often.
	Restart(ctx context.Context, name string) error
	// Failed reports whether a service has exited since Restart.
	Failed(ctx context.Context, name string) bool
	// Dependents lists the running services that go down with a service.
	Dependents(ctx context.Context, name string) []string
	// Start begins to start a service, unless it runs.
	Start(ctx context.Context, name string) error
	// Stop stops a service, if there is one.
	Stop(ctx context.Context, name string) error
	// Reload has the manager read its service files again.
	Reload(ctx context.Context) error
	// Log returns what a service has printed since a time.
	Log(ctx context.Context, name string, since time.Time) string
	Close()
}

// Connect returns the host's service manager.
func Connect(ctx context.Context, h *host.Host, init distro.Init) (Manager, error) {
	if init == distro.OpenRC {
		return OpenRC(h), nil
	}
	return Systemd(ctx, h)
}

// Tail returns the end of a log file, if it has been written since a time.
func Tail(h *host.Host, name string, since time.Time) string {
	const size = 32 << 10
	file, err := h.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || info.ModTime().Before(since.Truncate(time.Second)) {
		return ""
	}
	data, _ := io.ReadAll(io.NewSectionReader(file, max(info.Size()-size, 0), size))
	return string(data)
}

// severities match log lines, starting with those most likely to say why a daemon exited.
var severities = []*regexp.Regexp{
	regexp.MustCompile(`^(containerd|crio|panic): |level=fatal|failed to load plugin.*\bcri\b`),
	regexp.MustCompile(`(?i)\b(error|failed|invalid|unable|cannot)\b`),
	regexp.MustCompile(`\S`),
}

// Cause picks from a log the line that best says why a daemon did not start.
func Cause(log string) string {
	lines := strings.Split(log, "\n")
	for _, severity := range severities {
		for _, line := range slices.Backward(lines) {
			if severity.MatchString(line) {
				return strings.TrimSpace(line[:min(len(line), 600)])
			}
		}
	}
	return ""
}
