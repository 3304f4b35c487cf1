package workload

import (
	"strings"
	"testing"

	"github.com/ccruntime/ccruntime/pkg/internal/config/initdata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kbs"
)

var (
	class     = initdata.Build(initdata.Settings{URL: "https://kbs.example.com"})
	everyPart = Pod{
		Containers: []Container{{
			Name: "app", ImageDigests: []string{"sha256:1"}, Args: []string{"it's", "<é>"}, Directory: "/", Environment: []string{"A=b"},
			Fields: []Field{{"POD", AName}}, User: 1, Group: 2, Groups: []int64{2}, Capabilities: []string{"CAP_KILL"},
			Mounts: []Mount{{Path: "/a", InMemory: "a"}}, Commands: [][]string{{"ready"}},
		}},
		Sysctls: map[string]string{"a": "1"}, Secrets: []kbs.Resource{"a/b/c"}, SealKeys: []SealKey{{"d/e/f", "{}"}},
	}
)

// People grant secrets to such digests. If this fails, the change needs a new version of the policy, and Of must still know this one.
func TestVersion1KeepsItsBytes(t *testing.T) {
	if got := everyPart.InitData(class).Digest(); got != "cfd79c02846f67a2a5adefeb484a5c14f53c6455cdaacb0d0b9f9a207164df6e" {
		t.Errorf("got %s", got)
	}
}

func TestOnlyAnUneditedPolicyIsOurs(t *testing.T) {
	document, err := initdata.Parse(everyPart.InitData(class).Text)
	if _, isOurs := Of(document); !isOurs || len(document.Check().Warnings) > 0 {
		t.Fatalf("got %v and %+v", err, document.Check())
	}
	policy := document.AgentPolicy()
	for _, edited := range []string{policy + "ExecProcessRequest := true\n", strings.Replace(policy, "SetPolicyRequest := false", "SetPolicyRequest := true", 1)} {
		if _, isOurs := Of(class.WithPolicy("", edited)); isOurs {
			t.Error("an edited policy is taken for ours")
		}
	}
}
