//go:build !unit

package render_test

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/ccruntime/ccruntime/pkg/internal/spec/input"
	"github.com/ccruntime/ccruntime/pkg/render"
	"github.com/ccruntime/ccruntime/test/controlplane"
)

func TestAgainstTheAPIServer(t *testing.T) {
	server, err := controlplane.Start(t.Context(), controlplane.Options{OpenShift: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Stop)
	// accepts sends a document as kubectl does: converted from YAML, untyped, and with strict validation.
	accepts := func(t *testing.T, text []byte) error {
		t.Helper()
		var sent unstructured.Unstructured
		if err := yaml.Unmarshal(text, &sent.Object); err != nil {
			t.Fatal(err)
		}
		return server.Client.Create(t.Context(), &sent, client.DryRunAll, client.FieldValidation("Strict"))
	}

	t.Run("both accept and refuse the same CcRuntimes", func(t *testing.T) {
		for valid, texts := range map[bool][]string{true: acceptedDocuments(t), false: refusedDocuments()} {
			for _, text := range texts {
				theirs := accepts(t, []byte(text))
				_, ours := input.CcRuntime([]byte(text))
				if (theirs == nil) != valid || (ours == nil) != valid {
					t.Errorf("%.600s\nwant valid: %t\nAPI server: %v\nrender: %v", text, valid, theirs, ours)
				}
				if _, err := render.Decode(strings.NewReader(text)); !valid && err == nil {
					t.Errorf("Decode accepted %.600s", text)
				}
			}
		}
	})

	t.Run("its rules", func(t *testing.T) { checkRules(t, server) })

	t.Run("it accepts every manifest", func(t *testing.T) {
		texts := samples(t)
		texts["osnative"] = document("suspend: true, rollout: {maxUnavailable: 10%}, "+
			"ccNodeSelector: {matchExpressions: [{key: a, operator: Exists}]}", "installType: osnative")
		texts["class settings"] = document("", "runtimeClasses: [{name: kata-qemu, overhead: {tdx.intel.com/keys: 1, hugepages-2Mi: 4Mi}, "+
			"tolerations: [{operator: Exists}, {key: a}]}]")
		for name, text := range texts {
			for _, file := range mustRender(t, text, render.Options{OpenShiftVersion: "4.22"}).Files {
				if err := accepts(t, file.Data); err != nil {
					t.Errorf("%s: %s: %v", name, file.Name, err)
				}
			}
		}
	})

	t.Run("kubectl applies the largest MachineConfig, and its saved CcRuntime renders the same", func(t *testing.T) {
		text := document("", "runtimeClasses: ["+classList(7, ", kataConfig: '#"+strings.Repeat("x ", 8191)+"'")+"]")
		rendered := mustRender(t, text, render.Options{}, render.Manifests, render.HyperShift).Bytes()
		if _, err := server.Kubectl(t.Context(), string(rendered)+"---\n"+text, "apply", "-f", "-"); err != nil {
			t.Fatal(err)
		}
		saved, err := server.Kubectl(t.Context(), "", "get", "ccruntimes", "-o", "yaml", "--show-managed-fields")
		if err != nil {
			t.Fatal(err)
		}
		if again := mustRender(t, saved, render.Options{}, render.Manifests, render.HyperShift).Bytes(); string(again) != string(rendered) {
			t.Error("the output differs")
		}
	})
}

func classList(count int, fields string) string {
	var classes []string
	for i := range count {
		classes = append(classes, fmt.Sprintf("{name: kata-c%d%s}", i, fields))
	}
	return strings.Join(classes, ", ")
}

func named(metadata string) string {
	return strings.Replace(document("", ""), "{name: kata}", metadata, 1)
}

func acceptedDocuments(t *testing.T) []string {
	texts := []string{
		document("ccNodeSelector: null, openshift: null, suspend: yes", "debug: null, imagePullPolicy: ''"),
		document("rollout: {maxUnavailable: 100%}", "ImagePullSecret: {name: a}, imagePullSecret: {}"),
		document("rollout: {maxUnavailable: 0x10}", "runtimeClasses: [{name: kata-a, overhead: {cpu: 1, memory: '1e3'}}]"),
		document("crio: {subIDs: [{start: 65536, count: 10}, {start: 65546, count: 4294901749}]}", ""),
		document("selinux: {fileContexts: [{path: /opt/kata, type: bin_t}]}", "runtimeClasses: ["+classList(40, "")+"]"),
		document("", "installerVolumes: [{name: a, ephemeral: {volumeClaimTemplate: {metadata: {}, spec: {}}}}, {name: b, rbd: {image: i, monitors: []}}]"),
		document("", "") + "\nstatus: {totalNodesCount: 3}",
		named("{name: " + strings.Repeat("a.", 100) + "a, namespace: ignored, labels: {a: ''}}"),
	}
	for _, text := range samples(t) {
		texts = append(texts, text)
	}
	return texts
}

func refusedDocuments() []string {
	const workload = "crio: {workloads: [{name: a, activationAnnotation: %s, allowedAnnotations: [%s]}]}"
	return []string{
		head, head + "  {}", head + "  config: {}", head + "  config: {payloadImage: ''}", head + "  config: {payloadImage: null}",
		head + "  config: {payloadImage: 'a b'}", head + "  config: {payloadImage: a@sha256:1}", head + "  config: []",
		named("{}"), named("{name: Kata}"), named("{name: a, Name: a}"), named("{name: a, labels: {a: 1}}"), named("{name: a, labels: {a: '-'}}"),
		document("", "") + "\nextra: 1",
		document("runtimeName: runc", ""), document("installMethod: auto", ""), document("Suspend: true", ""), document("suspend: 'true'", ""),
		document("ccNodeSelector: {matchLabels: {a: on}}", ""), document("ccNodeSelector: {matchExpressions: [{key: a}]}", ""),
		document("startupTaints: [a, a]", ""), document("startupTaints: [null]", ""), document("ccTolerations: [{tolerationSeconds: 1.5}]", ""),
		document("rollout: {maxUnavailable: 0}", ""), document("rollout: {maxUnavailable: '2'}", ""), document("rollout: {maxUnavailable: 101%}", ""),
		document("openshift: {pool: A}", ""), document("openshift: {kernelArguments: ['a b']}", ""),
		document("selinux: {fileContexts: [{path: /usr/kata, type: bin_t}]}", ""), document("selinux: {fileContexts: [{path: /opt/kata/.., type: bin_t}]}", ""),
		document(`selinux: {fileContexts: [{path: "/opt/kata\n", type: bin_t}]}`, ""), document("selinux: {fileContexts: [{path: /opt/kata}]}", ""),
		document(fmt.Sprintf(workload, "''", "cpu-quota.crio.io"), ""), document(fmt.Sprintf(workload, "a", "io.katacontainers.config"), ""),
		document(fmt.Sprintf(workload, "a", ""), ""),
		document("crio: {subIDs: [{start: 65536, count: 11}, {start: 65546, count: 1}]}", ""), document("crio: {subIDs: [{start: 1000, count: 1}]}", ""),
		document("crio: {subIDs: [{start: 4294967294, count: 2}]}", ""), document(`crio: {subIDs: [{user: "a:0:1\nb", start: 65536, count: 1}]}`, ""),
		document("", "imagePullPolicy: always"), document("", "installDoneLabel: {a: b, c: d}"), document("", "environmentVariables: [{name: A, value: no}]"),
		document("", "installerVolumes: [{name: a, hostPath: {path: /, Type: ''}}]"), document("", "runtimeClasses: [{name: a}, {name: a}]"),
		document("", "runtimeClasses: [{name: a, pullType: b}]"), document("", "runtimeClasses: [{name: a, overhead: {cpu: 0.5}}]"),
		document("", "runtimeClasses: ["+classList(41, "")+"]"), document("", "runtimeClasses: [{name: a, kataConfig: "+strings.Repeat("x", 16385)+"}]"),
	}
}
