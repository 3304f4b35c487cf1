package input

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
	"github.com/ccruntime/ccruntime/pkg/internal/text/spelling"
)

// Pod is a Pod, or a pod spec somewhere in a workload.
type Pod struct {
	Kind, Name string
	corev1.PodTemplateSpec
	// OuterAnnotations are the names of the workload's own annotations, which its pods do not get.
	OuterAnnotations []string
	// Gaps each name something that the file does not show of the pod. Nothing can be promised of a pod that has any.
	Gaps []resolve.Finding
	// IsCustom is true outside Kubernetes' own kinds, where a controller may add to the pod.
	IsCustom bool

	// Object is the place of the workload among the input's objects. The paths start there.
	Object   int
	SpecPath Path
	// AnnotationsPath is where to write an annotation for this pod. It is nil if no such place is known.
	AnnotationsPath Path
	// ServerPath is where the last container is written, if that is not among the containers: the model of an InferenceService.
	ServerPath Path
	// hasSiblings is true if the workload has other pod specs.
	hasSiblings bool
}

// Title names the workload in a message, and the pod spec if it has several.
func (p Pod) Title() string {
	title := strings.TrimSuffix(p.Kind+"/"+p.Name, "/")
	if p.hasSiblings {
		return fmt.Sprintf("%s (%s)", title, strings.TrimSuffix(p.SpecPath.String(), ".spec"))
	}
	return title
}

// ClassName is empty if the pod names no RuntimeClass.
func (p Pod) ClassName() string { return *cmp.Or(p.Spec.RuntimeClassName, new("")) }

// Field takes the path of a Pod's field, such as spec.hostUsers, and returns its path in the workload.
func (p Pod) Field(ofPod string) string {
	last := fmt.Sprintf("spec.containers[%d]", len(p.Spec.Containers)-1)
	if rest, isInLast := strings.CutPrefix(ofPod, last); isInLast && p.ServerPath != nil {
		return p.ServerPath.String() + rest
	}
	if rest, isInSpec := strings.CutPrefix(ofPod, "spec"); isInSpec && p.SpecPath != nil {
		return p.SpecPath.String() + rest
	}
	if rest, isAnnotation := strings.CutPrefix(ofPod, "metadata.annotations"); isAnnotation && p.AnnotationsPath != nil {
		return p.AnnotationsPath.String() + rest
	}
	return ofPod
}

// podReader reads one pod spec of an object.
type podReader struct {
	decoding
	object           Object
	pod              Pod
	errors, warnings []resolve.Finding
}

func readPod(object Object, spec Path, hasSiblings bool) (podReader, error) {
	_, isBuiltIn := object.builtInTemplate()
	r := podReader{object: object}
	r.pod = Pod{Kind: object.Kind, Name: object.Name(), IsCustom: !isBuiltIn, SpecPath: spec, hasSiblings: hasSiblings}
	for _, read := range []func() error{r.readSpec, r.readKServeServer, r.readMetadata} {
		if err := read(); err != nil {
			return r, err
		}
	}
	r.pod.Namespace = textAt(object.Fields, "metadata", "namespace")
	r.sortMisfits(r.noteParameters())
	r.checkContainers()
	return r, nil
}

func (r *podReader) read(typed any, at Path) error {
	return r.into(typed, valueAt(r.object.Fields, at...), at)
}

func (r *podReader) readSpec() error {
	if r.pod.IsCustom || r.object.Kind == "Pod" {
		return r.read(&r.pod.Spec, r.pod.SpecPath)
	}
	// This also finds a field of the spec that has slipped up into the template.
	template := r.pod.SpecPath[:len(r.pod.SpecPath)-1]
	return r.read(&r.pod.PodTemplateSpec, template)
}

func (r *podReader) readKServeServer() error {
	if !r.object.isKServeComponent(r.pod.SpecPath) {
		return nil
	}
	for _, key := range kserveServers {
		if at := r.pod.SpecPath.Child(key); mappingAt(r.object.Fields, at...) != nil {
			r.pod.ServerPath = at
			r.pod.Spec.Containers = append(r.pod.Spec.Containers, corev1.Container{Name: kserveContainer})
			return r.read(&r.pod.Spec.Containers[len(r.pod.Spec.Containers)-1], at)
		}
	}
	return nil
}

func (r *podReader) readMetadata() error {
	own := Path{"metadata"}
	spec := r.pod.SpecPath
	switch {
	case r.object.Kind == "Pod" && !r.pod.IsCustom:
		return r.takeMetadata(own)
	case r.object.isKServeComponent(spec):
		return r.takeComponentMetadata()
	case r.object.passesOnAnnotations():
		err := r.takeMetadata(own)
		if r.pod.hasSiblings {
			r.pod.AnnotationsPath = nil // An annotation there would reach the other pods too.
		}
		return err
	}
	if !isInPodTemplate(spec) {
		return nil // Nothing shows where the annotations of its pods come from.
	}
	r.pod.OuterAnnotations = slices.Sorted(maps.Keys(mappingAt(r.object.Fields, "metadata", "annotations")))
	beside := spec[:len(spec)-1].Child("metadata")
	if !r.pod.IsCustom {
		r.pod.AnnotationsPath = beside.Child("annotations") // They were read with the template.
		return nil
	}
	return r.takeMetadata(beside)
}

func (r *podReader) takeMetadata(at Path) error {
	r.pod.AnnotationsPath = at.Child("annotations")
	return r.read(&r.pod.ObjectMeta, at)
}

// takeComponentMetadata lays a component's annotations over those of its InferenceService.
func (r *podReader) takeComponentMetadata() error {
	if err := r.read(&r.pod.ObjectMeta, Path{"metadata"}); err != nil {
		return err
	}
	r.pod.AnnotationsPath = r.pod.SpecPath.Child("annotations")
	var own metav1.ObjectMeta
	err := r.read(&own.Annotations, r.pod.AnnotationsPath)
	for name, value := range own.Annotations {
		metav1.SetMetaDataAnnotation(&r.pod.ObjectMeta, name, value)
	}
	return err
}

// noteParameters returns the fields that have a Template's parameter with no value.
func (r *podReader) noteParameters() (unset map[string]bool) {
	unset = map[string]bool{}
	for _, parameter := range r.object.Parameters {
		if parameter.HasDefault {
			continue
		}
		unset[parameter.Path.String()] = true
		if r.decides(parameter.Path) {
			r.addGap(parameter.Path, "the parameter "+parameter.Name+" has no default value: give the output of `oc process`")
		}
	}
	if class := r.pod.SpecPath.Child(classKey).String(); unset[class] {
		r.pod.Spec.RuntimeClassName = nil
		r.warnings = append(r.warnings, resolve.Finding{Field: class, Message: "is not known, because it is a parameter with no default value"})
	}
	return unset
}

// sortMisfits refuses them in Kubernetes' own kinds. A custom kind may have fields of its own, and its own types for a pod's.
func (r *podReader) sortMisfits(unset map[string]bool) {
	for _, misfit := range r.misfits {
		switch {
		case unset[misfit.path.String()] && !misfit.isUnknownField():
			r.addGap(misfit.path, "a parameter has no default value: give the output of `oc process`")
		case !r.pod.IsCustom:
			r.errors = append(r.errors, misfit.finding())
		case !misfit.isUnknownField():
			r.addGap(misfit.path, "was not read, because in a pod it "+misfit.problem)
		case len(r.warnings) < maxFindings:
			r.warnOfTypo(misfit)
		}
	}
}

// decides reports whether a field bears on what a runtime does with the pod. Names, images and what the program is told do not.
func (r *podReader) decides(field Path) bool {
	if r.pod.AnnotationsPath != nil && field.StartsWith(r.pod.AnnotationsPath) {
		return true
	}
	isPlainText := func(key string) bool {
		return slices.Contains([]string{"name", "image", "command", "args", "env", "envFrom", "secretName", "claimName", "serviceAccountName"}, key)
	}
	return field.StartsWith(r.pod.SpecPath) && !slices.ContainsFunc(field[len(r.pod.SpecPath):], isPlainText)
}

func (r *podReader) addGap(at Path, message string) {
	gap := resolve.Finding{Field: at.String(), Message: message}
	isNew := func() bool {
		return !slices.ContainsFunc(r.pod.Gaps, func(g resolve.Finding) bool { return g.Field == gap.Field })
	}
	if len(r.pod.Gaps) < maxFindings && isNew() {
		r.pod.Gaps = append(r.pod.Gaps, gap)
	}
}

// warnOfTypo is stricter about nearness than an error's hint, since most unknown fields here are the kind's own.
func (r *podReader) warnOfTypo(unknown misfit) {
	const shortest = 8
	key := unknown.key()
	nearest, isTypo := spelling.Nearest(key, unknown.siblings())
	isAsLong := len(nearest)-1 <= len(key) && len(key) <= len(nearest)+1
	if strings.EqualFold(key, nearest) || isTypo && isAsLong && len(key) >= shortest {
		r.warnings = append(r.warnings, resolve.Finding{Field: unknown.path.String(), Message: fmt.Sprintf("is not a field of a pod: did you mean %q?", nearest)})
	}
}

func (r *podReader) checkContainers() {
	switch field := r.pod.SpecPath.Child("containers"); {
	case len(r.pod.Spec.Containers) > 0:
	case r.pod.IsCustom:
		r.pod.Spec.Containers = []corev1.Container{} // The pod rules take a list here, and cannot take null.
		r.addGap(field, "its controller adds the containers, so the file shows only a part of the pod: give a pod that it has made")
	default:
		r.errors = append(r.errors, resolve.Finding{Field: field.String(), Message: "is required: add a container"})
	}
}
