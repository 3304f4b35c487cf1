package nodepod

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
)

// A runtime restart can kill a container once or twice with nothing wrong.
const toleratedRestarts = 2

// Outcome is how far a node pod has come.
type Outcome struct {
	// Started is true once the node has acted on the pod, and Ran once the
	// container that changes the host has started.
	Started, Ran bool
	// InstallerMissing is true while our own image cannot be pulled.
	InstallerMissing bool
	// UnknownImage is an image of the pod that its registry says it does not have.
	UnknownImage string
	// Result is the installer's last word, if any, and Fingerprint is that result's.
	Result      *result.Result
	Fingerprint string
	FinishedAt  time.Time
	// PayloadID is the image that the installer ran in, as the runtime names it.
	PayloadID string
	// CleanupSince is when a custom payload's cleanup command began, while it runs.
	// CleanupDone is true once it has exited with 0.
	CleanupSince time.Time
	CleanupDone  bool
	// Reason and Message say why the pod cannot give a result.
	Reason, Message string
}

// InBoot leaves out a result from an earlier boot of the node, which proves nothing about this one.
func (o Outcome) InBoot(bootID string) Outcome {
	knowsBothBoots := o.Result != nil && o.Result.BootID != "" && bootID != ""
	if knowsBothBoots && o.Result.BootID != bootID {
		o.Result, o.Fingerprint, o.FinishedAt, o.PayloadID = nil, "", time.Time{}, ""
	}
	return o
}

// Read returns the outcome of a pod.
func Read(pod *corev1.Pod) Outcome {
	var outcome Outcome
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Reason == corev1.PodReasonUnschedulable {
			outcome.fail(v1beta1.ReasonPodFailed, "the node pod cannot be scheduled: %s; make room on the node", condition.Message)
		}
	}
	if pod.Status.Phase == corev1.PodFailed {
		outcome.fail(v1beta1.ReasonPodFailed, "the kubelet rejected the node pod: %s %s", pod.Status.Reason, pod.Status.Message)
	}
	statuses := pod.Status.InitContainerStatuses
	custom := len(statuses) == 0
	if custom {
		statuses = pod.Status.ContainerStatuses
	}
	for i := range statuses {
		status := &statuses[i]
		outcome.Started = true
		ended := status.State.Terminated
		if ended == nil {
			ended = status.LastTerminationState.Terminated
		}
		if custom || status.Name == installerContainer {
			outcome.Ran = ended != nil || status.State.Running != nil
		}
		if status.Name == installerContainer && ended != nil && outcome.readResult(status, ended) {
			// The result explains the exit code, but a later run may still be unable to start.
			ended = nil
		}
		if status.Name == string(Cleanup) {
			outcome.readCleanup(status.State)
		}
		outcome.readFailure(status, ended)
	}
	return outcome
}

// readResult takes the container's result. It returns false if there is none.
func (o *Outcome) readResult(status *corev1.ContainerStatus, ended *corev1.ContainerStateTerminated) bool {
	parsed, err := result.Decode([]byte(ended.Message))
	if err != nil {
		if ended.ExitCode == 0 && status.State.Terminated != nil {
			o.fail(v1beta1.ReasonPodFailed, "the installer left no readable result (%v); check spec.installerImage", err)
		}
		return false
	}
	o.Result, o.Fingerprint, o.FinishedAt, o.PayloadID = &parsed, parsed.Fingerprint(), ended.FinishedAt.Time, status.ImageID
	return true
}

func (o *Outcome) readCleanup(state corev1.ContainerState) {
	if state.Running != nil {
		o.CleanupSince = state.Running.StartedAt.Time
	}
	o.CleanupDone = state.Terminated != nil && state.Terminated.ExitCode == 0
}

func (o *Outcome) readFailure(status *corev1.ContainerStatus, ended *corev1.ContainerStateTerminated) {
	if waiting := status.State.Waiting; waiting != nil {
		switch {
		case isPullFailure(waiting.Reason):
			o.InstallerMissing = o.InstallerMissing || status.Name == copyContainer
			// A back-off quotes the error before it. The same text for both costs no status write.
			cause := waiting.Message
			if _, quoted, ok := strings.Cut(cause, "ErrImagePull: "); ok {
				cause = quoted
			}
			if notInRegistry.MatchString(cause) {
				o.UnknownImage = status.Image
			}
			o.fail(v1beta1.ReasonImagePullFailed, "cannot pull %s (%s); check the image's name, the pull secret and the registry", status.Image, cause)
		case waiting.Reason == "CreateContainerError", waiting.Reason == "CreateContainerConfigError":
			o.fail(v1beta1.ReasonPodFailed, "container %s cannot be created: %s", status.Name, waiting.Message)
		}
	}
	backingOff := status.State.Waiting != nil && status.State.Waiting.Reason == "CrashLoopBackOff"
	recovered := status.State.Running != nil && status.Ready
	failed := ended != nil && ended.ExitCode != 0
	repeats := backingOff || status.RestartCount >= toleratedRestarts
	if failed && repeats && !recovered {
		o.fail(v1beta1.ReasonPodFailed, "container %s keeps failing with exit code %d: %s; see its logs",
			status.Name, ended.ExitCode, lastLine(ended.Reason+"\n"+ended.Message))
	}
}

// notInRegistry matches CRI-O's and containerd's words for an image that a registry does not have.
var notInRegistry = regexp.MustCompile(`(?i)manifest unknown|code = NotFound|: not found`)

func isPullFailure(reason string) bool {
	return slices.Contains([]string{
		"ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "RegistryUnavailable", "SignatureValidationFailed",
	}, reason)
}

// fail keeps the first cause.
func (o *Outcome) fail(reason, format string, args ...any) {
	if o.Reason == "" {
		o.Reason, o.Message = reason, fmt.Sprintf(format, args...)
	}
}

func lastLine(text string) string {
	text = strings.TrimSpace(text)
	return text[strings.LastIndexByte(text, '\n')+1:]
}

// NodeOf is the node of a DaemonSet's pod, whether or not it is scheduled yet.
func NodeOf(pod *corev1.Pod) string {
	if pod.Spec.NodeName != "" || pod.Spec.Affinity == nil || pod.Spec.Affinity.NodeAffinity == nil {
		return pod.Spec.NodeName
	}
	if required := pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution; required != nil {
		for _, term := range required.NodeSelectorTerms {
			for _, field := range term.MatchFields {
				if field.Operator == corev1.NodeSelectorOpIn && len(field.Values) == 1 {
					return field.Values[0]
				}
			}
		}
	}
	return ""
}
