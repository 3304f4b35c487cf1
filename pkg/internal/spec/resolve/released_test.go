package resolve

import (
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// Commit 3dd39c2 made each NAME.toml from the spec in NAME.yaml. People pin their digests, so they are never rewritten.
func TestReleasedSpecsGiveTheReleasedInitData(t *testing.T) {
	for _, name := range []string{"no-exec", "allow-all", "every-setting", "agent-proxy"} {
		t.Run(name, func(t *testing.T) {
			read := func(extension string) string {
				data, err := os.ReadFile("testdata/3dd39c2/" + name + extension)
				if err != nil {
					t.Fatal(err)
				}
				return string(data)
			}
			resolved, findings := Resolve(parse(t, read(".yaml")))
			if len(findings.Errors) > 0 {
				t.Fatal(findings.Errors)
			}
			if diff := cmp.Diff(read(".toml"), resolved.Spec.InitData); diff != "" {
				t.Errorf("(-released +now):\n%s", diff)
			}
		})
	}
}
