package payload_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"

	"github.com/ccruntime/ccruntime/test/standin/payload"
)

var namedPath = regexp.MustCompile(`(?m)^\w+ = \[?"/opt/kata/([^"]+)"`)

// Tests of the installer trust that a fault in a payload is one that they put there.
func TestEachShimsComponentsHoldWhatItsConfigurationNames(t *testing.T) {
	for _, arch := range []string{"amd64", "arm64", "s390x", "ppc64le"} {
		for _, shim := range payload.Shims(arch) {
			t.Run(arch+"/"+shim, func(t *testing.T) {
				dir := t.TempDir()
				if err := payload.Write(dir, payload.Options{Arch: arch, Shims: []string{shim}}); err != nil {
					t.Fatal(err)
				}
				tree, defaults := filepath.Join(dir, payload.TreeDir), "share/defaults/kata-containers"
				if strings.HasSuffix(shim, "-rs") || shim == "dragonball" {
					defaults += "/runtime-rs"
				}
				config, err := os.ReadFile(filepath.Join(tree, defaults, "configuration-"+shim+".toml"))
				if err != nil {
					t.Fatal(err)
				}
				if err := toml.Unmarshal(config, &struct{}{}); err != nil {
					t.Fatal(err)
				}
				paths := namedPath.FindAllStringSubmatch(string(config), -1)
				if (len(paths) == 0) != (shim == "remote") {
					t.Fatalf("the configuration names %d paths", len(paths))
				}
				for _, match := range paths {
					unused := match[1] == "libexec/virtiofsd" && strings.Contains(string(config), `shared_fs = "none"`)
					if _, err := os.Stat(filepath.Join(tree, match[1])); (err != nil) != unused {
						t.Errorf("%s: %v", match[1], err)
					}
				}
			})
		}
	}
}
