// Package release tests the ways in which the product reaches people: the
// archives, the images, plain apply and OLM, and the CLI that comes with them.
package release

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/ccruntime/ccruntime/test/cluster"
	"github.com/ccruntime/ccruntime/test/controlplane"
	"github.com/ccruntime/ccruntime/test/standin/kubelet"
)

const patience = 5 * time.Minute

var root = func() string {
	dir, err := controlplane.Root()
	if err != nil {
		panic(err)
	}
	return dir
}()

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	check(t, err)
	return string(content)
}

func mustContain(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in:\n%s", want, text)
		}
	}
}

// run returns a command's stdout. The make that runs the tests passes nothing on.
func run(t *testing.T, dir string, env []string, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stderr = dir, &stderr
	cmd.Env = append(append(cmd.Environ(), "MAKEFLAGS=", "CGO_ENABLED=0"), env...)
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return string(out)
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	if wait.PollUntilContextTimeout(t.Context(), 100*time.Millisecond, patience, true, func(context.Context) (bool, error) { return done(), nil }) != nil {
		t.Fatalf("gave up waiting until %s", what)
	}
}

// openShift is a real API server with stand-in nodes, and without the operator.
type openShift struct{ *cluster.Cluster }

func newOpenShift(t *testing.T, nodes ...kubelet.Node) openShift {
	t.Helper()
	plane, err := controlplane.Start(t.Context(), controlplane.Options{OpenShift: true})
	check(t, err)
	t.Cleanup(plane.Stop)
	c, err := cluster.Simulate(t.Context(), plane, cluster.Options{})
	check(t, err)
	t.Cleanup(c.StopStandIns)
	check(t, c.Join(t.Context(), nodes...))
	check(t, c.AwaitMCO(t.Context()))
	return openShift{c}
}

func (c openShift) kubectl(t *testing.T, stdin string, args ...string) string {
	t.Helper()
	out, err := c.Kubectl(t.Context(), stdin, args...)
	check(t, err)
	return out
}

func (c openShift) startManager(t *testing.T, o controlplane.ManagerOptions) *controlplane.Process {
	t.Helper()
	manager, err := c.StartManager(context.WithoutCancel(t.Context()), o)
	check(t, err)
	t.Cleanup(func() {
		manager.Kill()
		if t.Failed() {
			t.Log(manager.Log())
		}
	})
	return manager
}

func (c openShift) awaitReady(t *testing.T) {
	t.Helper()
	c.kubectl(t, "", "wait", "ccruntime", "--all", "--for=condition=Ready", "--timeout="+patience.String())
}
