//go:build !unit

package docs

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ccruntime/ccruntime/test/cluster"
	"github.com/ccruntime/ccruntime/test/controlplane"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

const patience = 5 * time.Minute

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// desk is a reader's directory: a copy of the checkout's manifests, with the programs on the PATH.
type desk struct {
	dir string
	env []string
	// adapt changes a command for the test's own servers and programs.
	adapt *strings.Replacer
}

func newDesk(t *testing.T, kubeconfig string) desk {
	t.Helper()
	dir := t.TempDir()
	bin, kubectl := filepath.Join(dir, "bin"), filepath.Join(must(controlplane.Assets()), "kubectl")
	check(t, errors.Join(
		os.CopyFS(filepath.Join(dir, "deploy"), os.DirFS(filepath.Join(root, "deploy"))),
		// As `make image-push` leaves it, but for the image's name.
		os.Mkdir(filepath.Join(dir, "dist"), 0o700), os.Symlink("../deploy/install.yaml", filepath.Join(dir, "dist/install.yaml")),
		os.Mkdir(bin, 0o700), os.Symlink(must(controlplane.CLI()), filepath.Join(bin, "ccruntime")),
		os.Symlink(kubectl, filepath.Join(bin, "kubectl")), os.Symlink(kubectl, filepath.Join(bin, "oc")),
	))
	return desk{
		dir:   dir,
		env:   []string{"HOME=" + dir, "PATH=" + bin + ":" + os.Getenv("PATH"), "KUBECONFIG=" + kubeconfig, "KBS_HOST=192.0.2.10"},
		adapt: strings.NewReplacer("go run ./cmd/ccruntime ", "ccruntime "),
	}
}

// run returns all that a command printed, as a terminal would show it.
func (d desk) run(t *testing.T, stdin, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.WaitDelay = d.dir, d.env, strings.NewReader(stdin), time.Second
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// follow runs the commands of blocks, and compares their output with what the page shows.
func (d desk) follow(t *testing.T, blocks ...block) {
	t.Helper()
	for _, b := range blocks {
		for _, c := range append([]command{{line: b.setUp, script: b.setUp}}, b.commands()...) {
			out, err := d.run(t, "", "bash", "-o", "pipefail", "-c", d.adapt.Replace(c.script))
			if (err != nil) != showsError(c) {
				t.Fatalf("%s: %s: %v\n%s", b.where, c.line, err, out)
			}
			if len(c.output) > 0 && !matches(c.output, out) {
				t.Errorf("%s: %s really prints:\n%s", b.where, c.line, out)
			}
		}
	}
}

func showsError(c command) bool {
	return slices.ContainsFunc(c.output, func(line string) bool { return strings.HasPrefix(line, "error:") })
}

func TestMarkedBlocksRunAndPrintWhatIsShown(t *testing.T) {
	ran := 0
	for _, p := range pages(t) {
		marked := slices.DeleteFunc(p.blocks, func(b block) bool { return !b.marked })
		ran += len(marked)
		if len(marked) == 0 {
			continue
		}
		t.Run(filepath.Base(p.path), func(t *testing.T) {
			t.Parallel()
			d := newDesk(t, startCluster(t, p.path != "README.md"))
			d.follow(t, marked...)
		})
	}
	if ran == 0 {
		t.Error("no block is marked to run")
	}
}

// startCluster starts the manual's cluster: a master and three workers, two with TDX.
// No pod starts with the payload that is tagged broken. It returns its kubeconfig.
func startCluster(t *testing.T, openShift bool) string {
	t.Helper()
	ctx := t.Context()
	plane, err := controlplane.Start(ctx, controlplane.Options{OpenShift: openShift})
	check(t, err)
	t.Cleanup(plane.Stop)
	c, err := cluster.Simulate(ctx, plane, cluster.Options{})
	check(t, err)
	t.Cleanup(c.StopStandIns)
	nodes := append(cluster.Workers(3), cluster.Master("master-0"))
	for i := range 2 {
		nodes[i].Host = &nodehost.Model{TEEs: []string{"tdx"}}
		nodes[i].Labels["intel.feature.node.kubernetes.io/tdx"] = "true"
	}
	check(t, errors.Join(c.Join(ctx, nodes...), c.AwaitMCO(ctx)))
	for _, node := range nodes {
		c.Fleet.Machine(node.Name).Model().BreakShim("registry.example.com/kata-deploy:broken", "")
	}
	// Client-side, so that a page can apply the same again.
	_, err = c.Kubectl(ctx, "", "apply", "-f", filepath.Join(root, "deploy/install.yaml"))
	check(t, err)
	manager, err := c.StartManager(ctx, controlplane.ManagerOptions{})
	check(t, err)
	t.Cleanup(manager.Kill)
	return c.Kubeconfig
}

// matches compares output with what is shown. "..." stands for any lines, or for any part of one.
func matches(shown []string, got string) bool {
	var pattern strings.Builder
	for line := range strings.Lines(strings.TrimSpace(strings.Join(shown, "\n")) + "\n") {
		if strings.TrimSpace(line) == "..." {
			pattern.WriteString(`(?:.*\n)*`)
		} else {
			pattern.WriteString(strings.ReplaceAll(regexp.QuoteMeta(line), `\.\.\.`, ".*"))
		}
	}
	return regexp.MustCompile(`\A` + pattern.String() + `\z`).MatchString(strings.TrimSpace(got) + "\n")
}

func TestOnlyDotsStandForOtherOutput(t *testing.T) {
	shown := []string{"a", "...", "b: ...;"}
	for got, want := range map[string]bool{"a\nx\ny\nb: 1;\n": true, "a\nb: ;": true, "a\nb: 1;\nc\n": false, "z\nb: 1;\n": false} {
		if matches(shown, got) != want {
			t.Errorf("%q: want %v", got, want)
		}
	}
}
