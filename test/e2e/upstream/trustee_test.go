//go:build e2e

package upstream

import (
	"encoding/base64"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/pelletier/go-toml/v2"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/ccruntime/ccruntime/test/controlplane"
	"github.com/ccruntime/ccruntime/test/standin/guest"
	"github.com/ccruntime/ccruntime/test/standin/memory"
	"github.com/ccruntime/ccruntime/test/standin/payload"
	"github.com/ccruntime/ccruntime/test/standin/registry"
)

const password, secret = "default/app/password", "open sesame"

// expectFetch has Trustee's own client attest, with sample evidence and the initdata of a file, if one is named.
func (r *reader) expectFetch(allowed bool, ccRuntime, path string) {
	r.Helper()
	script := need(r.T, "trustee/kbs-client") + ` --url "https://$KBS_HOST:8080" --cert-file broker/ca.pem get-resource --path ` + path
	if ccRuntime != "" {
		// The dot keeps the shell from dropping the document's last line end.
		script = `document=$(ccruntime initdata -f ` + ccRuntime + ` 2>/dev/null; echo .); ` + script + ` "${document%.}"`
	}
	denials := strings.Count(r.read("kbs.log"), "PolicyDeny")
	out, err := r.try(script)
	gotSecret, wasDenied := strings.Contains(out, base64.StdEncoding.EncodeToString([]byte(secret))), strings.Count(r.read("kbs.log"), "PolicyDeny") > denials
	if gotSecret != allowed || wasDenied == allowed {
		r.Errorf("%s with %q: want allowed to be %t, got %v: %s\n%s", path, ccRuntime, allowed, err, out, r.read("kbs.log"))
	}
}

func TestTrusteeGivesTheSecretOnlyToTheWorkloadsInitData(t *testing.T) {
	r := newReader(t, "127.0.0.1")
	r.startBroker()
	if policy := r.read("broker/data/kbs/resource-policy.rego"); !strings.Contains(policy, "No guest gets anything") {
		t.Errorf("the broker has started with its own policy:\n%s", policy)
	}
	r.expectFetch(false, "app.protected.yaml", password)

	r.run(step("4"))
	r.expectFetch(true, "app.protected.yaml", password)
	r.expectFetch(false, "ccruntime.yaml", password)
	r.expectFetch(false, "", password)
	r.expectFetch(false, "app.protected.yaml", "default/app/other")

	r.write("other.yaml", "kind: Trust\nversion: 1\nname: other\nadminKey: broker/admin.key\nruntimes: [{file: ccruntime.yaml}]\n")
	if out, err := r.try("ccruntime trustee push -f other.yaml"); err == nil || !strings.Contains(out, "the grants of app would end") {
		t.Errorf("got %v: %s", err, out)
	}
	r.run("ccruntime trustee push -f other.yaml -f trust.yaml")
	r.expectFetch(true, "app.protected.yaml", password)

	trust := r.read("trust.yaml")
	r.write("trust.yaml", strings.Replace(trust, "    resources:", "    gpus: 1\n    resources:", 1))
	r.run("ccruntime trustee push -f trust.yaml --drop other")
	r.expectFetch(false, "app.protected.yaml", password)

	// The trial's reference values are still there, so only the policy keeps sample evidence out.
	check(t, payload.Write(filepath.Join(r.dir, "payload"), payload.Options{Arch: "amd64", Version: "4.1.0", Measurable: true}))
	r.write("ccruntime.yaml", strings.Replace(r.read("ccruntime.yaml"), "coco-dev", "snp", 1))
	r.write("trust.yaml", strings.Replace(trust, "workloads:", "    payload: payload\nsnpFirmware: [{bootloader: 1, tee: 0, snp: 1, microcode: 1}]\nworkloads:", 1))
	r.run("ccruntime trustee push -f trust.yaml")
	r.expectFetch(false, "app.protected.yaml", password)
}

func TestTrusteeReadsTheOperatorsConfigMapsAsItMountsThem(t *testing.T) {
	r := newReader(t, "127.0.0.1")
	initialize, start, _ := strings.Cut(step("1"), "umask")
	r.run(initialize + withoutCluster(step("2")) +
		"ccruntime trustee -f ccruntime.yaml --resource " + password + " --keep-broker-config >manifests.yaml; mkdir -p broker/data/repository values")
	files := map[string]string{}
	for document := range strings.SplitSeq(r.read("manifests.yaml"), "---\n") {
		var configMap corev1.ConfigMap
		check(t, yaml.UnmarshalStrict([]byte(document), &configMap))
		maps.Copy(files, configMap.Data)
	}
	r.write("broker/data/kbs/resource-policy.rego", files["resource-policy.rego"])
	r.write(`broker/data/repository/default\x2Fapp\x2Fpassword`, secret)
	r.write("broker/kbs.toml", strings.NewReplacer(
		"backends.local_fs", fmt.Sprintf("backends.local_json.file_dir_path = %q\nbackends.local_fs", filepath.Join(r.dir, "values")),
		"[attestation_service]", "[attestation_service]\nrvps_config = { type = \"BuiltIn\", storage_type = \"LocalJson\" }").Replace(r.read("broker/kbs.toml")))
	r.run("umask" + start)
	r.awaitBroker()

	// With no reference values, the status is not affirming.
	r.expectFetch(false, "ccruntime.yaml", password)
	r.write("values/reference_value", files["reference_value"])
	r.expectFetch(true, "ccruntime.yaml", password)
}

// inGuest runs a script beside the guest's own programs, which read a CcRuntime's initdata as Kata's agent has them do.
func (r *reader) inGuest(ccRuntime, script string) (string, error) {
	r.Helper()
	var document struct{ Data map[string]string }
	r.run("ccruntime initdata -f " + ccRuntime + " >initdata.toml")
	check(r.T, toml.Unmarshal([]byte(r.read("initdata.toml")), &document))
	r.write("aa.toml", document.Data["aa.toml"])
	r.write("cdh.toml", document.Data["cdh.toml"])
	r.write("guest.sh", fmt.Sprintf(`mount -t tmpfs guest /run
await() { for _ in $(seq 100); do [ -S /run/confidential-containers/$1 ] && return; sleep 0.1; done; cat guest.log; exit 99; }
%s -c aa.toml --initdata-toml initdata.toml >guest.log 2>&1 &
await attestation-agent/attestation-agent.sock
%s -c cdh.toml >>guest.log 2>&1 &
await cdh.sock
%s >>guest.log 2>&1 &
%s`, need(r.T, "guest-components/attestation-agent"), need(r.T, "guest-components/confidential-data-hub"), need(r.T, "guest-components/api-server-rest"), script))
	return r.try("unshare --mount --pid --fork bash guest.sh")
}

func TestTheGuestsProgramsTakeOurInitDataProbeAndSealedSecret(t *testing.T) {
	r := newReader(t, "127.0.0.1")
	r.startBroker()
	original := r.read("ccruntime.yaml")
	bundle := regexp.MustCompile(`(?s)      caBundle: .*END CERTIFICATE-----\n`).FindString(original)
	r.write("ccruntime.yaml", original+"    images:\n      policyURI: default/images/policy\n      credentialsURI: default/images/auth\n"+
		"      proxy: {httpsProxy: 'http://localhost:1', noProxy: localhost}\n      mirrors: [{source: quay.io, mirrors: ['localhost:2']}]\n"+bundle)
	r.protect()
	r.run(step("4"))
	r.write("no-ca.yaml", strings.Replace(original, bundle, "", 1))
	r.write("unknown.yaml", original)

	probe := must(controlplane.Installer()) + " probe --resource " + password
	for file, want := range map[string]string{"app.protected.yaml": "<nil>", "unknown.yaml": "exit status 3", "no-ca.yaml": "exit status 3"} {
		out, err := r.inGuest(file, probe)
		if fmt.Sprint(err) != want || strings.Contains(out, secret) || (err != nil) != strings.Contains(out, memory.BrokerRefusal) {
			t.Errorf("%s: got %v, want %s\n%s", file, err, want, r.read("guest.log"))
		}
	}

	r.write("ours", regexp.MustCompile(`sealed\.[\w.-]+`).FindString(r.read("app.protected.yaml")))
	keyPath := regexp.MustCompile(`default/seal-keys/\w+`).FindString(r.run("ccruntime initdata -f app.protected.yaml"))
	r.run("openssl ecparam -genkey -name prime256v1 -noout -out other.key; " +
		"ccruntime seal app --key other.key --key-resource " + keyPath + " --from-resource password=" + password + " | grep -o 'sealed.*' | tr -d '\\n' >forged")
	for file, opens := range map[string]bool{"ours": true, "forged": false} {
		out, _ := r.inGuest("app.protected.yaml", need(t, "guest-components/ttrpc-cdh-tool")+" unseal-secret -s "+file)
		if strings.Contains(out, base64.StdEncoding.EncodeToString([]byte(secret))) != opens {
			t.Errorf("%s: want opened to be %t, got %s\n%s", file, opens, out, r.read("guest.log"))
		}
	}
}

func TestTheGuestsProgramsStartWithImageSettingsAndNoBroker(t *testing.T) {
	r := newReader(t, "")
	r.write("ccruntime.yaml", `{apiVersion: confidentialcontainers.org/v1beta1, kind: CcRuntime, metadata: {name: a}, spec: {
  config: {payloadImage: example.com/a, runtimeClasses: [{name: kata-qemu-coco-dev}]},
  attestation: {images: {mirrors: [{source: localhost, mirrors: ["MIRROR"], insecure: true}], policy: '{"default": [{"type": "insecureAcceptAnything"}], "transports": {}}'}}}}`)
	images := registry.Start(t)
	image := plainImage(v1.Config{}, []payload.Entry{payload.File("hello", "")})
	images.Push("app:1", image)
	r.write("ccruntime.yaml", strings.Replace(r.read("ccruntime.yaml"), "MIRROR", images.Host, 1))
	before := len(images.Requests())
	// The pull's own result is not looked at, because unpacking needs a newer C library than this machine may have.
	out, _ := r.inGuest("ccruntime.yaml", need(t, "guest-components/ttrpc-cdh-tool")+" pull-image --image-url localhost/app:1 --bundle-path /run/bundle")
	if layer := must(must(image.Layers())[0].Digest()); !slices.Contains(images.Requests()[before:], "GET /v2/app/blobs/"+layer.String()) {
		t.Errorf("the mirror got %q: %s\n%s", images.Requests()[before:], out, r.read("guest.log"))
	}
}

func TestGenpolicysOwnRulesGetAGrantUntilTheyAreOpened(t *testing.T) {
	source := func(name string) string {
		return string(must(os.ReadFile(need(t, "kata-containers/src/tools/genpolicy/"+name))))
	}
	// Its settings have the same request_defaults as the data that it writes for a workload.
	policy := source("rules.rego") + "\npolicy_data := " + source("genpolicy-settings.json")
	r := newReader(t, "")
	r.write("snp.txt", strings.Repeat("a", 96))
	for _, tt := range []struct{ old, replacement, refusal string }{
		{"", "", ""},
		{"AllowRequestsFailingPolicy := false", "AllowRequestsFailingPolicy := true", "AllowRequestsFailingPolicy"},
		{"    allow_args(", "    # allow_args(", "CreateContainerRequest"},
		{`"regex": []`, `"regex": [".*"]`, "ExecProcessRequest"},
	} {
		edited := strings.Replace(policy, tt.old, tt.replacement, 1)
		r.write("app.toml", "version = '0.1.0'\nalgorithm = 'sha256'\n[data]\n'policy.rego' = '''\n"+edited+"'''\n")
		out, err := r.try("ccruntime trustee --grant app.toml=a/b/c --snp-digests snp.txt --snp-tcb bootloader=1,tee=0,snp=1,microcode=1")
		if (err != nil) != (tt.refusal != "") || !strings.Contains(out, tt.refusal) {
			t.Errorf("with %q: %v\n%s", tt.replacement, err, out)
		}
	}
}

func TestTheVectorsInKatasSource(t *testing.T) {
	source := func(name string) string { return string(must(os.ReadFile(need(t, "kata-containers/"+name)))) }
	r := newReader(t, "")
	r.write("annotation", regexp.MustCompile(`Initdata\] = "(H4sI[^"]+)"`).FindStringSubmatch(source("src/runtime/pkg/oci/utils_test.go"))[1])
	// Its three files are empty, which is a fault, but the digest is printed all the same.
	if out, _ := r.try("ccruntime initdata -f annotation -o digest 2>/dev/null"); out != "c6694bb7a29d6f37ec72a15582e004b9f3142159682db8509a304407419a49e5\n" {
		t.Errorf("the digest is %s", out)
	}

	// These show that the check which CI holds our sealed secrets to is the one that upstream's pass.
	script := source("tests/integration/kubernetes/confidential_common.sh")
	keys := map[string]string{"kbs:///default/signing-key/sealed-secret": regexp.MustCompile(`PUBLIC_JWK='([^']+)'`).FindStringSubmatch(script)[1]}
	vectors := regexp.MustCompile(`"(sealed\.ey[^"]+)"`).FindAllStringSubmatch(script, -1)
	for _, vector := range vectors {
		if _, err := guest.OpenSealed(vector[1], keys); err != nil {
			t.Errorf("%s: %v", vector[1], err)
		}
	}
	if len(vectors) != 3 {
		t.Errorf("found %d sealed secrets", len(vectors))
	}
}
