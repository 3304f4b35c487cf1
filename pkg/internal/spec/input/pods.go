package input

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	kjson "sigs.k8s.io/json"

	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
	"github.com/ccruntime/ccruntime/pkg/internal/text/spelling"
)

// Pod is a Pod, or the pod template of a workload.
type Pod struct {
	Kind, Name string
	corev1.PodTemplateSpec
	// OuterAnnotations are the names of the workload's own annotations, which its pods do not get.
	OuterAnnotations []string
	// Object is the place of the workload among the input's objects, and Path that of the template in it. A Pod has no Path.
	Object int
	Path   []string
}

// Title names the workload in a message.
func (p Pod) Title() string { return p.Kind + "/" + p.Name }

// ClassName is empty if the pod names no RuntimeClass.
func (p Pod) ClassName() string { return *cmp.Or(p.Spec.RuntimeClassName, new("")) }

// templatePaths are where Kubernetes' workloads, and most custom ones, keep their pod template.
var templatePaths = []string{"spec.template", "spec.jobTemplate.spec.template", "template"}

// Pods returns every pod and pod template in data. A field that a pod cannot
// have is an *Error, because the cluster would not act on it.
func Pods(data []byte) ([]Pod, error) {
	objects, err := Objects(data)
	if err != nil {
		return nil, err
	}
	var pods []Pod
	var findings []resolve.Finding
	for i, object := range objects {
		template, prefix := templateOf(object)
		if template == nil {
			continue
		}
		pod := Pod{Kind: object.Kind, Name: object.Name(), Object: i}
		if prefix != "" {
			pod.Path = strings.Split(strings.TrimSuffix(prefix, "."), ".")
			for name := range objectAt(object.Fields, "metadata.annotations") {
				pod.OuterAnnotations = append(pod.OuterAnnotations, name)
			}
			slices.Sort(pod.OuterAnnotations)
		}
		for _, finding := range append(decodeTemplate(template, prefix, &pod.PodTemplateSpec), object.Duplicates...) {
			finding.Field = Describe([]Object{object}) + ": " + finding.Field
			findings = append(findings, finding)
		}
		pod.Namespace, _ = objectAt(object.Fields, "metadata")["namespace"].(string)
		pods = append(pods, pod)
	}
	if len(pods) == 0 {
		return nil, fmt.Errorf("found no pod; the input holds %s: "+
			"give a Pod, or a workload with a pod template, such as a Deployment or a Job", Describe(objects))
	}
	return pods, newError(findings)
}

func objectAt(fields map[string]any, path string) map[string]any {
	for key := range strings.SplitSeq(path, ".") {
		fields, _ = fields[key].(map[string]any)
	}
	return fields
}

// templateOf returns an object's pod template, and the prefix for the paths of its fields.
func templateOf(object Object) (template map[string]any, prefix string) {
	if object.Kind == "Pod" {
		return map[string]any{"metadata": object.Fields["metadata"], "spec": object.Fields["spec"]}, ""
	}
	for _, path := range templatePaths {
		if template := objectAt(object.Fields, path); objectAt(template, "spec")["containers"] != nil {
			return template, path + "."
		}
	}
	return nil, ""
}

func decodeTemplate(template map[string]any, prefix string, into *corev1.PodTemplateSpec) []resolve.Finding {
	if slow := slowQuantities(template, reflect.TypeOf(into), strings.TrimSuffix(prefix, ".")); len(slow) > 0 {
		return slow
	}
	data, err := json.Marshal(template)
	var unknown []error
	if err == nil {
		unknown, err = kjson.UnmarshalStrict(data, into, kjson.DisallowUnknownFields)
	}
	if err != nil {
		return []resolve.Finding{{Field: prefix + "spec", Message: "is not a valid pod: " + strings.TrimPrefix(err.Error(), "json: ")}}
	}
	var findings []resolve.Finding
	for _, err := range unknown {
		path := fieldOf(err)
		key, siblings := unknownKey(reflect.TypeFor[corev1.PodTemplateSpec](), path)
		findings = append(findings, resolve.Finding{Field: shorten(prefix + path), Message: "unknown field: " + spellingHint(key, siblings)})
	}
	if len(into.Spec.Containers) == 0 {
		findings = append(findings, resolve.Finding{Field: prefix + "spec.containers", Message: "is required: add a container"})
	}
	return findings
}

func spellingHint(key string, siblings []string) string {
	if nearest, isTypo := spelling.Nearest(key, siblings); isTypo {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return "remove it, or check its indentation"
}

// unknownKey follows a path through a type. It returns the first key that the type lacks, and the valid keys at that level.
func unknownKey(at reflect.Type, path string) (key string, siblings []string) {
	for step := range strings.SplitSeq(path, ".") {
		key, _, _ = strings.Cut(step, "[")
		for at.Kind() == reflect.Pointer || at.Kind() == reflect.Slice {
			at = at.Elem()
		}
		if at.Kind() != reflect.Struct {
			return key, nil
		}
		siblings = nil
		var next reflect.Type
		for _, f := range reflect.VisibleFields(at) {
			if name := jsonName(f); name == key && next == nil {
				next = f.Type
			} else if name != "" {
				siblings = append(siblings, name)
			}
		}
		if next == nil {
			break
		}
		at = next
	}
	return key, siblings
}
