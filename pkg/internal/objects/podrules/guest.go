package podrules

import (
	"github.com/ccruntime/ccruntime/pkg/internal/config/initdata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
)

const (
	// HandlerAnnotation tells containerd which handler an image is pulled for.
	HandlerAnnotation = "io.containerd.cri.runtime-handler"

	kernelParamsAnnotation = kata.HypervisorPrefix + "kernel_params"
	forcedPullAnnotation   = kata.ConfigPrefix + "runtime.experimental_force_guest_pull"
)

// execsOf is the CEL that names the containers' probes or hooks in a field, if they run a command that is not known to be allowed.
func execsOf(field, path string) string {
	exec := `c.?` + path + `.?exec`
	return `$containers.filter(c, ` + exec + `.hasValue() && !(` + isExcepted(exec+`.?command.orValue([])`) + `))
		.map(c, "` + field + `.exec of " + c.?name.orValue(""))`
}

var guestVariables = []Variable{
	{"pullsInGuest", `$facts.pullsInGuest == "true" || ` + annotation(forcedPullAnnotation) + ` == "true"`},
	{"kernelParams", annotation(kernelParamsAnnotation) + `.findAll("[^\\s\"]+")`},
	{"paramNames", `$kernelParams.map(word, word.split("=")[0])`},
	{"imageParams", Literal(initdata.ImageParams) + `.filter(name, name in $paramNames)`},
	{"readsImageParams", `$pullsInGuest && $initData.hasImageSettings == "no"`},

	// OpenShift gives every pod a secret for its own registry, which matters only to a pod with an image from there.
	{"pullSecrets", `$spec.?imagePullSecrets.orValue([]).map(secret, secret.?name.orValue("")).filter(name, name != "" &&
		(!name.matches("-dockercfg-[a-z0-9]{5}$") || $containers.exists(c, c.?image.orValue("").startsWith("image-registry.openshift-image-registry."))))`},
	{"logsIn", `$initData.hasLogin == "yes" || $readsImageParams && "` + initdata.LoginParam + `" in $imageParams`},
	{"withImagesUser", `$containers.filter(c, !c.?securityContext.?runAsUser.or($spec.?securityContext.?runAsUser).hasValue() ||
		!c.?securityContext.?runAsGroup.or($spec.?securityContext.?runAsGroup).hasValue()).map(c, c.?name.orValue(""))`},

	{"execs", execsOf("startupProbe", "startupProbe") + ` + ` + execsOf("livenessProbe", "livenessProbe") + ` + ` +
		execsOf("readinessProbe", "readinessProbe") + ` + ` +
		execsOf("lifecycle.postStart", "lifecycle.?postStart") + ` + ` + execsOf("lifecycle.preStop", "lifecycle.?preStop")},
}

const (
	useInitData = `set the same in the initdata, or have an admin set it in the CcRuntime's spec.attestation`
	avoidExec   = `use httpGet, tcpSocket, grpc or sleep instead, or give the pod a policy of its own with ccruntime protect`
)

var guestRules = []Rule{{
	Name: "pull-on-host", Subject: HandlerAnnotation, Answer: Unknown,
	when:    `!$isOnCRIO && $facts.nydusHandler != "" && ` + annotation(HandlerAnnotation) + ` != $facts.nydusHandler`,
	message: `set it to {$facts.nydusHandler}, or containerd may pull the images on the host, where the guest cannot use them`,
}, {
	Name: "no-initdata", Subject: initdata.Annotation, Answer: No,
	when: `!$isOnCRIO && $facts.needsOwnInitData == "true" && !$bringsInitData`,
	message: `containerd cannot give it to pods of {$className} by default, so the pod cannot attest, and a locked guest does not start: ` +
		initdata.AddAdvice,
}, {
	Name: "no-policy", Subject: initdata.Annotation, Answer: No,
	when:    `$facts.isLocked == "true" && $initData.hasPolicy == "no"`,
	message: `has no policy.rego, and the guest of {$className} refuses every request until it has one: add one, or use ccruntime protect`,
}, {
	Name: "ignored-image-params", Subject: kernelParamsAnnotation, Answer: No,
	when:    `size($imageParams) > 0 && $pullsInGuest && $initData.hasImageSettings == "yes"`,
	message: `the guest ignores {$imageParams...}, because its initdata has image settings of its own: ` + useInitData,
}, {
	Name: "perhaps-ignored-image-params", Subject: kernelParamsAnnotation, Answer: Unknown,
	when:    `size($imageParams) > 0 && $pullsInGuest && $initData.hasImageSettings == "unknown"`,
	message: `the guest ignores {$imageParams...} if its initdata has any image setting: ` + useInitData + `{$unreadAdvice}`,
}, {
	Name: "image-params-without-guest-pull", Subject: kernelParamsAnnotation, Answer: No,
	when:    `size($imageParams) > 0 && !$pullsInGuest`,
	message: `{$imageParams...} has no effect, because {$className} pulls images on the host: use a confidential class`,
}, {
	Name: "unused-image-policy", Subject: kernelParamsAnnotation, Answer: No,
	when: `$readsImageParams && ("` + initdata.ImagePolicyParam + `" in $imageParams) != ("` + initdata.SignaturesParam + `=true" in $kernelParams)`,
	message: `the guest checks signatures only if it has both ` + initdata.SignaturesParam + `=true and ` + initdata.ImagePolicyParam + `:
		add the other`,
}, {
	Name: "ignored-broker-param", Subject: kernelParamsAnnotation, Answer: No,
	when:    `"` + initdata.BrokerParam + `" in $paramNames && $initData.namesBroker == "yes"`,
	message: `the guest ignores ` + initdata.BrokerParam + `, because its initdata names a key broker: ` + useInitData,
}, {
	Name: "perhaps-ignored-broker-param", Subject: kernelParamsAnnotation, Answer: Unknown,
	when:    `"` + initdata.BrokerParam + `" in $paramNames && $initData.namesBroker == "unknown"`,
	message: `the guest ignores ` + initdata.BrokerParam + ` if its initdata names a key broker: ` + useInitData + `{$unreadAdvice}`,
}, {
	// The peer-pods adaptor passes a pod's secrets on to its guest.
	Name: "pull-secrets", Subject: "imagePullSecrets", Answer: Unknown,
	when: `$pullsInGuest && $facts.sizing != "cloud" && size($pullSecrets) > 0 && !$logsIn`,
	message: `{$pullSecrets...} serves only the host, and the guest of {$className} pulls with no login unless its initdata has a credentialsURI:
		have an admin set spec.attestation.images.credentialsURI, or remove the secret if the images are public`,
}, {
	Name: "images-user", Subject: "securityContext", Answer: Yes,
	when: `$pullsInGuest && size($withImagesUser) > 0`,
	message: `the host cannot read the users of an image that the guest pulls, so {$withImagesUser...} may run with other IDs than its image names:
		set runAsUser and runAsGroup`,
}, {
	Name: "refused-exec", Subject: "exec", Answer: No,
	when:    `size($execs) > 0 && $allowsExec == "no"`,
	message: `the guest's agent policy refuses {$execs...}: ` + avoidExec,
}, {
	Name: "perhaps-refused-exec", Subject: "exec", Answer: Unknown,
	when:    `size($execs) > 0 && $allowsExec == "unknown"`,
	message: `it is unknown whether the guest's agent policy allows {$execs...}: ` + avoidExec + `{$unreadAdvice}`,
}}
