package release

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ccruntime/ccruntime/test/cluster"
	"github.com/ccruntime/ccruntime/test/controlplane"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

const subset = `apiVersion: confidentialcontainers.org/v1beta1
kind: CcRuntime
metadata: {name: kata}
spec:
  ccNodeSelector: {matchLabels: {kata: "yes"}}
  config:
    payloadImage: registry.example.com/kata:1
    environmentVariables:
      - {name: AGENT_HTTPS_PROXY, value: "http://ann:LEAK-proxy@proxy.example:3128"}
      - {name: DECRYPT_CONFIG, value: LEAK-key}
`

func (c openShift) ccruntime(t *testing.T, stdin string, args ...string) string {
	t.Helper()
	out, err := c.Ccruntime(t.Context(), stdin, args...)
	check(t, err)
	return out
}

// refused returns all that a command printed, which must exit with the code.
func (c openShift) refused(t *testing.T, code int, stdin string, args ...string) string {
	t.Helper()
	out, err := c.Ccruntime(t.Context(), stdin, args...)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != code {
		t.Fatalf("ccruntime %s: got %v, want exit code %d\n%s", args, err, code, out)
	}
	return out + err.Error()
}

// asPlanned checks that an action reboots exactly the nodes that plan names, once each.
func (c openShift) asPlanned(t *testing.T, cr string, planArgs []string, act func()) {
	t.Helper()
	var plan struct{ Reboots []string }
	check(t, json.Unmarshal([]byte(c.ccruntime(t, cr, append([]string{"plan", "-f", "-", "-o", "json"}, planArgs...)...)), &plan))
	want := map[string]int{}
	maps.Copy(want, c.MCO.Reboots())
	for _, node := range plan.Reboots {
		want[node]++
	}
	act()
	check(t, c.AwaitMCO(t.Context()))
	if diff := cmp.Diff(want, c.MCO.Reboots()); diff != "" || len(plan.Reboots) == 0 {
		t.Errorf("plan named %v: %s", plan.Reboots, diff)
	}
}

type node struct{ Name, Phase, Reason string }

type status struct {
	CcRuntimes []struct {
		Ready, Message string
		Nodes          []node
	}
}

// watcher is a running `status --watch`.
type watcher struct {
	cmd    *exec.Cmd
	frames *json.Decoder
	stderr *bufio.Reader
}

func (c openShift) watch(t *testing.T, name string) watcher {
	t.Helper()
	program, err := controlplane.CLI()
	check(t, err)
	cmd := exec.CommandContext(t.Context(), program, "status", name, "--watch", "-o", "json", "--kubeconfig", c.Kubeconfig)
	stdout, stdoutErr := cmd.StdoutPipe()
	stderr, stderrErr := cmd.StderrPipe()
	check(t, errors.Join(stdoutErr, stderrErr, cmd.Start()))
	deadline := time.AfterFunc(patience, func() { _ = cmd.Process.Kill() }) // Ends a read that would wait for ever.
	t.Cleanup(func() { deadline.Stop() })
	return watcher{cmd, json.NewDecoder(stdout), bufio.NewReader(stderr)}
}

func (w watcher) until(t *testing.T, wanted func(status) bool) {
	t.Helper()
	var last status
	for {
		var frame status
		if err := w.frames.Decode(&frame); err != nil {
			messages, _ := io.ReadAll(w.stderr) // Only to explain the failure.
			t.Fatalf("the watch ended (%v) after showing %+v\n%s", err, last, messages)
		}
		last = frame
		if wanted(frame) {
			return
		}
	}
}

func TestTheCLIThroughAWholeLife(t *testing.T) {
	t.Parallel()
	c := newOpenShift(t, cluster.Master("master-0"),
		cluster.Node("a", "worker", "kata=yes"), cluster.Node("b", "worker", "kata=yes"), cluster.Node("other", "worker"))

	// Before the operator is there.
	mustContain(t, c.ccruntime(t, subset, "plan", "-f", "-"), "reboot  a, b (", "create  MachineConfigPool", "+[crio.runtime.runtimes.kata-qemu]", "Plan: 2 reboots")
	mustContain(t, c.refused(t, 1, strings.Replace(subset, "yes", "no", 1), "plan", "-f", "-"), "NoMatchingNodes")
	mustContain(t, c.refused(t, 1, subset, "plan", "-f", "-", "--delete"), `no CcRuntime "kata"`)
	mustContain(t, c.refused(t, 1, "", "status", "kata"), `no CcRuntime "kata"`)
	mustContain(t, c.refused(t, 2, "", "status", "-o", "xml"), "text or json")
	mustContain(t, c.refused(t, 1, "", "status", "--kubeconfig", os.DevNull), "no cluster is configured")
	if left := c.kubectl(t, "", "get", "ccruntimes,runtimeclasses,daemonsets", "-A", "-o", "name"); left != "" {
		t.Errorf("plan made %s", left)
	}

	check(t, c.Deploy(t.Context()))
	c.runDeployment(t, controlplane.Namespace)
	var w watcher
	c.asPlanned(t, subset, nil, func() {
		release := c.Fleet.Machine("a").Hold(nodehost.Boot)
		c.kubectl(t, subset, "apply", "-f", "-")
		w = c.watch(t, "kata")
		w.until(t, func(s status) bool {
			return slices.Contains(s.CcRuntimes[0].Nodes, node{"a", "InProgress", "Rebooting"})
		})
		release()
		w.until(t, func(s status) bool { return s.CcRuntimes[0].Ready == "True" })
	})
	mustContain(t, c.ccruntime(t, "", "status"), "True (Installed)", "a     ccruntime-kata  Installed  kata-qemu")
	mustContain(t, c.ccruntime(t, subset, "plan", "-f", "-"), "Plan: 0 reboots, 0 objects and 0 files to change.")
	c.checkReport(t)

	upgrade := strings.Replace(subset, "kata:1", "kata:2", 1)
	mustContain(t, c.ccruntime(t, upgrade, "plan", "-f", "-"), `-  "payloadImage": "registry.example.com/kata:1"`, `+  "payloadImage": "registry.example.com/kata:2"`)
	c.asPlanned(t, upgrade, []string{"--delete"}, func() { c.kubectl(t, "", "delete", "ccruntime", "kata", "--timeout="+patience.String()) })

	for w.frames.Decode(&status{}) == nil {
		t.Log("the watch showed a step of the removal")
	}
	message, err := io.ReadAll(w.stderr)
	check(t, errors.Join(err, w.cmd.Wait()))
	mustContain(t, string(message), "CcRuntime kata is gone")
}

func (c openShift) checkReport(t *testing.T) {
	t.Helper()
	dir := t.TempDir()
	c.kubectl(t, "", "create", "secret", "generic", "-n", controlplane.Namespace, "pull", "--from-literal=key=LEAK-secret")
	file := filepath.Join(dir, "whole.tar.gz")
	mustContain(t, c.ccruntime(t, "", "report", "--output-file", file, "--node-logs", "0"), file)
	content := run(t, dir, nil, "tar", "-xzOf", file)
	mustContain(t, content, "kind: CcRuntime\n", "kind: Node\n", "kind: MachineConfig\n", "kind: DaemonSet\n", "kind: Deployment\n", "True (Installed)", "REDACTED@proxy.example")
	if strings.Contains(content, "LEAK") || strings.Contains(content, "\n  name: rendered-") {
		t.Error("the bundle holds a secret or a rendered MachineConfig")
	}
	mustContain(t, c.refused(t, 1, "", "report", "--output-file", file, "--node-logs", "0"), "exists")

	// Stand-in nodes have no logs to give.
	file = filepath.Join(dir, "partial.tar.gz")
	mustContain(t, c.refused(t, 1, "", "report", "--output-file", file), "missing.txt")
	mustContain(t, run(t, dir, nil, "tar", "-tzf", file), "/missing.txt\n", "/cluster/nodes.yaml\n")
}

func TestWatchOutlastsTheAPIServer(t *testing.T) {
	t.Parallel()
	c := newOpenShift(t)
	c.kubectl(t, subset, "apply", "-f", "-")
	w := c.watch(t, "kata")
	w.until(t, func(s status) bool { return len(s.CcRuntimes[0].Nodes) == 0 })
	c.KillAPIServer()
	warning, err := w.stderr.ReadString('\n')
	check(t, err)
	mustContain(t, warning, "still trying")
	check(t, c.StartAPIServer(t.Context()))
	c.kubectl(t, `{"apiVersion":"v1","kind":"Node","metadata":{"name":"a","labels":{"kata":"yes"}}}`, "create", "-f", "-")
	c.kubectl(t, "", "annotate", "ccruntime", "kata", "a=b")
	w.until(t, func(s status) bool { return len(s.CcRuntimes[0].Nodes) == 1 })
	check(t, errors.Join(w.cmd.Process.Signal(os.Interrupt), w.cmd.Wait()))
}
