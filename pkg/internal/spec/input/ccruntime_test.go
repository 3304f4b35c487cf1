package input

import (
	"encoding/json"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"
)

const (
	head = "apiVersion: confidentialcontainers.org/v1beta1\nkind: CcRuntime\nmetadata:\n  name: kata\n"
	tidy = head + `spec:
  rollout: {maxUnavailable: 2}
  config:
    payloadImage: quay.io/a/b:1
    debug: true
    runtimeClasses:
    - name: kata-clh
      pulltype: guest-pull
      kataConfig: |
        # 😀
        [runtime]
    - name: kata-qemu
      pulltype: guest-pull
`
	other = "apiVersion: v1\nkind: Namespace\nmetadata: {name: a, name: b}\n"
)

func utf16(t *testing.T, text string, order unicode.Endianness, mark unicode.BOMPolicy) string {
	t.Helper()
	encoded, err := unicode.UTF16(order, mark).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

func TestEverySavedFormGivesTheSameSpec(t *testing.T) {
	want, err := UsableCcRuntime([]byte(tidy))
	if err != nil {
		t.Fatal(err)
	}
	compact, err := yaml.YAMLToJSON([]byte(tidy))
	if err != nil {
		t.Fatal(err)
	}
	tabbed, err := json.MarshalIndent(json.RawMessage(compact), "", "\t")
	if err != nil {
		t.Fatal(err)
	}
	crlf := strings.ReplaceAll(tidy, "\n", "\r\n")
	for name, text := range map[string]string{
		"JSON":                       string(compact),
		"JSON with tabs and a BOM":   "\uFEFF" + string(tabbed),
		"JSON with escapes and 2.0":  strings.NewReplacer("/", `\/`, "😀", `\ud83d\ude00`, ":2", ":2.0").Replace(string(compact)),
		"JSON stream":                `{"kind":"Pod"}` + "\n" + string(compact),
		"JSON array":                 "[" + string(compact) + "]",
		"BOM":                        "\uFEFF" + tidy,
		"CRLF":                       crlf,
		"CR":                         strings.ReplaceAll(tidy, "\n", "\r"),
		"no final newline":           strings.TrimSpace(tidy),
		"UTF-16 from PowerShell":     utf16(t, crlf, unicode.LittleEndian, unicode.UseBOM),
		"UTF-16 big-endian":          utf16(t, tidy, unicode.BigEndian, unicode.UseBOM),
		"UTF-16 with no mark":        utf16(t, string(tabbed), unicode.LittleEndian, unicode.IgnoreBOM),
		"UTF-16 big-endian, no mark": utf16(t, tidy, unicode.BigEndian, unicode.IgnoreBOM),
		"a value on the --- line":    other + "--- " + string(compact),
		"no --- after ...":           other + "...\n" + tidy,
		"null documents":             "null\n---\n~\n---\n---\n" + other + "---\n--- !!null\n---\n" + tidy + "---",
		"a last line of 4096 bytes":  strings.TrimSpace(tidy) + strings.Repeat(" ", 4096-len("      pulltype: guest-pull")),
		"several documents":          "---\n# empty\n---\n" + other + "--- # next\n" + tidy + "...\n---\n" + other,
		"joined files with marks":    "\uFEFF" + other + "---\n\uFEFF" + tidy,
		"a YAML directive":           "%YAML 1.2\n---\n" + tidy,
		"YAML 1.1 booleans":          strings.Replace(tidy, "true", "yes", 1),
		"nulls":                      tidy + "  openshift:\n  ccNodeSelector: null\n",
		"List":                       "apiVersion: v1\nkind: List\nitems:\n- kind: Pod\n- " + strings.ReplaceAll(tidy, "\n", "\n  "),
		"anchors and a merge": strings.NewReplacer(
			"clh\n      pulltype: guest-pull", "clh\n      <<: &pull {pulltype: guest-pull}",
			"qemu\n      pulltype: guest-pull", "qemu\n      <<: *pull").Replace(tidy),
		"oc get -o yaml": strings.Replace(tidy, "  name: kata\n", `  name: kata
  namespace: default
  annotations: {kubectl.kubernetes.io/last-applied-configuration: "{}"}
  creationTimestamp: 2026-01-02T03:04:05Z
  finalizers: [ccruntime.confidentialcontainers.org/cleanup]
  generation: 3
  managedFields: [{manager: oc, operation: Update, fieldsType: FieldsV1, fieldsV1: {"f:spec": {".": {}}}}]
  resourceVersion: "12"
  uid: 0b0b6c1e-52b5-4b43-8d3c-0c2a5e4d7f10
`, 1) + "status: {totalNodesCount: 3, fromANewerRelease: true}\n",
	} {
		t.Run(name, func(t *testing.T) {
			got, err := UsableCcRuntime([]byte(text))
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(want.Spec, got.Spec); diff != "" || got.Name != "kata" {
				t.Errorf("%s: %s", got.Name, diff)
			}
		})
	}
}

func TestAllFindingsComeInOneRun(t *testing.T) {
	_, err := UsableCcRuntime([]byte(`apiVersion: confidentialcontainers.org/v1
Kind: CcRuntime
metadata: {name: kata, lables: {}}
spec:
  debug: true
  rollout: {maxUnavailable: 0}
  ccNodeSelector: {matchLabels: {a: true}}
  config:
    payloadimage: https://quay.io/x
    imagePullPolicy: Never
    imagePullPolicy: Always
    defaultRuntimeClass: kata-qemu
    runtimeClasses:
    - {name: kata-qemu, pullType: guest-pull}
    - {name: kata-qemu}
    - {snapshotter: a}
`))
	want := `13 problems:
  Kind: unknown field: did you mean "kind"?
  apiVersion: Invalid value: "confidentialcontainers.org/v1": must be confidentialcontainers.org/v1beta1
  metadata.lables: unknown field: did you mean "labels"?
  spec.ccNodeSelector.matchLabels.a: must be of type string, not boolean: put quotes around the value
  spec.config.defaultRuntimeClass: unknown field: did you mean "defaultRuntimeClassName"?
  spec.config.imagePullPolicy: duplicate key, on lines 10 and 11: keep one
  spec.config.payloadImage: an image reference has no scheme: remove everything up to ://
  spec.config.payloadimage: unknown field: did you mean "payloadImage"?
  spec.config.runtimeClasses[0].pullType: unknown field: did you mean "pulltype"?
  spec.config.runtimeClasses[1]: kata-qemu is listed twice: keep one
  spec.config.runtimeClasses[2].name: is required: add it
  spec.debug: unknown field: it belongs in spec.config
  spec.rollout.maxUnavailable: Invalid value: 0: must be a number of at least 1, or a percentage from 1% to 100%`
	if diff := cmp.Diff(want, fmt.Sprint(err)); diff != "" {
		t.Error(diff)
	}
}

func TestAHintAboutTheChoiceOfNodesLeadsToThoseNodes(t *testing.T) {
	for field, want := range map[string]string{
		"nodeSelector: {a: b}":                 "spec.nodeSelector: unknown field: use spec.ccNodeSelector, with the labels under matchLabels",
		"tolerations: []":                      "use spec.ccTolerations",
		"ccNodeSelector: {a: b}":               "spec.ccNodeSelector.a: unknown field: put the labels under spec.ccNodeSelector.matchLabels",
		"ccNodeSelector: {debug: b}":           "put the labels under spec.ccNodeSelector.matchLabels",
		"ccNodeSelector: {matchLabel: {a: b}}": `did you mean "matchLabels"?`,
	} {
		_, err := CcRuntime([]byte(strings.Replace(tidy, "spec:\n", "spec:\n  "+field+"\n", 1)))
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", field, err, want)
		}
	}
}

func TestARefusalNamesItsCause(t *testing.T) {
	for want, text := range map[string]string{
		"holds no objects":                 "# nothing\n",
		"holds Namespace/b":                other,
		"found 2 CcRuntimes (CcRuntime/":   tidy + "---\n" + tidy,
		"kind: Invalid value":              strings.Replace(tidy, "CcRuntime", "CcRuntim", 1),
		"metadata.name: is required":       strings.Replace(tidy, "name: kata\n", "labels: {}\n", 1),
		"put quotes around names, labels":  strings.Replace(tidy, "name: kata\n", "name: 7\n", 1),
		"spec: is required":                head,
		"line 9":                           other + "---\n" + head + "a: b: c\n",
		"not tabs":                         head + "spec:\n\tconfig: {}\n",
		"no-break spaces":                  strings.Replace(tidy, "kind: ", "kind:\u00A0", 1),
		"lines of Markdown":                "```yaml\n" + tidy + "```\n",
		"not valid YAML or JSON":           `{"kind": "CcRuntime"} {"kind":`,
		"line 2 is neither UTF-8":          "a: b\n# caf\xe9\n",
		"duplicate key, on lines 1 and 18": tidy + "apiVersion: confidentialcontainers.org/v1beta1\n",
		"duplicate key, on lines 7 and 24": "---\n---\n" + other + "---\n" + tidy + "apiVersion: confidentialcontainers.org/v1beta1\n",
		"document at line 4 is not valid":  other + "---\n[a]: b\n",
		"spec.suspend: duplicate key":      `{"kind":"List","items":[{"kind":"CcRuntime","spec":{"suspend":true,"suspend":false}}]}`,
		"must be a quantity":               tidy + "      overhead: {memory: lots}\n",
		"two digits at most":               tidy + "      overhead: {memory: '1e-999999999'}\n",
		"at most 1000 characters":          tidy + "      overhead: {memory: '" + strings.Repeat("1", 3e6) + "'}\n",
		"maxUnavailable":                   strings.Replace(tidy, ": 2}", ": 9999999999}", 1),
	} {
		t.Run(want, func(t *testing.T) {
			if _, err := UsableCcRuntime([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func repeated(format string, times int) string {
	var out strings.Builder
	for i := range times {
		fmt.Fprintf(&out, format, i, i+1)
	}
	return out.String()
}

func TestPastALimitTheRefusalIsShortAndCheap(t *testing.T) {
	if _, err := crdSchema(); err != nil {
		t.Fatal(err)
	}
	for name, tt := range map[string]struct{ text, want string }{
		"size":              {tidy + strings.Repeat("#", usual.bytes), "limit of 4 MiB"},
		"values":            {"[" + strings.Repeat("a,", usual.bytes/4) + "]", "200000 values"},
		"documents":         {strings.Repeat("---\n", 50_000), "1000 documents"},
		"JSON documents":    {strings.Repeat("{}", 50_000), "1000 documents"},
		"nesting":           {"a: " + strings.Repeat("[", 500) + strings.Repeat("]", 500), "levels of nesting"},
		"JSON nesting":      {strings.Repeat("[", 500) + strings.Repeat("]", 500), "levels of nesting"},
		"open brackets":     {strings.Repeat("[", 100_000), "levels of nesting"},
		"an alias cycle":    {"a: &a [*a]", "levels of nesting"},
		"nested aliases":    {"a0: &a0 x\n" + repeated("a%[2]d: &a%[2]d [*a%[1]d, *a%[1]d, *a%[1]d, *a%[1]d]\n", 40), "aliases expand"},
		"a long alias":      {"a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a,", 1000) + "]", "aliases expand"},
		"classes":           {tidy + repeated("    - name: kata-%d-%d\n", 500), "at most 40 items"},
		"unknown fields":    {tidy + repeated("  a%d: %d\n", 2000), "and more"},
		"a long wrong list": {tidy + "  startupTaints: [" + strings.Repeat("1,", 50_000) + "]", "limit of 5000"},
		"duplicate keys":    {tidy + strings.Repeat("  suspend: true\n", 20_000), "and more"},
		"one huge value":    {strings.Replace(tidy, "quay.io", strings.Repeat("X ", 1<<18), 1), "spec.config.payloadImage"},
		"one huge config":   {tidy + "      kataConfig: '#" + strings.Repeat("x", 20_000) + "'\n", "16384"},
	} {
		t.Run(name, func(t *testing.T) {
			data := []byte(tt.text)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := UsableCcRuntime(data)
			runtime.ReadMemStats(&after)
			if err == nil || !strings.Contains(err.Error(), tt.want) || len(err.Error()) > 16<<10 {
				t.Errorf("got %.1000v", err)
			}
			if allocated := (after.TotalAlloc - before.TotalAlloc) >> 20; allocated > 128 {
				t.Errorf("allocated %d MiB", allocated)
			}
		})
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestAnEndlessStreamIsCutOff(t *testing.T) {
	if _, err := Read(endless{}); !strings.Contains(fmt.Sprint(err), "limit of 4 MiB") {
		t.Errorf("got %v", err)
	}
}

func FuzzWhatIsAcceptedSurvivesSaving(f *testing.F) {
	f.Add([]byte(tidy))
	f.Add([]byte(other + "---\n" + head + "spec: {config: {payloadImage: a, environmentVariables: [{name: AGENT_NO_PROXY, value: qemu=a}]}}"))
	f.Add([]byte(`{"kind":"List","items":[{"kind":"CcRuntime","spec":[]}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		cr, err := UsableCcRuntime(data)
		if err != nil {
			if text := err.Error(); text == "" || strings.Contains(text, "%!") && !strings.Contains(string(data), "%") {
				t.Errorf("a bad message: %q", text)
			}
			return
		}
		saved, err := json.Marshal(cr)
		if err == nil {
			_, err = UsableCcRuntime(saved)
		}
		if err != nil {
			t.Errorf("%s: %v", saved, err)
		}
	})
}
