//go:build !unit

package cli

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/ccruntime/ccruntime/pkg/internal/tools/podcheck"
	"github.com/ccruntime/ccruntime/test/controlplane"
)

func TestCheckReadsNodesAndClassesFromTheAPIServer(t *testing.T) {
	server, err := controlplane.Start(t.Context(), controlplane.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Stop)
	if _, err := server.Kubectl(t.Context(), `
{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: kata}, handler: kata-qemu}
---
{apiVersion: v1, kind: Node, metadata: {name: old}}
---
apiVersion: v1
kind: Node
metadata: {name: new}
status:
  runtimeHandlers: [{name: "", features: {userNamespaces: true}}, {name: kata-qemu, features: {userNamespaces: false}}]
`, "create", "-f", "-"); err != nil {
		t.Fatal(err)
	}
	check := func(spec string, flags ...string) invoked {
		pod := "{kind: Pod, metadata: {name: p}, spec: {containers: [{name: a}], " + spec + "}}"
		return invoke(t, pod, append([]string{"ccruntime", "check", "-f", "-", "--kubeconfig", server.Kubeconfig}, flags...)...)
	}

	for spec, want := range map[string]invoked{
		"hostUsers: false":                         {0, "Pod/p fits 1 of 2 nodes; unknown for 1", ""},
		"hostUsers: false, runtimeClassName: kata": {1, "kata-qemu does not support user namespaces", "no node is known to fit Pod/p"},
		"runtimeClassName: absent":                 {1, "there is no RuntimeClass absent", "no node fits Pod/p"},
	} {
		if got := check(spec); got.code != want.code || !strings.Contains(got.stdout, want.stdout) || !strings.Contains(got.stderr, want.stderr) {
			t.Errorf("%s: want %+v, got %+v", spec, want, got)
		}
	}

	var printed struct{ Pods []podcheck.Verdict }
	got := check("runtimeClassName: kata", "-o", "json")
	if err := json.Unmarshal([]byte(got.stdout), &printed); err != nil {
		t.Fatalf("%v in %+v", err, got)
	}
	if nodes := printed.Pods[0].Nodes; nodes[0].Fits != podcheck.Yes || nodes[1].Fits != podcheck.Unknown {
		t.Errorf("got %+v", nodes)
	}
}
