package cli

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const tdxSample = "../../deploy/samples/tdx-subset.yaml"

func TestRenderKeepsWarningsOutOfItsOutput(t *testing.T) {
	got := invoke(t, "", "ccruntime", "render", "-f", tdxSample)
	if got.code != 0 || !strings.HasPrefix(got.stdout, "apiVersion: machineconfiguration") || strings.Count(got.stderr, "warning: ") != 2 {
		t.Errorf("got %+v", got)
	}
}

func TestStrictRenderWritesNothingUntilTheWarningsAreGone(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "out")
	got := invoke(t, "", "ccruntime", "render", "-f", tdxSample, "--strict", "--output-dir", dir)
	if got.code != 1 || !strings.Contains(got.stderr, "is a tag") {
		t.Errorf("got %+v", got)
	}
	if _, err := os.Stat(dir); !os.IsNotExist(err) {
		t.Errorf("the directory was made: %v", err)
	}
	pinned, image := pinnedWith("{}")
	if got := invoke(t, pinned, "ccruntime", "render", "-f", "-", "--strict", "--installer-image", image); got.code != 0 || got.stderr != "" {
		t.Errorf("got %+v", got)
	}
}

func TestAnOutputDirectoryHoldsOneObjectAFileInTheOrderOfApplying(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "out")
	got := invoke(t, "", "ccruntime", "render", "-f", tdxSample, "--output-dir", dir)
	entries, err := os.ReadDir(dir)
	if got.code != 0 || err != nil {
		t.Fatalf("got %+v, %v", got, err)
	}
	var files, manifests []string
	for _, entry := range entries {
		files = append(files, entry.Name())
		data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			t.Fatal(err)
		}
		if filepath.Ext(entry.Name()) == ".yaml" {
			manifests = append(manifests, string(data))
		}
	}
	want := []string{
		"ccruntime-machineconfig-ccruntime-tdx.bu", "ccruntime-machineconfig-ccruntime-tdx.yaml",
		"ccruntime-pool-ccruntime-tdx.yaml", "ccruntime-runtimeclass-kata-qemu-tdx.yaml",
		"ccruntime-validatingadmissionpolicy-tdx-warnings.yaml", "ccruntime-validatingadmissionpolicy-tdx.yaml",
		"ccruntime-validatingadmissionpolicybinding-tdx-warnings.yaml", "ccruntime-validatingadmissionpolicybinding-tdx.yaml", "images.txt",
	}
	if !slices.Equal(files, want) || strings.Count(got.stdout, dir) != len(want) {
		t.Errorf("wrote %v, and printed %s", files, got.stdout)
	}
	if stream := invoke(t, "", "ccruntime", "render", "-f", tdxSample).stdout; strings.Join(manifests, "---\n") != stream {
		t.Error("the files differ from what is printed")
	}

	again := invoke(t, "", "ccruntime", "render", "-f", tdxSample, "--output-dir", dir, "--role", "master")
	pool := filepath.Join(dir, want[2])
	if _, err := os.Stat(pool); err != nil || !strings.Contains(again.stderr, pool+": is not part of this output") {
		t.Errorf("the earlier pool must stay, with a warning: %v, %+v", err, again)
	}
}

func pinnedWith(openShift string) (ccRuntime, image string) {
	image = "r.example/a@sha256:" + strings.Repeat("0", 64)
	return "{apiVersion: confidentialcontainers.org/v1beta1, kind: CcRuntime, " +
		"metadata: {name: a}, spec: {openshift: " + openShift + ", config: {payloadImage: " + image + "}}}", image
}

func TestStrictRefusesAKernelArgumentThatStopsTheBoot(t *testing.T) {
	ccRuntime, image := pinnedWith("{kernelArguments: [rd.break]}")
	got := invoke(t, ccRuntime, "ccruntime", "render", "-f", "-", "--strict", "--installer-image", image)
	if got.code != 1 || !strings.Contains(got.stderr, "rd.break stops") {
		t.Errorf("got %+v", got)
	}
}

func TestThePolicyIsExportedApartFromTheManifests(t *testing.T) {
	ccRuntime, image := pinnedWith("{updateStrategy: RestartRuntime}")
	run := func(more ...string) (int, string) {
		got := invoke(t, ccRuntime, append([]string{"ccruntime", "render", "-f", "-", "--strict", "--installer-image", image}, more...)...)
		return got.code, got.stdout + got.stderr
	}
	for want, flags := range map[string][]string{
		"-o policy": nil, "4.17 or later": {"-o", "policy", "--openshift-version", "4.16"}, "NodePool": {"-o", "hypershift"},
	} {
		if code, said := run(flags...); code != 1 || !strings.Contains(said, want) {
			t.Errorf("with %q: want %q, got %d and %s", flags, want, code, said)
		}
	}
	if code, said := run("--output-dir", t.TempDir(), "--openshift-version", "5.0"); code != 0 || !strings.Contains(said, "disruption-policy.apply") {
		t.Errorf("got %d and %s", code, said)
	}
}

func TestAFileCannotSteerTheTerminal(t *testing.T) {
	const start = "{apiVersion: confidentialcontainers.org/v1beta1, kind: CcRuntime, metadata: {name: kata}, spec: {config: {payloadImage: kata, "
	for title, text := range map[string]string{
		"an unknown key":    start + `"\e[2J": 1}}}`,
		"a duplicate key":   start + `"\e[2J": 1, "\e[2J": 2}}}`,
		"another kind":      `{kind: "\e[2J"}`,
		"a warning's cause": start + `runtimeClasses: [{name: kata-qemu}], installerVolumes: [{name: "\e[2J", hostPath: {path: "/\e[2J"}}]}}}`,
	} {
		if got := invoke(t, text, "ccruntime", "render", "-f", "-").stderr; strings.Contains(got, "\x1b") || !strings.Contains(got, `\x1b[2J`) {
			t.Errorf("%s: got %q", title, got)
		}
	}
}
