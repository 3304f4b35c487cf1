package cli

import (
	"encoding/json"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/ccruntime/ccruntime/pkg/internal/secrets/measure"
	"github.com/ccruntime/ccruntime/test/standin/payload"
	"github.com/ccruntime/ccruntime/test/standin/payload/payloadimage"
	"github.com/ccruntime/ccruntime/test/standin/registry"
)

// shippedParams are those of the miniature payload's configurations.
const shippedParams = "cgroup_no_v1=all systemd.unified_cgroup_hierarchy=1"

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

func TestAClassMeasuresAsTheFilesThatANodeWouldBoot(t *testing.T) {
	d, images := newDesk(t), newRegistry(t)
	d.write("firmware", string(payload.SEVFirmware()))
	d.write("shipped", "vmlinuz-6.18.1.0.0 1.0.0\n")
	d.write("kernel", "own kernel")
	d.write("initrd", "own initrd")
	override := func(entries ...payload.Entry) string {
		image, err := payloadimage.FromLayers("amd64", entries)
		return d.pushed(images, image, err)
	}
	for _, layout := range payload.Layouts {
		image, err := payloadimage.New(payload.New(payload.Options{Layout: layout, Arch: "amd64"}))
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
			want := d.run(0, "", "measure --vcpus 1-3 --firmware firmware "+files, "--cmdline", shippedParams)
			if got := d.run(0, "", "measure --vcpus 1-3 -f cr.yaml", "--cmdline", shippedParams); got != want || len(strings.Fields(got)) != 3 {
				t.Errorf("%s with %q:\n%swant:\n%s", layout, more, got, want)
			}
		}
	}

	var report measure.Report
	d.must(json.Unmarshal([]byte(d.run(0, "", "measure --vcpus 1-2 -f cr.yaml -o json", "--cmdline", shippedParams+" nr_cpus=1")), &report))
	want := d.run(0, "", "measure --vcpus 2 -f cr.yaml", "--cmdline", shippedParams+" nr_cpus=2")
	if report.Class != "kata-secret" || report.Digests[1] != (measure.Digest{VCPUs: 2, Digest: strings.TrimSpace(want)}) {
		t.Errorf("nr_cpus does not follow the vCPUs: %+v", report)
	}
}

func TestMeasureRefusesAGuestThatItCannotKnow(t *testing.T) {
	d, images := newDesk(t), newRegistry(t)
	image, err := payloadimage.New(payload.New(payload.Options{Arch: "amd64"}))
	const verity = "root_hash=abc123,salt=def456,data_blocks=1"
	d.write("pinned.yaml", attestingRuntime(d.pushed(images, image, err),
		`{name: kata-qemu-tdx}, {name: kata-qemu-snp, kataConfig: "hypervisor.qemu.kernel_verity_params = '`+verity+`'"}, {name: kata-other, shim: qemu-snp}`))
	d.write("live.yaml", d.read("pinned.yaml")+"status: {attestation: {classes: [{name: kata-other, reportedKernelCommandLine: init=/evil}]}}")

	d.run(1, "by digest", "measure -f cr.yaml --vcpus 1 --cmdline a")
	d.run(1, "kata-other, kata-qemu-snp", "measure -f pinned.yaml --vcpus 1 --cmdline a")
	d.run(1, "trustee --tdx", "measure -f pinned.yaml --vcpus 1 --cmdline a --class kata-qemu-tdx")
	d.run(1, "lacks cgroup_no_v1=all and", "measure -f pinned.yaml --vcpus 1 --cmdline a --class kata-other")
	d.run(1, verity, "measure -f pinned.yaml --vcpus 1 --class kata-qemu-snp", "--cmdline", shippedParams+` dm-mod.create="sha256 999 def456"`)
	d.run(0, "debug console", "measure -f pinned.yaml --vcpus 1 --class kata-qemu-snp", "--cmdline",
		shippedParams+` dm-mod.create="sha256 abc123 def456" agent.debug_console`)
	if out := d.run(2, "comes from the cluster, whose admin can forge it, so read it before you pass it:\n  init=/evil",
		"measure -f live.yaml --vcpus 1 --class kata-other"); out != "" {
		t.Errorf("the cluster's command line was measured: %s", out)
	}
	d.run(2, "ccruntime status", "measure --firmware cr.yaml --kernel cr.yaml --vcpus 1")
	d.run(1, "cr.yaml: it is not OVMF", "measure --firmware cr.yaml --kernel cr.yaml --vcpus 1 --cmdline a")
	d.run(2, "such as 1-8", "measure --firmware a --kernel b --cmdline c --vcpus 4-2")
	d.run(2, "give one guest", "measure -f cr.yaml --kernel b --cmdline c --vcpus 1")
}
