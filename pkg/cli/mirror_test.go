package cli_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ccruntime/ccruntime/pkg/cli"
	"github.com/ccruntime/ccruntime/test/standin/payload"
	"github.com/ccruntime/ccruntime/test/standin/payload/payloadimage"
	"github.com/ccruntime/ccruntime/test/standin/registry"
)

// runMirrored runs the CLI, and returns stdout and stderr if it exits as wanted.
func runMirrored(t *testing.T, wantExit int, stdin string, args ...string) (string, string) {
	t.Helper()
	var stdout, stderr bytes.Buffer
	if exit := cli.Run(t.Context(), append([]string{"ccruntime"}, args...), strings.NewReader(stdin), &stdout, &stderr); exit != wantExit {
		t.Fatalf("%q: exit %d, want %d\n%s", args, exit, wantExit, &stderr)
	}
	return stdout.String(), stderr.String()
}

func hideCredentials(t *testing.T) {
	t.Helper()
	for _, variable := range []string{"HOME", "REGISTRY_AUTH_FILE", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "DOCKER_CONFIG"} {
		t.Setenv(variable, "")
	}
}

func TestMirrorCarriesSeveralCcRuntimesAndTheirSignatures(t *testing.T) {
	hideCredentials(t)
	runtimes, carried, pinned := t.TempDir(), t.TempDir(), t.TempDir()
	source, target := registry.Start(t), registry.Start(t)
	image, err := payloadimage.FromLayers("amd64", []payload.Entry{payload.File("note", "text")})
	if err != nil {
		t.Fatal(err)
	}
	installer := source.Push("ccruntime:1", image)
	_, hex, _ := strings.Cut(source.Push("payload:1", image), "@sha256:")
	source.Push("payload:sha256-"+hex+".sig", image)
	document := func(name, tag string) string {
		return fmt.Sprintf("{apiVersion: confidentialcontainers.org/v1beta1, kind: CcRuntime, "+
			"metadata: {name: %s}, spec: {config: {payloadImage: '%s/payload:%s'}}}", name, source.Host, tag)
	}
	for _, file := range []string{filepath.Join(runtimes, "a.yaml"), filepath.Join(pinned, "ccruntime.yaml")} {
		if err := os.WriteFile(file, []byte(document("a", "1")), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	save := []string{"mirror", "-f", runtimes, "-f", "-", "--installer-image", installer, "--signatures", "--to-dir", carried}
	if _, stderr := runMirrored(t, 1, document("b", "typo"), save...); !strings.Contains(stderr, "CcRuntime b: spec.config.payloadImage") {
		t.Errorf("the error does not name the CcRuntime: %s", stderr)
	}
	if _, stderr := runMirrored(t, 0, document("b", "1"), save...); strings.Count(stderr, "Saving "+source.Host+"/payload:1 with its signatures") != 1 {
		t.Errorf("the payload must be saved once: %s", stderr)
	}
	source.Stop()

	stream, _ := runMirrored(t, 0, "", "mirror", "--from-dir", carried, "--to", target.Host)
	if !slices.Contains(target.Requests(), "PUT /v2/payload/manifests/sha256-"+hex+".sig") {
		t.Error("the signature was not pushed")
	}
	_, stderr := runMirrored(t, 0, "", "mirror", "--from-dir", carried, "--signatures", "--to", target.Host, "--output-dir", pinned)
	if !strings.Contains(stderr, "no signatures for "+installer) || !strings.Contains(stderr, "ccruntime.yaml was not updated") {
		t.Errorf("a warning is missing: %s", stderr)
	}
	var documents []string
	for _, file := range []string{"image-digest-mirror-set-a.yaml", "ccruntime-a.yaml", "image-digest-mirror-set-b.yaml", "ccruntime-b.yaml"} {
		text, err := os.ReadFile(filepath.Join(pinned, file))
		if err != nil {
			t.Fatal(err)
		}
		documents = append(documents, string(text))
	}
	if strings.Join(documents, "---\n") != stream {
		t.Errorf("the files differ from what is printed:\n%s", stream)
	}
}

func TestMirrorPinsWhatRenderThenUses(t *testing.T) {
	hideCredentials(t)
	scratch, carried, pinned := t.TempDir(), t.TempDir(), t.TempDir()
	t.Setenv("TMPDIR", scratch)
	source, target := registry.Start(t), registry.Start(t)
	index, err := payloadimage.Index(payload.Options{}, "amd64")
	if err != nil {
		t.Fatal(err)
	}
	source.Push("payload:1", index)
	installer := source.Push("ccruntime:1", index)
	cr := fmt.Sprintf("{apiVersion: confidentialcontainers.org/v1beta1, kind: CcRuntime, "+
		"metadata: {name: kata}, spec: {config: {payloadImage: '%s/payload:1'}}}", source.Host)

	if _, stderr := runMirrored(t, 1, cr, "mirror", "-f", "-", "--to", target.Host); !strings.Contains(stderr, "--installer-image") {
		t.Errorf("with no installer image: %s", stderr)
	}
	direct, _ := runMirrored(t, 0, cr, "mirror", "-f", "-", "--installer-image", installer, "--slim", "--to", target.Host)
	stdout, progress := runMirrored(t, 0, cr, "mirror", "-f", "-", "--installer-image", installer, "--to-dir", carried)
	if stdout != "" || !strings.Contains(progress, "Saving "+source.Host+"/payload:1") {
		t.Errorf("got stdout %q and stderr %q", stdout, progress)
	}
	source.Stop()
	runMirrored(t, 0, "", "mirror", "--from-dir", carried, "--slim", "--to", target.Host, "--output-dir", pinned)

	for _, file := range []string{"ccruntime.yaml", "image-digest-mirror-set.yaml"} {
		if text, err := os.ReadFile(filepath.Join(pinned, file)); err != nil || len(text) == 0 || !strings.Contains(direct, string(text)) {
			t.Errorf("%s is not as in the direct copy's output: %v\n%s\n%s", file, err, text, direct)
		}
	}
	images, _ := runMirrored(t, 0, "", "render", "-o", "images", "-f", filepath.Join(pinned, "ccruntime.yaml"))
	if strings.Count(images, "\n") != 2 || strings.Count(images, target.Host+"/") != 2 {
		t.Errorf("nodes would pull:\n%s", images)
	}
	if left, err := os.ReadDir(scratch); err != nil || len(left) > 0 {
		t.Errorf("scratch files are left: %v, %v", left, err)
	}
}

func TestMirrorUsage(t *testing.T) {
	const to = " --to 127.0.0.1:1"
	for args, want := range map[string]string{
		to:                                        "one source",
		"-f x --from-dir d" + to:                  "one source",
		"-f x":                                    "one target",
		"-f x --to-dir d" + to:                    "one target",
		"--from-dir d --to-dir e":                 "copy it as it is",
		"--from-dir d --installer-image i" + to:   "--installer-image needs -f",
		"-f x --to-dir d --output-dir o":          "need --to",
		"--from-dir d -R" + to:                    "-R needs -f",
		"-f x --arch amd64" + to:                  "--arch needs --slim",
		"-f x --installer-image https://a/b" + to: "no scheme",
		"-f x --to images":                        "is not a registry",
	} {
		if _, stderr := runMirrored(t, 2, "", strings.Fields("mirror "+args)...); !strings.Contains(stderr, want) {
			t.Errorf("%s: got %q, want %q", args, stderr, want)
		}
	}
}
