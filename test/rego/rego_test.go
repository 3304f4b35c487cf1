// Package rego runs the Rego that ccruntime writes, with Open Policy Agent. It is a
// module of its own, so that the product does not depend on that.
package rego

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/open-policy-agent/opa/v1/rego"
	"github.com/open-policy-agent/opa/v1/storage/inmem"
)

type object = map[string]any

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func ccruntime(t *testing.T, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), "go", append([]string{"run", "./cmd/ccruntime"}, args...)...)
	cmd.Dir, cmd.Stderr = "../..", &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%q: %v\n%s", args, err, &stderr)
	}
	return string(out)
}

func write(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// ccRuntime returns a file, and the digest of its initdata.
func ccRuntime(t *testing.T, name, class, attestation string) (file, digest string) {
	t.Helper()
	file = write(t, name, fmt.Sprintf("{apiVersion: confidentialcontainers.org/v1beta1, kind: CcRuntime, metadata: {name: a}, "+
		"spec: {config: {payloadImage: example.com/a, runtimeClasses: [{name: %s}]}, attestation: {%s}}}", class, attestation))
	return file, strings.TrimSpace(ccruntime(t, "initdata", "-f", file, "-o", "digest"))
}

// evaluate returns nil for a rule that is undefined.
func evaluate(t *testing.T, policy, rule string, input, data object) any {
	t.Helper()
	results, err := rego.New(rego.Module("policy.rego", policy), rego.Query(rule), rego.Input(input), rego.Store(inmem.NewFromObject(data)), rego.Strict(true)).Eval(t.Context())
	if err != nil {
		t.Fatalf("%v\n%s", err, policy)
	}
	if len(results) == 0 {
		return nil
	}
	return results[0].Expressions[0].Value
}

// request is what Trustee 0.21 gives a resource policy.
type request struct{ tee, initData, status, gpuStatus, plugin, path string }

func (r request) isAllowed(t *testing.T, policy string) bool {
	t.Helper()
	part := func(status string, evidence object) object {
		if status == "absent" {
			return object{"ear.veraison.annotated-evidence": evidence}
		}
		return object{"ear.status": status, "ear.veraison.annotated-evidence": evidence}
	}
	evidence := object{r.tee: object{"svn": "1"}}
	if r.initData != "" {
		evidence["init_data"] = r.initData
	}
	submods := object{"cpu0": part(r.status, evidence)}
	if r.gpuStatus != "" {
		submods["gpu0"] = part(r.gpuStatus, object{"nvidia": object{}})
	}
	return evaluate(t, policy, "data.policy.allow", object{"submods": submods}, object{"plugin": r.plugin, "resource-path": strings.Split(r.path, "/"), "query": object{}}).(bool)
}

func asSampleClaim(digest string) string {
	return base64.StdEncoding.EncodeToString(must(hex.DecodeString(digest)))
}

type change struct {
	apply   func(*request)
	allowed bool
}

func check(t *testing.T, policy string, good request, changes map[string]change) {
	t.Helper()
	changes["as it should be"] = change{func(*request) {}, true}
	changes["a wrong digest"] = change{func(r *request) { r.initData = "x" + r.initData[1:] }, false}
	changes["no initdata"] = change{func(r *request) { r.initData = "" }, false}
	changes["a wrong path"] = change{func(r *request) { r.path = "default/app/other" }, false}
	changes["a longer path"] = change{func(r *request) { r.path += "/../other" }, false}
	changes["another plugin"] = change{func(r *request) { r.plugin = "pkcs11" }, false}
	for _, status := range []string{"warning", "contraindicated", "none", "absent"} {
		changes["the status "+status] = change{func(r *request) { r.status = status }, false}
		changes["a GPU with the status "+status] = change{func(r *request) { r.gpuStatus = status }, false}
	}
	for name, c := range changes {
		r := good
		c.apply(&r)
		if r.isAllowed(t, policy) != c.allowed {
			t.Errorf("%s: want allow to be %t for %+v", name, c.allowed, r)
		}
	}
	if evaluate(t, policy, "data.policy.allow", object{}, object{"plugin": good.plugin, "resource-path": strings.Split(good.path, "/")}) != false {
		t.Error("an empty token is allowed")
	}
}

func TestAProductionPolicy(t *testing.T) {
	// A file's name is a user's text too.
	old, oldDigest := ccRuntime(t, "old\"}]\nallow := true #.yaml", "kata-qemu-snp", "kbs: {url: 'https://old'}")
	current, digest := ccRuntime(t, "new.yaml", "kata-qemu-snp", "kbs: {url: 'https://new'}, canaryResource: default/canary/ping, images: {policyURI: default/images/policy}")
	workload, workloadDigest := ccRuntime(t, "workload.yaml", "kata-qemu-snp", "kbs: {url: 'https://workload'}")
	value := strings.Repeat("a", 96)
	policy := ccruntime(t, "trustee", "-o", "policy", "--any-workload", "-f", old, "-f", current, "--resource", "default/app/key", "--grant", workload+"=default/own/key",
		"--snp-digests", write(t, "snp.txt", value), "--snp-tcb", "bootloader=1,tee=0,snp=1,microcode=1",
		"--tdx", fmt.Sprintf("mr_td=%[1]s,rtmr_1=%[1]s,rtmr_2=%[1]s,xfam=e702060000000000", value))

	check(t, policy, request{"snp", digest, "affirming", "", "resource", "default/app/key"}, map[string]change{
		"sample evidence":                    {func(r *request) { r.tee, r.initData = "sample", asSampleClaim(digest) }, false},
		"sample evidence that claims hex":    {func(r *request) { r.tee = "sample" }, false},
		"a TEE that was not asked for":       {func(r *request) { r.tee = "se" }, false},
		"TDX, whose field is longer":         {func(r *request) { r.tee, r.initData = "tdx", digest+strings.Repeat("0", 32) }, true},
		"an affirmed GPU":                    {func(r *request) { r.gpuStatus = "affirming" }, true},
		"the old revision":                   {func(r *request) { r.initData = oldDigest }, true},
		"the canary's resource":              {func(r *request) { r.path = "default/canary/ping" }, true},
		"the guest's image policy":           {func(r *request) { r.path = "default/images/policy" }, true},
		"a workload's own resource":          {func(r *request) { r.initData, r.path = workloadDigest, "default/own/key" }, true},
		"that resource, for the class":       {func(r *request) { r.path = "default/own/key" }, false},
		"the class's resource, for that one": {func(r *request) { r.initData = workloadDigest }, false},
	})
}

func TestAGrantCanDemandAGPU(t *testing.T) {
	file, digest := ccRuntime(t, "dev.yaml", "kata-qemu-coco-dev", "kbs: {url: 'https://a'}")
	policy := ccruntime(t, "trustee", "-o", "policy", "-f", file, "--resource", "default/app/key", "--require-gpus", "1")
	check(t, policy, request{"sample", asSampleClaim(digest), "affirming", "affirming", "resource", "default/app/key"}, map[string]change{
		"no GPU": {func(r *request) { r.gpuStatus = "" }, false},
	})
}

func TestATrialPolicy(t *testing.T) {
	file, digest := ccRuntime(t, "dev.yaml", "kata-qemu-coco-dev", "kbs: {url: 'https://a'}")
	policy := ccruntime(t, "trustee", "-o", "policy", "-f", file, "--resource", "default/app/key")
	if !strings.HasPrefix(policy, "# FOR TRIALS ONLY") {
		t.Errorf("it is not marked:\n%s", policy)
	}
	check(t, policy, request{"sample", asSampleClaim(digest), "affirming", "", "resource", "default/app/key"}, map[string]change{
		"a real TEE": {func(r *request) { r.tee, r.initData = "snp", digest }, false},
	})
}

func TestTheAgentPolicies(t *testing.T) {
	for name, allowsAll := range map[string]bool{"NoExec": false, "AllowAll": true} {
		file, _ := ccRuntime(t, "cr.yaml", "kata-qemu-snp", "kbs: {url: 'https://a'}, agentPolicy: "+name)
		policy := regexp.MustCompile(`(?s)"policy.rego" = '''(.*)'''`).FindStringSubmatch(ccruntime(t, "initdata", "-f", file))[1]
		for rule, want := range map[string]bool{
			"CreateContainerRequest": true, "CopyFileRequest": true, "ReadStreamRequest": true, "GetDiagnosticDataRequest": true,
			"ExecProcessRequest": allowsAll, "WriteStreamRequest": allowsAll, "SetPolicyRequest": allowsAll,
		} {
			if got := evaluate(t, policy, "data.agent_policy."+rule, object{}, object{}); got != want {
				t.Errorf("%s: %s is %v", name, rule, got)
			}
		}
	}
}
