//go:build !unit

package docs

import (
	"fmt"
	"strings"
	"testing"
)

// kubectl's server-side apply takes over all that a plain apply has written, and deletes what its own file lacks.
func TestTheExportedPolicyLeavesTheAdminsOwnEntries(t *testing.T) {
	t.Parallel()
	const (
		configuration = `{"apiVersion": "operator.openshift.io/v1", "kind": "MachineConfiguration", "metadata": {"name": "cluster"}, "spec": %s}`
		ownEntry      = `{"nodeDisruptionPolicy": {"files": [{"path": "/etc/mine", "actions": [{"type": "None"}]}]}}`
		runtime       = `{"apiVersion": "confidentialcontainers.org/v1beta1", "kind": "CcRuntime", "metadata": {"name": "kata"},
			"spec": {"openshift": {"updateStrategy": "RestartRuntime"}, "config": {"payloadImage": "quay.io/kata-containers/kata-deploy:4.1.0"}}}`
	)
	d := newDesk(t, startCluster(t, true))
	run := func(stdin, script string) string {
		out, err := d.run(t, stdin, "bash", "-c", script)
		if err != nil {
			t.Fatalf("%s: %v\n%s", script, err, out)
		}
		return out
	}
	run(fmt.Sprintf(configuration, `{"managementState": "Managed"}`), "oc apply --server-side --field-manager machine-config-operator -f -")
	run(fmt.Sprintf(configuration, ownEntry), "oc apply -f -")
	run(runtime, "ccruntime render -f - --output-dir kata")

	d.follow(t, section(t, "docs/offline.md", "Changes with no reboot")...)

	paths := run("", "oc get machineconfiguration cluster -o jsonpath='{.spec.nodeDisruptionPolicy.files[*].path}'")
	if !strings.Contains(paths, "/etc/mine") || !strings.Contains(paths, "/etc/ccruntime/nodespec.json") {
		t.Errorf("the policy has entries for %s", paths)
	}
}
