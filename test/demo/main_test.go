package main

import (
	"strings"
	"testing"

	"github.com/ccruntime/ccruntime/test/standin/kubelet"
)

func TestTheDemoInstallsAndRemoves(t *testing.T) {
	var out strings.Builder
	if err := run(t.Context(), &out, kubelet.Options{}); err != nil {
		t.Fatalf("%v\n%s", err, &out)
	}
	for _, line := range []string{"master-0 0, worker-0 1, worker-1 1, worker-2 0", "master-0 0, worker-0 2, worker-1 2, worker-2 0"} {
		if !strings.Contains(out.String(), line) {
			t.Errorf("no %q in:\n%s", line, &out)
		}
	}
}
