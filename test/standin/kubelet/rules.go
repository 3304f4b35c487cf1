package kubelet

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

// This file lends the stand-in's rules to clusters that have no API server.

// StepOf says what a container does to its host. It is empty for one that does nothing.
func StepOf(spec *corev1.Container) nodehost.Step { return container{Container: spec}.step() }

// InstallerCall reads the command line of an installer's container. files holds
// the data of the pod's ConfigMaps, by volume.
func InstallerCall(pod *corev1.Pod, spec *corev1.Container, imageID string, files map[string]map[string]string) (nodehost.Call, error) {
	return container{Container: spec, pod: pod, imageID: imageID, files: files}.parseCall()
}

// DoneLabel is the node label that a custom payload's container sets, or at a reset removes.
func DoneLabel(spec *corev1.Container) (key, value string) {
	return container{Container: spec}.doneLabel(StepOf(spec))
}

// NewSandboxStatuses returns the containers' statuses when a pod starts, or starts again after a reboot.
func NewSandboxStatuses(containers []corev1.Container, before []corev1.ContainerStatus) []corev1.ContainerStatus {
	return restart(containers, before)
}

// SetWaiting makes a container wait, and keeps its last run in lastState.
func SetWaiting(status *corev1.ContainerStatus, reason, message string) {
	wait(status, reason, message)
}

// Environment lets later variables win, as the kubelet does. One that comes from a field has that field's path as its value.
func Environment(variables []corev1.EnvVar) map[string]string {
	values := map[string]string{}
	for _, variable := range variables {
		values[variable.Name] = variable.Value
		if from := variable.ValueFrom; from != nil && from.FieldRef != nil {
			values[variable.Name] = from.FieldRef.FieldPath
		}
	}
	return values
}
