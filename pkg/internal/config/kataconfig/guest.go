package kataconfig

import (
	"math"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
)

// Guest is the VM that a shim starts with a configuration.
type Guest struct {
	// A path is empty if the configuration does not name it.
	Firmware, Kernel, Initrd, Image string
	Shim                            kata.Shim
	// Release is zero if it is unknown.
	Release kata.Release
	// BootSector is the start of Image, which the command line of some releases depends on. It is nil unless the caller has read it.
	BootSector []byte
	settings   settings
}

// SectorSize is that of a guest's disk, in bytes.
const SectorSize = 512

func (s settings) guest(shim kata.Shim, release kata.Release) Guest {
	return Guest{
		Firmware: text(s.Firmware), Kernel: text(s.Kernel), Initrd: text(s.Initrd), Image: text(s.Image),
		Shim: shim, Release: release, settings: s,
	}
}

// KernelParams are the words that the configuration itself puts on the kernel command line.
func (g Guest) KernelParams() []string { return SplitCommandLine(text(g.settings.KernelParams)) }

// Verity returns the root hash and the salt of the guest's image, with a space between them, and its
// other images. root is empty if the configuration has no kernel_verity_params.
func (g Guest) Verity() (root string, extensions []Extension) {
	values := verityValues(g.settings.VerityParams)
	return strings.TrimSpace(values["root_hash"] + " " + values["salt"]), g.settings.Extensions
}

func verityValues(params string) map[string]string {
	values := map[string]string{}
	for pair := range strings.SplitSeq(params, ",") {
		name, value, _ := strings.Cut(strings.TrimSpace(pair), "=")
		values[name] = value
	}
	return values
}

// Limits are the sums of a pod's limits, as containerd tells them to the shim. CRI-O tells it none.
type Limits struct {
	MilliCPU  int64
	HasMemory bool
}

// VCPUs is the number that a pod's guest boots with. It is zero if that is the number of the host's processors.
func (g Guest) VCPUs(limits Limits) int {
	// Both shims add these as 32-bit numbers, and round up.
	base, pods := g.settings.DefaultVCPUs, float32(limits.MilliCPU)/1000
	switch isRust := g.Shim.Rust; {
	case base < 0:
		return 0
	case !g.settings.runtime.SizesAtBoot, limits == Limits{}, isRust && g.Release.Before(3, 29):
		pods = 0
	case isRust && !g.Release.Before(4, 0):
		base = g.settings.OverheadVCPUs
	}
	return max(1, int(math.Ceil(float64(base+pods))))
}
