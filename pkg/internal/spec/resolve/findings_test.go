package resolve

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
)

// expectation is a spec, and the start of the path and part of the message that it draws.
type expectation struct{ spec, field, message string }

const (
	firstClass    = "spec.config.runtimeClasses[0]"
	firstVariable = "spec.config.environmentVariables[0]"
	firstWindow   = "spec.rollout.windows[0]"
)

func window(schedule, duration, zone string) string {
	return fmt.Sprintf("rollout: {windows: [{schedule: %q, duration: %q, timeZone: %q}]}", schedule, duration, zone)
}

func ofRelease(release, class, kataConfig string) string {
	return config(fmt.Sprintf("payloadImage: 'example.com/kata-deploy:%s', runtimeClasses: [{name: %s, kataConfig: '%s'}]", release, class, kataConfig))
}

var refusals = []expectation{
	{config("payloadImage: ''"), "spec.config.payloadImage", "must name an image"},
	{config("payloadImage: 'https://quay.io/a'"), "spec.config.payloadImage", "no scheme"},
	{config("payloadImage: quay.io/Kata/deploy"), "spec.config.payloadImage", "lower case"},
	{config("guestKernelImage: 'quay.io/a:'"), "spec.config.guestKernelImage", "not an image reference"},
	{config("preInstall: {image: 'r//reqs-payload'}"), "spec.config.preInstall.image", "not an image reference"},
	{config("imagePullSecret: {name: My_Secret}"), "spec.config.imagePullSecret.name", "not valid"},
	{"runtimeName: enclave-cc", "spec.config.installCmd", "installs itself"},

	{window("0 0 22 * * *", "4h", "UTC"), firstWindow + ".schedule", "0 22 * * 1-5"},
	{window("0 22 * * 7", "4h", "UTC"), firstWindow + ".schedule", "Sunday is 0"},
	{window("", "4h", "UTC"), firstWindow + ".schedule", "minute, hour"},
	{window("0 0 30 2 *", "4h", "UTC"), firstWindow + ".schedule", "matches no date"},
	{window("CRON_TZ=UTC", "4h", "UTC"), firstWindow + ".schedule", "set timeZone"},
	{window("0 22 * * *", "2d", "UTC"), firstWindow + ".duration", "48h"},
	{window("0 22 * * *", "-4h", "UTC"), firstWindow + ".duration", "at least a minute"},
	{window("0 22 * * *", "4h", "Europe/Berlim"), firstWindow + ".timeZone", "Europe/Berlin"},
	{window("0 22 * * *", "4h", "Local"), firstWindow + ".timeZone", "IANA"},
	{"rollout: {canary: {image: 'r//canary'}}", "spec.rollout.canary.image", "not an image reference"},
	{"rollout: {canary: {extraClasses: [{name: kata-remote}]}}", "spec.rollout.canary.extraClasses[0].name", "runtimeClasses"},
	{"rollout: {canary: {extraClasses: [{name: kata-qemu, limits: {'a b': 1}}]}}", "spec.rollout.canary.extraClasses[0].limits", `"a b"`},

	{"ccNodeSelector: {matchExpressions: [{key: a, operator: Near}]}", "spec.ccNodeSelector.matchExpressions[0].operator", "not a valid selector operator"},
	{"ccNodeSelector: {matchExpressions: [{key: a, operator: In}]}", "spec.ccNodeSelector.matchExpressions[0].values", "must be specified"},
	{"ccNodeSelector: {matchLabels: {'a b': c}}", "spec.ccNodeSelector.matchLabels", `"a b"`},
	{"ccTolerations: [{value: a}]", "spec.ccTolerations[0].operator", "must be Exists"},
	{"ccTolerations: [{key: a, operator: Exists, value: b}]", "spec.ccTolerations[0].value", "must be empty"},
	{"ccTolerations: [{key: a, operator: exists}]", "spec.ccTolerations[0].operator", "Equal or Exists"},
	{"ccTolerations: [{key: a, effect: Never}]", "spec.ccTolerations[0].effect", "NoSchedule"},
	{"ccTolerations: [{key: a, tolerationSeconds: 1}]", "spec.ccTolerations[0].tolerationSeconds", "NoExecute"},
	{"startupTaints: [node.kubernetes.io/unschedulable]", "spec.startupTaints[0]", "Kubernetes' own"},
	{"startupTaints: [" + strings.Repeat("a", 64) + "]", "spec.startupTaints[0]", "63"},
	{config("installDoneLabel: {a: b, c: d}"), "spec.config.installDoneLabel", "keep one"},
	{config("installDoneLabel: {a: 'b c'}"), "spec.config.installDoneLabel", `"b c"`},
	{"ccNodeSelector: {matchLabels: {a: b}}\n" + config("installDoneLabel: {a: b}"), "spec.config.installDoneLabel", "also selects nodes"},
	{config(custom + ", uninstallDoneLabel: {katacontainers.io/kata-runtime: 'true'}"), "spec.config.uninstallDoneLabel", "same as installDoneLabel"},

	{config("runtimeClasses: [{name: qemu}]"), firstClass + ".name", "such as kata-qemu"},
	{config("runtimeClassNames: [kata]"), "spec.config.runtimeClassNames[0]", "defaultRuntimeClassName"},
	{config("runtimeClasses: [{name: kata-clh}, {name: kata-clh}]"), "spec.config.runtimeClasses[1]", "listed twice"},
	{config("defaultRuntimeClassName: kata-clh"), "spec.config.defaultRuntimeClassName", "not among the classes (kata-qemu)"},
	{class("pulltype: guestpull"), firstClass + ".pulltype", "use guest-pull"},
	{class("allowedAnnotations: [io.kubernetes.cri.sandbox_id]"), firstClass + ".allowedAnnotations[0]", "not one of Kata's annotations"},
	{class("nodeSelector: {a: '-'}"), firstClass + ".nodeSelector", `"-"`},
	{"ccNodeSelector: {matchLabels: {a: b}}\n" + class("nodeSelector: {a: c}"), firstClass + ".nodeSelector", "no node could run"},
	{class("tolerations: [{key: a}, {key: a}]"), firstClass + ".tolerations[1]", "repeats"},
	{class("overhead: {mem: 1Gi}"), firstClass + ".overhead[mem]", "not a resource"},
	{class("overhead: {cpu: -1}"), firstClass + ".overhead[cpu]", "negative"},
	{class("overhead: {example.com/keys: 500m}"), firstClass + ".overhead[example.com/keys]", "whole number"},
	{class(`overhead: {memory: "1e999999999"}, kataConfig: "hypervisor.qemu.default_memory = 1"`), firstClass + ".overhead[memory]", "larger than any node"},
	{class(`kataConfig: "[runtime]\nenable_debug = yes"`), firstClass + ".kataConfig", "line 2"},
	{class(`kataConfig: "[runtime]\n[runtime]"`), firstClass + ".kataConfig", "not valid TOML"},
	{class(`kataConfig: "[hypervisor.qemu]\ndefault_memory = '2G'"`), firstClass + ".kataConfig", "default_memory in [hypervisor.qemu] has the wrong type"},
	{class(`kataConfig: 'hypervisor.qemu.default_vcpus = "2"'`), firstClass + ".kataConfig", "a number, with no quotes"},
	{class(`kataConfig: "hypervisor.clh.default_vcpus = 2"`), firstClass + ".kataConfig", "use [hypervisor.qemu]"},
	{ofRelease("4.1.0", "kata-qemu", "hypervisor.qemu.default_memroy = 4096"), firstClass + ".kataConfig", "did you mean default_memory?"},
	{ofRelease("3.23.0", "kata-clh", `hypervisor.clh.initrd = "/boot/i"`), firstClass + ".kataConfig", `add image = ""`},
	{config("runtimeClasses: [{name: big, shim: qemu}]"), firstClass + ".name", "as in kata-big"},
	{config("runtimeClasses: [{name: kata-qemu-tdx, shim: qemu}]"), firstClass + ".shim", "promises confidentiality"},
	{config("runtimeClasses: [{name: kata-snp, shim: qemu-tdx}]"), firstClass + ".shim", "use the shim qemu-snp"},
	{config("runtimeClasses: [{name: kata-cc, shim: qemu}]"), firstClass + ".shim", "promises confidentiality"},
	{config("runtimeClasses: [{name: tdx}]"), firstClass + ".name", "such as kata-qemu-tdx"},
	{config(custom + ", runtimeClasses: [{name: a, shim: qemu}]"), firstClass + ".shim", "custom payload"},
	{config(custom + ", runtimeClasses: [{name: a, debug: true}]"), firstClass + ".debug", "custom payload"},
	{config(custom + ", runtimeClasses: [{name: a, crioAnnotations: [io.kubernetes.cri-o.Devices]}]"), firstClass + ".crioAnnotations", "custom payload"},
	{config(custom + ", runtimeClasses: [{name: a, createTimeoutSeconds: 60}]"), firstClass + ".createTimeoutSeconds", "custom payload"},
	{class("kataConfig: '# " + strings.Repeat("x", MaxSpecBytes) + "'"), "spec.config", "over the limit"},

	{config("installType: osnative, runtimeClasses: [{name: kata-clh}]"), firstClass + ".name", "serves only kata-qemu"},
	{config("installType: osnative, runtimeImage: r/r"), "spec.config.runtimeImage", "OS image"},
	{"openshift: {kernelArguments: [quiet, root=/dev/sda]}", "spec.openshift.kernelArguments[1]", "booting"},
	{"crio: {workloads: [{name: openshift-builder, activationAnnotation: a}]}", "spec.crio.workloads[0].name", "OpenShift's own"},
	{"crio: {workloads: [{name: a, activationAnnotation: io.openshift.builder}]}", "spec.crio.workloads[0].activationAnnotation", "openshift-builder"},
	{"crio: {workloads: [{name: a, activationAnnotation: x}, {name: b, activationAnnotation: x}]}", "spec.crio.workloads[1].activationAnnotation", "at random"},
	{"crio: {workloads: [{name: a, activationAnnotation: ''}]}", "spec.crio.workloads[0].activationAnnotation", "not valid"},

	{"installMethod: DaemonSet\nopenshift: {pool: infra}", "spec.openshift.pool", "needs a MachineConfig"},
	{"crio: {subIDs: [{user: core, start: 100000, count: 65536}]}", "spec.crio.subIDs", "no range for the user containers"},
	{"installMethod: DaemonSet\nopenshift: {kernelArguments: [a]}", "spec.openshift.kernelArguments", "needs a MachineConfig"},
	{"installMethod: DaemonSet\ncrio: {subIDs: [{start: 100000, count: 65536}]}", "spec.crio.subIDs", "needs a MachineConfig"},
	{"installMethod: DaemonSet\n" + config("installType: osnative"), "spec.config.installType", "needs a MachineConfig"},

	{"installMethod: MachineConfig\n" + config(custom), "spec.installMethod", "spec.config.installCmd makes this a custom payload"},
	{"installMethod: External\n" + config(custom), "spec.installMethod", "custom payload"},
	{"expectNodes: true\n" + config(custom), "spec.expectNodes", "custom payload"},
	{"installerImage: r/i\n" + config(custom), "spec.installerImage", "custom payload"},
	{"selinux: {fileContexts: [{path: /opt/kata, type: a_t}]}\n" + config(custom), "spec.selinux.fileContexts", "custom payload"},
	{"crio: {workloads: [{name: a}]}\n" + config(custom), "spec.crio.workloads", "custom payload"},
	{"openshift: {pool: a}\n" + config(custom), "spec.openshift.pool", "custom payload"},
	{config(custom + ", runtimeImage: r/r"), "spec.config.runtimeImage", "custom payload"},
	{config(custom + ", guestKernelImage: r/r"), "spec.config.guestKernelImage", "custom payload"},
	{config(custom + ", guestInitrdImage: r/r"), "spec.config.guestInitrdImage", "custom payload"},
	{config(custom + ", runtimeClasses: [{name: a, kataConfig: a=1}]"), firstClass + ".kataConfig", "custom payload"},
	{config(custom + ", runtimeClasses: [{name: a, allowedAnnotations: [a]}]"), firstClass + ".allowedAnnotations", "custom payload"},
	{config("preInstall: {image: r/own}"), "spec.config.installCmd", "spec.config.preInstall.image makes"},
	{config(custom + ", installerVolumeMounts: [{name: a, mountPath: /a}]"), "spec.config.installerVolumeMounts[0].name", "no volume"},
	{config(custom + ", postUninstall: {image: r/own, volumes: [{name: a}, {name: a}]}"), "spec.config.postUninstall.volumes[1].name", "used twice"},
	{config(custom + ", installerVolumes: [{name: a}], installerVolumeMounts: [{name: a, mountPath: /a}, {name: a, mountPath: /a}]"), "spec.config.installerVolumeMounts[1].mountPath", "used twice"},

	{env("INSTALLATION_PREFIX", "/usr/kata"), firstVariable, "INSTALLATION_PREFIX is not supported"},
	{env("MULTI_INSTALL_SUFFIX", "b"), firstVariable, "MULTI_INSTALL_SUFFIX is not supported"},
	{env("HOST_OS", "cbl-mariner"), firstVariable, "HOST_OS is not supported"},
	{env("EXPERIMENTAL_SETUP_SNAPSHOTTER", "nydus,devmapper"), firstVariable, `"devmapper"`},
	{env("INSTALL_OFFICIAL_CONTAINERD", "true"), firstVariable, "INSTALL_OFFICIAL_CONTAINERD is not supported"},
	{env("INSTALL_VFIO_GPU_CONTAINERD", "true"), firstVariable, "never replaced"},
	{config("postUninstall: {image: r/reqs-payload, environmentVariables: [{name: INSTALL_COCO_CONTAINERD, value: 'true'}]}"), "spec.config.postUninstall.environmentVariables[0]", "never replaced"},
	{env("AGENT_NO_PROXY", strings.Repeat("a,", maxValueBytes)), firstVariable, "over the limit"},
	{env("DEBUG", "maybe"), firstVariable, "true or false"},
	{env("SHIMS", "qemu fc"), firstVariable, "differs from the classes"},
	{env("AGENT_HTTPS_PROXY", "http://u:secret@p init=/bin/sh"), firstVariable, "kernel command line"},
	{env("AGENT_HTTPS_PROXY", "qemu=http://a;http://u:secret@p"), firstVariable, "no shim"},
	{env("ALLOWED_HYPERVISOR_ANNOTATIONS", `a"]`), firstVariable, "not a hypervisor setting"},
}

var warnings = []expectation{
	{"installMethod: External\nrollout: {approval: Manual}", "spec.rollout.approval", "rolls nothing out"},
	{class("allowedAnnotations: [runtime.disable_new_netn]"), firstClass + ".allowedAnnotations[0]", "the nearest is io.katacontainers.config.runtime.disable_new_netns"},
	{config("runtimeClasses: [{name: kata-qmeu}]"), firstClass + ".name", "nearest known is kata-qemu"},
	{config("runtimeClasses: [{name: kata-cl-runtime-rs}]"), firstClass + ".name", "nearest known is kata-clh-runtime-rs"},
	{config("runtimeClasses: [{name: kata-tdx}]"), firstClass + ".name", "nearest known is kata-qemu-tdx"},
	{config("runtimeClasses: [{name: kata-snp-runtime-rs}]"), firstClass + ".name", "nearest known is kata-qemu-snp-runtime-rs"},
	{config("runtimeClasses: [{name: kata-coco}]"), firstClass + ".name", "nearest known is kata-qemu-"},
	{config("runtimeClasses: [{name: kata-big, shim: qmeu}]"), firstClass + ".shim", "nearest known is qemu"},
	{class("allowedAnnotations: [default_memroy]"), firstClass + ".allowedAnnotations[0]", "the nearest is default_memory"},
	{ofRelease("latest", "kata-qemu", "hypervisor.qemu.default_memroy = 4096"), firstClass + ".kataConfig", "did you mean default_memory?"},
	{class(`createTimeoutSeconds: 300, kataConfig: "runtime.create_container_timeout = 90"`), firstClass + ".createTimeoutSeconds", "keep one"},
	{ofRelease("3.23.0", "kata-qemu-tdx", `hypervisor.qemu.kernel_params = "quiet"`), firstClass + ".kataConfig", "rootfs_verity.hash"},
	{ofRelease("4.1.0", "kata-qemu", `hypervisor.qemu.initrd = "/boot/i"`), firstClass + ".kataConfig", `add image = ""`},
	{config("runtimeClasses: [{name: kata-qemu-snp, pulltype: guest-pull, overhead: {memory: 1Gi}}]"), firstClass + ".overhead[memory]", "below Kata's 2048Mi"},
	{class(`kataConfig: "[hypervisor.qemu]\ndefault_memory = 4096"`), firstClass + ".overhead[memory]", "set it to 4096Mi"},
	{class("overhead: {memory: 320m}"), firstClass + ".overhead[memory]", "less than one mebibyte"},
	{class("kataConfig: default_memory = 1"), firstClass + ".kataConfig", `no top-level "default_memory"`},
	{class("kataConfig: '[hypervisor.clh]'"), firstClass + ".kataConfig", "use [hypervisor.qemu]"},
	{config("runtimeClasses: [{name: kata-qemu}], runtimeClassNames: [kata-clh]"), "spec.config.runtimeClassNames", "no effect"},
	{config("installType: osnative"), "spec.config.payloadImage", "not used"},
	{config("osNativeRepo: r"), "spec.config.osNativeRepo", "no effect"},
	{config("imagePullSecret: {name: a}, ImagePullSecret: {name: b}"), "spec.config.ImagePullSecret", "no effect"},
	{config("uninstallDoneLabel: {a: b}"), "spec.config.uninstallDoneLabel", "no effect"},
	{config("installerVolumes: [{name: k3s, hostPath: {path: /var/lib/rancher}}]"), "spec.config.installerVolumes[0]", "no effect"},
	{config("preInstall: {image: r/reqs-payload, volumeMounts: [{name: a, mountPath: /a}]}"), "spec.config.preInstall.volumeMounts[0]", "no effect"},
	{config("preInstall: {cmd: [a]}"), "spec.config.preInstall", "has no image"},
	{config("installCmd: [/own.sh]"), "spec.config.uninstallCmd", "leaves the payload's files"},
	{"installMethod: MachineConfig\nrollout: {restartTimeoutSeconds: 90}", "spec.rollout.restartTimeoutSeconds", "no effect"},
	{"installMethod: DaemonSet\nopenshift: {updateStrategy: RestartRuntime}", "spec.openshift.updateStrategy", "no effect"},
	{"installMethod: DaemonSet\nopenshift: {paused: true}", "spec.openshift.paused", "no effect"},
	{"openshift: {updateStrategy: RestartRuntime}\n" + config(custom), "spec.openshift.updateStrategy", "no effect"},
	{"rollout: {skipPreflight: true}\n" + config(custom), "spec.rollout.skipPreflight", "no effect"},
	{"rollout: {approval: Manual}\n" + config(custom), "spec.rollout.approval", "no effect"},
	{"rollout: {onFailure: Halt}\n" + config(custom), "spec.rollout.onFailure", "no effect"},
	{"rollout: {canary: {disabled: true}}\n" + config(custom), "spec.rollout.canary", "no effect"},
	{"openshift: {pool: infra}\nrollout: {maxUnavailable: 2}", "spec.rollout.maxUnavailable", "keeps its own"},
	{"crio: {subIDs: [{start: 100000, count: 100}]}", "spec.crio.subIDs", "containers 100 IDs"},
	{"openshift: {updateStrategy: Reboot, kernelArguments: [rd.break=pre-mount]}", "spec.openshift.kernelArguments[0]", "stops a node's boot"},
	{"openshift: {kernelArguments: [quiet, emergency]}", "spec.openshift.kernelArguments[1]", "stops a node's boot"},
	{"openshift: {kernelArguments: [mem=64G, mem=1T, mem=4096M, mem=512M]}", "spec.openshift.kernelArguments[3]", "too little memory"},
	{"openshift: {kernelArguments: [mem=4096]}", "spec.openshift.kernelArguments[0]", "too little memory"},

	{env("AGENT_HTTP_PROXY", "http://u:secret@p"), firstVariable, "did you mean AGENT_HTTPS_PROXY?"},
	{env("CONFIGURE_CC", "yes"), firstVariable, "remove it"},
	{env("AGENT_NO_PROXY", "fc=a"), firstVariable, `"fc", which no class uses`},
	{env("DEFAULT_SHIM", "qemu"), firstVariable, "defaultRuntimeClassName"},
	{env("CREATE_RUNTIMECLASSES", "false"), firstVariable, "always made"},
	{config("environmentVariables: [{name: EXPERIMENTAL_SETUP_SNAPSHOTTER, value: nydus}]"), firstVariable, "no class uses nydus"},
	{config("environmentVariables: [{name: AGENT_HTTPS_PROXY, valueFrom: {secretKeyRef: {key: a}}}]"), firstVariable, "valueFrom"},
	{config("environmentVariables: [{name: DEBUG, value: 'true'}, {name: DEBUG, value: 'false'}]"), firstVariable, "set again"},
	{config("preInstall: {image: r/reqs-payload, environmentVariables: [{name: DEBUG, value: 'true'}]}"), "spec.config.preInstall.environmentVariables[0]", "move it"},
	{config("postUninstall: {image: r/reqs-payload, environmentVariables: [{name: INSTALL_NYDUS_SNAPSHOTTER, value: 'false'}]}"), "spec.config.postUninstall.environmentVariables", "no effect here"},
}

func (e expectation) check(t *testing.T, got []Finding) {
	t.Helper()
	if !slices.ContainsFunc(got, func(f Finding) bool { return f.Field == e.field && strings.Contains(f.Message, e.message) }) {
		t.Errorf("want %s: ...%s..., got %q", e.field, e.message, got)
	}
	if text := fmt.Sprint(got); strings.Contains(text, "secret@") || strings.Contains(text, "%!") {
		t.Errorf("a message shows a password or a bad format: %s", text)
	}
}

func TestRefusals(t *testing.T) {
	for _, tt := range slices.Concat(refusals, attestationRefusals) {
		t.Run(tt.field+" "+tt.message, func(t *testing.T) {
			r, findings := Resolve(parse(t, tt.spec))
			tt.check(t, findings.Errors)
			if r.InstallDone.Key == "" || r.UninstallDone.Key == "" || r.PullPolicy == "" {
				t.Errorf("removal lacks its defaults: %+v", r)
			}
		})
	}
}

func TestWarnings(t *testing.T) {
	for _, tt := range slices.Concat(warnings, attestationWarnings) {
		t.Run(tt.field+" "+tt.message, func(t *testing.T) {
			_, findings := Resolve(parse(t, tt.spec))
			tt.check(t, findings.Warnings)
			if len(findings.Errors) > 0 || len(findings.Warnings) > 1 {
				t.Errorf("want that warning alone, got %q", findings)
			}
		})
	}
}

func TestRestartRuntimeWarnsOnceWhenAutoMeansDaemonSet(t *testing.T) {
	const restart = "openshift: {updateStrategy: RestartRuntime}"
	for _, tt := range []struct {
		name, spec string
		chosen     v1beta1.InstallMethod
		want       int
	}{
		{"Auto means DaemonSet", restart, v1beta1.MethodDaemonSet, 1},
		{"Auto means MachineConfig", restart, v1beta1.MethodMachineConfig, 0},
		{"DaemonSet is asked for", "installMethod: DaemonSet\n" + restart, v1beta1.MethodDaemonSet, 1},
		{"the default strategy", "openshift: {updateStrategy: Reboot}", v1beta1.MethodDaemonSet, 0},
	} {
		t.Run(tt.name, func(t *testing.T) {
			cr := parse(t, tt.spec)
			_, findings := Resolve(cr)
			got := slices.Concat(findings.Warnings, AutoWarnings(cr, tt.chosen))
			if len(got) != tt.want || strings.Count(fmt.Sprint(got), "spec.openshift.updateStrategy") != tt.want {
				t.Errorf("want %d warnings about updateStrategy, got %q", tt.want, got)
			}
		})
	}
}

// A field added to the API fails this until a case above shows what it does.
func TestEverySpecFieldHasACase(t *testing.T) {
	var specs strings.Builder
	fmt.Fprintln(&specs, clusterSideSpec, acceptsRoot)
	for _, tt := range effects {
		fmt.Fprintln(&specs, tt.spec)
	}
	for _, tt := range slices.Concat(refusals, warnings, attestationRefusals, attestationWarnings, []expectation{{spec: everySetting}}) {
		fmt.Fprintln(&specs, tt.spec)
	}
	var visit func(reflect.Type)
	visit = func(at reflect.Type) {
		for at.Kind() == reflect.Pointer || at.Kind() == reflect.Slice {
			at = at.Elem()
		}
		if at.Kind() != reflect.Struct || at.PkgPath() != reflect.TypeFor[v1beta1.CcRuntime]().PkgPath() {
			return
		}
		for _, f := range reflect.VisibleFields(at) {
			name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
			if !regexp.MustCompile(`\b` + name + `:`).MatchString(specs.String()) {
				t.Errorf("no case sets %s.%s", at.Name(), name)
			}
			visit(f.Type)
		}
	}
	visit(reflect.TypeFor[v1beta1.CcRuntimeSpec]())
}
