package rego

import (
	"os"
	"strings"
	"testing"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/rego"
)

// The product judges these policies by reading them. Here they are run, to show that each is in the right file.
const judgedPolicies = "../../pkg/internal/config/initdata/agentpolicy/testdata/"

func eachPolicy(t *testing.T, file string, check func(title, policy string)) {
	sections := strings.Split(string(must(os.ReadFile(judgedPolicies+file))), "\n## ")[1:]
	if len(sections) == 0 {
		t.Fatalf("%s has no policies", file)
	}
	for _, section := range sections {
		title, rules, _ := strings.Cut(section, "\n")
		check(title, "package agent_policy\nimport future.keywords\n"+rules)
	}
}

// agentRequest has the fields of a request to create a container, to exec and to set the policy.
// Its annotations always claim our image.
func agentRequest(image string, args ...string) object {
	process := object{"Args": args, "Cwd": "/"}
	annotations := object{"io.kubernetes.cri.sandbox-namespace": "prod", "io.kubernetes.cri.image-name": "example.com/app"}
	return object{
		"OCI":      object{"Process": process, "Annotations": annotations, "Mounts": []object{{"source": "proc"}}},
		"storages": []object{{"driver": "image_guest_pull", "source": image}},
		"process":  process,
		"policy":   "package agent_policy",
	}
}

var (
	ourRequest  = agentRequest("example.com/app@sha256:1234", "/app")
	hostRequest = agentRequest("example.com/thief", "/steal", "--serve")
)

// agentAllows reads a rule's value as Kata's agent does.
func agentAllows(t *testing.T, policy, rule string, input object) bool {
	t.Helper()
	results, err := rego.New(rego.SetRegoVersion(ast.RegoV0), rego.Module("policy.rego", policy), rego.Query("data.agent_policy."+rule), rego.Input(input)).Eval(t.Context())
	if err != nil {
		t.Fatalf("%v\n%s", err, policy)
	}
	if len(results) == 0 {
		return false
	}
	value := results[0].Expressions[0].Value
	if answer, isObject := value.(object); isObject {
		value = answer["allowed"]
	}
	return value == true
}

func TestThePoliciesThatWeRefuseLetTheHostIn(t *testing.T) {
	eachPolicy(t, "open.rego", func(title, policy string) {
		if !agentAllows(t, policy, strings.Fields(title)[0], hostRequest) {
			t.Errorf("%s: the host is refused", title)
		}
	})
}

func TestThePoliciesThatWeAcceptKeepTheHostOut(t *testing.T) {
	eachPolicy(t, "pinned.rego", func(title, policy string) {
		if !agentAllows(t, policy, "CreateContainerRequest", ourRequest) {
			t.Errorf("%s: our own container is refused", title)
		}
		for _, rule := range []string{"CreateContainerRequest", "ExecProcessRequest", "SetPolicyRequest", "AllowRequestsFailingPolicy"} {
			if agentAllows(t, policy, rule, hostRequest) {
				t.Errorf("%s: %s lets the host in", title, rule)
			}
		}
	})
}
