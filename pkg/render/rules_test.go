//go:build !unit

package render_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/ccruntime/ccruntime/pkg/internal/spec/input"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
	"github.com/ccruntime/ccruntime/test/controlplane"
)

const (
	stockInstall = "installCmd: [/opt/kata-artifacts/scripts/kata-deploy.sh, install], preInstall: {image: r.example/reqs-payload:1}, "
	ownInstall   = "installCmd: [/install], "
	workloadA    = "{name: a, activationAnnotation: a, allowedAnnotations: [cpu-quota.crio.io]}"
)

// brokenRules holds, by the field that the refusal must name, specs that break one of the CRD's rules each.
var brokenRules = map[string][]string{
	"runtimeClasses[].pulltype": {
		document("", "runtimeClasses: [{name: kata-qemu, pulltype: guestpull}]"),
		document("", stockInstall+"runtimeClasses: [{name: kata-qemu, pulltype: guestpull}]"),
	},
	"runtimeClasses[].name": {document("", "runtimeClasses: [{name: qemu}]"), document("", "runtimeClasses: [{name: kata}]")},
	"defaultRuntimeClassName": {
		document("", "defaultRuntimeClassName: kata-clh"), document("", "defaultRuntimeClassName: kata-qemu, runtimeClassNames: [kata-clh]"),
		document("", ownInstall+"defaultRuntimeClassName: a, runtimeClasses: [{name: b}]"),
	},
	"installCmd":   {document("runtimeName: enclave-cc", "")},
	"runtimeImage": {document("", "installType: osnative, runtimeImage: r.example/a:1")},
	"installMethod": {document("installMethod: DaemonSet, openshift: {pool: a}", ""),
		document("installMethod: DaemonSet", "installType: osnative")},
	"kernelArguments": {document("openshift: {kernelArguments: [quiet, root=/dev/a]}", ""),
		document("openshift: {kernelArguments: [selinux=0]}", "")},
	"subIDs":               {document("crio: {subIDs: [{user: a, start: 65536, count: 1}]}", "")},
	"activationAnnotation": {document("crio: {workloads: ["+workloadA+", "+strings.Replace(workloadA, "name: a", "name: b", 1)+"]}", "")},
	"startupTaints":        {document("startupTaints: [node.kubernetes.io/not-ready]", "")},
	"ccTolerations": {document("ccTolerations: [{}]", ""), document("ccTolerations: [{key: a, effect: Never}]", ""),
		document("ccTolerations: [{key: a, tolerationSeconds: 1}]", "")},
	"runtimeClasses[].tolerations": {document("", "runtimeClasses: [{name: kata-qemu, tolerations: [{operator: Exists, value: a}]}]")},
	"matchExpressions": {document("ccNodeSelector: {matchExpressions: [{key: a, operator: Near}]}", ""),
		document("ccNodeSelector: {matchExpressions: [{key: a, operator: In}]}", "")},
	"schedule": {document("rollout: {windows: [{schedule: '@daily', duration: 1h}]}", ""),
		document("rollout: {windows: [{schedule: 'TZ=UTC 0 1 * * *', duration: 1h}]}", "")},
	"duration":     {document("rollout: {windows: [{schedule: '0 1 * * *', duration: 2d}]}", "")},
	"extraClasses": {document("rollout: {canary: {extraClasses: [{name: kata-clh}]}}", "")},
	"kbs.url":      {document("attestation: {kbs: {url: 'https://a:b@kbs.example'}}", "runtimeClassNames: [kata-qemu-snp]")},
}

// keptRules come close to breaking those rules.
var keptRules = []string{
	document("", ownInstall+"runtimeClasses: [{name: enclave, pulltype: other}]"),
	document("", "preInstall: {image: r.example/own:1}, installCmd: [/opt/kata-artifacts/scripts/kata-deploy.sh, install], runtimeClasses: [{name: own}]"),
	document("runtimeName: enclave-cc", ownInstall+"defaultRuntimeClassName: any"),
	document("rollout: {canary: {extraClasses: [{name: kata-qemu}]}}", "defaultRuntimeClassName: kata-qemu, runtimeClasses: []"),
	document("installMethod: DaemonSet, openshift: {kernelArguments: []}, crio: {subIDs: []}", "runtimeClasses: [{name: kata-qemu, pulltype: guest-pull}]"),
	document("openshift: {kernelArguments: [rootflags=a, selinux=1, initcall_debug]}", ""),
	document("ccTolerations: [{key: a}, {operator: Exists}, {key: a, operator: Equal, value: b, effect: NoExecute, tolerationSeconds: 1}]", ""),
	document("ccNodeSelector: {matchExpressions: [{key: a, operator: Exists, values: []}, {key: b, operator: NotIn, values: [c]}]}", ""),
	document("rollout: {windows: [{schedule: ' 0  22 * JAN mon-fri ', duration: 1.5h30m500ms}]}", ""),
	document("attestation: {kbs: {url: ' https://kbs.example:8443/a/ '}}", "runtimeClassNames: [kata-qemu-snp]"),
}

func checkRules(t *testing.T, server *controlplane.ControlPlane) {
	object := func(text, name string) *unstructured.Unstructured {
		var sent unstructured.Unstructured
		if err := yaml.Unmarshal([]byte(text), &sent.Object); err != nil {
			t.Fatal(err)
		}
		sent.SetName(name)
		return &sent
	}
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	refusedByTheCLI := func(text string) bool {
		cr, err := input.CcRuntime([]byte(text))
		must(err)
		_, findings := resolve.Resolve(cr)
		return len(findings.Errors) > 0
	}
	ctx, api := t.Context(), server.Client
	for _, text := range keptRules {
		if err := api.Create(ctx, object(text, "a"), client.DryRunAll); err != nil || refusedByTheCLI(text) {
			t.Errorf("%s\nAPI server: %v; refused by the CLI: %t", text, err, refusedByTheCLI(text))
		}
	}

	valid := object(document("", ""), "valid")
	must(api.Create(ctx, valid))
	var broken []*unstructured.Unstructured
	var refusals strings.Builder
	for field, texts := range brokenRules {
		for _, text := range texts {
			broken = append(broken, object(text, fmt.Sprint("broken-", len(broken))))
			edited := object(text, valid.GetName())
			edited.SetResourceVersion(valid.GetResourceVersion())
			for what, err := range map[string]error{
				"new": api.Create(ctx, object(text, "a"), client.DryRunAll), "edited": api.Update(ctx, edited, client.DryRunAll),
			} {
				fmt.Fprintln(&refusals, err)
				if !strings.Contains(fmt.Sprint(err), field+":") || !refusedByTheCLI(text) {
					t.Errorf("%s\nas a %s object: %v; refused by the CLI: %t", text, what, err, refusedByTheCLI(text))
				}
			}
		}
	}

	crd := &apiextensionsv1.CustomResourceDefinition{}
	must(api.Get(ctx, client.ObjectKey{Name: "ccruntimes.confidentialcontainers.org"}, crd))
	rules := slices.Clone(crd.Spec.Versions[0].Schema.OpenAPIV3Schema.XValidations)
	for _, rule := range rules {
		if !strings.Contains(refusals.String(), rule.Message) {
			t.Errorf("no case breaks the rule %q", rule.Message)
		}
	}
	setRules := func(rules apiextensionsv1.ValidationRules) {
		before := crd.DeepCopy()
		crd.Spec.Versions[0].Schema.OpenAPIV3Schema.XValidations = rules
		must(api.Patch(ctx, crd, client.MergeFrom(before)))
		must(wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
			return (api.Create(ctx, object(brokenRules["installCmd"][0], "a"), client.DryRunAll) == nil) == (rules == nil), nil
		}))
	}
	setRules(nil)
	for _, stored := range broken {
		stored.SetFinalizers([]string{"example.com/hold"})
		must(api.Create(ctx, stored))
	}
	setRules(rules)
	merge := func(patch string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(patch)) }
	for _, stored := range broken {
		must(api.Patch(ctx, stored, merge(`{"spec":{"suspend":true}}`)))
		must(api.Status().Patch(ctx, stored, merge(`{"status":{"totalNodesCount":1}}`)))
		must(api.Delete(ctx, stored))
		must(api.Patch(ctx, stored, merge(`{"metadata":{"finalizers":null}}`)))
	}
	must(api.Delete(ctx, valid))
}
