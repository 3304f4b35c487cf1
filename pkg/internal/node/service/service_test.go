package service

import (
	"strings"
	"testing"
	"time"

	"github.com/ccruntime/ccruntime/pkg/internal/node/host/hosttest"
)

func TestCauseIsTheDaemonsLastComplaint(t *testing.T) {
	const noise = "level=info msg=\"skip loading plugin\" error=\"no zfs\"\n"
	for _, test := range []struct{ before, cause, after string }{
		{noise, "containerd: failed to load TOML: (3, 1): bad key", noise},
		{noise, `level=warning msg="failed to load plugin io.containerd.grpc.v1.cri" error="invalid plugin config"`,
			"level=info msg=\"successfully booted\"\n"},
		{"", `level=fatal msg="validating runtime config"`, noise},
		{"starting\n", "Error: cannot bind", "bye\n"},
		{"", "last words", "\n"},
		{},
	} {
		if got := Cause(test.before + test.cause + "\n" + test.after); got != test.cause {
			t.Errorf("got %q, want %q", got, test.cause)
		}
	}
}

func TestTailIgnoresAnOldLog(t *testing.T) {
	h := hosttest.With(t, map[string]string{"/var/log/k3s.log": strings.Repeat("early\n", 1<<16) + "late\n"})
	if got := OpenRC(h).Log(t.Context(), "k3s", time.Now().Add(-time.Hour)); !strings.HasSuffix(got, "late\n") || len(got) > 32<<10 {
		t.Errorf("got %d bytes", len(got))
	}
	if got := Tail(h, "/var/log/k3s.log", time.Now().Add(time.Hour)); got != "" {
		t.Errorf("got %d bytes", len(got))
	}
}
