//go:build e2e

package upstream

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
)

// knownKey is an entry of the table by which we check a kataConfig.
type knownKey struct {
	Type, Since, Until string
	Values             []string
}

// eachKnownKey visits each key that we take Kata 4.1 to read, by its full name, for the QEMU class of each shim.
func eachKnownKey(t *testing.T, visit func(j configJudge, shim, name string, key knownKey)) {
	var table struct {
		Go, Rust map[string]map[string]knownKey
	}
	check(t, toml.Unmarshal(must(os.ReadFile("../../../pkg/internal/config/kataconfig/keys.toml")), &table))
	headings := map[string]string{"hypervisor": "hypervisor.qemu", "agent": "agent.kata", "runtime": "runtime", "factory": "factory"}
	for shim, sections := range map[string]map[string]map[string]knownKey{"qemu": table.Go, "qemu-runtime-rs": table.Rust} {
		t.Run(shim, func(t *testing.T) {
			t.Parallel()
			j, visited := newConfigJudge(t, shim), 0
			for section, keys := range sections {
				for _, name := range slices.Sorted(maps.Keys(keys)) {
					if keys[name].Until == "" && keys[name].Since != "4.2" {
						visit(j, shim, headings[section]+"."+name, keys[name])
						visited++
					}
				}
			}
			if visited < 100 {
				t.Errorf("the table has only %d keys", visited)
			}
			t.Logf("tried %d keys", visited)
		})
	}
}

// A shim that refuses a value of the wrong type also shows that it reads the key.
func TestTheShimsRefuseTheWrongTypeForEveryKey(t *testing.T) {
	wrongType := regexp.MustCompile(`incompatible types|type mismatch|out of range|invalid type|invalid value|did not match any variant`)
	eachKnownKey(t, func(j configJudge, shim, name string, key knownKey) {
		text := name + " = true"
		if key.Type == "bool" {
			text = name + " = 'true'"
		}
		if ours, theirs := j.ours(shim, text), j.theirs(shim, text); ours != refused || !wrongType.MatchString(theirs) {
			j.t.Errorf("%s: ours is %s, and the shim's error is %q", text, ours, theirs)
		}
	})
}

func TestTheShimsTakeTheValuesThatWeList(t *testing.T) {
	// A listed value may fail later, for want of a daemon or of another setting, but not as an unknown one.
	unknownValue := regexp.MustCompile(`(?i)invalid (hypervisor|emptydir|internet|vfio|shared_fs)|unknown (type|vfio)|is unsupported|did not match any variant`)
	eachKnownKey(t, func(j configJudge, shim, name string, key knownKey) {
		for _, value := range key.Values {
			text := fmt.Sprintf("%s = %q", name, value)
			if theirs := j.theirs(shim, text); unknownValue.MatchString(theirs) {
				j.t.Errorf("%s: the shim's error is %q", text, theirs)
			}
		}
		_, last, _ := strings.Cut(name, "hypervisor.qemu.")
		if isFile := slices.Contains([]string{"path", "kernel", "image", "initrd", "firmware"}, last); isFile || len(key.Values) > 0 {
			text := name + " = 'nonsense'"
			if ours, theirs := j.ours(shim, text), j.theirs(shim, text); ours != refused || !unknownValue.MatchString(theirs) && !strings.Contains(theirs, "nonsense") {
				j.t.Errorf("%s: ours is %s, and the shim's error is %q", text, ours, theirs)
			}
		}
	})
}
