package input

import (
	"maps"
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/text/spelling"
)

// Most workloads need no entry here, because a pod spec is found by its shape. This file has what the shape does not tell.

// builtInTemplates says where Kubernetes' own kinds keep their pod template. A Pod is its own.
var builtInTemplates = map[string]Path{
	"Pod":                   {},
	"PodTemplate":           {"template"},
	"ReplicationController": {"spec", "template"},
	"ReplicaSet":            {"spec", "template"},
	"Deployment":            {"spec", "template"},
	"StatefulSet":           {"spec", "template"},
	"DaemonSet":             {"spec", "template"},
	"Job":                   {"spec", "template"},
	"CronJob":               {"spec", "jobTemplate", "spec", "template"},
}

var builtInGroups = []string{"", "apps", "batch", "extensions"}

// misspeltKind returns the kind that was probably meant, in a group that has no custom ones.
func (o Object) misspeltKind() (meant string, isMisspelt bool) {
	if o.apiVersion == "" || !slices.Contains(builtInGroups, o.group()) && o.group() != templateGroup {
		return "", false
	}
	meant, isNear := spelling.Nearest(o.Kind, append(slices.Sorted(maps.Keys(builtInTemplates)), "Template"))
	return meant, isNear && meant != o.Kind
}

// builtInTemplate goes by the group too, because custom kinds reuse names such as Job.
func (o Object) builtInTemplate() (path Path, isBuiltIn bool) {
	path, isBuiltIn = builtInTemplates[o.Kind]
	return path, isBuiltIn && slices.Contains(builtInGroups, o.group())
}

// onlyDescribesPods is true of policies, schemas and stores of data. What looks like a pod spec in them starts no pod.
func (o Object) onlyDescribesPods() bool {
	switch group := o.group(); group {
	case "apiextensions.k8s.io", "admissionregistration.k8s.io", "kustomize.config.k8s.io":
		return true
	case "", "apps":
		return slices.Contains([]string{"ConfigMap", "Secret", "ControllerRevision"}, o.Kind)
	default:
		return strings.HasSuffix(group, "kyverno.io") || strings.HasSuffix(group, "gatekeeper.sh")
	}
}

// passesOnAnnotations is true if the kind's controller copies the object's own annotations to its pods.
func (o Object) passesOnAnnotations() bool {
	switch o.group() {
	case "tekton.dev":
		return o.Kind == "TaskRun" || o.Kind == "PipelineRun"
	case "kubeflow.org":
		return o.Kind == "Notebook"
	case "serving.knative.dev":
		return o.Kind == "Revision"
	}
	return o.isInferenceService()
}

func (o Object) isInferenceService() bool {
	return o.group() == "serving.kserve.io" && o.Kind == "InferenceService"
}

// isKServeComponent is true of the parts of an InferenceService that each become a pod. They have its annotations among the fields of its spec.
func (o Object) isKServeComponent(at Path) bool {
	return o.isInferenceService() && slices.Contains([]string{"spec.predictor", "spec.transformer", "spec.explainer"}, at.String())
}

// kserveServers are the fields of a component that hold its main container, if it has none in containers.
var kserveServers = strings.Fields("model sklearn xgboost tensorflow pytorch triton onnx huggingface pmml lightgbm paddle art")

const kserveContainer = "kserve-container"
