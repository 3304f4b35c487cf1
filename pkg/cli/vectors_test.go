//go:build samples

package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ccruntime/ccruntime/pkg/internal/config/kataconfig"

	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/ccruntime/ccruntime/test/standin/payload"
	"github.com/ccruntime/ccruntime/test/standin/payload/payloadimage"
)

// The firmware is sev-snp-measure's fixture, from the directory CCRUNTIME_VECTORS. The digests are those of that project's tests.
func TestUpstreamsLaunchDigests(t *testing.T) {
	d, firmware := newDesk(t), filepath.Join(os.Getenv("CCRUNTIME_VECTORS"), "ovmf_AmdSev_suffix.bin")
	d.write("empty", "")
	for want, launch := range map[string][]string{
		"6d287813eb5222d770f75005c664e34c204f385ce832cc2ce7d0d6f354454362f390ef83a92046c042e706363b4b08fa": {
			"--vcpus", "1", "--cmdline", "console=ttyS0 loglevel=7",
		},
		"5061fffb019493a903613d56d54b94912a1a2f9e4502385f5c194616753720a92441310ba6c4933de877c36e23046ad5": {"--vcpus", "4", "--cmdline", ""},
	} {
		if got := d.run(0, "", "measure --kernel empty --initrd empty --guest-features 0x1", append(launch, "--firmware", firmware)...); got != want+"\n" {
			t.Errorf("%q: got %s", launch, got)
		}
	}
}

// These payloads have Kata's own configurations, and dummies for all else, so another image brings the firmware and the kernel.
func TestEachReleasesClassesAreMeasured(t *testing.T) {
	d, images := newDesk(t), newRegistry(t)
	kernel := string(payload.EFIProgram("a kernel"))
	files, err := payloadimage.FromLayers("amd64", []payload.Entry{
		payload.File("opt/kata/share/ovmf/AMDSEV.fd", string(payload.SEVFirmware())),
		payload.File("opt/kata/share/ovmf/OVMF.inteltdx.fd", string(payload.TDXFirmware())),
		payload.File("opt/kata/share/kata-containers/vmlinuz.container", kernel),
	})
	runtimeImage := d.pushed(images, files, err)
	for release, classes := range map[string][]string{
		"3.23.0": {"kata-qemu-snp"},
		"3.27.0": {"kata-qemu-snp", "kata-qemu-tdx"},
		"4.1.0":  {"kata-qemu-snp", "kata-qemu-tdx", "kata-qemu-snp-runtime-rs", "kata-qemu-tdx-runtime-rs"},
	} {
		layer, err := tarball.LayerFromFile(filepath.Join(os.Getenv("CCRUNTIME_PAYLOADS"), "kata-deploy-"+release+".tar.gz"))
		d.must(err)
		base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: "amd64"})
		d.must(err)
		image, err := mutate.AppendLayers(base, layer)
		payloadImage := d.pushed(images, image, err)
		for _, class := range classes {
			d.write("cr.yaml", attestingRuntime(payloadImage, "{name: "+class+"}")+"    runtimeImage: "+runtimeImage)
			report := d.report("measure -f cr.yaml --kata-release " + release)
			bootsInitrd := class == "kata-qemu-snp" && release != "4.1.0"
			if strings.Count(report.Text(), "\n") != 1 || kataconfig.IsLocked(report.CommandLine) == bootsInitrd {
				t.Errorf("%s of %s: got %+v", class, release, report)
			}
		}
	}
}
