package manifestedit

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/ccruntime/ccruntime/pkg/internal/spec/input"
)

const (
	spec     = "spec: {containers: [{name: a}]}"
	jsonSpec = `"spec":{"containers":[{}]}`
)

func annotated(manifest string) (string, error) {
	read, err := input.Workloads([]byte(manifest))
	if err != nil {
		return "", err
	}
	var changes []Change
	for _, pod := range read.Pods {
		if pod.Name != "skipped" && pod.AnnotationsPath != nil {
			changes = append(changes, Annotation(pod, "k", "V+/="))
		}
	}
	edited, err := Apply(read, changes)
	return string(edited.Data), err
}

// In each case, «» is around what is added, and ‹› around what goes.
var cases = map[string]string{
	"a pod with comments":     "# head\nkind: Pod   # side\nmetadata:\n«  annotations:\n    k: V+/=\n»  # of the name\n  name: 'é'\n\n" + spec + "\n",
	"other annotations":       "kind: Pod\nmetadata:\n    annotations:\n«        k: V+/=\n»        a: \"1\"\n" + spec,
	"a template with no meta": "kind: Job\nspec:\n  template:\n«    metadata:\n      annotations:\n        k: V+/=\n»    " + spec,
	"a CronJob":               "kind: CronJob\nspec: {jobTemplate: {spec: {template: {«\"metadata\": {\"annotations\": {\"k\": \"V+/=\"}}, »" + spec + "}}}}",
	"empty braces":            "kind: Pod\nmetadata: {name: é, annotations: {«\"k\": \"V+/=\"»}}\n" + spec,
	"a key with no value":     "kind: Pod\nmetadata:\n  annotations:« {\"k\": \"V+/=\"}» # later\n" + spec,
	"a null":                  "kind: Pod\nmetadata:\n  annotations: ‹null›«{\"k\": \"V+/=\"}»\n" + spec,
	"a plain value":           "kind: Pod\nmetadata:\n  annotations:\n    k: ‹old›«V+/=» # stays\n" + spec,
	"a quoted value":          "kind: Pod\nmetadata:\n  annotations:\n    k: ‹'old'›«\"V+/=\"»\n" + spec,
	"a block value":           "kind: Pod\nmetadata:\n  annotations:\n    k: ‹>-\n      old\n      er›«\"V+/=\"»\n    z: b\n" + spec,
	"escapes in quotes":       "kind: Pod\nmetadata:\n  annotations:\n    k: ‹\"a\\\"b\\\\\"›«\"V+/=\"» # stays\n" + spec,
	"a doubled apostrophe":    "kind: Pod\nmetadata:\n  annotations:\n    k: ‹'it''s'›«\"V+/=\"»\n" + spec,
	"a folded plain value":    "kind: Pod\nmetadata:\n  annotations:\n    k: ‹two\n      lines›«V+/=»\n" + spec,
	"a block with a gap":      "kind: Pod\nmetadata:\n  annotations:\n    k: ‹|\n      old\n\n      # old›«\"V+/=\"»\n    z: b\n" + spec,
	"a List":                  "kind: List\nitems:\n- «metadata:\n    annotations:\n      k: V+/=\n  »kind: Pod\n  " + spec + "\n- kind: Service\n",
	"several documents": "---\nkind: Secret\n---\n---\nkind: Pod\nmetadata: {name: skipped}\n" + spec +
		"\n--- # last\n«metadata:\n  annotations:\n    k: V+/=\n»kind: Pod\n" + spec + "\n...\n",
	"JSON": "{\n\t\"kind\": \"Pod\",\n\t\"metadata\": {\n" +
		"\t\t«\"annotations\": {\"k\": \"V+/=\"},\n\t\t»\"name\": \"a\"\n\t},\n\t\"spec\": {\"containers\": [{}]}\n}\n",
	"JSON with escapes": `{"kind":"Pod","metadata":{"annotations":{«"k": "V+/=", »"a\/b":"\ud83d\ude00` + "\x7f\u0085\u2028" + `"}},` + jsonSpec + "}",
	"JSON with a value": `{"kind":"Pod","metadata":{"annotations":{"\u006b"` + "\n:\t" + `‹"\/"›«"V+/="» }},` + jsonSpec + "}",
	"JSON with a null":  `[null, {"kind":"Pod","metadata":‹null›«{"annotations": {"k": "V+/="}}»,` + jsonSpec + "}]",
	"a stream of JSON":  "null\n" + strings.Repeat(`{"kind":"Pod","metadata":{"annotations":‹{ }›«{"k": "V+/="}»},`+jsonSpec+"}\n", 2),
	"a directive":       "%YAML 1.2\n---\nkind: Secret\n...\n«metadata:\n  annotations:\n    k: V+/=\n»kind: Pod\n" + spec,
	"joined files":      "kind: Secret\n---\n\uFEFF«metadata:\n  annotations:\n    k: V+/=\n»kind: Pod\n" + spec,
	"a Template": "kind: Template\nparameters: [{name: N, value: a}]\nobjects:\n- kind: Service\n- kind: Pod\n  metadata:\n" +
		"«    annotations:\n      k: V+/=\n»    name: ${N}\n  " + spec,
	"replicas that share a template": "kind: PyTorchJob\nspec:\n  Master: &master\n    template:\n«      metadata:\n        annotations:\n          k: V+/=\n»" +
		"      " + spec + "\n  Worker:\n    <<: *master\n    replicas: 2\n",
	"an InferenceService": "apiVersion: serving.kserve.io/v1beta1\nkind: InferenceService\nspec:\n  predictor:\n«    annotations:\n      k: V+/=\n»    model: {}\n",
	"an anchor that is shared": "kind: Job\nmetadata: {labels: &l {a: b}}\nspec:\n  template:\n" +
		"    metadata:\n«      annotations:\n        k: V+/=\n»      labels: *l\n    " + spec,
}

func without(text, start, end, otherStart, otherEnd string) string {
	for strings.Contains(text, start) {
		before, rest, _ := strings.Cut(text, start)
		_, after, _ := strings.Cut(rest, end)
		text = before + after
	}
	return strings.NewReplacer(otherStart, "", otherEnd, "").Replace(text)
}

func TestOnlyTheAnnotationChanges(t *testing.T) {
	for name, text := range cases {
		for _, saved := range []string{text, "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n")} {
			got, err := annotated(without(saved, "«", "»", "‹", "›"))
			if diff := cmp.Diff(without(saved, "‹", "›", "«", "»"), got); err != nil || diff != "" {
				t.Errorf("%s: %v\n%s", name, err, diff)
			}
		}
	}
}

func TestUTF16ComesBackAsUTF8(t *testing.T) {
	text := cases["a pod with comments"]
	saved, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(without(text, "«", "»", "‹", "›"))
	if got, err := annotated(saved); err != nil || got != without(text, "‹", "›", "«", "»") {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAnEditThatWouldReachFurtherIsRefused(t *testing.T) {
	for name, manifest := range map[string]string{
		"annotations that the workload shares": "kind: Job\nmetadata: {annotations: &a {x: b}}\n" +
			"spec:\n  template:\n    metadata: {annotations: *a}\n    " + spec,
		"annotations that are merged in": "kind: Pod\nx: &m {annotations: {a: b}}\nmetadata:\n  <<: *m\n" + spec,
	} {
		if got, err := annotated(manifest); !errors.Is(err, errByHand) {
			t.Errorf("%s: got %v:\n%s", name, err, got)
		}
	}
}

func FuzzAnEditIsRightOrRefused(f *testing.F) {
	for _, text := range cases {
		f.Add(without(text, "«", "»", "‹", "›"))
	}
	f.Fuzz(func(t *testing.T, manifest string) {
		edited, err := annotated(manifest)
		if err != nil {
			return
		}
		pods, err := input.Pods([]byte(edited))
		for _, pod := range pods {
			if err != nil || pod.Name != "skipped" && pod.AnnotationsPath != nil && pod.Annotations["k"] != "V+/=" {
				t.Errorf("%v:\n%s", err, edited)
			}
		}
	})
}
