//go:build e2e

// Package release_test makes a release as the workflow does, but for one platform, in a registry on loopback, and with a key.
package release_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/ccruntime/ccruntime/test/controlplane"
	"github.com/ccruntime/ccruntime/test/standin/registry"
)

const version = "v1.8.7-rc.1"

// shell runs scripts in one directory.
type shell struct {
	t   *testing.T
	dir string
}

func (s shell) try(script string) (string, error) {
	cmd := exec.CommandContext(s.t.Context(), "bash", "-ec", script)
	cmd.Dir, cmd.Env = s.dir, append(os.Environ(), "MAKEFLAGS=", "COSIGN_PASSWORD=")
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// run expects the script to succeed, and to print each of the words.
func (s shell) run(script string, words ...string) string {
	s.t.Helper()
	out, err := s.try(script)
	if err != nil {
		s.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	for _, word := range words {
		if !strings.Contains(out, word) {
			s.t.Errorf("%s does not print %q:\n%.4000s", script, word, out)
		}
	}
	return out
}

func (s shell) refuse(script, reason string) {
	s.t.Helper()
	if out, err := s.try(script); err == nil || !strings.Contains(out, reason) {
		s.t.Errorf("%s: got %v, want a failure with %q:\n%s", script, err, reason, out)
	}
}

func TestARelease(t *testing.T) {
	if os.Getenv("CCRUNTIME_LAB_NETNS") == "" {
		t.Fatal("cosign must have no way out: run `make e2e-release`")
	}
	root, err := controlplane.Root()
	if err != nil {
		t.Fatal(err)
	}
	images, dist, keys := registry.Start(t), t.TempDir(), t.TempDir()
	checkout, downloads := shell{t, root}, shell{t, filepath.Join(dist, "release")}
	// These keep cosign from asking Sigstore's public services for anything.
	t.Setenv("TUF_MIRROR", "http://"+images.Host)
	t.Setenv("TUF_ROOT", t.TempDir())
	shell{t, keys}.run("cosign generate-key-pair; cosign signing-config create --out no-services.json; cosign trusted-root create --out no-roots.json")
	noRoots := " --trusted-root " + keys + "/no-roots.json"
	repository := images.Host + "/team/ccruntime"
	// Without -trimpath, the everyday build cache applies.
	release := "make release TRIMPATH= CATALOG_BASE=scratch HELM_FLAGS=--plain-http DIST=" + dist + " PLATFORMS=linux/" + runtime.GOARCH +
		" COSIGN_FLAGS='--key " + keys + "/cosign.key --signing-config " + keys + "/no-services.json" + noRoots + "'"

	checkout.refuse(release+" VERSION="+version, "set IMG")
	release += " IMG=" + repository + ":" + version
	for _, untagged := range []string{"8c9c3ae", "v1.8.7-dirty", "v1.8.7-3-g8c9c3ae"} {
		checkout.refuse(release+" VERSION="+untagged, "a clean checkout of a tag")
	}
	if requests := images.Requests(); len(requests) > 0 {
		t.Errorf("a refused release sent %v", requests)
	}
	checkout.run(release + " VERSION=" + version)

	pinned := strings.Fields(downloads.run("cat images.txt", repository+"@", repository+"-bundle@", repository+"-catalog@", "/team/charts/ccruntime@"))
	downloads.run("cat install.yaml", "image: "+pinned[0])
	downloads.run("cat subscribe.yaml", repository+"-catalog:"+version)
	downloads.run("cat extension.yaml", repository+"-catalog:"+version)
	downloads.run("helm template a --plain-http oci://"+pinned[3], pinned[0])
	shell{t, t.TempDir()}.run("tar -xzf "+downloads.dir+"/ccruntime_"+version+"_linux_*.tar.gz; ./ccruntime version", version)
	checkSBOM(t, downloads.run("cat ccruntime.spdx.json"))

	verify := verification(t, checkout, "--key "+keys+"/cosign.pub --insecure-ignore-tlog"+noRoots)
	for _, file := range strings.Fields(downloads.run("ls | grep -v SHA256SUMS")) {
		downloads.run("cat SHA256SUMS", "  "+file+"\n")
	}
	downloads.run(verify, "Verified OK")
	downloads.refuse("echo >>install.yaml\n"+verify, "install.yaml: FAILED")
	downloads.refuse("sha256sum install.yaml >SHA256SUMS\n"+verify, "signature")
}

// verification returns SECURITY.md's commands, for another signer.
func verification(t *testing.T, checkout shell, signer string) string {
	commands := regexp.MustCompile("(?s)```sh\nsigner=\\(.*?\\)\n(.*?)```").FindStringSubmatch(checkout.run("cat SECURITY.md"))
	if commands == nil {
		t.Fatal("SECURITY.md does not show how to verify a release")
	}
	return "signer=(" + signer + ")\n" + commands[1]
}

func checkSBOM(t *testing.T, text string) {
	type module struct{ Name, SourceInfo string }
	var sbom struct{ Packages []module }
	if err := json.Unmarshal([]byte(text), &sbom); err != nil {
		t.Fatal(err)
	}
	for program, dependency := range map[string]string{"/ccruntime": "k8s.io/client-go", "/ccruntime-node": "github.com/containerd/ttrpc"} {
		if !slices.ContainsFunc(sbom.Packages, func(m module) bool { return m.Name == dependency && strings.HasSuffix(m.SourceInfo, program) }) {
			t.Errorf("the SBOM does not list %s for %s", dependency, program)
		}
	}
}
