package input

import (
	"encoding/json"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
)

const (
	// annotationLimit is for the names and values of all of one object's annotations together.
	annotationLimit = apivalidation.TotalAnnotationSizeLimitB
	// nearLimit leaves room for those that the cluster and its network plugin add.
	nearLimit = annotationLimit * 7 / 8
)

// AnnotationWarning says that annotations of a size are near Kubernetes' limit or over it. It is empty if they are not.
func AnnotationWarning(size int) string {
	const fix = "shorten the largest, such as a policy in the initdata"
	switch {
	case size > annotationLimit:
		return fmt.Sprintf("the annotations take %d KiB, over Kubernetes' limit of 256 KiB, so the pod will be refused: %s", kibibytes(size), fix)
	case size > nearLimit:
		return fmt.Sprintf("the annotations take %d KiB, near Kubernetes' limit of 256 KiB: %s", kibibytes(size), fix)
	}
	return ""
}

func kibibytes(size int) int { return (size + 1023) / 1024 }

func sizeWarnings(object Object, pods []Pod) (warnings []string) {
	for _, pod := range pods {
		size := 0
		for name, value := range pod.Annotations {
			size += len(name) + len(value)
		}
		if warning := AnnotationWarning(size); warning != "" {
			warnings = append(warnings, pod.Title()+": "+warning)
		}
	}
	if size := sizeAfterApply(object); size > nearLimit && len(warnings) == 0 {
		warnings = append(warnings, fmt.Sprintf("%s: `kubectl apply` copies the object into its own annotations, which then take %d KiB, "+
			"and Kubernetes' limit is 256 KiB: apply it with --server-side", object.Title(), kibibytes(size)))
	}
	return warnings
}

// sizeAfterApply is that of an object's own annotations, once kubectl has added its copy of the object.
func sizeAfterApply(object Object) int {
	own := maps.Clone(mappingAt(object.Fields, "metadata", "annotations"))
	delete(own, corev1.LastAppliedConfigAnnotation)
	copied, _ := json.Marshal(object.Fields) // What was decoded from JSON can be encoded.
	older, _ := json.Marshal(textAt(object.Fields, "metadata", "annotations", corev1.LastAppliedConfigAnnotation))
	size := len(corev1.LastAppliedConfigAnnotation) + len(copied) - len(older)
	for name := range own {
		size += len(name) + len(textAt(own, name))
	}
	return size
}
