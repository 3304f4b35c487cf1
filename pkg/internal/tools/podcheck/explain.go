package podcheck

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/podrules"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/input"
)

// State is how a pod that exists is doing.
type State struct {
	Phase corev1.PodPhase `json:"phase"`
	Node  string          `json:"node,omitempty"`
	// Troubles is empty for a pod that runs well, or has finished well.
	Troubles []Trouble `json:"troubles,omitempty"`
}

// Trouble is one thing that the cluster has said against a pod.
type Trouble struct {
	// Source is the scheduler, the kubelet, or one container.
	Source  string   `json:"source"`
	Message string   `json:"message"`
	Advice  []string `json:"advice,omitempty"`
}

// Explain is Check for a pod that exists. It adds what the pod's status and its events say.
func Explain(pod *corev1.Pod, events []corev1.Event, cluster Cluster) Verdict {
	given := input.Pod{Kind: "Pod", Name: pod.Name, PodTemplateSpec: corev1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: *pod.Spec.DeepCopy()}}
	// The API server has copied the class's selector into the pod, and the check of the class says more about it.
	if !cluster.ClassesAreHidden {
		maps.DeleteFunc(given.Spec.NodeSelector, func(key, _ string) bool { return strings.HasPrefix(key, v1beta1.LabelPrefixClass) })
	}
	if pod.Spec.NodeName != "" {
		cluster.Nodes = slices.DeleteFunc(slices.Clone(cluster.Nodes), func(node corev1.Node) bool { return node.Name != pod.Spec.NodeName })
	}
	verdict := Check(given, cluster)
	verdict.State = &State{Phase: pod.Status.Phase, Node: pod.Spec.NodeName, Troubles: troublesOf(pod, events)}
	return verdict
}

func troublesOf(pod *corev1.Pod, events []corev1.Event) (troubles []Trouble) {
	add := func(source, reason, message string) {
		said := strings.TrimSuffix(reason+": "+strings.TrimSpace(message), ": ")
		repeats := func(known Trouble) bool {
			return message != "" && strings.Contains(known.Message, strings.TrimPrefix(message, "Error: "))
		}
		if !slices.ContainsFunc(troubles, repeats) {
			troubles = append(troubles, Trouble{source, said, adviceOn(pod, said)})
		}
	}
	if pod.Status.Phase == corev1.PodSucceeded || isReady(pod) {
		return nil
	}
	if pod.Status.Reason != "" {
		add("kubelet", pod.Status.Reason, pod.Status.Message)
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			add("scheduler", condition.Reason, condition.Message)
		}
	}
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		source := "container " + container.Name
		if waiting := container.State.Waiting; waiting != nil && waiting.Reason != "ContainerCreating" && waiting.Reason != "PodInitializing" {
			add(source, waiting.Reason, waiting.Message)
		}
		if ended := cmp.Or(container.State.Terminated, container.LastTerminationState.Terminated); ended != nil && ended.ExitCode != 0 && !container.Ready {
			add(source, fmt.Sprintf("%s, exit code %d", ended.Reason, ended.ExitCode), ended.Message)
		}
	}
	for _, event := range latestWarnings(events) {
		isOutdated := event.Reason == "FailedScheduling" && (pod.Spec.NodeName != "" || len(troubles) > 0)
		if !isOutdated && event.Reason != "BackOff" {
			add(cmp.Or(event.Source.Component, event.ReportingController, "event"), event.Reason, event.Message)
		}
	}
	if len(troubles) == 0 {
		troubles = []Trouble{silenceOf(pod)}
	}
	return troubles
}

func isReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue })
}

func silenceOf(pod *corev1.Pod) Trouble {
	if pod.Spec.NodeName == "" {
		return Trouble{"scheduler", "has said nothing yet", []string{"If that lasts, have an admin check that " + pod.Spec.SchedulerName + " runs."}}
	}
	return Trouble{"kubelet", "has named no fault, and the pod is not ready", []string{
		"A VM takes a while to boot, and a large image to pull. Events last about an hour, so delete an older pod to see its error again."}}
}

// latestWarnings keeps the newest of each reason, oldest first.
func latestWarnings(events []corev1.Event) []corev1.Event {
	lastSeen := func(event corev1.Event) time.Time {
		return cmp.Or(valueOf(event.Series).LastObservedTime.Time, event.LastTimestamp.Time, event.EventTime.Time, event.CreationTimestamp.Time)
	}
	var latest []corev1.Event
	for _, event := range slices.SortedStableFunc(slices.Values(events), func(a, b corev1.Event) int { return lastSeen(a).Compare(lastSeen(b)) }) {
		// The kubelet follows each failed pull with these, under the same reason.
		isEcho := event.Message == "Error: ErrImagePull" || event.Message == "Error: ImagePullBackOff"
		if event.Type == corev1.EventTypeWarning && !isEcho {
			latest = append(slices.DeleteFunc(latest, func(older corev1.Event) bool { return older.Reason == event.Reason }), event)
		}
	}
	return latest
}

// hint is advice on a message from the scheduler, the kubelet, the container runtime, Kata or the guest.
type hint struct{ pattern, advice string }

// schedulerHints may apply together, because the scheduler gives a reason for each group of nodes. CLASS and OVERHEAD stand for the pod's.
var schedulerHints = []hint{
	{`didn't match Pod's node affinity/selector`,
		"CLASS runs only on nodes that the operator has verified for it. Unless your own selector rules them out, have an admin run `ccruntime status`."},
	{`Insufficient (cpu|memory)`, "The class adds OVERHEAD to the pod's requests, for its VM. Request less, or wait for room."},
	{`Insufficient (tdx\.intel\.com/keys|sev-snp\.amd\.com/esids)`, "Each confidential VM takes one of its node's encryption keys, and all are in use. Wait for a pod to end."},
	{`Insufficient kata\.peerpods\.io/vm`, "The nodes have as many peer pods as they may. Wait for one to end, or have an admin raise the adaptor's limit."},
	{`Insufficient nvidia\.com/`, "No node has a free GPU of that name. A Kata pod asks for nvidia.com/pgpu, or for a model by its name."},
	{`untolerated taint`, "Some nodes are tainted. Add the toleration, if they are meant for this pod."},
	{`unbound .*PersistentVolumeClaims|persistentvolumeclaim .* not found|volume node affinity`, "A claim has no volume that these nodes can use: see `kubectl describe pvc`."},
	{`^SchedulingGated`, "A controller holds the pod back by spec.schedulingGates."},
}

// nodeHints go from the most exact to the least, and only the first that matches is given.
var nodeHints = []hint{
	{`ExecProcessRequest.{0,2} is blocked by policy`, "The guest's agent policy refuses the command. Use httpGet, tcpSocket or grpc, or run `ccruntime protect` again."},
	{`is blocked by policy`, "The guest's agent policy refuses the pod. If the pod has changed since `ccruntime protect`, run that again. If it has no initdata, add it."},
	{`annotation \S+ is not enabled`, "CLASS does not let a pod change that setting. Remove the annotation, or have an admin add it to allowedAnnotations."},
	{`no runtime for .* is configured|failed to find runtime handler|runtimeclass\S* "[^"]*" not found`,
		"The node lacks the handler of CLASS. Have an admin run `ccruntime status --node NODE`."},
	{`Image policy rejected`, "The guest's image policy refuses the image. Sign it with a key that the policy names."},
	{`\[CDH\].*No space left|No space left.*\[CDH\]`, "The guest unpacks its images into memory. Raise resources.limits.memory, or use a smaller image."},
	{`Image Pull error.*(unauthorized|not authorized|authentication|denied)`,
		"The guest pulls the image itself, and imagePullSecrets serve only the host. Have an admin set spec.attestation.images.credentialsURI."},
	{`Get Resource failed|Unseal Secret failed|Decrypt Image|kbs client`,
		"The key broker is out of reach, or refuses this guest. Have its owner read its log, and run `ccruntime trustee push` with this workload."},
	{`Image Pull error|Image Client error`,
		"The guest pulls the image itself, with none of the node's mirrors, proxies or certificates. Have an admin set them in spec.attestation.images."},
	{`content digest \S+ not found|failed to get reader from content store`,
		"containerd has pulled the image for another class. Set the annotation " + podrules.HandlerAnnotation + " to the class's handler."},
	{`failed to setup network for sandbox|failed to create pod network sandbox|network (plugin )?is not ready`,
		"The node's network plugin failed before Kata was involved. Tell an admin."},
	{`CreateContainer.*(timed out|timeout|deadline exceeded)`,
		"The container took too long to create, as it does when the guest pulls a large image. Have an admin raise the class's createTimeoutSeconds."},
	{`^OOMKilled`, "It ran out of memory. Set or raise resources.limits.memory, which also sizes the VM."},
	{`^FailedCreatePodSandBox`, "The VM did not start. Have an admin run `ccruntime status --node NODE`, and read Kata's log there."},
	{`ErrImagePull|ImagePullBackOff|Failed to pull image`, "The node could not pull the image. Check its name, and imagePullSecrets."},
	{`^(FailedMount|FailedAttachVolume|FailedMapVolume)`, "The node could not set up a volume. Check that the claim, ConfigMap or Secret exists."},
	{`^Evicted.*EmptyDir`, "Raise the emptyDir's sizeLimit. On a disk of its own, the filesystem's metadata counts too."},
	{`^Error, exit code`, "The program itself has failed: see `kubectl logs --previous`."},
}

func adviceOn(pod *corev1.Pod, said string) (advice []string) {
	if pod.Spec.RuntimeClassName == nil {
		return nil
	}
	overhead := "its overhead"
	if len(pod.Spec.Overhead) > 0 {
		overhead = fmt.Sprintf("%s of CPU and %s of memory", pod.Spec.Overhead.Cpu(), pod.Spec.Overhead.Memory())
	}
	names := strings.NewReplacer("CLASS", *pod.Spec.RuntimeClassName, "NODE", pod.Spec.NodeName, "OVERHEAD", overhead)
	hints, wantsAll := nodeHints, pod.Spec.NodeName == ""
	if wantsAll {
		hints = schedulerHints
	}
	for _, hint := range hints {
		if (wantsAll || len(advice) == 0) && regexp.MustCompile(`(?is)`+hint.pattern).MatchString(said) {
			advice = append(advice, names.Replace(hint.advice))
		}
	}
	return advice
}
