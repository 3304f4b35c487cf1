package input

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// In these cases, SPEC stands for a pod's spec and TEMPLATE for a pod template.
const kataSpec = "{runtimeClassName: kata, containers: [{name: main, image: app}]}"

func workload(apiVersion, kind, body string) []byte {
	body = strings.NewReplacer("SPEC", kataSpec, "TEMPLATE", "{spec: "+kataSpec+"}").Replace(body)
	return fmt.Appendf(nil, "{apiVersion: %s, kind: %s, metadata: {name: w}, %s}", apiVersion, kind, body)
}

func TestAPodSpecIsFoundInEachKind(t *testing.T) {
	for _, tt := range []struct {
		apiVersion, kind, body string
		// want has the place of each pod's annotations.
		want string
	}{
		{"agents.x-k8s.io/v1beta1", "Sandbox", "spec: {podTemplate: TEMPLATE}", "spec.podTemplate.metadata"},
		{"serving.knative.dev/v1", "Service", "spec: {template: {spec: {runtimeClassName: kata, timeoutSeconds: 9, containers: [{image: app}]}}}", "spec.template.metadata"},
		{"serving.knative.dev/v1", "Revision", "spec: SPEC", "metadata"},
		{"ray.io/v1", "RayCluster", "spec: {headGroupSpec: {template: TEMPLATE}, workerGroupSpecs: [{template: TEMPLATE}]}",
			"spec.headGroupSpec.template.metadata spec.workerGroupSpecs[0].template.metadata"},
		{"kubeflow.org/v1", "PyTorchJob", "spec: {pytorchReplicaSpecs: {Master: {template: TEMPLATE}, Worker: {template: TEMPLATE}}}",
			"spec.pytorchReplicaSpecs.Master.template.metadata spec.pytorchReplicaSpecs.Worker.template.metadata"},
		{"kubeflow.org/v1", "Notebook", "spec: {template: TEMPLATE}", "metadata"},
		{"serving.kserve.io/v1beta1", "InferenceService", "spec: {predictor: {runtimeClassName: kata, minReplicas: 1, model: {storageUri: s}}, transformer: SPEC}",
			"spec.predictor spec.transformer"},
		{"batch.volcano.sh/v1alpha1", "Job", "spec: {tasks: [{template: TEMPLATE}]}", "spec.tasks[0].template.metadata"},
		{"jobset.x-k8s.io/v1alpha2", "JobSet", "spec: {replicatedJobs: [{template: {spec: {template: TEMPLATE}}}]}",
			"spec.replicatedJobs[0].template.spec.template.metadata"},
		{"keda.sh/v1alpha1", "ScaledJob", "spec: {jobTargetRef: {template: TEMPLATE}}", "spec.jobTargetRef.template.metadata"},
		{"sparkoperator.k8s.io/v1beta2", "SparkApplication", "spec: {driver: {template: TEMPLATE}}", "spec.driver.template.metadata"},
		{"apps.kruise.io/v1beta1", "StatefulSet", "spec: {template: {own: 1, spec: {runtimeClassName: kata, own: 1, containers: [{}]}}}", "spec.template.metadata"},
		{"v1", "DeploymentConfig", "spec: {template: TEMPLATE}", "spec.template.metadata"},
		{"work.open-cluster-management.io/v1", "ManifestWork", "spec: {workload: {manifests: [{kind: Pod, spec: SPEC}]}}", "spec.workload.manifests[0].metadata"},
		{"template.openshift.io/v1", "Template", "objects: [{kind: Service}, {kind: Job, spec: {template: TEMPLATE}}]", "spec.template.metadata"},
		{"v1", "PodList", "items: [{spec: SPEC}]", "metadata"},
		{"example.com/v1", "Inline", "spec: {podSpec: SPEC}", "nowhere"},
		{"example.com/v1", "WithACopy", "spec: {template: TEMPLATE}, status: {template: TEMPLATE}", "spec.template.metadata"},
	} {
		m, err := Workloads(workload(tt.apiVersion, tt.kind, tt.body))
		var got []string
		titles := map[string]bool{}
		for _, pod := range m.Pods {
			place := "nowhere"
			if pod.AnnotationsPath != nil {
				place = strings.TrimSuffix(pod.AnnotationsPath.String(), ".annotations")
			}
			got, titles[pod.Title()] = append(got, place), true
			if pod.ClassName() != "kata" || len(pod.Spec.Containers) != 1 || len(pod.Gaps) > 0 {
				t.Errorf("%s: got %+v", tt.kind, pod)
			}
		}
		if strings.Join(got, " ") != tt.want || len(titles) != len(got) || len(m.Warnings) > 0 || err != nil {
			t.Errorf("%s: got %q, %v, %q, %v", tt.kind, got, titles, m.Warnings, err)
		}
	}
}

func TestWhatOnlyLooksLikeAPodIsPassedOver(t *testing.T) {
	for _, tt := range []struct{ apiVersion, kind, body, warning string }{
		{"apiextensions.k8s.io/v1", "CustomResourceDefinition", "spec: {properties: {containers: {type: array}, runtimeClassName: {type: string}}}", ""},
		{"metrics.k8s.io/v1beta1", "PodMetrics", "containers: [{name: main, usage: {cpu: 1}}]", ""},
		{"apps/v1", "Deployment", "spec: {replicas: 2, template: {spec: {hostUsers: false}}}", ""},
		{"helm.toolkit.fluxcd.io/v2", "HelmRelease", "spec: {values: {runtimeClassName: ''}}", ""},
		{"admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy", `spec: {validations: [{expression: "object.spec.runtimeClassName == 'kata'"}]}`, ""},
		{"kyverno.io/v1", "ClusterPolicy", "spec: {rules: [{mutate: TEMPLATE}]}", "ClusterPolicy/w: skipped spec.rules[0].mutate.spec.runtimeClassName"},
		{"argoproj.io/v1alpha1", "Workflow", `spec: {podSpecPatch: '{"runtimeClassName":"kata"}'}`, "Workflow/w: skipped spec.podSpecPatch"},
		{"v1", "ConfigMap", `data: {pod.yaml: "spec:\n  runtimeClassName: kata"}`, "ConfigMap/w: skipped data.pod.yaml"},
		{"example.com/v1", "Templated", "spec: {runtimeClassName: '{{ .class }}'}", "Templated/w: skipped spec.runtimeClassName"},
	} {
		data := workload(tt.apiVersion, tt.kind, tt.body)
		m, err := ParseManifest(data)
		warnings := strings.Join(m.Warnings, "\n")
		if len(m.Pods) > 0 || err != nil || !strings.HasPrefix(warnings, tt.warning) || (warnings == "") != (tt.warning == "") {
			t.Errorf("%s: got %d pods, %q, %v", tt.kind, len(m.Pods), warnings, err)
		}
		if _, err := Workloads(data); !strings.Contains(fmt.Sprint(err), tt.warning) {
			t.Errorf("%s: the refusal is %v", tt.kind, err)
		}
	}
}

func TestWhatTheFileDoesNotShowIsAGap(t *testing.T) {
	for _, tt := range []struct{ apiVersion, kind, body, gap string }{
		{"tekton.dev/v1", "TaskRun", "spec: {podTemplate: {runtimeClassName: kata}}", "spec.podTemplate.containers: its controller adds"},
		{"example.com/v1", "OwnVolumes", "spec: {runtimeClassName: kata, containers: [{image: a}], volumes: {data: 1Gi}}", "spec.volumes: was not read"},
		{"v1", "Template", "parameters: [{name: M}], objects: [{kind: Pod, spec: {containers: [{resources: {limits: {memory: '${M}'}}}]}}]",
			"spec.containers[0].resources.limits.memory: the parameter M has no default"},
		{"v1", "Template", "parameters: [{name: C}], objects: [{kind: Pod, spec: {runtimeClassName: '${C}', containers: [{}]}}]",
			"spec.runtimeClassName: the parameter C has no default"},
	} {
		pods, err := Pods(workload(tt.apiVersion, tt.kind, tt.body))
		if err != nil || len(pods[0].Gaps) != 1 || !strings.HasPrefix(pods[0].Gaps[0].String(), tt.gap) {
			t.Errorf("%s: got %+v, %v", tt.kind, pods, err)
		}
	}
}

func TestATemplatesParametersHaveTheirDefaults(t *testing.T) {
	pods, err := Pods(workload("template.openshift.io/v1", "Template", `
  parameters: [{name: NAME, value: web}, {name: SHIM, value: qemu}, {name: USER, value: "1000"}, {name: IMAGE}],
  objects: [{kind: Pod, metadata: {name: "${NAME}"}, spec: {runtimeClassName: "kata-${SHIM}", securityContext: {runAsUser: "${{USER}}"},
    containers: [{image: "${IMAGE}", args: ["${HOME}"]}]}}]`))
	if err != nil {
		t.Fatal(err)
	}
	pod := pods[0]
	got := fmt.Sprintln(pod.Title(), pod.ClassName(), *pod.Spec.SecurityContext.RunAsUser, pod.Spec.Containers[0].Args, pod.Gaps)
	if got != "Pod/web kata-qemu 1000 [${HOME}] []\n" {
		t.Errorf("got %s", got)
	}
	huge := "parameters: [{name: A, value: " + strings.Repeat("x", 1<<20) + "}], objects: [{a: '" + strings.Repeat("${A}", 10_000) + "'}]"
	if _, err := Objects(workload("v1", "Template", huge)); !strings.Contains(fmt.Sprint(err), "parameters expand") {
		t.Errorf("got %v", err)
	}
}

func TestAnInferenceServiceIsReadAsKServeMakesItsPod(t *testing.T) {
	pods, err := Pods([]byte(`
apiVersion: serving.kserve.io/v1beta1
kind: InferenceService
metadata: {name: llm, annotations: {a: outer, b: outer}}
spec:
  predictor:
    annotations: {b: own}
    model: {modelFormat: {name: huggingface}, resources: {requests: {memory: 6Gi}}}
`))
	if err != nil {
		t.Fatal(err)
	}
	pod := pods[0]
	if diff := cmp.Diff(map[string]string{"a": "outer", "b": "own"}, pod.Annotations); diff != "" || pod.OuterAnnotations != nil {
		t.Errorf("%v %s", pod.OuterAnnotations, diff)
	}
	got := pod.Field("spec.containers[0].resources") + " " + pod.Spec.Containers[0].Resources.Requests.Memory().String()
	if got != "spec.predictor.model.resources 6Gi" {
		t.Errorf("got %s", got)
	}
}

func TestATypoInACustomKindIsAWarning(t *testing.T) {
	m, err := Workloads(workload("agents.x-k8s.io/v1beta1", "Sandbox", "spec: {podTemplate: {spec: {runtimeclassname: kata, containers: [{}]}}}"))
	want := []string{`Sandbox/w: spec.podTemplate.spec.runtimeclassname: is not a field of a pod: did you mean "runtimeClassName"?`}
	if diff := cmp.Diff(want, m.Warnings); diff != "" || err != nil {
		t.Errorf("%v %s", err, diff)
	}
}

func TestAClassAtTheWrongLevelIsRefused(t *testing.T) {
	for field, body := range map[string]string{
		"spec.runtimeClassName":          "spec: {runtimeClassName: kata, template: {spec: {containers: [{}]}}}",
		"spec.template.runtimeClassName": "spec: {template: {runtimeClassName: kata, spec: {containers: [{}]}}}",
	} {
		_, err := Pods(workload("apps/v1", "Deployment", body))
		if want := "Deployment/w: " + field + ": unknown field: it belongs in spec.template.spec"; fmt.Sprint(err) != want {
			t.Errorf("got %v", err)
		}
	}
}

func TestAMisspeltKindIsNotTakenForACustomOne(t *testing.T) {
	for meant, data := range map[string][]byte{
		"Pod":        workload("v1", "POD", "spec: SPEC"),
		"Deployment": workload("apps/v1", "Deploymnet", "spec: {template: TEMPLATE}"),
		"Template":   workload("template.openshift.io/v1", "template", "objects: [{kind: Pod, spec: SPEC}]"),
	} {
		if _, err := Pods(data); !strings.Contains(fmt.Sprint(err), `no such kind: did you mean "`+meant) {
			t.Errorf("%s: got %v", meant, err)
		}
	}
}

func TestLargeAnnotationsAreAWarning(t *testing.T) {
	annotated := func(size int) string {
		return "{metadata: {annotations: {a: " + strings.Repeat("x", size-len("a")) + "}}, spec: " + kataSpec
	}
	pod := func(size int) string { return annotated(size) + ", kind: Pod}" }
	job := func(size int) string { return "{kind: Job, spec: {template: " + annotated(size) + "}}}" }
	for name, tt := range map[string]struct{ text, want string }{
		"a small pod":                   {pod(100 << 10), ""},
		"a pod that kubectl doubles":    {pod(130 << 10), "--server-side"},
		"a template that kubectl keeps": {job(200 << 10), ""},
		"at the limit":                  {job(256 << 10), "near Kubernetes' limit of 256 KiB"},
		"one byte more":                 {job(256<<10 + 1), "257 KiB, over Kubernetes' limit of 256 KiB"},
	} {
		m, err := Workloads([]byte(tt.text))
		if got := strings.Join(m.Warnings, "\n"); err != nil || !strings.Contains(got, tt.want) || (got == "") != (tt.want == "") {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestPunctuationInAJSONStringIsNotAValue(t *testing.T) {
	text := `{"kind": "ConfigMap", "data": {"a": "` + strings.Repeat(`\"[1,2],`, usual.values) + `"}}`
	if objects, err := usual.objectsIn([]byte(text)); len(objects) != 1 {
		t.Errorf("got %v", err)
	}
}
