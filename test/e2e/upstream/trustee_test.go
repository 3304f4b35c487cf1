//go:build e2e

package upstream

import (
	"encoding/base64"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/ccruntime/ccruntime/test/controlplane"
	"github.com/ccruntime/ccruntime/test/standin/guest"
	"github.com/ccruntime/ccruntime/test/standin/memory"
)

const (
	password, secret = "default/app/password", "open sesame"
	// sendTrust gives the broker what `ccruntime trustee` last wrote.
	sendTrust = `for what in resource-policy reference-value; do
  curl -sS --fail-with-body --http1.1 --cacert ca.pem -H "Authorization: Bearer $(cat admin.jwt)" --data-binary @trustee/$what-request.json "https://$KBS_HOST:8080/kbs/v0/$what"
done`
)

// expectFetch has Trustee's own client attest, with sample evidence and the initdata of a CcRuntime, if one is named.
func (r *reader) expectFetch(allowed bool, ccRuntime, path string) {
	r.Helper()
	script := need(r.T, "trustee/kbs-client") + ` --url "https://$KBS_HOST:8080" --cert-file ca.pem get-resource --path ` + path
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

func TestTrusteeGivesTheSecretOnlyToOurInitData(t *testing.T) {
	r := newReader(t, "127.0.0.1")
	r.setUpBroker()
	r.write("other.yaml", strings.Replace(r.read("ccruntime.yaml"), "  attestation:\n", "  attestation:\n    agentPolicy: AllowAll\n", 1))
	r.expectFetch(true, "ccruntime.yaml", password)
	r.expectFetch(false, "other.yaml", password)
	r.expectFetch(false, "", password)
	r.expectFetch(false, "ccruntime.yaml", "default/app/other")

	r.run("ccruntime trustee -f ccruntime.yaml -f other.yaml --output-dir trustee --resource " + password + "\n" + sendTrust)
	r.expectFetch(true, "ccruntime.yaml", password)
	r.expectFetch(true, "other.yaml", password)

	// The trial's reference values are still there, so only the policy keeps sample evidence out.
	r.write("snp.txt", strings.Repeat("a", 96))
	r.run("ccruntime trustee -f ccruntime.yaml --any-workload --snp-digests snp.txt --snp-tcb bootloader=1,tee=0,snp=1,microcode=1 --output-dir trustee --resource " + password + "\n" + sendTrust)
	r.expectFetch(false, "ccruntime.yaml", password)
}

func TestTrusteeReadsTheOperatorsConfigMapsAsItMountsThem(t *testing.T) {
	r := newReader(t, "127.0.0.1")
	keysAndConfig, start, _ := strings.Cut(step("1"), "kbs --config-file")
	r.run(keysAndConfig + step("2") + "ccruntime trustee -f ccruntime.yaml --resource " + password + " --keep-broker-config >manifests.yaml; mkdir -p kbs-data/{kbs,repository} values")
	files := map[string]string{}
	for document := range strings.SplitSeq(r.read("manifests.yaml"), "---\n") {
		var configMap corev1.ConfigMap
		check(t, yaml.UnmarshalStrict([]byte(document), &configMap))
		maps.Copy(files, configMap.Data)
	}
	r.write("kbs-data/kbs/resource-policy.rego", files["resource-policy.rego"])
	r.write(`kbs-data/repository/default\x2Fapp\x2Fpassword`, secret)
	r.write("kbs.toml", strings.NewReplacer(
		"backends.local_fs", fmt.Sprintf("backends.local_json.file_dir_path = %q, backends.local_fs", filepath.Join(r.dir, "values")),
		"[admin]", "rvps_config = { type = \"BuiltIn\", storage_type = \"LocalJson\" }\n[admin]").Replace(r.read("kbs.toml")))
	r.run("kbs --config-file" + start)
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
	r.setUpBroker()
	original := r.read("ccruntime.yaml")
	_, bundle, _ := strings.Cut(original, "      caBundle: |\n")
	r.write("ccruntime.yaml", original+"    images:\n      policyURI: default/images/policy\n      credentialsURI: default/images/auth\n"+
		"      proxy: {httpsProxy: 'http://localhost:1', noProxy: localhost}\n      mirrors: [{source: quay.io, mirrors: ['localhost:2']}]\n      caBundle: |\n"+bundle)
	r.run(step("4"))
	r.write("no-ca.yaml", strings.TrimSuffix(original, "      caBundle: |\n"+bundle))
	r.write("unknown.yaml", original)

	probe := must(controlplane.Installer()) + " probe --resource " + password
	for file, want := range map[string]string{"ccruntime.yaml": "<nil>", "unknown.yaml": "exit status 3", "no-ca.yaml": "exit status 3"} {
		out, err := r.inGuest(file, probe)
		if fmt.Sprint(err) != want || strings.Contains(out, secret) || (err != nil) != strings.Contains(out, memory.BrokerRefusal) {
			t.Errorf("%s: got %v, want %s\n%s", file, err, want, r.read("guest.log"))
		}
	}

	var sealed corev1.Secret
	check(t, yaml.UnmarshalStrict([]byte(r.read("secret.yaml")), &sealed))
	r.write("ours", sealed.StringData["password"])
	r.run("openssl ecparam -genkey -name prime256v1 -noout -out other.key; " +
		"ccruntime seal app --key other.key --key-resource default/keys/seal --from-resource password=" + password + " | grep -o 'sealed.*' | tr -d '\\n' >forged")
	for file, opens := range map[string]bool{"ours": true, "forged": false} {
		out, _ := r.inGuest("ccruntime.yaml", need(t, "guest-components/ttrpc-cdh-tool")+" unseal-secret -s "+file)
		if strings.Contains(out, base64.StdEncoding.EncodeToString([]byte(secret))) != opens {
			t.Errorf("%s: want opened to be %t, got %s\n%s", file, opens, out, r.read("guest.log"))
		}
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
