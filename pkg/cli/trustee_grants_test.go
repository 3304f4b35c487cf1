package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/ccruntime/ccruntime/pkg/internal/config/initdata"
)

const (
	kataImage     = "quay.io/kata-containers/kata-deploy:"
	openDefault   = "default CreateContainerRequest := true\n"
	closedDefault = "default CreateContainerRequest := false\n"
	onlyOurApp    = closedDefault + "CreateContainerRequest if input.OCI.Process.Args == [\"/app\"]\n"
	withSNP       = " --snp-digests snp.txt --snp-tcb bootloader=1,tee=0,snp=1,microcode=1"
)

var withTDX = fmt.Sprintf(" --tdx mr_td=%[1]s,rtmr_1=%[1]s,rtmr_2=%[1]s,xfam=e702060000000000", strings.Repeat("a", 96))

// newGrantDesk has a CcRuntime with a current Kata, and in app.yaml a workload that runs only its own command.
func newGrantDesk(t *testing.T) desk {
	d := newDesk(t)
	d.write("cr.yaml", attestingRuntime(kataImage+"4.1.0", "{name: kata-qemu-snp}"))
	d.write("snp.txt", strings.Repeat("a", 96))
	d.write("app.yaml", podWithInitData(d.editedInitData(openDefault, onlyOurApp)))
	return d
}

func (d desk) editedInitData(old, replacement string) string {
	d.Helper()
	text := d.run(0, "", "initdata -f cr.yaml")
	if !strings.Contains(text, old) {
		d.Fatalf("the initdata has no %q", old)
	}
	return strings.Replace(text, old, replacement, 1)
}

func podWithInitData(text string) string {
	return pod("app", "kata-qemu-snp", "  annotations: {"+initdata.Annotation+": "+initdata.Encode(text)+"}\n")
}

// grantOf returns the part of a policy that lists what the initdata in a file gets.
func (d desk) grantOf(policy, file string) string {
	_, rest, _ := strings.Cut(policy, strings.TrimSpace(d.run(0, "", "initdata -o digest -f "+file)))
	grant, _, _ := strings.Cut(rest, "}")
	return grant
}

func TestASecretGoesToInitDataThatRunsAnyContainerOnlyOnRequest(t *testing.T) {
	d := newGrantDesk(t)
	d.write("bare.yaml", pod("app", "kata-qemu-snp", ""))
	withRule := func(request, rule string) string {
		text := d.editedInitData(openDefault, onlyOurApp+rule+"\n")
		return podWithInitData(strings.Replace(text, "default "+request+" := false\n", "", 1))
	}
	withoutPolicy, _, _ := strings.Cut(d.run(0, "", "initdata -f cr.yaml"), `"policy.rego"`)
	for name, manifest := range map[string]string{
		"the CcRuntime":              d.read("cr.yaml"),
		"the class's document":       d.run(0, "", "initdata -f cr.yaml"),
		"what --add-to wrote":        d.run(0, "", "initdata -f cr.yaml --add-to bare.yaml"),
		"a bare pod and a CcRuntime": d.read("bare.yaml") + "---\n" + d.read("cr.yaml"),
		"another first line":         podWithInitData(d.editedInitData("# Written", "# Edited")),
		"no policy":                  podWithInitData(withoutPolicy),
		"a second rule":              withRule("", "CreateContainerRequest if { true }"),
		"a policy that can be set":   withRule("SetPolicyRequest", "default SetPolicyRequest := true"),
		"failures that are ignored":  withRule("", "AllowRequestsFailingPolicy := true"),
		"exec of any command":        withRule("ExecProcessRequest", "default ExecProcessRequest := true"),
	} {
		d.write("open.yaml", manifest)
		for _, grant := range []string{"--grant open.yaml=default/app/key", "-f open.yaml --resource default/app/key"} {
			got := invoke(t, "", strings.Fields("ccruntime trustee "+grant+withSNP)...)
			leadsOn := strings.Contains(got.stderr, "ccruntime protect") && strings.Contains(got.stderr, "--any-workload")
			if got.code != 1 || got.stdout != "" || !leadsOn {
				t.Errorf("%s, with %s: exit code %d, %q", name, grant, got.code, got.stderr)
				continue
			}
			d.run(0, "", "trustee --any-workload "+grant+withSNP)
			d.run(0, "for trials only", "trustee --trial "+grant)
		}
	}
}

func TestAGrantGoesToTheWorkloadThoughItsFileHoldsTheCcRuntime(t *testing.T) {
	d := newGrantDesk(t)
	for _, manifest := range []string{d.read("cr.yaml") + "---\n" + d.read("app.yaml"), d.read("app.yaml") + "---\n" + d.read("cr.yaml")} {
		d.write("all.yaml", manifest)
		policy := d.run(0, "", "trustee -o policy --grant all.yaml=default/app/key"+withSNP)
		if !strings.Contains(d.grantOf(policy, "app.yaml"), `"key"`) || d.grantOf(policy, "cr.yaml") != "" {
			t.Errorf("got:\n%s", policy)
		}
	}
}

func TestAClassGetsNoSecretByTheWay(t *testing.T) {
	d := newGrantDesk(t)
	const line = "trustee -o policy -f cr.yaml --grant app.yaml=default/app/key" + withSNP
	original := d.read("cr.yaml")
	d.write("cr.yaml", strings.Replace(original, "canaryResource", "images: {policyURI: a/b/signers, credentialsURI: a/b/login}, canaryResource", 1))
	grant := d.grantOf(d.run(0, "a/b/login", line), "cr.yaml")
	if !strings.Contains(grant, "ping") || !strings.Contains(grant, "signers") || strings.Contains(grant, "login") {
		t.Errorf("the class gets %s", grant)
	}
	if grant := d.grantOf(d.run(0, "", line+" --any-workload"), "cr.yaml"); !strings.Contains(grant, "login") {
		t.Errorf("with --any-workload, the class gets %s", grant)
	}
	d.write("cr.yaml", strings.Replace(original, "default/canary/ping", "default/app/key", 1))
	d.run(1, "canaryResource", line)
}

func TestNoMessageLeadsToASharedDigest(t *testing.T) {
	d := newGrantDesk(t)
	d.write("bare.yaml", pod("app", "kata-qemu-snp", ""))
	got := invoke(t, "", strings.Fields("ccruntime trustee --grant bare.yaml=default/app/key"+withSNP)...)
	if got.code != 1 || !strings.Contains(got.stderr, "ccruntime protect") || strings.Contains(got.stderr, "--add-to") {
		t.Errorf("got %+v", got)
	}
	// A CcRuntime that needs no resource still says which Kata the guests have.
	d.write("cr.yaml", strings.Replace(d.read("cr.yaml"), ", canaryResource: default/canary/ping", "", 1))
	d.run(0, "", "trustee -f cr.yaml --grant app.yaml=default/app/key"+withSNP)
	d.run(1, "--grant", "trustee -f cr.yaml"+withSNP)
}

func TestGenpolicysLimitIsToldUnlessImagesAreSigned(t *testing.T) {
	d := newGrantDesk(t)
	for images, wantsWarning := range map[string]bool{"": true, "images: {policyURI: a/b/signers},": false} {
		d.write("cr.yaml", strings.Replace(attestingRuntime(kataImage+"4.1.0", "{name: kata-qemu-snp}"), "canaryResource", images+" canaryResource", 1))
		d.write("app.yaml", podWithInitData(d.editedInitData(openDefault, onlyOurApp+"policy_data := {}\n")))
		got := invoke(t, "", strings.Fields("ccruntime trustee -f cr.yaml --grant app.yaml=default/app/key"+withSNP)...)
		if got.code != 0 || strings.Contains(got.stderr, "but not its image") != wantsWarning {
			t.Errorf("with %q: exit code %d, %q", images, got.code, got.stderr)
		}
	}
}

func TestAKataWithPublishedHolesIsRefused(t *testing.T) {
	d := newGrantDesk(t)
	const line = "trustee -f cr.yaml -f other.yaml --grant app.yaml=default/app/key" + withSNP
	digest := "@sha256:" + strings.Repeat("a", 64)
	for tag, hole := range map[string]string{
		"3.20.0": "CVE-2025-58354", "3.23.0" + digest: "symbolic links", "3.28.0-amd64": "symbolic links", "3.32.0": "shared folder", "4.0.0": "mounts",
	} {
		d.write("other.yaml", attestingRuntime(kataImage+tag, "{name: kata-qemu-tdx}"))
		d.run(1, hole, line)
		d.run(1, "--allow-vulnerable-kata", line+" --any-workload")
		d.run(0, hole, line+" --allow-vulnerable-kata")
		d.run(0, "for trials only", "trustee -f other.yaml --trial")
	}
	d.write("all.yaml", d.read("app.yaml")+"---\n"+d.read("other.yaml"))
	d.run(1, "--allow-vulnerable-kata", "trustee --grant all.yaml=default/app/key"+withSNP)
	d.write("old.json", `{"version": 1, "payload": "`+kataImage+"3.27.0"+digest+`", "digests": [{"digest": "`+strings.Repeat("b", 96)+`"}]}`)
	d.run(1, "old.json: Kata 3.27", "trustee -f cr.yaml --snp-digests old.json"+withSNP)
}

func TestAKataThatCannotBeToldIsNotPassedInSilence(t *testing.T) {
	d := newGrantDesk(t)
	const grant = " --grant app.yaml=default/app/key" + withSNP
	current := d.read("cr.yaml")
	for _, unknown := range []string{
		attestingRuntime("quay.io/kata-containers/kata-deploy@sha256:"+strings.Repeat("a", 64), "{name: kata-qemu-snp}"),
		attestingRuntime(kataImage+"latest", "{name: kata-qemu-snp}"),
		attestingRuntime("example.com/payload:4.1.0", "{name: kata-qemu-snp}"),
		current + "    runtimeImage: example.com/runtime:1\n",
	} {
		d.write("other.yaml", unknown)
		d.run(0, "other.yaml: cannot tell which release of Kata", "trustee -f other.yaml"+grant)
	}
	d.run(0, "cannot tell which release of Kata", "trustee"+grant)
	for _, tag := range []string{"4.1.0", "4.10.2", "5.0.0"} {
		d.write("other.yaml", attestingRuntime(kataImage+tag, "{name: kata-qemu-snp}"))
		if got := invoke(t, "", strings.Fields("ccruntime trustee -f other.yaml"+grant)...); got.code != 0 || strings.Contains(got.stderr, "release of Kata") {
			t.Errorf("%s: exit code %d, %q", tag, got.code, got.stderr)
		}
	}
}

func TestAGuestWithDebugSettingsIsRefused(t *testing.T) {
	d := newGrantDesk(t)
	const line = "trustee -f debug.yaml --grant app.yaml=default/app/key"
	classes := func(list string) string { return attestingRuntime(kataImage+"4.1.0", list) }
	for _, cr := range []string{
		classes("{name: kata-qemu-tdx}") + "    debug: true\n",
		classes("{name: kata-qemu-tdx}, {name: kata-look, shim: qemu-tdx-runtime-rs, debug: true}"),
		classes(`{name: kata-qemu-tdx, kataConfig: "agent.kata.debug_console_enabled = true"}`),
		classes(`{name: kata-qemu-tdx, kataConfig: "agent.kata.enable_debug = true"}`),
		classes(`{name: kata-qemu-tdx, kataConfig: "hypervisor.qemu.kernel_params = 'a=b agent.debug_console'"}`),
		classes("{name: kata-qemu-snp, debug: true}"),
	} {
		d.write("debug.yaml", cr)
		d.run(1, "--allow-debug-guests", line+withTDX+withSNP)
		d.run(0, "debug", line+withTDX+withSNP+" --allow-debug-guests")
		d.run(0, "for trials only", line+" --trial")
	}
	d.write("debug.yaml", classes("{name: kata-qemu-tdx}, {name: kata-qemu, debug: true}, {name: kata-qemu-snp, debug: true}"))
	d.run(0, "", line+withTDX)
	d.write("debug.json", `{"version": 1, "cmdline": "quiet agent.debug_console", "digests": [{"digest": "`+strings.Repeat("b", 96)+`"}]}`)
	d.run(1, "--allow-debug-guests", "trustee -f cr.yaml --snp-digests debug.json"+withSNP)
}

func TestTheManifestsMakeABrokerThatVerifiesTokens(t *testing.T) {
	d := newGrantDesk(t)
	const line = "trustee -f cr.yaml -n kbs --trustee-config mine" + withSNP
	documents := strings.Split(d.run(0, "trustee-tls-cert", line), "---\n")
	// The TrusteeConfig is last, so that no broker starts with the operator's own policy.
	const want = `apiVersion: confidentialcontainers.org/v1alpha1
kind: TrusteeConfig
metadata:
  name: mine
  namespace: kbs
spec:
  attestationTokenVerificationSpec:
    tlsSecretName: trustee-token-cert
  httpsSpec:
    tlsSecretName: trustee-tls-cert
  profileType: Restricted
`
	if len(documents) != 4 || documents[3] != want {
		t.Fatalf("got %d documents, and the last is:\n%s", len(documents), documents[len(documents)-1])
	}
	// The operator keeps this ConfigMap when the profile changes.
	var configMap corev1.ConfigMap
	var config struct {
		Token struct {
			TrustsHeader *bool `toml:"insecure_header_jwk"`
		} `toml:"attestation_token"`
	}
	d.must(yaml.UnmarshalStrict([]byte(documents[2]), &configMap))
	d.must(toml.Unmarshal([]byte(configMap.Data["kbs-config.toml"]), &config))
	if configMap.Name != "mine-kbs-config" || config.Token.TrustsHeader == nil || *config.Token.TrustsHeader {
		t.Errorf("got %s", documents[2])
	}

	if out := d.run(0, "", line+" --tls-secret web --token-secret signer"); !strings.Contains(out, "signer\n  httpsSpec:\n    tlsSecretName: web\n") {
		t.Errorf("got %s", out)
	}
	if out := d.run(0, "insecure_header_jwk = false", line+" --keep-broker-config"); out != documents[0]+"---\n"+documents[1] {
		t.Errorf("got %s", out)
	}
	d.run(0, "insecure_header_jwk = false", line+" -o policy-request")
	d.run(0, "insecure_header_jwk = false", line+" --output-dir out")
	d.run(2, "--tls-secret", line+" --tls-secret Not_A_Name")
	d.write("cr.yaml", strings.Replace(d.read("cr.yaml"), "https://", "http://", 1))
	d.run(0, "answers only HTTPS", line)
}

func TestOneWorkloadGetsNoSecretWhileATrustedGuestIsNotLocked(t *testing.T) {
	d := newGrantDesk(t)
	const line = "trustee -f other.yaml --grant app.yaml=default/app/key" + withSNP
	current := d.read("cr.yaml")
	for why, runtime := range map[string]string{
		"boots an initrd":          current + "    guestInitrdImage: example.com/initrd:1\n",
		"has no systemd":           attestingRuntime(kataImage+"4.1.0", "{name: kata-qemu-nvidia-gpu-snp}"),
		"allowPodsWithoutInitData": strings.Replace(current, "canaryResource", "allowPodsWithoutInitData: true, canaryResource", 1),
	} {
		d.write("other.yaml", runtime)
		d.run(1, why, line)
		d.run(0, why, line+" --any-workload")
	}
	d.write("other.yaml", current)
	d.run(0, "cannot tell whether the guests with these reference values are locked", line)
	d.write("old.json", `{"version": 1, "cmdline": "quiet", "digests": [{"digest": "`+strings.Repeat("b", 96)+`"}]}`)
	d.run(1, "old.json: its guests are not locked", line+" --snp-digests old.json")
}

func TestTheKeysOfAnImagePolicyAreGrantedOrAskedFor(t *testing.T) {
	d := newGrantDesk(t)
	const line = "trustee -f cr.yaml --trial -o policy"
	const policy = `{"default": [{"type": "signedBy", "keyPath": "kbs:///default/signers/all"}], ` +
		`"transports": {"docker": {"example.com": [{"type": "sigstoreSigned", "keyPath": "kbs:///default/signers/team"}]}}}`
	withImages := func(images string) {
		d.write("cr.yaml", strings.Replace(attestingRuntime(kataImage+"4.1.0", "{name: kata-qemu-coco-dev}"), "canaryResource", "images: {"+images+"}, canaryResource", 1))
	}
	withImages("policy: '" + policy + "'")
	inline := d.run(0, "", line)
	withImages("policyURI: default/images/policy")
	d.run(0, "the keys that the image policy default/images/policy names cannot be seen", line)
	d.write("policy.json", policy)
	d.write("trust.yaml", "{kind: Trust, version: 1, name: a, runtimes: [{file: cr.yaml}], files: {default/images/policy: policy.json}}")
	for _, got := range []string{inline, d.run(0, "", "trustee -f trust.yaml -o policy")} {
		if !strings.Contains(got, `["default","signers","team"]`) || !strings.Contains(got, `["default","signers","all"]`) {
			t.Errorf("got:\n%s", got)
		}
	}
}

func TestAClassThatThePolicyDoesNotServeIsNamed(t *testing.T) {
	d := newGrantDesk(t)
	for class, warning := range map[string]string{"kata-remote": "pods of kata-remote get no secrets", "kata-qemu-nvidia-gpu-snp": "NVIDIA's remote verifier"} {
		d.write("cr.yaml", attestingRuntime(kataImage+"4.1.0", "{name: kata-qemu-snp}, {name: "+class+"}"))
		d.run(0, warning, "trustee -f cr.yaml --any-workload --resource default/app/key"+withSNP)
	}
}
