package main

import (
	"fmt"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// rule is something that the CLI refuses too. In holds, SPEC stands for the spec and CONFIG for spec.config.
// It must give true or false for every spec, and never an error, or a stored object could not be edited.
type rule struct{ holds, message string }

// withRules has the API server refuse a new object that breaks a rule, and an edit that is the first to break one.
// An object that was stored with the fault stays free to edit and to delete.
//
// Kubernetes before 1.30 cannot say that in one rule. But we give the status a default, and the API server drops
// the status of a new object before it checks the rules, so only a new object has none.
func withRules(root *apiextensionsv1.JSONSchemaProps) {
	status := root.Properties["status"]
	status.Default = &apiextensionsv1.JSON{Raw: []byte(`{"observedGeneration":-1}`)}
	root.Properties["status"] = status
	for _, r := range rules {
		of := func(object string) string {
			return strings.NewReplacer("SPEC", object+".spec", "CONFIG", object+".spec.config").Replace(r.holds)
		}
		root.XValidations = append(root.XValidations,
			apiextensionsv1.ValidationRule{Rule: fmt.Sprintf("has(self.status) || (%s)", of("self")), Message: r.message},
			apiextensionsv1.ValidationRule{Rule: fmt.Sprintf("(%s) || !(%s)", of("self"), of("oldSelf")), Message: r.message})
	}
}

// has is true if every step of a path is there.
func has(path string) string {
	steps := strings.Split(path, ".")
	var tests []string
	for end := 2; end <= len(steps); end++ {
		tests = append(tests, "has("+strings.Join(steps[:end], ".")+")")
	}
	return "(" + strings.Join(tests, " && ") + ")"
}

// filled is true if a string or a list is there and is not empty.
func filled(path string) string { return "(" + has(path) + " && size(" + path + ") > 0)" }

// each is true if a condition holds for every item of a list, which it calls x.
func each(list, condition string) string {
	return "(!" + has(list) + " || " + list + ".all(x, " + condition + "))"
}

func stockCommand(field, verb string) string {
	return fmt.Sprintf("(!has(CONFIG.%s) || CONFIG.%[1]s == ['/opt/kata-artifacts/scripts/kata-deploy.sh', '%s'])", field, verb)
}

func stockHook(hook string) string {
	return fmt.Sprintf("(!%s || !has(CONFIG.%s.cmd) && CONFIG.%[2]s.image.contains('/reqs-payload:'))", filled("CONFIG."+hook+".image"), hook)
}

// builtIn is true only where the built-in installer does the work. For rarer ways to write that, it is false.
var builtIn = "(" + strings.Join([]string{
	stockCommand("installCmd", "install"), stockCommand("uninstallCmd", "cleanup"), stockCommand("cleanupCmd", "reset"),
	stockHook("preInstall"), stockHook("postUninstall"),
}, " && ") + ")"

// isListed is true if the spec has a class of that name, and is otherwise if the spec lists no class.
func isListed(name, otherwise string) string {
	return fmt.Sprintf("(%s ? CONFIG.runtimeClasses.exists(c, c.name == %s) : %s ? %[2]s in CONFIG.runtimeClassNames : %[4]s)",
		filled("CONFIG.runtimeClasses"), name, filled("CONFIG.runtimeClassNames"), otherwise)
}

const validToleration = "(has(t.operator) && t.operator == 'Exists' ? !has(t.value) || t.value == '' : " +
	"(!has(t.operator) || t.operator == '' || t.operator == 'Equal') && has(t.key) && t.key != '') && " +
	"(has(t.effect) && t.effect == 'NoExecute' || !has(t.tolerationSeconds) && " +
	"(!has(t.effect) || t.effect == '' || t.effect == 'NoSchedule' || t.effect == 'PreferNoSchedule'))"

func tolerations(list string) string {
	return "(!has(" + list + ") || " + list + ".all(t, " + validToleration + "))"
}

const tolerationAdvice = ": give the operator Equal with a key, or Exists with no value; give the effect NoSchedule, PreferNoSchedule or NoExecute; " +
	"give tolerationSeconds only with NoExecute"

var isOSNative = "(has(CONFIG.installType) && CONFIG.installType == 'osnative')"

var rules = []rule{
	{
		each("CONFIG.runtimeClasses", "!has(x.pulltype) || x.pulltype == '' || x.pulltype == 'guest-pull'") + " || !" + builtIn,
		"spec.config.runtimeClasses[].pulltype: use guest-pull, or leave it empty",
	},
	{
		each("CONFIG.runtimeClasses", "x.name.startsWith('kata-')") + " || !" + builtIn,
		"spec.config.runtimeClasses[].name: must start with kata-, as in kata-qemu",
	},
	{
		"!" + filled("CONFIG.defaultRuntimeClassName") + " || " +
			isListed("CONFIG.defaultRuntimeClassName", "CONFIG.defaultRuntimeClassName == 'kata-qemu' || !"+builtIn),
		"spec.config.defaultRuntimeClassName: is not among the classes: add it to runtimeClasses, or name one of those",
	},
	{
		"!has(SPEC.runtimeName) || SPEC.runtimeName != 'enclave-cc' || " + filled("CONFIG.installCmd"),
		"spec.config.installCmd: enclave-cc installs itself: give its payload's own command",
	},
	{
		"!" + isOSNative + " || !" + filled("CONFIG.runtimeImage"),
		"spec.config.runtimeImage: cannot replace the files of the OS image: remove it, or set installType to bundle",
	},
	{
		"!has(SPEC.installMethod) || SPEC.installMethod != 'DaemonSet' || !(" +
			strings.Join([]string{filled("SPEC.openshift.pool"), filled("SPEC.openshift.kernelArguments"), filled("SPEC.crio.subIDs"), isOSNative}, " || ") + ")",
		"spec.installMethod: openshift.pool, openshift.kernelArguments, crio.subIDs and installType osnative need a MachineConfig: remove them, or set this to MachineConfig",
	},
	{
		each("SPEC.openshift.kernelArguments", "!x.matches('^((boot|init|ostree|root|systemd[.]unit)(=.*)?|selinux=0)$')"),
		"spec.openshift.kernelArguments: boot, init, ostree, root, systemd.unit and selinux=0 could keep the nodes from booting: remove them",
	},
	{
		"!" + filled("SPEC.crio.subIDs") + " || SPEC.crio.subIDs.exists(x, !has(x.user) || x.user == 'containers')",
		"spec.crio.subIDs: has no range for the user containers, which CRI-O needs: add one, such as start 200000 and count 16000000",
	},
	{
		each("SPEC.crio.workloads", "SPEC.crio.workloads.exists_one(y, y.activationAnnotation == x.activationAnnotation)"),
		"spec.crio.workloads[].activationAnnotation: two workloads have the same one: give each its own",
	},
	{
		each("SPEC.startupTaints", "!x.startsWith('node.kubernetes.io/') && !x.startsWith('node-role.kubernetes.io/')"),
		"spec.startupTaints: Kubernetes' own taints must not be lifted: use a key of your own, such as example.com/kata-not-ready",
	},
	{tolerations("SPEC.ccTolerations"), "spec.ccTolerations" + tolerationAdvice},
	{each("CONFIG.runtimeClasses", tolerations("x.tolerations")), "spec.config.runtimeClasses[].tolerations" + tolerationAdvice},
	{
		each("SPEC.ccNodeSelector.matchExpressions", "has(x.values) && size(x.values) > 0 ? x.operator == 'In' || x.operator == 'NotIn' : x.operator == 'Exists' || x.operator == 'DoesNotExist'"),
		"spec.ccNodeSelector.matchExpressions: give the operator In or NotIn with values, or Exists or DoesNotExist with none",
	},
	{
		each("SPEC.rollout.windows", "x.schedule.matches('^[[:space:]]*([^[:space:]=]+[[:space:]]+){4}[^[:space:]]+[[:space:]]*$')"),
		`spec.rollout.windows[].schedule: give minute, hour, day, month and weekday, such as "0 22 * * 1-5"; a time zone goes in timeZone`,
	},
	{
		each("SPEC.rollout.windows", "x.duration.matches('^[+]?([0-9.]+([^0-9.]?s|m|h))+$')"),
		"spec.rollout.windows[].duration: give hours and minutes, such as 4h, 90m or 48h",
	},
	{
		each("SPEC.rollout.canary.extraClasses", isListed("x.name", "x.name == 'kata-qemu'")),
		"spec.rollout.canary.extraClasses: names a class that is not in spec.config.runtimeClasses: add it there, or remove it here",
	},
	{
		"!" + has("SPEC.attestation.kbs") + " || SPEC.attestation.kbs.url.matches('^[[:space:]]*https?://[^@?#]+$')",
		"spec.attestation.kbs.url: write it like https://kbs.example.com, with no user name, password, ? or #",
	},
}
