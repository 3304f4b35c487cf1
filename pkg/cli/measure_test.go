package cli

import (
	"encoding/json"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/ccruntime/ccruntime/pkg/internal/config/kataconfig"
	"github.com/ccruntime/ccruntime/pkg/internal/secrets/measure"
	"github.com/ccruntime/ccruntime/test/standin/payload"
	"github.com/ccruntime/ccruntime/test/standin/payload/payloadimage"
	"github.com/ccruntime/ccruntime/test/standin/registry"
)

// pushed returns the image's reference by digest.
func (d desk) pushed(to *registry.Registry, image v1.Image, err error) string {
	d.must(err)
	return to.Push("image:latest", image)
}

func newRegistry(t *testing.T) *registry.Registry {
	for _, variable := range []string{"HOME", "REGISTRY_AUTH_FILE", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "DOCKER_CONFIG"} {
		t.Setenv(variable, "")
	}
	return registry.Start(t)
}

// withPayload unpacks a release's miniature payload into the directory payload, and writes cr.yaml for it.
func (d desk) withPayload(release, classes string) {
	d.must(os.RemoveAll("payload"))
	d.must(payload.Write("payload", payload.Options{Arch: "amd64", Version: release, Measurable: true}))
	d.write("cr.yaml", attestingRuntime("example.com/kata-deploy:"+release, classes))
}

func classWith(name, kataConfig string) string {
	return "{name: " + name + ", kataConfig: " + strconv.Quote(kataConfig) + "}"
}

func (d desk) commandLine(flags string) string {
	return strings.TrimSuffix(d.run(0, "", "measure -f cr.yaml -o cmdline "+flags), "\n")
}

func (d desk) report(line string, more ...string) (report measure.Report) {
	d.must(json.Unmarshal([]byte(d.run(0, "", line+" -o json", more...)), &report))
	return report
}

func TestAClassMeasuresAsTheFilesThatANodeWouldBoot(t *testing.T) {
	d, images := newDesk(t), newRegistry(t)
	d.write("firmware", string(payload.SEVFirmware()))
	d.write("shipped", string(payload.EFIProgram("vmlinuz-6.18.1.0.0")))
	d.write("kernel", "own kernel")
	d.write("initrd", "own initrd")
	override := func(entries ...payload.Entry) string {
		image, err := payloadimage.FromLayers("amd64", entries)
		return d.pushed(images, image, err)
	}
	for _, layout := range payload.Layouts {
		image, err := payloadimage.New(payload.New(payload.Options{Layout: layout, Arch: "amd64", Measurable: true}))
		cr := attestingRuntime(d.pushed(images, image, err), "{name: kata-qemu-tdx}, {name: kata-secret, shim: qemu-snp}")
		linkedKernel := override(payload.File("boot/vmlinuz", "own kernel"), payload.Symlink("kernel", "/boot/vmlinuz"))
		kernelInTree := override(payload.File("opt/kata/share/kata-containers/vmlinuz.container", "own kernel"))
		for more, files := range map[string]string{
			"":                                  "--kernel shipped",
			"guestKernelImage: " + linkedKernel: "--kernel kernel",
			"guestInitrdImage: " + override(payload.File("initrd", "own initrd")): "--kernel shipped --initrd initrd",
			"runtimeImage: " + kernelInTree:                                       "--kernel kernel",
		} {
			d.write("cr.yaml", cr+"    "+more)
			want := d.run(0, "", "measure --vcpus 1-3 --firmware firmware "+files, "--cmdline", d.commandLine("--kata-release 4.1"))
			if got := d.run(0, "", "measure --vcpus 1-3 -f cr.yaml --kata-release 4.1"); got != want || len(strings.Fields(got)) != 3 {
				t.Errorf("%s with %q:\n%swant:\n%s", layout, more, got, want)
			}
		}
	}
}

// The settings and the register are those of a Kata guest on a TDX processor, from confidential-dot-ai/confidential-os-builder.
func TestTheComputedLineGivesTheRTMR2OfALiveKataGuest(t *testing.T) {
	d := newDesk(t)
	d.withPayload("3.30.0", classWith("kata-qemu-tdx", `[hypervisor.qemu]
disable_guest_selinux = true
kernel_verity_params = "root_hash=768cd7e848f6cb7eb4f59467b26ee5c5e45ece570cb96a5c952d97dbc89bb150,`+
		`salt=63f8dacc786bd19f307be8668c7792a8fe07818df4aae55b63e76c4931d35c76,data_blocks=96512,data_block_size=4096,hash_block_size=4096"
[agent.kata]
launch_process_timeout = 6`))
	d.write("cr.yaml", strings.Replace(d.read("cr.yaml"), "canaryResource:", "allowPodsWithoutInitData: true, canaryResource:", 1))
	report := d.report("measure -f cr.yaml --payload payload --vcpus 1-2")
	if report.RTMR2 != "b595f9f179d8b699d1420000d36c1fba82e9853545e719caa6ddbb82fa2041a23b4459876af4a253a1c20c5956529b9a" {
		t.Errorf("got %+v", report)
	}

	// Before 3.32 the line has the number of vCPUs.
	d.write("firmware", string(payload.TDXFirmware()))
	d.write("kernel", string(payload.EFIProgram("vmlinuz-6.18.3.30.0")))
	want := d.report("measure --tee tdx --firmware firmware --kernel kernel", "--cmdline", strings.Replace(report.CommandLine, "nr_cpus=1", "nr_cpus=2", 1))
	if report.MRTD != want.MRTD || report.RTMR1 != want.RTMR1 || report.OtherRTMR2[0] != (measure.Digest{VCPUs: 2, Digest: want.RTMR2}) {
		t.Errorf("got %+v, want %+v", report, want)
	}
}

func TestTheCommandLineFollowsTheRelease(t *testing.T) {
	d := newDesk(t)
	for _, tt := range []struct{ release, class, has, lacks string }{
		{"3.31.0", "kata-qemu-snp", "nr_cpus=1", "cdh_api_timeout"},
		{"3.32.0", "kata-qemu-snp", "root=/dev/dm-0", "nr_cpus"},
		{"3.30.0", "kata-qemu-snp-runtime-rs", "networkd.service dm-mod", "cdh_api_timeout"},
		{"3.31.0", "kata-qemu-snp-runtime-rs", "agent.cdh_api_timeout=50", "networkd.service dm-mod"},
	} {
		d.withPayload(tt.release, "{name: "+tt.class+"}")
		if line := d.commandLine("--payload payload"); !strings.Contains(line, tt.has) || strings.Contains(line, tt.lacks) || !kataconfig.IsLocked(line) {
			t.Errorf("%+v: got %s", tt, line)
		}
	}
}

// The settings and the line are those of a test of cohere-ai/cvm-measure.
func TestRuntimeRSOfKata44NamesTheImagesPartitions(t *testing.T) {
	d := newDesk(t)
	d.withPayload("4.4.0", classWith("kata-qemu-tdx-runtime-rs", `[hypervisor.qemu]
image = "/opt/kata/share/kata-containers/own.img"
rootfs_type = "erofs"
vm_rootfs_driver = "virtio-blk-pci"
disable_guest_selinux = true
kernel_params = "pci=realloc"
kernel_verity_params = "root_hash=ab,salt=cd,data_blocks=8,data_block_size=4096,hash_block_size=4096"
[agent.kata]
launch_process_timeout = 15`))
	d.must(os.RemoveAll("payload"))
	d.must(payload.Write("payload", payload.Options{Layout: payload.Tree, Arch: "amd64", Version: "4.4.0", Measurable: true}))
	d.write("cr.yaml", strings.NewReplacer("canaryResource:", "allowPodsWithoutInitData: true, canaryResource:", ":4.4.0", ":latest").Replace(d.read("cr.yaml")))
	const image = "payload/opt/kata-artifacts/opt/kata/share/kata-containers/own.img"
	d.write(image, "no partition table")
	d.run(1, "DOS partition table", "measure -f cr.yaml --payload payload")

	d.write(image, strings.Repeat("\x00", 440)+"\x05\xa6\x9e\x40"+strings.Repeat("\x00", 66)+"\x55\xaa and the rest")
	want := "reboot=k panic=1 systemd.unit=kata-containers.target systemd.mask=systemd-networkd.service systemd.mask=systemd-networkd.socket " +
		`dm-mod.create="dm-verity,,,ro,0 64 verity 1 PARTUUID=409ea605-01 PARTUUID=409ea605-02 4096 4096 8 0 sha256 ab cd" ` +
		"root=/dev/dm-0 rootflags=ro rootfstype=erofs dm-mod.waitfor=PARTUUID=409ea605-01,PARTUUID=409ea605-02 " +
		"agent.cdh_api_timeout=50 agent.launch_process_timeout=15 pci=realloc selinux=0 console=hvc0"
	// That test's guest has no extension image.
	got := regexp.MustCompile(` kata\.extension\S+`).ReplaceAllString(d.report("measure -f cr.yaml --payload payload").CommandLine, "")
	if got != want {
		t.Errorf("got %s", got)
	}
}

func TestTheVCPUsAreThoseOfEachRuntimeAndShim(t *testing.T) {
	d := newDesk(t)
	d.write("app.yaml", "kind: Pod\nspec: {containers: [{name: a, resources: {limits: {cpu: 1500m}}}, {name: b, resources: {limits: {cpu: 1}}}]}")
	const config = "[runtime]\nstatic_sandbox_resource_mgmt = true\n[hypervisor.qemu]\ndefault_vcpus = 2\n"
	// The first of each is for CRI-O, which tells the shim no limits.
	for class, want := range map[string][]int{
		classWith("kata-qemu-snp", config):                                   {2, 5},
		classWith("kata-qemu-snp-runtime-rs", config+"overhead_vcpus = 0.4"): {2, 3},
	} {
		d.withPayload("4.1.0", class)
		got := d.report("measure -f cr.yaml --payload payload --workload app.yaml").Digests
		if len(got) != 2 || got[0].VCPUs != want[0] || got[1].VCPUs != want[1] {
			t.Errorf("%s: got %v, want %v", class, got, want)
		}
	}
}

func TestAGivenCommandLineMustCoverAllThatTheGuestRuns(t *testing.T) {
	d := newDesk(t)
	d.withPayload("4.9.0", "{name: kata-qemu-snp-runtime-rs}")
	const measureIt = "measure -f cr.yaml --payload payload"
	d.run(1, "give --cmdline", measureIt)
	good := d.commandLine("--payload payload --kata-release 4.1")
	d.run(0, "", measureIt, "--cmdline", good)
	d.run(0, "debug console", measureIt, "--cmdline", good+" agent.debug_console")
	d.run(0, "leave it out", measureIt+" --kata-release 4.1", "--cmdline", good+" quiet")

	table := good[strings.Index(good, "dm-mod.create"):strings.Index(good, " root=/dev/dm-0")]
	for line, refusal := range map[string]string{
		good + " init=/bin/sh":                                             "has init",
		good + ` "init=/bin/sh"`:                                           "has init",
		good + " rdinit=/bin/sh":                                           "has rdinit",
		good + " systemd.unit=rescue.target":                               "another systemd.unit",
		good + " root=/dev/vda1":                                           "second root",
		good + ` dm_mod.create="a,,,ro,0 1 linear /dev/vda1 0"`:            "second dm-mod.create",
		strings.Replace(good, "root=/dev/dm-0", "root=/dev/vda1", 1):       "dm-verity",
		strings.Replace(good, table, "note="+table, 1):                     "dm-verity",
		strings.Replace(good, `" root=`, ` 1 ignore_corruption" root=`, 1): "dm-verity",
		strings.Replace(good, "sha256 a", "sha256 c", 1):                   "dm-verity",
		good + " kata.extension.coco.verity_params":                        "kata.extension.coco",
		strings.Replace(good, "cgroup_no_v1=all", "", 1):                   "lacks cgroup_no_v1=all",
	} {
		if out := d.run(1, refusal, measureIt, "--cmdline", line); out != "" {
			t.Errorf("%s was measured", line)
		}
	}
}

func TestMeasureRefusesAGuestThatItCannotKnow(t *testing.T) {
	d := newDesk(t)
	d.run(1, "by digest", "measure -f cr.yaml")
	d.run(2, "-o cmdline", "measure --firmware cr.yaml --kernel cr.yaml --vcpus 1")
	d.run(1, "cr.yaml: it is not OVMF", "measure --firmware cr.yaml --kernel cr.yaml --vcpus 1 --cmdline a")
	d.run(1, "has init", "measure --firmware cr.yaml --kernel cr.yaml --vcpus 1 --cmdline init=/bin/sh")
	d.run(2, "such as 1-8", "measure --firmware a --kernel b --cmdline c --vcpus 4-2")
	d.run(2, "give one guest", "measure -f cr.yaml --kernel b --cmdline c --vcpus 1")
	for _, tt := range []struct{ release, classes, refusal string }{
		{"4.1.0", "{name: kata-qemu-snp}, {name: kata-other, shim: qemu-snp}", "kata-other, kata-qemu-snp"},
		{"4.1.0", classWith("kata-qemu-snp", "hypervisor.qemu.kernel_verity_params = ''"), "has no dm-verity"},
		{"4.1.0", classWith("kata-qemu-snp", "hypervisor.qemu.kernel_params = 'init=/bin/sh'"), "has init"},
		{"4.1.0", classWith("kata-qemu-snp", "hypervisor.qemu.default_vcpus = -1"), "as many vCPUs as its host"},
		{"3.26.0", "{name: kata-qemu-tdx}", "before Kata 3.27"},
	} {
		d.withPayload(tt.release, tt.classes)
		d.run(1, tt.refusal, "measure -f cr.yaml --payload payload")
	}
}
