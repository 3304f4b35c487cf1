package nodecli

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/test/standin/payload"
)

func run(t *testing.T, wantCode int, args ...string) (stdout, stderr string) {
	t.Helper()
	var out, messages bytes.Buffer
	if code := Run(t.Context(), args, &out, &messages); code != wantCode {
		t.Fatalf("%q exited %d, want %d:\n%s%s", args, code, wantCode, &out, &messages)
	}
	return out.String(), messages.String()
}

func TestEachActionPrintsOneResult(t *testing.T) {
	root, inputs := t.TempDir(), t.TempDir()
	spec := payload.File("spec.json", `{"version":1,"classes":[{"name":"kata-qemu"}]}`)
	if err := payload.WriteEntries(inputs, []payload.Entry{spec}); err != nil {
		t.Fatal(err)
	}
	if err := payload.Write(inputs, payload.Options{Shims: []string{"qemu"}}); err != nil {
		t.Fatal(err)
	}
	resultFile := filepath.Join(inputs, "termination-log")
	common := []string{"--root", root, "--runtime", "cri-o://1.29.0", "--no-restart", "--result-file", resultFile, "--result-size", "400"}
	given := []string{"--spec", filepath.Join(inputs, spec.Name), "--payload", inputs}
	for _, step := range []struct {
		action result.Action
		more   []string
		code   int
	}{{result.Preflight, given, 0}, {result.Verify, nil, 1}, {result.Apply, given, 0}, {result.Verify, nil, 0}, {result.Remove, nil, 0}} {
		stdout, stderr := run(t, step.code, append(append([]string{string(step.action)}, common...), step.more...)...)
		r, err := result.Decode([]byte(stdout))
		isAsExpected := r.Action == step.action && r.OK == (step.code == 0)
		if err != nil || !isAsExpected || !strings.Contains(stderr, r.Message) {
			t.Fatalf("%s printed %s and %s: %v", step.action, stdout, stderr, err)
		}
		if written, _ := os.ReadFile(resultFile); !bytes.Equal(written, r.EncodeShort(400)) {
			t.Errorf("%s wrote %s", step.action, written)
		}
	}
	if left, _ := os.ReadDir(root); len(left) > 0 {
		t.Errorf("removal left %v", left)
	}
}

func TestWrongUsageExitsTwo(t *testing.T) {
	root := "--root=" + t.TempDir()
	for want, args := range map[string][]string{
		"at most 5m0s":       {"remove", root, "--restart-timeout=1h"},
		"name a command":     nil,
		"unknown command":    {"instal"},
		"--spec is required": {"apply", root},
		"unknown flag":       {"verify", root, "--spec=x"},
		"containerd://":      {"remove", root, "--runtime=containerd"},
		"invalid argument":   {"export", "firmware", t.TempDir()},
	} {
		if stdout, stderr := run(t, 2, args...); stdout != "" || !strings.Contains(stderr, want) {
			t.Errorf("%q printed %q and %q", args, stdout, stderr)
		}
	}
}

func TestPodHelpers(t *testing.T) {
	shared, image := t.TempDir(), t.TempDir()
	if err := payload.WriteEntries(image, []payload.Entry{payload.File("kernel", "mine")}); err != nil {
		t.Fatal(err)
	}
	// Init containers run again after a reboot.
	for _, target := range []string{shared, shared + "/ccruntime-node"} {
		run(t, 0, "copy", target)
		run(t, 0, "export", "kernel", shared, "--from", image)
	}
	info, err := os.Stat(shared + "/ccruntime-node")
	if kernel, _ := os.ReadFile(shared + "/kernel/kernel"); err != nil || info.Mode()&0o100 == 0 || string(kernel) != "mine" {
		t.Errorf("got %v, %v and %q", info, err, kernel)
	}
	stopped, stop := context.WithCancel(t.Context())
	stop()
	if code := Run(stopped, []string{"idle"}, nil, nil); code != 0 {
		t.Errorf("idle exited %d when stopped", code)
	}
}
