//go:build e2e

package nodes_test

import (
	"encoding/json"
	"fmt"

	"github.com/ccruntime/ccruntime/test/lab/nodes"
)

const (
	recursiveReadOnly = "volumes: [{name: v, emptyDir: {}}], containers: [{name: main, image: " + nodes.Busybox +
		", volumeMounts: [{name: v, mountPath: /v, readOnly: true, recursiveReadOnly: Enabled}]}]"
	plainContainer = "containers: [{name: main, image: " + nodes.Busybox + "}]"
)

func checkedPod(name, spec string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {%s}}", name, spec)
}

func withSysctl(name string) string {
	return plainContainer + ", securityContext: {sysctls: [{name: " + name + ", value: '512'}]}"
}

// checkPods asks `ccruntime check`, then has the kubelet of containerd 2 prove each answer.
func (l *lifecycle) checkPods() {
	cases := []struct {
		name, spec, old, current string
		// refusal is in the kubelet's reason for not running the pod.
		refusal string
	}{
		// containerd 1.6 does not say what its handlers support.
		{"read-only", recursiveReadOnly, "unknown", "yes", ""},
		{"kata-read-only", recursiveReadOnly + ", runtimeClassName: kata-qemu", "unknown", "no", "recursive read-only"},
		{"kata-own-users", plainContainer + ", hostUsers: false, runtimeClassName: kata-qemu", "unknown", "no", "user namespaces"},
		{"allowed-sysctl", withSysctl("net.core.somaxconn"), "yes", "yes", ""},
		{"unsafe-sysctl", withSysctl("kernel.msgmax"), "no", "no", "SysctlForbidden"},
		{"no-tdx", plainContainer + ", runtimeClassName: kata-qemu-tdx", "no", "no", "Unschedulable"},
	}
	for _, c := range cases {
		answers, err := l.check(checkedPod(c.name, c.spec))
		if answers[l.old.Name] != c.old || answers[l.current.Name] != c.current || (err == nil) != (c.current == "yes") {
			l.t.Errorf("%s: want %s on 1.6 and %s on 2, got %v (%v)", c.name, c.old, c.current, answers, err)
		}
		l.apply(checkedPod(c.name, c.spec+", nodeSelector: {kubernetes.io/hostname: "+l.current.Name+"}"))
	}
	var pods []workload
	for _, c := range cases {
		pods = append(pods, workload{name: c.name})
		l.Await("the cluster's answer on "+c.name, func() error {
			_, err := l.runningContainer(c.name)
			switch {
			case c.current == "yes":
				return err
			case err == nil:
				l.t.Fatalf("%s runs, though check said no", c.name)
			}
			events := l.Kubectl("", "get", "events", "--field-selector=involvedObject.name="+c.name)
			return mentions(err.Error()+"\n"+events, c.refusal)
		})
	}
	l.deletePods(pods...)
}

// check returns the answer for each node, and the command's failure.
func (l *lab) check(pod string) (map[string]string, error) {
	stdout, failure := l.Ccruntime(pod, "check", "--filename=-", "--output=json")
	var verdict struct {
		Pods []struct{ Nodes []struct{ Name, Fits string } }
	}
	if err := json.Unmarshal([]byte(stdout), &verdict); err != nil || len(verdict.Pods) != 1 {
		l.t.Fatalf("check printed %q: %v, %v", stdout, err, failure)
	}
	answers := map[string]string{}
	for _, node := range verdict.Pods[0].Nodes {
		answers[node.Name] = node.Fits
	}
	return answers, failure
}
