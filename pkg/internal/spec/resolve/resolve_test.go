package resolve

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
)

const (
	payload = "quay.io/kata-containers/kata-deploy:3.23.0"
	// custom goes in a config, to make it a custom payload.
	custom = "installCmd: [/own.sh, install], uninstallCmd: [/own.sh, cleanup]"
)

// parse reads a spec in YAML, and gives it a payload if it has none.
func parse(t *testing.T, spec string) *v1beta1.CcRuntime {
	t.Helper()
	cr := &v1beta1.CcRuntime{}
	cr.Spec.Config.PayloadImage = payload
	if err := yaml.UnmarshalStrict([]byte(spec), &cr.Spec); err != nil {
		t.Fatalf("%s: %v", spec, err)
	}
	return cr
}

func config(fields string) string { return "config: {" + fields + "}" }
func class(fields string) string {
	return config("runtimeClasses: [{name: kata-qemu, " + fields + "}]")
}

func env(name, value string) string {
	return config(fmt.Sprintf("runtimeClasses: [{name: kata-clh}, {name: kata-qemu, snapshotter: nydus}], environmentVariables: [{name: %s, value: %q}]", name, value))
}

func clean(t *testing.T, spec string) Resolved {
	t.Helper()
	r, findings := Resolve(parse(t, spec))
	if len(findings.Errors)+len(findings.Warnings) > 0 {
		t.Fatalf("unexpected findings: %+v", findings)
	}
	return r
}

func TestDefaults(t *testing.T) {
	r := clean(t, "{}")
	want := nodespec.Spec{Version: nodespec.Version, PayloadImage: payload, Classes: []nodespec.Class{{Name: "kata-qemu"}}}
	if diff := cmp.Diff(want, r.Spec); diff != "" {
		t.Error(diff)
	}
	got := fmt.Sprint(r.RuntimeName, r.Custom, r.PullPolicy, r.InstallDone, r.UninstallDone, r.Alias == "", overhead(r))
	if want := fmt.Sprint(v1beta1.RuntimeKata, false, corev1.PullIfNotPresent, Label{KataDoneKey, "true"}, Label{KataDoneKey, "cleanup"}, true, "250m 320Mi"); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func overhead(r Resolved) string {
	return fmt.Sprint(r.Classes[0].Overhead.Cpu(), r.Classes[0].Overhead.Memory())
}

type effect struct {
	name, spec string
	get        func(Resolved) any
	want       string
}

func first(r Resolved) nodespec.Class { return r.Spec.Classes[0] }

func eachClass(get func(nodespec.Class) any) func(Resolved) any {
	return func(r Resolved) any {
		var values []string
		for _, class := range r.Spec.Classes {
			values = append(values, fmt.Sprint(get(class)))
		}
		return strings.Join(values, "|")
	}
}

var (
	classNames = eachClass(func(c nodespec.Class) any { return c.Name })
	isCustom   = func(r Resolved) any { return r.Custom }
	skipsNydus = func(r Resolved) any { return r.Spec.SkipNydus }
	proxies    = eachClass(func(c nodespec.Class) any { return c.HTTPSProxy })
)

var effects = []effect{
	{"enclave-cc has its own done label", "runtimeName: enclave-cc\n" + config(custom), func(r Resolved) any { return r.UninstallDone }, "{confidentialcontainers.org/enclave-cc cleanup}"},
	{"installer image", "installerImage: r.example/i:1", func(r Resolved) any { return r.Spec.InstallerImage }, "r.example/i:1"},
	{"payload by digest, on a port", config("payloadImage: 'r.example:5000/a_b/p:1@sha256:" + strings.Repeat("a", 64) + "'"), func(r Resolved) any { return len(r.Spec.PayloadImage) }, "94"},
	{"override images", config("runtimeImage: r/r, guestKernelImage: r/k, guestInitrdImage: r/i"), func(r Resolved) any {
		return []string{r.Spec.RuntimeImage, r.Spec.GuestKernelImage, r.Spec.GuestInitrdImage}
	}, "[r/r r/k r/i]"},
	{"pull secret", config("imagePullSecret: {name: new}"), func(r Resolved) any { return r.PullSecret }, "new"},
	{"old spelling of the pull secret", config("ImagePullSecret: {name: old}"), func(r Resolved) any { return r.PullSecret }, "old"},
	{"pull policy", config("imagePullPolicy: Never"), func(r Resolved) any { return r.PullPolicy }, "Never"},
	{"a custom payload is always pulled", config(custom), func(r Resolved) any { return r.PullPolicy }, "Always"},
	{"a custom payload has no node spec and no default class", config(custom), func(r Resolved) any { return r.Spec.Version + len(r.Classes) }, "0"},
	{"a custom class has only the user's overhead", config(custom + ", runtimeClasses: [{name: enclave-cc, overhead: {cpu: 1}}]"), func(r Resolved) any { return overhead(r) }, "1 0"},
	{"only a kata- class of a custom payload is aliased", config(custom + ", runtimeClasses: [{name: sgx}], defaultRuntimeClassName: sgx"), func(r Resolved) any { return r.Alias }, ""},
	{"debug", config("debug: true"), func(r Resolved) any { return r.Spec.Debug }, "true"},
	{"old class list", config("runtimeClassNames: [kata-qemu, kata-clh]"), classNames, "kata-clh|kata-qemu"},
	{"Rust twins are known", config("runtimeClasses: [{name: kata-qemu-runtime-rs}]"), classNames, "kata-qemu-runtime-rs"},
	{"alias", config("defaultRuntimeClassName: kata-qemu"), func(r Resolved) any { return r.Alias }, "kata-qemu"},
	{"done label", config("installDoneLabel: {example.com/kata: ready}"), func(r Resolved) any { return []Label{r.InstallDone, r.UninstallDone} }, "[{example.com/kata ready} {example.com/kata cleanup}]"},
	{"uninstall label", config(custom + ", uninstallDoneLabel: {gone: 'yes'}"), func(r Resolved) any { return r.UninstallDone }, "{gone yes}"},
	{"snapshotter", class("snapshotter: devmapper"), func(r Resolved) any { return first(r).Snapshotter }, "devmapper"},
	{"guest pull", class("pulltype: guest-pull"), func(r Resolved) any { return first(r).GuestPull }, "true"},
	{"overhead replaces one figure", class("overhead: {memory: 1Gi}"), func(r Resolved) any { return overhead(r) }, "250m 1Gi"},
	{"class selector", class("nodeSelector: {a: b}"), func(r Resolved) any { return r.Classes[0].NodeSelector }, "map[a:b]"},
	{"class tolerations", class("tolerations: [{key: a, operator: Exists}]"), func(r Resolved) any { return r.Classes[0].Tolerations[0].Key }, "a"},
	{"annotations, short or whole", class("allowedAnnotations: [kernel_params, io.katacontainers.config.hypervisor.default_vcpus]"), func(r Resolved) any { return first(r).AllowedAnnotations }, "[default_vcpus kernel_params]"},
	{"kataConfig", class(`kataConfig: "[hypervisor.qemu]\ndefault_memory = 320"`), func(r Resolved) any { return first(r).KataConfig }, "[hypervisor.qemu]\ndefault_memory = 320"},
	{"kernel arguments keep order and repeats", "openshift: {kernelArguments: [hugepagesz=2M, hugepages=4, hugepagesz=1G, hugepages=4]}", func(r Resolved) any { return r.Spec.KernelArguments }, "[hugepagesz=2M hugepages=4 hugepagesz=1G hugepages=4]"},
	{"file contexts, parents first", "selinux: {fileContexts: [{path: /opt/kata/a/b, type: b_t}, {path: /opt/kata/a, type: a_t}]}", func(r Resolved) any { return r.Spec.FileContexts }, "[{/opt/kata/a a_t} {/opt/kata/a/b b_t}]"},
	{"workloads", "crio: {workloads: [{name: b, activationAnnotation: x/b, allowedAnnotations: [q, p]}, {name: a, activationAnnotation: x/a, allowedAnnotations: [p]}]}", func(r Resolved) any { return r.Spec.Workloads }, "[{a x/a [p]} {b x/b [p q]}]"},
	{"ID ranges", "crio: {subIDs: [{start: 200000, count: 65536}, {user: core, start: 100000, count: 10}]}", func(r Resolved) any { return r.Spec.SubIDs }, "[{core 100000 10} {containers 200000 65536}]"},

	{"the stock script under a shell is native", config("installCmd: [bash, -c, '" + stockScript + " install']"), isCustom, "false"},
	{"a mirrored stock hook is native", config("preInstall: {image: 'm.example:5000/x/reqs-payload:1', cmd: [" + stockHookDir + "pre-install.sh]}"), isCustom, "false"},
	{"a script that does more is custom", config("installCmd: [sh, -c, '" + stockScript + " install && reboot'], uninstallCmd: [x]"), isCustom, "true"},
	{"another cleanup command is custom", config("installCmd: [" + stockScript + ", install], uninstallCmd: [" + stockScript + ", cleanup], cleanupCmd: [x]"), isCustom, "true"},
	{"another hook command is custom", config("installCmd: [" + stockScript + ", install], uninstallCmd: [" + stockScript + ", cleanup], postUninstall: {image: r/reqs-payload, cmd: [x]}"), isCustom, "true"},
	{"a custom payload keeps its variables to itself", config(custom + ", environmentVariables: [{name: INSTALLATION_PREFIX, value: /usr}]"), isCustom, "true"},

	{"one proxy", env("AGENT_HTTPS_PROXY", "http://u:p=q@proxy:1"), proxies, "http://u:p=q@proxy:1|http://u:p=q@proxy:1"},
	{"a proxy for each shim", env("AGENT_HTTPS_PROXY", "qemu=http://a; clh=http://b;"), proxies, "http://b|http://a"},
	{"no proxy", env("AGENT_NO_PROXY", "qemu=10.0.0.0/8,.svc"), eachClass(func(c nodespec.Class) any { return c.NoProxy }), "|10.0.0.0/8,.svc"},
	{"annotations by variable", env("ALLOWED_HYPERVISOR_ANNOTATIONS", "kernel qemu:image,kernel"), eachClass(func(c nodespec.Class) any { return c.AllowedAnnotations }), "[kernel]|[image kernel]"},
	{"forced guest pull", env("EXPERIMENTAL_FORCE_GUEST_PULL", "qemu"), eachClass(func(c nodespec.Class) any { return c.ForceGuestPull }), "false|true"},
	{"DEBUG", env("DEBUG", "true"), func(r Resolved) any { return r.Spec.Debug }, "true"},
	{"SHIMS that agrees", env("SHIMS", "qemu clh"), classNames, "kata-clh|kata-qemu"},
	{"an empty prefix", env("INSTALLATION_PREFIX", ""), isCustom, "false"},
	{"nydus off", env("INSTALL_NYDUS_SNAPSHOTTER", "false"), skipsNydus, "true"},
	{"nydus off, with no class that uses it", config("environmentVariables: [{name: INSTALL_NYDUS_SNAPSHOTTER, value: 'false'}]"), skipsNydus, "false"},
	{"the hook's variable wins", config(`runtimeClasses: [{name: kata-qemu, snapshotter: nydus}], environmentVariables: [{name: INSTALL_NYDUS_SNAPSHOTTER, value: 'true'}],
		preInstall: {image: r/reqs-payload, environmentVariables: [{name: INSTALL_NYDUS_SNAPSHOTTER, value: 'false'}]}`), skipsNydus, "true"},
	{"the payload sets nydus up in place of the hook", config(`runtimeClasses: [{name: kata-qemu, snapshotter: nydus}],
		environmentVariables: [{name: EXPERIMENTAL_SETUP_SNAPSHOTTER, value: nydus}, {name: INSTALL_NYDUS_SNAPSHOTTER, value: 'false'}]`), skipsNydus, "false"},
}

func TestFieldsTakeEffect(t *testing.T) {
	for _, tt := range effects {
		t.Run(tt.name, func(t *testing.T) {
			if got := fmt.Sprint(tt.get(clean(t, tt.spec))); got != tt.want {
				t.Errorf("got %q, want %q", got, tt.want)
			}
		})
	}
}

func TestOSNativeLeavesThePayloadOut(t *testing.T) {
	r, _ := Resolve(parse(t, config("installType: osnative")))
	if !r.Spec.OSNative || r.Spec.PayloadImage != "" {
		t.Errorf("got %+v", r.Spec)
	}
}

func TestTheArchivedOperatorsBoilerplateChangesNothing(t *testing.T) {
	hook := `{image: "quay.io/confidential-containers/reqs-payload:1", volumes: [{name: v, hostPath: {path: /etc/systemd/system/}}], volumeMounts: [{name: v, mountPath: /v}]}`
	r := clean(t, fmt.Sprintf(`
runtimeName: kata
config:
  installType: bundle
  installCmd: [%[1]s, install]
  uninstallCmd: [%[1]s, cleanup]
  cleanupCmd: [%[1]s, reset]
  installDoneLabel: {katacontainers.io/kata-runtime: "true"}
  uninstallDoneLabel: {katacontainers.io/kata-runtime: cleanup}
  installerVolumes: [{name: host, hostPath: {path: /}}, {name: crio, hostPath: {path: /etc/crio/}}]
  installerVolumeMounts: [{name: host, mountPath: /host/}, {name: crio, mountPath: /etc/crio/}]
  environmentVariables:
  - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
  - {name: INSTALL_OFFICIAL_CONTAINERD, value: "false"}
  preInstall: %[2]s
  postUninstall: %[2]s`, stockScript, hook))
	bare := clean(t, "{}")
	bare.Inputs = r.Inputs // They digest what was written.
	if diff := cmp.Diff(bare, r); diff != "" {
		t.Error(diff)
	}
}

// clusterSideSpec sets the fields that only the manager acts on.
const clusterSideSpec = `
ccNodeSelector: {matchLabels: {a: b}}
ccTolerations: [{operator: Exists}]
installMethod: MachineConfig
suspend: true
adopt: true
startupTaints: [example.com/wait]
rollout: {maxUnavailable: 3, skipPreflight: true, removalDelaySeconds: 0, retry: a, acceptUpdate: b, approve: e, confirmRemoval: c, abandonNodes: [d], canary: {timeoutSeconds: 60, command: [/check]}}
config:
  defaultRuntimeClassName: kata-clh
  imagePullPolicy: Always
  imagePullSecret: {name: s}
  installDoneLabel: {done: "true"}
  runtimeClasses:
  - {name: kata-qemu, allowedAnnotations: [b, a], overhead: {cpu: 2}, nodeSelector: {c: d}, tolerations: [{operator: Exists}]}
  - {name: kata-clh}`

func TestWhatNeedsNoChangeOnANodeKeepsTheRevision(t *testing.T) {
	before := clean(t, config("runtimeClasses: [{name: kata-clh}, {name: kata-qemu, allowedAnnotations: [a, b]}]"))
	after := clean(t, clusterSideSpec)
	if diff := cmp.Diff(string(before.Spec.Encode()), string(after.Spec.Encode())); diff != "" {
		t.Error(diff)
	}
}

func TestResolveLeavesItsInputAlone(t *testing.T) {
	for _, tt := range effects {
		cr := parse(t, tt.spec)
		Resolve(cr)
		if diff := cmp.Diff(parse(t, tt.spec), cr); diff != "" {
			t.Errorf("%s: %s", tt.name, diff)
		}
	}
}

func TestOnlyTagsDrawTagWarnings(t *testing.T) {
	cr := parse(t, config("guestKernelImage: r/k@sha256:"+strings.Repeat("0", 64)))
	var fields []string
	for _, warning := range TagWarnings(NodeImages(&cr.Spec)) {
		fields = append(fields, warning.Field)
	}
	if !slices.Equal(fields, []string{"spec.config.payloadImage"}) {
		t.Errorf("got %v", fields)
	}
}
