package cli

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/go-jose/go-jose/v4"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/ccruntime/ccruntime/pkg/internal/config/initdata"
	"github.com/ccruntime/ccruntime/test/standin/guest"
)

// desk is a directory of a user's files, in which the program runs.
type desk struct{ *testing.T }

func newDesk(t *testing.T) desk {
	t.Chdir(t.TempDir())
	d := desk{t}
	d.write("cr.yaml", attestingRuntime("example.com/payload:1", "{name: kata-qemu}, {name: kata-secret, shim: qemu-snp}"))
	return d
}

func attestingRuntime(payloadImage, classes string) string {
	return `apiVersion: confidentialcontainers.org/v1beta1
kind: CcRuntime
metadata: {name: kata}
spec:
  attestation: {kbs: {url: "https://kbs.example.com"}, canaryResource: default/canary/ping}
  config:
    payloadImage: "` + payloadImage + `"
    runtimeClasses: [` + classes + "]\n"
}

func (d desk) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d desk) write(name, content string) { d.must(os.WriteFile(name, []byte(content), 0o660)) }

func (d desk) read(name string) string {
	content, err := os.ReadFile(name)
	d.must(err)
	return string(content)
}

// run fails unless the program exits with the code, and stderr has the words. It returns stdout.
func (d desk) run(code int, words, line string, more ...string) string {
	d.Helper()
	got := invoke(d.T, "", append(strings.Fields("ccruntime "+line), more...)...)
	if got.code != code || !strings.Contains(got.stderr, words) {
		d.Fatalf("%s: want exit code %d and %q, got %+v", line, code, words, got)
	}
	return got.stdout
}

func pod(name, class, annotations string) string {
	return fmt.Sprintf("kind: Pod\nmetadata:\n  name: %s\n%sspec: {runtimeClassName: %q, containers: [{name: a}]}\n", name, annotations, class)
}

func TestInitDataIsTheSameInEveryFormThatAUserHas(t *testing.T) {
	d := newDesk(t)
	var out struct{ Annotation, Digest string }
	d.must(json.Unmarshal([]byte(d.run(0, "", "initdata -f cr.yaml -o json")), &out))
	text := d.run(0, "", "initdata -f cr.yaml")
	if out.Digest != fmt.Sprintf("%x", sha256.Sum256([]byte(text))) {
		t.Errorf("the digest is %s", out.Digest)
	}
	for warning, forms := range map[string][]string{
		"": {
			text, out.Annotation, `"` + out.Annotation + "\"\r\n", out.Annotation[:76] + "\n" + out.Annotation[76:],
			pod("a", "kata-secret", "  annotations: {"+initdata.Annotation+": "+out.Annotation+"}\n"),
		},
		"another digest": {"\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n")},
	} {
		for _, form := range forms {
			d.write("saved", form)
			if d.run(0, warning, "initdata -f saved -o digest") != out.Digest+"\n" {
				t.Errorf("another digest for %.80q", form)
			}
		}
	}
}

func TestInitDataWithAFaultIsShownButGoesNoFurther(t *testing.T) {
	d := newDesk(t)
	d.write("leaky.toml", strings.ReplaceAll(d.run(0, "", "initdata -f cr.yaml"), "//kbs", "//admin:pw@kbs"))
	d.write("pod.yaml", pod("a", "kata-qemu-snp", ""))
	if d.run(1, "leaky.toml: aa.toml holds a URL with a user name", "initdata -f leaky.toml") == "" {
		t.Error("the document is not shown")
	}
	if out := d.run(1, "holds a URL", "initdata -f leaky.toml --add-to pod.yaml") +
		d.run(1, "holds a URL", "trustee -f leaky.toml --trial --resource a/b/c"); out != "" {
		t.Errorf("got %s", out)
	}
	d.run(1, "--add-to", "initdata -f pod.yaml")
	d.write("plain.yaml", strings.Replace(d.read("cr.yaml"), "attestation:", "#", 1))
	d.run(1, "spec.attestation: is required", "initdata -f plain.yaml")
	d.write("both.yaml", strings.Replace(d.read("cr.yaml"), "canaryResource", "initData: a, canaryResource", 1))
	d.run(1, "give either kbs or initData", "initdata -f both.yaml")
}

func TestAddingInitDataTouchesOnlyConfidentialPods(t *testing.T) {
	d := newDesk(t)
	others := "# mine\n" + pod("plain", "kata-qemu", "") + "---\n" + pod("runc", "", "") + "---\n"
	d.write("app.yaml", others+pod("web", "kata-secret", ""))
	d.must(os.Chmod("app.yaml", 0o660))
	d.must(os.Symlink("app.yaml", "link.yaml"))
	d.run(0, "Pod/plain is left as it is", "initdata -f cr.yaml --add-to link.yaml --in-place")
	added := "  annotations:\n    " + initdata.Annotation + ": " + d.run(0, "", "initdata -f cr.yaml -o annotation")
	isOnlyChange := strings.Contains(d.read("app.yaml"), added) && strings.Replace(d.read("app.yaml"), added, "", 1) == others+pod("web", "kata-secret", "")
	if info, err := os.Stat("app.yaml"); err != nil || info.Mode() != 0o660 || !isOnlyChange {
		t.Errorf("%v, %v:\n%s", info.Mode(), err, d.read("app.yaml"))
	}
	if d.run(0, "already", "initdata -f cr.yaml --add-to app.yaml") != d.read("app.yaml") {
		t.Error("a second run changes the file")
	}
	d.write("new.yaml", strings.Replace(d.read("cr.yaml"), "kbs.example", "new.example", 1))
	d.run(0, "Pod/web gets", "initdata -f new.yaml --add-to app.yaml")

	_, foreign, _ := strings.Cut(d.run(0, "", "initdata -f new.yaml"), "\n")
	d.write("own.yaml", pod("web", "kata-secret", "  annotations: {"+initdata.Annotation+": "+initdata.Encode(foreign)+"}\n"))
	d.run(1, "--overwrite", "initdata -f cr.yaml --add-to own.yaml -i")
	d.run(0, "Pod/web gets", "initdata -f cr.yaml --add-to own.yaml --overwrite")
	d.write("none.yaml", others)
	d.run(1, "set runtimeClassName to kata-secret", "initdata -f cr.yaml --add-to none.yaml")
}

func TestTrusteeWritesTheSameValuesForTheOperatorAndTheAPI(t *testing.T) {
	d := newDesk(t)
	old, current := strings.Repeat("a", 96), strings.Repeat("b", 96)
	d.write("old.txt", "\uFEFF"+strings.ToUpper(old)+"\r\n")
	d.write("new.json", `{"version": 1, "digests": [{"digest": "`+current+`"}, {"digest": "`+old+`"}]}`)
	d.run(0, "", "trustee -f cr.yaml --snp-digests old.txt --snp-digests new.json --expires 2999-01-02 -n kbs --trustee-config mine --output-dir out"+
		" --snp-tcb bootloader=10,tee=0,snp=25,microcode=84 --snp-tcb bootloader=10,tee=0,snp=27,microcode=88")
	want := map[string]string{
		"snp_launch_measurement": `["` + old + `","` + current + `"]`, "snp_bootloader": "[10]",
		"snp_tee_svn": "[0]", "snp_snp_svn": "[25,27]", "snp_microcode": "[84,88]",
	}
	var request struct {
		Payload []byte
		Policy  string
	}
	var sent map[string]json.RawMessage
	d.must(json.Unmarshal([]byte(d.read("out/reference-value-request.json")), &request))
	d.must(json.Unmarshal([]byte(d.read("out/resource-policy-request.json")), &request))
	d.must(json.Unmarshal(request.Payload, &sent))

	var values, policy corev1.ConfigMap
	var stored map[string]string
	first, second, _ := strings.Cut(d.read("out/trustee-operator.yaml"), "---\n")
	d.must(yaml.UnmarshalStrict([]byte(first), &values))
	d.must(yaml.UnmarshalStrict([]byte(second), &policy))
	d.must(json.Unmarshal([]byte(values.Data["reference_value"]), &stored))
	for name, value := range want {
		entry, err := base64.URLEncoding.DecodeString(stored[name])
		if err != nil || string(sent[name]) != value || string(entry) != `{"name":"`+name+`","expiration":"2999-01-02T00:00:00Z","value":`+value+"}" {
			t.Errorf("%s is sent as %s, and stored as %s (%v)", name, sent[name], entry, err)
		}
	}
	rego := d.read("out/resource-policy.rego")
	isOnePolicy := request.Policy == base64.RawURLEncoding.EncodeToString([]byte(rego)) && policy.Data["resource-policy.rego"] == rego
	hasOurNames := values.Name == "mine-rvps-reference-values" && policy.Name == "mine-resource-policy" && policy.Namespace == "kbs"
	isTheSame := len(sent) == len(want) && isOnePolicy
	if !isTheSame || !hasOurNames || strings.Contains(rego, "TRIAL") {
		t.Errorf("got %+v and %+v", values, policy)
	}
}

func TestTrusteeRefusesWhatWouldTrustNobodyOrAnybody(t *testing.T) {
	d := newDesk(t)
	d.write("dev.yaml", attestingRuntime("example.com/payload:1", "{name: kata-qemu-coco-dev}"))
	d.write("mixed.yaml", attestingRuntime("example.com/payload:1", "{name: kata-qemu-coco-dev}, {name: kata-qemu-tdx}, {name: kata-qemu-se}"))
	d.write("own.toml", d.run(0, "", "initdata -f cr.yaml"))
	d.write("snp.txt", strings.Repeat("a", 96))
	tdx := fmt.Sprintf(" --tdx mr_td=%[1]s,rtmr_1=%[1]s,rtmr_2=%[1]s,xfam=e702060000000000", strings.Repeat("a", 96))
	for line, want := range map[string]struct {
		code  int
		words string
	}{
		"-f cr.yaml":                                          {1, "no guest would be trusted"},
		"-f mixed.yaml":                                       {1, "--trial"},
		"-f cr.yaml --snp-digests snp.txt":                    {1, "--snp-tcb"},
		"-f cr.yaml --snp-digests cr.yaml":                    {1, "cr.yaml: has \"apiversion:\""},
		"-f cr.yaml --trial" + tdx:                            {1, "cannot share a key broker"},
		"-f own.toml --trial":                                 {1, "could fetch nothing"},
		"-f cr.yaml --resource a/b/*":                         {2, "REPOSITORY/TYPE/TAG"},
		"-f cr.yaml --snp-tcb tee=0":                          {2, "bootloader is missing"},
		"-f cr.yaml --tdx mr_td=0x1,rtmr_1=1,rtmr_2=1,xfam=1": {2, "96 hex digits"},
		"-f dev.yaml --expires 2020-01-01":                    {2, "a future date"},
		"--grant own.toml":                                    {2, "FILE="},
		"-f dev.yaml":                                         {0, "for trials only"},
		"-f mixed.yaml" + tdx:                                 {0, "kata-qemu-coco-dev get no secrets, because it has no TEE"},
		"-f mixed.yaml -o values" + tdx:                       {0, "kata-qemu-se get no secrets"},
		"-f cr.yaml" + tdx:                                    {0, "kata-secret get no secrets, because there is no --snp-digests"},
	} {
		out := d.run(want.code, want.words, "trustee "+line)
		if (out == "") != (want.code != 0) || strings.Contains(out, "FOR TRIALS ONLY") != (want.words == "for trials only") {
			t.Errorf("%s printed:\n%s", line, out)
		}
	}
}

func TestASealedSecretOpensAsAGuestOpensOne(t *testing.T) {
	d := newDesk(t)
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	d.must(err)
	sec1, _ := x509.MarshalECPrivateKey(key)
	pkcs8, _ := x509.MarshalPKCS8PrivateKey(key)
	jwk, _ := jose.JSONWebKey{Key: key}.MarshalJSON()
	asPEM := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	for _, saved := range []string{
		asPEM("EC PARAMETERS", []byte{6, 8}) + asPEM("EC PRIVATE KEY", sec1),
		"\uFEFF" + strings.ReplaceAll(asPEM("PRIVATE KEY", pkcs8), "\n", "\r\n"), string(jwk),
	} {
		d.write("key", saved)
		public := d.run(0, "", "seal --key key --public-key")
		var secret corev1.Secret
		d.must(yaml.UnmarshalStrict([]byte(d.run(0, "--resource default/app/key,default/keys/seal",
			"seal app -n web --key key --key-resource default/keys/seal --from-resource password=kbs:///default/app/key")), &secret))
		sealed := secret.StringData["password"]
		resource, err := guest.OpenSealed(sealed, map[string]string{"kbs:///default/keys/seal": public})
		opens := err == nil && resource == "kbs:///default/app/key"
		if !opens || secret.Namespace != "web" || strings.Contains(public, `"d"`) {
			t.Errorf("got %q, %v from %+v", resource, err, secret)
		}
		parts := strings.Split(sealed, ".")
		payload, _ := base64.RawURLEncoding.DecodeString(parts[2])
		parts[2] = base64.RawURLEncoding.EncodeToString([]byte(strings.Replace(string(payload), "app", "any", 1)))
		if _, err := guest.OpenSealed(strings.Join(parts, "."), map[string]string{"kbs:///default/keys/seal": public}); err == nil {
			t.Error("a secret that points elsewhere opens")
		}
		d.write("public", public)
	}
	d.run(1, "public: is not a private P-256 key", "seal --key public --public-key")
	d.run(2, "give either", "seal app --key key")
	d.run(2, "given twice", "seal app --key key --key-resource a/b/c --from-resource k=a/b/c --from-resource k=a/b/d")
	got := invoke(t, "", "ccruntime", "seal", "app", "--key", "key", "--key-resource", "a/b/c", "--from-resource", "k=hunter2")
	if got.code != 2 || strings.Contains(got.stderr, "hunter2") {
		t.Errorf("got %+v", got)
	}
}
