package render_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/render"
)

const (
	head   = "apiVersion: confidentialcontainers.org/v1beta1\nkind: CcRuntime\nmetadata: {name: kata}\nspec:\n"
	worker = "node-role.kubernetes.io/worker"
	master = "node-role.kubernetes.io/master"
)

var (
	digest    = "@sha256:" + strings.Repeat("0", 64)
	installer = "r.example/installer" + digest
)

// document is a CcRuntime with a pinned payload, and more fields for its spec and its config.
func document(spec, config string) string {
	return fmt.Sprintf("%s  {config: {payloadImage: r.example/payload%s, %s}, %s}", head, digest, config, spec)
}

func renderText(text string, options render.Options, formats ...render.Format) (render.Result, error) {
	cr, err := render.Decode(strings.NewReader(text))
	if err != nil {
		return render.Result{}, err
	}
	return render.Render(cr, options, formats...)
}

func mustRender(t *testing.T, text string, options render.Options, formats ...render.Format) render.Result {
	t.Helper()
	result, err := renderText(text, options, formats...)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func object[T any](t *testing.T, data []byte) (object T) {
	t.Helper()
	if err := yaml.UnmarshalStrict(data, &object); err != nil {
		t.Fatal(err)
	}
	return object
}

func TestPlacementFollowsTheSelector(t *testing.T) {
	for _, tt := range []struct{ name, spec, flag, role, pool, classNodes, warning string }{
		{name: "no selector", role: "worker", classNodes: worker + "="},
		{name: "the worker label", spec: "ccNodeSelector: {matchLabels: {" + worker + ": ''}}", role: "worker", classNodes: worker + "="},
		{name: "the worker label exists", spec: "ccNodeSelector: {matchExpressions: [{key: " + worker + ", operator: Exists}]}",
			role: "worker", classNodes: worker + "="},
		{name: "the master label", spec: "ccNodeSelector: {matchLabels: {" + master + ": ''}}", role: "master", classNodes: master + "="},
		{name: "every node", spec: "ccNodeSelector: {}", role: "worker", classNodes: worker + "=", warning: "--role master"},
		{name: "a subset", spec: "ccNodeSelector: {matchLabels: {a: b}}", role: "ccruntime-kata", pool: "a=b", classNodes: "a=b"},
		{name: "an expression with one value", spec: "ccNodeSelector: {matchExpressions: [{key: a, operator: In, values: [b]}]}",
			role: "ccruntime-kata", pool: "a in (b)", classNodes: "a=b"},
		{name: "an expression that no class can hold", spec: "ccNodeSelector: {matchExpressions: [{key: a, operator: NotIn, values: [b]}]}",
			role: "ccruntime-kata", pool: "a notin (b)", classNodes: "katacontainers.io/kata-runtime=true",
			warning: "oc label nodes -l 'a notin (b)' katacontainers.io/kata-runtime=true"},
		{name: "the archived samples' label", spec: "ccNodeSelector: {matchLabels: {node.kubernetes.io/worker: ''}}",
			role: "ccruntime-kata", pool: "node.kubernetes.io/worker=", classNodes: "node.kubernetes.io/worker=", warning: "select " + worker},
		{name: "a worker label with a value", spec: "ccNodeSelector: {matchLabels: {" + worker + ": 'true'}}",
			role: "ccruntime-kata", pool: worker + "=true", classNodes: worker + "=true", warning: "selects none"},
		{name: "perhaps another pool's nodes", spec: "ccNodeSelector: {matchLabels: {node-role.kubernetes.io/infra: ''}}",
			role: "ccruntime-kata", pool: "node-role.kubernetes.io/infra=", classNodes: "node-role.kubernetes.io/infra=", warning: "spec.openshift.pool"},
		{name: "a named pool", spec: "openshift: {pool: infra}", role: "infra", classNodes: "node-role.kubernetes.io/infra="},
		{name: "a role", flag: "master", role: "master", classNodes: master + "="},
		{name: "a role wider than the selector", spec: "ccNodeSelector: {matchLabels: {a: b}}",
			flag: "worker", role: "worker", classNodes: "a=b", warning: "every node of pool worker"},
		{name: "a role against a named pool", spec: "openshift: {pool: infra}", flag: "master",
			role: "master", classNodes: master + "=", warning: "together with --role"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			result := mustRender(t, document(tt.spec, ""), render.Options{Role: tt.flag, InstallerImage: installer})
			files := slices.DeleteFunc(result.Files, func(file render.File) bool { return strings.Contains(file.Name, "admissionpolicy") })
			role := object[mcfgv1.MachineConfig](t, files[0].Data).Labels["machineconfiguration.openshift.io/role"]
			classNodes := labels.Set(object[nodev1.RuntimeClass](t, files[len(files)-1].Data).Scheduling.NodeSelector).String()
			pool := ""
			if len(files) == 3 {
				spec := object[mcfgv1.MachineConfigPool](t, files[1].Data).Spec
				pool = metav1.FormatLabelSelector(spec.NodeSelector)
				if roles := spec.MachineConfigSelector.MatchExpressions[0].Values; !slices.Equal(roles, []string{"worker", role}) {
					t.Errorf("the pool takes the roles %v", roles)
				}
			}
			if diff := cmp.Diff([]string{tt.role, tt.pool, tt.classNodes}, []string{role, pool, classNodes}); diff != "" {
				t.Error(diff)
			}
			if len(result.Warnings) != min(len(tt.warning), 1) || !strings.Contains(fmt.Sprint(result.Warnings), tt.warning) {
				t.Errorf("want the warning %q, got %q", tt.warning, result.Warnings)
			}
		})
	}
}

func TestOurPoolTakesThePaceAndThePause(t *testing.T) {
	result := mustRender(t, document("ccNodeSelector: {matchLabels: {a: b}}, suspend: true, rollout: {maxUnavailable: 25%}", ""), render.Options{})
	if spec := object[mcfgv1.MachineConfigPool](t, result.Files[1].Data).Spec; !spec.Paused || spec.MaxUnavailable.String() != "25%" {
		t.Errorf("got %+v", spec)
	}
}

func TestWhatExportedFilesCannotDoIsSaid(t *testing.T) {
	const tdx, snp = "{name: kata-qemu-tdx, pulltype: guest-pull}", "{name: kata-qemu-snp, pulltype: guest-pull}"
	const subset = "ccNodeSelector: {matchLabels: {a: b}}"
	for _, tt := range []struct {
		spec, config string
		format       render.Format
		want         string
	}{
		{config: "runtimeImage: r.example/r:1", want: "warning spec.config.runtimeImage: r.example/r:1 is a tag"},
		{config: "runtimeImage: kata/runtime" + digest, want: "names no registry"},
		{config: "runtimeImage: 127.0.0.1:5000/r" + digest, want: "unless each runs that registry"},
		{spec: "installerImage: r.example/own" + digest, want: "warning spec.installerImage: wins over"},
		{spec: "rollout: {restartTimeoutSeconds: 90}", want: "warning spec.rollout.restartTimeoutSeconds"},
		{spec: "startupTaints: [a]", want: "warning spec.startupTaints"},
		{spec: "installMethod: External, startupTaints: [a]"},
		{spec: "ccTolerations: [{operator: Exists}]", want: "warning spec.ccTolerations"},
		{spec: "rollout: {maxUnavailable: 2}", want: "warning spec.rollout.maxUnavailable"},
		{config: "imagePullSecret: {name: s}", want: "warning spec.config.imagePullSecret"},
		{config: "imagePullPolicy: Always", want: "warning spec.config.imagePullPolicy"},
		{config: "installDoneLabel: {a: b}", want: "warning spec.config.installDoneLabel"},
		{config: "osNativeRepo: r", want: "warning spec.config.osNativeRepo"},
		{config: "runtimeClasses: [{name: kata-qemu, snapshotter: erofs}]", want: "snapshotter has no effect on CRI-O"},
		{config: "runtimeClasses: [" + tdx + "]", want: "nothing keeps kata-qemu-tdx off"},
		{spec: subset, config: "runtimeClasses: [" + tdx + "," + snp + "]", want: "nothing keeps kata-qemu-snp, kata-qemu-tdx off"},
		{spec: subset, config: "runtimeClasses: [" + tdx + "]"},
		{spec: "openshift: {kernelArguments: [a]}", format: render.Ignition, want: "warning spec.openshift.kernelArguments"},
		{spec: "rollout: {maxUnavailable: 3}", format: render.HyperShift, want: "spec.management"},
		{spec: "suspend: yes", format: render.HyperShift, want: "error spec.suspend"},
		{spec: subset, format: render.HyperShift, want: "spec.nodeLabels"},
		{spec: "installMethod: DaemonSet, startupTaints: [a]", format: render.NodeSpec},

		{spec: "installMethod: DaemonSet", want: "error spec.installMethod"},
		{spec: "suspend: true", want: "error spec.suspend"},
		{spec: "ccNodeSelector: {matchLabels: {a: b, " + master + ": ''}}", want: "cannot leave the master pool"},
		{config: "runtimeClasses: [{name: kata-qemu, nodeSelector: {" + worker + ": x}}]", want: "error spec.config.runtimeClasses"},
		{spec: "openshift: {pool: infra}", format: render.HyperShift, want: "error spec.openshift.pool"},
		{config: "installCmd: [own]", format: render.NodeSpec, want: "error spec.config.installCmd: makes this a custom payload"},
	} {
		t.Run(tt.spec+tt.config, func(t *testing.T) {
			formats := slices.DeleteFunc([]render.Format{tt.format}, func(f render.Format) bool { return f == "" })
			result, err := renderText(document(tt.spec, tt.config), render.Options{InstallerImage: installer}, formats...)
			var said []string
			for _, warning := range result.Warnings {
				said = append(said, "warning "+warning.String())
			}
			if invalid, ok := errors.AsType[*render.InvalidError](err); ok {
				said = append(said, "error "+invalid.Error())
			} else if err != nil {
				t.Fatal(err)
			}
			if len(said) != min(len(tt.want), 1) || !strings.Contains(strings.Join(said, ""), tt.want) {
				t.Errorf("want only %q, got %q", tt.want, said)
			}
		})
	}
}

func TestOrderAndMetadataChangeNoByte(t *testing.T) {
	one := document("", "runtimeClasses: [{name: kata-clh}, {name: kata-qemu, allowedAnnotations: [a, b]}]")
	two := document("", "runtimeClasses: [{name: kata-qemu, allowedAnnotations: [b, a]}, {name: kata-clh}]")
	for name, formats := range map[string][]render.Format{"kata": render.Formats(), "other": {render.Butane, render.Ignition, render.NodeSpec}} {
		renamed := strings.Replace(two, "{name: kata}", "{name: "+name+", labels: {a: b}, generation: 9}", 1)
		if diff := cmp.Diff(mustRender(t, one, render.Options{}, formats...), mustRender(t, renamed, render.Options{}, formats...)); diff != "" {
			t.Error(diff)
		}
	}
}

func TestAnOpenShiftWithNoAdmissionPoliciesGetsNoPayloadThatPodsCouldEscapeFrom(t *testing.T) {
	const kata3, kata4 = "quay.io/kata-containers/kata-deploy:3.27.0", "quay.io/kata-containers/kata-deploy:4.1.0"
	for _, tt := range []struct {
		payload, version      string
		risks                 []v1beta1.Risk
		isRefused, withPolicy bool
	}{
		{payload: kata3, version: "4.16", isRefused: true},
		{payload: kata3, version: "4.16", risks: []v1beta1.Risk{v1beta1.RiskRootOnNodes}},
		{payload: kata4, version: "4.16"},
		{payload: kata3, version: "4.17", withPolicy: true},
		{payload: kata3, withPolicy: true},
	} {
		cr := &v1beta1.CcRuntime{Spec: v1beta1.CcRuntimeSpec{AcceptRisks: tt.risks}}
		cr.Name, cr.Spec.Config.PayloadImage = "kata", v1beta1.ImageReference(tt.payload)
		result, err := render.Render(cr, render.Options{OpenShiftVersion: tt.version})
		isRefused := strings.Contains(fmt.Sprint(err), "spec.acceptRisks")
		withPolicy := strings.Contains(string(result.Bytes()), "kind: ValidatingAdmissionPolicyBinding")
		isWarned := strings.Contains(fmt.Sprint(result.Warnings), "no ValidatingAdmissionPolicy API")
		needsWarning := !isRefused && !withPolicy
		if isRefused != tt.isRefused || withPolicy != tt.withPolicy || isWarned != needsWarning {
			t.Errorf("%+v: the error is %v, the warnings are %v, and the policy is there: %t", tt, err, result.Warnings, withPolicy)
		}
	}
}

func TestTheFormatsAgree(t *testing.T) {
	text := document("", "guestKernelImage: r.example/k:1, guestInitrdImage: r.example/k:1, defaultRuntimeClassName: kata-qemu")
	as := func(format render.Format) []byte {
		return mustRender(t, text, render.Options{InstallerImage: installer}, format).Bytes()
	}
	configMap := object[corev1.ConfigMap](t, as(render.HyperShift))
	if joined := configMap.Data["config"] + "---\n" + string(as(render.RuntimeClasses)); joined != string(as(render.Manifests)) {
		t.Errorf("the ConfigMap and the classes are not the manifests:\n%s", joined)
	}
	config := object[mcfgv1.MachineConfig](t, []byte(configMap.Data["config"]))
	if ignition, err := yaml.YAMLToJSON(as(render.Ignition)); err != nil || !bytes.Equal(ignition, config.Spec.Config.Raw) {
		t.Errorf("the Ignition config is not the MachineConfig's: %v", err)
	}
	if got, want := string(as(render.Images)), installer+"\nr.example/k:1\nr.example/payload"+digest+"\n"; got != want {
		t.Errorf("images: got %q", got)
	}
}

func TestAnObjectBuiltInGoIsCheckedLikeAFile(t *testing.T) {
	cr := &v1beta1.CcRuntime{ObjectMeta: metav1.ObjectMeta{Name: "kata"}}
	cr.Spec.Config.PayloadImage = "r.example/p:1"
	cr.Spec.CRIO.Workloads = []v1beta1.Workload{{Name: "a", ActivationAnnotation: "a", AllowedAnnotations: []string{"stops.crio.io"}}}
	_, err := render.Render(cr, render.Options{})
	if invalid, ok := errors.AsType[*render.InvalidError](err); !ok || invalid.Findings[0].Field != "spec.crio.workloads[0].allowedAnnotations[0]" {
		t.Errorf("got %v", err)
	}
	cr.Spec.CRIO.Workloads = nil
	if _, err := render.Render(cr, render.Options{}); err != nil || cr.Kind != "" {
		t.Errorf("got %v, and the kind %q was written", err, cr.Kind)
	}
	if _, err := render.Render(cr, render.Options{}, "yaml"); err == nil {
		t.Error("an unknown format was accepted")
	}
}

func samples(t *testing.T) map[string]string {
	t.Helper()
	paths, err := filepath.Glob("../../deploy/samples/*.yaml")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no samples: %v", err)
	}
	texts := map[string]string{}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		texts[strings.TrimSuffix(filepath.Base(path), ".yaml")] = string(data)
	}
	return texts
}

func TestSamplesWarnOfNothingButTheirImages(t *testing.T) {
	for name, text := range samples(t) {
		for _, warning := range mustRender(t, text, render.Options{}).Warnings {
			// A mixed fleet relies on the operator to sort its nodes, and an export says so.
			needsOperator := name == "mixed-fleet" && strings.Contains(warning.Message, "without the operator")
			if !strings.HasSuffix(warning.Field, "Image") && !needsOperator {
				t.Errorf("%s: %s", name, warning)
			}
		}
	}
}

// The examples are also the guard on byte stability: a change in them reboots nodes.
func TestTheExamplesAreCurrent(t *testing.T) {
	const dir = "../../machineconfigs/examples"
	examples, err := os.ReadDir(dir)
	if err != nil || len(examples) == 0 {
		t.Fatalf("no examples: %v", err)
	}
	for _, example := range examples {
		result := mustRender(t, samples(t)[example.Name()], render.Options{}, render.Manifests, render.Butane, render.Images)
		for _, file := range result.Files {
			committed, err := os.ReadFile(filepath.Join(dir, example.Name(), file.Name))
			if diff := cmp.Diff(string(committed), string(file.Data)); err != nil || diff != "" {
				t.Errorf("%s/%s is out of date; if that is meant, run make generate: %v\n%s", example.Name(), file.Name, err, diff)
			}
		}
	}
}

func Example() {
	cr, err := render.Decode(strings.NewReader(`
apiVersion: confidentialcontainers.org/v1beta1
kind: CcRuntime
metadata: {name: kata}
spec:
  config: {payloadImage: "quay.io/kata-containers/kata-deploy:3.23.0"}`))
	if err != nil {
		fmt.Println(err)
		return
	}
	result, err := render.Render(cr, render.Options{Role: "master"}, render.Manifests, render.Butane)
	if err != nil {
		fmt.Println(err)
		return
	}
	for _, file := range result.Files {
		fmt.Println(file.Name)
	}
	// Output:
	// ccruntime-machineconfig-master.yaml
	// ccruntime-runtimeclass-kata-qemu.yaml
	// ccruntime-validatingadmissionpolicy-kata-warnings.yaml
	// ccruntime-validatingadmissionpolicy-kata.yaml
	// ccruntime-validatingadmissionpolicybinding-kata-warnings.yaml
	// ccruntime-validatingadmissionpolicybinding-kata.yaml
	// ccruntime-machineconfig-master.bu
}

func TestAnExportForExternalNodesLeavesTheClassesToTheOperator(t *testing.T) {
	result, err := renderText(document("installMethod: External", ""), render.Options{InstallerImage: installer})
	if err != nil || len(result.Files) != 1 || !strings.Contains(result.Files[0].Name, "machineconfig") {
		t.Errorf("got %d files, and the error %v", len(result.Files), err)
	}
}

func TestThePauseInTheSpecReachesTheExportedPool(t *testing.T) {
	for given, want := range map[string]bool{"true": true, "false": false} {
		result := mustRender(t, document("ccNodeSelector: {matchLabels: {a: b}}, openshift: {paused: "+given+"}", ""), render.Options{})
		if got := object[mcfgv1.MachineConfigPool](t, result.Files[1].Data).Spec.Paused; got != want {
			t.Errorf("with paused: %s, the pool has paused: %t", given, got)
		}
	}
}
