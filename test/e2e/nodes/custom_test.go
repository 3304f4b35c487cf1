//go:build e2e

package nodes_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/lab/nodes"
	"github.com/ccruntime/ccruntime/test/standin/payload"
)

func (l *lab) testdata(name string) []byte {
	data, err := os.ReadFile("testdata/" + name)
	l.must(err)
	return data
}

// pushScript stores an image that has a shell, kubectl, and one script at each of the paths.
func (l *lab) pushScript(name, script string, paths ...string) {
	_, version, _ := strings.Cut(name, ":")
	entries := []payload.Entry{payload.File("version", version)}
	for _, path := range paths {
		entries = append(entries, payload.Program(path, l.testdata(script)))
	}
	l.Push(name, l.KubectlImage(entries))
}

func TestCustomPayloadWithBothHooks(t *testing.T) {
	l := newLab(t)
	manifest := string(l.testdata("custom.yaml"))
	original := map[*nodes.Node]map[string]string{}
	var ordinary, custom []workload
	expectSteps := func(want ...string) {
		t.Helper()
		for _, n := range l.Nodes {
			// The kubelet may rerun a step that restarts containerd under it.
			if got := slices.Compact(strings.Split(strings.TrimSpace(n.ReadFile("/var/log/custom-steps")), "\n")); !slices.Equal(got, want) {
				t.Errorf("the steps on %s were %q, not %q", n.Name, got, want)
			}
			n.WriteFile("/var/log/custom-steps", "")
		}
	}

	start := func() {
		l.boot(l.AddNode("old", nodes.Containerd1), l.AddNode("current", nodes.Containerd2))
		l.DeployOperator()
		l.pushScript("hooks:1", "custom.sh", "deploy.sh", "opt/confidential-containers-pre-install-artifacts/scripts/pre-install.sh")
		l.pushScript("custom:1", "custom.sh", "deploy.sh")
		l.pushScript("custom:2", "custom.sh", "deploy.sh")
		ordinary = l.startPods("ordinary", "", l.Nodes...)
		for _, n := range l.Nodes {
			original[n] = n.Files()
		}
	}
	install := func() {
		l.apply(manifest)
		l.awaitCondition(v1beta1.ConditionReady)
		expectSteps("pre-install 1 own", "install 1 shared")
		custom = l.startPods("custom", "custom", l.Nodes...)
	}
	upgrade := func() {
		l.expectStarts(nil, func() {
			l.apply(strings.Replace(manifest, "custom:1", "custom:2", 1))
			l.awaitCondition(v1beta1.ConditionReady)
		})
		expectSteps("install 2 shared")
		l.expectUndisturbed(custom...)
	}
	remove := func() {
		l.deletePods(custom...)
		l.expectStarts(l.onceEach(), func() {
			l.Kubectl("", "delete", resource, "--wait=false")
			l.awaitGone()
		})
		expectSteps("cleanup 2 shared", "reset 2 shared", "post-uninstall 1 shared")
		l.expectUndisturbed(ordinary...)
		l.expectNoTrace(l.Nodes...)
		for _, n := range l.Nodes {
			l.expectFiles(n, original[n])
		}
		if left := l.Kubectl("", "get", "clusterrolebinding", "ccruntime-payload", "--ignore-not-found"); left != "" {
			t.Errorf("the payload's account keeps its rights: %s", left)
		}
	}
	l.run(start, install, upgrade, remove)
}
