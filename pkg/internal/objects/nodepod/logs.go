package nodepod

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
)

// LogsTask is the task label of the pods that print a node's Kata log, and the name of their container.
const LogsTask = "logs"

// LogsPod builds a pod that prints a node's Kata log and ends. `ccruntime report` then reads it like any pod's log.
func (s Settings) LogsPod(name, node, installerImage string) *corev1.Pod {
	reader := s.container(LogsTask, installerImage, hostpath.ImageInstaller, LogsTask, "--root", hostDir)
	reader.SecurityContext = privileged()
	reader.VolumeMounts = []corev1.VolumeMount{{Name: "host", MountPath: hostDir, ReadOnly: true}}
	pod := s.placedPod(name, LogsTask, node, reader)
	pod.Spec.HostNetwork, pod.Spec.Volumes = true, []corev1.Volume{hostVolume()}
	return pod
}
