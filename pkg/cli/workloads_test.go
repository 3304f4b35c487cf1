package cli

import (
	"crypto/rand"
	"encoding/json"
	"runtime"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/ccruntime/ccruntime/pkg/internal/config/initdata"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/input"
)

const snpSpec = "{runtimeClassName: kata-qemu-snp, containers: [{name: a, image: app}]}"

func TestInitDataReachesEachKindOfWorkload(t *testing.T) {
	d := newGrantDesk(t)
	digest := d.run(0, "", "initdata -f cr.yaml -o digest")
	for kind, rest := range map[string]string{
		"Sandbox":          "apiVersion: agents.x-k8s.io/v1beta1\nspec: {podTemplate: {spec: SPEC}}",
		"Service":          "apiVersion: serving.knative.dev/v1\nspec: {template: {spec: {runtimeClassName: kata-qemu-snp, timeoutSeconds: 9, containers: [{image: a}]}}}",
		"RayCluster":       "apiVersion: ray.io/v1\nspec: {headGroupSpec: {template: {spec: SPEC}}, workerGroupSpecs: [{template: {spec: SPEC}}]}",
		"PyTorchJob":       "apiVersion: kubeflow.org/v1\nspec: {pytorchReplicaSpecs: {Master: {template: {spec: SPEC}}, Worker: {template: {spec: SPEC}}}}",
		"InferenceService": "apiVersion: serving.kserve.io/v1beta1\nspec: {predictor: {runtimeClassName: kata-qemu-snp, model: {storageUri: 's3://a/b'}}}",
		"TaskRun":          "apiVersion: tekton.dev/v1\nspec: {podTemplate: {runtimeClassName: kata-qemu-snp}}",
		"Template":         "apiVersion: template.openshift.io/v1\nobjects: [{kind: Pod, spec: SPEC}]",
	} {
		asYAML := "kind: " + kind + "\nmetadata: {name: w}\n" + strings.ReplaceAll(rest, "SPEC", snpSpec)
		for _, text := range []string{asYAML, d.escapedJSON(asYAML)} {
			d.write("app.yaml", text)
			d.run(0, "gets the initdata", "initdata -f cr.yaml --add-to app.yaml --in-place")
			pods, err := input.Pods([]byte(d.read("app.yaml")))
			d.must(err)
			for _, pod := range pods {
				if pod.Annotations[initdata.Annotation] == "" {
					t.Errorf("%s has no initdata:\n%s", pod.Title(), d.read("app.yaml"))
				}
			}
			if got := d.run(0, "", "initdata -f app.yaml -o digest"); got != digest {
				t.Errorf("%s: read back %s", kind, got)
			}
		}
	}
}

// escapedJSON is one line, with the escapes that PHP and Python write.
func (d desk) escapedJSON(document string) string {
	text, err := yaml.YAMLToJSON([]byte(document))
	d.must(err)
	return strings.NewReplacer("/", `\/`, `"metadata":{`, `"metadata":{"labels":{"a":"\ud83d\ude00"},`).Replace(string(text))
}

func TestAWorkloadThatCannotGetInitDataIsNamed(t *testing.T) {
	d := newGrantDesk(t)
	for other, words := range map[string]string{
		"{apiVersion: example.com/v1, kind: Own, metadata: {name: w}, spec: {podSpec: " + snpSpec + "}}":      "Own/w does not get the initdata",
		"{kind: Workflow, metadata: {generateName: w-}, spec: {podSpecPatch: 'runtimeClassName: kata-qemu'}}": "Workflow/w-: skipped spec.podSpecPatch",
	} {
		d.write("app.yaml", other)
		d.run(1, words, "initdata -f cr.yaml --add-to app.yaml")
		d.write("app.yaml", pod("app", "kata-qemu-snp", "")+"---\n"+other)
		d.run(0, "warning: "+words, "initdata -f cr.yaml --add-to app.yaml")
	}
}

func TestCheckPromisesNothingOfAPartOfAPod(t *testing.T) {
	d := newDesk(t)
	d.write("cr.yaml", attestingRuntime(kataImage+"4.1.0", "{name: kata-qemu}, {name: kata-qemu-snp}"))
	d.write("app.yaml", "{apiVersion: tekton.dev/v1, kind: TaskRun, metadata: {name: t}, spec: {podTemplate: {runtimeClassName: kata-qemu}}}\n---\n"+
		"{kind: Workflow, spec: {podSpecPatch: 'runtimeClassName: kata-qemu'}}")
	out := d.run(1, "warning: Workflow: skipped", "check -f app.yaml --runtime cr.yaml")
	if !strings.Contains(out, "its controller adds the containers") || strings.Contains(out, "could not be checked") {
		t.Errorf("got:\n%s", out)
	}
}

func TestInitDataThatWouldPassTheAnnotationLimitIsAWarning(t *testing.T) {
	d := newGrantDesk(t)
	const over = "over Kubernetes' limit of 256 KiB"
	d.write("app.yaml", pod("app", "kata-qemu-snp", "  annotations: {a: "+strings.Repeat("x", 255<<10)+"}\n"))
	d.run(0, over, "initdata -f cr.yaml --add-to app.yaml")

	var comments strings.Builder
	for range 15_000 {
		comments.WriteString("# " + rand.Text() + "\n")
	}
	d.write("large.toml", d.run(0, "", "initdata -f cr.yaml")+comments.String())
	d.run(0, over, "initdata -f large.toml -o annotation")
}

// inTemplate makes the documents of a manifest the objects of a Template.
func inTemplate(manifest, parameters string) string {
	objects := strings.ReplaceAll(strings.ReplaceAll(manifest, "\n", "\n  "), "\n  ---\n  ", "\n- ")
	return "apiVersion: template.openshift.io/v1\nkind: Template\nparameters: " + parameters + "\nobjects:\n- " + objects
}

func TestProtectAndPushTakeOtherKindsAndJSON(t *testing.T) {
	d := newDesk(t)
	broker := d.withBroker()
	manifest := d.read("app.yaml")
	want := d.run(0, "", "initdata -f protected.yaml -o digest")
	var stream string
	for document := range strings.SplitSeq(manifest, "---\n") {
		stream += d.escapedJSON(document)
	}
	sandbox := strings.NewReplacer("apps/v1", "agents.x-k8s.io/v1beta1", "Deployment", "Sandbox", "  template:", "  podTemplate:").Replace(manifest)
	for name, text := range map[string]string{"a stream of JSON": stream, "a Sandbox": sandbox, "a Template": inTemplate(manifest, "[]")} {
		d.write("app.yaml", strings.Replace(text, "sesame", "sesame for "+name, 1))
		protected := d.run(0, "", protectApp)
		d.write("protected.yaml", protected)
		if got := d.run(0, "", "initdata -f protected.yaml -o digest"); got != want || strings.Contains(protected, "sesame") {
			t.Errorf("%s: got\n%s", name, protected)
		}
		d.run(0, "", pushAll)
		if got := broker.Stored("resource/shop/db/password"); !strings.Contains(got, name) {
			t.Errorf("%s: the broker has %q", name, got)
		}
	}
}

func TestProtectRefusesAPodThatTheFileDoesNotShowWhole(t *testing.T) {
	d := newDesk(t)
	manifest := d.withApp("https://kbs.example.com", appImage)
	withParameter := func(old string) string {
		return inTemplate(strings.Replace(manifest, old, "${P}", 1), "[{name: P, value: x}]")
	}
	for refusal, text := range map[string]string{
		"containers[0].args[2]: `oc process`":       withParameter("$(UNSET)"),
		"Secret/db: stringData.password: `oc":       withParameter("sesame"),
		"settings has a parameter in data.MODE":     strings.Replace(withParameter("fast"), "${P}", "'${P}'", 1),
		"spec.predictor.model: KServe completes":    "{apiVersion: serving.kserve.io/v1, kind: InferenceService, spec: {predictor: {runtimeClassName: kata-secret, model: {image: a}}}}",
		"its controller adds the containers":        "{apiVersion: tekton.dev/v1, kind: TaskRun, spec: {podTemplate: {runtimeClassName: kata-secret}}}",
		"spec.pod: the place for its pods' annotat": "{apiVersion: example.com/v1, kind: Own, spec: {pod: {runtimeClassName: kata-secret, containers: [{image: a}]}}}",
	} {
		d.write("app.yaml", text)
		if out := d.run(1, refusal, protectApp); out != "" {
			t.Errorf("printed %s", out)
		}
	}
}

func TestProtectRefusesTooManyWorkloadsBeforeItWorksOnAny(t *testing.T) {
	d := newDesk(t)
	d.withApp("https://kbs.example.com", appImage)
	// Work on a pod would first meet this image, which has no valid name.
	d.write("app.yaml", strings.Repeat("{apiVersion: v1, kind: Pod, spec: {runtimeClassName: kata-secret, containers: [{image: A}]}}\n---\n", 4000))
	d.run(1, "the initdata of 4000 workloads would take over 64 MiB, which is the limit for a manifest: split the file", protectApp)
}

// Allocated bytes stand for the time, which a busy machine would blur.
func TestTenTimesTheInputTakesTenTimesTheWork(t *testing.T) {
	d := newGrantDesk(t)
	one := d.escapedJSON(pod("app", "kata-qemu-snp", ""))
	var plain json.RawMessage
	d.must(yaml.Unmarshal([]byte(pod("app", "kata-qemu-snp", "")), &plain))
	for name, of := range map[string]func(int) string{
		"one line of JSON": func(n int) string { return "[" + strings.Repeat(one+",", n) + "null]" },
		"one line of YAML": func(n int) string { return "{kind: List, items: [" + strings.Repeat(string(plain)+",", n) + "]}" },
		"YAML documents":   func(n int) string { return strings.Repeat(pod("app", "kata-qemu-snp", "")+"---\n", n) },
	} {
		work := func(pods int) float64 {
			d.write("app.yaml", of(pods))
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			d.run(0, "", "initdata -f cr.yaml --add-to app.yaml")
			runtime.ReadMemStats(&after)
			return float64(after.TotalAlloc - before.TotalAlloc)
		}
		if ratio := work(2000) / work(200); ratio > 13 {
			t.Errorf("%s takes %.0f times as much", name, ratio)
		}
	}
}
