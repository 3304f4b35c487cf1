//go:build samples

package installer

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/config/kataconfig"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
)

// These tests read payloads for x86_64 that have Kata's own configurations, from the directory CCRUNTIME_PAYLOADS.

var releases = []string{"3.23.0", "3.27.0", "4.1.0"}

func unpacked(t *testing.T, release string) string {
	t.Helper()
	dir, archive := t.TempDir(), filepath.Join(os.Getenv("CCRUNTIME_PAYLOADS"), "kata-deploy-"+release+".tar.gz")
	if output, err := exec.Command("tar", "-xzf", archive, "-C", dir).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s; set CCRUNTIME_PAYLOADS", err, output)
	}
	return dir
}

func from(dir string) func(*Options) { return func(o *Options) { o.Payload = dir } }

// shimsIn lists every shim for which a payload has a configuration or a manifest entry, for any architecture.
func shimsIn(t *testing.T, dir string) []string {
	var manifest struct{ Shims map[string]json.RawMessage }
	if data, err := os.ReadFile(dir + "/opt/kata-artifacts/shim-components.json"); err == nil {
		must(t, json.Unmarshal(data, &manifest))
	}
	shims := slices.Collect(maps.Keys(manifest.Shims))
	for _, pattern := range []string{"/configuration-*.toml", "/runtime-rs/configuration-*.toml"} {
		configs, err := filepath.Glob(dir + "/opt/kata-artifacts" + kata.DefaultsDir + pattern)
		must(t, err)
		for _, config := range configs {
			shims = append(shims, strings.TrimSuffix(strings.TrimPrefix(filepath.Base(config), "configuration-"), ".toml"))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(shims)))
}

func TestEveryShimOfKatasPayloadsHasAFate(t *testing.T) {
	absent := fate{reason: result.NotInPayload, fix: "payload"}
	needsEROFS := fate{reason: result.NoRootFS, fix: "erofs"}
	// Their guest files are for another architecture.
	elsewhere := fates{absent, absent, needsNewerCRIO}
	all := map[string]fates{
		"qemu": plain, "qemu-runtime-rs": plain, "clh": plain, "cloud-hypervisor": plain, "clh-runtime-rs": plain, "dragonball": plain,
		"clh-azure": {absent, absent, absent}, "clh-azure-runtime-rs": {absent, absent, absent}, "openvmm-azure-runtime-rs": plain,
		"stratovirt": {absent, absent, absent}, "rs-fc": {absent, absent, absent}, "fc": firecracker, "remote": confidential,
		"qemu-coco-dev": confidential, "qemu-coco-dev-runtime-rs": confidential, "qemu-cca": elsewhere,
		"qemu-snp": confidential, "qemu-snp-runtime-rs": confidential, "qemu-tdx": confidential, "qemu-tdx-runtime-rs": confidential,
		"qemu-se": elsewhere, "qemu-se-runtime-rs": elsewhere,
		"qemu-nvidia-cpu": plain, "qemu-nvidia-cpu-runtime-rs": {needsEROFS, needsEROFS, needsEROFS},
		"qemu-nvidia-gpu": plain, "qemu-nvidia-gpu-runtime-rs": {needsEROFS, needsEROFS, needsEROFS},
		"qemu-nvidia-gpu-snp": confidential, "qemu-nvidia-gpu-snp-runtime-rs": confidential,
		"qemu-nvidia-gpu-tdx": confidential, "qemu-nvidia-gpu-tdx-runtime-rs": confidential,
	}
	for _, release := range releases {
		t.Run(release, func(t *testing.T) {
			dir, want := unpacked(t, release), map[string]fates{}
			for _, shim := range shimsIn(t, dir) {
				want[shim] = all[shim]
				if release == "4.1.0" && strings.HasPrefix(shim, "qemu-se") {
					want[shim] = fates{absent, absent, absent} // The manifest has it for s390x alone.
				}
			}
			if len(want) < 19 {
				t.Fatalf("found only the shims %v", want)
			}
			checkFates(t, dir, want)
		})
	}
}

func TestKatasOwnConfigurationsPassOurCheck(t *testing.T) {
	for _, release := range releases {
		dir, n := unpacked(t, release), equippedNode(t, onCRIO)
		spec := resolved(t,
			named("qemu", "clh", "qemu-tdx", "qemu-snp", "qemu-nvidia-gpu-tdx", "remote", "qemu-runtime-rs", "dragonball", "qemu-coco-dev-runtime-rs")...)
		n.ok(result.Apply, given(t, spec, nil), from(dir))
		for _, class := range spec.Classes {
			// With no shipped file to go by, only our table of keys is tested. runtime-rs ships keys that it does not read.
			findings, err := kataconfig.Check([]byte(n.read(spec.ConfigPath(class))),
				kataconfig.Target{Shim: class.Shim(), Release: kata.ParseRelease(release)})
			if err != nil || len(findings.Faults) > 0 || n.read(spec.ConfigPath(class)) == "" {
				t.Errorf("%s of %s: %v, %q", class.Name, release, err, findings.Faults)
			}
		}
	}
}

func TestKataConfigIsHeldAgainstKatasPayloads(t *testing.T) {
	for _, release := range releases {
		t.Run(release, func(t *testing.T) { checkKataConfigs(t, from(unpacked(t, release))) })
	}
	r := equippedNode(t, onCRIO).ok(result.Preflight, given(t, resolved(t, v1beta1.RuntimeClass{
		Name: "kata-qemu-tdx", KataConfig: "hypervisor.qemu.kernel_params = 'cgroup_no_v1=all'",
	}), nil), from(unpacked(t, "3.23.0")))
	wantWords(t, strings.Join(r.Warnings, "\n"), "kata-qemu-tdx", "drops systemd.unified_cgroup_hierarchy=1 rootfs_verity.scheme=dm-verity rootfs_verity.hash=")
}

func TestGPUClassesOfKatasPayloadsGetTheAnnotationsOfTheirRelease(t *testing.T) {
	for _, release := range releases {
		n := equippedNode(t, onContainerd2)
		n.ok(result.Apply, given(t, resolved(t, named("qemu", "qemu-nvidia-gpu-snp")...), nil), from(unpacked(t, release)))
		// From 3.24 the shim asks the kubelet for the pod's devices.
		got := n.containerdTable("kata-qemu-nvidia-gpu-snp")
		if strings.Contains(got, "cdi.k8s.io/*") != (release == "3.23.0") || strings.Contains(n.containerdTable("kata-qemu"), "cdi") {
			t.Errorf("%s: %s", release, got)
		}
	}
}
