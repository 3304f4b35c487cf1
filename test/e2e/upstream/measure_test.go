//go:build e2e

package upstream

import (
	"encoding/json"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/standin/payload"
)

// The values were computed with td-shim's own script, from the same files.
func TestTheMRTDOfDebiansFirmware(t *testing.T) {
	r := newReader(t, "")
	r.write("kernel", string(payload.EFIProgram("a kernel")))
	for name, want := range map[string]string{
		"OVMF.inteltdx.ms.fd": "a7a1f751abc454f9cbab198ca8d2edb2821935df525c74182b5e776cb0929e8c59aefecce725b0d08a5e9d3d3183bd08",
		"OVMF.fd":             "bdc6fb145880f06f30c8b346b8dce2a99d9351b56892df22f80fcf6574caa9f9c31df8e8576d53b4d0cd1c3f28910e11",
	} {
		if got := r.run("ccruntime measure --tee tdx --kernel kernel --cmdline quiet --firmware " + need(t, "ovmf/"+name)); !strings.HasPrefix(got, "mr_td="+want+",") {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestTheComputedLaunchIsWhatEachShimGivesQEMU(t *testing.T) {
	const everySetting = `[hypervisor.qemu]
enable_iommu = true
disable_guest_selinux = true
block_device_driver = "%s"
default_vcpus = 1.5
rootfs_type = "erofs"
kernel_params = 'a="b  c"   empty= cgroup_no_v1=all systemd.unified_cgroup_hierarchy=1'
[agent.kata]
visible_cdi_devices = true
launch_process_timeout = 9
`
	for name, setting := range map[string]func(*v1beta1.CcRuntimeSpec, *v1beta1.RuntimeClass){
		"defaults": func(*v1beta1.CcRuntimeSpec, *v1beta1.RuntimeClass) {},
		"attestation": func(spec *v1beta1.CcRuntimeSpec, _ *v1beta1.RuntimeClass) {
			spec.Attestation = attestingTo("https://kbs.example.com")
		},
		"debug and a proxy": func(spec *v1beta1.CcRuntimeSpec, _ *v1beta1.RuntimeClass) {
			spec.Config.Debug, spec.Config.EnvironmentVariables = true, []corev1.EnvVar{{Name: "AGENT_HTTPS_PROXY", Value: "http://proxy.example.com:3128"}}
		},
		"other settings": func(_ *v1beta1.CcRuntimeSpec, class *v1beta1.RuntimeClass) {
			driver := "virtio-blk"
			if strings.HasSuffix(string(class.Name), "-runtime-rs") {
				driver += "-pci"
			}
			class.KataConfig = strings.Replace(everySetting, "%s", driver, 1)
		},
		"no dm-verity": func(_ *v1beta1.CcRuntimeSpec, class *v1beta1.RuntimeClass) {
			class.KataConfig = "hypervisor.qemu.kernel_verity_params = ''"
		},
	} {
		t.Run(name, func(t *testing.T) {
			var spec v1beta1.CcRuntimeSpec
			for shim := range strings.FieldsSeq("snp tdx coco-dev snp-runtime-rs tdx-runtime-rs coco-dev-runtime-rs nvidia-gpu-tdx") {
				class := v1beta1.RuntimeClass{Name: v1beta1.ClassName("kata-qemu-" + shim)}
				setting(&spec, &class)
				spec.Config.RuntimeClasses = append(spec.Config.RuntimeClasses, class)
			}
			h := newKataHost(t)
			h.setUpContainerd()
			h.install(onContainerd, spec)
			h.plantRecorders()
			for _, class := range spec.Config.RuntimeClasses {
				h.expectComputedLaunch(spec, string(class.Name))
			}
		})
	}
}

// pretendTEE writes what the shims read to tell which TEE the host has. For SEV-SNP runtime-rs
// would then ask the processor, and with no such file it goes on without a TEE.
func (h *kataHost) pretendTEE(class string) {
	check(h.t, os.RemoveAll(h.root+"/modules"))
	if strings.Contains(class, "-tdx") {
		h.write("/modules/kvm_intel/parameters/tdx", "Y\n")
	} else if strings.HasSuffix(class, "-snp") {
		h.write("/modules/kvm_amd/parameters/sev_snp", "Y\n")
	}
}

func (h *kataHost) expectComputedLaunch(spec v1beta1.CcRuntimeSpec, class string) {
	h.pretendTEE(class)
	got, err := h.createSandbox(h.handler(onContainerd, class))
	if err != nil {
		h.t.Errorf("%s: %v", class, err)
		return
	}
	want := strings.TrimSuffix(h.cli(spec, "measure", "--payload", h.payload, "--class", class, "-o", "cmdline"), "\n")
	if line := got.valueOf("-append"); line != want {
		h.t.Errorf("%s:\nthe shim gave %s\nwe computed   %s", class, line, want)
	}
}

func TestTheComputedVCPUsAreThoseThatEachShimStarts(t *testing.T) {
	h := newKataHost(t)
	spec := v1beta1.CcRuntimeSpec{Config: v1beta1.InstallConfig{RuntimeClasses: []v1beta1.RuntimeClass{{Name: "kata-qemu-snp"}, {Name: "kata-qemu-snp-runtime-rs"}}}}
	h.setUpContainerd()
	h.install(onContainerd, spec)
	h.plantRecorders()
	// The payload's firmware is a placeholder, which cannot be measured.
	firmware := t.TempDir()
	check(t, payload.WriteEntries(firmware, []payload.Entry{payload.File("opt/kata/share/ovmf/AMDSEV.fd", string(payload.SEVFirmware()))}))
	tarball := h.payload + "/opt/kata-artifacts/tarballs/kata-static-ovmf-sev.tar.zst"
	check(t, exec.Command("tar", "--zstd", "-cf", tarball, "-C", firmware, "./opt").Run())
	for cpu, quota := range map[string]string{"500m": "50000", "700m": "70000", "1": "100000"} {
		h.write("/tmp/pod.yaml", "kind: Pod\nspec: {containers: [{name: a, resources: {limits: {cpu: '"+cpu+"'}}}]}")
		for _, class := range spec.Config.RuntimeClasses {
			name := string(class.Name)
			h.pretendTEE(name)
			got, err := h.createSandbox(h.handler(onContainerd, name), `"io.kubernetes.cri.sandbox-cpu-period": "100000"`, `"io.kubernetes.cri.sandbox-cpu-quota": "`+quota+`"`)
			check(t, err)
			line := h.cli(spec, "measure", "--payload", h.payload, "--class", name, "--workload", h.root+"/tmp/pod.yaml", "-o", "json")
			var report struct{ Digests []struct{ VCPUs json.Number } }
			check(t, json.Unmarshal([]byte(line), &report))
			started := regexp.MustCompile(`\d+`).FindString(got.valueOf("-smp"))
			if computed := report.Digests[len(report.Digests)-1].VCPUs.String(); computed != started {
				t.Errorf("%s with %s: the shim starts %s, and we computed %s", name, cpu, started, computed)
			}
		}
	}
}
