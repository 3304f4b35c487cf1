package input

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// WithoutReplacedVolumes returns a pod without the volumes that its workload's volumeClaimTemplates take the place of.
func (m Manifest) WithoutReplacedVolumes(pod Pod) Pod {
	claims, _ := valueAt(m.Objects[pod.Object].Fields, "spec", "volumeClaimTemplates").([]any)
	isClaim := map[string]bool{}
	for _, claim := range claims {
		fields, _ := claim.(map[string]any)
		isClaim[textAt(fields, "metadata", "name")] = true
	}
	pod.Spec.Volumes = slices.DeleteFunc(slices.Clone(pod.Spec.Volumes), func(volume corev1.Volume) bool { return isClaim[volume.Name] })
	return pod
}

// NamespaceLabels holds the labels of each Namespace in the file, by its name.
func (m Manifest) NamespaceLabels() map[string]map[string]string {
	all := map[string]map[string]string{}
	for _, object := range m.Objects {
		if !object.IsCore("Namespace") {
			continue
		}
		labels := map[string]string{}
		for key := range mappingAt(object.Fields, "metadata", "labels") {
			labels[key] = textAt(object.Fields, "metadata", "labels", key)
		}
		all[object.Name()] = labels
	}
	return all
}
