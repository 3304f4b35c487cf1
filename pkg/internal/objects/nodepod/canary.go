package nodepod

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
)

// CanaryTask is the task label of canary pods and of their RuntimeClasses.
const CanaryTask = "canary"

// Canary is a pod that tries one class on one node.
type Canary struct {
	Settings
	Name, Node string
	// RuntimeClass is made for the canaries of one handler. It has that Handler, and the class's Overhead.
	RuntimeClass, Handler string
	Overhead              corev1.ResourceList
	// Image and Command are the spec's. With neither, the installer prints its version.
	Image, InstallerImage string
	Command               []string
	Limits                corev1.ResourceList
	// Probe is nil unless the class is confidential and has initdata.
	Probe *Probe
}

// Pod builds the canary. It is placed by name, and has no host network because Kata has none.
func (c Canary) Pod() *corev1.Pod {
	command := c.Command
	if c.Image == "" && len(command) == 0 {
		command = []string{hostpath.ImageInstaller, "--version"}
	}
	container := c.container(CanaryTask, cmp.Or(c.Image, c.InstallerImage), literal(command...)...)
	container.Resources.Limits = c.Limits
	for name := range c.Limits {
		delete(container.Resources.Requests, name)
	}
	pod := c.placedPod(c.Name, CanaryTask, c.Node, container)
	pod.Spec.RuntimeClassName = &c.RuntimeClass
	if c.Probe != nil {
		c.addProbe(pod)
	}
	return pod
}

// placedPod runs a container once on a node, whatever its taints.
func (s Settings) placedPod(name, task, node string, container corev1.Container) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: s.Namespace, Name: name,
			Labels:      map[string]string{v1beta1.LabelOwner: s.Owner, v1beta1.LabelTask: task, names.ManagedByLabel: names.ManagedByCcRuntime},
			Annotations: map[string]string{requiredSCC: "privileged"},
		},
		Spec: corev1.PodSpec{
			NodeName: node, RestartPolicy: corev1.RestartPolicyNever,
			ServiceAccountName: names.NodeAccount, AutomountServiceAccountToken: new(false), EnableServiceLinks: new(false),
			DNSPolicy: corev1.DNSDefault, Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
			TerminationGracePeriodSeconds: new(int64(1)), ImagePullSecrets: s.pullSecrets(), Containers: []corev1.Container{container},
		},
	}
}

// literal keeps the kubelet from expanding $(...) in the admin's text.
func literal(words ...string) (escaped []string) {
	for _, word := range words {
		escaped = append(escaped, strings.ReplaceAll(word, "$", "$$"))
	}
	return escaped
}

// CanaryStage is how far a canary has come.
type CanaryStage int

// The stages.
const (
	// CanaryUnseen is a pod that its kubelet has said nothing about.
	CanaryUnseen CanaryStage = iota
	// CanaryTurnedAway is a pod that the kubelet rejected or evicted, or that a reboot ended.
	CanaryTurnedAway
	// CanaryCreating is a pod whose sandbox is not up.
	CanaryCreating
	// CanarySandboxUp is a pod whose VM and agent are up, and whose container has yet to start.
	CanarySandboxUp
	// CanaryImageUnusable is a pod whose sandbox is up, and whose image the host cannot pull or use.
	CanaryImageUnusable
	// CanaryNotStarted is a pod whose sandbox came up, and whose container could not start in it.
	CanaryNotStarted
	CanaryRunning
	CanarySucceeded
	CanaryExitedBadly
)

// CanaryProgress is a canary's stage, with the kubelet's words for what went wrong.
type CanaryProgress struct {
	Stage   CanaryStage
	Message string
}

// ReadCanary returns the progress of a canary pod, and the outcome of its probe, if it has one.
func ReadCanary(pod *corev1.Pod) (CanaryProgress, ProbeOutcome) {
	var own, probe corev1.ContainerState
	for _, container := range pod.Status.ContainerStatuses {
		if container.Name == probeContainer {
			probe = container.State
		} else {
			own = container.State
		}
	}
	probing := readContainer(&pod.Status, probe)
	outcome := readProbe(probing, probe)
	if len(pod.Spec.Containers) != 1 || pod.Spec.Containers[0].Name != probeContainer {
		return readContainer(&pod.Status, own), outcome
	}
	// A probe that has run proves its class, whatever the key broker said.
	if probing.Stage == CanaryExitedBadly {
		return CanaryProgress{Stage: CanarySucceeded}, outcome
	}
	return probing, outcome
}

func readContainer(status *corev1.PodStatus, state corev1.ContainerState) CanaryProgress {
	switch {
	case state.Terminated != nil && state.Terminated.ExitCode == 0:
		return CanaryProgress{Stage: CanarySucceeded}
	case status.Phase == corev1.PodFailed && status.Reason != "":
		return CanaryProgress{CanaryTurnedAway, status.Reason + ": " + status.Message}
	case state.Terminated != nil:
		return readCanaryExit(state.Terminated)
	case state.Running != nil:
		return CanaryProgress{Stage: CanaryRunning}
	case state.Waiting == nil:
		return CanaryProgress{Stage: CanaryUnseen}
	}
	message := state.Waiting.Reason + ": " + state.Waiting.Message
	switch reason := state.Waiting.Reason; {
	case isPullFailure(reason), reason == "CreateContainerConfigError":
		return CanaryProgress{CanaryImageUnusable, message}
	case reason == "CreateContainerError", reason == "RunContainerError":
		return CanaryProgress{CanaryNotStarted, message}
	case hasSandbox(status):
		return CanaryProgress{Stage: CanarySandboxUp}
	default:
		return CanaryProgress{Stage: CanaryCreating}
	}
}

func readCanaryExit(ended *corev1.ContainerStateTerminated) CanaryProgress {
	switch ended.Reason {
	case "StartError", "ContainerCannotRun":
		return CanaryProgress{CanaryNotStarted, ended.Reason + ": " + ended.Message}
	case "ContainerStatusUnknown", "Unknown":
		return CanaryProgress{CanaryTurnedAway, "the kubelet lost track of its container, as it does at a reboot"}
	default:
		return CanaryProgress{CanaryExitedBadly, fmt.Sprintf("its command exited with code %d: %s", ended.ExitCode, lastLine(ended.Reason+"\n"+ended.Message))}
	}
}

// hasSandbox also goes by the pod's address, because the condition came with Kubernetes 1.29.
func hasSandbox(status *corev1.PodStatus) bool {
	for _, condition := range status.Conditions {
		if condition.Type == corev1.PodReadyToStartContainers {
			return condition.Status == corev1.ConditionTrue
		}
	}
	return status.PodIP != ""
}

// notTheRuntime matches the words of containerd, CRI-O and the kubelet for a sandbox that failed before Kata was involved.
var notTheRuntime = regexp.MustCompile(`(?i)failed to setup network for sandbox|failed to create pod network sandbox|network (plugin )?is not ready|` +
	`failed to get sandbox image|creating pod sandbox with name .*(initializing source|pinging container registry)|runtimeclass\S* "[^"]*" not found`)

// BlamesRuntime reports whether the message of a failed sandbox says something about the class.
func BlamesRuntime(message string) bool { return !notTheRuntime.MatchString(message) }
