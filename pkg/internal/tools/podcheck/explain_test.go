package podcheck

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
)

func TestAPodInTroubleIsExplained(t *testing.T) {
	waiting := func(reason, message string) string {
		return "containerStatuses: [{name: app, state: {waiting: {reason: " + reason + ", message: '" + message + "'}}}]"
	}
	unscheduled := func(message string) string {
		return `conditions: [{type: PodScheduled, status: "False", reason: Unschedulable, message: "` + message + `"}]`
	}
	for name, tt := range map[string]struct{ node, status, event, words string }{
		"no node with the class": {"", unscheduled("0/3 nodes are available: 3 node(s) didn't match Pod's node affinity/selector."), "", "kata runs only on nodes"},
		"no room for the VM":     {"", unscheduled("0/3 nodes are available: 3 Insufficient memory."), "", "adds 250m of CPU and 2Gi of memory"},
		"no scheduler":           {"", "", "", "has said nothing yet"},
		"no handler":             {"a", waiting("ContainerCreating", ""), `no runtime for "kata-qemu" is configured`, "ccruntime status --node a"},
		"a refused annotation":   {"a", "", "annotation io.katacontainers.config.hypervisor.kernel is not enabled", "allowedAnnotations"},
		"a locked guest":         {"a", "", `"CreateSandboxRequest is blocked by policy: "`, "If it has no initdata"},
		"the network plugin":     {"a", "", "failed to setup network for sandbox", "before Kata was involved"},
		"a VM that dies":         {"a", "", "timed out connecting to vsock 3:1024", "The VM did not start"},
		"a slow start":           {"a", waiting("ContainerCreating", ""), "", "takes a while to boot"},
		"a registry out of the guest's reach": {"a", waiting("RunContainerError",
			"[CDH] [ERROR]: Image Pull error: Failed to pull image quay.io/example/app: error sending request: connection timed out"), "", "node's mirrors"},
		"a private image":   {"a", waiting("RunContainerError", "[CDH] [ERROR]: Image Pull error: Not authorized"), "", "credentialsURI"},
		"an unsigned image": {"a", waiting("RunContainerError", "[CDH] [ERROR]: Image Pull error: Image policy rejected: no signature"), "", "Sign it"},
		"too little memory": {"a", "containerStatuses: [{name: app, lastState: {terminated: {reason: OOMKilled, exitCode: 137}}}]", "", "also sizes the VM"},
		"an init container": {"a", "initContainerStatuses: [{name: b, state: {terminated: {reason: Error, exitCode: 3}}}]", "", "container b: Error, exit code 3"},
		"an eviction":       {"a", "reason: Evicted, message: Usage of EmptyDir volume exceeds the limit", "", "metadata counts"},
	} {
		t.Run(name, func(t *testing.T) {
			verdict := Explain(existing(t, tt.node, "phase: Pending, "+tt.status), sandboxFailures(tt.event), Cluster{NodesAreHidden: true, ClassesAreHidden: true})
			if verdict.Failure() == nil || !strings.Contains(verdict.Text(), tt.words) {
				t.Errorf("want %q, got:\n%s", tt.words, verdict.Text())
			}
		})
	}
}

func existing(t *testing.T, node, status string) *corev1.Pod {
	t.Helper()
	var pod corev1.Pod
	const spec = `runtimeClassName: kata, containers: [{name: app}], overhead: {cpu: 250m, memory: 2Gi},
		nodeSelector: {class.ccruntime.confidentialcontainers.org/kata-qemu: "true"}`
	text := "{metadata: {name: web}, spec: {nodeName: '" + node + "', " + strings.ReplaceAll(spec, "\t", " ") + "}, status: {" + status + "}}"
	if err := yaml.UnmarshalStrict([]byte(text), &pod); err != nil {
		t.Fatal(err)
	}
	return &pod
}

func sandboxFailures(message string) []corev1.Event {
	if message == "" {
		return nil
	}
	return []corev1.Event{{Type: corev1.EventTypeWarning, Reason: "FailedCreatePodSandBox", Message: "Failed to create pod sandbox: " + message}}
}

func TestAReadyPodIsNotBlamedForAnEarlierFailure(t *testing.T) {
	pod := existing(t, "a", `phase: Running, conditions: [{type: Ready, status: "True"}]`)
	verdict := Explain(pod, sandboxFailures("an earlier one"), Cluster{Nodes: []corev1.Node{node("a"), node("b")}, Classes: classes})
	if want := "Pod/web is Running on a\n\nPod/web fits 1 of 1 nodes\n"; verdict.Failure() != nil || !strings.HasPrefix(verdict.Text(), want) {
		t.Errorf("%v:\n%s", verdict.Failure(), verdict.Text())
	}
}

func TestAnAdminSeesWhyNoNodeTakesAPendingPod(t *testing.T) {
	noKVM := func(n *corev1.Node, r *result.Report) {
		n.Labels, r.Classes[0] = nil, r.Classes[0].Unavailable(result.NoKVM, "enable it")
	}
	text := Explain(existing(t, "", "phase: Pending"), nil, Cluster{Nodes: []corev1.Node{node("a", noKVM)}, Classes: classes}).Text()
	if !strings.Contains(text, "NoKVM: enable it") || strings.Contains(text, "nodeSelector") {
		t.Error(text)
	}
}
