package katalog

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ccruntime/ccruntime/pkg/internal/node/host"
)

func hostWithLog(t *testing.T, text string) *host.Host {
	t.Helper()
	root := t.TempDir()
	if text != "" {
		dir := filepath.Join(root, "var/log")
		if err := errors.Join(os.MkdirAll(dir, 0o755), os.WriteFile(filepath.Join(dir, "messages"), []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	h, err := host.New(root, nil)
	if err != nil {
		t.Fatal(err)
	}
	return h
}

func TestWithNoJournalOnlyKatasLastProblemsAreTakenFromTheSyslog(t *testing.T) {
	const (
		prefix = "Jan  1 00:00:00 node user.err "
		last   = prefix + `kata[7]: time="2026-01-01T00:00:00Z" level=error msg="qemu-system-x86_64: failed to initialize kvm" source=virtcontainers`
	)
	text := strings.Repeat(prefix+"kata[7]: level=warning msg=old\n", 2*mostLines) +
		prefix + `kata[7]: level=debug msg="Env=[PASSWORD=hunter2]"` + "\n" +
		prefix + "sshd[9]: level=error msg=other\n" + last
	got, err := Recent(t.Context(), hostWithLog(t, text))
	if err != nil || !strings.HasSuffix(got, "old\n"+last) || strings.Count(got, "\n") != mostLines-1 {
		t.Errorf("got %d lines that end with %q, and the error %v", strings.Count(got, "\n")+1, got[max(0, len(got)-300):], err)
	}
}

func TestAHostWithNoLogSaysSo(t *testing.T) {
	if _, err := Recent(t.Context(), hostWithLog(t, "")); err == nil || !strings.Contains(err.Error(), "/var/log/messages") {
		t.Errorf("got %v", err)
	}
}
